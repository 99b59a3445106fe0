"""A key's history, a claim's provenance, and the log's past."""

from itertools import islice

from statefuse.errors import AccessError
from statefuse.history import document_lines
from statefuse.log import topics_under
from statefuse.materialize import EVERYWHERE
from statefuse.ops import SEPARATOR, clean_topic, topic_prefix
from statefuse.ops.kinds import Claim
from statefuse.reads import answer_of, build_query
from statefuse.review import Provenance, Walker
from statefuse.server._caller import Caller
from statefuse.server._shapes import Json, KeyQuery, NoQuery
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._shapes import PAGE, brief, op_row, row_of
from statefuse.session import position_of, session_of

_NODES, _OPS, _KEYS_READ, _KEYS_SEARCHED = 150, 500, 2_000, 200_000


def history(caller: Caller, query: KeyQuery) -> Json:
    """Give a key's answer at all times, and its last ops, newest first."""
    key = caller.namespace("read", query.namespace), query.subject, query.predicate
    view, ops = caller.session.view(), caller.memory.history(*key)
    answer = answer_of(view.log, view.rules, next(view.folds([clean_topic(*key)])), None, EVERYWHERE)
    return {
        "answer": row_of(answer),
        "conflicts": list(map(row_of, answer.conflicts)),
        "active": [claim.claim_id for claim in answer.claims[-_OPS:]],
        "ops": list(map(op_row, ops[: -_OPS - 1 : -1])),
        "total": len(ops),
    }


def graph(caller: Caller, query: shapes.GraphQuery) -> Provenance:
    """Walk from a claim, within the token's namespaces."""
    caller.check_known([query.claim_id], "claim_id")
    walker = Walker(caller.memory, caller.session.view().log)
    step = walker.grounds if query.direction == "why" else walker.dependents
    return walker.walk([walker.claim(query.claim_id)], step, _NODES)


def timeline(caller: Caller, _: NoQuery) -> Json:
    """Give the length of the log, and its last tags."""
    require_whole_log(caller)
    return {"position": caller.memory.store.head().position, "tags": caller.memory.tags()[-PAGE:]}


def past(caller: Caller, query: shapes.PastQuery) -> Json:
    """Give the first answers and conflicts that match as they were at a point, and the ops that led there."""
    require_whole_log(caller)
    memory, wanted = caller.memory, build_query(query.namespace, None, None, None, None)
    position = position_of(memory.store, query.as_of, "as_of")
    figures = memory.status(as_of=position)
    view, words = (
        session_of(memory).reader.view(position=position),
        query.search.casefold().replace("/", " ").split(),
    )

    def matches(topic: str) -> bool:
        return SEPARATOR * 2 not in topic and all(word in topic.casefold() for word in words)

    topics = islice(
        topics_under(memory.store, topic_prefix(*filter(None, [wanted.namespace]))), _KEYS_SEARCHED
    )
    folds = (fold for fold in view.folds(islice(filter(matches, topics), _KEYS_READ)) if fold.spans)
    answers = (answer_of(view.log, view.rules, fold, None, EVERYWHERE) for fold in islice(folds, PAGE))
    conflicts = list(view.load(islice((each for each in view.indexed(wanted) if matches(each[0])), PAGE)))
    conflicts += (
        c for c in view.detected if wanted.allows(view.log, view.rules, c) and matches(SEPARATOR.join(c.key))
    )
    recent = memory.log(as_of=position, limit=8)
    return {
        "position": position,
        "arrived_at": recent[0].arrived_at if recent else None,
        "claims": figures.claims,
        "waiting": figures.conflicts,
        "answers": list(map(row_of, answers)),
        "conflicts": list(map(row_of, conflicts[:PAGE])),
        "ops": [[each.position, op_row(each.op)] for each in recent],
    }


def diff(caller: Caller, query: shapes.DiffQuery) -> Json:
    """Give the size and the first entries of each part of a diff."""
    require_whole_log(caller)
    changes = caller.memory.diff(query.before, query.after, namespace=query.namespace)

    def claim_row(claim: Claim) -> object:
        return [claim.key, brief(claim.value), claim.replica_id, claim.claim_id]

    shown: dict[str, list[object]] = {
        "answers": [[row_of(each.before), row_of(each.after)] for each in changes.answers[:PAGE]],
        "documents": [document_lines(each, 200) for each in changes.documents[:PAGE]],
    }
    for part in "added", "replaced", "retracted", "conflicts_opened", "conflicts_closed":
        shown[part] = [
            claim_row(e) if isinstance(e, Claim) else row_of(e) for e in getattr(changes, part)[:PAGE]
        ]
    parts = {part: {"total": len(getattr(changes, part)), "rows": rows} for part, rows in shown.items()}
    return {"before": changes.before, "after": changes.after, **parts}


def require_whole_log(caller: Caller) -> None:
    """Refuse a token that is limited to some namespaces."""
    if caller.access.namespaces is not None:  # Positions and tags would show what happens in the others.
        raise AccessError("a token that is limited to some namespaces may not read the timeline")
