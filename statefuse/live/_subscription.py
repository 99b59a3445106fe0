"""Telling a callback what changes."""

import logging
from collections.abc import Callable
from contextlib import nullcontext, suppress
from inspect import iscoroutinefunction
from threading import Event, RLock, Thread, local
from typing import Any

from statefuse.errors import StateFuseError, ValidationError
from statefuse.log import Backend
from statefuse.reads import Change, Configuration, change_between
from statefuse.writes import Writer

logger = logging.getLogger("statefuse")

POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 1

_thread = local()


class Subscription:
    """What `Memory.subscribe` returns. Close it, or use it in a `with`."""

    def __init__(
        self,
        store: Backend,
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
        self._thread = Thread(target=self._watch, name="statefuse-subscription", daemon=True)
        writer.listeners.append(self._deliver)
        workers.append(self)
        self._thread.start()

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            if not self._deliver():
                self._closed.wait(1)

    def _deliver(self) -> bool:
        """Catch up with the log, and return whether the store could be read."""
        # A callback wrote. The loop below comes to that next, and other subscriptions' threads do
        # too; waiting for their locks here could deadlock.
        if getattr(_thread, "in_callback", False):
            return True
        # A callback may itself be waiting for this thread. Then the watcher delivers later.
        if not self._lock.acquire(timeout=_PATIENCE_SECONDS):
            return True
        try:
            while not self._closed.is_set() and (head := self._store.head().position) != self._position:
                after = min(self._position, head)
                change = change_between(self._configuration.reader(), after, head)
                self._position = head
                if change.keys or change.new_conflicts or change.erased or change.documents:
                    self._call(change)
        except StateFuseError as error:
            logger.warning("a subscription could not read the store, and will try again: %s", error)
            return False
        finally:
            self._lock.release()
        return True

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
        # The lock waits out a call that is under way.
        with nullcontext() if getattr(_thread, "in_callback", False) else self._lock, suppress(ValueError):
            self._writer.listeners.remove(self._deliver)
            self._workers.remove(self)

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
