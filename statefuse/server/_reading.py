"""The reads of the JSON API. A docstring here is also the route's description."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import msgspec

from statefuse.errors import ValidationError
from statefuse.formats import OpEntry, op_entry
from statefuse.log import Snapshot, topics_under
from statefuse.materialize import EVERYWHERE, Answer, Conflict, ConflictStatus, fold_keys
from statefuse.ops import DECODE_ERRORS, ClaimKey, key_topic, record_of, topic_key, topic_prefix
from statefuse.ops.kinds import Source
from statefuse.reads import IndexView, Query, State, Status, answer_of, build_query
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller
from statefuse.server._within import Within
from statefuse.session import session_of


def get_answer(caller: Caller, query: shapes.AnswerQuery) -> Answer:
    """Read a key from the claims that apply at `valid_at` (by default now) and in `context`."""
    try:
        context = None if query.context is None else msgspec.json.decode(query.context, type=shapes.Json)
    except (*DECODE_ERRORS, RecursionError):
        raise ValidationError("context", 'must be a JSON object, like {"region": "eu"}') from None
    return read_answer(
        caller, ClaimKey(query.namespace, query.subject, query.predicate), query.valid_at, context
    )


def read_answer(caller: Caller, key: ClaimKey, valid_at: str | None, context: shapes.Json | None) -> Answer:
    """Read a key as the caller may see it."""
    caller.namespace("read", key.namespace)
    memory = caller.memory
    with caller.screen() as screen:
        answer = screen.answer(memory.get(*key, valid_at=valid_at, context=context))
    if caller.access.namespaces is None or not answer.unsupported:
        return answer
    # A derivation can rest on another namespace, and must not tell what became of the claims there.
    log = Within(memory.store, caller.access.namespaces, memory.store.head().position)
    rules = session_of(memory).reader.rulebook.at(log)
    (fold,) = fold_keys(log, rules, [key_topic(*answer.key)])
    seen = answer_of(log, rules, fold, None, EVERYWHERE).unsupported
    return msgspec.structs.replace(answer, unsupported=[each for each in answer.unsupported if each in seen])


def get_history(caller: Caller, query: shapes.KeyQuery) -> list[OpEntry]:
    """List a key's claims and every op about them, oldest first."""
    namespace = caller.namespace("read", query.namespace)
    with caller.screen() as screen:
        shown = screen.history(caller.memory.history(namespace, query.subject, query.predicate))
    return [msgspec.structs.replace(op_entry(op), record=record) for op, record in shown]


def get_evidence(caller: Caller, query: shapes.ClaimQuery) -> shapes.Support:
    """List the evidence that a claim cites and its sources, less any that is erased or has not arrived."""
    caller.check_known([query.claim_id], "claim_id")
    with caller.screen() as screen:
        evidence = screen.evidence(caller.memory.evidence(query.claim_id))
    cited = Snapshot(caller.memory.store).entries(
        {bytes.fromhex(e.source_id) for e in evidence if e.source_id}
    )
    records = map(record_of, sorted(cited, key=lambda entry: entry.id))
    return shapes.Support(evidence, [record for record in records if isinstance(record, Source)])


def list_conflicts(caller: Caller, query: shapes.ConflictQuery) -> list[Conflict]:
    """List one page of conflicts. A page shorter than `limit` is the last."""
    wanted = build_query(query.namespace, query.subject, query.status, query.conflict_class, query.source)
    caller.access.require("read", wanted.namespace)
    if query.source is not None:  # Hidden evidence hides its source.
        caller.require_unrestricted("filter by source")
    view = session_of(caller.memory).reader.view()
    with caller.screen() as screen:
        end, is_limited = query.offset + query.limit, caller.access.namespaces is not None
        if not (is_limited or screen.hides):
            return list(filter(None, map(screen.conflict, view.conflicts(wanted, query.offset, query.limit))))
        found = _visible(caller, view, wanted) if is_limited else view.conflicts(wanted)
        return list(islice(filter(None, map(screen.conflict, found)), query.offset, end))


def _visible(caller: Caller, view: IndexView, query: Query) -> Iterator[Conflict]:
    """Yield a limited token's conflicts, namespace by namespace."""
    names = sorted(caller.access.namespaces or ()) if query.namespace is None else [query.namespace]
    found = chain.from_iterable(view.conflicts(msgspec.structs.replace(query, namespace=n)) for n in names)
    given: set[str] = set()  # A detector's conflict can be in several.
    for conflict in filter(caller.sees, found):
        if conflict.conflict_id not in given:
            given.add(conflict.conflict_id)
            yield conflict


def get_status(caller: Caller, _: shapes.NoQuery) -> Status | shapes.NamespaceStatus:
    """Count the ops, claims and conflicts, or for a limited token the claims and conflicts that it sees."""
    memory, namespaces = caller.memory, caller.access.namespaces
    if namespaces is None:  # The addresses of the store's own peers are for its operator.
        return msgspec.structs.replace(memory.status(), peers=[])
    view = session_of(memory).reader.view()
    topics = chain.from_iterable(topics_under(memory.store, topic_prefix(name)) for name in namespaces)
    folds = view.folds(topic for topic in topics if topic_key(topic).subject)
    statuses = Counter(conflict.status for conflict in _visible(caller, view, Query()))
    return shapes.NamespaceStatus(
        sorted(namespaces),
        sum(len(fold.spans) for fold in folds),
        statuses.total() - statuses[ConflictStatus.RESOLVED],
        {status.value: statuses[status] for status in ConflictStatus},
        [rule for rule in State(view).disputed_rules if rule.namespace in namespaces],
    )
