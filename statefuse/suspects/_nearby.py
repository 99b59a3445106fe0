"""The keys that are spelled like a few, found by lookups, for a namespace too large to read in passing."""

from collections.abc import Collection
from itertools import islice, product

from statefuse.language import name_words
from statefuse.log import topics_under
from statefuse.ops import ClaimKey, is_key, key_topic, topic_prefix
from statefuse.session import ReadView
from statefuse.suspects._spelling import is_random

_MOST = 200  # Keys of one subject.
_COMMON = 50  # A first word that starts so many keys says little.
_CASES = str.lower, str.title, str.upper


def keys_near(view: ReadView, keys: Collection[ClaimKey]) -> list[str]:
    """List the homes of some keys, and of others whose subject is respelled or shares a rare first word."""
    store, starts, first_words = view.log.store, set[str](), set[str]()
    for namespace, subject in {key[:2] for key in keys}:
        for name in view.rules.names(namespace).of("subject", subject):
            words = [] if is_random(name) else name_words(name)
            respelled = (case(gap.join(words)) for case, gap in product(_CASES, " _-") if words)
            starts.update(topic_prefix(namespace, each) for each in (name, *respelled))
            # Numbered names all start alike, and are different things.
            if words and store.sorts_topics and not any(map(str.isdigit, name)):
                firsts = name[: len(words[0])], *(case(words[0]) for case in _CASES)
                first_words.update(topic_prefix(namespace) + each for each in firsts)
    found = {topic for start in starts for topic in islice(topics_under(store, start), _MOST)}
    for start in first_words:
        if len(some := list(islice(topics_under(store, start), _COMMON))) < _COMMON:
            found.update(some)
    return sorted(set(map(view.rules.home, [*filter(is_key, found), *(key_topic(*key) for key in keys)])))
