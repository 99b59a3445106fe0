"""The requests and replies of the JSON API. The library checks the values, and has the other records."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from statefuse.materialize import AnswerStatus, Conflict, ConflictClass, ConflictStatus
from statefuse.ops.kinds import ClaimKind, Comparison, Evidence, PredicateRule, Source
from statefuse.values import ValidityInterval

Time = Annotated[str, Meta(description="ISO 8601; without a zone, UTC.")]
Json = dict[str, Any]
AsOf = Annotated[int | str, Meta(description="A position of the log, a time or a tag.")]


class Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """A request. A misspelt field is refused, as dropping it could change what is meant."""


class Validity(Shape, frozen=True):
    """When a claim holds: from `valid_from` up to, but not at, `valid_until`."""

    valid_from: Time | None = None
    valid_until: Time | None = None

    def interval(self) -> ValidityInterval:
        """Return the library's form."""
        return ValidityInterval(self.valid_from, self.valid_until)


class Write(Shape, frozen=True, kw_only=True):
    """A write. A retry with its `idempotency_key` returns the first id."""

    idempotency_key: str | None = None


class NewSource(Write, frozen=True):
    """Who or what evidence comes from."""

    source_type: str
    actor_id: str | None = None
    system: str | None = None
    uri: str | None = None
    session_id: str | None = None
    message_id: str | None = None
    timestamp: Time | None = None
    metadata: Json | None = None


class NewEvidence(Write, frozen=True):
    """Something that was seen: where it is, and its text. Its `source` is written with it."""

    pointer: str
    content: str | None = None
    source_id: str | None = None
    source: NewSource | None = None
    labels: list[str] | None = None
    metadata: Json | None = None


class KeyedValue(Write, frozen=True):
    """A key and a JSON value."""

    namespace: str
    subject: str
    predicate: str
    value: Any


class NewClaim(KeyedValue, frozen=True):
    """The statement that a key has a value. Its `evidence` is written with it, and cited."""

    confidence: float | None = None
    evidence_ids: list[str] | None = None
    evidence: Annotated[list[NewEvidence], Meta(max_length=100)] | None = None
    kind: ClaimKind = "fact"
    context: Json | None = None
    validity: Validity | None = None
    ttl: Annotated[float | str, Meta(description="Valid from now for seconds, or such as 8h.")] | None = None
    labels: list[str] | None = None
    metadata: Json | None = None


class ClaimUpdate(NewClaim, frozen=True):
    """A claim that `replaces` others: by default, the key's of the same context and validity.

    It takes over their labels. With a `valid_from`, the old value ends then and stays the answer before it.
    """

    replaces: list[str] | None = None


class ClaimRetraction(Write, frozen=True):
    """A claim to take back, or a value retraction to withdraw."""

    claim_id: str
    reason: str = ""


class ValueRetraction(KeyedValue, frozen=True):
    """A value to take back, whoever claims it."""

    reason: str = ""


class NewRule(Write, frozen=True):
    """The whole rule for a predicate."""

    namespace: str
    predicate: str
    multi_valued: bool = False
    compare: Comparison | None = None
    schema: Annotated[Json, Meta(description="A JSON Schema for the predicate's values.")] | None = None


class NewDerivation(Write, frozen=True):
    """Claims that follow from others."""

    rule_id: str
    input_claim_ids: list[str]
    output_claim_ids: list[str]
    explanation: str = ""


class Decision(Write, frozen=True):
    """A resolution. Give one of `select` (a claim or a ranked list), `value` (a merge) and `outcome`."""

    conflict_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{32}$", max_length=32)]
    select: str | list[str] | None = None
    value: Any = msgspec.UNSET
    outcome: Literal["select", "merge", "preserve", "abstain", "reopen"] | None = None
    context: Json | None = None
    validity: Validity | None = None
    reason: str = ""
    reviewer: Annotated[str, Meta(description="Who decided, where several people share a token.")] | None = (
        None
    )
    metadata: Json | None = None


# In a batch, `call` is the name of the write's handler.
class AddSource(NewSource, frozen=True, tag_field="call", tag="add_source"):
    """A write of a batch, as for `POST /v1/sources`."""


class AddEvidence(NewEvidence, frozen=True, tag_field="call", tag="add_evidence"):
    """A write of a batch, as for `POST /v1/evidence`."""


class AddClaim(NewClaim, frozen=True, tag_field="call", tag="add_claim"):
    """A write of a batch, as for `POST /v1/claims`."""


class UpdateClaim(ClaimUpdate, frozen=True, tag_field="call", tag="update_claim"):
    """A write of a batch, as for `POST /v1/claims/update`."""


class RetractClaim(ClaimRetraction, frozen=True, tag_field="call", tag="retract_claim"):
    """A write of a batch, as for `POST /v1/claims/retract`."""


class RetractValue(ValueRetraction, frozen=True, tag_field="call", tag="retract_value"):
    """A write of a batch, as for `POST /v1/values/retract`."""


class DeclarePredicate(NewRule, frozen=True, tag_field="call", tag="declare_predicate"):
    """A write of a batch, as for `POST /v1/rules`."""


class AddDerivation(NewDerivation, frozen=True, tag_field="call", tag="add_derivation"):
    """A write of a batch, as for `POST /v1/derivations`."""


class Resolve(Decision, frozen=True, tag_field="call", tag="resolve"):
    """A write of a batch, as for `POST /v1/resolve`."""


_Adding = AddSource | AddEvidence | AddClaim | AddDerivation | DeclarePredicate
_Changing = UpdateClaim | RetractClaim | RetractValue | Resolve


class BatchRequest(Write, frozen=True):
    """Writes to commit together. Each sees those before it."""

    writes: Annotated[list[_Adding | _Changing], Meta(min_length=1, max_length=1_000)]


class EraseRequest(Write, frozen=True):
    """What to erase: a namespace (and perhaps one subject of it), claims, or a source by id or actor."""

    namespace: str | None = None
    subject: str | None = None
    claim_ids: list[str] | None = None
    source: str | None = None
    reason: str = ""
    dry_run: bool = False


class NoQuery(Shape, frozen=True):
    """No parameters."""


class KeyQuery(Shape, frozen=True):
    """A key."""

    namespace: str
    subject: str
    predicate: str


class StatusQuery(Shape, frozen=True):
    """Now, or an earlier point."""

    as_of: AsOf | None = None


class HistoryQuery(KeyQuery, frozen=True):
    """A key, now or at an earlier point."""

    as_of: AsOf | None = None


class AnswerQuery(HistoryQuery, frozen=True):
    """A key, at a time and in a context."""

    valid_at: Time | None = None
    context: Annotated[str, Meta(description="A JSON object.")] | None = None


class ClaimQuery(Shape, frozen=True):
    """A claim."""

    claim_id: str


class NamespaceQuery(Shape, frozen=True):
    """A namespace."""

    namespace: str


class FindQuery(NamespaceQuery, frozen=True):
    """A filter on keys, and a page of what matches. To go on, give the last key's subject and predicate."""

    subject: str | None = None
    predicate: str | None = None
    value: Annotated[str, Meta(description="Text, unless the predicate's schema says otherwise.")] | None = (
        None
    )
    json_value: Annotated[bool, Meta(description="Read the value as JSON.")] = False
    status: list[AnswerStatus] | None = None
    source: str | None = None
    label: str | None = None
    since: Time | None = None
    valid_at: Time | None = None
    context: Annotated[str, Meta(description="A JSON object.")] | None = None
    as_of: Annotated[str, Meta(description="A position of the log, a time or a tag.")] | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    after_subject: str | None = None
    after_predicate: str | None = None


class NamePage(Shape, frozen=True, kw_only=True):
    """A page of the names that start with `prefix`. To go on, give the last one as `after`."""

    prefix: str = ""
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    after: str | None = None


class NamesQuery(NamePage, frozen=True):
    """A page of names in a namespace."""

    namespace: str


class ConflictQuery(Shape, frozen=True):
    """A filter, and a page of what matches."""

    namespace: str | None = None
    subject: str | None = None
    status: Annotated[list[ConflictStatus], Meta(description="By default, all but resolved.")] | None = None
    conflict_class: ConflictClass | None = None
    source: Annotated[str, Meta(description="The id or actor of a candidate's source.")] | None = None
    as_of: AsOf | None = None
    predicate: str | None = None
    since: Time | None = None
    valid_at: Time | None = None
    expired: Annotated[bool, Meta(description="False leaves out those wholly in the past.")] = True
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class SuggestionQuery(Shape, frozen=True):
    """A resolver, and a page of the conflicts that need review. A limited token must name a namespace."""

    namespace: str | None = None
    resolver: Literal["reliability", "majority", "latest", "confidence"] = "reliability"
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class Question(Shape, frozen=True, kw_only=True):
    """Any text, and where to look for it."""

    query: str
    namespace: str
    valid_at: Time | None = None
    as_of: AsOf | None = None


class SearchQuery(Question, frozen=True):
    """A search."""

    limit: Annotated[int, Meta(ge=1, le=1_000)] = 10


class ContextRequest(Question, frozen=True):
    """A context pack to make."""

    max_tokens: int = 1_000
    subject: str | None = None


class ReceiptsQuery(Shape, frozen=True):
    """A filter, and a page of what matches."""

    namespace: str | None = None
    caller: str | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 50
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0


class ReplayQuery(Shape, frozen=True):
    """A receipt."""

    receipt_id: str


class IngestRequest(Shape, frozen=True):
    """A message to extract claims from."""

    text: str
    namespace: str
    source_type: str = "message"
    actor_id: str | None = None
    message_id: str | None = None
    labels: list[str] | None = None


class TailQuery(Shape, frozen=True):
    """Where an event stream starts, and how much it says."""

    after: Annotated[str, Meta(description="An event's id. Last-Event-ID overrides it.")] | None = None
    detail: bool = True


class Written(Struct, frozen=True):
    """The op that was written. Its id is also that of the claim, source, evidence or resolution."""

    op_id: str


class BatchWritten(Struct, frozen=True):
    """The id of each write of a batch, in order."""

    op_ids: list[str]


class Advice(Struct, frozen=True):
    """The claim that a resolver would select, and why. If it abstains, there is only the `reason`."""

    conflict: Conflict
    reason: str
    claim_id: str | None = None
    confidence: float | None = None


class Replayed(Struct, frozen=True):
    """The text of a context pack, as it was given."""

    text: str


class Support(Struct, frozen=True):
    """The evidence that a claim cites, and the sources of that."""

    evidence: list[Evidence]
    sources: list[Source]


class NamespaceStatus(Struct, frozen=True):
    """The figures that a token limited to some namespaces is shown. They count only those."""

    namespaces: list[str]
    claims: int
    conflicts: int
    conflicts_by_status: dict[str, int]
    disputed_rules: list[PredicateRule]
