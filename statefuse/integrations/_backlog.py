"""Which keys of a namespace an index may be behind on."""

from typing import NamedTuple

from statefuse.log import Snapshot
from statefuse.ops import topic_prefix
from statefuse.reads import Reader, keys_under


class Backlog(NamedTuple):
    """The keys to look at. If `whole`, they are all there are, and an item of any other is an orphan."""

    topics: list[str]
    whole: bool
    erased: bool


def backlog_of(reader: Reader, log: Snapshot, namespace: str, after: int) -> Backlog:
    """Return what the ops past a position can have changed."""
    changes, prefix = reader.changes(after, log.position), topic_prefix(namespace)
    if whole := not after or namespace in changes.nameless:
        keys = list(keys_under(log, reader.rulebook.at(log), namespace))
    else:
        keys = [topic for topic in changes.keys if topic.startswith(prefix)]
    return Backlog(keys, whole, namespace in changes.erased)
