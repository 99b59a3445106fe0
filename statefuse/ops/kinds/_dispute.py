"""Disputes: that claims cannot all hold, whatever their keys. And dismissals: that a doubt was unfounded."""

from datetime import datetime

import msgspec

from statefuse.ops._header import Role
from statefuse.ops.kinds._kind import StoredOp, because, linked, listed, origin

DISPUTE = "dispute"
DISMISSAL = "dismissal"


class Dispute(msgspec.Struct, frozen=True):
    """A decision that claims clash. `reason` is None once one of them is erased."""

    dispute_id: str
    claim_ids: list[str]
    reason: str | None
    replica_id: str
    recorded_at: datetime


class Dismissal(msgspec.Struct, frozen=True):
    """A decision that a suspect about some claims is not to be raised again."""

    dismissal_id: str
    claim_ids: list[str]
    reason: str
    replica_id: str
    recorded_at: datetime


def read_dispute(op: StoredOp) -> Dispute:
    reason = None if op.body is None else op.content().reason
    return Dispute(op.id.hex(), linked(op, Role.QUOTES), reason, *origin(op))


def read_dismissal(op: StoredOp) -> Dismissal:
    return Dismissal(op.id.hex(), linked(op, Role.QUOTES), op.content().reason, *origin(op))


def show_dispute(dispute: Dispute) -> list[str]:
    return ["dispute", *listed("between", dispute.claim_ids), *because(dispute.reason)]


def show_dismissal(dismissal: Dismissal) -> list[str]:
    return ["suspect dismissed", *listed("about", dismissal.claim_ids), *because(dismissal.reason)]
