"""How far the search indexes have followed the log."""

from statefuse.log import Backend
from statefuse.reads import FeedCursor
from statefuse.stores import Database, has_table

# Raise it when the same ops give other rows, so that every index is built again.
VERSION = 3


def cursor_of_index(database: Database, name: str) -> FeedCursor | None:
    """Return what an index last saved."""
    if not has_table(database, "statefuse_search_cursors"):
        return None
    sql = "SELECT position, digest, generation FROM statefuse_search_cursors WHERE name = ? AND version = ?"
    return next((FeedCursor(*row) for row in database.run(sql, [name, VERSION])), None)


def position_of_index(database: Database, store: Backend, name: str) -> int | None:
    """Return how far an index has come, or None if there is none that fits the log as it is now."""
    saved = cursor_of_index(database, name)
    fits = saved and saved.generation == store.head().generation and saved.is_of(store)
    return saved.position if saved and fits else None


def save_cursor(database: Database, name: str, cursor: FeedCursor) -> None:
    """Record how far an index has come."""
    row = [name, cursor.position, cursor.digest, cursor.generation, VERSION]
    database.run("DELETE FROM statefuse_search_cursors WHERE name = ?", [name])
    database.run("INSERT INTO statefuse_search_cursors VALUES (?, ?, ?, ?, ?)", row)
