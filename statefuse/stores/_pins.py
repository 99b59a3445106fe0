"""Our own hold on the locks by which SQLite tells other processes that a database is open.

Without them, another process takes itself for the last user and deletes the write-ahead log. On Linux
ours belong to a descriptor, so they outlast the `close` of any other, as in `shutil.copy`. Elsewhere
they are taken again before each transaction.
"""

import errno
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

from statefuse.stores._connection import Inode, inode_of

if sys.platform != "win32":
    import fcntl

# (start, length) in the database and in its `-shm` file. They are part of SQLite's file format.
DATABASE_BYTES, SHM_BYTES = (0x40000002, 510), (128, 1)
LASTING = sys.platform == "linux"
_F_OFD_SETLK = 37

_descriptors: dict[Inode | None, int] = {}


def descriptor_of(path: Path) -> int:
    """Return this process's one descriptor for a file."""
    if (inode := inode_of(path)) not in _descriptors:
        try:
            _descriptors[inode] = os.open(path, os.O_RDWR)
        except OSError:
            _descriptors[inode] = os.open(path, os.O_RDONLY)
    return _descriptors[inode]


def pin(descriptor: int, where: tuple[int, int], *, alone: bool = False) -> bool:
    """Lock some bytes, and return False if another's lock is in the way."""
    try:
        if not _set_lasting(descriptor, fcntl.F_WRLCK if alone else fcntl.F_RDLCK, where):
            fcntl.lockf(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB, *where[::-1])
    except (BlockingIOError, PermissionError):
        return False
    return True


def unpin(descriptor: int) -> None:
    """Give up the locks that closing the database would not."""
    _set_lasting(descriptor, fcntl.F_UNLCK, (0, 0))


def _set_lasting(descriptor: int, kind: int, where: tuple[int, int]) -> bool:
    global LASTING
    try:
        if LASTING:
            fcntl.fcntl(descriptor, _F_OFD_SETLK, struct.pack("hhqqi4x", kind, os.SEEK_SET, *where, 0))
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        LASTING = False  # Some sandboxes lack them.
    return LASTING


def close(descriptors: list[int]) -> None:
    """Close descriptors, but keep those whose closing would unlock the program's own `sqlite3` connection."""
    others = set()
    with suppress(OSError):
        others = {inode_of(each) for each in map(int, os.listdir("/dev/fd")) if each not in descriptors}
    for each in descriptors:
        if (inode := inode_of(each)) not in others:
            _descriptors.pop(inode, None)
            os.close(each)


def _forget() -> None:
    while _descriptors:  # A child would share their locks with its parent.
        os.close(_descriptors.popitem()[1])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
