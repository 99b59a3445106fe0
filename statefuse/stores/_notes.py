"""The spaces of a replica's own notes, which do not sync."""

from collections.abc import Iterator

from statefuse.stores._backend import Backend

CURSORS = "cursor"
QUARANTINE = "quarantine"
REPLICA = "replica"

# Cursors first: a copy made during a sync must not have one that is ahead of the rest.
SPACES = (CURSORS, QUARANTINE, REPLICA)

Notes = dict[tuple[str, bytes], bytes | None]


def notes_in(store: Backend, space: str) -> Iterator[tuple[bytes, bytes]]:
    """Yield the (key, value) pairs of a space in order, one at a time, as one may be a whole batch."""
    start = b""
    while page := store.notes(space, start, 1):
        yield page[0]
        start = page[0][0] + b"\0"
