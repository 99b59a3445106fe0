"""Opening the store that a command names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from statefuse import Memory, StateFuseError
from statefuse.cli._application import load_application
from statefuse.stores._files import beside, remove_store
from statefuse.stores._opening import open_store


def real_path(path: str) -> Path:
    """Return the file that a path leads to, as a store would find it."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def opened(store: str, app: str | None, replica_id: str | None = None) -> Memory:
    """Open a store that must exist."""
    return Memory.open(store, create=False, replica_id=replica_id, **load_application(app))


@contextmanager
def opened_or_created(store: str, app: str | None, replica_id: str | None) -> Iterator[Memory]:
    """Open a store, or create it. If the block fails, a new store that is still empty is removed."""
    options = load_application(app)
    path = real_path(store)
    missing = [each for each in (path, *path.parents) if not os.path.lexists(each)]
    try:
        with Memory.open(store, replica_id=replica_id, **options) as memory:
            yield memory
    except BaseException:
        with suppress(OSError, StateFuseError):
            if missing and _is_unused(path):
                remove_store(path)
                for folder in missing[1:]:
                    folder.rmdir()
        raise


def _is_unused(path: Path) -> bool:
    with open_store(path, create=False) as store, store.transaction():
        is_empty = not store.head().position
    # SQLite keeps this file while any process has the store open. That one's writes must not be lost.
    return is_empty and not beside(path, "-wal").exists()
