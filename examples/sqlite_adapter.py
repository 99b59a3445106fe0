"""An adapter of one's own: a SQLite table, searched by how many of the query's words a row has."""

import re
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from statefuse import Memory
from statefuse.integrations import Adapter, Item, ProjectionService, SearchRequest


class SQLiteAdapter(Adapter):
    """Keeps items in a file, or with no path in memory. It is for one thread at a time."""

    def __init__(self, path: str | None = None) -> None:
        self.target = path and f"sqlite:{Path(path).resolve()}"
        self.database = sqlite3.connect(path or ":memory:", check_same_thread=False)
        self.database.execute("PRAGMA secure_delete = ON")
        self.database.execute(
            "CREATE TABLE IF NOT EXISTS items (namespace, id, pointer, text, PRIMARY KEY (namespace, id))"
        )

    def put(self, namespace: str, items: Sequence[Item]) -> list[str]:
        with self.database:
            rows = [(namespace, item.item_id, item.pointer, item.text) for item in items]
            self.database.executemany("REPLACE INTO items VALUES (?, ?, ?, ?)", rows)
        return [item.item_id for item in items]

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        with self.database:
            rows = [(namespace, each) for each in external_ids]
            self.database.executemany("DELETE FROM items WHERE namespace = ? AND id = ?", rows)

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        rows = self.database.execute("SELECT id, pointer, text FROM items WHERE namespace = ?", [namespace])
        return {row[0]: Item(*row) for row in rows}

    def search(self, namespace: str, query: str, limit: int) -> list[str]:
        words = set(re.findall(r"\w+", query.casefold()))
        scores = {
            item.pointer: sum(word in item.text.casefold() for word in words)
            for item in self.stored(namespace).values()
        }
        return sorted(filter(scores.get, scores), key=lambda pointer: -scores[pointer])[:limit]

    def purge(self, namespace: str) -> list[str]:
        return []  # With secure_delete, SQLite has overwritten the text already.


if __name__ == "__main__":
    memory = Memory(replica_id="planner")
    memory.add_claim("project", "launch", "deadline", "2026-04-10")
    service = ProjectionService(memory, SQLiteAdapter())
    print(service.synchronize("project"))
    memory.add_claim("project", "launch", "deadline", "2026-05-01")  # The index has not seen this.
    print(service.search(SearchRequest("launch deadline", "project")).render())
