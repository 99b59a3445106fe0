"""Measuring how deeply a Yjs update nests, before pycrdt sees it.

Its decoder recurses without a limit, so a small update could otherwise crash the process.
"""

MAX_DEPTH = 128

_GC, _DELETED, _JSON, _BINARY, _STRING, _EMBED, _FORMAT, _TYPE, _ANY, _SUBDOC, _SKIP = range(11)
_NAMED_TYPES = 3, 5
_HAS_LEFT, _HAS_RIGHT, _HAS_KEY = 0x80, 0x40, 0x20
_FIXED_SIZES = {127: 0, 126: 0, 124: 4, 123: 8, 122: 8, 121: 0, 120: 0}
_INTEGER, _TEXT, _OBJECT, _ARRAY, _BYTES = 125, 119, 118, 117, 116


def is_shallow(update: bytes) -> bool:
    """Tell whether an update nests no deeper than `MAX_DEPTH`. A malformed one may go either way."""
    if len(update) <= 2 * MAX_DEPTH:  # Each level takes at least two bytes.
        return True
    try:
        _Walker(update).walk()
    except (IndexError, KeyError, ValueError):
        return False
    return True


class _Walker:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0
        self._depths: dict[tuple[int, int], int] = {}  # By the first and the last id of each item.

    def walk(self) -> None:
        for _ in range(self._number()):
            count, client, clock = self._number(), self._number(), self._number()
            for _ in range(count):
                info = self._byte()
                if info in (_GC, _SKIP):
                    clock += self._number()
                    continue
                if (depth := self._place(info)) > MAX_DEPTH:
                    raise ValueError
                self._depths[client, clock] = depth
                clock += self._content(info & 0x1F)
                self._depths[client, clock - 1] = depth

    def _place(self, info: int) -> int:
        neighbours = [self._id() for flag in (_HAS_LEFT, _HAS_RIGHT) if info & flag]
        if neighbours:
            return max(self._depths.get(each, 0) for each in neighbours)
        if self._number() == 1:
            self._bytes()
            depth = 0
        else:
            depth = self._depths.get(self._id(), 0) + 1
        if info & _HAS_KEY:
            self._bytes()
        return depth

    def _content(self, kind: int) -> int:
        """Step over an item's content, and return its length."""
        if kind == _DELETED:
            return self._number()
        if kind == _STRING:
            return len(self._bytes().decode().encode("utf-16-le")) // 2
        if kind == _ANY:
            for _ in range(count := self._number()):
                self._value(0)
            return count
        if kind == _TYPE:
            if self._number() in _NAMED_TYPES:
                self._bytes()
        elif kind in (_BINARY, _EMBED, _FORMAT, _SUBDOC):
            for _ in range(2 if kind == _FORMAT else 1):
                self._bytes()
            if kind == _SUBDOC:
                self._value(0)
        else:  # Such as `_JSON`, which neither Yjs nor pycrdt writes, and which they read differently.
            raise ValueError
        return 1

    def _value(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError
        if (tag := self._byte()) in (_OBJECT, _ARRAY):
            for _ in range(self._number()):
                if tag == _OBJECT:
                    self._bytes()
                self._value(depth + 1)
        elif tag in (_TEXT, _BYTES):
            self._bytes()
        elif tag == _INTEGER:
            self._number()
        else:
            self._at += _FIXED_SIZES[tag]

    def _id(self) -> tuple[int, int]:
        return self._number(), self._number()

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _number(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            number |= ((byte := self._byte()) & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError

    def _bytes(self) -> bytes:
        size = self._number()
        self._at += size
        return self._data[self._at - size : self._at]
