"""Sync between replicas, and its report."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize._results import Conflict
from statefuse.ops._clock import Clock
from statefuse.ops._keys import clean_name
from statefuse.reads._reader import Reader
from statefuse.stores._contract import OpStore
from statefuse.stores._opening import open_store
from statefuse.sync._channel import Channel
from statefuse.sync._receiver import Progress, Pull
from statefuse.sync._sender import respond

# Two busy replicas are never level for long, so the exchange has to stop somewhere.
_MAX_ROUNDS = 10


class SyncReport(msgspec.Struct, frozen=True):
    """What a sync did.

    Attributes:
        applied: Ops added here.
        duplicates: Ops offered that were already here.
        quarantined: Ops put in the quarantine here.
        sent: Ops added on the peer, by `Memory.sync`.
        bytes_received, bytes_sent: The frames on the wire, both ids and ops.
        has_more: The peer has ops past the page that was pulled.
        new_conflicts: The conflicts that need review here now, and did not before.
    """

    applied: int
    duplicates: int
    quarantined: int
    sent: int
    bytes_received: int
    bytes_sent: int
    has_more: bool
    new_conflicts: list[Conflict]


@contextmanager
def peer_store(peer: object) -> Iterator[OpStore]:
    """Yield the store of a peer. One that is opened here is closed again."""
    if isinstance(peer, OpStore):
        yield peer
    elif isinstance(peer, str | os.PathLike):
        with open_store(peer, create=False) as store:
            yield store
    else:
        raise ValidationError("peer", f"must be a Memory, a store or a path, not {type(peer).__name__}")


class Exchange:
    """Pulls between one store and a peer's."""

    def __init__(
        self, store: OpStore, peer: OpStore, clock: Clock, namespaces: object, progress: Progress | None
    ) -> None:
        if namespaces is not None and (isinstance(namespaces, str) or not isinstance(namespaces, Iterable)):
            raise ValidationError("namespaces", "must be a list of namespaces")
        self._namespaces = (
            None if namespaces is None else [clean_name(each, "namespaces") for each in namespaces]
        )
        self._store, self._peer = store, peer
        self._clock = clock
        self._progress = progress
        self._start = store.head().position
        self._inward = Channel(partial(respond, peer), peer.location)
        self._outward = Channel(partial(respond, store), store.location)
        self._pulls: list[Pull] = []
        self._sent = 0

    def pull(self, max_ops: int | None = None, max_bytes: int | None = None) -> int:
        """Pull one page, or everything if there is no limit. Return the ops applied."""
        for field, limit in ("max_ops", max_ops), ("max_bytes", max_bytes):
            if limit is not None and (type(limit) is not int or not 0 < limit < 2**62):
                raise ValidationError(field, "must be a whole number of at least 1")
        self._pulls.append(
            pull := Pull(self._store, self._inward, self._clock.now, self._namespaces, self._progress)
        )
        pull.run(max_ops, max_bytes)
        return pull.applied

    def level(self) -> int:
        """Pull both ways until a round moves nothing. Return the ops applied here."""
        for _ in range(_MAX_ROUNDS):
            self.pull()
            push = Pull(self._peer, self._outward, self._clock.now, self._namespaces, self._progress)
            push.run(None, None)
            self._sent += push.applied
            if not push.applied:
                break
        return sum(pull.applied for pull in self._pulls)

    def report(self, reader: Reader) -> SyncReport:
        """Sum up."""
        applied = sum(pull.applied for pull in self._pulls)
        return SyncReport(
            applied,
            self._pulls[0].duplicates,  # Later rounds are offered what was just sent.
            sum(pull.quarantined for pull in self._pulls),
            self._sent,
            self._inward.bytes_received + self._outward.bytes_sent,
            self._inward.bytes_sent + self._outward.bytes_received,
            self._pulls[-1].has_more,
            reader.conflicts_since(self._start) if applied else [],
        )
