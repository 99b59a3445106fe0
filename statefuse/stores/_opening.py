"""Choosing a store by its path."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from statefuse.errors import ValidationError
from statefuse.stores._branch_store import BranchStore
from statefuse.stores._contract import OpStore
from statefuse.stores._files import StorePath, beside, remove_store
from statefuse.stores._jsonl import JsonlStore
from statefuse.stores._postgres import PostgresStore
from statefuse.stores._sqlite import SQLiteStore
from statefuse.trust import Secret, options_of

FileStore = SQLiteStore | JsonlStore

_BRANCH = re.compile(r"(.+\.(?i:db|sqlite3?|jsonl)(?:#[^#/]+)*|postgres(?:ql)?://.+)#([^#/@]+)")


def store_class(path: StorePath) -> type[FileStore]:
    """Return the kind of store that the ending of `path` names."""
    if not isinstance(path, str | os.PathLike):
        raise ValidationError("path", f"must be a path, not {type(path).__name__}")
    name = os.fspath(path)
    if "://" in name:
        raise ValidationError(
            "path", f"{name.split('://')[0]}:// cannot be used here; name a .db or .jsonl file"
        )
    if name.lower().endswith(".jsonl"):
        return JsonlStore
    if name.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return SQLiteStore
    raise ValidationError("path", f"{name} must end in .db (SQLite) or .jsonl (text), or be a whole URL")


def open_store(
    path: StorePath, *, create: bool, key: bytes | None = None, passphrase: str | None = None
) -> OpStore:
    """Open the store at a path or a PostgreSQL URL, or with `#NAME` after that one of its branches."""
    if isinstance(path, str) and (named := _BRANCH.fullmatch(path)) and not os.path.isfile(path):
        parent = open_store(named[1], create=False, key=key, passphrase=passphrase)
        try:
            return BranchStore(parent, named[2], owns_parent=True)
        except BaseException:
            parent.close()
            raise
    if isinstance(path, str) and path.startswith(("postgresql://", "postgres://")):
        return PostgresStore(path, create=create, key=key, passphrase=passphrase)
    return store_class(path)(path, create=create, key=key, passphrase=passphrase)


@contextmanager
def building(
    kind: type[FileStore], path: Path, secret: Secret | None, *, like: Path
) -> Iterator[tuple[OpStore, Path]]:
    """Yield an empty store and its file, beside `path`. It is removed unless the block moves it away.

    It is as private as the file `like`. Its commits are not synced, so the block must close it
    and use `put_in_place`.
    """
    draft = beside(path, ".new")
    remove_store(draft)
    try:
        draft.touch(like.stat().st_mode & 0o777 | 0o600 if like.is_file() else 0o666)
        with kind(draft, **options_of(secret)) as store:
            store._skip_syncs()
            yield store, draft
    finally:
        remove_store(draft)
