"""All that the estimate of reliability needs to know about a conflict."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from statefuse.materialize import ConflictStatus
from statefuse.ops import Outcome
from statefuse.reads import SourceKey
from statefuse.review._amounts import Amounts, amounts_of
from statefuse.review._cases import Case, Side
from statefuse.review._resolver import is_by_hand


class Votes(NamedTuple):
    """Who gave which value. The tuples have an item for each side, but `amounts` may be empty."""

    predicate: str
    voters: tuple[tuple[SourceKey, ...], ...]
    readable: tuple[bool, ...] = (True,)
    amounts: Amounts = ()


class Review(NamedTuple):
    """What a person decided, and when. No side is `right` if the person gave another value."""

    decided_at: datetime
    votes: Votes
    right: tuple[bool, ...]


class Poll(NamedTuple):
    """A conflict. Deciding it changes `review` and whether it is `waiting`, and never its `votes`."""

    conflict_id: str
    votes: Votes
    review: Review | None
    waiting: bool

    @property
    def voters(self) -> tuple[tuple[SourceKey, ...], ...]:
        """The sources of each side."""
        return self.votes.voters


def votes_of(case: Case, sides: Collection[Side]) -> Votes:
    """Return the votes for some of a case's sides."""
    return Votes(
        case.conflict.key.predicate,
        tuple(tuple(side.sources) for side in sides),
        tuple(side.readable for side in sides),
        amounts_of([side.value if side.readable else None for side in sides]),
    )


def poll_of(case: Case) -> Poll:
    """Return what a case teaches. A resolver's decision teaches nothing, or it would confirm itself."""
    conflict, sides, review = case.conflict, case.sides, None
    by_hand = [each for each in conflict.resolutions if is_by_hand(each)]
    decided = [each for each in by_hand if each.outcome in (Outcome.SELECT, Outcome.MERGE)]
    # A merged claim is the reviewer's own, and no vote.
    if merged := {
        claim_id for each in decided if each.outcome is Outcome.MERGE for claim_id in each.kept[:1]
    }:
        sides = [rest for side in sides if (rest := _without(case, side, merged)).claims] or sides
    kept = {claim_id for each in decided for claim_id in each.kept}
    if conflict.status is not ConflictStatus.CONTESTED and not kept.isdisjoint(case.sources):
        won = {claim.claim_id for side in case.sides if _has(side, kept) for claim in side.claims}
        named = kept.union(*(each.rejected for each in decided))
        # A rival that came after the decision was not judged.
        if judged := [side for side in sides if _has(side, named)]:
            right = tuple(_has(side, won) for side in judged)
            review = Review(max(each.recorded_at for each in decided), votes_of(case, judged), right)
    is_waiting = conflict.status is not ConflictStatus.RESOLVED
    return Poll(conflict.conflict_id, votes_of(case, sides), review, is_waiting)


def _has(side: Side, claim_ids: set[str]) -> bool:
    return any(claim.claim_id in claim_ids for claim in side.claims)


def _without(case: Case, side: Side, claim_ids: set[str]) -> Side:
    claims = [claim for claim in side.claims if claim.claim_id not in claim_ids]
    sources = dict.fromkeys(source for claim in claims for source in case.sources[claim.claim_id])
    return Side(side.value, claims, list(sources), side.readable)
