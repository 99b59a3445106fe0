"""Which side of a conflict is likely to be right, as a pure function of the votes and the reviews."""

from statefuse._caching import cached_property
from statefuse.review._agreement import Agreement, drawn, softmax
from statefuse.review._corrections import Corrections, features_of
from statefuse.review._polls import Poll, Review, Votes
from statefuse.review._tallies import Records

# Either agreement has the sources about right, or it is far out, as where many copy one. Each is a variance
# of the corrections, with its log odds before any review. So a few unlucky reviews do little harm.
_HYPOTHESES = (0.05, 0.0), (16.0, -2.0)
_OFFERED_PRIOR = 0.97, 30  # How often any source has the right value, and how many reviews that is worth.


class Estimate:
    """What agreement and then reviews, oldest first, say about sources. It never changes.

    Args:
        polls: By key. They are not looked at until they are asked for.
        earlier: One to go on from, if it has the same agreement and the first of the reviews.
    """

    def __init__(
        self,
        agreement: Agreement,
        reviews: list[Review],
        polls: dict[str, list[Poll]],
        earlier: "Estimate | None" = None,
    ) -> None:
        self.agreement: Agreement = agreement
        self.reviews: list[Review] = reviews
        self._polls = polls
        if earlier and (
            earlier.agreement is not agreement or reviews[: len(earlier.reviews)] != earlier.reviews
        ):
            earlier = None
        self.records: Records = Records(agreement, earlier.records if earlier else None)
        self.beliefs: list[Corrections] = (
            [each.copy() for each in earlier.beliefs] if earlier else [Corrections(*h) for h in _HYPOTHESES]
        )
        for review in reviews[len(earlier.reviews) if earlier else 0 :]:
            self.records.count(review)
            if any(review.right):
                features = features_of(review.votes, agreement.scores(review.votes))
                for belief in self.beliefs:
                    belief.learn(features, review.right.index(True))
        self._offered = drawn(sum(any(each.right) for each in reviews), len(reviews), *_OFFERED_PRIOR)
        self._shares = softmax([belief.credit for belief in self.beliefs])

    @cached_property
    def polls(self) -> list[Poll]:
        """The conflicts, by key, as they are when this is first read."""
        polls = self._polls.copy()
        return [poll for topic in sorted(polls) for poll in polls[topic]]

    def chances(self, votes: Votes) -> list[float]:
        """Return the chance that each side is right. What is left of 1 is the chance that none is."""
        scores = self.agreement.scores(votes)
        if not self.reviews:
            return [self._offered * chance for chance in softmax(scores)]
        features = features_of(votes, scores)
        by_side = zip(*(softmax(belief.scores(features)) for belief in self.beliefs), strict=True)
        return [
            self._offered * sum(share * chance for share, chance in zip(self._shares, side, strict=True))
            for side in by_side
        ]
