"""The SQL store on a SQLite file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from shutil import disk_usage

from statefuse.errors import CorruptionError, FormatError, StateFuseError, StoreError, StoreLockedError
from statefuse.log import REPAIR, Commit, Dropping, dropped_since
from statefuse.ops import topic_key
from statefuse.stores._files import (
    StorePath,
    beside,
    damaged_copies,
    is_read_only,
    not_a_store,
    os_errors,
    read_only_error,
    remove_store,
    store_path,
)
from statefuse.stores._sql import SqlStore
from statefuse.stores._wal import WalConnection
from statefuse.trust import secret_of

_READER_SECONDS = 2.0  # How long the first try at a scrub waits for readers elsewhere.
_RETRY_SECONDS = 60  # After a rewrite has failed.
_REWRITE_AT = 10  # The file is rewritten once one part in so many is dropped bodies.
_COUNT_DROPPED = (
    "UPDATE statefuse_scrub "
    "SET dropped = dropped + coalesce((SELECT length(body) FROM statefuse_ops WHERE id = ?), 0)"
)


class SQLiteStore(SqlStore):
    """A store in a SQLite file, which any number of processes on one machine may read and write.

    It uses write-ahead logging, and a commit returns once it is synced to disk. It may be used after a fork,
    in both processes.

    Args:
        path: The `.db` file.
        create: Make the file if it is not there, rather than raise `StoreNotFoundError`.
        key, passphrase: 32 random bytes, or text. With one, a new store is encrypted.
    """

    _dialect = "sqlite"
    _begin_reading = "BEGIN"
    _driver_errors = (sqlite3.Error, UnicodeDecodeError, MemoryError)
    _survives_fork = True
    _connection: WalConnection

    def __init__(
        self, path: StorePath, *, create: bool = True, key: bytes | None = None, passphrase: str | None = None
    ) -> None:
        self._secret = secret_of(key, passphrase)
        self._path = store_path(path, create=create)
        super().__init__(WalConnection(self._path))
        self._lock = self._connection.lock
        self._rewrite_after = 0.0
        try:
            if not self._has_tables():
                self._initialise()
            self._load()
        except BaseException:
            self.close()
            raise

    def _has_tables(self) -> bool:
        tables = {name for (name,) in self._run("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if tables and "statefuse_log" not in tables:
            raise FormatError(f"{self._path} is another program's database, not a statefuse store")
        return bool(tables)

    def _initialise(self) -> None:
        with self.transaction():
            if not self._has_tables():  # Another process may have been first.
                self._connection.mark_new()
                self._create()

    @property
    def location(self) -> str:
        return str(self._path)

    def _is_read_only(self) -> bool:
        return is_read_only(self._path)

    @contextmanager
    def _driver(self) -> Iterator[WalConnection]:
        try:
            with self._lock:
                yield self._connection
        except self._driver_errors as error:
            raise self._error(error) from error

    def _begin(self, *, wait: bool) -> None:
        try:
            self._connection.check()
            if wait:
                self._connection.execute("BEGIN IMMEDIATE")
            else:
                with self._connection.waiting(0):
                    self._connection.execute("BEGIN IMMEDIATE")
        except self._driver_errors as error:
            raise self._error(error) from error

    def _commit(self) -> None:
        super()._commit()
        self._connection.committed()

    def write(self, commit: Commit) -> None:
        if commit.stripped:
            self._scrub_state()
            self._run_many(_COUNT_DROPPED, [(op_id,) for op_id in commit.stripped])
        super().write(commit)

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
        for name in self._search_objects("table"):  # A virtual table comes before its own, which go with it.
            self._run(f'DROP TABLE IF EXISTS "{name}"')

    def _search_objects(self, kind: str) -> list[str]:
        listing = "SELECT name FROM sqlite_master WHERE type = ? AND name GLOB 'statefuse_search*'"
        return sorted(name for (name,) in self._run(listing, [kind]))

    def _forget(self, dropping: Dropping) -> None:
        super()._forget(dropping)
        tables = self._search_objects("table")
        # Without its trigger, as in an earlier form of the index, a key's terms would stay behind.
        if "statefuse_search_terms" not in tables or self._search_objects("trigger"):
            with suppress(CorruptionError):
                for table in tables:
                    self._delete_keys(table, dropping.topics)
                return
        self._drop_search_tables()

    def _delete_keys(self, table: str, topics: list[str]) -> None:
        columns = {name for _, name, *_ in self._run(f'PRAGMA table_info("{table}")')}
        if "topic" in columns:
            self._run_many(f'DELETE FROM "{table}" WHERE topic = ?', [(each,) for each in topics])
        elif "subject" in columns:
            sql = f'DELETE FROM "{table}" WHERE namespace = ? AND subject = ? AND predicate = ?'
            self._run_many(sql, list(map(topic_key, topics)))

    def _scrub_state(self) -> tuple[int, int]:
        """Return the last generation that was cleared, and the bytes dropped since the last rewrite."""
        self._run(
            "CREATE TABLE IF NOT EXISTS statefuse_scrub AS SELECT 0 AS cleared, 0 AS dropped, 0 AS waits"
        )
        cleared, dropped = self._run("SELECT cleared, dropped FROM statefuse_scrub")[0]
        return cleared, dropped

    def scrub(self) -> bool:
        with self._lock:
            _, _, generation, scrubbed = self._query("log")[0]
            if scrubbed == generation or self._writing:
                return bool(scrubbed == generation)
        with suppress(StoreError):
            # Every sync asks for a scrub, and only the first should be held up.
            patience = _READER_SECONDS if self._clear(generation, scrubbed) else 0
            deadline = time.monotonic() + patience
            while not self._empty_log():
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.02)
            with self.transaction():
                self._query("scrubbed", generation)
            return True
        return False

    def _clear(self, generation: int, scrubbed: int) -> bool:
        """Leave no dropped byte in the database as SQL sees it. Return False if that was done before."""
        with self._lock, os_errors(self._path):
            with self.transaction():
                cleared, dropped = self._scrub_state()
                if cleared >= generation:
                    return False
                size = self._run("PRAGMA page_count")[0][0] * self._run("PRAGMA page_size")[0][0]
                has_room = disk_usage(self._path).free > 2 * size
                can_rewrite = has_room and time.monotonic() >= self._rewrite_after
                must_rewrite = not self._connection.is_tidy()
                if must_rewrite and not can_rewrite:
                    raise StoreError(f"{self._path} cannot be rewritten now")
                remove_store(beside(self._path, ".new"))  # A killed repair may have left a copy.
                if dropped_since(self, max(cleared, scrubbed), generation) is None:
                    self._drop_search_tables()
            if can_rewrite and (must_rewrite or dropped * _REWRITE_AT > size):
                with nullcontext() if must_rewrite else suppress(StoreError):
                    self._rewrite()
            with self.transaction():
                self._run("UPDATE statefuse_scrub SET cleared = ?", [generation])
            return True

    def _rewrite(self) -> None:
        try:
            self._run("VACUUM")
        except StoreError:
            self._rewrite_after = time.monotonic() + _RETRY_SECONDS
            with self._driver() as connection:
                connection.shrink_log(_READER_SECONDS)  # It holds the part that was written.
            raise
        with self.transaction():
            self._run("UPDATE statefuse_scrub SET dropped = 0")

    def _empty_log(self) -> bool:
        with self._driver() as connection:
            emptied = connection.empty_log(_READER_SECONDS / 2)
        if emptied is None:
            with self.transaction():  # With a commit that the reader lacks, the next try fails at once.
                self._run("UPDATE statefuse_scrub SET waits = waits + 1")
        return bool(emptied)

    def inspect(self) -> list[str]:
        return [line for (line,) in self._run("PRAGMA integrity_check(20)") if line != "ok"]

    def warnings(self) -> list[str]:
        return damaged_copies(self._path)

    def _skip_syncs(self) -> None:
        self._connection.pragmas.append("synchronous = OFF")
        self._run("PRAGMA synchronous = OFF")

    def _translate(self, error: Exception) -> StateFuseError:
        message = str(error)
        if "not a database" in message:
            return not_a_store(self._path)
        if "readonly" in message and self._is_read_only():
            return read_only_error(self._path)
        if "locked" in message:
            return StoreLockedError(f"{self._path} was locked by another writer for too long; try again")
        if "disk is full" in message or "disk I/O" in message:
            return StoreError(f"{self._path}: {message}; nothing was written, so make room and try again")
        if any(sign in message for sign in ("malformed", "no such", "decode", "corrupt", "file format")):
            return CorruptionError(f"{self._path} is damaged ({message}); {REPAIR}")
        return StoreError(f"{self._path}: {message}")
