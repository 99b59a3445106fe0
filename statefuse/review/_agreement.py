"""What votes alone say about their sources. No decision changes it. See docs/guides/review.md."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import exp, log, log1p

from statefuse.reads import SourceKey
from statefuse.review._amounts import heights, nearby
from statefuse.review._echoes import Echoes, find_echoes
from statefuse.review._polls import Votes

Voter = tuple[SourceKey, str]  # A source, on one predicate.

_ROUNDS = 4
# These count in votes. A source starts as if it had this many at the rate of those that say as much as it
# does, and for each predicate as if it had this many at its own rate.
_SOURCE_PRIOR, PREDICATE_PRIOR = 4, 12
_PEERS_PRIOR = 10
# Sources can be wrong together, so however much one agrees with others, it counts as this many votes.
_AGREEMENT_CAP = 8
_VOTE = 2.0  # An average source's vote multiplies the odds of its side by one plus this.
# A vote is divided by one, plus this for each earlier vote on its side, plus this for each that it echoes.
_CROWD, _ECHO = 0.4, 5.0
_MAX_ECHOED = 64
_NEAR = 0.2
_UNREADABLE = 2.0
# A lean is measured against uncertain answers, which understates it. Within two standard errors it is none.
_LEAN, _LEAN_PRIOR, _LEAN_ERRORS = 0.8, 5.0, 2


class Agreement:
    """Likely answers and sources' records, each worked out from the other in turn.

    Attributes:
        in_conflicts, undisputed: Each voter's votes among rivals, and with others on a value that has none.
        leans: By predicate, the log odds that the lowest amount gains and the highest loses.
    """

    def __init__(self, all_votes: Sequence[Votes]) -> None:
        conflicts = [votes for votes in all_votes if len(votes.voters) > 1]
        self.in_conflicts = _counted(conflicts)
        self.undisputed = _counted([votes for votes in all_votes if len(votes.voters) == 1])
        self.echoes: Echoes = {}
        chances = list(map(_by_count, conflicts))
        for done in range(_ROUNDS):
            if done:
                chances = [softmax(self.scores(votes)) for votes in conflicts]
            self._rate(conflicts, chances)
            self.leans = _leans(conflicts, chances, self.echoes)
            if done % 2 == 0:  # They are dear to find, and change little.
                self.echoes = find_echoes(conflicts, chances)

    def accuracy(self, source: SourceKey, predicate: str | None = None) -> float:
        """Estimate how often a source is right."""
        overall = self._overall.get(source, self._average)
        return overall if predicate is None else self._by_predicate.get((source, predicate), overall)

    def scores(self, votes: Votes) -> list[float]:
        """Return the weight of each side, in log odds."""
        sums = [self._sum(voters, votes.predicate) for voters in votes.voters]
        if votes.amounts:
            lean = self.leans.get(votes.predicate, 0)
            placed = zip(sums, nearby(votes.amounts, sums), heights(votes.amounts), strict=True)
            sums = [own + _NEAR * near - lean * height for own, near, height in placed]
        return [s if ok else s / 2 - _UNREADABLE for s, ok in zip(sums, votes.readable, strict=True)]

    def _sum(self, voters: Sequence[SourceKey], predicate: str) -> float:
        known = self._weights.get(predicate, {})
        weights = [(known.get(each) or self._weight(each, predicate), each) for each in voters]
        if len(weights) == 1:
            return weights[0][0]
        total = 0.0
        earlier: list[SourceKey] = []
        for weight, source in sorted(weights, key=lambda each: -each[0]):
            echoes = self.echoes.get(source)
            echo = sum([echoes.get(each, 0) for each in earlier[:_MAX_ECHOED]]) if echoes else 0
            total += weight / (1 + _CROWD * len(earlier) + _ECHO * echo)
            earlier.append(source)
        return total

    def _weight(self, source: SourceKey, predicate: str) -> float:
        return log1p(_VOTE * _odds(self.accuracy(source, predicate)) / _odds(self._average))

    def _rate(self, conflicts: Sequence[Votes], chances: Sequence[Sequence[float]]) -> None:
        cast = self.in_conflicts + self.undisputed
        agreed: defaultdict[Voter, float] = defaultdict(float, self.undisputed)
        for votes, chance in zip(conflicts, chances, strict=True):
            for voters, own in zip(votes.voters, chance, strict=True):
                for source in voters:
                    agreed[source, votes.predicate] += own
        all_cast: Counter[SourceKey] = Counter()
        all_agreed: defaultdict[SourceKey, float] = defaultdict(float)
        for voter, count in cast.items():
            all_cast[voter[0]] += count
            all_agreed[voter[0]] += agreed[voter]
        # Those that say little are often unlike those that say much. Peers are within a factor of two.
        peers: defaultdict[int, list[float]] = defaultdict(list)
        for source, count in all_cast.items():
            peers[count.bit_length()].append(all_agreed[source] / count)
        self._average: float = (sum(map(sum, peers.values())) + 1) / (len(all_cast) + 2)
        usual = {size: drawn(sum(r), len(r), self._average, _PEERS_PRIOR) for size, r in peers.items()}
        self._overall: dict[SourceKey, float] = {
            source: _capped(all_agreed[source], count, usual[count.bit_length()], _SOURCE_PRIOR)
            for source, count in all_cast.items()
        }
        self._by_predicate: dict[Voter, float] = {
            voter: _capped(agreed[voter], count, self._overall[voter[0]], PREDICATE_PRIOR)
            for voter, count in cast.items()
        }
        self._weights: dict[str, dict[SourceKey, float]] = {}
        for source, predicate in self.in_conflicts:
            self._weights.setdefault(predicate, {})[source] = self._weight(source, predicate)


def softmax(scores: Sequence[float]) -> list[float]:
    """Turn log odds into chances."""
    best = max(scores)
    odds = [exp(score - best) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


def drawn(right: float, count: float, prior: float, strength: float) -> float:
    """Return a share of right votes, drawn towards a prior that is worth some votes."""
    return (right + strength * prior) / (count + strength)


def _capped(right: float, count: int, prior: float, strength: float) -> float:
    worth = _AGREEMENT_CAP / (count + _AGREEMENT_CAP)
    return drawn(worth * right, worth * count, prior, strength)


def _leans(
    conflicts: Sequence[Votes], chances: Sequence[Sequence[float]], echoes: Echoes
) -> dict[str, float]:
    """Return for each predicate how far wrong amounts tend to be too high, as stale or inflated ones are."""
    over: defaultdict[Voter, float] = defaultdict(float)
    under: defaultdict[Voter, float] = defaultdict(float)
    for votes, chance in zip(conflicts, chances, strict=True):
        sides = zip(votes.amounts, chance, votes.voters, strict=False)
        known = [(amount, likely, voters) for amount, likely, voters in sides if amount is not None]
        for own, _, voters in known:
            too_high = sum([likely for other, likely, _ in known if own > other])
            too_low = sum([likely for other, likely, _ in known if own < other])
            for source in voters:
                over[source, votes.predicate] += too_high
                under[source, votes.predicate] += too_low
    # One source's habit says little of the rest, so each counts once, and with its echoes once in all.
    high: defaultdict[str, float] = defaultdict(lambda: _LEAN_PRIOR)
    low: defaultdict[str, float] = defaultdict(lambda: _LEAN_PRIOR)
    for voter in over:
        parts = max(over[voter] + under[voter], 1) * (1 + sum(echoes.get(voter[0], {}).values()))
        high[voter[1]] += over[voter] / parts
        low[voter[1]] += under[voter] / parts
    leans = {}
    for predicate, above in high.items():
        below = low[predicate]
        if (signal := (above - below) ** 2) > (noise := _LEAN_ERRORS**2 * (above + below)):
            leans[predicate] = _LEAN * log(above / below) * (1 - noise / signal)
    return leans


def _counted(all_votes: Sequence[Votes]) -> Counter[Voter]:
    return Counter((s, votes.predicate) for votes in all_votes for voters in votes.voters for s in voters)


def _by_count(votes: Votes) -> list[float]:
    sides = zip(votes.voters, votes.readable, strict=True)
    return softmax([2 * log(len(voters)) - (0 if ok else _UNREADABLE) for voters, ok in sides])


def _odds(chance: float) -> float:
    bounded = min(max(chance, 0.01), 0.99)
    return bounded / (1 - bounded)
