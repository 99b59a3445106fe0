"""The conflict index: which keys are in conflict, and the counts, kept up with the log."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable
from threading import RLock

import msgspec

from statefuse._collections import chunks
from statefuse.log import Backend, Checkpoint, LogCounts, Snapshot, Summary, row_checksum, summarise
from statefuse.materialize import ConflictStatus, active_by_key
from statefuse.ops.kinds import CLAIM
from statefuse.reads._feed import Changes
from statefuse.reads._folding import folds
from statefuse.reads._rulebook import Rulebook

SAVE_EVERY = 100


class Shift(msgspec.Struct, frozen=True):
    """How the index differs at another position: its totals, and the keys that were folded again."""

    totals: LogCounts
    rows: dict[str, Summary]


def needs_review(summary: Summary) -> bool:
    """Tell whether any of a key's conflicts is not resolved."""
    return any(status is not ConflictStatus.RESOLVED for _, status, _ in summary)


def _statuses(summaries: Iterable[Summary]) -> Counter[ConflictStatus]:
    return Counter(status for summary in summaries for _, status, _ in summary)


class ConflictIndex:
    """The index at one position. Views at earlier ones read it through a `Shift`, so nothing is copied."""

    def __init__(self, store: Backend, rulebook: Rulebook, checkpoint: Checkpoint | None) -> None:
        self.store = store
        self.rulebook = rulebook
        self._checkpoint = checkpoint
        self._lock = RLock()
        self._generation: int | None = None
        self._clear()

    def _clear(self) -> None:
        self._totals = LogCounts()
        self._rows: dict[str, Summary] = {}
        self._all: list[str] = []
        self._unresolved: list[str] = []
        self._statuses: Counter[ConflictStatus] = Counter()
        self._topic_of: dict[str, str] = {}
        self._checksum = 0
        self._saved_at: int | None = None
        self._refolded: set[str] = set()
        self._past: Shift | None = None

    def advance(self) -> int:
        """Catch up with the log, and return the position reached."""
        with self._lock:
            head = self.store.head()
            if head.generation != self._generation or head.position < self._totals.position:
                self._generation = None
                self._clear()
                if saved := self._checkpoint and self._checkpoint.load():
                    self._apply(Shift(*saved))
                    self._saved_at, self._refolded = self._totals.position, set()
                self._generation = head.generation
            if head.position > self._totals.position:
                self._apply(self._shift(head.position))
            if self._checkpoint and self._totals.position - (self._saved_at or 0) >= SAVE_EVERY:
                state = self._totals, self._rows, self._checksum, head.generation
                if self._checkpoint.save(*state, self._saved_at, self._refolded):
                    self._saved_at, self._refolded = self._totals.position, set()
            return self._totals.position

    def build(self, position: int) -> Shift:
        """Fold the log up to a position from nothing. The index must be new."""
        return self._shift(position)

    def totals(self, position: int) -> tuple[LogCounts, Counter[ConflictStatus]]:
        """Return the counts at a position, with the number of conflicts of each status."""
        with self._lock:
            past = self._at(position)
            now = _statuses(self._rows.get(topic, ()) for topic in past.rows)
            return past.totals, self._statuses - now + _statuses(past.rows.values())

    def page(self, position: int, after: str, limit: int, *, unresolved: bool) -> list[tuple[str, Summary]]:
        """Return the first keys past `after` that had a conflict at a position, or an unresolved one."""
        with self._lock:
            past = self._at(position).rows
            ordered = self._unresolved if unresolved else self._all
            start = bisect_right(ordered, after)
            topics = {
                *ordered[start : start + limit + len(past)],
                *(topic for topic in past if topic > after),
            }
            rows = ((topic, past[topic] if topic in past else self._rows[topic]) for topic in sorted(topics))
            return [row for row in rows if (needs_review(row[1]) if unresolved else row[1])][:limit]

    def find(self, short_id: str) -> list[tuple[str, str]]:
        """Return (topic, conflict id) for the conflicts whose id starts or ends with `short_id`."""
        with self._lock:
            ids = [short_id] if short_id in self._topic_of else self._topic_of
            return [(self._topic_of[i], i) for i in ids if i.startswith(short_id) or i.endswith(short_id)]

    def locate(self, conflict_ids: Iterable[str]) -> list[tuple[str, str]]:
        """Return (topic, conflict id) for those of some whole ids that are known."""
        with self._lock:
            return [(self._topic_of[each], each) for each in conflict_ids if each in self._topic_of]

    def _at(self, position: int) -> Shift:
        if self.store.head().generation != self._generation:
            self.advance()
        if position == self._totals.position:
            return Shift(self._totals, {})
        if self._past is None or self._past.totals.position != position:
            self._past = self._shift(position)
        return self._past

    def _shift(self, position: int) -> Shift:
        """Work out the index at another position, later or earlier, at the cost of the ops between."""
        store, here = self.store, self._totals
        sign = 1 if position > here.position else -1
        after, upto = sorted((here.position, position))
        changes, counts = Changes(store, self.rulebook, after, upto), store.counts(after, upto)
        added, topics = changes.claims_added, changes.conflicting
        # Any claim that `added` leaves out is alone on its key, and active.
        active = here.active_claims + sign * (counts.get(CLAIM, (0, 0))[1] - added.total())
        active -= _count_active(Snapshot(store, here.position), self.rulebook, added)
        rows, log = {}, Snapshot(store, position)
        for topic, fold in zip(topics, folds(log, self.rulebook.at(log), topics), strict=True):
            active += len(fold.spans) if topic == fold.topic and topic in added else 0
            if (summary := summarise(topic, fold)) or topic in self._rows or self._saved_at is not None:
                rows[topic] = summary
        by_kind = Counter(here.ops_by_kind)
        by_kind.update({kind: sign * count for kind, (count, _) in counts.items()})
        return Shift(LogCounts(position, dict(sorted((+by_kind).items())), active), rows)

    def _apply(self, shift: Shift) -> None:
        changes = {topic: new for topic, new in shift.rows.items() if new != self._rows.get(topic, ())}
        for topic in changes:  # All of these first, as an alias can move a conflict to another home.
            old = self._rows.pop(topic, ())
            self._checksum -= row_checksum(topic, old)
            for conflict_id, status, _ in old:
                self._topic_of.pop(conflict_id, None)
                self._statuses[status] -= 1
        for topic, new in changes.items():
            if new:
                self._rows[topic] = new
            self._checksum += row_checksum(topic, new)
            for conflict_id, status, _ in new:
                self._topic_of[conflict_id] = topic
                self._statuses[status] += 1
        _update_sorted(self._all, {topic: bool(new) for topic, new in changes.items()})
        _update_sorted(self._unresolved, {topic: needs_review(new) for topic, new in changes.items()})
        if self._saved_at is not None:
            # Unchanged ones too: another process may have saved them as they were in between.
            self._refolded.update(shift.rows)
        self._totals, self._past = shift.totals, None


def _count_active(log: Snapshot, rulebook: Rulebook, topics: Iterable[str]) -> int:
    rules = rulebook.at(log)
    homes = (topic for topic in topics if rules.home(topic) == topic) if log.position else ()
    return sum(len(claims) for some in chunks(homes) for claims in active_by_key(log, rules, some).values())


def _update_sorted(ordered: list[str], wanted: dict[str, bool]) -> None:
    if len(wanted) > 1_000:
        ordered[:] = sorted(
            [each for each in ordered if each not in wanted] + [t for t in wanted if wanted[t]]
        )
        return
    for topic, present in wanted.items():
        index = bisect_left(ordered, topic)
        ordered[index : index + (ordered[index : index + 1] == [topic])] = [topic] * present
