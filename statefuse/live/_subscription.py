"""Telling a callback what changes."""

import logging
from collections.abc import Callable
from contextlib import nullcontext, suppress
from inspect import iscoroutinefunction
from threading import Event, RLock, local
from typing import Any

from statefuse.errors import StateFuseError, ValidationError
from statefuse.reads import Change, Configuration, change_between
from statefuse.stores import OpStore, Watch
from statefuse.writes import Writer

logger = logging.getLogger("statefuse")

_PATIENCE_SECONDS = 1

_thread = local()


def _warn(error: Exception) -> None:
    logger.warning("a subscription could not read the store, and will try again: %s", error)


class Subscription:
    """What `Memory.subscribe` returns. Close it, or use it in a `with`."""

    def __init__(
        self,
        store: OpStore,
        configuration: Configuration,
        writer: Writer,
        workers: list[Any],
        callback: Callable[[Change], object],
    ) -> None:
        if not callable(callback) or iscoroutinefunction(callback):
            raise ValidationError("callback", "must be a plain function; AsyncMemory takes async ones")
        self._store = store
        self._configuration = configuration
        self._writer = writer
        self._workers = workers
        self._callback = callback
        self._position = store.head().position
        self._lock = RLock()
        self._closed = Event()
        self._watch = Watch(store, self._catch_up, _warn)
        writer.listeners.append(self._deliver)
        workers.append(self)

    def _deliver(self) -> None:
        """Report a commit of this memory's, in the thread that made it."""
        # A callback wrote. `_catch_up` comes to that next, and other subscriptions' threads do
        # too; waiting for their locks here could deadlock.
        if getattr(_thread, "in_callback", False):
            return
        # A callback may itself be waiting for this thread. Then the watch delivers later.
        if self._lock.acquire(timeout=_PATIENCE_SECONDS):
            try:
                self._catch_up()
            except StateFuseError as error:
                _warn(error)
            finally:
                self._lock.release()

    def _catch_up(self) -> None:
        with self._lock:
            while not self._closed.is_set() and (head := self._store.head().position) != self._position:
                after = min(self._position, head)
                change = change_between(self._configuration.reader(), after, head)
                self._position = head
                if change.keys or change.new_conflicts or change.erased or change.documents:
                    self._call(change)

    def _call(self, change: Change) -> None:
        _thread.in_callback = True
        try:
            self._callback(change)
        except Exception:  # The write that it reports has succeeded.
            logger.exception("a subscriber raised")
        finally:
            _thread.in_callback = False

    def close(self) -> None:
        """Stop. No call to the callback starts after this returns."""
        self._closed.set()
        self._watch.stop()
        # The lock waits out a call that is under way.
        with nullcontext() if getattr(_thread, "in_callback", False) else self._lock, suppress(ValueError):
            self._writer.listeners.remove(self._deliver)
            self._workers.remove(self)

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
