"""What changed between two positions of the log."""

import msgspec

from statefuse.materialize._results import Conflict
from statefuse.ops._header import ERASURE, Role
from statefuse.ops._keys import ClaimKey, document_of, topic_key
from statefuse.reads._changes import touched
from statefuse.reads._reader import Reader
from statefuse.stores._backend import Backend
from statefuse.stores._snapshot import header_of, windows


class Change(msgspec.Struct, frozen=True):
    """One or more commits.

    Attributes:
        position: The length of the log after them.
        keys: The keys whose answer or conflicts may differ now.
        new_conflicts: The conflicts that need review now and did not before.
        erased: The ids of erased ops, by namespace. Their keys are gone with them, so are not in `keys`.
        documents: The names of the documents that were edited, by namespace.
    """

    position: int
    keys: list[ClaimKey]
    new_conflicts: list[Conflict]
    erased: dict[str, list[str]]
    documents: dict[str, list[str]] = {}


def change_between(store: Backend, reader: Reader, after: int, upto: int) -> Change:
    """Describe the ops in a range of positions."""
    topics = set(touched(store, after, upto).topics(store))
    erased: dict[str, list[str]] = {}
    for start, end in windows(after, upto):
        for outline in store.outline(start, end):
            if outline.topic is not None:
                topics.add(outline.topic)
            elif (header := header_of(store, outline)).kind == ERASURE and header.namespace is not None:
                erased.setdefault(header.namespace, []).extend(map(bytes.hex, header.targets(Role.ERASES)))
    keys = [key for key in map(topic_key, sorted(topics)) if key.subject]
    documents: dict[str, list[str]] = {}
    for namespace, name in filter(None, map(document_of, sorted(topics))):
        documents.setdefault(namespace, []).append(name)
    return Change(upto, keys, reader.new_conflicts(after, upto), erased, documents)
