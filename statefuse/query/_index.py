"""The key index: a view on the change feed that says which keys to fold, and counts them.

Reads bring it up to date, so writes pay nothing. It holds names, and short hashes of values.
"""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import date, datetime
from numbers import Number
from typing import Any, TypeVar
from weakref import WeakKeyDictionary
from zlib import crc32

import msgspec

from statefuse._collections import chunks
from statefuse.errors import StoreLockedError
from statefuse.log import FOLD_VERSION, Backend, Snapshot
from statefuse.materialize import ConflictStatus, labels_of
from statefuse.ops import ClaimKey, encode, topic_key
from statefuse.reads import FeedCursor, Reader, folds
from statefuse.stores import Database, InMemory, create_table, has_table, with_index
from statefuse.values import Progress

T = TypeVar("T")

KEY_ROW = 0  # The `hash` of the row that stands for a key itself. Each of its values has another.

_VERSION = 1  # Raise it when the same ops give other rows.
_STEP = 5_000  # Ops to a transaction, so that writers get their turn during a long build.
_LAG = 50  # Folding the keys of so few ops for each read is better than a commit.
_NEAR = 500  # And of so few, better than waiting for a writer.
# `conflicts` counts those that need review and are listed under the key; `disputed` is 1 if it is in any.
_COLUMNS = (
    "namespace TEXT, subject TEXT, predicate TEXT, hash BIGINT, "
    "valid_until BIGINT, conflicts INTEGER, disputed INTEGER, labelled INTEGER, "
    "PRIMARY KEY (namespace, subject, predicate, hash)"
)

# For registries that nothing names, so that no other process could tell whether an index fits its own.
_private: WeakKeyDictionary[Reader, InMemory] = WeakKeyDictionary()


def value_hash(comparable: Hashable) -> int:
    """Hash what a rule makes of a value, alike in every process."""
    return 1 + crc32(repr(_stable(comparable)).encode())


def _stable(item: object) -> object:
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, tuple):
        return tuple(map(_stable, item))
    if isinstance(item, frozenset):
        return sorted(repr(_stable(each)) for each in item)
    if isinstance(item, date):
        return item.timestamp() if isinstance(item, datetime) and item.tzinfo else item.toordinal()
    # Equal numbers have one hash, whatever their type. All other things collide, which is only slower.
    return hash(item) if isinstance(item, Number) else None


class KeyIndex:
    """The index of one store under one reader's rules. It is always that of some position, exactly."""

    def __init__(self, store: Backend, reader: Reader, progress: Progress | None) -> None:
        self._store, self._reader, self._progress = store, reader, progress
        rules = encode([_VERSION, FOLD_VERSION, sys.hash_info.width, reader.config])
        self.table = f"statefuse_search_find_{crc32(rules):08x}"
        self._stale: tuple[int, int, list[str]] = (0, 0, [])

    def read(self, position: int, query: Callable[[Callable[..., list[Any]], list[str]], T]) -> T:
        """Call `query` with a way to run SQL, and the topics whose rows do not hold at a position."""

        def work(db: Database) -> T:
            may_advance = True
            while True:
                with db.reading():
                    at = self._position(db)
                    if position - at < _LAG or not may_advance:
                        return query(db.run if at else lambda *_: [], self._differing(at, position))
                may_advance = self._advance(db, at, min(at + _STEP, position), position)

        if self._reader.config is None:
            return work(_private.get(self._reader) or _private.setdefault(self._reader, InMemory()))
        return with_index(self._store, work)

    def _differing(self, at: int, position: int) -> list[str]:
        if at == position:
            return []
        if self._stale[:2] != (at, position):
            self._stale = at, position, self._reader.changes(*sorted((at, position))).keys
        return self._stale[2]

    def _position(self, db: Database) -> int:
        """Return how far the index has come, or 0 if there is none that fits the log as it is now."""
        saved = self._cursor(db)
        fits = saved.generation == self._store.head().generation and saved.is_of(self._store)
        return saved.position if fits else 0

    def _cursor(self, db: Database) -> FeedCursor:
        saved = db.run(f"SELECT * FROM {self.table}_at") if has_table(db, f"{self.table}_at") else []
        return FeedCursor(*saved[0]) if saved else FeedCursor()

    def _mend(self, db: Database, *, wait: bool) -> bool:
        """Put back what is left of the keys that erasures touched. Return whether the index now fits."""
        with db.writing(wait=wait):
            saved, generation = self._cursor(db), self._store.head().generation
            if not saved.position or (keys := saved.keys_to_mend(db, self._store, generation)) is None:
                return False
            log = Snapshot(self._store, saved.position)
            homes = sorted(set(map(self._reader.rulebook.at(log).home, keys)))
            cursor = FeedCursor(saved.position, saved.digest, generation)
            self._save(db, saved.position, map(topic_key, homes), list(self._rows(log, homes)), cursor)
        return True

    def _advance(self, db: Database, start: int, end: int, upto: int) -> bool:
        """Index a range, unless another process or an erasure comes first. Return False if it is locked."""
        changes, wait = self._reader.changes(start, end), upto - start >= _NEAR
        try:
            if not start and self._mend(db, wait=wait):
                return True
            cursor, rows = changes.cursor, list(self._rows(Snapshot(self._store, end), changes.keys))
            with db.writing(wait=wait):
                if (self._position(db), self._store.head().generation) == (start, cursor.generation):
                    self._save(db, start, map(topic_key, changes.keys), rows, cursor)
        except StoreLockedError:
            return False
        if self._progress:
            self._progress(end, upto)
        return True

    def _save(
        self,
        db: Database,
        start: int,
        keys: Iterable[ClaimKey],
        rows: Sequence[Sequence[Any]],
        at: FeedCursor,
    ) -> None:
        table = self.table
        if start:
            db.run_many(f"DELETE FROM {table} WHERE namespace = ? AND subject = ? AND predicate = ?", [*keys])
            db.run(f"DELETE FROM {table}_at")
        else:
            for name in table, f"{table}_at":
                db.run(f"DROP TABLE IF EXISTS {name}")
            create_table(db, table, _COLUMNS, [*ClaimKey._fields, "hash"], clustered=True)
            create_table(db, f"{table}_at", "position BIGINT, digest BLOB, generation BIGINT")
            db.run(f"CREATE INDEX {table}_by_value ON {table} (namespace, predicate, hash, subject)")
        db.run_many(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        db.run(f"INSERT INTO {table}_at VALUES (?, ?, ?)", msgspec.structs.astuple(at))

    def _rows(self, log: Snapshot, topics: list[str]) -> Iterator[tuple[Any, ...]]:
        rules = self._reader.rulebook.at(log)
        for some in chunks(folds(log, rules, (topic for topic in topics if rules.home(topic) == topic))):
            labels = labels_of(log, [span.claim for fold in some for span in fold.spans])
            for fold in (each for each in some if each.spans):
                key = topic_key(fold.topic)
                rule = rules.find(key.namespace, key.predicate)
                until, disputed = max(span.end for span in fold.spans), int(bool(fold.groups))
                conflicts = sum(group.status is not ConflictStatus.RESOLVED for group in fold.own_groups)
                labelled = int(any(labels[span.claim.id] for span in fold.spans))
                yield *key, KEY_ROW, until, conflicts, disputed, labelled
                for each in {value_hash(rule.comparable(s.claim.content().value)) for s in fold.spans}:
                    yield *key, each, None, None, disputed, None
