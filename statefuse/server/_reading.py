"""The reads of the JSON API. A docstring here is also the route's description."""

import msgspec
from msgspec.structs import asdict, replace

from statefuse.errors import ValidationError
from statefuse.formats import OpEntry, op_entry
from statefuse.materialize import Answer, Conflict
from statefuse.ops import DECODE_ERRORS, clean_topic, parse_id, record_of
from statefuse.ops.kinds import PredicateRule, Source
from statefuse.query import NameCount, read_typed
from statefuse.reads import Status
from statefuse.review import Abstention, suggest
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller


def get_answer(caller: Caller, query: shapes.AnswerQuery) -> Answer:
    """Read a key from the claims that apply at `valid_at` (by default now) and in `context`."""
    terms: shapes.Json = asdict(query) | {"context": _context(query.context)}
    return caller.memory.get(**terms)


def _context(text: str | None) -> shapes.Json | None:
    try:
        return None if text is None else msgspec.json.decode(text, type=shapes.Json)
    except (*DECODE_ERRORS, RecursionError):
        raise ValidationError("context", 'must be a JSON object, like {"region": "eu"}') from None


def find(caller: Caller, query: shapes.FindQuery) -> list[Answer]:
    """List one page of answers in key order. A page shorter than `limit` is the last."""
    terms: shapes.Json = asdict(query) | {"context": _context(query.context)}
    text, is_json = terms.pop("value"), terms.pop("json_value")
    after = terms.pop("after_subject"), terms.pop("after_predicate")
    if after.count(None) == 1:
        raise ValidationError("after_subject", "goes with after_predicate; give both or neither")
    if text is not None and not is_json:
        terms["value"] = read_typed(caller.memory, query.namespace, query.predicate, text)
    elif text is not None:
        try:
            terms["value"] = msgspec.json.decode(text)
        except (*DECODE_ERRORS, RecursionError):
            raise ValidationError("value", "is not JSON; text needs double quotes") from None
    return caller.memory.find(**terms, after=None if None in after else (query.namespace, *after))


def list_namespaces(caller: Caller, query: shapes.NamePage) -> list[NameCount]:
    """List one page of the caller's namespaces, each with its number of keys and conflicts."""
    return caller.memory.namespaces(**asdict(query))


def list_subjects(caller: Caller, query: shapes.NamesQuery) -> list[NameCount]:
    """List one page of a namespace's subjects."""
    return caller.memory.subjects(**asdict(query))


def list_predicates(caller: Caller, query: shapes.NamesQuery) -> list[NameCount]:
    """List one page of the predicates in use in a namespace."""
    return caller.memory.predicates(**asdict(query))


def list_rules(caller: Caller, query: shapes.NamespaceQuery) -> list[PredicateRule]:
    """List the rules and schemas that are declared in a namespace."""
    return caller.memory.rules(query.namespace)


def get_history(caller: Caller, query: shapes.HistoryQuery) -> list[OpEntry]:
    """List a key's claims and every op about them, oldest first."""
    with caller.session.view(query.as_of, whole=False) as view:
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


def list_suggestions(caller: Caller, query: shapes.SuggestionQuery) -> list[shapes.Advice]:
    """Give a resolver's advice on each of one page of conflicts. Nothing is written."""
    caller.require_unrestricted("ask for suggestions")  # Their reasons name sources.
    if query.namespace is None:
        caller.session.caller.require_whole_log("ask for suggestions without naming a namespace")
    page = caller.memory.conflicts(namespace=query.namespace, limit=query.limit, offset=query.offset)
    abstained: list[Abstention] = []
    picks = suggest(
        caller.memory, query.resolver, namespace=query.namespace, conflicts=page, on_abstain=abstained.append
    )
    advice = [shapes.Advice(each.conflict, each.reason, each.claim_id, each.confidence) for each in picks]
    advice += (shapes.Advice(each.conflict, each.reason) for each in abstained)
    found = {each.conflict.conflict_id: each for each in advice}
    return [found.get(c.conflict_id) or shapes.Advice(c, "it is about another namespace") for c in page]


def get_status(caller: Caller, query: shapes.StatusQuery) -> Status | shapes.NamespaceStatus:
    """Count the ops, claims and conflicts, or for a limited token the claims and conflicts that it sees."""
    status, namespaces = caller.memory.status(**asdict(query)), caller.access.namespaces
    if namespaces is None:  # The addresses of the store's own peers are for its operator.
        return replace(status, peers=[])
    figures = status.claims, status.conflicts, status.conflicts_by_status, status.disputed_rules
    return shapes.NamespaceStatus(sorted(namespaces), *figures)
