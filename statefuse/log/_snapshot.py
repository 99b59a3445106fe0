"""Reading a store as it was at one position, with each op checked against its id."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from typing import TypeVar

from statefuse._collections import chunks
from statefuse.errors import CorruptionError, DataError
from statefuse.log._backend import WINDOW, Backend
from statefuse.log._rows import EMPTY_DIGEST, NEVER, Outline, Row
from statefuse.ops import DECODE_ERRORS, Entry, Header, authenticate, decode_header, topic_prefix

T = TypeVar("T")

REPAIR = "run `statefuse repair` with a peer or a backup"
_CHUNK_BYTES = 8 * 1024 * 1024


class Snapshot:
    """The ops of a store up to `position`. It copies nothing, as the log only grows."""

    drafted: Collection[str] = ()  # The kinds of the uncommitted ops that it shows.
    _namespaces: Collection[str | None] | None = None

    def __init__(self, store: Backend, position: int = NEVER - 1) -> None:
        self.store = store
        self.position = position

    def within(self, namespaces: Collection[str]) -> "Snapshot":
        """Return the log as it would be with only some namespaces, and the ops that have none."""
        scoped = copy(self)
        scoped._namespaces = {*namespaces, None}
        return scoped

    def live(self, topics: Collection[str], kind: str | None = None) -> list[Entry]:
        """Return the ops on `topics` that have a body and that nothing replaces or retracts."""
        return self.decode(self.store.on_topics(topics, self.position, kind))

    def live_of_kind(self, namespace: str, kind: str) -> list[Entry]:
        """Return a namespace's live ops of a kind that has topics and is not `claim`."""
        topics = topics_under(self.store, topic_prefix(namespace), kind)
        return [
            entry
            for some in chunks(topics)
            for entry in self.decode(self.store.on_topics(some, self.position, kind))
        ]

    def ever(self, topics: Collection[str]) -> list[Entry]:
        """Return the ops on `topics` that have a body, dead or alive."""
        return self.decode(self.store.on_topics(topics, 0))

    def linking(self, ids: Collection[bytes], kinds: Collection[str] | None = None) -> list[Entry]:
        """Return the ops of `kinds` that link to any of `ids`."""
        return self.decode(self.store.linking(ids, self.position, kinds)) if ids else []

    def live_linking(self, ids: Collection[bytes], kinds: Collection[str]) -> list[Entry]:
        """Return those of `linking` that nothing replaces or retracts."""
        rows = self.store._live_linking(ids, self.position, kinds)
        return self.decode(rows) if rows else []

    def topicless(self, kinds: Callable[[str], bool], namespace: str | None) -> Iterator[Entry]:
        """Yield a namespace's ops of some kinds that have no topic, such as those that lost their body."""
        found = self.store._topicless(kinds)
        sized = ((each.id, each.size) for each in found if header_of(self.store, each).namespace == namespace)
        for ids in by_weight(sized, _CHUNK_BYTES):
            yield from self.entries(ids)

    def dead_claims(self) -> Iterator[list[Row]]:
        """Yield in order, a few at a time, the claims that are replaced or retracted and have a body."""
        for ids in by_weight(self.store._dead_claims(self.position), _CHUNK_BYTES // 16):
            yield sorted(self.store.rows(ids), key=lambda row: row.position)

    def entries(self, ids: Collection[bytes]) -> list[Entry]:
        """Return those of `ids` that are held."""
        return self.decode(self.store.rows(ids)) if ids else []

    def scan(self) -> Iterator[Entry]:
        """Yield every op in log order, holding few at a time."""
        for rows in row_chunks(self.store, 0, self.position):
            yield from self.decode(rows)

    def decode(self, rows: Iterable[Row]) -> list[Entry]:
        """Return the ops of those `rows` that the snapshot holds."""
        entries = []
        for (
            position,
            op_id,
            _,
            topic,
            ended_at,
            _,
            _,
            _,
            _,
            batch_size,
            signature,
            header_bytes,
            body,
        ) in rows:
            if position <= self.position:
                try:
                    header = authenticate(op_id, header_bytes, body)
                except (DataError, TypeError) as error:
                    raise damaged(self.store, position, error) from None
                live = ended_at > self.position
                entries.append(
                    Entry(op_id, header, header_bytes, body, batch_size, signature, topic, position, live)
                )
        if self._namespaces is not None:
            return [entry for entry in entries if entry.header.namespace in self._namespaces]
        return entries


def damaged(store: Backend, position: int, cause: object) -> CorruptionError:
    """Return the error for a row that is not as it was written."""
    return CorruptionError(f"{store.location}: op {position} is damaged ({cause}); {REPAIR}")


def header_of(store: Backend, outline: Outline) -> Header:
    """Decode the header of an outline."""
    try:
        return decode_header(outline.header)
    except (*DECODE_ERRORS, TypeError) as error:
        raise damaged(store, outline.position, error) from None


def digest_at(store: Backend, position: int) -> bytes | None:
    """Return the running hash of the log up to `position`, or None if the log is shorter."""
    if not position:
        return EMPTY_DIGEST
    row = store.row_at(position)
    return row.digest if row else None


def position_before(store: Backend, time: int) -> int:
    """Return how many ops had arrived before a time."""
    positions = range(1, store.head().position + 1)
    return bisect_left(positions, time, key=lambda at: row.arrived if (row := store.row_at(at)) else time)


def windows(after: int, upto: int, size: int = WINDOW) -> Iterator[tuple[int, int]]:
    """Cut a range of positions into ranges small enough to read at once."""
    return ((start, min(start + size, upto)) for start in range(after, upto, size))


def row_chunks(store: Backend, after: int, upto: int) -> Iterator[list[Row]]:
    """Yield a range of the log in order, in chunks bounded by count and bytes."""
    for start, end in windows(after, min(upto, store.head().position)):
        sized = ((outline.id, outline.size) for outline in store.outline(start, end))
        for ids in by_weight(sized, _CHUNK_BYTES):
            yield sorted(store.rows(ids), key=lambda row: row.position)


def by_weight(items: Iterable[tuple[T, int]], limit: int) -> Iterator[list[T]]:
    """Cut (item, weight) pairs into runs within `limit`. A heavier item makes a run of its own."""
    run: list[T] = []
    total = 0
    for item, weight in items:
        if run and total + weight > limit:
            yield run
            run, total = [], 0
        run.append(item)
        total += weight
    if run:
        yield run


def topics_under(store: Backend, prefix: str, kind: str | None = None) -> Iterator[str]:
    """Yield the topics that start with `prefix`, in order."""
    after, limit = prefix, 16
    while True:
        page = store.topics(after, limit, kind)
        for topic in page:
            if not topic.startswith(prefix):
                return
            yield topic
        if len(page) < limit:
            return
        after, limit = page[-1], min(4 * limit, WINDOW)
