"""Opening the store that a command names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from statefuse.cli._application import load_application
from statefuse.cli._locations import is_database, real_path
from statefuse.cli._secrets import store_secret
from statefuse.errors import StateFuseError
from statefuse.history import rewound
from statefuse.memory import Memory
from statefuse.stores import beside, open_store, remove_store


def opened(
    store: str,
    app: str | None,
    replica_id: str | None = None,
    signing_key: str | None = None,
    *,
    create: bool = False,
) -> Memory:
    """Open a store, with the environment's key or passphrase if it has one."""
    options = store_secret() | load_application(app)
    return Memory.open(store, create=create, replica_id=replica_id, signing_key=signing_key, **options)


@contextmanager
def opened_as_of(
    store: str, app: str | None, as_of: str | None, *key: str, **writing: Any
) -> Iterator[Memory]:
    """Open a store to read, as it was at a point or as it is. `key` is the start of all that will be read."""
    with opened(store, app, **writing) as memory:
        yield memory if as_of is None else rewound(memory, as_of, *key)


@contextmanager
def opened_or_created(
    store: str, app: str | None, replica_id: str | None, signing_key: str | None = None
) -> Iterator[Memory]:
    """Open a store, or create it. If the block fails, a new file that is still empty is removed.

    A new log in a database stays, as there is no telling who else has it open by then.
    """
    path = real_path(store)
    places = () if is_database(store) or "#" in store else (path, *path.parents)
    missing = [each for each in places if not os.path.lexists(each)]
    try:
        with opened(store, app, replica_id, signing_key, create=True) as memory:
            yield memory
    except BaseException:
        with suppress(OSError, StateFuseError):
            if missing and _is_unused(path):
                remove_store(path)
                for folder in missing[1:]:
                    folder.rmdir()
        raise


def _is_unused(path: Path) -> bool:
    with open_store(path, create=False, **store_secret()) as store, store.transaction():
        is_empty = not store.head().position
    # SQLite keeps this file while any process has the store open. That one's writes must not be lost.
    return is_empty and not beside(path, "-wal").exists()
