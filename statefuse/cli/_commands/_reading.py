"""`get` and `history`: reading one key."""

from typing import Annotated

from typer import Option

from statefuse import Answer, AnswerStatus, Claim, ClaimKey
from statefuse.cli._json import show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, Context, Namespace, Predicate, Store, Subject
from statefuse.cli._parsing import read_context
from statefuse.cli._terminal import say, show_table
from statefuse.cli._wording import brief, counted, description_of, recorded, scope_of, short, spelled


def get(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    valid_at: Annotated[
        str | None, Option(metavar="TIME", help="Read what holds at this time, not now.")
    ] = None,
    context: Context = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Read a key's value, and the claims behind it.

    The answer is unknown, agreed, resolved, multiple or conflicted. None of them is an error.

    Example:
      statefuse get a.db project launch deadline
      statefuse get a.db shop hours open --context region=eu --json
    """
    with opened(store, app) as memory:
        answer = memory.get(namespace, subject, predicate, valid_at=valid_at, context=read_context(context))
    if as_json:
        show_json(answer)
        return
    say(f"{answer.key} {_verdict(answer)}")
    if answer.claims:
        say()
        show_table(["Claim", "Value", "Replica", "Confidence", "Notes"], _claim_rows(answer))
    if answer.conflicts:
        say()
    for conflict in answer.conflicts:
        say(f"Conflict {short(conflict.conflict_id)} is {conflict.status.value}.")


def history(
    store: Store,
    namespace: Namespace,
    subject: Subject,
    predicate: Predicate,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List everything that was said about a key, oldest first.

    Example:
      statefuse history a.db project launch deadline
    """
    with opened(store, app) as memory:
        ops = memory.history(namespace, subject, predicate)
    if as_json:
        show_json(ops)
    elif ops:
        rows = [(short(op.op_id), recorded(op.recorded_at), op.replica_id, description_of(op)) for op in ops]
        show_table(["Op", "Time (UTC)", "Replica", "What"], rows, whole=2)
    else:
        say(f"Nothing was said about {ClaimKey(namespace, subject, predicate)}.")


def _verdict(answer: Answer) -> str:
    match answer.status:
        case AnswerStatus.UNKNOWN:
            return "is unknown"
        case AnswerStatus.CONFLICTED:
            return f"is conflicted, with {counted(len(answer.values), 'value')} in play"
        case AnswerStatus.MULTIPLE:
            return f"has multiple values ({len(answer.values):,})"
        case _:
            return f"= {spelled(answer.value)} ({answer.status.value})"


def _claim_rows(answer: Answer) -> list[tuple[str, str, str, str, list[str]]]:
    resolutions = [each for conflict in answer.conflicts for each in conflict.resolutions]
    marks = {
        "kept": {claim_id for each in resolutions for claim_id in each.kept},
        "rejected": {claim_id for each in resolutions for claim_id in each.rejected},
        "unsupported": set(answer.unsupported),
    }

    def row(claim: Claim) -> tuple[str, str, str, str, list[str]]:
        confidence = "" if claim.confidence is None else f"{claim.confidence:g}"
        notes = [mark for mark, ids in marks.items() if claim.claim_id in ids] + scope_of(claim)
        return short(claim.claim_id), brief(spelled(claim.value)), claim.replica_id, confidence, notes

    return list(map(row, answer.claims))
