"""A diff as text for people."""

import json
from collections.abc import Callable, Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from statefuse.materialize._results import Answer, AnswerStatus, Conflict
from statefuse.ops._records import Claim
from statefuse.wording._invisible import escaped
from statefuse.wording._phrases import clipped, counted, scope_of, short, spelled

if TYPE_CHECKING:
    from statefuse.history._diff import AnswerChange, Diff, DocumentChange

T = TypeVar("T")

_WIDTH = 80


def report_of(diff: "Diff", limit: int | None) -> str:
    """Return a heading and lines for each kind of change that there is."""

    def section(title: str, entries: Sequence[T], lines_of: Callable[[T], list[str]]) -> Iterator[str]:
        if entries:
            yield from ("", f"{title} ({len(entries):,})")
            yield from (f"  {line}" for entry in entries[:limit] for line in lines_of(entry))
            if limit is not None and len(entries) > limit:
                yield f"  and {len(entries) - limit:,} more"

    ops = counted(diff.after - diff.before, "op")
    lines = [
        f"From position {diff.before} to {diff.after}: {ops}{'' if diff else ', and no change'}.",
        *section("Answers changed", diff.answers, _answer_change),
        *section("Conflicts opened", diff.conflicts_opened, _conflict),
        *section("Conflicts closed", diff.conflicts_closed, _conflict),
        *section("Claims added", diff.added, _claim),
        *section("Claims replaced", diff.replaced, _claim),
        *section("Claims retracted", diff.retracted, _claim),
        *section("Documents changed", diff.documents, lambda each: document_lines(each, limit)),
    ]
    return "\n".join(map(escaped, lines))


def _values(values: Sequence[Any]) -> str:
    return clipped(" | ".join(clipped(spelled(value), _WIDTH) for value in values[:_WIDTH]), 2 * _WIDTH)


def _answer(answer: Answer) -> str:
    if answer.status is AnswerStatus.UNKNOWN:
        return "unknown"
    return _values(answer.values) + ("" if answer.status is AnswerStatus.AGREED else f" ({answer.status})")


def _answer_change(change: "AnswerChange") -> list[str]:
    return [f"{change.key}: {_answer(change.before)} -> {_answer(change.after)}"]


def _conflict(conflict: Conflict) -> list[str]:
    return [f"{short(conflict.conflict_id)} {conflict.key}: {conflict.reason or _values(conflict.values)}"]


def _claim(claim: Claim) -> list[str]:
    notes = ", ".join([f"by {claim.replica_id}", *scope_of(claim)])
    return [f"{short(claim.claim_id)} {claim.key} = {_values([claim.value])} ({notes})"]


def document_lines(change: "DocumentChange", limit: int | None) -> list[str]:
    """Return a heading for each root that changed, and the lines that went and came."""
    lines = []
    for root in sorted(change.before | change.after):
        before, after = (_lines(each.get(root, "")) for each in (change.before, change.after))
        changed = (
            line for line in islice(unified_diff(before, after, n=0, lineterm=""), 2, None) if line[0] != "@"
        )
        if shown := [f"  {line}" for line in changed]:
            more = (
                [f"  and {counted(len(shown) - limit, 'more line')}"] if limit and len(shown) > limit else []
            )
            lines += [f"{change.namespace}/{change.name}: {root}", *shown[:limit], *more]
    return lines


def _lines(content: Any) -> list[str]:
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
    return text.removesuffix("\n").split("\n") if text else []
