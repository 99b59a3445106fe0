"""Each source's track record, overall and for each predicate."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from statefuse.reads import SourceKey
from statefuse.review._polls import Poll

# These count in reviewed conflicts. A source starts as if it had this many of an average one's,
# and for each predicate as if it had this many at its own overall rate.
_SOURCE_PRIOR = 4
_PREDICATE_PRIOR = 12
# Sources can be wrong together, so agreeing with the likely answer counts for little, and all of it for this.
_AGREEMENT_WORTH = 0.2
_AGREEMENT_CAP = 8


class Tally(msgspec.Struct, gc=False):
    """Votes in conflicts that a person decided, and in the rest."""

    right: float = 0
    reviewed: int = 0
    agreed: float = 0
    unreviewed: int = 0

    def rate(self, prior: float, strength: float) -> float:
        """Return the share of right votes, drawn towards a prior."""
        worth = _AGREEMENT_CAP / (self.unreviewed + _AGREEMENT_CAP / _AGREEMENT_WORTH)
        right = strength * prior + worth * self.agreed + self.right
        return right / (strength + worth * self.unreviewed + self.reviewed)


class Records:
    """The tallies that follow from polls, given each side's chance of being right."""

    def __init__(self, polls: Sequence[Poll], chances: Sequence[Sequence[float]]) -> None:
        self.by_source: defaultdict[SourceKey, Tally] = defaultdict(Tally)
        self.by_predicate: defaultdict[tuple[SourceKey, str], Tally] = defaultdict(Tally)
        for poll, chance in zip(polls, chances, strict=True):
            self.count(poll, chance, 1)
        tallies = self.by_source.values()
        votes = sum(each.reviewed + each.unreviewed for each in tallies)
        self.average = (sum(each.right + each.agreed for each in tallies) + 1) / (votes + 2)

    def count(self, poll: Poll, chances: Sequence[float], sign: int) -> None:
        """Add a poll's votes, or with a sign of -1 take them out."""
        for voters, chance in zip(poll.voters, chances, strict=True):
            for source in voters:
                for tally in self.by_source[source], self.by_predicate[source, poll.predicate]:
                    if poll.right is None:
                        tally.agreed += sign * chance
                        tally.unreviewed += sign
                    else:
                        tally.right += sign * chance
                        tally.reviewed += sign

    def accuracy(self, source: SourceKey, predicate: str | None = None) -> float:
        """Estimate how often a source is right where there is a conflict."""
        if source not in self.by_source:
            return self.average
        overall = self.by_source[source].rate(self.average, _SOURCE_PRIOR)
        tally = None if predicate is None else self.by_predicate.get((source, predicate))
        return tally.rate(overall, _PREDICATE_PRIOR) if tally else overall
