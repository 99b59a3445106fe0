"""Retractions: taking claims back, by id or by value."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops._topics import ClaimKey, key_topic, topic_key
from statefuse.ops.kinds._kind import Body, StoredOp, because, linked, listed, origin
from statefuse.values import check_name
from statefuse.wording import brief, spelled

RETRACTION = "retraction"


class RetractionBody(Body, frozen=True):
    """Why claims were taken back. With a subject, it also covers unseen claims of `value`."""

    reason: str = field(name="r", default="")
    subject: str | None = field(name="s", default=None)
    predicate: str | None = field(name="p", default=None)
    value: Any = field(name="v", default=None)
    # The retracted claim's subject, so that erasing a subject still finds the claim once it is compacted.
    about: str | None = field(name="a", default=None)

    def check(self) -> None:
        if self.subject is not None or self.predicate is not None:
            check_name(self.subject, "subject")
            check_name(self.predicate, "predicate")
        Body.check(self)

    def topic(self, namespace: str) -> str | None:
        if self.subject is None or self.predicate is None:
            return None
        return key_topic(namespace, self.subject, self.predicate)


class Retraction(msgspec.Struct, frozen=True):
    """The record that claims were taken back.

    Attributes:
        retracts: The ids of the ops that it takes back.
        key, value: Set by `Memory.retract_value`. It then also covers claims of that value that its author
            had not seen.
    """

    retraction_id: str
    retracts: list[str]
    key: ClaimKey | None
    value: Any
    reason: str
    replica_id: str
    recorded_at: datetime


def read_retraction(op: StoredOp) -> Retraction:
    body: RetractionBody = op.content()
    topic = body.topic(op.header.namespace or "")
    key = None if topic is None else topic_key(topic)
    return Retraction(op.id.hex(), linked(op, Role.RETRACTS), key, body.value, body.reason, *origin(op))


def show_retraction(retraction: Retraction) -> list[str]:
    value = f" of {brief(spelled(retraction.value))}" if retraction.key else ""
    return [f"retraction{value}", *listed("retracts", retraction.retracts), *because(retraction.reason)]
