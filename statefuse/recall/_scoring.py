"""The score of a key for a query. It is in whole numbers, so Python and both databases agree to the digit."""

from collections.abc import Iterable, Mapping
from math import log
from typing import NamedTuple

from statefuse.language import COMMON_WORDS, terms_of
from statefuse.recall._profiles import Profile

IN_TEXT, IN_NAME = 2, 1  # A term of the key's own name scores both.
HALF_AT = 400  # A key with this many terms scores half, as it matches much by chance.

_COMMON_WEIGHT = 50
_MAX_TERMS = 256
_MAX_WEIGHED = 32


class Hit(NamedTuple):
    """A key that matches. Hits sort best first."""

    loss: int
    topic: str


class Query(NamedTuple):
    """A query's terms. A hit must have one of the `telling` ones."""

    telling: list[str]
    common: list[str]


def query_of(text: str) -> Query:
    """Cut a query into terms."""
    terms = list(dict.fromkeys(terms_of(text, is_query=True)))
    telling = [each for each in terms if each not in COMMON_WORDS][:_MAX_TERMS]
    return Query(telling, [each for each in terms if each in COMMON_WORDS]) if telling else Query(terms, [])


class Weights:
    """What each term is worth, given how many of a namespace's `keys` have it. `telling` is rarest first."""

    def __init__(self, query: Query, counts: Mapping[str, int], keys: int) -> None:
        self.telling = sorted(filter(counts.get, query.telling), key=lambda t: (counts[t], t))[:_MAX_WEIGHED]
        self.of = {term: round(1000 * log(1 + keys / counts[term])) for term in self.telling}
        self.of |= dict.fromkeys(query.common, _COMMON_WEIGHT)

    def hit(self, profile: Profile) -> Hit | None:
        """Score a key, if it matches."""
        if profile.terms.isdisjoint(self.telling):
            return None
        total = sum(
            weight * (IN_TEXT * (term in profile.terms) + IN_NAME * (term in profile.names))
            for term, weight in self.of.items()
        )
        return Hit(-(total * HALF_AT // (HALF_AT + len(profile.terms))), profile.topic)

    def ranked(self, profiles: Iterable[Profile]) -> list[Hit]:
        """Return the hits among some keys, best first."""
        return sorted(filter(None, map(self.hit, profiles)))

    def needed_to_reach(self, score: int) -> int:
        """Return how many of the rarest terms there are such that a key without any scores less."""
        ceiling = (IN_TEXT + IN_NAME) * sum(self.of.values())
        for count, term in enumerate(self.telling):
            if ceiling < score:
                return count
            ceiling -= (IN_TEXT + IN_NAME) * self.of[term]
        return len(self.telling)
