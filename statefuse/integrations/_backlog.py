"""Which keys of a namespace an index may be behind on."""

from typing import NamedTuple

from statefuse.ops import topic_prefix
from statefuse.reads import FeedCursor
from statefuse.session import ReadView


class Backlog(NamedTuple):
    """The keys to look at. If `whole`, they are all there are, and an item of any other is an orphan."""

    topics: list[str]
    whole: bool
    erased: bool
    end: FeedCursor


def backlog_of(view: ReadView, namespace: str, after: int) -> Backlog:
    """Return what the ops past a position can have changed."""
    changes, prefix = view.changes(after), topic_prefix(namespace)
    if whole := not after or namespace in changes.nameless:
        keys = list(view.keys(namespace))
    else:
        keys = [topic for topic in changes.keys if topic.startswith(prefix)]
    # The generation is left out: a compaction changes no item, and an erasure is among the changes.
    return Backlog(keys, whole, namespace in changes.erased, FeedCursor(changes.upto, changes.cursor.digest))
