"""A store's connection: it keeps hold of the write-ahead log, and checkpoints it."""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from statefuse.errors import StoreError, StoreLockedError
from statefuse.stores import _pins
from statefuse.stores._connection import WAIT_SECONDS, Connection, files_lock, inode_of
from statefuse.stores._files import beside, is_read_only, os_errors
from statefuse.stores._pages import Pages, is_tidy, mark_tidy

_WAL_BYTES = 4 * 1024 * 1024


class WalConnection(Connection):
    """A connection in WAL mode. Call `check` before a transaction, and `committed` after it."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path,
            "synchronous = FULL",
            "cache_size = -16384",  # KiB. A page of a sync must fit, or it is written twice.
            "wal_autocheckpoint = 0",
            f"journal_size_limit = {_WAL_BYTES}",  # So a longer file is one that is due a checkpoint.
        )
        self._wal = beside(path, "-wal")
        self._wal_name = str(self._wal)  # Each commit asks for it twice.
        self._frozen_at: int | None = None

    def raw(self) -> sqlite3.Connection:
        if (
            self._frozen_at
            and self._raw
            and not self._raw.in_transaction
            and self._frozen_at != self._frozen()
        ):
            self._disconnect()  # Someone who may write to it has done so.
        return self._raw or self._connect()

    def _frozen(self) -> int | None:
        """Return the time of a file that nobody has open, and whose side files we may not make."""
        with suppress(FileNotFoundError):
            if is_read_only(self.path) and not self._wal.exists():
                return self.path.stat().st_mtime_ns or 1
        return None

    def _open(self, uri: str | None = None, wait: float = WAIT_SECONDS) -> sqlite3.Connection:
        self._frozen_at = self._frozen()
        return super()._open(f"{self.path.as_uri()}?immutable=1" if self._frozen_at else uri, wait)

    def _prepare(self, raw: sqlite3.Connection) -> None:
        with files_lock, os_errors(self.path):
            self._refuse_second_log()
        super()._prepare(raw)
        if not raw.execute("SELECT 1 FROM sqlite_master").fetchall():
            _use_wal(raw)
        raw.execute("SELECT 1 FROM sqlite_master").fetchall()  # This opens the log.
        if raw.execute("PRAGMA journal_mode").fetchall() == [("wal",)] and not self._frozen_at:
            with files_lock, os_errors(self.path):
                self._check_path()  # A repair may have replaced it while we waited for its lock.
                if not self._file.wal:
                    self._file.wal = inode_of(self._wal)
                    if sys.platform != "win32":  # There, a file that is open cannot be deleted.
                        self._file.pins = [_pins.descriptor_of(self.path)]
                        self._file.pins.append(_pins.descriptor_of(beside(self.path, "-shm")))
                        self._pin()

    def _refuse_second_log(self) -> None:
        """SQLite finds the log by the file's name, so each of two names would have its own."""
        file = self._file
        clash = file.wal and file.wal != inode_of(self._wal)
        is_first = file.users == 1 and not self._frozen_at and not self._wal.exists()
        if sys.platform != "win32" and is_first and self.path.stat().st_nlink > 1:
            descriptor = _pins.descriptor_of(self.path)
            clash = not _pins.pin(descriptor, _pins.DATABASE_BYTES, alone=True)
            _pins.unpin(descriptor)
        if clash:
            raise StoreLockedError(
                f"{self.path} is open under another name, or with a log that is gone; close it there first"
            )

    def _pin(self) -> None:
        if not all(map(_pins.pin, self._file.pins, (_pins.DATABASE_BYTES, _pins.SHM_BYTES))):
            raise StoreLockedError(f"{self.path} is being opened or closed elsewhere; try again")

    def check(self) -> None:
        """Raise `StoreError` if a commit would go to a log that nobody will read again."""
        raw = self.raw()
        self._check_process(self._file)
        if not _pins.LASTING:
            self._pin()
        try:
            self._check_path()
            self._log_size("nothing was written")
        except StoreError:
            if inode_of(self._wal) in (None, self._file.wal) or inode_of(self.path) != self._inode:
                raw.execute("PRAGMA wal_checkpoint").fetchall()  # Earlier commits can still reach the file.
            raise

    def committed(self) -> None:
        """Raise `StoreError` if the log was lost during a commit. Checkpoint it if it is long."""
        if self._log_size("this write may be lost") > _WAL_BYTES:
            with suppress(sqlite3.Error, StoreError):  # The next commit tries again.
                self._checkpoint()

    def _log_size(self, outcome: str) -> int:
        if not self._file.wal:
            return 0
        try:
            found = os.stat(self._wal_name)
            if (found.st_dev, found.st_ino) == self._file.wal:
                return found.st_size
        except OSError:
            pass
        raise StoreError(
            f"{self._wal} was deleted while in use, so {outcome}; close the store and open it again, "
            "and copy an open store only with `backup`"
        )

    def is_tidy(self) -> bool:
        """Tell whether `empty_log` is enough to rid the file of deleted bytes. Hold a transaction."""
        return bool(self._file.pins) and is_tidy(self._file.pins[0])

    def mark_new(self) -> None:
        """Note that the file holds nothing yet. Hold a transaction."""
        if self._file.pins:
            mark_tidy(self._file.pins[0])

    @contextmanager
    def _writers_kept_out(self, wait: float) -> Iterator[None]:
        self.check()
        with closing(super()._open(wait=wait)) as gate, os_errors(self.path):
            gate.execute("BEGIN IMMEDIATE" if self._file.wal else "BEGIN")
            yield

    def _checkpoint(self, *, thorough: bool = False) -> int | None:
        """Copy the log into the file and wipe those pages. If all were copied, return the data's version.

        Before SQLite 3.51.3 a checkpoint beside a writer can lose a commit (the "WAL-reset bug"), and
        automatic ones are such. So this one holds the write lock, which takes a second connection.
        """
        with self._writers_kept_out(WAIT_SECONDS if thorough else 0):
            tidy = self.is_tidy()
            ((busy, frames, copied),) = self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            if busy:
                return None
            if copied == frames and self._file.pins and (tidy or thorough):
                pages = Pages(self._file.pins[0])
                if pages.are_plain:
                    pages.wipe(pages.in_log(self._wal, frames) if tidy else pages.all(), free_pages=thorough)
                tidy = pages.are_plain
            if tidy:
                mark_tidy(self._file.pins[0])
            return self._data_version() if copied == frames else None

    def _data_version(self) -> int:
        return int(self.execute("PRAGMA data_version").fetchall()[0][0])

    def empty_log(self, wait: float) -> bool | None:
        """Leave no deleted byte in any file. Return whether that is done, or None if it waited in vain."""
        if (version := self._checkpoint(thorough=True)) is None:
            return False
        self.execute("PRAGMA shrink_memory")  # The cache has pages as they were before the wipe.
        if not self._truncate(wait):
            return None
        return version == self._data_version()  # Or a writer came between, and its cache had them too.

    def shrink_log(self, wait: float) -> None:
        """Give back the log's space, if no reader needs it."""
        if self._checkpoint() is not None:
            self._truncate(wait)

    def _truncate(self, wait: float) -> bool:
        with self.waiting(wait):
            return not self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Wait for locks only so long."""
        self.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def _disconnect(self) -> None:
        if self._raw and self._file.pid == os.getpid() and self._raw.total_changes:
            with suppress(sqlite3.Error, StoreError):  # SQLite's own last checkpoint would wipe nothing.
                self._checkpoint()
        super()._disconnect()

    def _release(self, raw: sqlite3.Connection) -> None:
        with files_lock:
            pins = self._file.pins if self._file.users == 1 else []
            for each in pins:
                _pins.unpin(each)
            super()._release(raw)
            if pins:
                _pins.close(pins)


def _use_wal(raw: sqlite3.Connection) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            raw.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:  # SQLite does not wait for this lock by itself.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
