"""Reading the start of one log and some further ops as a single log."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from statefuse.log import NEVER, Backend, Commit, Outline, Row, outline_of
from statefuse.stores._memory import InMemoryStore


class Layers:
    """The first `base` ops of `parent`, and ops of its own after them. Its reads are those of a `Backend`.

    What the parent has done since `base` does not show, except that a body which it dropped is gone.
    `topics`, `tangled` and `last_id` may give more than they must, as finding out would cost the whole log.
    """

    def __init__(self, parent: Backend, base: int) -> None:
        self.own = InMemoryStore()  # Its positions count from `base`.
        self.hidden: set[bytes] = set()  # The parent's ops that are erased here alone.
        self._parent = parent
        self._base = base
        self._ended: dict[bytes, int] = {}
        self._entangled: list[Outline] | None = None
        self._topics: dict[str | None, list[tuple[str, str]]] = {}

    def apply(self, commit: Commit) -> None:
        """Add a commit's ops, and what they do to earlier ones."""
        own, base = self.own.positions([*commit.ended, *commit.stripped]), self._base
        self._ended |= {op_id: at for op_id, at in commit.ended.items() if op_id not in own}
        self.hidden.update(op_id for op_id in commit.stripped if op_id not in own)
        self._entangled, self._topics = None, {}
        self.own.write(
            Commit(
                [row._replace(position=row.position - base) for row in commit.rows],
                [(target, kind, position - base) for target, kind, position in commit.links],
                {op_id: at for op_id, at in commit.ended.items() if op_id in own},
                [op_id for op_id in commit.stripped if op_id in own],
            )
        )

    def length(self) -> int:
        return self._base + self.own.head().position

    def row_at(self, position: int) -> Row | None:
        if position > self._base:
            return next(iter(self._joined((), filter(None, [self.own.row_at(position - self._base)]))), None)
        return next(iter(self._joined(filter(None, [self._parent.row_at(position)]), ())), None)

    def rows(self, ids: Collection[bytes]) -> list[Row]:
        return self._joined(self._parent.rows(ids), self.own.rows(ids))

    def positions(self, ids: Collection[bytes]) -> dict[bytes, int]:
        shared = {op_id: at for op_id, at in self._parent.positions(ids).items() if at <= self._base}
        return shared | {op_id: at + self._base for op_id, at in self.own.positions(ids).items()}

    def outline(self, after: int, upto: int) -> list[Outline]:
        shared = self._parent.outline(after, min(upto, self._base)) if after < self._base else []
        return self._masked(shared) + self._own_outline(after, upto)

    def tangled(self, after: int, upto: int) -> list[Outline]:
        if after >= self._base:
            return self._own_outline(after, upto)
        if self._entangled is None:
            topics = self.own.topics("", NEVER)
            met = self._parent.on_topics(topics, 0) + self._parent.rows(
                {link[0] for link in self.own.links()}
            )
            self._entangled = [outline_of(row) for row in met if row.topic and row.position <= self._base]
        shared = self._parent.tangled(after, min(upto, self._base))
        shared += (each for each in self._entangled if after < each.position <= upto)
        return self._masked(sorted(set(shared))) + self._own_outline(after, upto)

    def counts(self, after: int, upto: int) -> dict[str, tuple[int, int]]:
        shared = self._parent.counts(after, min(upto, self._base)) if after < self._base else {}
        own = self.own.counts(*self._own_range(after, upto))
        hidden = Counter(
            r.kind for r in self._parent.rows(self.hidden) if r.topic and after < r.position <= upto
        )
        sums = {
            kind: zip(shared.get(kind, (0, 0)), own.get(kind, (0, 0)), strict=True) for kind in shared | own
        }
        return {
            kind: (sum(total), sum(with_topic) - hidden[kind]) for kind, (total, with_topic) in sums.items()
        }

    def on_topics(self, topics: Collection[str], ended_after: int, kind: str | None = None) -> list[Row]:
        shared = self._parent.on_topics(topics, min(ended_after, self._base), kind)
        rows = self._joined(shared, self.own.on_topics(topics, ended_after, kind))
        return [row for row in rows if row.topic and row.ended_at > ended_after]

    def topics(self, after: str, limit: int, kind: str | None = None) -> list[str]:
        order = self._parent._sort_key
        if kind not in self._topics:
            self._topics[kind] = sorted((order(topic), topic) for topic in self.own.topics("", NEVER, kind))
        start = bisect_right(self._topics[kind], order(after), key=lambda pair: pair[0])
        own = (topic for _, topic in self._topics[kind][start : start + limit])
        return sorted({*self._parent.topics(after, limit, kind), *own}, key=order)[:limit]

    def linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str] | None = None) -> list[Row]:
        shared = self._parent.linking(ids, min(upto, self._base), kinds)
        return self._joined(shared, self.own.linking(ids, upto - self._base, kinds))

    def links(self) -> Iterator[tuple[bytes, str, int]]:
        own = ((target, kind, position + self._base) for target, kind, position in self.own.links())
        return chain((link for link in self._parent.links() if link[2] <= self._base), own)

    def with_idempotency(self, key_hash: bytes) -> list[Row]:
        return self._joined(self._parent.with_idempotency(key_hash), self.own.with_idempotency(key_hash))

    def ids(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        shared: list[bytes] = []
        start = low
        while len(shared) < limit and (page := self._parent.ids(start, high, max(limit, 1_000))):
            positions = self._parent.positions(page)
            shared += (op_id for op_id in page if positions[op_id] <= self._base)
            start = page[-1] + b"\0"
        return sorted(shared + self.own.ids(low, high, limit))[:limit]

    def last_id(self, before: bytes) -> bytes | None:
        return max(filter(None, [self._parent.last_id(before), self.own.last_id(before)]), default=None)

    def _joined(self, shared: Iterable[Row], own: Iterable[Row]) -> list[Row]:
        rows = []
        for row in shared:
            if row.position <= self._base:
                if row.ended_at > self._base and (ended_at := self._ended.get(row.id, NEVER)) != row.ended_at:
                    row = row._replace(ended_at=ended_at)
                rows.append(row._replace(topic=None, body=None) if row.id in self.hidden else row)
        return rows + [row._replace(position=row.position + self._base) for row in own]

    def _masked(self, outlines: list[Outline]) -> list[Outline]:
        return [e._replace(topic=None, size=len(e.header)) if e.id in self.hidden else e for e in outlines]

    def _own_range(self, after: int, upto: int) -> tuple[int, int]:
        return max(after - self._base, 0), max(upto - self._base, 0)

    def _own_outline(self, after: int, upto: int) -> list[Outline]:
        own = self.own.outline(*self._own_range(after, upto))
        return [each._replace(position=each.position + self._base) for each in own]
