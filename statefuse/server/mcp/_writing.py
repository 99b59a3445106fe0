"""The tools that write. A docstring here is what the model is told."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from statefuse._tool_arguments import unwrapped
from statefuse.errors import ConflictError, ValidationError
from statefuse.materialize import BEGINNING, END, ConflictStatus, KeyFold, context_of
from statefuse.ops import ClaimKey, key_topic
from statefuse.ops.kinds import NAMESPACE_RULE, Claim, Retraction, claim_of
from statefuse.server import _writing as api
from statefuse.server._caller import Caller
from statefuse.server._shapes import Decision
from statefuse.server.mcp import _shapes as shapes
from statefuse.server.mcp._naming import claim_named, key_of
from statefuse.server.mcp._views import sides_of, state_of
from statefuse.session import ReadView
from statefuse.suspects import doubts, similar_keys
from statefuse.values import (
    ValidityInterval,
    canonical,
    clean_mapping,
    clean_name,
    clean_value,
    read_as,
    to_datetime,
)
from statefuse.wording import first_few, short, spelled

_SIMILAR = 5


def remember(caller: Caller, given: shapes.Statement) -> shapes.Written:
    """Store one fact that you have learnt, as a subject, a predicate and a value. Quote its evidence.

    It overwrites nothing. If contradicts is true, memory now holds both values as a dispute: tell the user.
    If you know that the old value has changed, use update instead. Reuse the spelling of keys that recall
    shows; similar_keys lists those that you may have meant, and doubts what the fact may contradict there.
    Do not store again what you have just recalled.
    """
    key = key_of(caller, given)
    given, fields = replace(given, value=_as_held(caller, key, given.value)), _fields(given)
    for claim in _same_scope(caller, key, fields):
        is_repeat = claim.replica_id == caller.access.identity and canonical(claim.value) == canonical(
            given.value
        )
        if is_repeat and set(given.labels) <= set(claim.labels):
            return _written(caller, key, claim.claim_id, given, "You had stored this already. ")
    note = _retraction_note(caller, key, given.value)
    with _starting(caller, key.namespace), (memory := caller.memory).batch():
        claim_id = memory.add_claim(*key, given.value, **fields, evidence_ids=_evidence(caller, given))
        if _is_blank(given.value) and claim_id in _disputed(_fold(caller, key)):
            raise ValidationError("value", "is empty, and would dispute what memory holds; give the value")
    return _written(caller, key, claim_id, given, note)


def update(caller: Caller, given: shapes.Update) -> shapes.Written:
    """Replace a fact's value, when you know that it has changed. The old value stays in history.

    Give valid_from if you know when it changed: the old value then stays the answer before that time.
    If you merely heard something different, use remember, so that the disagreement is kept.
    """
    before = _fold(caller, key := key_of(caller, given))
    given = _dated(caller, before, replace(given, value=_as_held(caller, key, given.value)))
    ids = given.replaces and [claim_named(caller, each, "replaces").claim_id for each in given.replaces]
    note = _retraction_note(caller, key, given.value)
    # The library chooses what is replaced. If that is refused here, the batch is dropped.
    with _starting(caller, key.namespace), (memory := caller.memory).batch():
        claim_id = memory.update_claim(
            *key, given.value, **_fields(given), replaces=ids, evidence_ids=_evidence(caller, given)
        )
        ended = set(claim_of(_view(caller).entry(bytes.fromhex(claim_id), "claim_id")).replaces)
        replaced = [claim_of(span.claim) for span in before.spans if span.claim.id.hex() in ended]
        if ids is None:
            _refuse_guess(before, ended, given.value)
            if claim_id in _disputed(_fold(caller, key)):
                raise ConflictError(
                    f"this would dispute a value of {key} that has other dates or another context; get the "
                    "key, then give the same context and a valid_from, or name that claim in replaces"
                )
    return replace(_written(caller, key, claim_id, given, note), replaced=sides_of(replaced))


def retract(caller: Caller, given: shapes.Retract) -> shapes.Changed:
    """Take back a claim that was wrong and has no successor. If it has a new value, use update."""
    claim = claim_named(caller, given.claim_id)
    return _changed(caller, caller.memory.retract_claim(claim.claim_id, reason=given.reason), claim.key)


def resolve(caller: Caller, given: shapes.Decision) -> shapes.Changed:
    """Settle a conflict, but only when the user or firm evidence has decided it. Never guess.

    Give one of: select, the claim that is right; value, if none is; or an outcome: preserve lets all stand,
    abstain puts it off, and reopen undoes a decision. It is recorded under your name.
    """
    conflict = caller.memory.conflict(given.conflict_id)
    ids = {short(claim.claim_id): claim.claim_id for claim in conflict.candidates}
    select = given.select and [ids.get(each.strip().lower(), each) for each in given.select]
    value = given.value if given.value is UNSET else _as_held(caller, conflict.key, given.value)
    decision = Decision(conflict.conflict_id, select, value, given.outcome, reason=given.reason)
    return _changed(caller, api.resolve(caller, decision).op_id, conflict.key)


@contextmanager
def _starting(caller: Caller, namespace: str) -> Iterator[None]:
    """Declare a namespace `auto` once the block has written its first claim.

    That is a batch of its own, as a replica that knows no namespace rules would hold back the claim with it.
    """
    view = _view(caller)
    is_new = not any(view.keys(namespace)) and not view.log.live_of_kind(namespace, NAMESPACE_RULE)
    yield
    if is_new:
        caller.memory.declare_namespace(namespace, compare="auto")


def _fields(given: shapes.Statement) -> dict[str, Any]:
    fields = {name: getattr(given, name) for name in ("kind", "confidence", "context", "labels")}
    return fields | {"validity": ValidityInterval(given.valid_from, given.valid_until), "ttl": _ttl(given)}


def _ttl(given: shapes.Statement) -> str | None:
    return None if given.ttl == "0" else given.ttl  # A model's way to leave out a number.


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip() in ("", "null", "None", "undefined"))


def _as_held(caller: Caller, key: ClaimKey, value: object) -> object:
    """Read a value in the type of its schema or of the key's others, so that "5" for 5 is no disagreement."""
    if schemas := _view(caller).rules.schemas(key.namespace).get(key.predicate):
        if type(value) is int and all(each.allows(str(value)) for each in schemas):
            return value if all(each.allows(clean_value(value, "value")) for each in schemas) else str(value)
        return read_as(schemas, value) if isinstance(value, str) else value
    held = {canonical(claim.value): claim.value for claim in _claims(caller, key)}
    if (plain := canonical(clean_value(value, "value"))) in held:
        return value
    if not isinstance(value, str):
        texts = (each for each in held.values() if isinstance(each, str))
        return next((each for each in texts if _is_json_of(each, plain)), value)
    read, numbers = unwrapped(value), {int: float}
    kinds = {numbers.get(type(each), type(each)) for each in held.values()}
    return read if str not in kinds and numbers.get(type(read), type(read)) in kinds else value


def _is_json_of(text: str, plain: object) -> bool:
    try:
        return canonical(clean_value(unwrapped(text), "value")) == plain
    except ValidationError:
        return False


def _dated(caller: Caller, fold: KeyFold, given: shapes.Update) -> shapes.Update:
    """Where today's value has dates, an update that gives none starts now."""
    if given.replaces or given.valid_from or given.valid_until or _ttl(given):
        return given
    now, context = caller.session.clock.now(), context_of(clean_mapping(given.context, "context"))
    today = (span for span in fold.spans if span.context == context and span.start <= now < span.end)
    if all((span.start, span.end) == (BEGINNING, END) for span in today):
        return given
    return replace(given, valid_from=to_datetime(now).isoformat())


def _refuse_guess(fold: KeyFold, ended: set[str], value: object) -> None:
    """An update that names no claim must leave no doubt about what it is meant to end."""
    rejected = fold.rejected
    spans = [span for span in fold.spans if span.claim.id.hex() in ended and span.claim.id not in rejected]
    if len(values := {span.value: span.claim for span in spans}) > 1:
        named = [f"{short(each.id.hex())} ({spelled(each.content().value):.60})" for each in values.values()]
        raise ValidationError(
            "replaces",
            f"must say which of the key's values changed: {first_few(named)}; to add one, remember it",
        )
    if values and _is_blank(value):
        raise ValidationError("value", "is empty; give the new value, or use retract if there is none")


def _retraction_note(caller: Caller, key: ClaimKey, value: object) -> str:
    """Tell a writer who is about to bring back a value that was taken back."""
    view = _view(caller)
    comparable = view.rules.find(key.namespace, key.predicate).comparable
    wanted = comparable(clean_value(value, "value"))
    if any(comparable(span.claim.content().value) == wanted for span in _fold(caller, key).spans):
        return ""
    records = [record for _, record in view.history(key_topic(*key))]
    same = {each.claim_id for each in records if isinstance(each, Claim) and comparable(each.value) == wanted}
    retractions = [each for each in records if isinstance(each, Retraction)]
    withdrawn = {op_id for each in retractions for op_id in each.retracts}
    for each in reversed(retractions):
        is_about = same.intersection(each.retracts) or (each.key and comparable(each.value) == wanted)
        if is_about and each.retraction_id not in withdrawn:
            return (
                f"{spelled(each.replica_id)} had retracted this value, and now it is back. See history for "
                "the reason, and retract it unless you know better. "
            )
    return ""


def _evidence(caller: Caller, given: shapes.Statement) -> list[str] | None:
    if not given.evidence:
        return None
    source = caller.memory.add_source("agent", actor_id=caller.access.identity, system="mcp")
    return [
        caller.memory.add_evidence(f"mcp:{source}", given.evidence, source_id=source, labels=given.labels)
    ]


def _view(caller: Caller) -> ReadView:
    return caller.session.view(pending=True)


def _fold(caller: Caller, key: ClaimKey) -> KeyFold:
    return next(_view(caller).folds([key_topic(*key)]))


def _claims(caller: Caller, key: ClaimKey) -> list[Claim]:
    return _view(caller).screen.claims([claim_of(span.claim) for span in _fold(caller, key).spans])


def _same_scope(caller: Caller, key: ClaimKey, fields: dict[str, Any]) -> list[Claim]:
    scope = canonical(clean_mapping(fields["context"], "context")), fields["validity"]
    return [claim for claim in _claims(caller, key) if (canonical(claim.context), claim.validity) == scope]


def _disputed(fold: KeyFold) -> set[str]:
    unsettled = (each for each in fold.groups if each.status is not ConflictStatus.RESOLVED)
    return {span.claim.id.hex() for group in unsettled for span in group.spans}


def _changed(caller: Caller, op_id: str, key: ClaimKey) -> shapes.Changed:
    return shapes.Changed(op_id=short(op_id), now=state_of(caller.memory.get(*key)))


def _written(
    caller: Caller, key: ClaimKey, claim_id: str, given: shapes.Statement, note: str = ""
) -> shapes.Written:
    answer = caller.memory.get(*key, valid_at=given.valid_from, context=given.context)
    if contradicts := claim_id in _disputed(_fold(caller, key)):
        note += "This contradicts what memory holds. Both are kept, and the key is now disputed."
    doubted = doubts(caller.memory, answer.claims, valid_at=given.valid_from, context=given.context)
    if rivals := [str(each.rival.key) for each in doubted.get(claim_id, ()) if each.rival]:
        note += f" This may contradict {spelled(rivals[0]):.300}: see doubts, and tell the user."
    if key[1:] != (clean_name(given.subject, "subject"), clean_name(given.predicate, "predicate")):
        note += " It is under the spelling that memory already had."
    similar = [shapes.SimilarKey(*each[1:]) for each in similar_keys(caller.memory, key)[:_SIMILAR]]
    return shapes.Written(
        claim_id=short(claim_id),
        contradicts=contradicts,
        now=state_of(answer, 0, doubted),
        similar_keys=similar,
        note=note.strip(),
    )
