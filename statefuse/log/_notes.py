"""The spaces of a replica's own notes, which do not sync."""

from collections.abc import Iterator

from statefuse.log._backend import Backend

CURSORS = "cursor"
QUARANTINE = "quarantine"
REPLICA = "replica"  # Its name, its trust file, and other single settings.
PEERS = "peer"
TOKENS = "token"
SUPPLIED = "supplied"  # Sources and evidence that a token limited to some namespaces brought.
TAGS = "tag"
BRANCHES = "branch"
BRANCH_OPS = "branch op"
BRANCH_NOTES = "branch note"

# What a backup copies. Cursors first: a copy made during a sync must not have one ahead of the rest.
SPACES = (CURSORS, QUARANTINE, REPLICA, PEERS, TOKENS, SUPPLIED, TAGS, BRANCHES, BRANCH_NOTES, BRANCH_OPS)

KEY_RECORD = "encryption", b"key"
REPLICA_NAME = REPLICA, b"name"
DROPPED_BRANCH = REPLICA, b"dropped branch"  # Its bytes are in the files until the next scrub.
TRUST_FILE = REPLICA, b"trust"
INDEXED_KINDS = (
    REPLICA,
    b"indexed kinds",
)  # Those added since the first release that its rows are indexed for.
REFUSED_UNDER = REPLICA, b"refused under"

Notes = dict[tuple[str, bytes], bytes | None]


def notes_in(store: Backend, space: str, prefix: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
    """Yield the (key, value) pairs of a space in order, one at a time, as one may be a whole batch."""
    start = prefix
    while (page := store.notes(space, start, 1)) and page[0][0].startswith(prefix):
        yield page[0]
        start = page[0][0] + b"\0"
