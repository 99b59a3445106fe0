"""Which keys an erasure or a compaction touches, so that what is derived from the others can stay.

The commit that drops bodies takes those keys out of every index in the store, and leaves a record that names
no key. A generation without a record may have changed anything, and its views start again.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import product

import msgspec

from statefuse._collections import chunks, grouped
from statefuse.log._backend import Backend
from statefuse.log._checkpoint import DEFAULT_SLOT, Checkpoint, Summary, row_checksum, summarise
from statefuse.log._snapshot import Snapshot, topics_under
from statefuse.materialize import Names, Rules, fold_keys, identities
from statefuse.ops import (
    DECODE_ERRORS,
    aliased_by,
    digest,
    encode,
    is_key,
    key_topic,
    topic_key,
    topic_prefix,
)
from statefuse.ops.kinds import ALIAS, CLAIM, DISPUTE, RESOLUTION, kind_of

_MOST = 20_000  # Past so many ops or keys, starting again is as quick.


class Dropped(msgspec.Struct):
    """What is kept of some generations. `survivors` has the position of an op on each key that has any."""

    namespaces: set[str] = set()
    survivors: set[int] = set()

    def keys(self, store: Backend) -> list[str]:
        """Return the keys that were touched and still have a name."""
        return sorted({row.topic for row in map(store.row_at, self.survivors) if row and row.topic})


def record_slot(generation: int) -> str:
    """Return the checkpoint that records a generation. It sorts just after the conflict index's."""
    return f"{DEFAULT_SLOT} {generation}"


def dropped_since(store: Backend, after: int, upto: int) -> Dropped | None:
    """Return what the generations in a range touched, or None if that is not known."""
    dropped = Dropped()
    for generation in range(after + 1, upto + 1):
        saved = store.checkpoint(record_slot(generation), head_only=True).get("", b"")
        if (each := _read(saved)) is None:
            return None
        dropped.namespaces |= each.namespaces
        dropped.survivors |= each.survivors
    return dropped if after <= upto else None


def _read(saved: bytes) -> Dropped | None:
    with suppress(TypeError, *DECODE_ERRORS):
        check, data = msgspec.msgpack.decode(saved, type=tuple[bytes, bytes])
        return msgspec.msgpack.decode(data, type=Dropped) if check == digest(data) else None
    return None


class Dropping:
    """One commit's work. Make it before the bodies go, and ask it afterwards."""

    def __init__(self, store: Backend, topics: list[str], namespaces: set[str]) -> None:
        self.topics = topics
        self._store, self._namespaces = store, namespaces
        self._checkpoint = Checkpoint(store, b"")
        self._head = self._checkpoint.head()
        self._before = self._fold()

    def record(self) -> bytes:
        """Return what `dropped_since` reads."""
        rows = (row for some in chunks(self.topics) for row in self._store.on_topics(some, 0))
        data = encode(Dropped(self._namespaces, set({row.topic: row.position for row in rows}.values())))
        return encode([digest(data), data])

    def conflict_rows(self) -> dict[str, bytes | None] | None:
        """Return the rows that change in the saved conflict index, or None if there is no sound one."""
        if self._head is None:
            return None
        (totals, checksum), (before, was_active), (after, active) = self._head, self._before, self._fold()
        checksum += sum(row_checksum(each, after[each]) - row_checksum(each, before[each]) for each in after)
        totals = msgspec.structs.replace(totals, active_claims=totals.active_claims + active - was_active)
        rows = {topic: encode(summary) if summary else None for topic, summary in after.items()}
        return rows | {"": self._checkpoint.head_row(totals, checksum)}

    def _fold(self) -> tuple[dict[str, Summary], int]:
        """Return the keys' conflicts and their number of active claims, at the saved index's position."""
        summaries: dict[str, Summary] = {}
        active = 0
        if self._head:
            log = Snapshot(self._store, self._head[0].position)
            rules = Rules(log, {}, lambda namespace: Names(log.live_of_kind(namespace, ALIAS)), lambda _: {})
            for some in chunks(self.topics):
                for topic, fold in zip(some, fold_keys(log, rules, some), strict=True):
                    summaries[topic] = summarise(topic, fold)
                    active += len(fold.spans) if topic == fold.topic else 0
        return summaries, active


def dropping_of(store: Backend, ids: Collection[bytes]) -> Dropping | None:
    """Return the work of dropping bodies, or None if they are many or touch an alias, rule or dispute."""
    if len(ids) > _MOST:
        return None
    log = Snapshot(store)
    topics: set[str] = set()
    namespaces: set[str] = set()
    for ops in map(log.entries, chunks(ids)):
        if any(op.topic and not is_key(op.topic) and not kind_of(op.header.kind).plain for op in ops):
            return None
        ops += log.entries({t for op in ops if kind_of(op.header.kind).judges for _, t in op.header.links})
        ops += log.linking([op.id for op in ops if op.header.namespace is None], [CLAIM])
        topics.update(op.topic for op in ops if op.topic and is_key(op.topic))
        namespaces.update(op.header.namespace for op in ops if op.header.namespace)
    if store.op_format() > 1:
        topics = _ever_spelled(store, topics)
        for claims in map(log.ever, chunks(topics)):
            named = {each for claim in claims for each in identities(claim)}
            if any(op.header.format > 1 for op in log.linking(named, [DISPUTE, RESOLUTION])):
                return None
    return Dropping(store, sorted(topics), namespaces) if len(topics) <= _MOST else None


def _ever_spelled(store: Backend, topics: Iterable[str]) -> set[str]:
    """Return some keys under all the names that an alias ever joined, as an index may be of any position."""
    found: set[str] = set()
    for namespace, keys in grouped(map(topic_key, topics), lambda key: key.namespace).items():
        joined: dict[tuple[str, str], set[str]] = {}
        for pair in map(aliased_by, topics_under(store, topic_prefix(namespace), ALIAS)):
            names = {each for part, name in pair for each in joined.get((part, name), [name])}
            joined.update(((pair[0][0], name), names) for name in names)
        for _, subject, predicate in keys:
            subjects = joined.get(("subject", subject), {subject})
            predicates = joined.get(("predicate", predicate), {predicate})
            found.update(key_topic(namespace, *each) for each in product(subjects, predicates))
    return found
