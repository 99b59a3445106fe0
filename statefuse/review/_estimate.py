"""Which side of a poll is likely to be right, as a pure function of the polls. See docs/guides/review.md."""

from collections.abc import Sequence
from math import exp, log

from statefuse.reads import SourceKey
from statefuse.review._echoes import Echoes, find_echoes
from statefuse.review._polls import Poll
from statefuse.review._tallies import Records

_ROUNDS = 4
# An average source's vote, and the least that any is worth, in log odds.
_VOTE, _LEAST_VOTE = 1.5, 0.05
# A vote is divided by one, plus this for each earlier vote on its side, plus this for each that it echoes.
_CROWD, _ECHO = 0.5, 3.0
_UNREADABLE = 2.0
# Scores overstate how sure they are. They are divided by a temperature, which reviews correct.
_TEMPERATURE = 1.75
_TEMPERATURE_SPREAD = 0.5
_CALIBRATING_REVIEWS = 500
_CEILING_PRIOR = 0.97, 30


class Estimate:
    """What a set of polls says about their sources."""

    def __init__(self, polls: Sequence[Poll]) -> None:
        self.polls = polls
        self.chances = [_decided(poll) or _by_count(poll) for poll in polls]
        self._weights: dict[tuple[SourceKey, str], float] = {}
        self._temperature, self._ceiling = _TEMPERATURE, 1.0
        for done in range(_ROUNDS):
            if done:
                self.chances = [_decided(poll) or _softmax(self.scores(poll), _TEMPERATURE) for poll in polls]
            self.records = Records(polls, self.chances)
            self.echoes: Echoes = find_echoes(polls, self.chances)
            self._weights.clear()
        self._calibrate()

    def weight(self, source: SourceKey, predicate: str) -> float:
        """Return what a source's vote is worth when it stands alone."""
        if (weight := self._weights.get((source, predicate))) is None:
            edge = _log_odds(self.records.accuracy(source, predicate)) - _log_odds(self.records.average)
            weight = self._weights[source, predicate] = max(_VOTE + edge, _LEAST_VOTE)
        return weight

    def scores(self, poll: Poll) -> list[float]:
        """Return the weight of each side."""
        sums = (self._sum(voters, poll.predicate) for voters in poll.voters)
        return [
            s if readable else s / 2 - _UNREADABLE for s, readable in zip(sums, poll.readable, strict=True)
        ]

    def confidence(self, scores: Sequence[float]) -> float:
        """Return the chance that the side with the best score is right."""
        return self._ceiling * max(_softmax(scores, self._temperature))

    def _sum(self, voters: Sequence[SourceKey], predicate: str) -> float:
        if len(voters) == 1:
            return self.weight(voters[0], predicate)
        total = 0.0
        earlier: list[SourceKey] = []
        for source in sorted(voters, key=lambda each: -self.weight(each, predicate)):
            echoes = self.echoes.get(source)
            echo = sum([echoes.get(each, 0) for each in earlier[:64]]) if echoes else 0
            total += self.weight(source, predicate) / (1 + _CROWD * len(earlier) + _ECHO * echo)
            earlier.append(source)
        return total

    def _calibrate(self) -> None:
        """Fit the temperature to how well each review would have been foretold without itself."""
        reviewed = [poll for poll in self.polls if poll.right is not None]
        trials: list[tuple[list[float], int | None]] = []
        for poll in reviewed[:: len(reviewed) // _CALIBRATING_REVIEWS + 1]:
            self.records.count(poll, decided := _decided(poll), -1)
            self._weights.clear()
            offered = [place for place, voters in enumerate(poll.voters) if voters]
            scores = self.scores(poll)
            self.records.count(poll, decided, 1)
            truth = next((at for at, place in enumerate(offered) if decided[place]), None)
            trials.append(([scores[place] for place in offered], truth))
        self._weights.clear()
        # Sometimes no source has the right value.
        rate, strength = _CEILING_PRIOR
        self._ceiling = (rate * strength + sum(t is not None for _, t in trials)) / (strength + len(trials))

        def fit(step: float) -> float:
            chances = (_softmax(s, _TEMPERATURE * exp(step))[t] for s, t in trials if t is not None)
            return sum(log(0.02 + chance) for chance in chances) - (step / _TEMPERATURE_SPREAD) ** 2 / 2

        self._temperature = _TEMPERATURE * exp(max((step / 10 for step in range(-20, 21)), key=fit))


def _decided(poll: Poll) -> list[float]:
    return list(map(float, poll.right or ()))


def _by_count(poll: Poll) -> list[float]:
    sizes = [
        len(v) * (1 if readable else 0.3) for v, readable in zip(poll.voters, poll.readable, strict=True)
    ]
    total = sum(size * size for size in sizes)
    return [size * size / total for size in sizes]


def _softmax(scores: Sequence[float], temperature: float) -> list[float]:
    best = max(scores)
    odds = [exp((score - best) / temperature) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


def _log_odds(chance: float) -> float:
    bounded = min(max(chance, 0.01), 0.99)
    return log(bounded / (1 - bounded))
