"""The overview, the inbox, and one conflict with its advice."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from statefuse.materialize import Conflict, ConflictClass
from statefuse.ops import SEPARATOR
from statefuse.ops.kinds import Claim, scope_of
from statefuse.reads import IndexView, Query, build_query
from statefuse.review import (
    BUILT_IN,
    Case,
    Estimate,
    Reliability,
    Resolver,
    Side,
    cases_of,
    decision_text,
    estimate_for,
    most_informative,
    reliabilities,
    suggestion_for,
    version_of,
)
from statefuse.server._caller import Caller
from statefuse.server._problems import Refusal
from statefuse.server._reading import get_status
from statefuse.server._shapes import Json, NoQuery, StatusQuery
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._shapes import PAGE, row_of, told_apart
from statefuse.session import session_of
from statefuse.trust import Scope
from statefuse.wording import clipped

_SIDES, _SOURCES, _CLAIMS, _LONGEST = 60, 100, 20, 2_000


def overview(caller: Caller, _: NoQuery) -> Json:
    """Say who is here, and what there is to review. Peers and the quarantine are for the root token."""
    memory, is_root = caller.memory, caller.token is None
    waiting = _listed(caller, session_of(memory).reader.view(), build_query(None, None, None, None, None), "")
    return {
        "identity": caller.access.identity,
        "rights": sorted(caller.access.rights),
        "limited": caller.access.namespaces is not None,
        "figures": memory.status() if is_root else get_status(caller, StatusQuery()),
        "namespaces": Counter(namespace for namespace, _ in waiting).most_common(500),
        "quarantine": memory.quarantine()[:PAGE] if is_root else None,
    }


def inbox(caller: Caller, query: shapes.InboxQuery) -> Json:
    """List a page of conflicts, and count all that match."""
    reader = session_of(caller.memory).reader
    wanted = build_query(query.namespace, None, query.status, None, None)
    ids = [conflict_id for _, conflict_id in _listed(caller, reader.view(), wanted, query.search)]
    if query.source:
        polls = estimate_of(caller, query.namespace).polls
        theirs = {p.conflict_id for p in polls if any(s.is_called(query.source) for v in p.voters for s in v)}
        ids = [each for each in ids if each in theirs]
    page = ids[query.offset : query.offset + PAGE]
    if query.order == "informative":
        matching = set(ids)
        ranked = (each for each in most_informative(estimate_of(caller, query.namespace)) if each in matching)
        page = list(dict.fromkeys([*islice(ranked, query.offset + PAGE), *ids]))[query.offset :][:PAGE]
    found = reader.conflicts_by_id(set(page))
    return {"total": len(ids), "rows": [row_of(found[each]) for each in page if each in found]}


def case(caller: Caller, query: shapes.CaseQuery) -> Json:
    """Lay out a conflict's sides, those of most sources first. It does not wait for an estimate."""
    laid_out = _case(caller, query.conflict_id)
    conflict = laid_out.conflict
    sides = sorted(laid_out.sides, key=lambda side: -len(side.sources))
    values = told_apart((side.value for side in sides[:_SIDES]), _LONGEST)
    return {
        "conflict_id": conflict.conflict_id,
        "version": version_of(conflict),
        "key": conflict.key,
        "status": conflict.status,
        "kind": f"{conflict.conflict_class}, {conflict.conflict_subclass}",
        "reason": conflict.reason,
        "detected": conflict.conflict_class is ConflictClass.EXECUTION,
        "decisions": list(map(decision_text, conflict.resolutions)),
        "sides": [_side(laid_out, side, value) for side, value in zip(sides, values, strict=False)],
        "more": len(sides[_SIDES:]),
    }


def advice(caller: Caller, query: shapes.CaseQuery) -> Json:
    """Give a resolver's suggestion for a conflict, and the record of each of its sources."""
    laid_out, estimate = _case(caller, query.conflict_id), estimate_of(caller, query.namespace)
    suggestion = suggestion_for(caller.memory, resolver_of(caller, query.resolver, query.namespace), laid_out)
    records = {}
    for source in (source for side in laid_out.sides for source in side.sources[:_SOURCES]):
        tally = estimate.records.by_source.get(source)
        accuracy = estimate.records.accuracy(source, laid_out.conflict.key.predicate)
        records[str(source)] = [accuracy, round(tally.right), tally.reviewed] if tally else [accuracy, 0, 0]
    if suggestion is None:
        return {"suggestion": None, "records": records}
    side = next(s for s in laid_out.sides if any(c.claim_id == suggestion.claim_id for c in s.claims))
    pick = {"side": side.claims[0].claim_id, "claim_id": suggestion.claim_id}
    return {
        "suggestion": pick | {"confidence": suggestion.confidence, "reason": suggestion.reason},
        "records": records,
    }


def sources(caller: Caller, query: shapes.SourcesQuery) -> Json:
    """List a page of sources, the most reliable first."""
    described = reliabilities(estimate_of(caller, query.namespace))
    return {"total": len(described), "rows": described[query.offset : query.offset + PAGE]}


def scope_for(caller: Caller, namespace: str | None) -> Scope:
    """Return the namespaces that a request is about. A limited token learns nothing from others."""
    return caller.access.namespaces if namespace is None else frozenset({caller.namespace("read", namespace)})


def estimate_of(caller: Caller, namespace: str | None) -> Estimate:
    """Return the estimate of reliability within a request's scope."""
    return estimate_for(caller.memory, scope_for(caller, namespace))


def resolver_of(caller: Caller, name: str, namespace: str | None) -> Resolver:
    """Return one of the resolvers that need no options."""
    return Reliability(estimate_of(caller, namespace)) if name == Reliability.name else BUILT_IN[name]()


def current(caller: Caller, conflict_id: str) -> Conflict:
    """Return a conflict, or the one error for what has changed and what is not the token's to see."""
    conflict = session_of(caller.memory).reader.conflicts_by_id({conflict_id}).get(conflict_id)
    if conflict is None or not caller.sees(conflict):
        raise changed()
    return conflict


def changed() -> Refusal:
    """Return the error for a decision on something that is no longer as it was shown."""
    return Refusal(409, "changed", "it has changed since it was shown", "look at it again")


def _listed(caller: Caller, view: IndexView, query: Query, search: str) -> Iterator[tuple[str, str]]:
    """Yield the namespace and id of each conflict that matches, from the index alone."""
    scope, words = scope_for(caller, query.namespace), search.casefold().replace("/", " ").split()
    for namespace in [None] if scope is None else sorted(scope):
        for topic, conflict_id in view.indexed(replace(query, namespace=namespace)):
            if all(word in topic.casefold() for word in words):
                yield topic.partition(SEPARATOR)[0], conflict_id
    for each in view.detected:
        keys = (str(claim.key).casefold() for claim in each.candidates)
        if (
            query.allows(view.log, view.rules, each)
            and caller.sees(each)
            and any(all(w in k for w in words) for k in keys)
        ):
            yield each.key.namespace, each.conflict_id


def _case(caller: Caller, conflict_id: str) -> Case:
    return next(cases_of(caller.memory, [current(caller, conflict_id)]))


def _side(case: Case, side: Side, value: str) -> dict[str, Any]:
    conflict, ids = case.conflict, {claim.claim_id for claim in side.claims}
    verdicts = [
        word for word in ("kept", "rejected") if any(ids & {*getattr(r, word)} for r in conflict.resolutions)
    ]
    # The claim that applies most widely settles most.
    widest = min(side.claims, key=lambda claim: len(scope_of(claim)))
    quoted_first = sorted(
        side.claims, key=lambda c: not any(each.content for each in case.evidence[c.claim_id])
    )
    return {
        "side": side.claims[0].claim_id,
        "claim_id": widest.claim_id,
        "value": value,
        "key": widest.key if conflict.conflict_class is ConflictClass.EXECUTION else None,
        "scope": scope_of(widest),
        "verdicts": verdicts,
        "sources": [[str(each), each.name] for each in side.sources[:_SOURCES]],
        "source_count": len(side.sources),
        "claims": [_claim(case, claim) for claim in quoted_first[:_CLAIMS]],
        "claim_count": len(side.claims),
    }


def _claim(case: Case, claim: Claim) -> dict[str, Any]:
    evidence = case.evidence[claim.claim_id][:3]
    return {
        "claim_id": claim.claim_id,
        "by": [source.name for source in case.sources[claim.claim_id][:3]],
        "recorded_at": claim.recorded_at,
        "confidence": claim.confidence,
        "evidence": [[clipped(e.pointer, 200), e.content and clipped(e.content, _LONGEST)] for e in evidence],
    }
