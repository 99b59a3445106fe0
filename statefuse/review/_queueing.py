"""Ordering conflicts so that deciding the first few teaches the most about the rest."""

import heapq
from collections import Counter
from collections.abc import Iterator

from statefuse.reads import SourceKey
from statefuse.review._estimate import Estimate
from statefuse.review._polls import Poll

_PRIOR_REVIEWS = 2


def most_informative(estimate: Estimate) -> Iterator[str]:
    """Yield the ids of the conflicts that need review.

    One is worth much if it is in doubt, and its sources are little reviewed and vote in much that is in
    doubt. Each is ranked as if those before it had been decided, so the first few cover different ground.
    """
    waiting = [poll for poll in estimate.polls if poll.waiting]
    doubts = [1 - max(estimate.chances(poll.votes)) for poll in waiting]
    at_stake: Counter[tuple[SourceKey, str]] = Counter()
    for poll, doubt in zip(waiting, doubts, strict=True):
        at_stake.update(dict.fromkeys(_votes(poll), doubt))
    reviews = Counter({vote: tally.reviewed for vote, tally in estimate.records.by_predicate.items()})
    # Conflicts among the same voters lose worth together, so they queue as one.
    alike: dict[frozenset[tuple[SourceKey, str]], list[int]] = {}
    for place in sorted(range(len(waiting)), key=lambda place: (doubts[place], -place)):
        alike.setdefault(frozenset(_votes(waiting[place])), []).append(place)

    def entry(places: list[int]) -> tuple[float, int, list[int]]:
        votes = _votes(waiting[places[-1]])
        lesson = sum(at_stake[vote] / (_PRIOR_REVIEWS + reviews[vote]) ** 2 for vote in votes)
        return -doubts[places[-1]] * lesson, places[-1], places

    heap = sorted(map(entry, alike.values()))
    while heap:
        # Worth only falls, so one that is still ahead when worked out again is the best.
        fresh = entry(heapq.heappop(heap)[2])
        if heap and fresh[0] > 0.9 * heap[0][0]:
            heapq.heappush(heap, fresh)
            continue
        poll = waiting[fresh[2].pop()]
        yield poll.conflict_id
        reviews.update(_votes(poll))
        if fresh[2]:
            heapq.heappush(heap, entry(fresh[2]))


def _votes(poll: Poll) -> list[tuple[SourceKey, str]]:
    return [(source, poll.votes.predicate) for voters in poll.voters for source in voters]
