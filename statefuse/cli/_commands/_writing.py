"""`add`, `update`, `retract` and `declare`: the commands that write claims and their rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._opening import opened, opened_or_created
from statefuse.cli._options import (
    App,
    AsJson,
    Context,
    IdempotencyKey,
    JsonValue,
    Labels,
    Namespace,
    Predicate,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
    Subject,
    Ttl,
    ValidFrom,
    ValidUntil,
)
from statefuse.cli._parsing import full_id, read_context, read_validity, read_value, value_for
from statefuse.cli._terminal import say
from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.ops import Op, entry_of, topic_key
from statefuse.ops.kinds import (
    SUPERSESSION,
    Claim,
    ClaimKind,
    Comparison,
    PredicateRule,
    Retraction,
    rule_text,
)
from statefuse.wording import counted, short

Value = Annotated[
    str, Argument(metavar="VALUE", help="Kept as text, unless the predicate's schema wants another type.")
]
Confidence = Annotated[
    float | None, Option(metavar="0..1", help="How sure the author is. It never picks a winner.")
]
Kind = Annotated[ClaimKind, Option(help="What sort of statement it is.")]

Content = Annotated[
    str | None, Option("--evidence", metavar="TEXT", help="The text that the claim rests on.")
]
Pointer = Annotated[str | None, Option(metavar="URI", help="Where that evidence can be found.")]
Source = Annotated[str | None, Option("--source", metavar="NAME", help="Who or what the evidence is from.")]
EvidenceIds = Annotated[
    list[str] | None, Option("--cite", metavar="EVIDENCE", help="The id of stored evidence. Repeatable.")
]


def add(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    value: Value,
    json_value: JsonValue = False,
    confidence: Confidence = None,
    kind: Kind = "fact",
    context: Context = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    ttl: Ttl = None,
    labels: Labels = None,
    content: Content = None,
    pointer: Pointer = None,
    actor_id: Source = None,
    evidence_ids: EvidenceIds = None,
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Claim that a key has a value.

    The claim stands beside the key's others, and may conflict with them. The store is created if
    it is not there.

    Example:
      statefuse add a.db project launch deadline 2026-04-10 --source calendar
      statefuse add a.db lab freezer celsius -18 --json-value
    """
    details = _details(confidence, kind, context, valid_from, valid_until, labels, idempotency_key)
    with opened_or_created(store, app, replica_id, signing_key) as memory:
        claim = namespace, subject, predicate, value_for(memory, namespace, predicate, value, json_value)
        with _citing(memory, content, pointer, actor_id, evidence_ids, idempotency_key) as cited:
            claim_id = memory.add_claim(*claim, evidence_ids=cited, ttl=ttl, **details)
        _show_claim(memory, memory.op(claim_id), as_json)


def update(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    value: Value,
    replaces: Annotated[
        list[str] | None, Option(metavar="CLAIM", help="Replace just this claim. Repeatable.")
    ] = None,
    json_value: JsonValue = False,
    confidence: Confidence = None,
    kind: Kind = "fact",
    context: Context = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    ttl: Ttl = None,
    labels: Labels = None,
    content: Content = None,
    pointer: Pointer = None,
    actor_id: Source = None,
    evidence_ids: EvidenceIds = None,
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Replace a key's value.

    The new claim replaces those of the same context and validity, and takes over their labels. With
    --valid-from the old value ends at that time, and stays the answer before it. If the claims are in
    dispute, resolve that first, or name them with --replaces.

    Example:
      statefuse update a.db project launch deadline 2026-05-01
    """
    details = _details(confidence, kind, context, valid_from, valid_until, labels, idempotency_key)
    with opened(store, app, replica_id, signing_key) as memory:
        claim = namespace, subject, predicate, value_for(memory, namespace, predicate, value, json_value)
        replaced = [full_id(memory, each, "replaces") for each in replaces] if replaces else None
        with _citing(memory, content, pointer, actor_id, evidence_ids, idempotency_key) as cited:
            claim_id = memory.update_claim(*claim, replaces=replaced, evidence_ids=cited, ttl=ttl, **details)
        _show_claim(memory, memory.op(claim_id), as_json, is_update=True)


def retract(
    store: Store,
    target: Annotated[
        list[str],
        Argument(metavar="CLAIM | NAMESPACE SUBJECT PREDICATE VALUE", help="An id, or a key and a value."),
    ],
    json_value: JsonValue = False,
    reason: Reason = "",
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Take back a claim, or every claim of a value.

    Taking back a value also covers claims of it that have not arrived yet. To withdraw that,
    retract the retraction's id.

    Example:
      statefuse retract a.db 3f9c2a71d0be --reason typo
      statefuse retract a.db project launch deadline 2026-04-10
    """
    if len(target) not in (1, 4):
        raise ValidationError("retract", "give a claim's id, or a namespace, subject, predicate and value")
    with opened(store, app, replica_id, signing_key) as memory:
        if len(target) == 1:
            claim_id = full_id(memory, target[0], "claim")
            op_id = memory.retract_claim(claim_id, reason=reason, idempotency_key=idempotency_key)
        else:
            namespace, subject, predicate, text = target
            value = value_for(memory, namespace, predicate, text, json_value)
            op_id = memory.retract_value(
                namespace, subject, predicate, value, reason=reason, idempotency_key=idempotency_key
            )
        op = memory.op(op_id)
    if as_json:
        show_json(op)
    elif not isinstance(record := op.record, Retraction):
        say(f"Retraction {short(op_id)} was made before.")
    elif record.key is None:
        say(f"Retracted {short(record.retracts[0])}.")
    else:
        say(f"Retraction {short(op_id)} took back {counted(len(record.retracts), 'claim')} of that value.")
        say("It also covers any from replicas that have not seen it.")


def declare(
    store: Store,
    namespace: Namespace,
    predicate: Annotated[
        str | None, Argument(metavar="[PREDICATE]", help="Without one, the rule is for all that have none.")
    ] = None,
    multi_valued: Annotated[bool, Option("--multi-valued", help="Let different values stand.")] = False,
    compare: Annotated[Comparison | None, Option(help="Compare values as this, not strictly.")] = None,
    schema: Annotated[str | None, Option(metavar="JSON", help="A JSON Schema that values must fit.")] = None,
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Set how a predicate's or a namespace's values compare.

    This sets the whole rule, so with no options it brings back the strict default. Rules sync to
    peers as claims do. auto reads each value as the text, number, date, boolean, email address, phone
    number or money that it surely is. Beware that word_set ignores digits: Net 30 equals Net 60.

    Example:
      statefuse declare a.db project deadline --compare date
      statefuse declare a.db project owner --multi-valued
      statefuse declare a.db crm seats --schema '{"type": "integer"}'
      statefuse declare a.db crm --compare auto
    """
    if schema is not None and predicate is None:
        raise ValidationError("schema", "is for one predicate; name it")
    allowed = None if schema is None else read_value(schema, True, "schema")
    with opened(store, app, replica_id, signing_key) as memory:
        rule: dict[str, Any] = {
            "multi_valued": multi_valued,
            "compare": compare,
            "idempotency_key": idempotency_key,
        }
        if predicate is None:
            op = memory.op(memory.declare_namespace(namespace, **rule))
        else:
            op = memory.op(memory.declare_predicate(namespace, predicate, schema=allowed, **rule))
    if as_json:
        show_json(op)
    elif isinstance(declared := op.record, PredicateRule):
        say(f"Declared that {rule_text(declared)}.")
        if compare == "word_set":
            say("Note that word_set ignores digits, so Net 30 equals Net 60.")


def _details(
    confidence: float | None,
    kind: ClaimKind,
    context: list[str] | None,
    valid_from: str | None,
    valid_until: str | None,
    labels: list[str] | None,
    idempotency_key: str | None,
) -> dict[str, Any]:
    return {
        "confidence": confidence,
        "kind": kind,
        "context": read_context(context),
        "validity": read_validity(valid_from, valid_until),
        "labels": labels,
        "idempotency_key": idempotency_key,
    }


@contextmanager
def _citing(
    memory: Memory,
    content: str | None,
    pointer: str | None,
    actor_id: str | None,
    stored: list[str] | None,
    key: str | None,
) -> Iterator[list[str]]:
    """Yield the evidence for a claim. Any that is new commits together with the block's writes."""
    cited = [full_id(memory, each, "evidence_ids") for each in stored or ()]
    if content is None and pointer is None and actor_id is None:
        yield cited
        return
    with memory.batch():
        source_id = None
        if actor_id is not None:
            source_id = memory.add_source("cli", actor_id=actor_id, idempotency_key=key and f"{key}#source")
        evidence_id = memory.add_evidence(
            "command-line" if pointer is None else pointer,
            content,
            source_id=source_id,
            idempotency_key=key and f"{key}#evidence",
        )
        yield [*cited, evidence_id]


def _ended_other_names(memory: Memory, claim: Op) -> bool:
    batch = entry_of(claim).header.batch
    history = memory.history(*topic_key(entry_of(claim).topic or "")) if batch else []
    return any(op.kind == SUPERSESSION and entry_of(op).header.batch == batch for op in history)


def _show_claim(memory: Memory, op: Op, as_json: bool, *, is_update: bool = False) -> None:
    if as_json:
        show_json(op)
    elif not isinstance(claim := op.record, Claim):
        say(f"Claim {short(op.op_id)} was made before.")
    else:
        replacing = f", replacing {counted(len(claim.replaces), 'claim')}" if claim.replaces else ""
        say(f"Added claim {short(claim.claim_id)}{replacing}.")
        if is_update and not claim.replaces and not _ended_other_names(memory, op):
            say(f"It replaced nothing: {claim.key} had no claim of the same context and validity.")
        for conflict in memory.get(*claim.key, valid_at=claim.validity.valid_from).conflicts:
            if claim in conflict.candidates:
                say(f"It is a candidate in conflict {short(conflict.conflict_id)} ({conflict.status.value}).")
