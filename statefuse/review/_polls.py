"""All that the estimate of reliability needs to know about a conflict."""

from typing import NamedTuple

from statefuse.materialize import ConflictStatus
from statefuse.ops import Outcome
from statefuse.reads import SourceKey
from statefuse.review._cases import Case
from statefuse.review._resolver import is_by_hand


class Poll(NamedTuple):
    """Who gave which value. The tuples have an item for each side.

    Attributes:
        right: What a person decided, if one has.
        waiting: The conflict needs review.
    """

    conflict_id: str
    predicate: str
    voters: tuple[tuple[SourceKey, ...], ...]
    readable: tuple[bool, ...]
    right: tuple[bool, ...] | None = None
    waiting: bool = False


def open_poll(case: Case) -> Poll:
    """Return a case's poll, whatever has been decided."""
    conflict = case.conflict
    return Poll(
        conflict.conflict_id,
        conflict.key.predicate,
        tuple(tuple(side.sources) for side in case.sides),
        tuple(side.readable for side in case.sides),
        waiting=conflict.status is not ConflictStatus.RESOLVED,
    )


def poll_of(case: Case) -> Poll | None:
    """Return what a case teaches. A resolver's decision teaches nothing, or it would confirm itself."""
    conflict, poll = case.conflict, open_poll(case)
    by_hand = [each for each in conflict.resolutions if is_by_hand(each)]
    if conflict.status is ConflictStatus.RESOLVED and any(r.outcome is Outcome.PRESERVE for r in by_hand):
        return None
    decided = [each for each in by_hand if each.outcome in (Outcome.SELECT, Outcome.MERGE)]
    kept = {claim_id for each in decided for claim_id in each.kept}
    if conflict.status is ConflictStatus.CONTESTED or kept.isdisjoint(case.sources):
        return poll
    rejected = {claim_id for each in decided for claim_id in each.rejected}
    merged = {claim_id for each in decided if each.outcome is Outcome.MERGE for claim_id in each.kept[:1]}
    # A rival that came after the decision was not judged, and a merged claim is the reviewer's own.
    judged = [
        (side, not kept.isdisjoint(ids))
        for side in case.sides
        if not (kept | rejected).isdisjoint(ids := [claim.claim_id for claim in side.claims])
    ]
    voters = (
        dict.fromkeys(
            s for claim in side.claims if claim.claim_id not in merged for s in case.sources[claim.claim_id]
        )
        for side, _ in judged
    )
    return poll._replace(
        voters=tuple(map(tuple, voters)),
        readable=tuple(side.readable for side, _ in judged),
        right=tuple(right for _, right in judged),
    )
