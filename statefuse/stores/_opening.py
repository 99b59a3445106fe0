"""Choosing a store by its path."""

import os

from statefuse.errors import ValidationError
from statefuse.stores._contract import OpStore
from statefuse.stores._files import StorePath
from statefuse.stores._jsonl import JsonlStore
from statefuse.stores._sqlite import SQLiteStore


def open_store(path: StorePath, *, create: bool) -> OpStore:
    """Open the store at `path`, of the kind that its ending names."""
    if not isinstance(path, str | os.PathLike):
        raise ValidationError("path", f"must be a path, not {type(path).__name__}")
    name = os.fspath(path)
    if "://" in name:
        raise ValidationError(
            "path", f"{name.split('://')[0]}:// is not supported; name a .db or .jsonl file"
        )
    if name.lower().endswith(".jsonl"):
        return JsonlStore(path, create=create)
    if name.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return SQLiteStore(path, create=create)
    raise ValidationError("path", f"{name} must end in .db (SQLite) or .jsonl (text)")
