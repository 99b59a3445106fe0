"""Erasures: the order to drop other ops' content."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops.kinds._kind import Body, StoredOp, because, linked, listed, origin

ERASURE = "erasure"


class ErasureBody(Body, frozen=True):
    """Why ops were erased. Which ones is in the header."""

    reason: str = field(name="r", default="")
    # These are of any type, as the first release admits whatever they hold.
    is_whole: Any = field(name="w", default=False)  # All of a subject or of a namespace was asked for.
    terms: Any = field(name="t", default=b"")  # A hash of the idempotency key and what was asked for.


class Erasure(msgspec.Struct, frozen=True):
    """The order to drop the content of the ops in `erases`, and of the ops that quote them."""

    erasure_id: str
    erases: list[str]
    reason: str
    replica_id: str
    recorded_at: datetime


def read_erasure(op: StoredOp) -> Erasure:
    return Erasure(op.id.hex(), linked(op, Role.ERASES), op.content().reason, *origin(op))


def show_erasure(erasure: Erasure) -> list[str]:
    return ["erasure", *listed("erases", erasure.erases), *because(erasure.reason)]
