"""Listing and folding any number of keys."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from statefuse._collections import chunks
from statefuse.log import Snapshot, topics_under
from statefuse.materialize import KeyFold, Rules, fold_keys
from statefuse.ops import SEPARATOR, is_key, topic_prefix


def folds(log: Snapshot, rules: Rules, topics: Iterable[str]) -> Iterator[KeyFold]:
    """Fold any number of keys, in order, holding few at a time."""
    for some in chunks(topics):
        yield from fold_keys(log, rules, some)


def keys_under(log: Snapshot, rules: Rules, *start: str) -> Iterator[str]:
    """Yield in order the home of each key of the store, of a namespace, or of a subject by any of its names.

    Keys with no active claim are among them.
    """
    store = log.store
    if len(start) == 2:
        subjects = rules.names(start[0]).of("subject", start[1])
        topics = (topic for name in subjects for topic in topics_under(store, topic_prefix(start[0], name)))
        yield from sorted(set(map(rules.home, topics)))
        return
    keys: Iterable[str] = filter(is_key, topics_under(store, topic_prefix(*start)))
    keys = keys if store.sorts_topics else sorted(keys)
    for namespace, some in groupby(keys, lambda topic: topic.partition(SEPARATOR)[0]):
        homes = map(rules.home, some)
        yield from sorted(set(homes)) if rules.names(namespace).aliases else homes
