"""What the table says of each kind of op, and what the kinds' modules share."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, field

from statefuse.ops._header import Header, Role
from statefuse.values import EARLIEST, LATEST, clean_value, to_datetime
from statefuse.wording import first_few, short

Micros = Annotated[int, Meta(ge=EARLIEST, le=LATEST)]


class Body(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What all bodies can do."""

    def check(self) -> None:
        """Refuse what a local write would have refused and the field types let through."""
        for name in ("value", "context", "metadata"):
            clean_value(getattr(self, name, None), name)

    def format(self) -> int:
        """Return the first op format in which these fields can be read."""
        return 1

    def topic(self, namespace: str) -> str | None:
        """Return the topic that the op is indexed under, if it has one."""
        return None


class ReasonBody(Body, frozen=True):
    """Why, for an op whose links say the rest."""

    reason: str = field(name="r", default="")


class StoredOp(Protocol):
    """An op as a record is read from it."""

    id: bytes
    header: Header
    body: bytes | None
    signature: bytes | None

    def content(self) -> Any:
        """Decode the body."""


class Kind(msgspec.Struct, frozen=True):
    """All that the rest of the code needs to know about one kind of op.

    Attributes:
        body: What is stored. It also gives the op's topic.
        read: Builds the record that callers get.
        show: Says in a few short lines what a record did.
        format: The first op format that has it. A kind that changes answers needs a later one than any
            release that does not know it, as that would relay it unread and answer otherwise.
        right: What a token or a signing key needs to write it.
        namespace: Whether its ops have one. Sources and evidence are shared by all namespaces.
        replaceable: An op of the same kind can replace it.
        retracted_by: The kind whose ops can take it back. A rollback needs no more to undo what a
            `withdrawal` can take back.
        in_header: Its header says enough for it to hold, and to have a record, once its body is erased.
        chained: What replaces it builds on it, so it keeps its body.
        plain: It changes no answer, unless its links end or restore something.
        judges: It changes the answers of the claims that it links to.
        in_history: It shows in the history of a key whose claims it links to.
        pins: Compaction keeps the claims that it links to: while it has its `body`, or while it is `in_use`.
        outlives_namespace: It holds no content, so erasing its namespace leaves it.
        lenient: The first release relayed it unread. So that all replicas hold the same ops, one with
            a body that does not decode is held, and does nothing.
    """

    body: type[Body]
    read: Callable[[StoredOp], Any]
    show: Callable[[Any], list[str]]
    format: int = 1
    right: Literal["write", "resolve", "erase"] = "write"
    namespace: Literal["required", "optional", "none"] = "required"
    replaceable: bool = False
    retracted_by: str | None = None
    in_header: bool = False
    chained: bool = False
    plain: bool = True
    judges: bool = False
    in_history: bool = True
    pins: Literal["body", "in_use"] | None = None
    outlives_namespace: bool = False
    lenient: bool = False


def linked(op: StoredOp, role: Role) -> list[str]:
    """Return the ids that an op links to with a role, as callers see them."""
    return [target.hex() for target in op.header.targets(role)]


def origin(op: StoredOp) -> tuple[str, datetime]:
    """Return the author and the time, with which every record ends."""
    return op.header.replica_id, to_datetime(op.header.time)


def listed(verb: str, ids: list[str]) -> list[str]:
    """Return a line that names some ops, if there are any."""
    return [f"{verb} {first_few(list(map(short, ids)))}"] if ids else []


def because(reason: str | None) -> list[str]:
    """Return a line that gives a reason, if there is one."""
    return [f"reason: {reason}"] if reason else []
