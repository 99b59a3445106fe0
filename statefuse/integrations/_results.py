"""A search, what it found, and that as text for a prompt."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from statefuse._collections import grouped
from statefuse.materialize import Answer, AnswerStatus, Conflict, ConflictClass, is_dispute
from statefuse.ops import ClaimKey
from statefuse.ops.kinds import Claim, scope_of
from statefuse.values import Time, canonical
from statefuse.wording import counted, escaped_json, short, spelled_within

_MAX_VALUES = 20
_MAX_IDS = 3
_MAX_TEXT = 2_000


class SearchRequest(msgspec.Struct, frozen=True):
    """What to look for, and where.

    Attributes:
        limit: The most keys to return, up to 1,000. Each value of a multi-valued key counts as one.
        valid_at, context: As for `Memory.get`.
        subject: Only this subject's keys, by any of its names.
    """

    query: str
    namespace: str
    limit: int = 10
    valid_at: Time | None = None
    context: Mapping[str, Any] | None = None
    subject: str | None = None


class SearchContext(msgspec.Struct, frozen=True):
    """What memory holds now for the hits of a search, the most relevant first.

    Attributes:
        claims: The claims that stand, with every side of a dispute.
        conflicts: The conflicts that need review, each with all its candidates.
        answers: The whole answer of each key, as `Memory.get` gives it.
    """

    claims: list[Claim]
    conflicts: list[Conflict]
    answers: list[Answer]

    def render(self) -> str:
        """Return text for a prompt, with disputes marked. All stored text is in JSON quotes."""
        key_of = {claim.claim_id: answer.key for answer in self.answers for claim in answer.claims}
        claims = grouped(self.claims, lambda claim: key_of.get(claim.claim_id))
        lines = [line for each in self.answers for line in _answer_lines(each, claims.get(each.key, []))]
        for conflict in self.conflicts:
            if conflict.conflict_class is ConflictClass.EXECUTION or (
                is_dispute(conflict) and conflict.candidates[1:]
            ):
                lines += _detected_lines(conflict)
        return "\n".join(lines)


def _answer_lines(answer: Answer, claims: list[Claim]) -> Iterator[str]:
    statements = _statements(claims, answer.unsupported)
    if answer.status is not AnswerStatus.CONFLICTED:
        kept = answer.status is AnswerStatus.MULTIPLE and answer.conflicts
        note = ", one of several that a review let stand" if kept else ""
        yield from (f"- {_named(answer.key)}: {each}{note}" for each in statements)
        return
    yield f"- {_named(answer.key)}: DISPUTED, so do not rely on any one value"
    yield from _listed(statements, "value") or [
        "  - the chosen value was withdrawn, and the rest were rejected"
    ]


def _detected_lines(conflict: Conflict) -> Iterator[str]:
    reason = _quoted(conflict.reason or conflict.conflict_subclass)
    yield f"- DISPUTED, as these cannot all be acted on: {reason}"
    yield from _listed([f"{_named(c.key)}: {_statements([c], [])[0]}" for c in conflict.candidates], "claim")


def _statements(claims: Sequence[Claim], unsupported: Sequence[str]) -> list[str]:
    statements = []
    for same in grouped(claims, lambda claim: (canonical(claim.value), *scope_of(claim))).values():
        notes = [f"only {_quoted(', '.join(scope))}"] if (scope := scope_of(same[0])) else []
        if all(claim.claim_id in unsupported for claim in same):
            notes.append("derived from a claim that no longer stands")
        notes.append("claim " + ", ".join(short(claim.claim_id) for claim in same[:_MAX_IDS]))
        statements.append(f"{_quoted(same[0].value)} ({'; '.join(notes)})")
    return statements


def _listed(lines: list[str], noun: str) -> list[str]:
    more = [f"and {counted(len(lines) - _MAX_VALUES, f'more {noun}')}"] if len(lines) > _MAX_VALUES else []
    return [f"  - {line}" for line in lines[:_MAX_VALUES] + more]


def _named(key: ClaimKey) -> str:
    return f"{_quoted(key.subject)} {_quoted(key.predicate)}"


def _quoted(value: Any) -> str:
    return escaped_json(spelled_within(value, _MAX_TEXT))
