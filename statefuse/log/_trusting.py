"""A store remembers its trust file, so that every process that admits ops to it applies the same."""

import os
from collections.abc import Collection

from statefuse.errors import ValidationError
from statefuse.log._backend import Backend
from statefuse.log._notes import TRUST_FILE
from statefuse.log._rows import Commit
from statefuse.log._snapshot import Snapshot
from statefuse.ops import Entry, Role
from statefuse.trust import Trust, load_trust


def trust_path(store: Backend) -> str | None:
    """Return the path of a store's trust file."""
    note = store.note(*TRUST_FILE)
    return None if note is None else os.fsdecode(note)


def trust_of(store: Backend) -> Trust | None:
    """Read a store's trust file as it is now. One that is unreadable raises, and so admits nothing."""
    path = trust_path(store)
    return None if path is None else load_trust(path)


def trust_or_nobody(store: Backend) -> Trust | None:
    """Like `trust_of`, for work that must go on without the file, such as an erasure."""
    try:
        return trust_of(store)
    except ValidationError:
        return Trust(b"unreadable", {})


def set_trust(store: Backend, given: object) -> None:
    """Make a store use the trust file at a path, or none."""
    if not isinstance(given, str | os.PathLike | None):
        raise ValidationError("trust", "must be the path of a trust file")
    path = None if given is None else os.path.abspath(os.path.expanduser(given))
    if path is not None:
        load_trust(path)
    if path != trust_path(store):
        with store.transaction():
            store.write(Commit(notes={TRUST_FILE: None if path is None else os.fsencode(path)}))


def homes_of(store: Backend, ids: Collection[bytes], arriving: Collection[Entry] = ()) -> set[str]:
    """Return the namespaces of the ops with a body that cite some sources or evidence, at any remove."""
    homes: set[str] = set()
    frontier = seen = set(ids)
    while frontier:
        linking = (
            entry for entry in [*Snapshot(store).linking(frontier), *arriving] if entry.body is not None
        )
        citing = [entry for entry in linking if not frontier.isdisjoint(entry.header.targets(Role.CITES))]
        homes |= {entry.header.namespace for entry in citing if entry.header.namespace is not None}
        frontier = {entry.id for entry in citing if entry.header.namespace is None} - seen
        seen = seen | frontier
    return homes
