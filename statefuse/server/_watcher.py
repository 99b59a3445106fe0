"""One watcher for a log, however many clients listen."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from statefuse.errors import StateFuseError
from statefuse.log import Head
from statefuse.stores import OpStore, heads

_RETRY_SECONDS = 1
_RECHECK_SECONDS = 5  # A listening connection can die in silence.


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Wait until an event is set or the time is over, and leave it clear."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
    event.clear()


class Watcher:
    """Wakes its listeners when the end of a log moves. It watches only while it has any."""

    def __init__(self, head: Callable[[], Awaitable[Head]], store: Callable[[], OpStore]) -> None:
        self._head, self._store = head, store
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
            self._task = asyncio.create_task(self._watch())
        try:
            yield changed
        finally:
            self._listeners.remove(changed)
            if not self._listeners:
                self.poke()

    def poke(self) -> None:
        """Look now, as the log may have moved."""
        self._poked.set()

    def stop(self) -> None:
        """Tell the listeners to leave."""
        self.is_stopped = True
        self._wake()

    def _wake(self) -> None:
        for listener in self._listeners:
            listener.set()

    async def _watch(self) -> None:
        stop = Event()
        arguments = asyncio.get_running_loop(), stop
        Thread(target=self._follow, args=arguments, name="statefuse-watcher", daemon=True).start()
        try:
            await self._wake_at_changes()
        finally:
            stop.set()

    def _follow(self, loop: asyncio.AbstractEventLoop, stop: Event) -> None:
        """Poke at each commit, whichever process made it."""
        with suppress(RuntimeError):  # The loop has closed.
            while not stop.is_set():
                with suppress(StateFuseError):
                    for _ in heads(self._store(), stop):
                        loop.call_soon_threadsafe(self.poke)
                loop.call_soon_threadsafe(self.poke)
                stop.wait(_RETRY_SECONDS)

    async def _wake_at_changes(self) -> None:
        seen: Head | None = None
        while self._listeners and not self.is_stopped:
            try:
                head = await self._head()
            except StateFuseError:  # The listeners meet the error for themselves, and report it.
                head = None
            if head is None or head != seen:
                self._wake()
            seen = head
            await wait(self._poked, _RETRY_SECONDS if head is None else _RECHECK_SECONDS)
