"""Waiting for the commits of other processes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from threading import Event, Thread

from statefuse._retrying import retrying
from statefuse.log import Head
from statefuse.stores._contract import OpStore
from statefuse.stores._memory import InMemoryStore
from statefuse.stores._postgres import PostgresStore

POLL_SECONDS = 0.015


class Watch:
    """A thread that calls `on_change` at once, and then whenever the end of a log has moved.

    If that call or the store fails, it calls `on_error` and starts again after a pause.
    """

    def __init__(
        self, store: OpStore, on_change: Callable[[], object], on_error: Callable[[Exception], object]
    ) -> None:
        self._store, self._on_change, self._on_error = store, on_change, on_error
        self._stop, self._woken = Event(), Event()
        self._retrying = retrying(self._stop, longest=1)
        self._thread = Thread(target=self._run, name="statefuse-watch", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Have the thread end soon."""
        self._stop.set()
        self._woken.set()

    def close(self) -> None:
        """End the thread, and wait for it."""
        self.stop()
        self._thread.join()

    def _run(self) -> None:
        with suppress(Exception):  # It was stopped during an outage.
            self._retrying(self._follow)

    def _follow(self) -> None:
        try:
            is_ours_alone = type(self._store) is InMemoryStore
            for _ in self._commits() if is_ours_alone else heads(self._store, self._stop):
                self._on_change()
        except Exception as error:
            if not self._stop.is_set():
                self._on_error(error)
            raise

    def _commits(self) -> Iterator[None]:
        """Yield now and after each commit, to a store that no other process can reach."""
        assert isinstance(self._store, InMemoryStore)
        self._store._watchers.append(self._woken)
        try:
            while not self._stop.is_set():
                yield
                self._stop.wait(POLL_SECONDS)  # So that a busy writer is not held up by every commit.
                self._woken.wait()
                self._woken.clear()
        finally:
            self._store._watchers.remove(self._woken)


def heads(store: OpStore, stop: Event) -> Iterator[Head]:
    """Yield the end of a log, now and whenever it has moved, until `stop` is set."""
    seen = None
    for _ in _moments(store, stop):
        if (head := store.head()) != seen:
            yield (seen := head)


def _moments(store: OpStore, stop: Event) -> Iterator[None]:
    if isinstance(store, PostgresStore):
        yield from store._notifications(stop)
    while not stop.is_set():
        yield
        stop.wait(POLL_SECONDS)
