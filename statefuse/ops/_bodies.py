"""The body of each kind of op, as stored.

Fields have one-letter names and are left out when empty, as every op repeats them. A field that
this version does not know is ignored, so later ones can add some.
"""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from statefuse.errors import ValidationError
from statefuse.ops import _header
from statefuse.ops._keys import (
    check_name,
    document_topic,
    extraction_topic,
    key_topic,
    rule_topic,
    stream_topic,
)
from statefuse.ops._limits import MAX_NAME_BYTES
from statefuse.ops._times import EARLIEST, LATEST, check_interval
from statefuse.ops._values import clean_value

ClaimKind = Literal["fact", "belief", "instruction", "preference", "policy", "goal"]
Comparison = Literal["text", "number", "date", "time", "datetime", "word_set"]
CLAIM_KINDS: tuple[ClaimKind, ...] = get_args(ClaimKind)
COMPARISONS: tuple[Comparison, ...] = get_args(Comparison)

Micros = Annotated[int, Meta(ge=EARLIEST, le=LATEST)]


class Body(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What all bodies can do."""

    def check(self) -> None:
        """Refuse what a local write would have refused and the field types let through."""
        for name in ("value", "context", "metadata"):
            clean_value(getattr(self, name, None), name)

    def topic(self, namespace: str) -> str | None:
        """Return the topic that the op is indexed under, if it has one."""
        return None


class SourceBody(Body, frozen=True):
    """Who or what something came from."""

    source_type: str = field(name="t")
    actor_id: str | None = field(name="a", default=None)
    system: str | None = field(name="y", default=None)
    uri: str | None = field(name="u", default=None)
    session_id: str | None = field(name="s", default=None)
    message_id: str | None = field(name="i", default=None)
    timestamp: Micros | None = field(name="w", default=None)
    metadata: dict[str, Any] | None = field(name="m", default=None)

    def check(self) -> None:
        check_name(self.source_type, "source_type")
        Body.check(self)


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


class ClaimBody(Body, frozen=True):
    """A value for a key. It cites its evidence."""

    subject: str = field(name="s")
    predicate: str = field(name="p")
    value: Any = field(name="v")
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = field(name="c", default=None)
    kind: ClaimKind = field(name="k", default="fact")
    context: dict[str, Any] | None = field(name="x", default=None)
    valid_from: Micros | None = field(name="f", default=None)
    valid_until: Micros | None = field(name="u", default=None)
    labels: tuple[str, ...] = field(name="l", default=())
    metadata: dict[str, Any] | None = field(name="m", default=None)

    def check(self) -> None:
        subject, predicate = self.subject, self.predicate
        both = subject + predicate
        if not (
            subject and predicate and both.isascii() and both.isprintable() and len(both) <= MAX_NAME_BYTES
        ):
            check_name(subject, "subject")
            check_name(predicate, "predicate")
        if self.valid_until is not None:
            check_interval(self.valid_from, self.valid_until)
        for label in self.labels:
            check_name(label, "labels")
        if type(self.value) is not str or self.context or self.metadata:
            Body.check(self)

    def topic(self, namespace: str) -> str:
        return key_topic(namespace, self.subject, self.predicate)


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


class DerivationBody(Body, frozen=True):
    """How claims follow from others. It cites its inputs and keeps its outputs."""

    rule_id: str = field(name="r")
    explanation: str = field(name="e", default="")

    def check(self) -> None:
        check_name(self.rule_id, "rule_id")


class ResolutionBody(Body, frozen=True):
    """Who decided a conflict and why. The decision itself is in the header."""

    conflict_id: str = field(name="c")
    reason: str = field(name="r", default="")
    actor_id: str | None = field(name="a", default=None)
    selected: tuple[str, ...] = field(name="s", default=())
    metadata: dict[str, Any] | None = field(name="m", default=None)


class PredicateRuleBody(Body, frozen=True):
    """How the values of a predicate compare."""

    predicate: str = field(name="p")
    multi_valued: bool = field(name="n", default=False)
    compare: Comparison | None = field(name="c", default=None)

    def check(self) -> None:
        check_name(self.predicate, "predicate")

    def topic(self, namespace: str) -> str:
        return rule_topic(namespace, self.predicate)


class ErasureBody(Body, frozen=True):
    """Why ops were erased. Which ones is in the header."""

    reason: str = field(name="r", default="")
    # These are of any type, as the first release admits whatever they hold.
    is_whole: Any = field(name="w", default=False)  # All of a subject or of a namespace was asked for.
    terms: Any = field(name="t", default=b"")  # A hash of the idempotency key and what was asked for.


class DocumentBody(Body, frozen=True):
    """Edits to a document, as a Yjs update, and the type of each root, which an update does not say.

    It replaces the latest updates that its author had, which only records their order.
    """

    name: str = field(name="n")
    update: bytes = field(name="u")
    roots: dict[str, str] = field(name="r", default={})

    def check(self) -> None:
        check_name(self.name, "name")

    def topic(self, namespace: str) -> str:
        return document_topic(namespace, self.name)


class LabelBody(Body, frozen=True):
    """Labels that a reviewer gave to the claim or evidence that the op quotes."""

    labels: tuple[str, ...] = field(name="l", default=())
    actor_id: str = field(name="a", default="")
    reason: str = field(name="r", default="")

    def check(self) -> None:
        for label in self.labels:
            check_name(label, "labels")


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


class ExtractionBody(Body, frozen=True):
    """That an extractor has read a message. It quotes the claims that came of it."""

    extractor: str = field(name="x")
    version: str = field(name="v")
    digest: Annotated[bytes, Meta(max_length=32)] = field(name="d")

    def topic(self, namespace: str) -> str:
        return extraction_topic(namespace, self.digest)


class RunEventBody(Body, frozen=True):
    """One step of a run. Its first link is to the event that it follows, and any others close lines."""

    agent: str = field(name="a")
    thread: str = field(name="t")
    seq: Annotated[int, Meta(ge=1, le=2**53)] = field(name="n")
    kind: str = field(name="k")
    data: dict[str, Any] = field(name="d", default={})
    attachment: bytes | None = field(name="b", default=None)

    def check(self) -> None:
        for name in ("agent", "thread", "kind"):
            check_name(getattr(self, name), name)
        clean_value(self.data, "data")

    def topic(self, namespace: str) -> str:
        return stream_topic(namespace, self.agent, self.thread)


# A replica that does not know one of these kinds relays it unread. So that all hold the same ops, one
# with a body that does not decode is held, and inert.
LENIENT = frozenset(
    {_header.DOCUMENT_UPDATE, _header.LABEL, _header.RECEIPT, _header.EXTRACTION, _header.RUN_EVENT}
)

DECODERS: dict[str, msgspec.msgpack.Decoder[Any]] = {
    _header.SOURCE: msgspec.msgpack.Decoder(SourceBody),
    _header.EVIDENCE: msgspec.msgpack.Decoder(EvidenceBody),
    _header.CLAIM: msgspec.msgpack.Decoder(ClaimBody),
    _header.RETRACTION: msgspec.msgpack.Decoder(RetractionBody),
    _header.DERIVATION: msgspec.msgpack.Decoder(DerivationBody),
    _header.RESOLUTION: msgspec.msgpack.Decoder(ResolutionBody),
    _header.PREDICATE_RULE: msgspec.msgpack.Decoder(PredicateRuleBody),
    _header.ERASURE: msgspec.msgpack.Decoder(ErasureBody),
    _header.DOCUMENT_UPDATE: msgspec.msgpack.Decoder(DocumentBody),
    _header.LABEL: msgspec.msgpack.Decoder(LabelBody),
    _header.RECEIPT: msgspec.msgpack.Decoder(ReceiptBody),
    _header.EXTRACTION: msgspec.msgpack.Decoder(ExtractionBody),
    _header.RUN_EVENT: msgspec.msgpack.Decoder(RunEventBody),
}
