"""Finding the few things that share rare features with one, at a cost that their number does not raise."""

from collections.abc import Collection
from math import log, sqrt
from typing import Generic, TypeVar

T = TypeVar("T", str, bytes)

_MAX_VISITS = 120
_LEAST_SHARE = 0.4  # Of what the nearest one shares.
_RARITY = [log(2 + 2000 / (1 + holders)) for holders in range(2000)]
RAREST = _RARITY[2]  # Of a feature that two things share.


class FeatureIndex(Generic[T]):
    """Things by their features."""

    def __init__(self) -> None:
        self._holders: dict[str, list[T]] = {}
        self._lengths: dict[T, float] = {}

    def add(self, thing: T, features: Collection[str]) -> None:
        """Add a thing that is not here."""
        self._lengths[thing] = sqrt(len(features) + 4)
        for feature in features:
            self._holders.setdefault(feature, []).append(thing)

    def remove(self, thing: T, features: Collection[str]) -> None:
        """Remove a thing, given the features that it was added with."""
        del self._lengths[thing]
        for feature in features:
            self._holders[feature].remove(thing)
            if not self._holders[feature]:
                del self._holders[feature]

    def rarity(self, feature: str) -> float:
        """Weigh a feature by how few things have it: 6.5 for two, and 1.1 for thousands."""
        count = len(self._holders.get(feature, ()))
        return _RARITY[count if count < len(_RARITY) else -1]

    def near(self, thing: T, features: Collection[str], limit: int) -> list[T]:
        """Return the others that share most with a thing, nearest first. Common features are left unread."""
        holders, lengths, visits = self._holders, self._lengths, 0
        shared: dict[T, float] = {}
        for count, feature in sorted([(count, f) for f in features if (count := len(holders[f])) > 1]):
            if (visits := visits + count) > _MAX_VISITS:
                break
            weight = _RARITY[count]
            for other in holders[feature]:
                shared[other] = shared.get(other, 0.0) + weight
        shared.pop(thing, None)
        best = sorted([(-weight / lengths[other], other) for other, weight in shared.items()])[:limit]
        # A twin, which has all of the same features, must not crowd out the rest.
        whole = -0.999 * sum(map(self.rarity, features)) / lengths[thing]
        nearest = next((weight for weight, _ in best if weight > whole), 0)
        return [other for weight, other in best if weight <= _LEAST_SHARE * nearest]
