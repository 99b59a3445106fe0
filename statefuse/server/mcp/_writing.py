"""The tools that write. A docstring here is what the model is told."""

from typing import Any

from statefuse.errors import AccessError, ConflictError
from statefuse.materialize._fold import KeyFold, fold_keys
from statefuse.materialize._labels import labels_of
from statefuse.materialize._results import ConflictStatus
from statefuse.materialize._rules import Rules
from statefuse.ops._keys import ClaimKey, key_topic
from statefuse.ops._records import Claim, claim_of
from statefuse.ops._times import ValidityInterval
from statefuse.ops._values import canonical, clean_mapping, clean_value
from statefuse.server import _writing as api
from statefuse.server._caller import Caller
from statefuse.server._reading import read_answer
from statefuse.server._shapes import Decision
from statefuse.server.mcp import _shapes as shapes
from statefuse.server.mcp._naming import claim_named, key_of
from statefuse.server.mcp._views import state_of
from statefuse.wording._phrases import short

_SIMILAR = 5


def remember(caller: Caller, given: shapes.Statement) -> shapes.Written:
    """Store one fact that you have learnt, as a subject, a predicate and a value. Quote its evidence.

    It overwrites nothing. If contradicts is true, memory now holds both values as a dispute: tell the user.
    If you know that the old value has changed, use update instead. Reuse the spelling of keys that recall
    shows; similar_keys lists those that you may have meant. Do not store again what you have just recalled.
    """
    key, fields = key_of(caller, given), _fields(given)
    for claim in caller.screen().claims(_same_scope(caller, key, fields)):
        is_repeat = claim.replica_id == caller.access.identity and canonical(claim.value) == canonical(
            given.value
        )
        if is_repeat and set(given.labels) <= set(claim.labels):
            return _written(caller, key, claim.claim_id, given, "You had stored this already. ")
    with (author := caller.author).batch():
        claim_id = author.add_claim(
            *key, given.value, **fields, evidence_ids=_evidence(caller, given, given.labels)
        )
    return _written(caller, key, claim_id, given)


def update(caller: Caller, given: shapes.Update) -> shapes.Written:
    """Replace a fact's value, when you know that it has changed. The old value stays in history.

    If you merely heard something different, use remember, so that the disagreement is kept.
    """
    key, fields = key_of(caller, given), _fields(given)
    if given.replaces is None:
        replaced = _same_scope(caller, key, fields)
    else:
        replaced = [claim_named(caller, each, "replaces") for each in given.replaces]
    caller.require_readable(ids := [claim.claim_id for claim in replaced])
    if given.replaces is None and _disputed(caller, key).intersection(ids):
        raise ConflictError(f"{key} is in dispute; resolve it, or name the claims in replaces")
    _require_own_side(caller, replaced)
    if "resolve" not in caller.access.rights and _was_rejected(caller, key, given.value):
        raise AccessError("a review rejected that value, and you may not overrule it; tell the user")
    # A label must not be lost because an agent did not know of it.
    log = caller.memory._writer.log()
    labels = set(given.labels).union(*labels_of(log, log.entries(list(map(bytes.fromhex, ids)))).values())
    fields["labels"] = sorted(labels)
    with (author := caller.author).batch():
        evidence_ids = _evidence(caller, given, fields["labels"])
        claim_id = author.update_claim(*key, given.value, **fields, replaces=ids, evidence_ids=evidence_ids)
    return _written(caller, key, claim_id, given)


def retract(caller: Caller, given: shapes.Retract) -> shapes.Changed:
    """Take back a claim that was wrong and has no successor. If it has a new value, use update."""
    claim = claim_named(caller, given.claim_id)
    caller.require_readable([claim.claim_id])
    _require_own_side(caller, [claim])
    return _changed(caller, caller.author.retract_claim(claim.claim_id, reason=given.reason), claim.key)


def resolve(caller: Caller, given: shapes.Decision) -> shapes.Changed:
    """Settle a conflict, but only when the user or firm evidence has decided it. Never guess.

    Give one of: select, the claim that is right; value, if none is; or an outcome: preserve lets all stand,
    abstain puts it off, and reopen undoes a decision. It is recorded under your name.
    """
    conflict = api.find_conflict(caller, given.conflict_id)
    ids = {short(claim.claim_id): claim.claim_id for claim in conflict.candidates}
    named = [given.select] if isinstance(given.select, str) else given.select
    select = named and [ids.get(each.strip().lower(), each) for each in named]
    decision = Decision(conflict.conflict_id, select, given.value, given.outcome, reason=given.reason)
    return _changed(caller, api.resolve(caller, decision).op_id, conflict.key)


def _fields(given: shapes.Statement) -> dict[str, Any]:
    fields = {name: getattr(given, name) for name in ("kind", "confidence", "context", "labels")}
    return fields | {"validity": ValidityInterval(given.valid_from, given.valid_until)}


def _evidence(caller: Caller, given: shapes.Statement, labels: list[str]) -> list[str] | None:
    if not given.evidence:
        return None
    source = caller.author.add_source("agent", actor_id=caller.access.identity, system="mcp")
    return [caller.author.add_evidence(f"mcp:{source}", given.evidence, source_id=source, labels=labels)]


def _rules(caller: Caller) -> Rules:
    return Rules(caller.memory._writer.log(), caller.memory._config.reader().registered)


def _fold(caller: Caller, key: ClaimKey) -> KeyFold:
    return fold_keys(caller.memory._writer.log(), _rules(caller), [key_topic(*key)])[0]


def _same_scope(caller: Caller, key: ClaimKey, fields: dict[str, Any]) -> list[Claim]:
    scope = canonical(clean_mapping(fields["context"], "context")), fields["validity"]
    claims = (claim_of(span.claim) for span in _fold(caller, key).spans)
    return [claim for claim in claims if (canonical(claim.context), claim.validity) == scope]


def _disputed(caller: Caller, key: ClaimKey) -> set[str]:
    unsettled = (each for each in _fold(caller, key).groups if each.status is not ConflictStatus.RESOLVED)
    return {span.claim.id.hex() for group in unsettled for span in group.spans}


def _was_rejected(caller: Caller, key: ClaimKey, value: object) -> bool:
    fold, rule = _fold(caller, key), _rules(caller).find(key.namespace, key.predicate)
    wanted, rejected = rule.comparable(clean_value(value, "value")), fold.rejected
    return any(span.value == wanted and span.claim.id in rejected for span in fold.spans)


def _require_own_side(caller: Caller, claims: list[Claim]) -> None:
    """Taking away another's side of a dispute would be resolving it."""
    others = [claim for claim in claims if claim.replica_id != caller.access.identity]
    if others and "resolve" not in caller.access.rights:
        disputed = _disputed(caller, others[0].key)
        if any(claim.claim_id in disputed for claim in others):
            raise AccessError("that is another's side of a dispute, and you may not resolve; tell the user")


def _changed(caller: Caller, op_id: str, key: ClaimKey) -> shapes.Changed:
    return shapes.Changed(op_id=short(op_id), now=state_of(read_answer(caller, key, None, None)))


def _written(
    caller: Caller, key: ClaimKey, claim_id: str, given: shapes.Statement, note: str = ""
) -> shapes.Written:
    answer = read_answer(caller, key, given.valid_from, given.context)
    if contradicts := claim_id in _disputed(caller, key):
        note += "This contradicts what memory holds. Both are kept, and the key is now disputed."
    hits = caller.recall.search(f"{key.subject} {key.predicate}", namespace=key.namespace, limit=_SIMILAR + 1)
    similar = [shapes.SimilarKey(*each.key[1:]) for each in hits if each.key != key][:_SIMILAR]
    return shapes.Written(
        claim_id=short(claim_id),
        contradicts=contradicts,
        now=state_of(answer),
        similar_keys=similar,
        note=note.strip(),
    )
