"""Aliases: that two subjects, or two predicates, are one name. Or that they are not."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import field

from statefuse.errors import ValidationError
from statefuse.ops._topics import alias_topic
from statefuse.ops.kinds._kind import Body, StoredOp, because, origin
from statefuse.values import check_name
from statefuse.wording import brief, spelled

ALIAS = "alias"

KeyPart = Literal["subject", "predicate"]


class AliasBody(Body, frozen=True):
    """What is said of a pair of names. It replaces what its author had seen said of that pair."""

    part: KeyPart = field(name="k")
    name: str = field(name="n")
    to: str = field(name="t")
    same: bool = field(name="e", default=True)
    reason: str = field(name="r", default="")

    def check(self) -> None:
        check_name(self.name, "name")
        check_name(self.to, "to")
        if self.name == self.to:
            raise ValidationError("to", f"must be another name than {self.name!r}")

    def topic(self, namespace: str) -> str:
        return alias_topic(namespace, self.part, self.name, self.to)


class Alias(msgspec.Struct, frozen=True):
    """A decision that `name` is another name for `to`.

    Attributes:
        kind: Whether they are subjects or predicates.
        same: False for the opposite decision, which `unalias` and dismissing a suspect write.
    """

    alias_id: str
    namespace: str
    kind: KeyPart
    name: str
    to: str
    same: bool
    reason: str
    replica_id: str
    recorded_at: datetime


def alias_of(op: StoredOp) -> Alias:
    """Return the record of an alias that has its body."""
    body: AliasBody = op.content()
    said = body.part, body.name, body.to, body.same, body.reason
    return Alias(op.id.hex(), op.header.namespace or "", *said, *origin(op))


def show_alias(alias: Alias) -> list[str]:
    name, to = brief(spelled(alias.name)), brief(spelled(alias.to))
    return [f"{alias.kind} {name} is {'' if alias.same else 'not '}{to}", *because(alias.reason)]
