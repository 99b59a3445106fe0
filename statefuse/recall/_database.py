"""How far the search indexes have followed the log."""

from typing import NamedTuple

from statefuse.log import Backend, digest_at
from statefuse.stores import Database, has_table

# Raise it when the same ops give other rows, so that every index is built again.
VERSION = 2


class Cursor(NamedTuple):
    """How far one index has come, and in which state of which log."""

    position: int
    digest: bytes
    generation: int
    version: int


def cursor_at(store: Backend, position: int, generation: int) -> Cursor:
    """Return the cursor for a position."""
    return Cursor(position, digest_at(store, position) or b"", generation, VERSION)


def position_of_index(database: Database, store: Backend, name: str) -> int | None:
    """Return how far an index has come, or None if there is none that fits the log as it is now."""
    if not has_table(database, "statefuse_search_cursors"):
        return None
    sql = "SELECT position, digest, generation, version FROM statefuse_search_cursors WHERE name = ?"
    for saved in map(Cursor._make, database.run(sql, [name])):
        if saved == cursor_at(store, saved.position, store.head().generation):
            return saved.position
    return None


def save_cursor(database: Database, name: str, cursor: Cursor) -> None:
    """Record how far an index has come."""
    database.run("DELETE FROM statefuse_search_cursors WHERE name = ?", [name])
    database.run("INSERT INTO statefuse_search_cursors VALUES (?, ?, ?, ?, ?)", [name, *cursor])
