"""What subscribers are told."""

import msgspec

from statefuse.materialize import Conflict
from statefuse.ops import ClaimKey, document_of, topic_key
from statefuse.reads._reader import Reader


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


def change_between(reader: Reader, after: int, upto: int) -> Change:
    """Describe the ops in a range of positions."""
    changes = reader.changes(after, upto)
    documents: dict[str, list[str]] = {}
    for namespace, name in filter(None, map(document_of, changes.written)):
        documents.setdefault(namespace, []).append(name)
    erased = {name: list(map(bytes.hex, ids)) for name, ids in changes.erased.items() if name is not None}
    return Change(upto, list(map(topic_key, changes.keys)), reader.new_conflicts(changes), erased, documents)
