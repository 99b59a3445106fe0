"""Making and dropping branches, and letting erasures reach them."""

import os
from collections.abc import Iterator

from statefuse.log import (
    BRANCH_NOTES,
    BRANCH_OPS,
    BRANCHES,
    CURSORS,
    DROPPED_BRANCH,
    REPLICA_NAME,
    TRUST_FILE,
    Backend,
    Commit,
    Notes,
    digest_at,
    notes_in,
)
from statefuse.ops import digest
from statefuse.stores._admission import pass_erasures_on
from statefuse.stores._branch_store import FORMAT, BranchRecord, BranchStore, branch_record, branch_records
from statefuse.stores._memory import InMemoryStore


def create_branch(parent: Backend, name: str, base: int, now: int) -> BranchStore:
    """Make a branch at a position, unless another process has just made one of that name."""
    with parent.transaction():
        if branch_record(parent, name) is None:
            parent.write(Commit(notes=_first_notes(parent, name, base, now)))
    pass_erasures_on(parent)
    return BranchStore(parent, name)


def scratch_branch(parent: Backend, base: int | None = None) -> BranchStore:
    """Return a branch that is kept in memory. At the end of the log, it has the parent's cursors too."""
    shelf, position = InMemoryStore(), parent.head().position if base is None else base
    shelf.write(Commit(notes=_first_notes(parent, "scratch", position, 0, with_cursors=base is None)))
    return BranchStore(parent, "scratch", shelf=shelf)


def _first_notes(parent: Backend, name: str, base: int, now: int, *, with_cursors: bool = False) -> Notes:
    record = BranchRecord(FORMAT, name, os.urandom(16), base, digest_at(parent, base) or b"", now, 0, 0, base)
    inherited = {place: parent.note(*place) for place in (REPLICA_NAME, TRUST_FILE)}
    inherited |= {(CURSORS, key): value for key, value in notes_in(parent, CURSORS)} if with_cursors else {}
    return record.note() | {record.note_place(*place): value for place, value in inherited.items() if value}


def delete_branch(parent: Backend, record: BranchRecord) -> None:
    """Delete a branch, and those that it has."""
    with parent.transaction():
        notes: Notes = {(BRANCHES, digest(record.name.encode())): None, DROPPED_BRANCH: b"\1"}
        for space in BRANCH_OPS, BRANCH_NOTES:
            notes |= {(space, key): None for key, _ in notes_in(parent, space, record.log_id)}
        parent.write(Commit(notes=notes))


def all_branches(store: Backend) -> Iterator[BranchStore]:
    """Yield a store's branches, each before its own."""
    for record in branch_records(store):
        yield (branch := BranchStore(store, record.name))
        yield from all_branches(branch)
