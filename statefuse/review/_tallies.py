"""Each source's track record, overall and for each predicate."""

from typing import NamedTuple

from statefuse.reads import SourceKey
from statefuse.review._agreement import PREDICATE_PRIOR, Agreement, Voter, drawn
from statefuse.review._polls import Review

_AGREEMENT_WORTH = 2  # In reviews.


class Tally(NamedTuple):
    """Votes in conflicts that a person decided, and how many of them won."""

    reviewed: int = 0
    right: int = 0


class Records:
    """The tallies of reviews. A source that was never reviewed has none."""

    def __init__(self, agreement: Agreement, earlier: "Records | None" = None) -> None:
        self._agreement = agreement
        self.by_source: dict[SourceKey, Tally] = earlier.by_source.copy() if earlier else {}
        self.by_predicate: dict[Voter, Tally] = earlier.by_predicate.copy() if earlier else {}

    def count(self, review: Review) -> None:
        """Add a review's votes."""
        for voters, won in zip(review.votes.voters, review.right, strict=True):
            for source in voters:
                voter = source, review.votes.predicate
                self.by_source[source] = _plus(self.by_source.get(source, Tally()), won)
                self.by_predicate[voter] = _plus(self.by_predicate.get(voter, Tally()), won)

    def accuracy(self, source: SourceKey, predicate: str | None = None) -> float:
        """Estimate how often a source is right."""
        reviewed, right = self.by_source.get(source, Tally())
        overall = drawn(right, reviewed, self._agreement.accuracy(source, predicate), _AGREEMENT_WORTH)
        reviewed, right = self.by_predicate.get((source, predicate or ""), Tally())
        return drawn(right, reviewed, overall, PREDICATE_PRIOR)


def _plus(tally: Tally, won: bool) -> Tally:
    return Tally(tally.reviewed + 1, tally.right + won)
