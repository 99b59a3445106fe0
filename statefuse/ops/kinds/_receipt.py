"""Receipts: what a context pack showed."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from statefuse.ops.kinds._kind import Body, Micros, StoredOp
from statefuse.values import clean_value, to_datetime
from statefuse.wording import brief, spelled

RECEIPT = "receipt"


class PackLine(msgspec.Struct, frozen=True, array_like=True):
    """One value in a context pack: the claims that give it, and what is shown beside it."""

    claims: Annotated[list[bytes], Meta(min_length=1)]
    redacted: bool = False
    unsupported: bool = False
    source: bytes | None = None
    evidence: bytes | None = None


class PackBlock(msgspec.Struct, frozen=True, array_like=True):
    """One answer or conflict in a context pack. `more` counts the values that did not fit."""

    form: str
    lines: Annotated[list[PackLine], Meta(min_length=1)]
    more: int = 0


class ReceiptBody(Body, frozen=True):
    """What a caller asked and was told. It holds ids and no values, and quotes the ops that it names."""

    layout: int = field(name="y")
    query: str = field(name="q")
    position: int = field(name="n")
    valid_at: Micros = field(name="w")
    max_tokens: int = field(name="t")
    caller: str = field(name="c")
    text_hash: bytes = field(name="h")
    blocks: list[PackBlock] = field(name="b", default=[])
    subject: str | None = field(name="s", default=None)
    policy: dict[str, Any] | None = field(name="p", default=None)

    def check(self) -> None:
        clean_value(self.policy, "policy")


class Receipt(msgspec.Struct, frozen=True):
    """The record of a context pack.

    Attributes:
        position: The length of the log that it was read from, on the replica that made it.
        policy: The whole policy as it was, if there was one.
        text_hash: The SHA-256 of the text in UTF-8, in hexadecimal.
        signature: That of its op, in hexadecimal, if the replica had a signing key.
    """

    receipt_id: str
    namespace: str
    query: str
    subject: str | None
    position: int
    valid_at: datetime
    max_tokens: int
    caller: str
    policy: dict[str, Any] | None
    claim_ids: list[str]
    text_hash: str
    signature: str | None
    replica_id: str
    recorded_at: datetime


def receipt_of(op: StoredOp) -> Receipt:
    """Return the record of a receipt that is readable."""
    body: ReceiptBody = op.content()
    cited = (claim.hex() for block in body.blocks for line in block.lines for claim in line.claims)
    return Receipt(
        op.id.hex(),
        op.header.namespace or "",
        body.query,
        body.subject,
        body.position,
        to_datetime(body.valid_at),
        body.max_tokens,
        body.caller,
        body.policy,
        list(dict.fromkeys(cited)),
        body.text_hash.hex(),
        op.signature.hex() if op.signature else None,
        op.header.replica_id,
        to_datetime(op.header.time),
    )


def show_receipt(receipt: Receipt) -> list[str]:
    return [f"receipt for {receipt.caller}: {brief(spelled(receipt.query))}"]
