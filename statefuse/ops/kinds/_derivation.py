"""Derivations: that claims follow from others."""

from datetime import datetime

import msgspec
from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops.kinds._kind import Body, StoredOp, linked, listed, origin
from statefuse.values import check_name

DERIVATION = "derivation"


class DerivationBody(Body, frozen=True):
    """How claims follow from others. It cites its inputs and keeps its outputs."""

    rule_id: str = field(name="r")
    explanation: str = field(name="e", default="")

    def check(self) -> None:
        check_name(self.rule_id, "rule_id")


class Derivation(msgspec.Struct, frozen=True):
    """The record that some claims follow from others."""

    derivation_id: str
    rule_id: str
    input_claim_ids: list[str]
    output_claim_ids: list[str]
    explanation: str
    replica_id: str
    recorded_at: datetime


def read_derivation(op: StoredOp) -> Derivation:
    body: DerivationBody = op.content()
    inputs = linked(op, Role.CITES) or linked(op, Role.SAW)
    return Derivation(
        op.id.hex(), body.rule_id, inputs, linked(op, Role.KEEPS), body.explanation, *origin(op)
    )


def show_derivation(derivation: Derivation) -> list[str]:
    return [
        f"derivation: {derivation.rule_id}",
        *listed("from", derivation.input_claim_ids),
        *listed("to", derivation.output_claim_ids),
    ]
