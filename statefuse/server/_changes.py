"""What a stretch of the log means to one token."""

from collections.abc import Collection, Iterator
from threading import Lock

import msgspec

from statefuse._collections import chunks
from statefuse.log import digest_at
from statefuse.materialize import ConflictStatus
from statefuse.memory import Memory
from statefuse.ops import ClaimKey
from statefuse.reads import change_between
from statefuse.session import session_of

ITEMS_PER_EVENT = 100


class NewConflict(msgspec.Struct, frozen=True):
    """A conflict that needs review now and did not before. Its values, of any size, are left out."""

    conflict_id: str
    key: ClaimKey
    status: ConflictStatus


class ChangeEvent(msgspec.Struct, frozen=True):
    """The data of a `change` event. `erased` has the ids of erased ops, by namespace."""

    keys: list[ClaimKey] = []
    new_conflicts: list[NewConflict] = []
    erased: dict[str, list[str]] = {}


# Something that changed, after the namespaces that a token needs to hear of it.
_Item = tuple[set[str], ClaimKey | NewConflict | tuple[str, str]]


class ChangeEvents:
    """Describes ranges of one log. Its live streams ask for the same range, which is folded once."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._latest: tuple[object, list[_Item]] = None, []

    def between(
        self, memory: Memory, namespaces: Collection[str] | None, after: int, upto: int
    ) -> Iterator[ChangeEvent]:
        """Yield what changed in some namespaces, in events of bounded size."""
        items = self._items(memory, after, upto)
        seen = [item for homes, item in items if namespaces is None or homes.issubset(namespaces)]
        for some in chunks(seen, ITEMS_PER_EVENT):
            event = ChangeEvent()
            for item in some:
                if isinstance(item, ClaimKey):
                    event.keys.append(item)
                elif isinstance(item, NewConflict):
                    event.new_conflicts.append(item)
                else:
                    event.erased.setdefault(item[0], []).append(item[1])
            yield event

    def _items(self, memory: Memory, after: int, upto: int) -> list[_Item]:
        store = memory.store
        stretch = after, digest_at(store, upto), store.head().generation  # An erasure starts a generation.
        with self._lock:
            if self._latest[0] != stretch:
                change = change_between(session_of(memory).reader, after, upto)
                items: list[_Item] = [({key.namespace}, key) for key in change.keys]
                for each in change.new_conflicts:
                    homes = {claim.key.namespace for claim in each.candidates}
                    items.append((homes, NewConflict(each.conflict_id, each.key, each.status)))
                items += (({name}, (name, op_id)) for name, ids in change.erased.items() for op_id in ids)
                self._latest = stretch, items
            return self._latest[1]
