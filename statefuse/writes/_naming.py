"""The name that a store writes under when none is given, and telling a copy from the store itself.

A file keeps its name by the place where it lies, and by the user and machine that wrote to it. A moved
file still has the second, and a container's volume the first. Somebody else's copy has neither.
"""

import getpass
import os
import platform
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from statefuse.log import REPLICA, REPLICA_NAME, Backend, Commit, Notes, notes_in
from statefuse.ops import digest
from statefuse.stores import BranchStore, JsonlStore, SQLiteStore
from statefuse.values import clean_name

_NAME_AT = b"name at "


class Naming(NamedTuple):
    """What a store writes under.

    Attributes:
        name: The remembered name, or else a made-up one.
        is_remembered: Whether it is the former.
        copied_from: The name that the store had, if it is somebody else's copy.
    """

    name: str
    is_remembered: bool
    copied_from: str | None = None


def naming_of(store: Backend) -> Naming:
    """Return what a store writes under, for this user on this machine."""
    last, keys = store.note(*REPLICA_NAME), _keys(store)
    root = store
    while isinstance(root, BranchStore):
        root = root.parent
    if root is not store and last in dict(notes_in(root, REPLICA, _NAME_AT)).values():
        return naming_of(root)
    own = next(filter(None, (store.note(REPLICA, key) for key in keys)), None)
    is_copy = bool(keys and not own and any(notes_in(store, REPLICA, _NAME_AT)))
    if name := own or (None if is_copy else last):
        return Naming(name.decode(errors="replace"), True)
    seed = digest(store.log_id + keys[-1]) if keys else store.log_id
    return Naming(f"replica-{seed.hex()[:8]}", False, last.decode(errors="replace") if last else None)


def name_notes(store: Backend, name: str) -> Notes:
    """Return the notes to set so that a store writes under `name` here."""
    places = [REPLICA_NAME, *((REPLICA, key) for key in _keys(store))]
    return {place: name.encode() for place in places if store.note(*place) != name.encode()}


def remember_replica_id(store: Backend, replica_id: str) -> None:
    """Make `replica_id` what a store writes under when none is given."""
    with store.transaction():
        if notes := name_notes(store, clean_name(replica_id, "replica_id")):
            store.write(Commit(notes=notes))


def _keys(store: Backend) -> list[bytes]:
    """Return the keys of a file's place and of its user. Other stores are not copied around."""
    if not isinstance(store, SQLiteStore | JsonlStore):
        return []
    path = Path(store.location)
    folder, user, machine = str(path.parent), "", b""
    with suppress(OSError):  # The folder's inode, as git and erasure give the file a new one.
        folder = str(path.parent.stat().st_ino or folder)
    with suppress(OSError, KeyError, ImportError):  # A container's user may have no name.
        user = getpass.getuser()
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_bytes()
    facts = (folder, path.name), (user, os.path.expanduser("~"), platform.node(), machine)
    return [_NAME_AT + digest(ascii(each).encode())[:8] for each in facts]
