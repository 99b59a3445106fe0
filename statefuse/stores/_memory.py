"""The store that lives in the process."""

import os
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from threading import Event, RLock
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from statefuse.errors import StoreError
from statefuse.log import NEVER, Commit, Head, Outline, Row, outline_of
from statefuse.ops.kinds import CLAIM
from statefuse.stores._contract import OpStore

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", str, bytes)


class _Sorted(Generic[S]):
    """A list that is sorted when read. Most additions are near the end, which sorting is quick at."""

    def __init__(self) -> None:
        self._items: list[S] = []
        self._pending: list[S] = []

    def add(self, item: S) -> None:
        self._pending.append(item)

    def items(self) -> list[S]:
        if len(self._pending) > 64:
            self._items += self._pending
            self._items.sort()
        else:
            for item in self._pending:
                self._items.insert(bisect_left(self._items, item), item)
        self._pending.clear()
        return self._items


def _current(
    method: Callable[Concatenate["InMemoryStore", P], R],
) -> Callable[Concatenate["InMemoryStore", P], R]:
    @wraps(method)
    def locked(store: "InMemoryStore", /, *args: P.args, **kwargs: P.kwargs) -> R:
        with store._lock:
            store._refresh()
            return method(store, *args, **kwargs)

    return locked


class InMemoryStore(OpStore):
    """A store that keeps nothing past the life of the process."""

    def __init__(self) -> None:
        self._watchers: list[Event] = []
        self._lock = RLock()
        self._log_id = os.urandom(16)
        self._generation = 0
        self._closed = False
        self._clear()

    def _clear(self) -> None:
        self._rows: list[Row] = []
        self._positions: dict[bytes, int] = {}
        self._ids: _Sorted[bytes] = _Sorted()
        self._on_topic: dict[str, list[int]] = {}
        self._live: dict[tuple[str, bool], dict[int, None]] = {}  # by topic, and whether they are claims
        self._ended: dict[str, list[tuple[int, int]]] = {}  # (ended at, position), sorted
        self._topics: dict[str | None, _Sorted[str]] = {}  # of all kinds, and of each but claims
        self._linking: dict[bytes, list[int]] = {}
        self._idempotent: dict[bytes, list[int]] = {}
        self._notes: dict[str, dict[bytes, bytes]] = {}
        self._note_keys: dict[str, list[bytes]] = {}
        self._checkpoints: dict[str, dict[str, bytes]] = {}

    def _refresh(self) -> None:
        if self._closed:
            raise StoreError(f"{self.location} is closed")

    @property
    def log_id(self) -> bytes:
        with self._lock:
            self._refresh()
            return self._log_id

    @property
    def location(self) -> str:
        return "the in-memory store"

    @_current
    def head(self) -> Head:
        return Head(len(self._rows), self._generation)

    @_current
    def row_at(self, position: int) -> Row | None:
        return self._rows[position - 1] if 0 < position <= len(self._rows) else None

    @_current
    def rows(self, ids: Collection[bytes]) -> list[Row]:
        return self._at(self._positions[op_id] for op_id in set(ids) if op_id in self._positions)

    @_current
    def positions(self, ids: Collection[bytes]) -> dict[bytes, int]:
        return {op_id: self._positions[op_id] for op_id in ids if op_id in self._positions}

    @_current
    def outline(self, after: int, upto: int) -> list[Outline]:
        return list(map(outline_of, self._rows[after:upto]))

    @_current
    def tangled(self, after: int, upto: int) -> list[Outline]:
        return [
            outline_of(row)
            for row in self._rows[after:upto]
            if not row.plain
            or (row.topic and (len(self._on_topic[row.topic]) > 1 or row.id in self._linking))
        ]

    @_current
    def counts(self, after: int, upto: int) -> dict[str, tuple[int, int]]:
        rows = self._rows[after:upto]
        with_topic = Counter(row.kind for row in rows if row.topic)
        return {kind: (count, with_topic[kind]) for kind, count in Counter(row.kind for row in rows).items()}

    @_current
    def on_topics(self, topics: Collection[str], ended_after: int, kind: str | None = None) -> list[Row]:
        positions: list[int] = []
        for topic in set(topics):
            ended = self._ended.get(topic, [])
            positions += (position for _, position in ended[bisect_left(ended, (ended_after + 1, 0)) :])
            positions += self._live.get((topic, False), ())
            if kind in (None, CLAIM):
                positions += self._live.get((topic, True), ())
        return [row for row in self._at(positions) if row.ended_at > ended_after and kind in (None, row.kind)]

    @_current
    def topics(self, after: str, limit: int, kind: str | None = None) -> list[str]:
        items = self._topics[kind].items() if kind in self._topics else []
        found: list[str] = []
        while len(found) < limit and (index := bisect_right(items, after)) < len(items):
            found.append(after := items[index])
        return found

    @_current
    def linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str] | None = None) -> list[Row]:
        rows = self._at(
            {position for op_id in ids for position in self._linking.get(op_id, ()) if position <= upto}
        )
        return [row for row in rows if kinds is None or row.kind in kinds]

    @_current
    def links(self) -> Iterator[tuple[bytes, str, int]]:
        found = self._linking.items()
        return iter([(target, row.kind, row.position) for target, at in found for row in self._at(at)])

    @_current
    def with_idempotency(self, key_hash: bytes) -> list[Row]:
        return self._at(self._idempotent.get(key_hash, ()))

    @_current
    def ids(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        ids = self._ids.items()
        start = bisect_left(ids, low)
        return ids[start : min(start + limit, bisect_left(ids, high))]

    @_current
    def last_id(self, before: bytes) -> bytes | None:
        ids = self._ids.items()
        index = bisect_left(ids, before)
        return ids[index - 1] if index else None

    @_current
    def notes(self, space: str, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        keys = self._note_keys.get(space, [])
        index = bisect_left(keys, start)
        return [(key, self._notes[space][key]) for key in keys[index : index + limit]]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self._refresh()
            yield

    def write(self, commit: Commit) -> None:
        self._apply(commit)
        for watcher in tuple(self._watchers):
            watcher.set()

    def _apply(self, commit: Commit) -> None:
        self._rows += commit.rows
        for row in commit.rows:
            self._positions[row.id] = row.position
            self._ids.add(row.id)
            self._index_topic(row)
            if row.idempotency is not None:
                self._idempotent.setdefault(row.idempotency, []).append(row.position)
        for target, _, position in commit.links:
            self._linking.setdefault(target, []).append(position)
        for op_id, ended_at in commit.ended.items():
            row = self._replace(op_id, ended_at=ended_at)
            if row.topic:
                self._live[row.topic, row.kind == CLAIM].pop(row.position, None)
                insort(self._ended.setdefault(row.topic, []), (ended_at, row.position))
        for op_id in commit.stripped:
            self._replace(op_id, topic=None, body=None)
        if commit.stripped:
            self._on_topic, self._live, self._ended, self._topics = {}, {}, {}, {}
            for row in self._rows:
                self._index_topic(row)
        if commit.scrub:
            self._generation += 1
            self._checkpoints.clear()
        for (space, key), value in commit.notes.items():
            self._set_note(space, key, value)

    def _index_topic(self, row: Row) -> None:
        if (topic := row.topic) is None:
            return
        for kind in [None] * (topic not in self._on_topic) + [row.kind] * (row.kind != CLAIM):
            if kind not in self._topics:
                self._topics[kind] = _Sorted()
            self._topics[kind].add(topic)
        self._on_topic.setdefault(topic, []).append(row.position)
        if row.ended_at == NEVER:
            self._live.setdefault((topic, row.kind == CLAIM), {})[row.position] = None
        else:
            insort(self._ended.setdefault(topic, []), (row.ended_at, row.position))

    def _replace(self, op_id: bytes, **fields: Any) -> Row:
        index = self._positions[op_id] - 1
        self._rows[index] = self._rows[index]._replace(**fields)
        return self._rows[index]

    def _set_note(self, space: str, key: bytes, value: bytes | None) -> None:
        notes, keys = self._notes.setdefault(space, {}), self._note_keys.setdefault(space, [])
        if value is not None:
            if key not in notes:
                keys.insert(bisect_left(keys, key), key)
            notes[key] = value
        elif notes.pop(key, None) is not None:
            del keys[bisect_left(keys, key)]

    def _at(self, positions: Iterable[int]) -> list[Row]:
        return [self._rows[position - 1] for position in positions]

    def scrub(self) -> bool:
        return True

    @_current
    def checkpoint(self, slot: str, *, head_only: bool = False) -> dict[str, bytes]:
        rows = self._checkpoints.get(slot, {})
        return {"": rows[""]} if head_only and "" in rows else dict(rows)

    @_current
    def save_checkpoint(
        self, slot: str, rows: Mapping[str, bytes | None], generation: int, over: bytes | None
    ) -> bool:
        if generation != self._generation or over not in (None, self._checkpoints.get(slot, {}).get("")):
            return False
        apply_rows(self._checkpoints, slot, rows, replace=over is None)
        return True

    def close(self) -> None:
        self._closed = True


def apply_rows(
    checkpoints: dict[str, dict[str, bytes]], slot: str, rows: Mapping[str, bytes | None], *, replace: bool
) -> None:
    """Change one of `checkpoints` in place."""
    saved = checkpoints[slot] = {} if replace else checkpoints.get(slot, {})
    for key, value in rows.items():
        if value is None:
            saved.pop(key, None)
        else:
            saved[key] = value
