"""Which keys a stretch of the log can have changed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import msgspec

from statefuse.materialize._fold import KeyFold, fold_keys
from statefuse.materialize._rules import Registered, Rules
from statefuse.ops._header import (
    CLAIM,
    DERIVATION,
    DOCUMENT_UPDATE,
    EXTRACTION,
    LABEL,
    RESOLUTION,
    RUN_EVENT,
    Header,
    Role,
)
from statefuse.ops._keys import SEPARATOR, topic_key, topic_prefix
from statefuse.stores._backend import Backend
from statefuse.stores._snapshot import Snapshot, header_of, topics_under, windows

T = TypeVar("T")

_BESIDE_KEYS = DOCUMENT_UPDATE, EXTRACTION, RUN_EVENT
_KEYS_PER_READ = 250
_POSITIONS_PER_READ = 20_000


class Touched(msgspec.Struct):
    """What a stretch of the log touches, leaving out keys that just gain their one and only claim.

    Attributes:
        keys: The topic of each key, with the number of claims that the stretch adds to it.
        rules: The topics of predicate rules.
    """

    keys: Counter[str]
    rules: set[str]

    def topics(self, store: Backend) -> list[str]:
        """Return the keys whose conflicts may have changed, in order."""
        topics = set(self.keys)
        for namespace, _, predicate in map(topic_key, self.rules):
            ending = SEPARATOR + predicate
            topics.update(
                topic for topic in topics_under(store, topic_prefix(namespace)) if topic.endswith(ending)
            )
        return sorted(topics - self.rules)


def touched(store: Backend, after: int, upto: int) -> Touched:
    """Return what the ops in a range of positions touch."""
    keys: Counter[str] = Counter()
    for start, end in windows(after, upto, _POSITIONS_PER_READ):
        headers = []
        for outline in store.tangled(start, end):
            if (header := header_of(store, outline)).kind in _BESIDE_KEYS:
                continue
            if outline.topic is not None:
                keys[outline.topic] += header.kind == CLAIM
            if after and header.links:  # From the start of the log, every target shows up by itself.
                headers.append(header)
        keys.update(dict.fromkeys(_linked_topics(Snapshot(store), headers), 0))
    rules = {topic for topic in keys if SEPARATOR * 2 in topic}
    for topic in rules:
        del keys[topic]
    return Touched(keys, rules if after else set())


def topics_between(store: Backend, after: int, upto: int, *, with_rules: bool = True) -> list[str]:
    """Return, in order, the topics of the ops in a range, and of all keys that they can have changed.

    Without `with_rules`, a rule does not bring in the keys of its predicate.
    """
    changed = touched(store, after, upto)
    topics = {*(changed.topics(store) if with_rules else changed.keys), *changed.rules}
    for start, end in windows(after, upto):
        topics.update(outline.topic for outline in store.outline(start, end) if outline.topic)
    return sorted(topics)


def _linked_topics(log: Snapshot, headers: list[Header]) -> set[str]:
    ended = log.entries({t for h in headers for role, t in h.links if role in (Role.REPLACES, Role.RETRACTS)})
    judging = (
        each
        for each in headers + [entry.header for entry in ended]
        if each.kind in (RESOLUTION, DERIVATION, LABEL)
    )
    named = {target for header in judging for role, target in header.links if role != Role.REPLACES}
    restorers = [entry for entry in log.linking(named, [CLAIM]) if entry.header.targets(Role.RESTORES)]
    return {entry.topic for entry in ended + log.entries(named) + restorers if entry.topic is not None}


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    """Cut topics or claims into lists that are small enough to read at once."""
    rest = iter(items)
    while some := list(islice(rest, _KEYS_PER_READ)):
        yield some


def folds(log: Snapshot, registered: Registered, topics: Iterable[str]) -> Iterator[KeyFold]:
    """Fold any number of keys, in order, holding few at a time."""
    rules = Rules(log, registered)
    for some in chunks(topics):
        yield from fold_keys(log, rules, some)
