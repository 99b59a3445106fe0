"""Sources: their records, what rests on one, and its retraction."""

from contextlib import suppress

from statefuse import review
from statefuse.errors import ValidationError
from statefuse.ops.kinds import CLAIM, claim_of
from statefuse.reads import SourceKey
from statefuse.review import reliabilities
from statefuse.server._caller import Caller
from statefuse.server._problems import not_found
from statefuse.server._shapes import Json
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._inbox import estimate_of
from statefuse.server.console._rows import changed, claim_rows, fingerprint, page
from statefuse.session import ReadView


def sources(caller: Caller, query: shapes.Scoped) -> Json:
    """List a page of the sources that have a part in a conflict, the most reliable first."""
    return page(reliabilities(estimate_of(caller, query.namespace)), query.offset)


def source(caller: Caller, query: shapes.SourceQuery) -> Json:
    """Give a source's record, and a page of the claims that rest on it at any depth."""
    view, key, graph = caller.session.view(), _key(query), _impact(caller, query)
    standings = {n.op_id: n.standing for n in graph.nodes if n.kind == CLAIM and n.key}
    derived = {edge.end for edge in graph.edges if edge.role == "derives"}

    def rows(ids: list[str]) -> list[Json]:
        return [
            row | {"standing": standings[row["claim_id"]], "is_derived": row["claim_id"] in derived}
            for row in _claims(view, ids)
        ]

    return {
        "source": key,
        "record": next((r for r in reliabilities(estimate_of(caller, None)) if r.source == key), None),
        "derived": len(derived & standings.keys()),
        "claims": page(list(standings), query.offset, rows),
    }


def preview_retraction(caller: Caller, query: shapes.SourceRetraction) -> Json:
    """Show a page of the claims that retracting a source would take, and count those that would stay."""
    plan, view = _plan(caller, query), caller.session.view()
    return {
        "claims": page(plan.retracted, query.offset, lambda ids: _claims(view, ids)),
        "kept": len(plan.kept),
        "preview": fingerprint(plan.retracted),
    }


def retract_source(caller: Caller, request: shapes.SourceRetraction) -> Json:
    """Retract the claims that were previewed."""
    with caller.session.transaction():
        if fingerprint((plan := _plan(caller, request)).retracted) != request.preview:
            raise changed()
        for claim_id in plan.retracted:
            caller.memory.retract_claim(claim_id, reason=request.reason)
    return {"retracted": len(plan.retracted)}


def _key(query: shapes.SourceQuery) -> SourceKey:
    return SourceKey(query.source_type, query.system, query.actor_id)


def _impact(caller: Caller, query: shapes.SourceQuery) -> review.Provenance:
    """A source has no namespace, so one with no claim of the caller's is as one that is absent."""
    caller.session.caller.require("read")
    with suppress(ValidationError):
        graph = review.impact(caller.memory, source=_key(query))
        if any(node.key for node in graph.nodes):
            return graph
    raise not_found("source", "claim from it", "check its name")


def _plan(caller: Caller, query: shapes.SourceRetraction) -> review.SourceRetraction:
    caller.session.caller.require("read")
    with suppress(ValidationError):
        return review.retract_source(caller.memory, _key(query), shared=query.shared, dry_run=True)
    return review.SourceRetraction([], [])


def _claims(view: ReadView, ids: list[str]) -> list[Json]:
    held = {each.id.hex(): each for each in view.log.entries(list(map(bytes.fromhex, ids))) if each.body}
    return claim_rows(view, [claim_of(held[each]) for each in ids if each in held])
