"""The overview, the inbox, and one conflict with its advice."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from statefuse.errors import NotFoundError
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus
from statefuse.ops import parse_id, topic_key
from statefuse.ops.kinds import scope_of
from statefuse.reads import Query, build_query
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
    suggestion_for,
    version_of,
)
from statefuse.server._caller import Caller
from statefuse.server._reading import get_status
from statefuse.server._shapes import Json, StatusQuery
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._rows import (
    LONGEST,
    PAGE,
    brief,
    changed,
    claim_rows,
    matching,
    page,
    row_of,
    stated,
    told_apart,
)
from statefuse.session import ReadView

_CLAIMS = 20
_MOST_DATED = 2_000  # Only its claims tell whether a conflict has expired, and the overview must be quick.
# The ids of the conflicts in which no claim ends. An id changes with its claims, so each is read once.
_endless: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()


def overview(caller: Caller, query: shapes.Paged) -> Json:
    """Say who is here, and what there is to review. Peers and the quarantine are for the root token."""
    memory, is_root = caller.memory, caller.token is None
    waiting = caller.session.view().conflict_topics(build_query(None, None, None, None, None))
    figures = memory.status() if is_root else get_status(caller, StatusQuery())
    expired = _expired_among(caller, set(waiting)) if len(waiting) <= _MOST_DATED else []
    count, by_status = figures.conflicts - len(expired), dict(figures.conflicts_by_status)
    for conflict in expired:
        del waiting[conflict.conflict_id]
        by_status[conflict.status] -= 1
    return {
        "identity": caller.access.identity,
        "rights": sorted(caller.access.rights),
        "limited": caller.access.namespaces is not None,
        "figures": replace(figures, conflicts=count, conflicts_by_status=by_status),
        "expired": len(expired),
        "namespaces": Counter(topic_key(topics[0]).namespace for topics in waiting.values()).most_common(),
        "quarantine": page(memory.quarantine(), query.offset)["rows"] if is_root else None,
    }


def inbox(caller: Caller, query: shapes.InboxQuery) -> Json:
    """List a page of conflicts, and count all that match. The expired are only found as far as that page."""
    view, matches = caller.session.view(), matching(query.search)
    listed = view.conflict_topics(build_query(query.namespace, None, query.status, None, None))
    ids = [conflict_id for conflict_id, topics in listed.items() if any(map(matches, topics))]
    if query.source:
        polls = estimate_of(caller, query.namespace).polls
        theirs = {p.conflict_id for p in polls if any(s.is_called(query.source) for v in p.voters for s in v)}
        ids = [each for each in ids if each in theirs]
    found = _in_order(caller, query, ids)
    expired: list[Conflict] = []

    def listed_now() -> Iterator[Conflict]:
        for some in iter(lambda: list(islice(found, PAGE + 1)), []):
            conflicts = view.conflicts_by_id(set(some))
            for each in filter(None, map(conflicts.get, some)):
                if query.expired or not _is_expired(caller, each):
                    yield each
                else:
                    expired.append(each)

    rows = list(map(row_of, page(listed_now(), query.offset)["rows"]))
    return {"total": len(ids) - len(expired), "rows": rows, "expired": len(expired)}


def case(caller: Caller, query: shapes.CaseQuery) -> Json:
    """Lay out a page of a conflict's sides, those of most sources first. It does not wait for an estimate."""
    view, laid_out = caller.session.view(), _case(caller, query)
    conflict = laid_out.conflict
    sides = sorted(laid_out.sides, key=lambda side: -len(side.sources))
    texts = told_apart((side.value for side in sides), LONGEST)
    shown = list(zip(sides, texts, strict=True))[query.offset :][:PAGE]
    return row_of(conflict) | {
        "version": version_of(conflict),
        "kind": f"{conflict.conflict_class}, {conflict.conflict_subclass}",
        "reason": conflict.reason,
        "detected": conflict.conflict_class is ConflictClass.EXECUTION,
        "decisions": list(map(decision_text, conflict.resolutions)),
        "sides": [_side(view, laid_out, side, text) for side, text in shown],
        "offset": query.offset,
        "total": len(sides),
    }


def advice(caller: Caller, query: shapes.CaseQuery) -> Json:
    """Give the record of each of a conflict's sources, and a resolver's suggestion if it needs review."""
    laid_out, estimate = _case(caller, query), estimate_of(caller, query.namespace)
    records = {}
    for source in (source for side in laid_out.sides for source in side.sources):
        tally = estimate.records.by_source.get(source)
        accuracy = estimate.records.accuracy(source, laid_out.conflict.key.predicate)
        records[str(source)] = [accuracy, round(tally.right), tally.reviewed] if tally else [accuracy, 0, 0]
    resolver = resolver_of(caller, query.resolver, query.namespace)
    is_waiting = laid_out.conflict.status is not ConflictStatus.RESOLVED
    if not is_waiting or (suggestion := suggestion_for(caller.memory, resolver, laid_out)) is None:
        return {"suggestion": None, "records": records}
    side = next(s for s in laid_out.sides if any(c.claim_id == suggestion.claim_id for c in s.claims))
    pick = {"side": side.claims[0].claim_id, "claim_id": suggestion.claim_id, "value": brief(side.value)}
    return {
        "suggestion": pick | {"confidence": suggestion.confidence, "reason": suggestion.reason},
        "records": records,
    }


def estimate_of(caller: Caller, namespace: str | None) -> Estimate:
    """Return the estimate of reliability in one namespace, or in all of the caller's."""
    return estimate_for(caller.memory, None if namespace is None else frozenset({namespace}))


def resolver_of(caller: Caller, name: str, namespace: str | None) -> Resolver:
    """Return one of the resolvers that need no options."""
    return Reliability(estimate_of(caller, namespace)) if name == Reliability.name else BUILT_IN[name]()


def current(view: ReadView, conflict_id: str, near: str | None = None) -> Conflict:
    """Return a conflict, or else the one that its claim `near` leads to. One that is hidden has `changed`."""
    conflict = view.conflicts_by_id({conflict_id}).get(conflict_id) or (near and conflict_near(view, near))
    if not conflict:
        raise changed()
    return conflict


def conflict_near(view: ReadView, claim_id: str) -> Conflict | None:
    """Return the conflict that has a claim, or failing that another on its key."""
    with suppress(NotFoundError):
        if topic := view.entry(parse_id(claim_id, "near"), "near").topic:
            key = topic_key(view.rules.home(topic))
            found = [
                each
                for each in view.conflicts(Query(key.namespace, key.subject))
                if each.key == key or any(claim.claim_id == claim_id for claim in each.candidates)
            ]
            return max(found, key=lambda c: claim_id in (e.claim_id for e in c.candidates), default=None)
    return None


def _in_order(caller: Caller, query: shapes.InboxQuery, ids: list[str]) -> Iterator[str]:
    left = dict.fromkeys(ids, True)
    if query.order == "informative":
        yield from (
            each for each in most_informative(estimate_of(caller, query.namespace)) if left.pop(each, False)
        )
    yield from left


def _expired_among(caller: Caller, ids: set[str]) -> list[Conflict]:
    reader = caller.session.reader
    known = ids & _endless.get(reader, set())
    read = caller.session.view().conflicts_by_id(ids - known).values()
    _endless[reader] = known | {each.conflict_id for each in read if not _has_an_end(each)}
    return [each for each in read if _is_expired(caller, each)]


def _has_an_end(conflict: Conflict) -> bool:
    return any(claim.validity.valid_until is not None for claim in conflict.candidates)


def _is_expired(caller: Caller, conflict: Conflict) -> bool:
    if not _has_an_end(conflict):
        return False
    namespace, subject, _ = conflict.key
    lasting = caller.memory.conflicts(
        namespace=namespace, subject=subject, status=conflict.status, expired=False
    )
    return all(each.conflict_id != conflict.conflict_id for each in lasting)


def _case(caller: Caller, query: shapes.CaseQuery) -> Case:
    return next(cases_of(caller.memory, [current(caller.session.view(), query.conflict_id, query.near)]))


def _side(view: ReadView, case: Case, side: Side, text: str) -> Json:
    ids, resolutions = {claim.claim_id for claim in side.claims}, case.conflict.resolutions
    verdicts = [word for word in ("kept", "rejected") if any(ids & {*getattr(r, word)} for r in resolutions)]
    # The claim that applies most widely settles most.
    widest = min(side.claims, key=lambda claim: len(scope_of(claim)))
    quoted_first = sorted(side.claims, key=lambda c: not any(e.content for e in case.evidence[c.claim_id]))
    return stated(widest, text) | {
        "side": side.claims[0].claim_id,
        "verdicts": verdicts,
        "sources": side.sources,
        "claims": claim_rows(view, quoted_first[:_CLAIMS]),
        "claim_count": len(side.claims),
    }
