"""Claims: a value for a key."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from statefuse.ops._header import Role
from statefuse.ops._topics import ClaimKey, key_topic
from statefuse.ops.kinds._kind import Body, Micros, StoredOp, linked, listed
from statefuse.values import (
    MAX_NAME_BYTES,
    ValidityInterval,
    check_interval,
    check_name,
    to_datetime,
    to_optional_datetime,
)
from statefuse.wording import brief, moment, spelled

CLAIM = "claim"
ClaimKind = Literal["fact", "belief", "instruction", "preference", "policy", "goal"]
CLAIM_KINDS: tuple[ClaimKind, ...] = get_args(ClaimKind)


class ClaimBody(Body, frozen=True):
    """A value for a key. It cites its evidence."""

    subject: str = field(name="s")
    predicate: str = field(name="p")
    value: Any = field(name="v")
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = field(name="c", default=None)
    kind: ClaimKind = field(name="k", default="fact")
    context: dict[str, Any] | None = field(name="x", default=None)
    valid_from: Micros | None = field(name="f", default=None)
    valid_until: Micros | None = field(name="u", default=None)
    labels: tuple[str, ...] = field(name="l", default=())
    metadata: dict[str, Any] | None = field(name="m", default=None)

    def check(self) -> None:
        subject, predicate = self.subject, self.predicate
        both = subject + predicate
        if not (
            subject and predicate and both.isascii() and both.isprintable() and len(both) <= MAX_NAME_BYTES
        ):
            check_name(subject, "subject")
            check_name(predicate, "predicate")
        if self.valid_until is not None:
            check_interval(self.valid_from, self.valid_until)
        for label in self.labels:
            check_name(label, "labels")
        if type(self.value) is not str or self.context or self.metadata:
            Body.check(self)

    def topic(self, namespace: str) -> str:
        return key_topic(namespace, self.subject, self.predicate)


ALWAYS = ValidityInterval()


class Claim(msgspec.Struct, frozen=True):
    """One replica's statement that a key has a value.

    Attributes:
        context, validity: Where and when it applies.
        evidence_ids: What it rests on. `Memory.evidence` reads them.
        replaces: The ids of the claims that it took the place of.
        replica_id, recorded_at: Its author, and the time by its author's clock.
    """

    claim_id: str
    key: ClaimKey
    value: Any
    confidence: float | None
    kind: ClaimKind
    context: dict[str, Any]
    validity: ValidityInterval
    evidence_ids: list[str]
    replaces: list[str]
    labels: list[str]
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime

    def __hash__(self) -> int:
        return hash(self.claim_id)


def claim_of(op: StoredOp) -> Claim:
    """Return the record of a claim that has its body."""
    header = op.header
    body: ClaimBody = op.content()
    validity = ALWAYS
    if body.valid_from is not None or body.valid_until is not None:
        validity = ValidityInterval(
            to_optional_datetime(body.valid_from), to_optional_datetime(body.valid_until)
        )
    return Claim(
        op.id.hex(),
        ClaimKey(header.namespace or "", body.subject, body.predicate),
        body.value,
        body.confidence,
        body.kind,
        body.context or {},
        validity,
        linked(op, Role.CITES) if header.links else [],
        linked(op, Role.REPLACES) if header.links else [],
        list(body.labels),
        body.metadata or {},
        header.replica_id,
        to_datetime(header.time),
    )


def show_claim(claim: Claim) -> list[str]:
    return [f"claim {brief(spelled(claim.value))}", *scope_of(claim), *listed("replaces", claim.replaces)]


def scope_of(claim: Claim) -> list[str]:
    """Say where and when a claim applies, if not always."""
    places = [
        f"{name}={value}" if isinstance(value, str) else f"{name}:={spelled(value)}"
        for name, value in claim.context.items()
    ]
    ends = {"from": claim.validity.valid_from, "until": claim.validity.valid_until}
    return [*places, *(f"{word} {moment(at)}" for word, at in ends.items() if at)]
