"""Opening, listing and dropping a memory's branches."""

from datetime import datetime

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import NEVER, Backend
from statefuse.ops import encode
from statefuse.reads import Past
from statefuse.session import position_of
from statefuse.stores import BranchStore, branch_record, branch_records, create_branch, delete_branch
from statefuse.sync import Bookmark, Cursor, StoreSink, bookmark_key
from statefuse.values import clean_name, to_datetime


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
    branch = create_branch(store, text, position, now)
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
    delete_branch(store, record)
    StoreSink(store, int).forget(bookmark_key(record.log_id, location))
