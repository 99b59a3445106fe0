"""Names, search, a subject's answers and history, a claim's provenance, and one op whole."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from statefuse import review
from statefuse.errors import CompactedError, ValidationError
from statefuse.formats import plain
from statefuse.materialize import KeyFold
from statefuse.ops import DECODE_ERRORS, Op, clean_topic, key_topic, op_of, parse_id, topic_key
from statefuse.ops.kinds import Claim, claim_of
from statefuse.reads import MAX_HITS
from statefuse.review import Provenance, Walker
from statefuse.server._caller import Caller
from statefuse.server._shapes import Json
from statefuse.server.console import _shapes as shapes
from statefuse.server.console._rows import PAGE, answer_row, claim_rows, matching, op_row, page, row_of
from statefuse.server.console._suspects import suspect_row
from statefuse.session import ReadView
from statefuse.suspects import LIKELY, doubts
from statefuse.values import clean_name, to_datetime


class Reading:
    """Answers as `get` gives them for a request's point, time and context."""

    def __init__(self, caller: Caller, query: shapes.When) -> None:
        self._caller, self._is_past = caller, query.as_of is not None
        if self._is_past:
            caller.session.caller.require_whole_log("read the timeline")
        try:
            context = None if query.context is None else msgspec.json.decode(query.context, type=Json)
        except (*DECODE_ERRORS, RecursionError):
            raise ValidationError("context", 'must be a JSON object, like {"region": "eu"}') from None
        self.view = caller.session.view(query.as_of, valid_at=query.valid_at, context=context, whole=False)
        self.is_whole = not self._is_past or not self._is_compacted()

    def when(self) -> Json:
        """Say where the answers were read."""
        last = self._caller.memory.log(as_of=self.view.position, limit=1) if self._is_past else []
        return {
            "position": self.view.position if self._is_past else None,
            "arrived_at": last[0].arrived_at if last else None,
            "valid_at": to_datetime(self.view.time),
        }

    def is_lost(self, topic: str) -> bool:
        """Tell whether a compaction has dropped what a key's answer needs."""
        return not self.is_whole and self._is_compacted(*topic_key(topic))

    def known(self, topics: Iterable[str]) -> Iterator[KeyFold]:
        """Fold those of some keys that had a claim."""
        return (fold for fold in self.view.folds(topics) if fold.spans or self.is_lost(fold.topic))

    def rows(self, folds: list[KeyFold]) -> list[Json]:
        """Show answers. Suspects are of the present, so the past has no doubts."""
        claims = (claim_of(span.claim) for fold in folds for span in fold.spans)
        doubted = {} if self._is_past else doubts(self._caller.memory, claims)
        gone: Json = {"status": "compacted", "values": [], "more": 0, "facts": [], "conflicts": []}
        return [
            answer_row(self.view, fold, doubted) | (gone if self.is_lost(fold.topic) else {})
            for fold in folds
        ]

    def _is_compacted(self, *key: str) -> bool:
        try:
            self._caller.session.position(self.view.position, *key)
        except CompactedError:
            return True
        return False


def names(caller: Caller, query: shapes.NamesQuery) -> Json:
    """List a page of the namespaces, or of the subjects or predicates of one, with their counts."""
    memory, matches = caller.memory, matching(query.search)
    of_namespace = memory.subjects if query.part == "subjects" else memory.predicates
    limit = None if query.search else query.offset + PAGE + 1
    found = (
        memory.namespaces(limit=limit)
        if query.namespace is None
        else of_namespace(query.namespace, limit=limit)
    )
    return page((each for each in found if matches(each.name)), query.offset)


def search(caller: Caller, query: shapes.SearchQuery) -> Json:
    """List a page of answers: of the keys whose names match, and then of those whose values do."""
    reading, memory = Reading(caller, shapes.When()), caller.memory
    start = [] if query.namespace is None else [clean_name(query.namespace, "namespace")]

    def by_value() -> Iterator[str]:
        for namespace in (start or [n.name for n in memory.namespaces()]) if query.search.strip() else ():
            hits = caller.recall.search(query.search, namespace=namespace, limit=MAX_HITS)
            yield from (topic for hit in hits if not matches(topic := key_topic(*hit.key)))

    matches = matching(query.search)
    topics = chain(filter(matches, reading.view.keys(*start)), by_value())
    wanted = (each for each in topics if query.predicate in (None, topic_key(each).predicate))
    return page(reading.known(wanted), query.offset, reading.rows)


def subject(caller: Caller, query: shapes.SubjectQuery) -> Json:
    """Give a page of a subject's answers, its other names, and the names that may be its own."""
    reading = Reading(caller, query)
    view, topics = reading.view, _topics(reading.view, query)
    namespace, name = clean_name(query.namespace, "namespace"), clean_name(query.subject, "subject")
    alike = [] if query.as_of else review.suspects(caller.memory, namespace=namespace, subject=name)
    folds = reading.known(topics) if query.predicate is None else view.folds(topics)
    return {
        "when": reading.when(),
        "names": list(view.rules.names(namespace).of("subject", name)),
        "alike": [suspect_row(each) for each in alike if each.kind == "subject" and each.score >= LIKELY],
        "answers": page(list(folds), query.offset, reading.rows),
    }


def history(caller: Caller, query: shapes.SubjectQuery) -> Json:
    """Give a page of the ops of a subject or of a key, newest first, with what became of each claim."""
    view = Reading(caller, query).view
    topics = _topics(view, query)
    ops = list({op.op_id: op for topic in topics for op, _ in view.history(topic)}.values())[::-1]
    if query.predicate is None:
        ops.sort(key=lambda op: op.recorded_at, reverse=True)
    shown = page(ops, query.offset, lambda some: _history_rows(caller, view, some))
    told = {"ops": shown["rows"], "total": shown["total"]}
    if query.predicate is None:
        return told
    answer = view.get(topics[0])
    active = [claim.claim_id for claim in answer.claims]
    return told | {
        "answer": row_of(answer),
        "conflicts": list(map(row_of, answer.conflicts)),
        "active": active,
    }


def graph(caller: Caller, query: shapes.GraphQuery) -> Provenance:
    """Walk from a claim, as far as a limit."""
    view = caller.session.view()
    view.entry(parse_id(query.claim_id, "claim_id"), "claim_id")
    walker = Walker(caller.memory, view.log)
    step = walker.grounds if query.direction == "why" else walker.dependents
    return walker.walk([walker.claim(query.claim_id)], step, query.limit)


def op(caller: Caller, query: shapes.OpQuery) -> Json:
    """Give each field of an op whole, as text."""
    found = op_of(caller.session.view().entry(parse_id(query.op_id, "op_id"), "op_id"))
    fields = msgspec.json.decode(msgspec.json.encode(plain(found.record))) or {}
    texts = [
        [
            name,
            each
            if isinstance(each, str) and name != "value"
            else json.dumps(each, ensure_ascii=False, indent=2),
        ]
        for name, each in fields.items()
        if name == "value" or each not in (None, "", [], {})
    ]
    return op_row(found) | {"fields": texts, "key": getattr(found.record, "key", None)}


def _topics(view: ReadView, query: shapes.SubjectQuery) -> list[str]:
    if query.predicate is None:
        return list(view.keys(clean_name(query.namespace, "namespace"), clean_name(query.subject, "subject")))
    topic = clean_topic(query.namespace, query.subject, query.predicate)
    view.caller.require("read", topic_key(topic).namespace)
    return [topic]


def _history_rows(caller: Caller, view: ReadView, ops: list[Op]) -> list[Json]:
    claims = [record for each in ops if isinstance(record := each.record, Claim)]
    entries = view.log.entries([bytes.fromhex(claim.claim_id) for claim in claims])
    nodes = Walker(caller.memory, view.log).walk(entries, lambda _: iter(()), None).nodes
    standings = {node.op_id: node.standing for node in nodes}
    rows = {
        row["claim_id"]: row | {"standing": standings[row["claim_id"]]} for row in claim_rows(view, claims)
    }
    return [op_row(each) | {"claim": rows.get(each.op_id)} for each in ops]
