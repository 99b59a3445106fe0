"""A vector for each key, for each model and namespace that has been searched with. The search is exact."""

import heapq
from array import array
from collections.abc import Sequence
from hashlib import sha256
from operator import mul

from msgspec.structs import replace

from statefuse._collections import chunks
from statefuse.access import masked
from statefuse.language import Model
from statefuse.log import Backend, Snapshot
from statefuse.materialize import Rules
from statefuse.ops import topic_prefix
from statefuse.reads import Changes, Rulebook, keys_under
from statefuse.recall._database import cursor_of_index, position_of_index, save_cursor
from statefuse.recall._profiles import changed_keys, names_of, texts_at
from statefuse.stores import Database, create_table, has_table
from statefuse.values import Progress

_MAX_TEXT = 2_000
_PAGE = 2_000
_IDLE = 20
_PGVECTOR = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"


class VectorIndex:
    """The vectors of one namespace. The text index must be there first, as it makes and drops the tables."""

    def __init__(
        self, database: Database, store: Backend, rulebook: Rulebook, model: Model, namespace: str
    ) -> None:
        self._rulebook, self._namespace = rulebook, namespace
        self._db, self._store, self._model, self._prefix = database, store, model, topic_prefix(namespace)
        self._pgvector = (
            next((name for (name,) in database.run(_PGVECTOR)), None) if database.is_postgres else None
        )
        self._table = "statefuse_search_pgvectors" if self._pgvector else "statefuse_search_vectors"
        self._name = f"{self._table} {model.name} {namespace}"
        self._vector = f"?::{self._pgvector}.vector" if self._pgvector else "?"

    def advance(self, progress: Progress | None) -> None:
        """Embed the keys whose text has changed. If this is cut short, what is done is kept."""
        db, store = self._db, self._store
        with db.reading():
            saved = cursor_of_index(db, self._name)
        head = store.head()
        log, mending = (
            Snapshot(store, head.position),
            saved.keys_to_mend(db, store, head.generation) if saved else None,
        )
        start = saved.position if saved and mending is not None else None
        changes, rules = Changes(store, self._rulebook, start or 0, log.position), self._rulebook.at(log)
        cursor = replace(changes.cursor, generation=head.generation)
        found = (
            keys_under(log, rules, self._namespace)
            if start is None
            else sorted({*changed_keys(changes), *map(rules.home, mending or ())})
        )
        topics = [each for each in found if each.startswith(self._prefix)]
        if start is not None and not topics and log.position - start < _IDLE:
            return
        done = 0
        for some in [*chunks(topics), []]:
            gone, rows = self._embedded(log, rules, some)
            with db.writing():
                moved = (
                    store.head().generation != cursor.generation
                    or position_of_index(db, store, "text") is None
                )
                if moved or cursor_of_index(db, self._name) != saved:
                    return
                self._write(gone, rows)
                if not some:
                    save_cursor(db, self._name, cursor)
            if progress and some:
                progress(done := done + len(some), len(topics))

    def _embedded(
        self, log: Snapshot, rules: Rules, topics: list[str]
    ) -> tuple[list[str], list[tuple[object, ...]]]:
        """Return the keys whose rows are out of date, and their new rows."""
        texts = {
            topic: masked(f"{names_of(rules, topic)}: {' | '.join(parts)}")[:_MAX_TEXT]
            for topic, parts in texts_at(log, rules, topics)
        }
        hashes = {topic: sha256(text.encode()).digest()[:16] for topic, text in texts.items()}
        marks = ", ".join("?" * len(topics))
        sql = f"SELECT topic, hash FROM {self._table} WHERE model = ? AND topic IN ({marks})"
        with self._db.reading():
            is_there = topics and has_table(self._db, self._table)
            held = dict(self._db.run(sql, [self._model.name, *topics]) if is_there else [])
        new = [topic for topic in texts if held.get(topic) != hashes[topic]]
        vectors = self._model.embed([texts[topic] for topic in new]) if new else []
        rows = [(self._model.name, t, hashes[t], self._packed(v)) for t, v in zip(new, vectors, strict=True)]
        return [*new, *held.keys() - texts.keys()], list(rows)

    def _write(self, gone: list[str], rows: list[tuple[object, ...]]) -> None:
        if not has_table(self._db, self._table):
            kind = f"{self._pgvector}.vector" if self._pgvector else "BLOB"
            columns = f"model TEXT, topic TEXT, hash BLOB, vector {kind}, PRIMARY KEY (model, topic)"
            create_table(self._db, self._table, columns, ["topic", "hash", "vector"])
            if self._db.forgets_keys:
                self._db.run(f"CREATE INDEX {self._table}_by_topic ON {self._table} (topic)")
        keys = [(self._model.name, topic) for topic in gone]
        self._db.run_many(f"DELETE FROM {self._table} WHERE model = ? AND topic = ?", keys)
        self._db.run_many(f"INSERT INTO {self._table} VALUES (?, ?, ?, {self._vector})", rows)

    def _packed(self, vector: Sequence[float]) -> object:
        return str(list(array("f", vector))) if self._pgvector else array("f", vector).tobytes()

    def nearest(self, query: str, limit: int) -> list[str]:
        """Return the keys that are most like a query, and not unlike it."""
        (vector,) = self._model.embed([masked(query)[:_MAX_TEXT]])
        rows = f"FROM {self._table} WHERE model = ? AND topic < ? AND topic > ?"
        bounds = [self._model.name, self._prefix[:-1] + " "]  # The character after the separator.
        best: list[tuple[float, str]] = []
        with self._db.reading():
            if not has_table(self._db, self._table):
                return []
            if self._pgvector:
                distance = f"vector OPERATOR({self._pgvector}.<#>) {self._vector}"
                sql = f"SELECT {distance} AS distance, topic {rows} ORDER BY distance, topic LIMIT ?"
                best = self._db.run(sql, [self._packed(vector), *bounds, self._prefix, limit])
            sql, after = f"SELECT topic, vector {rows} ORDER BY topic LIMIT {_PAGE}", self._prefix
            while not self._pgvector and (page := self._db.run(sql, [*bounds, after])):
                topics, packed = zip(*page, strict=True)
                best = heapq.nsmallest(limit, [*best, *zip(_distances(vector, packed), topics, strict=True)])
                after = topics[-1]
        return [topic for distance, topic in best if distance < 0]


def _distances(vector: list[float], packed: Sequence[bytes]) -> list[float]:
    """Return the dot products, negated."""
    try:
        import numpy
    except ImportError:  # An embedder of the user's own needs no extra, but this is many times slower.
        return [-sum(map(mul, vector, array("f", each))) for each in packed]
    matrix = numpy.frombuffer(b"".join(packed), numpy.float32).reshape(len(packed), -1)
    return list((matrix @ -numpy.array(vector, numpy.float32)).tolist())
