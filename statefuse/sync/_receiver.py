"""The loop that moves ops from a sender to a sink."""

import random
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from typing import Annotated

import msgspec

from statefuse.errors import SyncError
from statefuse.log import EMPTY_DIGEST, NEVER, Backend, by_weight
from statefuse.ops import DECODE_ERRORS, Op, digest, encode
from statefuse.sync._channel import Channel, StaleCursorError
from statefuse.sync._delivery import open_delivery
from statefuse.sync._filtering import joined
from statefuse.sync._messages import (
    MAX_FRAME_BYTES,
    RUN,
    UNIT,
    Browse,
    Count,
    Cursor,
    Delivery,
    Fetch,
    Hello,
    Offer,
    pack,
    unpack,
    unpack_ids,
)
from statefuse.sync._reconciliation import missing_positions
from statefuse.sync._sink import Sink
from statefuse.sync._store_sink import StoreSink
from statefuse.values import Progress

PAGE_OPS = 5_000
PAGE_BYTES = 4 * 1024 * 1024

_MAX_RUNS = 1_000
# Below this, offering every id costs less than comparing fingerprints.
_WORTH_RECONCILING = 200


class Bookmark(msgspec.Struct, frozen=True, array_like=True):
    """What a sink keeps of a peer: the runs of positions left to look at, in the log that has `cursor`.

    Usually that is just all after the cursor. After a reconciliation it starts with what was found missing.
    """

    cursor: Cursor
    runs: Annotated[list[tuple[Count, Count]], msgspec.Meta(min_length=1)]

    @classmethod
    def at(cls, cursor: Cursor) -> "Bookmark":
        """Return the bookmark that leaves all after a cursor."""
        return cls(cursor, [(cursor.position, NEVER)])

    def past(self, reached: Cursor) -> "Bookmark":
        """Return what is left once a page has been taken."""
        runs = [(max(after, reached.position), upto) for after, upto in self.runs if upto > reached.position]
        return Bookmark(reached if reached.position >= self.cursor.position else self.cursor, runs)

    def is_worth_saving(self, saved: "Bookmark | None") -> bool:
        """Tell whether to write this over what is saved."""
        if self == saved or self.cursor.digest == EMPTY_DIGEST:
            return False
        # A sealed cursor differs even when nothing came. Writing each would cost a commit for every
        # idle sync, and writing none would have the sender look through ever more of others' ops.
        return saved is None or self.runs != saved.runs or random.random() < 0.02

    def shortened(self) -> "Bookmark":
        """Return a bookmark of bounded size that leaves out nothing."""
        rest = [(self.runs[_MAX_RUNS][0], NEVER)] if len(self.runs) > _MAX_RUNS else []
        return Bookmark(self.cursor, self.runs[:_MAX_RUNS] + rest)


def read_bookmark(note: bytes | None) -> Bookmark | None:
    """Decode a bookmark. It only saves work, so a damaged one is as good as none."""
    with suppress(*DECODE_ERRORS):
        return msgspec.msgpack.decode(note or b"", type=Bookmark)
    return None


def bookmark_key(log_id: bytes, peer: str, namespaces: str | None = None) -> bytes:
    """Return what a bookmark is kept under. Copies of a file share a log id, so the place is part of it."""
    return digest(encode([log_id, peer, namespaces]))


class Transfer:
    """One pass over a sender's log. Its attributes count what happened.

    `cursor` is how far it came, and `bookmark` what the sink has saved of that.
    """

    def __init__(
        self, sink: Sink, channel: Channel, namespaces: Collection[str] | None, progress: Progress | None
    ) -> None:
        self._sink = sink
        self._channel = channel
        self._filter = joined(namespaces)
        self._progress = progress
        self.applied = self.duplicates = self.quarantined = 0
        self.position = self.head = 0
        self.cursor = Cursor(b"", 0, EMPTY_DIGEST)
        self.bookmark: bytes | None = None

    @property
    def has_more(self) -> bool:
        """Whether the sender has ops past the last page."""
        return self.position < self.head

    def run(self, max_ops: int | None, max_bytes: int | None) -> None:
        """Move one page within the limits, or everything if there are none."""
        try:
            self._walk(max_ops, max_bytes, trust_bookmark=True)
        except StaleCursorError:
            self._walk(max_ops, max_bytes, trust_bookmark=False)
        wanted = [] if self.has_more else self._sink.settle([])
        while wanted:
            copies = self._deliver(wanted)
            wanted = wanted[len(copies) :]
            if held := [op for op in copies if op.header]:
                self._sink.settle(held)
        self.applied, self.quarantined = self._sink.finish(complete=not self.has_more)

    def _walk(self, max_ops: int | None, max_bytes: int | None, *, trust_bookmark: bool) -> None:
        end = self._channel.ask(Hello(), Cursor)
        key = bookmark_key(end.log_id, self._channel.peer, self._filter)
        self.bookmark, size = self._sink.recall(key)
        saved = read_bookmark(self.bookmark) if trust_bookmark else None
        mark = saved or self._start(end, size)
        first = mark.runs[0][0]
        limits = (
            max_ops or (NEVER if max_bytes else PAGE_OPS),
            max_bytes or (NEVER if max_ops else PAGE_BYTES),
        )
        while True:
            runs = pack(RUN, mark.runs[:_MAX_RUNS])
            offer = self._channel.ask(
                Browse(mark.cursor.position, mark.cursor.digest, runs, self._filter, *limits), Offer
            )
            self.position, self.head = offer.position, offer.head
            if offer.position >= NEVER or (self.has_more and offer.position <= mark.runs[0][0]):
                raise SyncError(f"{self._channel.peer} sent a page that makes no progress")
            mark = mark.past(Cursor(end.log_id, offer.position, offer.digest))
            note = encode(mark.shortened()) if mark.is_worth_saving(saved) else None
            self._take(offer, (key, note) if note else None)
            self.cursor, self.bookmark = mark.cursor, note or self.bookmark
            if self._progress:
                self._progress(offer.position - first, offer.head - first)
            if not self.has_more or max_ops or max_bytes:
                return

    def _start(self, end: Cursor, size: int) -> Bookmark:
        if self._filter is not None or end.position < _WORTH_RECONCILING or 2 * size < end.position:
            return Bookmark.at(Cursor(end.log_id, 0, EMPTY_DIGEST))
        runs: list[tuple[int, int]] = []
        for position in missing_positions(self._sink, self._channel):
            if 0 < position <= end.position:
                after = runs.pop()[0] if runs and runs[-1][1] >= position - 1 else position - 1
                runs.append((after, position))
        return Bookmark(end, [*runs, (end.position, NEVER)])

    def _take(self, offer: Offer, bookmark: tuple[bytes, bytes] | None) -> None:
        """Fetch what a page offers that the sink lacks. The bookmark goes with the last of it."""
        ids, units = unpack_ids(offer.ids), unpack(UNIT, offer.units)
        if sum(count for count, _ in units) != len(ids):
            raise SyncError(f"{self._channel.peer} sent an offer whose parts do not add up")
        held = self._sink.held(ids) if ids else set()
        self.duplicates += len(held)
        offered = iter(ids)
        lacking = (([i for i in islice(offered, count) if i not in held], size) for count, size in units)
        chunks = list(by_weight((each for each in lacking if each[0]), 4 * PAGE_BYTES)) or [[]]
        for chunk in chunks:
            ops = iter(self._fetch([op_id for unit in chunk for op_id in unit]))
            if chunk or bookmark:
                arrived = [list(islice(ops, len(unit))) for unit in chunk]
                self._sink.accept(arrived, self._channel.peer, bookmark if chunk is chunks[-1] else None)

    def _fetch(self, ids: list[bytes]) -> list[Op]:
        ops: list[Op] = []
        while rest := ids[len(ops) :]:
            if sum(len(op.header) + len(op.body or b"") for op in ops) > MAX_FRAME_BYTES:
                # No batch is this large. What was not fetched is recorded as missing.
                return ops + [Op(op_id, b"", None) for op_id in rest]
            ops += self._deliver(rest)
        return ops

    def _deliver(self, ids: list[bytes]) -> list[Op]:
        return open_delivery(self._channel.ask(Fetch(b"".join(ids)), Delivery), ids)


class Pull(Transfer):
    """A transfer into a store that is at hand."""

    def __init__(
        self,
        store: Backend,
        channel: Channel,
        now: Callable[[], int],
        namespaces: Collection[str] | None,
        progress: Progress | None,
    ) -> None:
        super().__init__(StoreSink(store, now, namespaces), channel, namespaces, progress)
