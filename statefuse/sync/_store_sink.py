"""The sink that is a store."""

from collections.abc import Callable, Collection, Sequence, Set

from statefuse.log import (
    CURSORS,
    REFUSALS,
    Backend,
    Commit,
    Notes,
    delivered_units,
    missing_ops,
    quarantined_batches,
    trust_of,
)
from statefuse.ops import Op, digest
from statefuse.stores import Intake, finish_erasures, receive, settle
from statefuse.sync._filtering import sparing
from statefuse.sync._reconciliation import fingerprint
from statefuse.sync._sink import Part


class StoreSink:
    """A `Sink` for one transfer into `store`, of some `namespaces` or of all."""

    def __init__(
        self, store: Backend, now: Callable[[], int], namespaces: Collection[str] | None = None
    ) -> None:
        self._namespaces = namespaces
        self._store = store
        self._now = now
        self._terms: bytes | None = None
        self.applied = 0
        self._quarantined: set[bytes] = set()

    def recall(self, key: bytes) -> tuple[bytes | None, int]:
        return self.bookmark(key), self._store.head().position

    def bookmark(self, key: bytes) -> bytes | None:
        """Return the bookmark saved under `key`."""
        return self._store.note(CURSORS, self._key(key))

    def bookmarking(self, key: bytes, bookmark: bytes | None) -> Notes:
        """Return the note that saves a bookmark, or drops one."""
        return {(CURSORS, self._key(key)): bookmark}

    def _key(self, key: bytes) -> bytes:
        # Under another trust file, ops that were refused and dropped must be offered again.
        if self._terms is None:
            self._terms = trust.fingerprint if (trust := trust_of(self._store)) else b""
        return digest(key + self._terms) if self._terms else key

    def forget(self, key: bytes) -> None:
        """Drop a bookmark."""
        with self._store.transaction():
            self._store.write(Commit(notes=self.bookmarking(key, None)))

    def held(self, ids: Sequence[bytes]) -> Set[bytes]:
        return self._store.positions(ids).keys()

    def matches(self, parts: Sequence[Part]) -> list[bool]:
        return [fingerprint(self._store, low, high) == theirs for low, high, theirs in parts]

    def accept(
        self,
        units: list[list[Op]],
        peer: str,
        bookmark: tuple[bytes, bytes] | None,
        notes: Notes | None = None,
    ) -> None:
        notes = (notes or {}) | (self.bookmarking(*bookmark) if bookmark else {})
        units = sparing(self._store, units, self._namespaces)
        intake = receive(self._store, delivered_units(units), peer, self._now(), notes)
        self.count(intake)

    def count(self, intake: Intake) -> None:
        """Add what came of some ops to the totals."""
        self.applied += intake.applied
        self._quarantined |= intake.quarantined

    def settle(self, copies: Sequence[Op], source: str | None = None) -> list[bytes]:
        self.applied += settle(self._store, self._now(), copies)
        return missing_ops(self._store, source)

    def finish(self, *, complete: bool) -> tuple[int, int]:
        if not complete:
            finish_erasures(self._store)
        return self.applied, self.quarantined(complete=complete)

    def quarantined(self, *, complete: bool) -> int:
        """Count the ops that came and are still in the quarantine."""
        if not self._quarantined:
            return 0
        # Until the last page, an op that only waits may yet be joined by what it waits for.
        batches = (batch for _, batch in quarantined_batches(self._store))
        final = (b for b in batches if complete or any(each.hold in REFUSALS for each in b))
        return len({each.op.id for batch in final for each in batch} & self._quarantined)
