"""`get` and `history`: reading one key."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from statefuse.cli._answer_views import (
    by_value,
    marks_of,
    show_claims,
    show_doubts,
    show_values,
    verdict_of,
    why_disputed_alone,
)
from statefuse.cli._json import show_json, with_fields
from statefuse.cli._opening import opened_as_of
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    Context,
    Limit,
    Namespace,
    Offset,
    Predicate,
    Store,
    Subject,
)
from statefuse.cli._paging import show_page
from statefuse.cli._parsing import read_context
from statefuse.cli._terminal import say, show_table
from statefuse.materialize import AnswerStatus
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, Op, description_of
from statefuse.ops.kinds import Claim
from statefuse.query import near_keys
from statefuse.session import session_of
from statefuse.suspects import distinct, doubts
from statefuse.wording import counted, recorded, short

_FEW_CLAIMS = 10


def get(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    valid_at: Annotated[
        str | None, Option(metavar="TIME", help="Read what holds at this time, not now.")
    ] = None,
    context: Context = None,
    each_claim: Annotated[bool, Option("--claims", help="List each claim, even if there are many.")] = False,
    limit: Limit = None,
    offset: Offset = 0,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Read a key's value, and the claims behind it.

    The answer is unknown, agreed, resolved, multiple or conflicted. None of them is an error.
    A value that a likely suspect doubts is shown with its rival, or with --json `suspects`.
    Many claims are grouped by value. With --json the answer is always whole.

    If no claim applies, it shows those that do at other times or in other contexts, or else names the
    near keys.

    Example:
      statefuse get a.db project launch deadline
      statefuse get a.db shop hours open --context region=eu --json
    """
    where = read_context(context)
    with opened_as_of(store, app, as_of, namespace, subject, predicate) as memory:
        answer = memory.get(namespace, subject, predicate, valid_at=valid_at, context=where)
        # Suspects are of the present.
        doubted = doubts(memory, [] if as_of else answer.claims, valid_at=valid_at, context=where)
        if as_json:
            likely = [each.suspect for _, each in distinct(doubted)]
            show_json(with_fields(answer, suspects=likely) if likely else answer)
            return
        say(verdict_of(answer) + (", but doubted" if doubted else ""))
        if answer.status is AnswerStatus.CONFLICTED and len(answer.values) == 1:
            say(why_disputed_alone(answer))
        claims, marks = answer.claims or _inapplicable(memory, answer.key, where), marks_of(answer)
        marks["doubted"] = set(doubted)
        if claims:
            say()
        elif near := near_keys(session_of(memory).view(), answer.key):
            say(f"Did you mean {', '.join(map(str, near))}?")
        if each_claim or len(claims) <= _FEW_CLAIMS:
            show_page(claims, "claim", limit, offset, partial(show_claims, marks))
        else:
            show_page(by_value(claims), "value", limit, offset, partial(show_values, memory, marks))
            say(f"These are {len(claims):,} claims; --claims lists each with its id.")
    show_doubts(doubted)
    if answer.conflicts:
        say()
    for conflict in answer.conflicts:
        say(f"Conflict {short(conflict.conflict_id)} is {conflict.status.value}.")


def history(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List everything that was said about a key, oldest first.

    Example:
      statefuse history a.db project launch deadline
    """
    with opened_as_of(store, app, as_of, namespace, subject, predicate) as memory:
        ops = memory.history(namespace, subject, predicate)
    spellings = {op.op_id: record.key for op in ops if isinstance(record := op.record, Claim)}
    is_joined = len(set(spellings.values())) > 1

    def what(op: Op) -> list[str]:
        key = spellings.get(op.op_id) if is_joined else None
        return description_of(op) + ([f"as {key.subject}/{key.predicate}"] if key else [])

    if as_json:
        show_json(ops)
    elif ops:
        rows = [(short(op.op_id), recorded(op.recorded_at), op.replica_id, what(op)) for op in ops]
        show_table(["Op", "Time (UTC)", "Replica", "What"], rows, whole=2)
    else:
        say(f"Nothing was said about {ClaimKey(namespace, subject, predicate)}.")


def _inapplicable(memory: Memory, key: ClaimKey, context: dict[str, Any] | None) -> list[Claim]:
    """Return the active claims of a key that has none here and now, and say why they do not apply."""
    if not memory.history(*key):  # This is quicker than a view of the whole store.
        return []
    for where, reason in (
        (context, "at other times; choose one with --valid-at"),
        (None, "in other contexts; change --context"),
    ):
        if claims := memory.materialize(context=where).active_claims_by_key.get(key):
            say(f"It has {counted(len(claims), 'claim')}, but only {reason}.")
            return list(claims)
    return []
