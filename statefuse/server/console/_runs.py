"""Run streams: their list, one as a waterfall with its cost, and an event's data."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby

from statefuse.log import Backend
from statefuse.ops import Entry, parse_id, stream_of, stream_topic
from statefuse.ops.kinds import RUN_EVENT, preceding, run_event_of
from statefuse.runs import (
    CALLED,
    MODEL_CALL,
    TOKENS,
    PriceList,
    Totals,
    Tree,
    called_in,
    field_of,
    seq_of,
    totals_of,
    usage_of,
)
from statefuse.server._caller import Caller
from statefuse.server._problems import not_found
from statefuse.server._shapes import Json
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._branches import Branch, branches_of
from statefuse.server.console._rows import PAGE, brief, matching, page
from statefuse.session import position_of
from statefuse.values import MAX_BATCH_OPS, clean_name, parse_iso, to_datetime
from statefuse.wording import clipped

_NAME, _DATA = 200, 20_000


def runs(caller: Caller, query: shapes.RunsQuery) -> Json:
    """List a page of the streams that there are now, and count all that match."""
    view = caller.session.view()

    def rows(topics: list[str]) -> Iterator[Json]:
        for topic in topics:
            if heads := Tree(view.log, topic).heads():
                name = dict(zip(("namespace", "agent", "thread"), stream_of(topic), strict=True))
                latest = to_datetime(max(head.header.time for head in heads))
                yield {"name": name, "steps": max(map(seq_of, heads)), "lines": len(heads), "at": latest}

    topics = list(filter(matching(query.search), view.topics(RUN_EVENT)))
    return page(topics, query.offset, lambda some: list(rows(some)))


def run(caller: Caller, query: shapes.RunQuery) -> Json:
    """Give a page of a stream's events as they were at a point, and the usage of all of them."""
    session, prices = caller.session, caller.log.prices
    names = [clean_name(getattr(query, name), name) for name in ("namespace", "agent", "thread")]
    session.caller.require("read", names[0])
    if query.as_of is not None:
        session.caller.require_whole_log("read the timeline")
    view, topic = session.view(query.as_of, whole=False), stream_topic(*names)
    tree = Tree(view.log, topic)
    branches = branches_of(tree)
    rows = [(index, event) for index, branch in enumerate(branches) for event in branch.events]
    chosen = next((at for at, (_, event) in enumerate(rows) if event.id.hex() == query.event), None)
    latest = max(range(len(rows)), key=lambda at: rows[at][1].position, default=0)
    wanted = next(each for each in (query.offset, chosen, latest) if each is not None)
    offset = max(min(wanted, len(rows) - 1), 0) // PAGE * PAGE
    usage = usage_of(map(run_event_of, tree.own()), prices)
    return {
        "position": view.position if caller.access.namespaces is None else None,
        "total": len(rows),
        "offset": offset,
        "lines": len(tree.heads()),
        "is_branched": len(branches) > 1,
        "has_event": chosen is not None,
        "branches": [
            _heading(branches, index) | {"steps": [_step(event, prices) for _, event in on_page]}
            for index, on_page in groupby(rows[offset:][:PAGE], lambda row: row[0])
        ],
        "usage": usage.total,
        "by_model": _dearest(usage.by_model),
        "by_tool": _dearest(usage.by_tool),
        "is_later": not rows and bool(Tree(session.view().log, topic).heads()),
        **_neighbours([each for _, each in rows], chosen, topic),
    }


def event(caller: Caller, query: shapes.EventQuery) -> Json:
    """Give the start of an event's data, and the first position at which it could be read."""
    view = caller.session.view()
    entry = view.entry(parse_id(query.event_id, "event_id"), "event_id")
    if entry.header.kind != RUN_EVENT or entry.body is None:
        raise not_found("event_id", f"event {entry.id.hex()}", "it may have been erased")
    found = run_event_of(entry)
    text = json.dumps(found.data, ensure_ascii=False, indent=2)
    return {
        "event_id": found.event_id,
        "replica_id": found.replica_id,
        "recorded_at": found.recorded_at,
        "data": text[:_DATA],
        "more": max(len(text) - _DATA, 0),
        "attachment": None if found.attachment is None else len(found.attachment),
        "position": _end_of_batch(view.log.store, entry) if caller.access.namespaces is None else None,
    }


def _end_of_batch(store: Backend, entry: Entry) -> int:
    """A position inside a batch stands for the one before it, where the event would not be seen."""
    later = range(entry.position, min(entry.position + MAX_BATCH_OPS, store.head().position) + 1)
    if entry.header.batch is None:
        return later[0]
    return later[bisect_left(later, entry.position, key=lambda at: position_of(store, at, "event_id"))]


def _neighbours(events: list[Entry], chosen: int | None, topic: str) -> Json:
    """Name the steps before and after the chosen one, and the run's next failed call, going round."""
    before, after = (events, events) if chosen is None else (events[:chosen], events[chosen + 1 :])
    own = (run_event_of(each) for each in after + events if each.topic == topic)
    return {
        "previous": before[-1].id.hex() if before else None,
        "next": after[0].id.hex() if after else None,
        "failed": next((e.event_id for e in own if e.kind in CALLED and field_of(e.data, "error")), None),
    }


def _heading(branches: list[Branch], index: int) -> Json:
    events, parent, status = branches[index]
    return {
        "number": index + 1,
        "status": status,
        "thread": events[0].content().thread,
        "replica_id": events[-1].header.replica_id,
        "after": None if parent is None else [parent + 1, seq_of(branches[parent].events[-1])],
        "has_gap": parent is None and bool(preceding(events[0].header)),
    }


def _step(entry: Entry, prices: PriceList) -> Json:
    """`start` is in milliseconds since 1970. A call is recorded when it ends."""
    found = run_event_of(entry)
    data, is_call = found.data, found.kind in CALLED
    latency, error = field_of(data, "latency_ms"), field_of(data, "error")
    began = parse_iso(field_of(data, "started_at") or "")
    return {
        "event_id": found.event_id,
        "seq": found.seq,
        "kind": found.kind,
        "name": clipped(called_in(found), _NAME) if is_call else _gist(data),
        "start": began.timestamp() * 1000 if began else found.recorded_at.timestamp() * 1000 - (latency or 0),
        "latency_ms": latency,
        "error": error and clipped(error, _NAME),
        "tokens": [field_of(data, name) for name in TOKENS[:2]] if found.kind == MODEL_CALL else None,
        "usage": totals_of(found, prices) if is_call else None,
    }


def _gist(data: Json) -> str:
    said = data.get("content")
    return clipped(said, _NAME) if isinstance(said, str) else brief(data) if data else ""


def _dearest(by_name: dict[str, Totals]) -> Json:
    ranked = sorted(by_name.items(), key=lambda each: (-(each[1].cost or 0), -each[1].calls))
    return {"total": len(ranked), "rows": [[clipped(name, _NAME), totals] for name, totals in ranked]}
