"""What a STORE or a PEER can be: a file, a PostgreSQL database or a server."""

import os
import re
from contextlib import suppress
from pathlib import Path

from statefuse.errors import EncryptionError, StoreNotFoundError
from statefuse.memory import Memory
from statefuse.stores import PostgresStore, postgres_location

_BEFORE_HOST = re.compile(r"(:/+[^:/@]*):.*@", re.DOTALL)
_PARAMETER = re.compile(r"(password=)[^&]*")
_ADDRESS = re.compile(r"\S*(?::/|password=)\S*")


def is_database(location: str) -> bool:
    """Tell whether a store is named by a PostgreSQL URL."""
    return location.startswith(("postgresql://", "postgres://"))


def real_path(path: str) -> Path:
    """Return the file that a path leads to, as a store would find it."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def named(location: str) -> str:
    """Return a store or a peer as it was typed, less any password."""
    return _PARAMETER.sub(r"\1***", _BEFORE_HOST.sub(r"\1@", location))


def without_passwords(message: str) -> str:
    """Return a message that may quote what was typed, less the password of any URL in it."""
    return _ADDRESS.sub(lambda match: named(match[0]), message)


def exists(location: str) -> bool:
    """Tell whether there is a file at a path, or a store in a database."""
    if not is_database(location):
        return real_path(location).exists()
    try:
        with suppress(EncryptionError):
            PostgresStore(location, create=False).close()
    except StoreNotFoundError:
        return False
    return True


def is_store_of(memory: Memory, location: str) -> bool:
    """Tell whether a location is that of a memory's own store."""
    if is_database(location):
        return postgres_location(location) == memory.store.location
    with suppress(OSError, ValueError):
        return real_path(location).samefile(memory.store.location)
    return False
