"""Evidence: something that was seen."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from statefuse.errors import ValidationError
from statefuse.ops._header import Role
from statefuse.ops.kinds._kind import Body, StoredOp, linked, origin
from statefuse.values import check_name
from statefuse.wording import brief

EVIDENCE = "evidence"


class EvidenceBody(Body, frozen=True):
    """Something that was seen. It cites its source."""

    pointer: str = field(name="p")
    content: str | None = field(name="c", default=None)
    labels: tuple[str, ...] = field(name="l", default=())
    metadata: dict[str, Any] | None = field(name="m", default=None)

    def check(self) -> None:
        if not self.pointer:
            raise ValidationError("pointer", "must not be empty")
        for label in self.labels:
            check_name(label, "labels")
        if self.metadata:
            Body.check(self)


class Evidence(msgspec.Struct, frozen=True):
    """Something that was seen: where it is, and its text for a reviewer to read."""

    evidence_id: str
    pointer: str
    content: str | None
    source_id: str | None
    labels: list[str]
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime


def read_evidence(op: StoredOp) -> Evidence:
    body: EvidenceBody = op.content()
    source_id = next(iter(linked(op, Role.CITES)), None)
    return Evidence(
        op.id.hex(),
        body.pointer,
        body.content,
        source_id,
        list(body.labels),
        body.metadata or {},
        *origin(op),
    )


def show_evidence(evidence: Evidence) -> list[str]:
    return [f"evidence: {brief(evidence.pointer)}"]
