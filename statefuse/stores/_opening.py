"""Choosing a store by its path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from statefuse.errors import ValidationError
from statefuse.stores._contract import OpStore
from statefuse.stores._files import StorePath, beside, remove_store
from statefuse.stores._jsonl import JsonlStore
from statefuse.stores._sqlite import SQLiteStore

FileStore = SQLiteStore | JsonlStore


def store_class(path: StorePath) -> type[FileStore]:
    """Return the kind of store that the ending of `path` names."""
    if not isinstance(path, str | os.PathLike):
        raise ValidationError("path", f"must be a path, not {type(path).__name__}")
    name = os.fspath(path)
    if "://" in name:
        raise ValidationError(
            "path", f"{name.split('://')[0]}:// is not supported; name a .db or .jsonl file"
        )
    if name.lower().endswith(".jsonl"):
        return JsonlStore
    if name.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return SQLiteStore
    raise ValidationError("path", f"{name} must end in .db (SQLite) or .jsonl (text)")


def open_store(path: StorePath, *, create: bool) -> OpStore:
    """Open the store at `path`."""
    return store_class(path)(path, create=create)


@contextmanager
def building(kind: type[FileStore], path: Path) -> Iterator[tuple[OpStore, Path]]:
    """Yield an empty store and its file, beside `path`. It is removed unless the block moves it away.

    Its commits are not synced, so the block must close it and use `put_in_place`.
    """
    draft = beside(path, ".new")
    remove_store(draft)
    try:
        with kind(draft) as store:
            store._skip_syncs()
            yield store, draft
    finally:
        remove_store(draft)
