"""Opening, listing and dropping a memory's branches."""

from datetime import datetime

import msgspec

from statefuse.errors import ValidationError
from statefuse.history._points import position_of
from statefuse.ops._codec import encode
from statefuse.ops._keys import clean_name
from statefuse.ops._times import to_datetime
from statefuse.reads._past import Past
from statefuse.stores import _branches
from statefuse.stores._backend import Backend
from statefuse.stores._branch_store import BranchStore, branch_record, branch_records
from statefuse.stores._rows import NEVER
from statefuse.sync._messages import Cursor
from statefuse.sync._receiver import Bookmark, bookmark_key
from statefuse.sync._store_sink import StoreSink


class BranchInfo(msgspec.Struct, frozen=True):
    """A branch. It shares its parent's log up to `position`, and has `ops` more of its own."""

    name: str
    position: int
    ops: int
    created_at: datetime


def open_branch(store: Backend, past: Past, name: object, at: object, now: int) -> BranchStore:
    """Open a branch, which is made if there is none of that name."""
    text, position = clean_name(name, "name"), position_of(store, at, "at")
    if record := branch_record(store, text):
        if at is not None and position != record.base:
            raise ValidationError(
                "at", f"the branch {text!r} exists, at position {record.base}; drop it first"
            )
        return BranchStore(store, text)
    if not set(text).isdisjoint("#/@"):  # They would be taken for part of the store's path or URL.
        raise ValidationError("name", "must not have #, / or @")
    past.check(position)
    branch = _branches.create_branch(store, text, position, now)
    # Each has all of the other up to there, so a merge need not compare their pasts.
    for one, other in (store, branch), (branch, store):
        cursor = Cursor(other.log_id, branch.base, branch.record.digest)
        bookmark = (
            bookmark_key(other.log_id, other.location),
            encode(Bookmark(cursor, [(branch.base, NEVER)])),
        )
        StoreSink(one, lambda: now).accept([], other.location, bookmark)
    return branch


def branches_of(store: Backend) -> list[BranchInfo]:
    """List branches, by name."""
    return [BranchInfo(r.name, r.base, r.ops, to_datetime(r.created)) for r in branch_records(store)]


def drop_branch(store: Backend, name: object) -> None:
    """Delete a branch, with all that it has not merged."""
    if (record := branch_record(store, clean_name(name, "name"))) is None:
        raise ValidationError("name", f"{store.location} has no branch {name!r}")
    location = BranchStore(store, record.name).location
    _branches.drop_branch(store, record)
    StoreSink(store, int).forget(bookmark_key(record.log_id, location))
