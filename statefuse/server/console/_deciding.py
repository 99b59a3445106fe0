"""Decisions one at a time, in bulk, and taken back. Their author is the token's identity."""

from hashlib import sha256
from itertools import chain
from typing import Any

from statefuse.errors import ValidationError
from statefuse.materialize import Conflict
from statefuse.ops import Outcome
from statefuse.ops.kinds import Resolution
from statefuse.review import Suggestion, apply_suggestions, suggest, take_back, typed_value, undo, version_of
from statefuse.server._caller import Caller
from statefuse.server._problems import not_found
from statefuse.server._shapes import Json
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._inbox import changed, current, resolver_of, scope_for

_SAMPLE = 12


def decide(caller: Caller, request: shapes.Verdict) -> Json:
    """Resolve a conflict, if it is as it was shown. A new value is a claim, and needs the write right."""
    conflict = _as_shown(caller, request)
    keywords: dict[str, Any] = {"select": request.select, "outcome": request.outcome}
    if request.typed is not None:
        caller.access.require("write")
        keywords["value"] = typed_value(caller.memory, conflict, request.typed)
    try:
        made = caller.reviewer.resolve(
            conflict, reason=request.reason, actor_id=caller.access.identity, **keywords
        )
    except ValidationError as error:
        if error.field != "select" or not error.problem.startswith("would leave"):
            raise
        return {"unsettled": error.problem.rpartition(";")[0]}  # The page asks for the next side.
    return {"resolution_id": made}


def retract(caller: Caller, request: shapes.Retract) -> Json:
    """Retract one of a conflict's claims, if the conflict is as it was shown."""
    if all(claim.claim_id != request.claim_id for claim in _as_shown(caller, request).candidates):
        raise not_found("claim_id", "such candidate")
    return {"retraction_id": caller.author.retract_claim(request.claim_id, reason=request.reason)}


def take_back_decision(caller: Caller, request: shapes.Undo) -> Json:
    """Reopen what one resolution decided, or one run of suggestions."""
    memory, actor = caller.reviewer, caller.access.identity
    caller.access.require("read")
    if request.run_id is not None:
        namespaces = [None] if caller.access.namespaces is None else sorted(caller.access.namespaces)
        return {
            "undone": sum(
                undo(memory, request.run_id, namespace=n, actor_id=actor).applied for n in namespaces
            )
        }
    caller.check_known([request.resolution_id or ""], "resolution_id")
    if not isinstance(resolution := memory.op(request.resolution_id or "").record, Resolution):
        raise not_found("resolution_id", "such resolution")
    if resolution.outcome is Outcome.MERGE:
        caller.access.require("write")
    try:
        return {"conflict_id": take_back(memory, resolution, actor, caller.sees)}
    except ValidationError:
        raise changed() from None


def preview(caller: Caller, request: shapes.Bulk) -> Json:
    """Count the suggestions that are confident enough, and show the least sure of them."""
    waiting, picks = _picks(caller, request)
    least_sure = sorted(picks, key=lambda each: each.confidence)[:_SAMPLE]
    return {
        "waiting": waiting,
        "accepted": len(picks),
        "preview": _fingerprint(picks),
        "sample": [[s.conflict.key, shapes.brief(s.value), s.confidence, s.reason] for s in least_sure],
    }


def accept(caller: Caller, request: shapes.Bulk) -> Json:
    """Apply the suggestions that were previewed."""
    caller.access.require("read")
    _, picks = _picks(caller, request)
    if _fingerprint(picks) != request.preview:
        raise changed()
    report = apply_suggestions(caller.reviewer, picks, actor_id=caller.access.identity)
    return {"applied": report.applied, "skipped": len(report.skipped), "run_id": report.run_id}


def _as_shown(caller: Caller, request: shapes.Verdict | shapes.Retract) -> Conflict:
    caller.access.require("read")
    if version_of(conflict := current(caller, request.conflict_id)) != request.version:
        raise changed()
    return conflict


def _picks(caller: Caller, request: shapes.Bulk) -> tuple[int, list[Suggestion]]:
    memory, scope = caller.memory, scope_for(caller, request.namespace)
    lists = (memory.conflicts(namespace=each) for each in ([None] if scope is None else sorted(scope)))
    waiting = list(filter(caller.sees, dict.fromkeys(chain.from_iterable(lists))))
    suggested = suggest(memory, resolver_of(caller, request.resolver, request.namespace), conflicts=waiting)
    return len(waiting), [each for each in suggested if each.confidence >= request.min_confidence]


def _fingerprint(picks: list[Suggestion]) -> str:
    named = (f"{each.conflict.conflict_id}{version_of(each.conflict)}{each.claim_id}" for each in picks)
    return sha256("".join(named).encode()).hexdigest()
