"""What a key is found by: its names, and the values and evidence of its active claims.

A key with aliases is indexed once, under its home. That depends on no resolution, rule or time, so one
index serves every configuration.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from statefuse._collections import chunks
from statefuse.language import name_search_words, search_words
from statefuse.log import Snapshot
from statefuse.materialize import Rules, active_by_key
from statefuse.ops import Entry, Role, is_key, topic_key
from statefuse.ops.kinds import EVIDENCE
from statefuse.reads import Changes, Rulebook

_MAX_VALUE = 100_000
_MAX_EVIDENCE = 10_000
_MAX_TERMS = 10_000


class Profile(NamedTuple):
    """A key's distinct terms and stems. `terms` has those of its `names` too, and `size` counts no stems."""

    topic: str
    names: frozenset[str]
    terms: frozenset[str]
    size: int


def names_of(rules: Rules, topic: str) -> str:
    """Return all the subjects and predicates that a key goes by."""
    namespace, subject, predicate = topic_key(topic)
    names = rules.names(namespace)
    return " ".join(names.of("subject", subject) + names.of("predicate", predicate))


def profile_of(rules: Rules, topic: str, texts: Iterable[str]) -> Profile:
    """Return the profile of a key that has some texts."""
    names = name_search_words(names_of(rules, topic))
    words = dict.fromkeys(names + [word for text in texts for word in search_words(text)])
    terms = dict.fromkeys(word.term for word in words)
    found_by = islice(terms | dict.fromkeys(stem for word in words for stem in word.stems), _MAX_TERMS)
    named = frozenset(each for word in names for each in (word.term, *word.stems))
    return Profile(topic, named, frozenset(found_by), min(len(terms), _MAX_TERMS))


def texts_at(log: Snapshot, rules: Rules, topics: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the texts of each key that has an active claim. A key's other spellings have none."""
    for some in chunks(topic for topic in topics if rules.home(topic) == topic):
        active = active_by_key(log, rules, some)
        evidence = cited_by(log, [claim for claims in active.values() for claim in claims])
        yield from ((topic, texts_of(claims, evidence)) for topic, claims in active.items() if claims)


def profiles_at(log: Snapshot, rulebook: Rulebook, topics: Iterable[str]) -> list[Profile]:
    """Return the profile of each key that has an active claim."""
    rules = rulebook.at(log)
    return [profile_of(rules, *each) for each in texts_at(log, rules, topics)]


def cited_by(log: Snapshot, claims: Iterable[Entry]) -> dict[bytes, Entry]:
    """Return the evidence that claims cite, less any that is erased or has not arrived."""
    cited = {each for claim in claims if claim.header.links for each in claim.header.targets(Role.CITES)}
    return {e.id: e for e in log.entries(cited) if e.header.kind == EVIDENCE and e.body is not None}


def texts_of(claims: Sequence[Entry], evidence: Mapping[bytes, Entry]) -> list[str]:
    """Return the distinct texts of claims, and then of as much of their evidence as is given."""
    bodies = [claim.content() for claim in claims]
    values = (" ".join(_words([body.value, *(body.context or {}).values()]))[:_MAX_VALUE] for body in bodies)
    cited = dict.fromkeys(each for claim in claims for each in claim.header.targets(Role.CITES))
    quotes = ((evidence[each].content().content or "")[:_MAX_EVIDENCE] for each in cited if each in evidence)
    return list(filter(None, dict.fromkeys([*values, *quotes])))


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _words(list(each) if isinstance(each, tuple) else each)
    elif value is not None:
        yield str(value)


def changed_keys(changes: Changes) -> list[str]:
    """Return in order the keys whose profile may have changed."""
    return sorted({*filter(is_key, changes.written), *changes.evidenced})
