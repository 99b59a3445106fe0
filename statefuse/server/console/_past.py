"""The log's past, and the difference between two points or two branches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from statefuse.history import document_lines
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, key_topic
from statefuse.reads import build_query
from statefuse.server._caller import Caller
from statefuse.server._problems import not_found
from statefuse.server._shapes import Json, NoQuery
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._browsing import Reading
from statefuse.server.console._rows import PAGE, answer_row, claim_rows, matching, op_row, page, row_of
from statefuse.session import ReadView, session_of
from statefuse.values import canonical, to_datetime

Part = tuple[Iterable[Any], Callable[[list[Any]], Sequence[object]]]


def timeline(caller: Caller, _: NoQuery) -> Json:
    """Give the length of the log, its tags and its branches."""
    caller.session.caller.require_whole_log("read the timeline")
    memory = caller.memory
    return {"position": caller.session.view().position, "tags": memory.tags(), "branches": memory.branches()}


def past(caller: Caller, query: shapes.PastQuery) -> Json:
    """Give a page each of the answers and conflicts that match at a point, and of the ops that led there."""
    caller.session.caller.require_whole_log("read the timeline")
    reading, memory, matches = Reading(caller, query), caller.memory, matching(query.search)
    view, wanted = reading.view, build_query(query.namespace, None, None, None, None)
    keys = filter(matches, view.keys(*filter(None, [wanted.namespace])))
    conflicts = (
        each
        for each in view.conflicts(wanted)
        if any(matches(str(c.key)) for c in each.candidates) and not reading.is_lost(key_topic(*each.key))
    )
    log = memory.log(as_of=view.position, limit=PAGE + 1 + (query.offset if query.part == "ops" else 0))
    pages = _pages(
        query,
        answers=(reading.known(keys), reading.rows),
        conflicts=(conflicts, _each(row_of)),
        ops=(iter(log), _each(lambda entry: [entry.position, op_row(entry.op)])),
    )
    figures = memory.status(as_of=view.position) if reading.is_whole else None
    return {
        "when": reading.when(),
        "position": view.position,
        "claims": figures and figures.claims,
        "waiting": figures and figures.conflicts,
        "totals": {name: each["total"] for name, each in pages.items()},
        **{name: each["rows"] for name, each in pages.items()},
    }


def diff(caller: Caller, query: shapes.DiffQuery) -> Json:
    """Give a page of each part of a diff. Its answers are those of `get` on each side, at one time.

    Between two branches, the other parts are what merging the second into the first would change.
    """
    caller.session.caller.require_whole_log("read the timeline")
    memory, is_across = caller.memory, query.before_branch != query.after_branch
    bases = {each.name: each.position for each in memory.branches()}
    if not {query.before_branch, query.after_branch} <= {None, *bases}:
        raise not_found("branch", "such branch", "check its name")
    left, right = (memory.branch(n) if n else memory for n in (query.before_branch, query.after_branch))
    time = to_datetime(caller.session.view(valid_at=query.valid_at).time)
    options: Json = {"namespace": query.namespace, "valid_at": time}
    if is_across:
        base = min(bases[name] for name in (query.before_branch, query.after_branch) if name)
        changes, views = left.diff(peer=right, **options), [_view(each, None, time) for each in (left, right)]
        touched = sorted({each.key for side in (left, right) for each in side.diff(base, **options).answers})
        keys = [key for key in touched if _gist(views[0], key) != _gist(views[1], key)]
    else:
        changes = left.diff(*(None if at == "now" else at for at in (query.before, query.after)), **options)
        views = [_view(left, at, time) for at in (changes.before, changes.after)]
        keys = [each.key for each in changes.answers]

    def both(key: ClaimKey) -> list[Json]:
        topic = key_topic(*key)
        values = [value for view in views for value in view.get(topic).values]
        return [answer_row(view, next(view.folds([topic])), beside=values) for view in views]

    pages = _pages(
        query,
        answers=(keys, _each(both)),
        conflicts_opened=(changes.conflicts_opened, _each(row_of)),
        conflicts_closed=(changes.conflicts_closed, _each(row_of)),
        documents=(changes.documents, _each(lambda each: document_lines(each, None))),
        added=(changes.added, lambda some: claim_rows(views[1], some)),
        replaced=(changes.replaced, lambda some: claim_rows(views[0], some)),
        retracted=(changes.retracted, lambda some: claim_rows(views[0], some)),
    )
    return {
        "before": changes.before,
        "after": changes.after,
        "valid_at": time,
        "is_across": is_across,
        **pages,
    }


def _view(memory: Memory, position: int | None, time: Any) -> ReadView:
    return session_of(memory).view(position, valid_at=time, whole=False)  # `diff` has checked that it is.


def _gist(view: ReadView, key: ClaimKey) -> object:
    answer = view.get(key_topic(*key))
    return answer.status, set(map(canonical, answer.values))


def _each(show: Callable[[Any], object]) -> Callable[[list[Any]], list[object]]:
    return lambda some: list(map(show, some))


def _pages(query: shapes.PastQuery | shapes.DiffQuery, **parts: Part) -> dict[str, Json]:
    return {
        name: page(items, query.offset if name == query.part else 0, show)
        for name, (items, show) in parts.items()
    }
