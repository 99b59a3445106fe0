"""The SQL store on a SQLite file."""

import os
import sqlite3
import time
from contextlib import suppress

from statefuse.errors import CorruptionError, FormatError, StateFuseError, StoreError, StoreLockedError
from statefuse.stores._files import (
    StorePath,
    beside,
    damaged_copies,
    not_a_store,
    os_errors,
    remove_store,
    store_path,
)
from statefuse.stores._rows import Commit
from statefuse.stores._snapshot import REPAIR
from statefuse.stores._sql import SqlStore
from statefuse.trust._cipher import secret_of

_WAIT_SECONDS = 60


class SQLiteStore(SqlStore):
    """A store in a SQLite file, which any number of processes on one machine may read and write.

    It uses write-ahead logging, and a commit returns once it is synced to disk.

    Args:
        create: Make the file if it is not there, rather than raise `StoreNotFoundError`.
        key, passphrase: 32 random bytes, or text. With one, a new store is encrypted.
    """

    _dialect = "sqlite"
    _begin_reading = "BEGIN"
    _driver_errors = (sqlite3.Error, UnicodeDecodeError, MemoryError)

    def __init__(
        self, path: StorePath, *, create: bool = True, key: bytes | None = None, passphrase: str | None = None
    ) -> None:
        self._secret = secret_of(key, passphrase)
        self._path = store_path(path, create=create)
        try:
            connection = sqlite3.connect(
                self._path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._translate(error) from error
        super().__init__(connection)
        self._inode: int | None = None
        try:
            self._run("PRAGMA synchronous = FULL")
            self._run("PRAGMA fullfsync = ON")  # On macOS a plain fsync stops at the drive's cache.
            self._run("PRAGMA cache_size = -16384")  # KiB. A page of a sync must fit, or it is written twice.
            if not self._has_tables():
                self._initialise()
            self._load()
            self._inode = self._current_inode()
        except BaseException:
            self.close()
            raise

    def _has_tables(self) -> bool:
        tables = {name for (name,) in self._run("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if tables and "statefuse_log" not in tables:
            raise FormatError(f"{self._path} is another program's database, not a statefuse store")
        return bool(tables)

    def _initialise(self) -> None:
        self._use_wal()
        with self.transaction():
            if not self._has_tables():  # Another process may have been first.
                self._create()

    def _use_wal(self) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                self._run("PRAGMA journal_mode = WAL")
                return
            except StoreLockedError:  # SQLite does not wait for this lock by itself.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    @property
    def location(self) -> str:
        return str(self._path)

    def _begin(self, *, wait: bool) -> None:
        if self._has_moved():
            self._run("PRAGMA wal_checkpoint")  # What is written so far can still follow the file.
            raise StoreError(f"{self._path} was moved, replaced or deleted while open; open it again")
        if wait:
            self._run("BEGIN IMMEDIATE")
        else:
            self._run_waiting("BEGIN IMMEDIATE", 0)

    def _current_inode(self) -> int:
        try:
            return os.stat(self._path).st_ino
        except OSError:
            return -1

    def _has_moved(self) -> bool:
        # SQLite would go on writing to a log that no longer belongs to any file.
        return self._inode is not None and self._inode != self._current_inode()

    def close(self) -> None:
        if self._has_moved():
            with suppress(StateFuseError):
                self._run("PRAGMA wal_checkpoint")
        super().close()

    def _run_waiting(self, sql: str, seconds: int) -> list[tuple[int, ...]]:
        with self._lock:
            self._run(f"PRAGMA busy_timeout = {seconds * 1000}")
            try:
                return self._run(sql)
            finally:
                self._run(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def _add_rows(self, commit: Commit) -> None:
        # The driver binds int, str and bytearray directly. For bytes, bool and None it first looks
        # for an adapter, which made up a third of the time of a load.
        rows = [
            (
                row.position,
                bytearray(row.id),
                row.kind,
                row.topic,
                row.ended_at,
                +row.plain,
                0 if row.idempotency is None else bytearray(row.idempotency),
                bytearray(row.digest),
                row.arrived,
                row.batch_size,
                0 if row.signature is None else bytearray(row.signature),
                bytearray(row.header),
                row.body and bytearray(row.body),
            )
            for row in commit.rows
        ]
        self._insert("add_row_zero_is_null", rows)
        self._insert("add_link", commit.links)

    def _drop_search_tables(self) -> None:
        # A virtual table comes before its own tables, which go with it.
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'statefuse_search*'"
        for (name,) in sorted(self._run(listing)):
            self._run(f'DROP TABLE IF EXISTS "{name}"')

    def scrub(self) -> bool:
        with self._lock:
            _, _, generation, scrubbed = self._query("log")[0]
            if scrubbed == generation:
                return True
            # Even `secure_delete` leaves copies behind when pages are rebalanced. Only a rewrite does not.
            with suppress(StoreError):
                with os_errors(self._path):
                    remove_store(beside(self._path, ".new"))  # A killed repair may have left a copy.
                with self.transaction():
                    self._drop_search_tables()
                self._run("VACUUM")
                busy, *_ = self._run_waiting("PRAGMA wal_checkpoint(TRUNCATE)", 5)[0]
                if not busy:
                    self._query("scrubbed", generation)
                    return True
            return False

    def inspect(self) -> list[str]:
        return [line for (line,) in self._run("PRAGMA integrity_check(20)") if line != "ok"]

    def warnings(self) -> list[str]:
        return damaged_copies(self._path)

    def _skip_syncs(self) -> None:
        self._run("PRAGMA synchronous = OFF")

    def _translate(self, error: Exception) -> StateFuseError:
        message = str(error)
        if "not a database" in message:
            return not_a_store(self._path)
        if "locked" in message:
            return StoreLockedError(f"{self._path} was locked by another writer for too long; try again")
        if "disk is full" in message or "disk I/O" in message:
            return StoreError(f"{self._path}: {message}; nothing was written, so make room and try again")
        if any(sign in message for sign in ("malformed", "no such", "decode", "corrupt", "file format")):
            return CorruptionError(f"{self._path} is damaged ({message}); {REPAIR}")
        return StoreError(f"{self._path}: {message}")
