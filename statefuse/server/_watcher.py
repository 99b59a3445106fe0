"""One poller for a log, however many clients listen."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from statefuse.errors import StateFuseError
from statefuse.stores._rows import Head

POLL_SECONDS = 0.015


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Wait until an event is set or the time is over, and leave it clear."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
    event.clear()


class Watcher:
    """Wakes its listeners when the end of a log moves. It polls only while it has any."""

    def __init__(self, head: Callable[[], Awaitable[Head]]) -> None:
        self._head = head
        self._listeners: set[asyncio.Event] = set()
        self._poked = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self.is_stopped = False

    @contextmanager
    def listening(self) -> Iterator[asyncio.Event]:
        """Yield an event that is set at each change."""
        self._listeners.add(changed := asyncio.Event())
        if self._task is None or self._task.done():
            self._poked = asyncio.Event()
            self._task = asyncio.create_task(self._poll())
        try:
            yield changed
        finally:
            self._listeners.remove(changed)

    def poke(self) -> None:
        """Look now, as this process may have written."""
        self._poked.set()

    def stop(self) -> None:
        """Tell the listeners to leave."""
        self.is_stopped = True
        self._wake()

    def _wake(self) -> None:
        for listener in self._listeners:
            listener.set()

    async def _poll(self) -> None:
        seen: Head | None = None
        while self._listeners and not self.is_stopped:
            try:
                head = await self._head()
            except StateFuseError:  # The listeners meet the error for themselves, and report it.
                head = None
            if head is None or head != seen:
                self._wake()
            seen = head
            await wait(self._poked, 1 if head is None else POLL_SECONDS)
