"""Decisions one at a time, in bulk, and taken back, and corrections. Their author is the token's identity."""

from typing import Any

from msgspec.structs import replace

from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictStatus
from statefuse.ops import Role, description_of, op_of, parse_id
from statefuse.ops.kinds import CLAIM, RESOLUTION, claim_of, resolution_of
from statefuse.review import (
    Suggestion,
    apply_suggestions,
    decision_text,
    decisions_of_run,
    last_decision,
    run_of,
    suggest,
    take_back,
    typed_value,
    version_of,
)
from statefuse.server._caller import Caller
from statefuse.server._problems import Refusal, not_found
from statefuse.server._shapes import Json, NoQuery
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._inbox import conflict_near, current, resolver_of
from statefuse.server.console._rows import brief, changed, fingerprint, page, row_of, stated
from statefuse.suspects import undo_confirm
from statefuse.wording import counted

# What a person has put off is not for a resolver to decide.
_FOR_BULK = [
    each for each in ConflictStatus if each not in (ConflictStatus.RESOLVED, ConflictStatus.DEFERRED)
]


def decide(caller: Caller, request: shapes.Verdict) -> Json:
    """Resolve a conflict, if it is as it was shown. A new value is a claim, and needs the write right."""
    memory, key = caller.memory, request.idempotency_key
    if key and (made := memory.written(key)):  # The first reply was lost.
        return {"resolution_id": made}
    conflict = _as_shown(caller, request)
    keywords: dict[str, Any] = {"select": request.select, "outcome": request.outcome, "idempotency_key": key}
    if request.typed is not None:
        keywords["value"] = typed_value(memory, conflict, request.typed)
    try:
        made = memory.resolve(conflict, reason=request.reason, actor_id=memory.replica_id, **keywords)
    except ValidationError as error:
        if error.field != "select" or not error.problem.startswith("would leave"):
            raise
        return {"unsettled": error.problem.rpartition(";")[0]}  # The page asks for the next side.
    return {"resolution_id": made}


def retract(caller: Caller, request: shapes.Retract) -> Json:
    """Retract one of a conflict's claims, if the conflict is as it was shown."""
    if all(claim.claim_id != request.claim_id for claim in _as_shown(caller, request).candidates):
        raise not_found("claim_id", "such candidate")
    return {"retraction_id": caller.memory.retract_claim(request.claim_id, reason=request.reason)}


def edit(caller: Caller, request: shapes.Edit) -> Json:
    """Correct or retract the claims of one value, if all are still active. A correction keeps their dates."""
    memory, ids = caller.memory, request.claim_ids
    with caller.session.transaction() as draft:
        held = draft.held(ids, "claim_ids", CLAIM)
        active = {span.claim.id for span in draft.fold(held[0].topic).spans} if held[0].topic else set()
        if any(each.id not in active for each in held):
            raise changed()
        if request.typed is None:
            return {"op_ids": [memory.retract_claim(each, reason=request.reason) for each in ids]}
        old = claim_of(held[0])
        value = typed_value(memory, replace(memory.get(*old.key), values=[old.value]), request.typed)
        why = [memory.add_evidence("console:correction", request.reason)] if request.reason else None
        kept: Json = {"kind": old.kind, "context": old.context, "validity": old.validity}
        return {"op_ids": [memory.update_claim(*old.key, value, replaces=ids, evidence_ids=why, **kept)]}


def last(caller: Caller, _: NoQuery) -> Json:
    """Say what the caller decided last, of all that still stands, and how to ask for its undoing."""
    view, op = caller.session.view(), last_decision(caller.memory)
    if op is None:
        return {"undo": None, "lines": [], "claims": []}
    if run_id := run_of(op):
        count = counted(len(decisions_of_run(caller.memory, run_id)), "suggestion")
        return {"undo": {"run_id": run_id}, "lines": [f"Accepted {count} in bulk"], "claims": []}
    is_resolution = op.header.kind == RESOLUTION
    named = view.log.entries(op.header.targets(Role.KEEPS)[:1] or op.header.targets(Role.QUOTES)[:2])
    return {
        "undo": {"resolution_id": op.id.hex()},
        "lines": [decision_text(resolution_of(op))] if is_resolution else description_of(op_of(op)),
        "claims": [stated(claim_of(each)) for each in named if each.header.kind == CLAIM and each.body],
    }


def take_back_decision(caller: Caller, request: shapes.Undo) -> Json:
    """Bring back the state before one decision, or one run."""
    memory = caller.memory
    caller.session.caller.require("read")
    if (run_id := request.run_id) is not None:
        undone = take_back(memory, decisions_of_run(memory, run_id), memory.replica_id)
        return {"undone": undone or len(undo_confirm(memory, run_id, None, "", dry_run=False))}
    op = caller.session.view().entry(parse_id(request.resolution_id, "resolution_id"), "resolution_id")
    if not take_back(memory, [op], memory.replica_id):
        raise Refusal(409, "changed", "that decision no longer stands", "nothing was undone")
    candidates = op.header.targets(Role.QUOTES) if op.header.kind == RESOLUTION else []
    conflict = conflict_near(caller.session.view(), candidates[0].hex()) if candidates else None
    return {"undone": 1} | (row_of(conflict) if conflict else {"conflict_id": None})


def preview(caller: Caller, request: shapes.Bulk) -> Json:
    """Count the suggestions that are confident enough, and show a page of them, the least sure first."""
    waiting, picks = _picks(caller, request)
    shown = page(sorted(picks, key=lambda each: each.confidence), request.offset)["rows"]
    return {
        "waiting": waiting,
        "accepted": len(picks),
        "preview": _fingerprint(picks),
        "sample": [[s.conflict.key, brief(s.value), s.confidence, s.reason] for s in shown],
    }


def accept(caller: Caller, request: shapes.Bulk) -> Json:
    """Apply the suggestions that were previewed."""
    _, picks = _picks(caller, request)
    if _fingerprint(picks) != request.preview:
        raise changed()
    report = apply_suggestions(caller.memory, picks, actor_id=caller.memory.replica_id)
    return {"applied": report.applied, "skipped": len(report.skipped), "run_id": report.run_id}


def _as_shown(caller: Caller, request: shapes.Verdict | shapes.Retract) -> Conflict:
    caller.session.caller.require("read")
    if version_of(conflict := current(caller.session.view(), request.conflict_id)) != request.version:
        raise changed()
    return conflict


def _picks(caller: Caller, request: shapes.Bulk) -> tuple[int, list[Suggestion]]:
    waiting = caller.memory.conflicts(namespace=request.namespace, status=_FOR_BULK, expired=False)
    resolver = resolver_of(caller, request.resolver, request.namespace)
    suggested = suggest(caller.memory, resolver, conflicts=waiting)
    return len(waiting), [each for each in suggested if each.confidence >= request.min_confidence]


def _fingerprint(picks: list[Suggestion]) -> str:
    return fingerprint(f"{s.conflict.conflict_id}{version_of(s.conflict)}{s.claim_id}" for s in picks)
