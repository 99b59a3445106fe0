"""Connections to SQLite files, kept from the two things that take their locks away in silence.

A forked child has none of its parent's locks, though SQLite believes that it has. So each connection
is closed before a fork and opened again after it. And a process loses its locks on a file when it closes
any handle on it, so our own code asks `is_in_use` before it opens a path that it was given.
"""

import atexit
import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import RLock
from typing import Any
from weakref import WeakSet

from statefuse.errors import FormatError, StoreError
from statefuse.stores._files import beside

WAIT_SECONDS = 60
_FORK_SECONDS = 10  # For another thread to end its transaction.
_SIDE_FILES = "-wal", "-shm", "-journal"
_SIDE_OF_STORE = re.compile(r"(?is)(.+\.(?:db|sqlite3?))-(?:wal|shm|journal)")

Inode = tuple[int, int]


def inode_of(file: Path | str | int) -> Inode | None:
    """Return what tells a file from all others under any of its names, or None if it is not there."""
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_dev, found.st_ino


class OpenFile:
    """What the connections of one process to one file share, as they do inside SQLite."""

    def __init__(self, path: Path) -> None:
        self.path, self.pid, self.users = path, os.getpid(), 0
        self.wal: Inode | None = None
        self.pins: list[int] = []


_files: dict[Inode | None, OpenFile] = {}
files_lock = RLock()
_connections: "WeakSet[Connection]" = WeakSet()
_forking = RLock()
_held = ExitStack()


def is_in_use(path: Path) -> bool:
    """Tell, without opening it, whether a path is a database open in this process, or a store's side file."""
    if (side := _SIDE_OF_STORE.fullmatch(os.path.realpath(path))) and os.path.isfile(side[1]):
        return True
    with files_lock:
        sides = [inode_of(beside(file.path, ending)) for file in _files.values() for ending in _SIDE_FILES]
        return (inode := inode_of(path)) is not None and inode in [*_files, *sides]


def refuse_if_in_use(path: Path, name: object) -> None:
    """Raise `FormatError` for a file that must not be opened as data."""
    if is_in_use(path):
        raise FormatError(f"{name} is a database, or part of one; if it is a statefuse store, sync with it")


class Connection:
    """A connection that a fork leaves whole. Hold `lock` to use it."""

    def __init__(self, path: Path, *pragmas: str) -> None:
        self.path, self._name, self.lock = path, str(path), RLock()
        # On macOS a plain fsync stops at the drive's cache.
        self.pragmas = ["fullfsync = ON", "secure_delete = ON", *pragmas]
        self._inode = inode_of(path)
        self._raw: sqlite3.Connection | None = None
        self._closed = False
        with _forking:
            _connections.add(self)

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Run a statement."""
        return self.raw().execute(sql, parameters)

    def cursor(self) -> sqlite3.Cursor:
        """Return a new cursor."""
        return self.raw().cursor()

    def raw(self) -> sqlite3.Connection:
        """Return the driver's connection, which lasts while `lock` is held."""
        return self._raw or self._connect()

    def close(self) -> None:
        """Let go of the file for good."""
        with self.lock:
            self._closed = True
            self._disconnect()

    def __del__(self) -> None:
        with suppress(Exception):  # Python may be shutting down.
            self.close()

    def _connect(self) -> sqlite3.Connection:
        if self._closed:
            raise StoreError(f"{self.path} is closed")
        with files_lock:
            if self._inode:
                self._check_path()
            file = _files.get(self._inode) or OpenFile(self.path)
            self._check_process(file)
            self._raw = raw = self._open()
            self._inode = self._inode or inode_of(self.path)
            self._file = _files.setdefault(self._inode, file)
            self._file.users += 1
        try:
            self._prepare(raw)
        except BaseException:
            self._disconnect()
            raise
        return raw

    def _open(self, uri: str | None = None, wait: float = WAIT_SECONDS) -> sqlite3.Connection:
        return sqlite3.connect(
            uri or self.path, timeout=wait, isolation_level=None, check_same_thread=False, uri=bool(uri)
        )

    def _prepare(self, raw: sqlite3.Connection) -> None:
        for pragma in self.pragmas:
            raw.execute(f"PRAGMA {pragma}").fetchall()

    def _check_path(self) -> None:
        if self._inode != inode_of(self._name):
            raise StoreError(f"{self.path} was moved, replaced or deleted while open; open it again")

    def _check_process(self, file: OpenFile) -> None:
        if file.pid != os.getpid():
            raise StoreError(
                f"{self.path} was in use when this process was forked, so it cannot be locked here; "
                "fork while no transaction is under way, or spawn the process"
            )

    def _disconnect(self) -> None:
        raw, self._raw = self._raw, None
        if raw and self._file.pid != os.getpid():
            import ctypes

            # It must never be freed: closing it would roll back, in shared memory, the parent's transaction.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(raw))
        elif raw:
            self._release(raw)

    def _release(self, raw: sqlite3.Connection) -> None:
        with files_lock:
            raw.close()
            self._file.users -= 1
            if not self._file.users:
                del _files[self._inode]


def _before_fork() -> None:
    _forking.acquire()
    for each in list(_connections):
        if each.lock.acquire(timeout=_FORK_SECONDS):
            _held.callback(each.lock.release)
            if each._raw and not each._raw.in_transaction:
                each._disconnect()
                _held.callback(_reconnect, each, os.getpid())
    _held.enter_context(files_lock)


def _reconnect(connection: Connection, parent: int) -> None:
    if parent == os.getpid():  # A child may never use it.
        with suppress(StoreError, sqlite3.Error):  # Its next use says so.
            connection.raw()


def _after_fork() -> None:
    _held.close()
    _forking.release()


def _after_fork_in_child() -> None:
    for each in list(_connections):
        each._disconnect()
    _after_fork()
    for each in list(_connections):
        if each.lock.acquire(blocking=False):
            each.lock.release()
        else:  # Its thread is not in this process.
            each.lock._at_fork_reinit()  # type: ignore[attr-defined]


@atexit.register
def _at_exit() -> None:
    for each in list(_connections):
        if each.lock.acquire(blocking=False):
            each._disconnect()
            each.lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
