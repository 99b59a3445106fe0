"""A long list of conflicts in little memory. It needs no store, so it outlasts the closing of one."""

import pickle
import zlib
from collections import UserList
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, cast

from statefuse._caching import cached_property
from statefuse.materialize import Conflict

PAGE = 500
_PLAIN_PAGES = 10


class PackedConflicts(UserList[Conflict]):
    """Counting, iterating, indexing and slicing unpack a page at a time. All else unpacks it for good."""

    _pages: list[bytes] | None = None
    _length = 0

    @classmethod
    def of(cls, conflicts: Iterator[Conflict]) -> "PackedConflicts":
        """Pack conflicts. The constructor takes a list as it is, as `UserList`'s methods expect."""
        self = cls.__new__(cls)
        self._pages = []
        while page := list(islice(conflicts, PAGE)):
            self._pages.append(zlib.compress(pickle.dumps(page), 1))
            self._length += len(page)
        return self

    @cached_property
    def data(self) -> list[Conflict]:  # type: ignore[override]
        conflicts, self._pages = list(self), None
        return conflicts

    def __len__(self) -> int:
        return len(self.data) if self._pages is None else self._length

    def __iter__(self) -> Iterator[Conflict]:
        return iter(self.data) if self._pages is None else chain.from_iterable(map(_unpacked, self._pages))

    def __getitem__(self, index: Any) -> Any:
        if self._pages is None:
            return self.data[index]
        places = range(self._length)[index]
        wanted = places if isinstance(places, range) else [places]
        pages = {number: _unpacked(self._pages[number]) for number in {each // PAGE for each in wanted}}
        found = [pages[each // PAGE][each % PAGE] for each in wanted]
        return found if wanted is places else found[0]

    def __copy__(self) -> "PackedConflicts":
        return PackedConflicts(list(self))


def _unpacked(page: bytes) -> list[Conflict]:
    return cast(list[Conflict], pickle.loads(zlib.decompress(page)))


def packed(conflicts: Iterable[Conflict]) -> list[Conflict]:
    """Return conflicts as a list, or if they are many as what acts like one."""
    rest = iter(conflicts)
    if len(first := list(islice(rest, PAGE * _PLAIN_PAGES))) < PAGE * _PLAIN_PAGES:
        return first
    return cast(list[Conflict], PackedConflicts.of(chain(first, rest)))
