"""Getting a call's event into the store: from any thread, in spite of a batch, and without raising."""

import _thread
import atexit
import gc
import logging
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from functools import cache, partial
from threading import RLock, get_ident, main_thread
from typing import TYPE_CHECKING, Any

import msgspec

from statefuse.errors import StoreError
from statefuse.runs._kinds import MODEL_CALL
from statefuse.runs._stream import Stream
from statefuse.session import session_of

if TYPE_CHECKING:
    import asyncio

logger = logging.getLogger("statefuse")

Work = Callable[[], None]


class CallEvent(msgspec.Struct, frozen=True):
    """A call's data, and perhaps a way to have it with the content."""

    facts: dict[str, Any]
    with_content: Callable[[], dict[str, Any]] | None


_collecting: set[int] = set()  # The thread in which the garbage collector runs.
_queued: deque[Work] = deque()
_draining = RLock()


@cache
def watch_collector() -> None:
    """Start to notice garbage collections. One can close a stream in the middle of any write to the store."""

    def note(phase: str, _: object) -> None:
        if phase == "start":
            _collecting.add(get_ident())
        else:
            _collecting.clear()

    gc.callbacks.append(note)
    atexit.register(_drain)


def now_if_safe(work: Work) -> None:
    """Do work before returning, unless this thread may be holding the store's lock."""
    if get_ident() in _collecting:
        in_background(work)
    else:
        work()


def in_background(work: Work) -> "asyncio.Future[None] | None":
    """Do work in another thread. Return something to await, if this is on an event loop."""
    work, is_collecting = partial(copy_context().run, work), get_ident() in _collecting
    if not is_collecting and (loop := _running_loop()):
        with suppress(RuntimeError):  # It is shutting down.
            return loop.run_in_executor(None, work)
    _queued.append(work)
    if is_collecting or main_thread().is_alive():
        with suppress(RuntimeError):  # No thread can start, so it waits for the next or for the exit.
            _thread.start_new_thread(_drain, ())  # Unlike `Thread.start`, this takes no lock.
    else:  # Python is exiting, and would not wait for a thread.
        _drain()
    return None


def _running_loop() -> "asyncio.AbstractEventLoop | None":
    return loaded._get_running_loop() if (loaded := sys.modules.get("asyncio")) else None


def _drain() -> None:
    with _draining:
        while _queued:
            _queued.popleft()()


def write(stream: Stream, event: CallEvent) -> None:
    """Append an event outside the caller's batch, as the call was paid for even if that fails."""
    draft = session_of(stream._setting.memory).writer.draft()
    if draft and any(each.topic == stream._topic for each in draft.entries):
        # Written now, it would fork the stream.
        draft.afterwards(partial(now_if_safe, partial(write, stream, event)))
    else:
        Context().run(_append, stream, event)


def _append(stream: Stream, event: CallEvent) -> None:
    data, model = event.facts, event.facts["model"]
    try:
        if event.with_content:
            try:
                stream.append(MODEL_CALL, event.with_content())
                return
            except StoreError:
                raise
            except Exception as error:  # It is too large or deep, or not JSON.
                logger.warning("a call of %s is recorded without its content: %s", model, error)
                data = data | {"content_omitted": True}
        stream.append(MODEL_CALL, data)
    except Exception as error:
        logger.error("a call of %s could not be recorded in %r: %s", model, stream, error)
