"""The resolvers that look at one conflict alone. Each abstains on a tie."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from statefuse.errors import ValidationError
from statefuse.review._cases import Case
from statefuse.review._resolver import Choice, Resolver
from statefuse.values import clean_text
from statefuse.wording import counted

# For rules that have no measure of how sure they are.
_UNMEASURED = 0.5


def sole_best(scores: Sequence[float | Fraction]) -> int | None:
    """Return the place of the highest score, unless it is shared."""
    return scores.index(best) if scores.count(best := max(scores)) == 1 else None


class Latest(Resolver):
    """The claim that was written last, by its author's clock."""

    name = "latest"

    def choose(self, case: Case) -> Choice | None:
        newest = [max(side.claims, key=lambda claim: claim.claim_id) for side in case.sides]
        claim = max(newest, key=lambda claim: claim.claim_id)
        if sum(each.recorded_at == claim.recorded_at for each in newest) > 1:
            return None
        return Choice(
            claim.claim_id, _UNMEASURED, f"written last, at {claim.recorded_at:%Y-%m-%d %H:%M:%S} UTC"
        )

    def why_not(self, case: Case) -> str:
        return "two values were written at the same time"


class Confidence(Resolver):
    """The claim whose author gave the highest confidence."""

    name = "confidence"

    def choose(self, case: Case) -> Choice | None:
        scores = [[-1 if c.confidence is None else c.confidence for c in side.claims] for side in case.sides]
        best = sole_best(list(map(max, scores)))
        if best is None or (top := max(scores[best])) < 0:
            return None
        claim = case.sides[best].claims[scores[best].index(top)]
        return Choice(claim.claim_id, top, f"its author's confidence of {top:g} is the highest")

    def why_not(self, case: Case) -> str:
        given = any(claim.confidence is not None for claim in case.conflict.candidates)
        return "two values share the highest confidence" if given else "no claim has a confidence"


class Majority(Resolver):
    """The value of most sources. A source has one vote, which it splits if it gave several values."""

    name = "majority"

    def choose(self, case: Case) -> Choice | None:
        values_given = Counter(source for side in case.sides for source in side.sources)
        votes = [sum((Fraction(1, values_given[s]) for s in side.sources), Fraction()) for side in case.sides]
        if (best := sole_best(votes)) is None:
            return None
        side, voters = case.sides[best], len(values_given)
        reason = f"given by {len(side.sources)} of {counted(voters, 'source')}"
        return Choice(side.claims[0].claim_id, float(votes[best] / (voters + 1)), reason)

    def why_not(self, case: Case) -> str:
        return "two values have the same number of sources"


class Priority(Resolver):
    """The value of the first source in `order` that gave one."""

    name = "priority"

    def __init__(self, order: Iterable[str] = ()) -> None:
        names = list(order) if isinstance(order, Iterable) and not isinstance(order, str) else []
        if not names:
            raise ValidationError("order", "must be a list of sources' names, the most trusted first")
        self._order = [clean_text(name, "order") for name in names]

    def choose(self, case: Case) -> Choice | None:
        for place, name in enumerate(self._order, 1):
            sides = [side for side in case.sides if any(each.is_called(name) for each in side.sources)]
            if len(sides) > 1:
                return None
            for claim in sides[0].claims if sides else ():
                if any(each.is_called(name) for each in case.sources[claim.claim_id]):
                    return Choice(
                        claim.claim_id, _UNMEASURED, f"given by {name}, number {place} in the order"
                    )
        return None

    def why_not(self, case: Case) -> str:
        sources = [each for side in case.sides for each in side.sources]
        first = next((name for name in self._order if any(each.is_called(name) for each in sources)), None)
        return f"{first} gave several values" if first else "no source in the order gave a value"
