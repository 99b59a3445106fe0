"""The header of an op, and its links.

The header outlives the body, so it holds all that decides which claims stand, and no content.
"""

from enum import Enum, IntEnum

import msgspec

FORMAT = 2  # The latest. An op is written in the first that can say it, so that more releases admit it.
TIME_BYTES = 8
HASH_BYTES = 20
ID_BYTES = TIME_BYTES + HASH_BYTES
SALT_BYTES = 16
BATCH_BYTES = 16


class TextEnum(str, Enum):
    """An enum whose members are, and print as, their text."""

    def __str__(self) -> str:
        return str(self.value)


class Outcome(TextEnum):
    """What a resolution does with its conflict."""

    SELECT = "select"
    MERGE = "merge"
    PRESERVE = "preserve"
    ABSTAIN = "abstain"
    REOPEN = "reopen"


class Role(IntEnum):
    """What a link means. A role from a later version is carried along and means nothing here."""

    REPLACES = 1
    RETRACTS = 2
    KEEPS = 3
    REJECTS = 4
    SAW = 5
    CITES = 6
    QUOTES = 7
    RESTORES = 8
    ERASES = 9
    UNDER = 10  # From format 2 on, as is the next.
    SUPERSEDES = 11


Link = tuple[int, bytes]


class Header(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """The part of an op that its id is the hash of."""

    format: int
    kind: str
    namespace: str | None
    replica_id: str
    time: int
    batch: bytes
    idempotency: bytes | None
    outcome: str | None
    links: tuple[Link, ...]
    # Last, so that the wire can cut it off and the receiver can put it back without re-encoding.
    body_digest: bytes

    def targets(self, role: Role) -> list[bytes]:
        """Return the ids linked with `role`, in order."""
        return [target for link_role, target in self.links if link_role == role]
