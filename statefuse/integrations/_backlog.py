"""Which keys of a namespace an index may be behind on."""

from typing import NamedTuple

from statefuse.ops._header import CLAIM, ERASURE, RETRACTION, Role
from statefuse.ops._keys import topic_key, topic_prefix
from statefuse.reads._changes import topics_between
from statefuse.stores._snapshot import Snapshot, header_of, topics_under, windows


class Backlog(NamedTuple):
    """The keys to look at. If `whole`, they are all there are, and an item of any other is an orphan."""

    topics: list[str]
    whole: bool
    erased: bool


def backlog_of(log: Snapshot, namespace: str, after: int) -> Backlog:
    """Return what the ops past a position can have changed."""
    store, prefix = log.store, topic_prefix(namespace)
    erased, whole = _keys_lost(log, namespace, after)
    topics = topics_under(store, prefix) if whole else topics_between(store, after, log.position)
    keys = sorted(topic for topic in topics if topic.startswith(prefix) and topic_key(topic).subject)
    return Backlog(keys, whole, erased)


def _keys_lost(log: Snapshot, namespace: str, after: int) -> tuple[bool, bool]:
    """Tell whether there was an erasure, and whether a changed key may no longer be known by name.

    A claim's key goes with its body, in an erasure or a compaction.
    """
    store, lost = log.store, not after
    for start, end in windows(after, log.position):
        if lost and ERASURE not in store.counts(start, end):
            continue
        headers = [header_of(store, outline) for outline in store.tangled(start, end)]
        headers = [header for header in headers if header.namespace == namespace]
        if any(header.kind == ERASURE for header in headers):
            return True, True
        ended = {t for each in headers for role, t in each.links if role in (Role.REPLACES, Role.RETRACTS)}
        lost = lost or any(
            e.body is None and e.header.kind in (CLAIM, RETRACTION) for e in log.entries(ended)
        )
    return False, lost
