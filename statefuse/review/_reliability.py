"""The `reliability` resolver, and what it knows about sources and about the queue."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import msgspec

from statefuse.materialize import Conflict, ConflictClass
from statefuse.memory import Memory
from statefuse.reads import SourceKey, check_page
from statefuse.review._cases import Case, Side
from statefuse.review._echoes import Echoes, find_echoes
from statefuse.review._estimate import Estimate
from statefuse.review._heuristics import sole_best
from statefuse.review._ledger import Scope, estimate_for
from statefuse.review._polls import votes_of
from statefuse.review._queueing import most_informative
from statefuse.review._resolver import Choice, Resolver
from statefuse.review._tallies import Tally
from statefuse.session import session_of
from statefuse.values import Progress, clean_name
from statefuse.wording import counted

_CLEAR_ECHO = 0.3


class TrackRecord(msgspec.Struct, frozen=True):
    """How often a source is right.

    Attributes:
        accuracy: The estimate, from reviews and, much less, from agreement with other sources.
        conflicts: Its votes in conflicts.
        reviewed, right: Its votes in conflicts that a person decided, and how many of them won.
    """

    accuracy: float
    conflicts: int
    reviewed: int
    right: int


class SourceReliability(TrackRecord, frozen=True):
    """A source's record overall and for each predicate. It shares many mistakes with those it `echoes`."""

    source: SourceKey
    by_predicate: dict[str, TrackRecord]
    echoes: list[SourceKey]


class Reliability(Resolver):
    """The value whose sources have the best record, with less for those that echo each other."""

    name = "reliability"

    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate

    def choose(self, case: Case) -> Choice | None:
        scores = self._estimate.chances(votes := votes_of(case, case.sides))
        best = sole_best([round(score, 9) for score in scores])
        if best is None or len(scores) == 1:
            return None
        side, predicate = case.sides[best], case.conflict.key.predicate
        leader = self._leader(side, predicate)
        claim = next(each for each in side.claims if leader in case.sources[each.claim_id])
        rival = case.sides[max((at for at in range(len(scores)) if at != best), key=scores.__getitem__)]
        reason = f"{self._backing(side, predicate)}. Against it: {self._backing(rival, predicate)}"
        if not rival.readable:
            reason += "; its value cannot be read under the predicate's rule"
        if votes.amounts and (lean := self._estimate.agreement.leans.get(predicate)):
            reason += f". Wrong values of this predicate tend to be too {'high' if lean > 0 else 'low'}"
        return Choice(claim.claim_id, round(scores[best], 4), reason)

    def why_not(self, case: Case) -> str:
        is_alone = len(case.sides) == 1
        return "it has only one value" if is_alone else "the sources of two values are equally reliable"

    def _leader(self, side: Side, predicate: str) -> SourceKey:
        return max(side.sources, key=lambda source: self._estimate.records.accuracy(source, predicate))

    def _backing(self, side: Side, predicate: str) -> str:
        leader, records = self._leader(side, predicate), self._estimate.records
        tally = records.by_source.get(leader, Tally())
        if tally.reviewed:
            reviewed = counted(tally.reviewed, "reviewed conflict")
            text = f"{leader.name} was right in {tally.right} of {reviewed}"
        else:
            text = f"{leader.name} is unreviewed, and estimated at {records.accuracy(leader, predicate):.0%}"
        if others := len(side.sources) - 1:
            text += f", and {counted(others, 'more source')} agree{'s' * (others == 1)}"
        together, echoes = set(side.sources), self._estimate.agreement.echoes
        if echoing := sum(not together.isdisjoint(_echoed(echoes, each)) for each in side.sources):
            text += f" ({echoing} echo each other, and count for less)"
        return text


def sources(
    memory: Memory, *, namespace: str | None = None, progress: Progress | None = None
) -> list[SourceReliability]:
    """List the sources that have a part in any conflict, the most reliable first."""
    return reliabilities(estimate_for(memory, scope_of(namespace), progress))


def queue(
    memory: Memory,
    *,
    namespace: str | None = None,
    limit: int | None = None,
    progress: Progress | None = None,
) -> list[Conflict]:
    """List the conflicts that need review, those whose decision teaches `reliability` most first.

    Detectors' conflicts come last.
    """
    check_page(0, limit)
    ids = list(islice(most_informative(estimate_for(memory, scope_of(namespace), progress)), limit))
    with session_of(memory).view() as view:
        found = view.conflicts_by_id(set(ids))
    detected = (
        memory.conflicts(namespace=namespace, conflict_class=ConflictClass.EXECUTION)
        if session_of(memory).reader.has_detectors
        else []
    )
    return [*(found[each] for each in ids if each in found), *detected][:limit]


def scope_of(namespace: str | None) -> Scope:
    """Check a namespace that a caller may have left out."""
    return None if namespace is None else frozenset({clean_name(namespace, "namespace")})


def reliabilities(estimate: Estimate) -> list[SourceReliability]:
    """Describe each source of an estimate that has a part in a conflict."""
    records, agreement, reviews = estimate.records, estimate.agreement, estimate.reviews
    # Copies that outvote all others share no mistake until reviews show them wrong.
    shown = find_echoes([each.votes for each in reviews], [each.right for each in reviews])
    conflicts: Counter[SourceKey] = Counter()
    by_predicate: dict[SourceKey, dict[str, TrackRecord]] = {}
    for (source, predicate), count in sorted(agreement.in_conflicts.items(), key=lambda each: each[0][1]):
        conflicts[source] += count
        tally = records.by_predicate.get((source, predicate), Tally())
        record = TrackRecord(round(records.accuracy(source, predicate), 4), count, *tally)
        by_predicate.setdefault(source, {})[predicate] = record
    described = (
        SourceReliability(
            round(records.accuracy(source), 4),
            count,
            *records.by_source.get(source, Tally()),
            source,
            by_predicate[source],
            list(dict.fromkeys([*_echoed(agreement.echoes, source), *_echoed(shown, source)])),
        )
        for source, count in conflicts.items()
    )
    return sorted(described, key=lambda each: (-each.accuracy, str(each.source)))


def _echoed(echoes: Echoes, source: SourceKey) -> Iterable[SourceKey]:
    return (other for other, echo in echoes.get(source, {}).items() if echo >= _CLEAR_ECHO)
