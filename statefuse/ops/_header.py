"""The header of an op, its links, and the rules for which links silence what.

The header outlives the body, so it holds all that decides which claims stand, and no content.
"""

from enum import Enum, IntEnum

import msgspec

FORMAT = 1
TIME_BYTES = 8
HASH_BYTES = 20
ID_BYTES = TIME_BYTES + HASH_BYTES
SALT_BYTES = 16
BATCH_BYTES = 16

SOURCE = "source"
EVIDENCE = "evidence"
CLAIM = "claim"
RETRACTION = "retraction"
DERIVATION = "derivation"
RESOLUTION = "resolution"
PREDICATE_RULE = "predicate_rule"
ERASURE = "erasure"
DOCUMENT_UPDATE = "document_update"
LABEL = "label"
RECEIPT = "receipt"
EXTRACTION = "extraction"
RUN_EVENT = "run_event"

_IRREPLACEABLE = frozenset({SOURCE, EVIDENCE, RETRACTION, DERIVATION, ERASURE})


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


def ends(op: Header, role: int, target: Header) -> bool:
    """Tell whether a link from `op` replaces or retracts `target`, for good."""
    if op.namespace != target.namespace:
        return False
    if role == Role.RETRACTS:
        return op.kind == RETRACTION and target.kind in (CLAIM, RETRACTION)
    if role != Role.REPLACES or op.kind != target.kind or op.kind in _IRREPLACEABLE:
        return False
    return op.outcome != Outcome.ABSTAIN or target.outcome == Outcome.ABSTAIN


def erases(op: Header, role: int, target: Header) -> bool:
    """Tell whether a link from `op`, to `target` or to an op that `target` quotes, erases `target`."""
    return role == Role.ERASES and op.kind == ERASURE and op.namespace == target.namespace
