"""The SQL of the full-text index, on SQLite's FTS5 or PostgreSQL's tsvector.

A term is indexed with the hash of its namespace before it, so no namespace's search reads another's rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256

from statefuse._collections import chunks
from statefuse.ops import topic_key
from statefuse.recall._profiles import Profile
from statefuse.recall._scoring import HALF_AT, Hit, Weights
from statefuse.stores import Database, create_table

_KEYS, _TERMS, _SIZES = "statefuse_search_keys", "statefuse_search_terms", "statefuse_search_sizes"
_COLUMNS = "topic TEXT NOT NULL UNIQUE, names TEXT NOT NULL, terms TEXT NOT NULL, size INTEGER NOT NULL"


@lru_cache(maxsize=1_000)
def _prefix(namespace: str) -> str:
    return sha256(namespace.encode()).hexdigest()[:12]


def _listed(terms: Iterable[str]) -> str:
    return f" {' '.join(sorted(terms))} "


def _words(topic: str, listed: str) -> str:
    prefix = _prefix(topic_key(topic).namespace)
    return prefix + listed[1:-1].replace(" ", " " + prefix)


class TextTables:
    """The profiles of all keys."""

    def __init__(self, database: Database) -> None:
        self._db = database
        if database.is_postgres:
            self._find, self._or = "strpos", " | "
            self._matching = self._counted = f"{_KEYS} WHERE words @@ ?::tsquery"
        else:
            self._find, self._or = "instr", " OR "
            self._matching = f"{_TERMS} JOIN {_KEYS} ON id = {_TERMS}.rowid WHERE {_TERMS} MATCH ?"
            self._counted = f"{_TERMS} WHERE {_TERMS} MATCH ?"

    def create(self) -> None:
        """Make the tables."""
        db = self._db
        cursor = "name TEXT PRIMARY KEY, position BIGINT, digest BLOB, generation BIGINT, version INTEGER"
        create_table(db, "statefuse_search_cursors", cursor)
        create_table(db, _SIZES, "namespace TEXT PRIMARY KEY, keys BIGINT NOT NULL")
        if db.is_postgres:
            create_table(db, _KEYS, f"{_COLUMNS}, words tsvector", ["topic", "names", "terms", "words"])
            db.run(f"CREATE INDEX ON {_KEYS} USING gin (words) WITH (fastupdate = off)")
        else:
            create_table(db, _KEYS, f"id INTEGER PRIMARY KEY, {_COLUMNS}")
            options = "content='', detail=none, columnsize=0, tokenize=ascii"
            db.run(f"CREATE VIRTUAL TABLE {_TERMS} USING fts5(words, {options})")

    def replace(self, topics: Sequence[str], profiles: Sequence[Profile]) -> None:
        """Put profiles in the place of all that some keys had."""
        db, growth = self._db, Counter(topic_key(each.topic).namespace for each in profiles)
        for some in chunks(topics):
            where = f"FROM {_KEYS} WHERE topic IN ({', '.join('?' * len(some))})"
            if old := db.run(f"SELECT topic, terms, {'0' if db.is_postgres else 'id'} {where}", some):
                growth.subtract(topic_key(topic).namespace for topic, *_ in old)
                db.run(f"DELETE {where}", some)
                if not db.is_postgres:
                    gone = sorted((number, _words(topic, terms)) for topic, terms, number in old)
                    db.run_many(
                        f"INSERT INTO {_TERMS} ({_TERMS}, rowid, words) VALUES ('delete', ?, ?)", gone
                    )
        self._add([(p.topic, _listed(p.names), _listed(p.terms), p.size) for p in profiles])
        grow = f"INSERT INTO {_SIZES} VALUES (?, ?) ON CONFLICT (namespace) DO UPDATE "
        grow += f"SET keys = {_SIZES}.keys + ?"
        db.run_many(grow, [(namespace, change, change) for namespace, change in growth.items() if change])

    def _add(self, rows: list[tuple[str, str, str, int]]) -> None:
        db = self._db
        if db.is_postgres:
            sql = f"INSERT INTO {_KEYS} VALUES (?, ?, ?, ?, array_to_tsvector(string_to_array(?, ' ')))"
            db.run_many(sql, [(*row, _words(row[0], row[2])) for row in rows])
            return
        numbered = list(enumerate(rows, db.run(f"SELECT coalesce(max(id), 0) + 1 FROM {_KEYS}")[0][0]))
        db.run_many(f"INSERT INTO {_KEYS} VALUES (?, ?, ?, ?, ?)", [(at, *row) for at, row in numbered])
        words = [(at, _words(row[0], row[2])) for at, row in numbered]
        db.run_many(f"INSERT INTO {_TERMS} (rowid, words) VALUES (?, ?)", words)

    def size(self, namespace: str) -> int:
        """Count a namespace's keys."""
        return sum(
            keys for (keys,) in self._db.run(f"SELECT keys FROM {_SIZES} WHERE namespace = ?", [namespace])
        )

    def count(self, namespace: str, terms: Sequence[str]) -> int:
        """Count the keys that have one of `terms`."""
        return int(self._db.run(f"SELECT count(*) FROM {self._counted}", [self._any(namespace, terms)])[0][0])

    def best(self, namespace: str, weights: Weights, terms: Sequence[str], limit: int) -> list[Hit]:
        """Return the best of the keys that have one of `terms`, scored as by `weights.hit`."""
        needles: list[str] = []

        def has(column: str, forms: Sequence[str]) -> str:
            needles.extend(f" {form} " for form in forms)
            return " OR ".join([f"{self._find}({column}, ?) > 0"] * len(forms))

        def score(term: str) -> str:
            cases = (
                f"WHEN {has('terms', forms)} THEN CASE WHEN {has('names', forms)} THEN {name} ELSE {text} END"
                for forms, text, name in weights.matches(term)
            )
            return f"CASE {' '.join(cases)} ELSE 0 END"

        total = " + ".join(map(score, weights.of))
        loss = f"-(CAST({total} AS BIGINT) * {HALF_AT} / ({HALF_AT} + size))"
        sql = f"SELECT {loss} AS loss, topic FROM {self._matching} ORDER BY loss, topic LIMIT ?"
        return list(map(Hit._make, self._db.run(sql, [*needles, self._any(namespace, terms), limit])))

    def _any(self, namespace: str, terms: Sequence[str]) -> str:
        quote = "'" if self._db.is_postgres else '"'  # A term holds neither.
        return self._or.join(f"{quote}{_prefix(namespace)}{term}{quote}" for term in terms)
