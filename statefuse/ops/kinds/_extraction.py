"""Extractions: that an extractor has read a message."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, field

from statefuse.ops._header import Role
from statefuse.ops._topics import extraction_topic
from statefuse.ops.kinds._kind import Body, StoredOp, linked, listed, origin

EXTRACTION = "extraction"


class ExtractionBody(Body, frozen=True):
    """That an extractor has read a message. It quotes the claims that came of it."""

    extractor: str = field(name="x")
    version: str = field(name="v")
    digest: Annotated[bytes, Meta(max_length=32)] = field(name="d")

    def topic(self, namespace: str) -> str:
        return extraction_topic(namespace, self.digest)


class Extraction(msgspec.Struct, frozen=True):
    """The record that an extractor found some claims in a message."""

    extraction_id: str
    extractor: str
    version: str
    claim_ids: list[str]
    replica_id: str
    recorded_at: datetime


def read_extraction(op: StoredOp) -> Extraction:
    body: ExtractionBody = op.content()
    return Extraction(op.id.hex(), body.extractor, body.version, linked(op, Role.QUOTES), *origin(op))


def show_extraction(extraction: Extraction) -> list[str]:
    return [f"extraction: {extraction.extractor} {extraction.version}", *listed("gave", extraction.claim_ids)]
