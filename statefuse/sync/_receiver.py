"""The receiving end. It drives the exchange and keeps the cursors."""

from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice

import msgspec

from statefuse.errors import SyncError
from statefuse.ops._codec import DECODE_ERRORS, digest, encode
from statefuse.ops._keys import SEPARATOR
from statefuse.ops._op import Op
from statefuse.stores import _quarantine
from statefuse.stores._admission import receive, settle
from statefuse.stores._backend import Backend
from statefuse.stores._notes import CURSORS, Notes
from statefuse.stores._quarantine import Hold
from statefuse.stores._rows import EMPTY_DIGEST, NEVER
from statefuse.stores._screening import verified
from statefuse.stores._snapshot import by_weight
from statefuse.sync._channel import Channel, StaleCursorError
from statefuse.sync._messages import (
    MAX_FRAME_BYTES,
    RUN,
    UNIT,
    Browse,
    Cursor,
    Delivery,
    Fetch,
    Hello,
    Offer,
    open_delivery,
    pack,
    unpack,
    unpack_ids,
)
from statefuse.sync._reconciliation import missing_positions

# Called with the work done and the work in all.
Progress = Callable[[int, int], object]
Run = tuple[int, int]

PAGE_OPS = 5_000
PAGE_BYTES = 4 * 1024 * 1024

_RUNS_PER_REQUEST = 1_000
# Below this, offering every id costs less than comparing fingerprints.
_WORTH_RECONCILING = 200


class Pull:
    """One pull from a peer into a store. Its attributes count what happened."""

    def __init__(
        self,
        store: Backend,
        channel: Channel,
        now: Callable[[], int],
        namespaces: Collection[str] | None,
        progress: Progress | None,
    ) -> None:
        self._store = store
        self._channel = channel
        self._now = now
        self._filter = None if namespaces is None else SEPARATOR.join(sorted(set(namespaces)))
        self._progress = progress
        self._newly_quarantined: set[bytes] = set()
        self.applied = self.duplicates = self.quarantined = 0
        self.has_more = False

    def run(self, max_ops: int | None, max_bytes: int | None) -> None:
        """Pull one page within the limits, or everything if there are none."""
        try:
            self._walk(max_ops, max_bytes, trust_cursor=True)
        except StaleCursorError:
            self._walk(max_ops, max_bytes, trust_cursor=False)
        if self.has_more:
            self._store.scrub()
        else:
            self.applied += settle(self._store, self._now(), self._better_copies)
        if self._newly_quarantined:
            # Until the last page, an op that is only waiting may yet be joined by what it waits for.
            held = (each for _, batch in _quarantine.batches(self._store) for each in batch)
            final = (each for each in held if each.hold is Hold.INVALID or not self.has_more)
            self.quarantined = len({each.op.id for each in final} & self._newly_quarantined)

    def _walk(self, max_ops: int | None, max_bytes: int | None, *, trust_cursor: bool) -> None:
        end = self._channel.ask(Hello(), Cursor)
        # Copies of a file share a log id, so the place is part of the key too.
        key = digest(encode([end.log_id, self._channel.peer, self._filter]))
        saved = self._saved_cursor(key)
        anchor, runs = (saved, [(saved.position, NEVER)]) if saved and trust_cursor else self._start(end)
        first = runs[0][0]
        limits = (
            max_ops or (NEVER if max_bytes else PAGE_OPS),
            max_bytes or (NEVER if max_ops else PAGE_BYTES),
        )
        while True:
            some = runs[:_RUNS_PER_REQUEST]
            request = Browse(anchor.position, anchor.digest, pack(RUN, some), self._filter, *limits)
            offer = self._channel.ask(request, Offer)
            self.has_more = offer.position < offer.head
            if self.has_more and offer.position <= runs[0][0]:
                raise SyncError(f"{self._channel.peer} sent a page that makes no progress")
            cursor = Cursor(end.log_id, offer.position, offer.digest)
            self._take(offer, {(CURSORS, key): encode(cursor)} if cursor != saved and cursor.position else {})
            if self._progress:
                self._progress(offer.position - first, offer.head - first)
            if not self.has_more or max_ops or max_bytes:
                return
            runs = [(max(after, cursor.position), upto) for after, upto in runs if upto > cursor.position]
            anchor = max(anchor, cursor, key=lambda each: each.position)

    def _saved_cursor(self, key: bytes) -> Cursor | None:
        with suppress(*DECODE_ERRORS):  # A cursor only saves work, so a damaged one is as good as none.
            return msgspec.msgpack.decode(self._store.note(CURSORS, key) or b"", type=Cursor)
        return None

    def _start(self, end: Cursor) -> tuple[Cursor, list[Run]]:
        """With no cursor, return the runs of the peer's log to look at, and the point that they hold for."""
        size = self._store.head().position
        if self._filter is not None or end.position < _WORTH_RECONCILING or 2 * size < end.position:
            return Cursor(end.log_id, 0, EMPTY_DIGEST), [(0, NEVER)]
        runs: list[Run] = []
        for position in missing_positions(self._store, self._channel):
            if 0 < position <= end.position:
                after = runs.pop()[0] if runs and runs[-1][1] >= position - 1 else position - 1
                runs.append((after, position))
        return end, [*runs, (end.position, NEVER)]

    def _take(self, offer: Offer, notes: Notes) -> None:
        """Fetch and commit what a page offers that is not held. The cursor goes with the last of it."""
        ids, units = unpack_ids(offer.ids), unpack(UNIT, offer.units)
        if sum(count for count, _ in units) != len(ids):
            raise SyncError(f"{self._channel.peer} sent an offer whose parts do not add up")
        held = self._store.positions(ids)
        self.duplicates += len(held)
        offered = iter(ids)
        lacking = (
            ([op_id for op_id in islice(offered, count) if op_id not in held], size) for count, size in units
        )
        chunks = list(by_weight((each for each in lacking if each[0]), 4 * PAGE_BYTES)) or [[]]
        for chunk in chunks:
            ops = iter(self._fetch([op_id for unit in chunk for op_id in unit]))
            arrived = [verified(list(islice(ops, len(unit)))) for unit in chunk]
            if arrived or notes:
                last = notes if chunk is chunks[-1] else {}
                intake = receive(self._store, arrived, self._channel.peer, self._now(), last)
                self.applied += intake.applied
                self._newly_quarantined |= intake.quarantined

    def _fetch(self, ids: list[bytes]) -> list[Op]:
        ops: list[Op] = []
        while rest := ids[len(ops) :]:
            if sum(len(op.header) + len(op.body or b"") for op in ops) > MAX_FRAME_BYTES:
                # No batch is this large. What was not fetched is recorded as missing.
                return ops + [Op(op_id, b"", None) for op_id in rest]
            ops += open_delivery(self._channel.ask(Fetch(b"".join(rest)), Delivery), rest)
        return ops

    def _better_copies(self, ids: list[bytes]) -> list[Op]:
        return [op for op in self._fetch(ids) if op.header]
