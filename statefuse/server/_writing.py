"""The writes of the JSON API. A docstring here is also the route's description."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import Commit, Snapshot, homes_of
from statefuse.materialize import Conflict, active_claims
from statefuse.ops import clean_topic
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller
from statefuse.server._problems import not_found
from statefuse.server._shapes import Written
from statefuse.session import session_of
from statefuse.upkeep import ErasureReport, Ops, selection_of
from statefuse.upkeep import erase as erase_selection
from statefuse.writes import Choice, Unset, target_of
from statefuse.writes import resolve as write_resolution


def _arguments(caller: Caller, request: shapes.Write) -> dict[str, Any]:
    """Return a request as the keywords of its call, once the token is found to have all that it names."""
    fields = msgspec.structs.asdict(request)
    namespace = caller.namespace("write", fields["namespace"]) if "namespace" in fields else None
    for field in "evidence_ids", "replaces":
        caller.check_known(fields.get(field), field)
    if validity := fields.get("validity"):
        fields["validity"] = validity.interval()
    return fields | {"idempotency_key": caller.scoped(request.idempotency_key, namespace)}


def _supplied(caller: Caller, op_id: str) -> Written:
    """Let a limited token cite what it has just written. A retry makes up for a crash before this."""
    store = caller.memory.store
    if notes := caller.access.supplying([bytes.fromhex(op_id)]):
        with store.transaction():
            store.write(Commit(notes=notes))
    return Written(op_id)


def add_source(caller: Caller, request: shapes.NewSource) -> Written:
    """Record who or what evidence comes from."""
    return _supplied(caller, caller.author.add_source(**_arguments(caller, request)))


def add_evidence(caller: Caller, request: shapes.NewEvidence) -> Written:
    """Record something that was seen, for claims to cite."""
    caller.check_known(None if request.source_id is None else [request.source_id], "source_id")
    return _supplied(caller, caller.author.add_evidence(**_arguments(caller, request)))


def add_claim(caller: Caller, request: shapes.NewClaim) -> Written:
    """State that a key has a value. It stands beside the key's other claims, and may conflict."""
    return Written(caller.author.add_claim(**_arguments(caller, request)))


def update_claim(caller: Caller, request: shapes.ClaimUpdate) -> Written:
    """Add a claim that replaces others. If they are in dispute, it must name them."""
    arguments = _arguments(caller, request)
    caller.require_readable(_active(caller, request) if request.replaces is None else request.replaces)
    return Written(caller.author.update_claim(**arguments))


def _active(caller: Caller, key: shapes.KeyedValue) -> list[str]:
    if caller.log.recalling.policy is None:
        return []
    topic = clean_topic(key.namespace, key.subject, key.predicate)
    return [claim.id.hex() for claim in active_claims(Snapshot(caller.memory.store).live([topic]))]


def retract_claim(caller: Caller, request: shapes.ClaimRetraction) -> Written:
    """Take a claim back for good. Given the id of a value retraction, withdraw that."""
    caller.check_known([request.claim_id], "claim_id")
    caller.require_readable([request.claim_id])
    key = caller.scoped(request.idempotency_key, caller.memory.op(request.claim_id).namespace)
    return Written(caller.author.retract_claim(request.claim_id, reason=request.reason, idempotency_key=key))


def retract_value(caller: Caller, request: shapes.ValueRetraction) -> Written:
    """Take back a key's claims of a value, also those to come from replicas that had not seen this."""
    arguments = _arguments(caller, request)
    caller.require_readable(_active(caller, request))
    return Written(caller.author.retract_value(**arguments))


def resolve(caller: Caller, request: shapes.Decision) -> Written:
    """Decide a conflict. A merge writes a claim, so it needs the write right too."""
    is_merge = request.value is not msgspec.UNSET
    if is_merge:
        caller.access.require("write")
    choice = Choice(
        request.select,
        request.value if is_merge else Unset.UNSET,
        request.outcome,
        request.context,
        request.validity and request.validity.interval(),
        request.reason,
        caller.access.identity,
        request.metadata,
        caller.scoped(request.idempotency_key),
    )
    writer = session_of(caller.author).writer
    find = partial(find_conflict, caller)
    target = target_of(writer.reading(), request.conflict_id, choice.key, find)
    caller.access.require("resolve", target.namespace)
    caller.require_readable(target.candidate_ids)
    with writer.together() as draft:
        return Written(write_resolution(draft, target, choice))


def find_conflict(caller: Caller, conflict_id: str) -> Conflict:
    """Return a conflict that the caller may know of."""
    with suppress(ValidationError):
        if caller.sees(conflict := caller.memory.conflict(conflict_id)) and caller.screen().conflict(
            conflict
        ):
            return conflict
    remedy = "a conflict's id changes with its candidates, so list them again"
    raise not_found("conflict_id", f"conflict {conflict_id}", remedy)


def erase(caller: Caller, request: shapes.EraseRequest) -> ErasureReport:
    """Remove claims, the ops that quote them and the evidence that only they cite. It cannot be undone."""
    namespace = None if request.namespace is None else caller.namespace("erase", request.namespace)
    selection = selection_of(namespace, request.subject, request.claim_ids, request.source)
    caller.check_known(request.claim_ids, "claim_ids")
    return erase_selection(
        session_of(caller.author).writer,
        msgspec.structs.replace(selection, find=partial(_erasable, caller, selection.find)),
        request.reason,
        request.dry_run,
        caller.scoped(request.idempotency_key, namespace),
        session_of(caller.memory).clock.now(),
        within=caller.access.namespaces,
    )


def _erasable(caller: Caller, find: Callable[[Snapshot], Ops], log: Snapshot) -> Ops:
    """Leave out of a selection what the token cannot see, and what other namespaces cite."""
    selected, namespaces = find(log), caller.access.namespaces
    if namespaces is None:
        return selected
    known = caller.access.known(log.store, selected)
    return {
        op_id: entry
        for op_id, entry in selected.items()
        if op_id in known and (entry.header.namespace or homes_of(log.store, [op_id]) <= namespaces)
    }
