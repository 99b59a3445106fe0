"""statefuse and its peers behind the same few calls. Each peer is imported only when it is used."""

import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.workloads import AUTHOR, NAMESPACE, Fact
from statefuse import Memory, SigningKey


def _item(fact: Fact) -> dict[str, Any]:
    return {"value": fact.value, "confidence": fact.confidence, "author": AUTHOR, "time": time.time()}


class StateFuse:
    """The public API on `SQLiteStore`, with default durability."""

    def __init__(self, path: Path, signing_key: SigningKey | None = None) -> None:
        self.memory = Memory.open(path, replica_id=AUTHOR, signing_key=signing_key)

    def put(self, fact: Fact) -> None:
        self.memory.add_claim(NAMESPACE, fact.subject, fact.predicate, fact.value, confidence=fact.confidence)

    def load(self, facts: Iterable[Fact]) -> None:
        with self.memory.batch():
            for fact in facts:
                self.put(fact)

    def get(self, fact: Fact) -> None:
        assert fact.value in self.memory.get(NAMESPACE, fact.subject, fact.predicate).values

    def close(self) -> None:
        self.memory.close()


class LangGraph:
    """`SqliteStore` with WAL, `synchronous=FULL` and no vector index."""

    def __init__(self, path: Path) -> None:
        from langgraph.store.base import PutOp
        from langgraph.store.sqlite import SqliteStore

        self._put_op = PutOp
        self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = FULL")
        self._store = SqliteStore(self._connection)
        self._store.setup()
        self.search = self._store.search

    def put(self, fact: Fact) -> None:
        self._store.put((NAMESPACE, fact.subject), fact.predicate, _item(fact))

    def load(self, facts: Iterable[Fact]) -> None:
        self._store.batch([self._put_op((NAMESPACE, f.subject), f.predicate, _item(f)) for f in facts])

    def get(self, fact: Fact) -> None:
        assert self._store.get((NAMESPACE, fact.subject), fact.predicate) is not None

    def close(self) -> None:
        self._connection.close()


class Pycrdt:
    """A `Map` in memory, with one plain value for each key."""

    def __init__(self, saved: bytes | None = None) -> None:
        from pycrdt import Doc, Map

        self._doc: Any = Doc()
        self._map = self._doc.get("claims", type=Map)
        if saved:
            self._doc.apply_update(saved)

    def load(self, facts: Iterable[Fact]) -> None:
        with self._doc.transaction():
            for fact in facts:
                self._map[f"{fact.subject}/{fact.predicate}"] = _item(fact)

    def get(self, fact: Fact) -> None:
        assert self._map[f"{fact.subject}/{fact.predicate}"]

    def save(self) -> bytes:
        return self._doc.get_update()

    def pull(self, other: "Pycrdt") -> None:
        self._doc.apply_update(other._doc.get_update(self._doc.get_state()))


class Loro:
    """A map in memory, with one plain value for each key."""

    def __init__(self, saved: bytes | None = None) -> None:
        import loro

        self._modes = loro.ExportMode
        self._doc = loro.LoroDoc()
        if saved:
            self._doc.import_(saved)
        self._map = self._doc.get_map("claims")

    def load(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self._map.insert(f"{fact.subject}/{fact.predicate}", _item(fact))
        self._doc.commit()

    def get(self, fact: Fact) -> None:
        assert self._map.get(f"{fact.subject}/{fact.predicate}")

    def save(self) -> bytes:
        return self._doc.export(self._modes.Snapshot())

    def pull(self, other: "Loro") -> None:
        self._doc.import_(other._doc.export(self._modes.Updates(self._doc.oplog_vv)))
