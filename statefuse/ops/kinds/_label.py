"""Labels that reviewers give to claims and evidence."""

from datetime import datetime

import msgspec
from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops.kinds._kind import Body, StoredOp, because, linked, listed, origin
from statefuse.values import check_name

LABEL = "label"


class LabelBody(Body, frozen=True):
    """Labels that a reviewer gave to the claim or evidence that the op quotes."""

    labels: tuple[str, ...] = field(name="l", default=())
    actor_id: str = field(name="a", default="")
    reason: str = field(name="r", default="")

    def check(self) -> None:
        for label in self.labels:
            check_name(label, "labels")


class Labelling(msgspec.Struct, frozen=True):
    """Labels that `actor_id` gave to claims or evidence, in place of the labellings that it `replaces`."""

    labelling_id: str
    op_ids: list[str]
    labels: list[str]
    replaces: list[str]
    actor_id: str
    reason: str
    replica_id: str
    recorded_at: datetime


def read_labelling(op: StoredOp) -> Labelling:
    body: LabelBody = op.content()
    targets, replaced = linked(op, Role.QUOTES), linked(op, Role.REPLACES)
    return Labelling(
        op.id.hex(), targets, list(body.labels), replaced, body.actor_id, body.reason, *origin(op)
    )


def show_labelling(labelling: Labelling) -> list[str]:
    return [
        f"labels: {', '.join(labelling.labels) or 'none'}, by {labelling.actor_id}",
        *listed("for", labelling.op_ids),
        *because(labelling.reason),
    ]
