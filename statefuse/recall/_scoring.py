"""The score of a key for a query. It is in whole numbers, so Python and both databases agree to the digit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import log
from typing import NamedTuple

from statefuse.language import COMMON_WORDS, search_words
from statefuse.recall._profiles import Profile

# What a word scores in a key's text, and in its name: by its term, or else by a stem that it shares.
BY_TERM, BY_STEM = (4, 6), (2, 3)
HALF_AT = 400  # A key with this many terms scores half, as it matches much by chance.

_COMMON_WEIGHT = 50
_MAX_TERMS = 256
_MAX_WEIGHED = 32
_MAX_STEMS = 16


class Hit(NamedTuple):
    """A key that matches. Hits sort best first."""

    loss: int
    topic: str


class QueryTerms(NamedTuple):
    """A query's terms. A hit must have one of the `telling` ones, or one of the stems listed with it."""

    telling: dict[str, list[str]]
    common: list[str]

    def forms(self, terms: Iterable[str]) -> list[str]:
        """Return some telling terms together with their stems."""
        return [form for term in terms for form in (term, *self.telling[term])]

    def found_in(self, profile: Profile) -> list[str]:
        """Return the telling terms that a key matches."""
        return [term for term in self.telling if not profile.terms.isdisjoint(self.forms([term]))]


def query_of(text: str) -> QueryTerms:
    """Cut a query into terms."""
    stems: dict[str, list[str]] = {}
    for word in search_words(text, is_query=True):
        stems[word.term] = sorted({*stems.get(word.term, ()), *word.stems})[:_MAX_STEMS]
    telling = [term for term in stems if term not in COMMON_WORDS][:_MAX_TERMS]
    common = [term for term in stems if term in COMMON_WORDS]
    return QueryTerms({term: stems[term] for term in telling or common}, common if telling else [])


class Weights:
    """What each term is worth, given how many of a namespace's `keys` match it. `telling` is rarest first."""

    def __init__(self, query: QueryTerms, counts: Mapping[str, int], keys: int) -> None:
        self.telling = sorted(filter(counts.get, query.telling), key=lambda t: (counts[t], t))[:_MAX_WEIGHED]
        self.of = {term: round(1000 * log(1 + keys / counts[term])) for term in self.telling}
        self.of |= dict.fromkeys(query.common, _COMMON_WEIGHT)
        self._stems, self._needed = query.telling, query.forms(self.telling)

    def matches(self, term: str) -> Iterator[tuple[Sequence[str], int, int]]:
        """Yield the ways to match a term, best first: any of some forms, with its score in text and name."""
        for forms, (in_text, in_name) in ([term], BY_TERM), (self._stems.get(term), BY_STEM):
            if forms:
                yield forms, in_text * self.of[term], in_name * self.of[term]

    def hit(self, profile: Profile) -> Hit | None:
        """Score a key, if it matches."""
        if profile.terms.isdisjoint(self._needed):
            return None
        total = sum(self._score(term, profile) for term in self.of)
        return Hit(-(total * HALF_AT // (HALF_AT + profile.size)), profile.topic)

    def _score(self, term: str, profile: Profile) -> int:
        for forms, in_text, in_name in self.matches(term):
            if not profile.terms.isdisjoint(forms):
                return in_text if profile.names.isdisjoint(forms) else in_name
        return 0

    def ranked(self, profiles: Iterable[Profile]) -> list[Hit]:
        """Return the hits among some keys, best first."""
        return sorted(filter(None, map(self.hit, profiles)))

    def needed_to_reach(self, score: int) -> int:
        """Return how many of the rarest terms there are such that a key without any scores less."""
        ceiling = max(BY_TERM) * sum(self.of.values())
        for count, term in enumerate(self.telling):
            if ceiling < score:
                return count
            ceiling -= max(BY_TERM) * self.of[term]
        return len(self.telling)
