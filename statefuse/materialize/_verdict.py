"""What a group of claims comes to under its resolutions: who stands where, and what is left in dispute."""

from collections.abc import Sequence
from itertools import combinations

import msgspec

from statefuse._collections import grouped
from statefuse.materialize._spans import Context, Cover, Span, agreeing, first_clash, project
from statefuse.ops import Outcome


class Decision(msgspec.Struct, frozen=True, eq=False):
    """What a resolution says about the claims that are active. `kept` maps each to its rank."""

    outcome: Outcome
    named: frozenset[bytes]
    kept: dict[bytes, int]
    rejected: frozenset[bytes]

    @property
    def ranks(self) -> bool:
        """Whether, of two kept claims that clash, only the earlier stands."""
        return self.outcome != Outcome.PRESERVE


class Verdict:
    """The rules applied to `spans`, which are whole claims or the parts that apply to a read."""

    def __init__(self, spans: Sequence[Span], decisions: Sequence[Decision], multi_valued: bool) -> None:
        self._spans = {span.claim.id: span for span in spans}
        self._places = {claim_id: place for place, claim_id in enumerate(self._spans)}
        self._decisions = decisions
        self._multi_valued = multi_valued
        # Where no kept claim applies, a resolution says nothing.
        self.deciders = [each for each in decisions if not self._spans.keys().isdisjoint(each.kept)]
        # A lapsed one cannot tell where its claims applied, so its rejections hold everywhere.
        self.fallen = self._spans.keys() & set().union(
            *(each.rejected for each in decisions if not each.kept)
        )
        self._by_context = grouped(spans, lambda span: span.context)
        self._dimensions = {frozenset(name for name, _ in context) for context in self._by_context}

    def is_conflict(self) -> bool:
        """Tell whether there is a clash, a rejected claim, or a claim that was sent back for review."""
        spans = list(self._spans.values())
        return bool(
            self.fallen
            or any(not self._spans.keys().isdisjoint(each.rejected) for each in self.deciders)
            or self._reopened()
            or self._first_clash(spans, spans)
        )

    def is_settled(self) -> bool:
        """Tell whether the conflict is resolved."""
        return bool(self.deciders) and not (self.is_contested() or self._exposed() or self.clash_left())

    def is_contested(self) -> bool:
        """Tell whether two resolutions that decide disagree."""
        return any(self._disagree(*pair) for pair in combinations(self.deciders, 2))

    def clash_left(self) -> tuple[Span, Span] | None:
        """Return a clash that nothing ranked or preserved. The deciders must not be contested."""
        if self._multi_valued:
            return None
        # Uncontested deciders settle all clashes between kept claims, so one side is loose.
        loose = {span.context for context in self._by_context for span in self._standing_at(context)[1]}
        blocks = agreeing(sorted(loose, key=_order), sorted(self._by_context, key=_order), lambda each: each)
        for place in dict.fromkeys(
            one | other for ones, others in blocks for one in ones for other in others
        ):
            kept, unkept = self._standing_at(place)
            if found := first_clash(unkept, kept + unkept):
                return found
        return None

    def standing(self) -> list[Span]:
        """Return a span for each claim that stands somewhere, the kept ones first."""
        if not self.deciders:
            return [span for claim_id, span in self._spans.items() if claim_id not in self.fallen]
        places = [self._standing_at(context) for context in self._by_context]
        ordered = [span for side in (0, 1) for place in places for span in place[side]]
        return list({span.claim.id: span for span in ordered}.values())

    def losers(self) -> set[bytes]:
        """Return the claims that stand nowhere, other than kept ones whose value stands."""
        standing = self.standing()
        values = {span.value for span in standing}
        rejected = set().union(*(each.rejected for each in self._decisions))
        out = {each for each, span in self._spans.items() if each in rejected or span.value not in values}
        return out - {span.claim.id for span in standing}

    def _reopened(self) -> bool:
        undone = (each for each in self._decisions if each.outcome == Outcome.REOPEN)
        return any(not self._spans.keys().isdisjoint(each.named) for each in undone)

    def _exposed(self) -> bool:
        """Tell whether a claim that a lapsed resolution rejected applies where no kept claim does."""
        for context, spans in grouped(
            (self._spans[each] for each in self.fallen), lambda s: s.context
        ).items():
            cover = Cover()
            for span in self._standing_at(context)[0]:
                cover.add(span)
            if any(cover.outside(span) for span in spans):
                return True
        return False

    def _standing_at(self, place: Context) -> tuple[list[Span], list[Span]]:
        """Return the kept spans and the other ones that stand in `place`, with no further dimension."""
        contexts = {project(place, names) for names in self._dimensions}
        here = {span.claim.id: span for each in contexts for span in self._by_context.get(each, ())}
        decided = (here.keys() & self.fallen).union(
            *(here.keys() & each.kept.keys() for each in self.deciders)
        )
        kept: list[Span] = []
        loose = [here[claim_id] for claim_id in sorted(here.keys() - decided, key=self._places.__getitem__)]
        for decider in self.deciders:
            cover = Cover()
            ranked = here.keys() & decider.kept.keys()
            for claim_id in sorted(ranked, key=lambda each: (each in self.fallen, decider.kept[each])):
                span = here[claim_id]
                if claim_id not in self.fallen:
                    kept += cover.outside(span) if decider.ranks and not self._multi_valued else [span]
                cover.add(span)
            loose = [
                part
                for span in loose
                for part in (cover.outside(span) if span.claim.id in decider.rejected else [span])
            ]
        return kept, loose

    def _disagree(self, one: Decision, other: Decision) -> bool:
        ours, theirs = self._spans.keys() & one.kept.keys(), self._spans.keys() & other.kept.keys()
        if ours & other.rejected or theirs & one.rejected:
            return True
        if any(self._first_clash(self._of(a - b), self._of(b)) for a, b in ((ours, theirs), (theirs, ours))):
            return True
        shared = self._of(ours & theirs)
        if not (one.ranks or other.ranks) or not self._first_clash(shared, shared):
            return False
        if one.ranks != other.ranks:
            return True
        shared.sort(key=lambda span: one.kept[span.claim.id])
        their_ranks = [other.kept[span.claim.id] for span in shared]
        return their_ranks != sorted(their_ranks) and _ranked_apart(shared, other.kept)

    def _of(self, claim_ids: set[bytes]) -> list[Span]:
        return [self._spans[claim_id] for claim_id in claim_ids]

    def _first_clash(self, left: list[Span], right: list[Span]) -> tuple[Span, Span] | None:
        return None if self._multi_valued else first_clash(left, right)


def _ranked_apart(spans: list[Span], ranks: dict[bytes, int]) -> bool:
    """Tell whether `ranks` puts two spans that clash in the opposite order to the list."""
    if not first_clash(spans, spans):
        return False
    early, late = spans[: len(spans) // 2], spans[len(spans) // 2 :]
    return _overtaken(early, late, ranks) or _ranked_apart(early, ranks) or _ranked_apart(late, ranks)


def _overtaken(early: list[Span], late: list[Span], ranks: dict[bytes, int]) -> bool:
    """Tell whether `ranks` puts a span of `late` ahead of one of `early` that it clashes with."""
    if not first_clash(early, late):
        return False
    middle = sorted(ranks[span.claim.id] for span in early + late)[len(early + late) // 2]
    ahead = [[span for span in side if ranks[span.claim.id] < middle] for side in (early, late)]
    behind = [[span for span in side if ranks[span.claim.id] >= middle] for side in (early, late)]
    return bool(first_clash(behind[0], ahead[1])) or any(_overtaken(a, b, ranks) for a, b in (ahead, behind))


def _order(context: Context) -> list[str]:
    # So that the place named in an error does not depend on the hash seed.
    return sorted(map(repr, context))
