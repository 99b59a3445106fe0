"""The SQL of the full-text index, on a table of postings in SQLite, or PostgreSQL's tsvector.

A term is indexed under the hash of its namespace, so no namespace's search reads another's rows.
FTS5 would keep an erased term in its segments until they were all merged.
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


def _terms_of(row: str) -> str:
    return f"""json_each('["' || replace(trim({row}.terms), ' ', '","') || '"]')"""  # None needs escaping.


# As a trigger, so that a process that erases need know nothing of the index.
_ON_DELETE = f"""
    CREATE TRIGGER statefuse_search_forget AFTER DELETE ON {_KEYS} BEGIN
        DELETE FROM {_TERMS} WHERE space = old.space AND key = old.id AND term IN (
            SELECT value FROM {_terms_of("old")});
        UPDATE {_SIZES} SET keys = keys - 1
        WHERE namespace = substr(old.topic, 1, instr(old.topic, char(31)) - 1);
    END
"""


@lru_cache(maxsize=1_000)
def _prefix(namespace: str) -> str:
    return sha256(namespace.encode()).hexdigest()[:12]


def _space(namespace: str) -> int:
    return int(_prefix(namespace), 16) >> 1


def _listed(terms: Iterable[str]) -> str:
    return f" {' '.join(sorted(terms))} "


def _words(topic: str, listed: str) -> str:
    prefix = _prefix(topic_key(topic).namespace)
    return prefix + listed[1:-1].replace(" ", " " + prefix)


class TextTables:
    """The profiles of all keys."""

    def __init__(self, database: Database) -> None:
        self._db = database
        self._find = "strpos" if database.is_postgres else "instr"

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
            create_table(db, _KEYS, f"id INTEGER PRIMARY KEY, space INTEGER, {_COLUMNS}")
            postings = "space INTEGER, term TEXT, key INTEGER, PRIMARY KEY (space, term, key)"
            create_table(db, _TERMS, postings, clustered=True)
            db.run(_ON_DELETE)

    def replace(self, topics: Sequence[str], profiles: Sequence[Profile]) -> None:
        """Put profiles in the place of all that some keys had."""
        db, growth = self._db, Counter(topic_key(each.topic).namespace for each in profiles)
        for some in chunks(topics):
            delete = f"DELETE FROM {_KEYS} WHERE topic IN ({', '.join('?' * len(some))})"
            old = db.run(delete + " RETURNING topic" * db.is_postgres, some)
            growth.subtract(topic_key(topic).namespace for (topic,) in old)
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
        first = db.run(f"SELECT coalesce(max(id), 0) + 1 FROM {_KEYS}")[0][0]
        numbered = [(at, _space(topic_key(row[0]).namespace), *row) for at, row in enumerate(rows, first)]
        db.run_many(f"INSERT INTO {_KEYS} VALUES (?, ?, ?, ?, ?, ?)", numbered)
        db.run(
            f"INSERT INTO {_TERMS} SELECT space, value, {_KEYS}.id FROM {_KEYS}, {_terms_of(_KEYS)} "
            f"WHERE {_KEYS}.id >= ? ORDER BY 1, 2, 3",
            [first],
        )

    def size(self, namespace: str) -> int:
        """Count a namespace's keys."""
        return sum(
            keys for (keys,) in self._db.run(f"SELECT keys FROM {_SIZES} WHERE namespace = ?", [namespace])
        )

    def count(self, namespace: str, terms: Sequence[str]) -> int:
        """Count the keys that have one of `terms`."""
        rows, parameters = self._having(namespace, terms)
        counted = "*" if self._db.is_postgres or len(terms) == 1 else "DISTINCT key"
        return int(self._db.run(f"SELECT count({counted}) FROM {rows}", parameters)[0][0])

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
        rows, parameters = self._having(namespace, terms)
        rows = rows if self._db.is_postgres else f"{_KEYS} WHERE id IN (SELECT key FROM {rows})"
        sql = f"SELECT {loss} AS loss, topic FROM {rows} ORDER BY loss, topic LIMIT ?"
        return list(map(Hit._make, self._db.run(sql, [*needles, *parameters, limit])))

    def _having(self, namespace: str, terms: Sequence[str]) -> tuple[str, list[object]]:
        """Return the rows that have one of `terms`, as SQL and its parameters."""
        if self._db.is_postgres:  # A term holds no quote.
            query = " | ".join(f"'{_prefix(namespace)}{term}'" for term in terms)
            return f"{_KEYS} WHERE words @@ ?::tsquery", [query]
        marks = ", ".join("?" * len(terms))
        return f"{_TERMS} WHERE space = ? AND term IN ({marks})", [_space(namespace), *terms]
