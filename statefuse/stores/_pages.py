"""Zeroing the unused space of a SQLite file's pages. See https://sqlite.org/fileformat2.html.

`secure_delete` zeroes a cell that is deleted, but not the copies left where it lay before a b-tree was
rebalanced. A file is *tidy* if only pages that are in its write-ahead log can hold such copies.
That is marked in the fraction of its modification time, so a write by anything else takes the mark away.

The caller holds the write lock, and has copied all of the log into the file: nothing else can write to it.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from struct import Struct, error, unpack_from

from statefuse.stores._files import sync_file

_SECOND, _MARK = 1_000_000_000, 1_234_567
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # By the first byte of a b-tree page.
_MAX_PAGES = 1 << 25  # From here on, the page number that other pages start with looks like such a byte.
_page_header = Struct(">BHHH").unpack_from


def is_tidy(descriptor: int) -> bool:
    """Tell whether a file has the mark."""
    return os.fstat(descriptor).st_mtime_ns % _SECOND == _MARK


def mark_tidy(descriptor: int) -> None:
    """Set the mark. Where that is refused or rounded away, each erasure rewrites the file."""
    found = os.fstat(descriptor)
    with suppress(OSError):
        os.utime(descriptor, ns=(found.st_atime_ns, found.st_mtime_ns // _SECOND * _SECOND + _MARK))


class Pages:
    """The pages of a database."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        header = os.pread(descriptor, 100, 0)
        size, reserved, self._trunk, self._free, auto_vacuum = unpack_from(">H2xB11xII12xI", header, 16)
        self._size: int = 65536 if size == 1 else size
        self._count = os.fstat(descriptor).st_size // self._size
        self.are_plain = not reserved and not auto_vacuum and self._count < _MAX_PAGES

    def all(self) -> range:
        """Return the number of every page."""
        return range(1, self._count + 1)

    def in_log(self, wal: Path, frames: int) -> list[int]:
        """Return the numbers of the pages in a write-ahead log, on which SQLite holds no locks to lose."""
        with wal.open("rb", buffering=0) as log:
            starts = range(32, 32 + frames * (24 + self._size), 24 + self._size)
            return sorted({int.from_bytes(os.pread(log.fileno(), 4, start), "big") for start in starts})

    def wipe(self, numbers: Iterable[int], *, free_pages: bool) -> None:
        """Zero the unused space of some pages, and perhaps the free list's."""
        wiped = False
        for number in numbers:
            if 1 < number <= self._count:  # The first holds only the schema.
                page = self._read(number)
                for start, end in _unused(page):
                    wiped |= self._zero(number, page, start, end)
        for number, start in list(self._free_space()) if free_pages else ():
            wiped |= self._zero(number, self._read(number), start, self._size)
        if wiped:
            sync_file(self._descriptor)

    def _read(self, number: int) -> bytes:
        return os.pread(self._descriptor, self._size, (number - 1) * self._size)

    def _zero(self, number: int, page: bytes, start: int, end: int) -> bool:
        if page.startswith(zeros := bytes(end - start), start):
            return False
        os.pwrite(self._descriptor, zeros, (number - 1) * self._size + start)
        return True

    def _free_space(self) -> Iterator[tuple[int, int]]:
        """Yield each free page and where its unused part starts. Other programs may not zero them."""
        trunk, left = self._trunk, self._free
        while 1 < trunk <= self._count:
            following, count = unpack_from(">II", page := self._read(trunk))
            if (left := left - count - 1) < 0 or 8 + 4 * count > self._size:
                return  # It is damaged.
            yield trunk, 8 + 4 * count
            yield from ((leaf, 0) for leaf in unpack_from(f">{count}I", page, 8) if 1 < leaf <= self._count)
            trunk = following


def _unused(page: bytes) -> list[tuple[int, int]]:
    """Return the ranges of a b-tree page that hold no cell and are not zero. A damaged page has none."""
    kind, block, cells, content = _page_header(page)
    if kind not in _HEADER_BYTES:
        return []
    end = content or 65536
    ranges = [(_HEADER_BYTES[kind] + 2 * cells, end)]
    with suppress(error):
        while block >= end:
            following, size = unpack_from(">HH", page, block)
            ranges.append((block + 4, end := block + max(size, 1)))
            block = following
        if not block and end <= len(page) and all(start <= stop for start, stop in ranges):
            stale = [
                (start, stop) for start, stop in ranges if not page.startswith(bytes(stop - start), start)
            ]
            if not stale or min(unpack_from(f">{cells}H", page, _HEADER_BYTES[kind]), default=end) >= content:
                return stale
    return []
