"""The reads of the JSON API. A docstring here is also the route's description."""

import msgspec
from msgspec.structs import asdict, replace

from statefuse.errors import ValidationError
from statefuse.formats import OpEntry, op_entry
from statefuse.materialize import Answer, Conflict
from statefuse.ops import DECODE_ERRORS, clean_topic, parse_id, record_of
from statefuse.ops.kinds import Source
from statefuse.reads import Status
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller


def get_answer(caller: Caller, query: shapes.AnswerQuery) -> Answer:
    """Read a key from the claims that apply at `valid_at` (by default now) and in `context`."""
    try:
        context = None if query.context is None else msgspec.json.decode(query.context, type=shapes.Json)
    except (*DECODE_ERRORS, RecursionError):
        raise ValidationError("context", 'must be a JSON object, like {"region": "eu"}') from None
    key = query.namespace, query.subject, query.predicate
    return caller.memory.get(*key, valid_at=query.valid_at, context=context)


def get_history(caller: Caller, query: shapes.KeyQuery) -> list[OpEntry]:
    """List a key's claims and every op about them, oldest first."""
    with caller.session.view() as view:
        shown = view.history(clean_topic(query.namespace, query.subject, query.predicate))
    return [replace(op_entry(op), record=record) for op, record in shown]


def get_evidence(caller: Caller, query: shapes.ClaimQuery) -> shapes.Support:
    """List the evidence that a claim cites and its sources, less any that is erased or has not arrived."""
    with caller.session.view() as view:
        evidence = view.evidence(parse_id(query.claim_id, "claim_id"), "claim_id")
    cited = view.log.entries({bytes.fromhex(each.source_id) for each in evidence if each.source_id})
    records = map(record_of, sorted(cited, key=lambda entry: entry.id))
    return shapes.Support(evidence, [record for record in records if isinstance(record, Source)])


def list_conflicts(caller: Caller, query: shapes.ConflictQuery) -> list[Conflict]:
    """List one page of conflicts. A page shorter than `limit` is the last."""
    return caller.memory.conflicts(**asdict(query))


def get_status(caller: Caller, _: shapes.NoQuery) -> Status | shapes.NamespaceStatus:
    """Count the ops, claims and conflicts, or for a limited token the claims and conflicts that it sees."""
    status, namespaces = caller.memory.status(), caller.access.namespaces
    if namespaces is None:  # The addresses of the store's own peers are for its operator.
        return replace(status, peers=[])
    figures = status.claims, status.conflicts, status.conflicts_by_status, status.disputed_rules
    return shapes.NamespaceStatus(sorted(namespaces), *figures)
