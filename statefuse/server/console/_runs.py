"""Run streams: their list, one as a waterfall with its cost, and an event's data."""

import json
from bisect import bisect_left, bisect_right
from itertools import groupby

from statefuse.log import Backend, Snapshot, topics_under
from statefuse.ops import Entry, parse_id, stream_of, stream_topic, topic_prefix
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
from statefuse.server.console._shapes import PAGE, brief
from statefuse.server.console._tracing import require_whole_log
from statefuse.session import position_of
from statefuse.values import MAX_BATCH_OPS, clean_name, parse_iso, to_datetime
from statefuse.wording import clipped

_NAME, _DATA = 200, 20_000


def runs(caller: Caller, query: shapes.RunsQuery) -> Json:
    """List a page of the streams that there are now, and count all that match."""
    store, scope = caller.memory.store, caller.access.namespaces
    prefixes = [""] if scope is None else map(topic_prefix, scope)
    words = query.search.casefold().replace("/", " ").split()
    topics = sorted(
        topic
        for prefix in prefixes
        for topic in topics_under(store, prefix, RUN_EVENT)
        if all(word in topic.casefold() for word in words)
    )
    rows = []
    for topic in topics[query.offset :][:PAGE]:
        if heads := Tree(Snapshot(store), topic).heads():
            name = dict(zip(("namespace", "agent", "thread"), stream_of(topic), strict=True))
            latest = to_datetime(max(head.header.time for head in heads))
            rows.append({"name": name, "steps": max(map(seq_of, heads)), "lines": len(heads), "at": latest})
    return {"total": len(topics), "rows": rows}


def run(caller: Caller, query: shapes.RunQuery) -> Json:
    """Give a page of a stream's events as they were at a point, and the usage of all of them."""
    store, prices = caller.memory.store, caller.log.prices
    names = clean_name(query.agent, "agent"), clean_name(query.thread, "thread")
    topic = stream_topic(caller.namespace("read", query.namespace), *names)
    if query.as_of is not None:
        require_whole_log(caller)
    position = position_of(store, query.as_of, "as_of")
    tree = Tree(Snapshot(store, position), topic)
    branches = branches_of(tree)
    rows = [(index, event) for index, branch in enumerate(branches) for event in branch.events]
    chosen = next((at for at, (_, event) in enumerate(rows) if event.id.hex() == query.event), None)
    latest = max(range(len(rows)), key=lambda at: rows[at][1].position, default=0)
    wanted = next(each for each in (query.offset, chosen, latest) if each is not None)
    offset = max(min(wanted, len(rows) - 1), 0) // PAGE * PAGE
    usage = usage_of(map(run_event_of, tree.own()), prices)
    return {
        "position": position if caller.access.namespaces is None else None,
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
        **_neighbours(store, topic, position, None if chosen is None else rows[chosen][1]),
    }


def event(caller: Caller, query: shapes.EventQuery) -> Json:
    """Give the start of an event's data, and the first position at which it could be read."""
    caller.check_known([query.event_id], "event_id")
    store = caller.memory.store
    (entry,) = Snapshot(store).entries([parse_id(query.event_id, "event_id")])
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
        "position": _end_of_batch(store, entry) if caller.access.namespaces is None else None,
    }


def _end_of_batch(store: Backend, entry: Entry) -> int:
    """A position inside a batch stands for the one before it, where the event would not be seen."""
    later = range(entry.position, min(entry.position + MAX_BATCH_OPS, store.head().position) + 1)
    if entry.header.batch is None:
        return later[0]
    return later[bisect_left(later, entry.position, key=lambda at: position_of(store, at, "event_id"))]


def _neighbours(store: Backend, topic: str, position: int, chosen: Entry | None) -> Json:
    """Name the events that reached this log before and after the chosen one, or else around a position."""
    order = sorted((row.position, row.id.hex()) for row in store.on_topics([topic], 0))
    after = bisect_right(order, chosen.position if chosen else position, key=lambda each: each[0])
    before = after - (2 if chosen else 1)
    return {
        "previous": order[before][1] if before >= 0 else None,
        "next": order[after][1] if after < len(order) else None,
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
    return {"total": len(ranked), "rows": [[clipped(name, _NAME), totals] for name, totals in ranked[:PAGE]]}
