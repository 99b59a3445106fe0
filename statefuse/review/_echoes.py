"""Finding sources that echo each other. Being right together shows nothing; sharing a mistake does."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from statefuse.reads import SourceKey
from statefuse.review._polls import Votes

Echoes = dict[SourceKey, dict[SourceKey, float]]

# Only so many of a side's sources are paired up, the most active first, so that the work stays linear.
_MAX_PAIRED = 48
_CAUTION = 3


def find_echoes(polls: Sequence[Votes], chances: Sequence[Sequence[float]]) -> Echoes:
    """Return, from 0 to 1, how much of two sources' mistakes they share beyond chance."""
    voted: defaultdict[SourceKey, set[int]] = defaultdict(set)
    erred: defaultdict[SourceKey, set[int]] = defaultdict(set)
    mistaken: list[Sequence[SourceKey]] = []
    for place, (poll, chance) in enumerate(zip(polls, chances, strict=True)):
        best = max(chance)
        for voters, own in zip(poll.voters, chance, strict=True):
            for source in voters:
                voted[source].add(place)
                if own < best:
                    erred[source].add(place)
            if own < best and len(voters) > 1:
                mistaken.append(voters)

    sources = sorted(voted, key=lambda source: -len(voted[source]))
    rank = {source: place for place, source in enumerate(sources)}
    shared: Counter[tuple[int, int]] = Counter()
    for side in mistaken:
        shared.update(combinations(sorted(map(rank.__getitem__, side))[:_MAX_PAIRED], 2))

    # There are more ways to be wrong than are seen, so it counts all sides.
    wrong_values = max(sum(len(poll.voters) for poll in polls) / max(len(polls), 1), 2)
    echoes: Echoes = {}
    for (first, second), same in shared.items():
        if same > 1:  # Once is a coincidence.
            one, other = sources[first], sources[second]
            ours, theirs = len(erred[one] & voted[other]), len(erred[other] & voted[one])
            by_chance = ours * theirs / len(voted[one] & voted[other]) / wrong_values
            if (excess := same - by_chance - 1) > 0:
                echo = min(excess / (max(ours + theirs - same - by_chance, 0) + _CAUTION), 1)
                echoes.setdefault(one, {})[other] = echoes.setdefault(other, {})[one] = echo
    return echoes
