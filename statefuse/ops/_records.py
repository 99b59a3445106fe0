"""Records: what ops say, as callers read them.

Each read builds its own records, so changing one changes nothing stored.
"""

from datetime import datetime
from typing import Any

import msgspec

from statefuse.ops import _bodies, _header
from statefuse.ops._bodies import ClaimKind, Comparison
from statefuse.ops._codec import Entry
from statefuse.ops._header import Header, Outcome, Role
from statefuse.ops._keys import ClaimKey
from statefuse.ops._times import ValidityInterval, to_datetime, to_optional_datetime

ALWAYS = ValidityInterval()


class Source(msgspec.Struct, frozen=True):
    """Who or what evidence came from."""

    source_id: str
    source_type: str
    actor_id: str | None
    system: str | None
    uri: str | None
    session_id: str | None
    message_id: str | None
    timestamp: datetime | None
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime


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


class Claim(msgspec.Struct, frozen=True):
    """One replica's statement that a key has a value."""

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


class Retraction(msgspec.Struct, frozen=True):
    """The taking back of the ops in `retracts`, and, if it has a `key`, of unseen claims of `value`."""

    retraction_id: str
    retracts: list[str]
    key: ClaimKey | None
    value: Any
    reason: str
    replica_id: str
    recorded_at: datetime


class Derivation(msgspec.Struct, frozen=True):
    """The record that some claims follow from others."""

    derivation_id: str
    rule_id: str
    input_claim_ids: list[str]
    output_claim_ids: list[str]
    explanation: str
    replica_id: str
    recorded_at: datetime


class Resolution(msgspec.Struct, frozen=True):
    """A decision on a conflict. A selection's `kept` is ranked. `reason` is None once the op is erased."""

    resolution_id: str
    outcome: Outcome
    candidate_ids: list[str]
    kept: list[str]
    rejected: list[str]
    replaces: list[str]
    reason: str | None
    actor_id: str | None
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime


class PredicateRule(msgspec.Struct, frozen=True):
    """How the values of a predicate compare in a namespace."""

    rule_id: str
    namespace: str
    predicate: str
    multi_valued: bool
    compare: Comparison | None
    replica_id: str
    recorded_at: datetime


class Erasure(msgspec.Struct, frozen=True):
    """The order to drop the content of the ops in `erases`, and of the ops that quote them."""

    erasure_id: str
    erases: list[str]
    reason: str
    replica_id: str
    recorded_at: datetime


class DocumentUpdate(msgspec.Struct, frozen=True):
    """Edits to a document, as a Yjs `update`. `follows` are the latest updates that its author had."""

    update_id: str
    namespace: str
    name: str
    update: bytes
    follows: list[str]
    replica_id: str
    recorded_at: datetime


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


class Extraction(msgspec.Struct, frozen=True):
    """The record that an extractor found some claims in a message."""

    extraction_id: str
    extractor: str
    version: str
    claim_ids: list[str]
    replica_id: str
    recorded_at: datetime


class RunEvent(msgspec.Struct, frozen=True):
    """One step of a run stream.

    Attributes:
        seq: Its place in its line, from 1.
        follows: The event before it. For a `fork` that is in another stream.
        closes: The ends of the other lines that it sets aside, as a `resolution` does.
    """

    event_id: str
    namespace: str
    agent: str
    thread: str
    seq: int
    kind: str
    data: dict[str, Any]
    attachment: bytes | None
    follows: str | None
    closes: list[str]
    replica_id: str
    recorded_at: datetime


Record = (
    Source
    | Evidence
    | Claim
    | Retraction
    | Derivation
    | Resolution
    | PredicateRule
    | Erasure
    | DocumentUpdate
    | Labelling
    | Receipt
    | Extraction
    | RunEvent
)


def record_of(entry: Entry) -> Record | None:
    """Return what an op says, or None if its body is gone or its kind is unknown."""
    if entry.header.kind == _header.RESOLUTION:
        return resolution_of(entry)
    if not entry.is_readable():
        return None
    if entry.header.kind == _header.CLAIM:
        return claim_of(entry)
    op_id, body, namespace = entry.id.hex(), entry.content(), entry.header.namespace or ""
    origin = entry.header.replica_id, to_datetime(entry.header.time)
    match body:
        case _bodies.SourceBody():
            names = body.source_type, body.actor_id, body.system, body.uri, body.session_id, body.message_id
            return Source(op_id, *names, to_optional_datetime(body.timestamp), body.metadata or {}, *origin)
        case _bodies.EvidenceBody():
            source_id = next(iter(_linked(entry, Role.CITES)), None)
            return Evidence(
                op_id, body.pointer, body.content, source_id, list(body.labels), body.metadata or {}, *origin
            )
        case _bodies.RetractionBody():
            key = (
                ClaimKey(namespace, body.subject, body.predicate) if body.subject and body.predicate else None
            )
            return Retraction(op_id, _linked(entry, Role.RETRACTS), key, body.value, body.reason, *origin)
        case _bodies.DerivationBody():
            outputs = _linked(entry, Role.KEEPS)
            inputs = _linked(entry, Role.CITES) or _linked(entry, Role.SAW)
            return Derivation(op_id, body.rule_id, inputs, outputs, body.explanation, *origin)
        case _bodies.PredicateRuleBody():
            return PredicateRule(op_id, namespace, body.predicate, body.multi_valued, body.compare, *origin)
        case _bodies.DocumentBody():
            return DocumentUpdate(
                op_id, namespace, body.name, body.update, _linked(entry, Role.REPLACES), *origin
            )
        case _bodies.LabelBody():
            targets, replaced = _linked(entry, Role.QUOTES), _linked(entry, Role.REPLACES)
            return Labelling(op_id, targets, list(body.labels), replaced, body.actor_id, body.reason, *origin)
        case _bodies.ReceiptBody():
            return receipt_of(entry)
        case _bodies.ExtractionBody():
            return Extraction(op_id, body.extractor, body.version, _linked(entry, Role.QUOTES), *origin)
        case _bodies.RunEventBody():
            return run_event_of(entry)
        case _:
            return Erasure(op_id, _linked(entry, Role.ERASES), body.reason, *origin)


def claim_of(entry: Entry) -> Claim:
    """Return the record of a claim that has its body."""
    header = entry.header
    body: _bodies.ClaimBody = entry.content()
    validity = ALWAYS
    if body.valid_from is not None or body.valid_until is not None:
        validity = ValidityInterval(
            to_optional_datetime(body.valid_from), to_optional_datetime(body.valid_until)
        )
    return Claim(
        entry.id.hex(),
        ClaimKey(header.namespace or "", body.subject, body.predicate),
        body.value,
        body.confidence,
        body.kind,
        body.context or {},
        validity,
        _linked(entry, Role.CITES) if header.links else [],
        _linked(entry, Role.REPLACES) if header.links else [],
        list(body.labels),
        body.metadata or {},
        header.replica_id,
        to_datetime(header.time),
    )


def resolution_of(entry: Entry) -> Resolution:
    """Return the record of a resolution, whose decision outlives its body."""
    body: _bodies.ResolutionBody | None = None if entry.body is None else entry.content()
    return Resolution(
        entry.id.hex(),
        Outcome(entry.header.outcome),
        _linked(entry, Role.QUOTES),
        _linked(entry, Role.QUOTES if entry.header.outcome == Outcome.PRESERVE else Role.KEEPS),
        _linked(entry, Role.REJECTS),
        _linked(entry, Role.REPLACES),
        body.reason if body else None,
        body.actor_id if body else None,
        (body.metadata or {}) if body else {},
        entry.header.replica_id,
        to_datetime(entry.header.time),
    )


def receipt_of(entry: Entry) -> Receipt:
    """Return the record of a receipt that is readable."""
    body: _bodies.ReceiptBody = entry.content()
    cited = (claim.hex() for block in body.blocks for line in block.lines for claim in line.claims)
    return Receipt(
        entry.id.hex(),
        entry.header.namespace or "",
        body.query,
        body.subject,
        body.position,
        to_datetime(body.valid_at),
        body.max_tokens,
        body.caller,
        body.policy,
        list(dict.fromkeys(cited)),
        body.text_hash.hex(),
        entry.signature.hex() if entry.signature else None,
        entry.header.replica_id,
        to_datetime(entry.header.time),
    )


def run_event_of(entry: Entry) -> RunEvent:
    """Return the record of a run event that is readable."""
    header = entry.header
    body: _bodies.RunEventBody = entry.content()
    before = [target.hex() for target in preceding(header)]
    return RunEvent(
        entry.id.hex(),
        header.namespace or "",
        body.agent,
        body.thread,
        body.seq,
        body.kind,
        body.data,
        body.attachment,
        before[0] if before else None,
        before[1:],
        header.replica_id,
        to_datetime(header.time),
    )


def preceding(event: Header) -> list[bytes]:
    """Return the event that a run event follows, and then those that it closes."""
    return [target for role, target in event.links if role in (Role.REPLACES, Role.SAW)]


def _linked(entry: Entry, role: Role) -> list[str]:
    return [target.hex() for target in entry.header.targets(role)]
