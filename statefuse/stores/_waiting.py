"""Waiting for the commits of other processes."""

from collections.abc import Iterator
from threading import Event

from statefuse.log import Head
from statefuse.stores._contract import OpStore
from statefuse.stores._postgres import PostgresStore

POLL_SECONDS = 0.015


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
