"""The inbox's suspects: their list, one with what confirming it would do, and the verdict."""

from statefuse import review
from statefuse.materialize import Answer
from statefuse.server._caller import Caller
from statefuse.server._shapes import Json
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._rows import changed, claim_rows, fingerprint, page, row_of
from statefuse.suspects import Suspect, merge_clashes


def suspects(caller: Caller, query: shapes.Scoped) -> Json:
    """List a page of suspects, the likeliest first. No model is asked."""
    found = review.suspects(caller.memory, namespace=query.namespace)
    return page(found, query.offset, lambda some: list(map(suspect_row, some)))


def suspect(caller: Caller, query: shapes.SuspectQuery) -> Json:
    """Show a suspect's sides with their claims, and a page of the keys that its merge would dispute."""
    view, (found, clashes, version) = caller.session.view(), _read(caller, query)
    sides = [[claim] for claim in found.claims]
    if (part := found.kind) == "subject" or part == "predicate":
        spellings = (view.rules.names(found.namespace).of(part, name) for name in found.names)
        sides = [[c for c in found.claims if getattr(c.key, part) in each] for each in spellings]
    return suspect_row(found) | {
        "version": version,
        "sides": [claim_rows(view, claims) for claims in sides],
        "clashes": page(clashes, query.offset, lambda some: [list(map(row_of, pair)) for pair in some]),
    }


def judge(caller: Caller, request: shapes.SuspectVerdict) -> Json:
    """Confirm or dismiss a suspect, if it is as it was shown. The reply is the request that undoes it."""
    found, _, version = _read(caller, request)
    if version != request.version:
        raise changed()
    if not request.is_right:
        return {"resolution_id": review.dismiss(caller.memory, [found], reason=request.reason)[0]}
    report = review.confirm(caller.memory, [found], reason=request.reason)
    if not report.applied:
        raise changed()
    return {"run_id": report.run_id}


def suspect_row(found: Suspect) -> Json:
    """Show a suspect in a list."""
    return {name: getattr(found, name) for name in found.__struct_fields__ if name != "claims"}


def _read(caller: Caller, query: shapes.SuspectQuery) -> tuple[Suspect, list[tuple[Answer, Answer]], str]:
    listed = review.suspects(caller.memory, namespace=query.namespace)
    if (found := next((each for each in listed if each.suspect_id == query.suspect_id), None)) is None:
        raise changed()
    clashes = []
    if (part := found.kind) == "subject" or part == "predicate":
        clashes = merge_clashes(caller.memory, found.namespace, part, found.names)
    shown = [*found.claims, *(claim for pair in clashes for answer in pair for claim in answer.claims)]
    return found, clashes, fingerprint(claim.claim_id for claim in shown)
