"""The sync route's work. Exchanges that arrive during a commit wait, and share the next."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from statefuse.errors import FormatError, SyncError
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.sync import (
    PARCEL_BYTES,
    Access,
    Exchange,
    Message,
    ServedExchange,
    from_frame,
    serve,
    tag_of,
    take_pushes,
    to_frame,
)

# A reply, or the call that makes it or raises.
_Outcome = Message | Callable[[], Message]
_MAX_TOGETHER = 64


class Syncs:
    """Answers the frames for one log. `run` does blocking work, and `poke` says that the log has grown."""

    def __init__(self, run: Callable[..., Awaitable[Any]], poke: Callable[[], None]) -> None:
        self._run, self._poke = run, poke
        self._waiting: list[tuple[Access, Exchange, asyncio.Future[_Outcome]]] = []
        self._task: asyncio.Task[None] | None = None

    async def answer(self, memory: Memory, access: Access, frame: bytes) -> bytes:
        """Return the reply to a frame."""
        is_small, outcome = len(frame) <= PARCEL_BYTES, None
        request = _read(frame) if is_small else await self._run(_read, frame)
        if is_small and isinstance(request, Exchange) and request.ids:
            self._waiting.append((access, request, future := asyncio.get_running_loop().create_future()))
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._commit_waiting(memory))
            if isinstance(outcome := await future, Message):
                return to_frame(outcome, tag_of(frame))
        reply = outcome or partial(serve, memory.store, access, request, session_of(memory).clock.now)
        encoded: bytes = await self._run(lambda: to_frame(reply(), tag_of(frame)))
        if outcome is None:
            self._poke()
        return encoded

    async def _commit_waiting(self, memory: Memory) -> None:
        while some := self._waiting[:_MAX_TOGETHER]:
            del self._waiting[:_MAX_TOGETHER]
            try:
                outcomes = await self._run(_together, memory, [each[:2] for each in some])
            except Exception as error:
                outcomes = [error] * len(some)
            self._poke()
            for (*_, future), outcome in zip(some, outcomes, strict=True):
                if not future.done():
                    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)


def _read(frame: bytes) -> Message:
    try:
        return from_frame(frame)
    except FormatError as error:  # That would say that the store is at fault.
        raise SyncError(str(error)) from None


def _together(memory: Memory, requests: list[tuple[Access, Exchange]]) -> list[_Outcome | Exception]:
    store, now = memory.store, session_of(memory).clock.now
    exchanges = [ServedExchange(store, access, request, now) for access, request in requests]
    take_pushes(store, exchanges, now())
    outcomes: list[_Outcome | Exception] = []
    for exchange, (access, request) in zip(exchanges, requests, strict=True):
        # A filtered pull may have to look through any number of ops, which the others must not wait for.
        is_filtered = request.namespaces is not None or access.namespaces is not None
        try:
            outcomes.append(exchange.reply if is_filtered else exchange.reply())
        except Exception as error:
            outcomes.append(error)
    return outcomes
