"""Answers and conflicts, cut to a size that a model can read. A cut never hides that there is a dispute."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from statefuse._collections import grouped
from statefuse.access import REDACTED
from statefuse.materialize import Answer, AnswerStatus, Conflict, ConflictClass
from statefuse.ops.kinds import Claim, scope_of
from statefuse.server.mcp._shapes import Dispute, Doubted, KeyState, Side
from statefuse.suspects import Doubt, distinct
from statefuse.values import canonical
from statefuse.wording import clipped, short, spelled

T = TypeVar("T")

PAGE = 10
TEXT = 300

_ALONE = 4_000  # A key's only value may be longer.
_IN_A_LIST = 4
_NAMED = 3
_DOUBTED = "DOUBTED: another claim may contradict this. See doubts, and say so if you use the value."
_NOTES = {
    AnswerStatus.CONFLICTED: "DISPUTED: rely on none of these values, and say that they are disputed.",
    AnswerStatus.UNKNOWN: "Nothing is known under this key. Try recall, as it may be spelt otherwise.",
}


def page(items: Sequence[T], offset: int, size: int = PAGE) -> tuple[list[T], int | None]:
    """Return some items, and the offset of the rest if there are more."""
    return list(items[offset : offset + size]), offset + size if offset + size < len(items) else None


def state_of(
    answer: Answer,
    offset: int = 0,
    doubted: Mapping[str, list[Doubt]] | None = None,
    *,
    in_a_list: bool = False,
) -> KeyState:
    """Return a page of an answer's values."""
    groups = _by_value(answer.claims, rejected := _rejected(answer.conflicts))
    shown, rest = page(groups, offset, _IN_A_LIST if in_a_list else PAGE)
    length = _ALONE if len(groups) == 1 and not in_a_list else TEXT
    return KeyState(
        **answer.key._asdict(),
        status=answer.status,
        value_count=len(groups),
        values=[
            replace(
                _side(each, length, rejected, answer.unsupported), invalid=each[0].claim_id in answer.invalid
            )
            for each in shown
        ],
        conflict_ids=[short(each.conflict_id) for each in answer.conflicts[:PAGE]],
        doubts=[
            Doubted(
                short(claim_id),
                suspect.reason,
                suspect.score,
                _side([rival], TEXT, set(), with_key=True) if rival else None,
            )
            for claim_id, (suspect, rival) in distinct(doubted or {})[:_IN_A_LIST]
        ],
        next_offset=rest,
        note=_NOTES.get(answer.status, _DOUBTED if doubted else ""),
    )


def dispute_of(conflict: Conflict) -> Dispute:
    """Return a conflict with its first values."""
    groups = _by_value(conflict.candidates, rejected := _rejected([conflict]))
    with_key = conflict.conflict_class is ConflictClass.EXECUTION
    sides = [_side(each, TEXT, rejected, with_key=with_key) for each in groups[:_IN_A_LIST]]
    reason = clipped(conflict.reason or "", TEXT)
    return Dispute(short(conflict.conflict_id), *conflict.key, conflict.status, len(groups), sides, reason)


def sides_of(claims: list[Claim]) -> list[Side]:
    """Return the first values of some claims."""
    return [_side(each, TEXT, set()) for each in _by_value(claims, set())[:PAGE]]


def _rejected(conflicts: list[Conflict]) -> set[str]:
    return {claim for each in conflicts for resolution in each.resolutions for claim in resolution.rejected}


def _by_value(claims: list[Claim], rejected: set[str]) -> list[list[Claim]]:
    """Group claims, those that stand and have most support first. Hidden values may all differ."""

    def likeness(claim: Claim) -> object:
        value = claim.claim_id if claim.value == REDACTED else canonical(claim.value)
        return value, claim.key, claim.claim_id in rejected, *scope_of(claim)

    groups = grouped(claims, likeness).values()
    return sorted(groups, key=lambda same: (same[0].claim_id in rejected, -len(same)))


def _side(
    same: list[Claim],
    length: int,
    rejected: set[str],
    unsupported: Sequence[str] = (),
    with_key: bool = False,
) -> Side:
    first = same[0]
    text = first.value if isinstance(first.value, str) else spelled(first.value)
    return Side(
        clipped(text, length) if len(text) > length else first.value,
        [short(claim.claim_id) for claim in same[:_NAMED]],
        len(same),
        [clipped(name, TEXT) for name in dict.fromkeys(claim.replica_id for claim in same)][:_NAMED],
        len(text) > length,
        clipped(", ".join(scope_of(first)), TEXT),
        str(first.key) if with_key else "",
        first.claim_id in rejected,
        all(claim.claim_id in unsupported for claim in same),
    )
