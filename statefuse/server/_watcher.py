"""One watcher for a log, however many clients listen.

Nothing is queued for a client. One that is still being sent its last events keeps its place in the log,
and is left out until it asks for more.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any

from statefuse.memory import Memory
from statefuse.server._changes import ChangeEvents
from statefuse.server._tails import Tail, advance
from statefuse.stores import Watch

_RECHECK_SECONDS = 1.0
_FAR = 1_000  # A tail that is more ops behind catches up alone.

# None ends the stream.
Events = list[bytes] | None
_Advance = Callable[..., Awaitable[tuple[int, list[Events]]]]


class _Group:
    """Tails that are moved on together, in one call off the event loop."""

    def __init__(self, advancing: _Advance) -> None:
        self._advance = advancing
        self._waiting: dict[Tail, asyncio.Future[Events]] = {}
        self._head = 0
        self._is_stopped = False
        self.members = 0
        self.poked = asyncio.Event()
        self._task = asyncio.create_task(self._serve())

    async def next(self, tail: Tail) -> Events:
        """Wait for a tail's next events."""
        if self._is_stopped:
            return None
        if max(self._head, tail.head) - tail.position > _FAR:
            self._head, outcomes = await self._advance([tail], recheck=False)
            self.poked.set()
            return outcomes[0]
        if tail.position != self._head or tail.position != tail.head:
            self.poked.set()
        self._waiting[tail] = asyncio.get_running_loop().create_future()
        try:
            return await self._waiting[tail]
        finally:
            self._waiting.pop(tail, None)

    def stop(self) -> None:
        self._is_stopped = True
        self._task.cancel()
        for tail in list(self._waiting):
            self._settle(tail, None)

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            due = monotonic() + _RECHECK_SECONDS
            timer = loop.call_later(_RECHECK_SECONDS, self.poked.set)
            recheck = False
            while not recheck:
                await self.poked.wait()
                self.poked.clear()
                recheck = monotonic() >= due - 0.05  # A timer may be a little early.
                await self._round(recheck)
            timer.cancel()

    async def _round(self, recheck: bool) -> None:
        tails = list(self._waiting)
        outcomes: list[Events] | list[Exception]
        try:
            self._head, outcomes = await self._advance(tails, recheck=recheck)
        except Exception as error:
            outcomes = [error] * len(tails)
        for tail, outcome in zip(tails, outcomes, strict=True):
            if outcome != []:
                self._settle(tail, outcome)
        if any(tail.position != self._head for tail in self._waiting):  # It came during the round.
            self.poked.set()

    def _settle(self, tail: Tail, outcome: Events | Exception) -> None:
        if (future := self._waiting.pop(tail, None)) is None or future.done():
            return
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)


class Watcher:
    """Gives each stream its events when the end of a log moves. It watches only while there are any."""

    def __init__(self, run: Callable[..., Awaitable[Any]], memory: Callable[[], Memory]) -> None:
        self._run, self._memory = run, memory
        self._changes = ChangeEvents()
        self._groups: dict[bool, _Group] = {}
        self._watch: Watch | None = None
        self._is_stopped = False

    @contextmanager
    def following(self, tail: Tail) -> Iterator[Callable[[], Awaitable[Events]]]:
        """Yield a function that waits for a tail's next events."""
        folds, memory = tail.audience.kind == "keys", self._memory()
        if folds not in self._groups:  # Ops do not wait for a fold.
            self._groups[folds] = _Group(partial(self._run, advance, memory, self._changes))
        if self._watch is None:
            poke = partial(self._poke_from_thread, asyncio.get_running_loop())
            self._watch = Watch(memory.store, poke, poke)
        group = self._groups[folds]
        group.members += 1
        if self._is_stopped:
            group.stop()
        try:
            yield partial(group.next, tail)
        finally:
            group.members -= 1
            if not group.members:
                self._groups.pop(folds).stop()
            if not self._groups:
                self._watch.stop()
                self._watch = None

    def poke(self) -> None:
        """Look now, as the log may have moved."""
        for group in self._groups.values():
            group.poked.set()

    def stop(self) -> None:
        """End the streams."""
        self._is_stopped = True
        for group in self._groups.values():
            group.stop()

    def _poke_from_thread(self, loop: asyncio.AbstractEventLoop, *_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self.poke)
