"""What reviews add to agreement: a Bayesian logistic regression, which takes them in one at a time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import log

from statefuse.review._agreement import softmax
from statefuse.review._polls import Votes

Features = list[dict[Hashable, float]]  # For each side, how much each correction bears on it.

_SURENESS = "sureness"  # Corrects how far the scores from agreement are believed at all.
_SURENESS_VARIANCE = 0.02
_PREDICATE_SHARE = 0.7
_SLIP = 0.02  # A reviewer can be wrong too.
_HALVINGS = 10


def features_of(votes: Votes, scores: Sequence[float]) -> Features:
    """Return what bears on each side: its score, and its sources, overall and on this predicate."""
    features: Features = []
    for voters, readable, score in zip(votes.voters, votes.readable, scores, strict=True):
        side: dict[Hashable, float] = {_SURENESS: score, "unreadable": not readable}
        share = len(voters) ** -0.5
        for source in voters:
            side[source], side[source, votes.predicate] = share, share * _PREDICATE_SHARE
        features.append(side)
    return features


class Corrections:
    """A normal belief about each correction to the scores from agreement, which all start at none.

    Attributes:
        credit: The log odds that `variance` is the right one, by how well it has foretold each review.
    """

    def __init__(self, variance: float, credit: float) -> None:
        self.credit = credit
        self._variance = variance
        self._means: dict[Hashable, float] = {}
        self._variances: dict[Hashable, float] = {_SURENESS: _SURENESS_VARIANCE}

    def copy(self) -> "Corrections":
        """Return a belief that can learn without changing this one."""
        twin = Corrections(self._variance, self.credit)
        twin._means, twin._variances = self._means.copy(), self._variances.copy()
        return twin

    def scores(self, features: Features) -> list[float]:
        """Return the corrected weight of each side."""
        return [side[_SURENESS] + _dot(side, self._means) for side in features]

    def learn(self, features: Features, right: int) -> None:
        """Take in that one side was right. The less it was expected, the more the belief moves."""
        scores = self.scores(features)
        chances = softmax(scores)
        self.credit += log(_SLIP + chances[right])
        slope = {key: features[right].get(key, 0) - mean for key, mean in _mean(features, chances).items()}
        step = {key: self._variances.get(key, self._variance) * each for key, each in slope.items()}
        shifts, cost = [_dot(side, step) for side in features], _dot(slope, step)
        # A whole step would overshoot, so find how much of it is the likeliest.
        length = 0.5
        for halving in range(2, 2 + _HALVINGS):
            chances = softmax([score + length * shift for score, shift in zip(scores, shifts, strict=True)])
            gain = shifts[right] - sum(c * shift for c, shift in zip(chances, shifts, strict=True))
            length += 0.5**halving if gain > length * cost else -(0.5**halving)
        squares = _mean(features, chances, power=2)
        for key, mean in _mean(features, chances).items():
            self._means[key] = self._means.get(key, 0) + length * step[key]
            learned = max(squares[key] - mean**2, 0)
            self._variances[key] = 1 / (1 / self._variances.get(key, self._variance) + learned)


def _dot(side: dict[Hashable, float], weights: dict[Hashable, float]) -> float:
    return sum([amount * weights.get(key, 0) for key, amount in side.items()])


def _mean(features: Features, chances: Sequence[float], power: int = 1) -> dict[Hashable, float]:
    mean: defaultdict[Hashable, float] = defaultdict(float)
    for side, chance in zip(features, chances, strict=True):
        for key, amount in side.items():
            mean[key] += chance * amount**power
    return mean
