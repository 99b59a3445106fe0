"""A diff, and how it reads as text."""

import json
from collections.abc import Callable, Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from typing import Any, TypeVar

import msgspec

from statefuse.materialize import Answer, AnswerStatus, Conflict
from statefuse.ops import ClaimKey
from statefuse.ops.kinds import Claim, scope_of
from statefuse.wording import clipped, counted, escaped, short, spelled

T = TypeVar("T")

_WIDTH = 80


class AnswerChange(msgspec.Struct, frozen=True):
    """A key whose status or values changed."""

    key: ClaimKey
    before: Answer
    after: Answer


class DocumentChange(msgspec.Struct, frozen=True):
    """A document whose content changed, as JSON by root."""

    namespace: str
    name: str
    before: dict[str, Any]
    after: dict[str, Any]


class Diff(msgspec.Struct, frozen=True):
    """The net change between two positions. What came and went between them, or is erased, is in neither.

    Attributes:
        added: Claims that are active after and were not before.
        replaced, retracted: Claims that were active before and are not after.
        conflicts_opened, conflicts_closed: Those that came to need review, and that no longer do. One
            that only gained or lost a candidate is in neither.
    """

    before: int
    after: int
    added: list[Claim] = []
    replaced: list[Claim] = []
    retracted: list[Claim] = []
    answers: list[AnswerChange] = []
    conflicts_opened: list[Conflict] = []
    conflicts_closed: list[Conflict] = []
    documents: list[DocumentChange] = []

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__struct_fields__[2:])

    def render(self, limit: int | None = 50) -> str:
        """Return a report to read, with at most `limit` entries under each heading."""
        return report_of(self, limit)


def report_of(diff: Diff, limit: int | None) -> str:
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


def _answer_change(change: AnswerChange) -> list[str]:
    return [f"{change.key}: {_answer(change.before)} -> {_answer(change.after)}"]


def _conflict(conflict: Conflict) -> list[str]:
    return [f"{short(conflict.conflict_id)} {conflict.key}: {conflict.reason or _values(conflict.values)}"]


def _claim(claim: Claim) -> list[str]:
    notes = ", ".join([f"by {claim.replica_id}", *scope_of(claim)])
    return [f"{short(claim.claim_id)} {claim.key} = {_values([claim.value])} ({notes})"]


def document_lines(change: DocumentChange, limit: int | None) -> list[str]:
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
