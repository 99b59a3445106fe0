"""What we believe each external index holds, and how far it has followed the log.

It holds hashes and the system's ids, never a key or a value, and can be deleted at any time.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock, RLock
from typing import Any, NamedTuple

import msgspec

from statefuse.errors import CorruptionError, FormatError, StoreError
from statefuse.reads import FeedCursor
from statefuse.stores import Connection, StorePath, beside, os_errors, store_path

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"sfrf", "big")
_TABLES = (
    "cursors (scope TEXT PRIMARY KEY, cursor BLOB NOT NULL, copies INTEGER NOT NULL)",
    "copies (scope TEXT, item_id TEXT, external_id TEXT, fingerprint TEXT NOT NULL,"
    " PRIMARY KEY (scope, item_id, external_id))",
    "doubts (scope TEXT, item_id TEXT, PRIMARY KEY (scope, item_id))",
)
_SELECT = "SELECT item_id, external_id, fingerprint FROM copies WHERE scope = ?"
_PAGE = 2_000


class Copy(NamedTuple):
    """One entry of an index."""

    item_id: str
    external_id: str
    fingerprint: str


class Level(NamedTuple):
    """The index holds all that the log had at `cursor`, as items were made under `settings`.

    Attributes:
        refused: The items that failed when sent alone, the latest last. They wait behind all others.
    """

    cursor: FeedCursor
    settings: str
    refused: list[str]


class _Stored(msgspec.Struct):
    position: int
    digest: bytes
    settings: str
    refused: list[str] = []


def _encoded(level: Level) -> bytes:
    return msgspec.msgpack.encode(
        _Stored(level.cursor.position, level.cursor.digest, level.settings, level.refused)
    )


class ExternalReferenceStore:
    """Where a projection keeps its cursors and the index's ids. Many services may share one."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file = Connection(path) if path else None
        self._lock = self._file.lock if self._file else RLock()
        self._turns: defaultdict[str, Lock] = defaultdict(Lock)
        self._database = self._file or sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file."""
        with self._lock:
            self._database.close()

    def _prepare(self) -> None:
        with self._transaction():
            if not self._rows("SELECT 1 FROM sqlite_master"):
                self._rows(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._rows(f"PRAGMA user_version = {FORMAT}")
                for table in _TABLES:
                    self._rows(f"CREATE TABLE {table} WITHOUT ROWID")
        if self._rows("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise FormatError(f"{self._path} is another database, not a reference store; name a new file")
        if (version := self._rows("PRAGMA user_version")[0][0]) != FORMAT:
            raise FormatError(f"{self._path} is in format {version}, newer than {FORMAT}; upgrade statefuse")

    def _rows(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with self._lock, self._translating():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._translating(), self._database.cursor().connection as database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
            raise StoreError(f"{self._path or 'the reference store'}: {error}") from error
        except (sqlite3.Error, msgspec.DecodeError) as error:
            remedy = "if it is a reference store, delete it, and the next run makes it again"
            raise CorruptionError(f"{self._path} cannot be read ({error}); {remedy}") from error


class InMemoryExternalReferenceStore(ExternalReferenceStore):
    """Remembers what was sent to an index until the process ends. The next then lists the index."""

    def __init__(self) -> None:
        super().__init__(None)


class SQLiteExternalReferenceStore(ExternalReferenceStore):
    """Remembers what was sent to an index, in the file at `path`. Processes that share it take turns."""

    def __init__(self, path: StorePath) -> None:
        super().__init__(store_path(path, create=True))


class References:
    """The part of a reference store that is about one namespace of one index."""

    def __init__(self, store: ExternalReferenceStore, scope: str) -> None:
        self._store = store
        self._scope = scope

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other runs out, as two at once would each add the same item."""
        from filelock import FileLock

        with self._store._lock:
            in_process = self._store._turns[self._scope]
        path = self._store._path
        with in_process, ExitStack() as stack:
            if path:
                with os_errors(path):
                    stack.enter_context(FileLock(beside(path, ".lock")))
            yield

    def level(self) -> Level | None:
        """Return how far the index has come, if that is known."""
        for (data,) in self._store._rows("SELECT cursor FROM cursors WHERE scope = ?", self._scope):
            with self._store._translating():
                saved = msgspec.msgpack.decode(data, type=_Stored)
            return Level(FeedCursor(saved.position, saved.digest), saved.settings, saved.refused)
        return None

    def move_to(self, level: Level) -> None:
        """Save how far the index has come."""
        self._store._rows("UPDATE cursors SET cursor = ? WHERE scope = ?", _encoded(level), self._scope)

    def count(self) -> int:
        """Return how many copies there are."""
        return sum(n for (n,) in self._store._rows("SELECT copies FROM cursors WHERE scope = ?", self._scope))

    def starting_with(self, prefixes: Iterable[str]) -> list[Copy]:
        """Return the copies whose item ids start with any of some hashes."""
        query = f"{_SELECT} AND item_id >= ? AND item_id < ?"
        return [
            Copy(*row) for each in prefixes for row in self._store._rows(query, self._scope, each, each + "g")
        ]

    def everything(self) -> Iterator[Copy]:
        """Yield all copies, holding few at a time."""
        query = f"{_SELECT} AND (item_id, external_id) > (?, ?) ORDER BY item_id, external_id LIMIT {_PAGE}"
        after = "", ""
        while rows := self._store._rows(query, self._scope, *after):
            yield from map(Copy._make, rows)
            after = rows[-1][:2]

    def doubts(self) -> list[str]:
        """Return the items that a call may or may not have changed."""
        return [
            each for (each,) in self._store._rows("SELECT item_id FROM doubts WHERE scope = ?", self._scope)
        ]

    def doubt(self, item_ids: Collection[str]) -> None:
        """Note, before a call, that it may change items. A crash then leaves no copy unaccounted for."""
        with self._store._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO doubts VALUES (?, ?)", self._scoped(item_ids))

    def settle(self, item_ids: Collection[str], copies: Sequence[Copy]) -> None:
        """Record that `copies` are all that the index has of some items."""
        with self._store._transaction() as database:
            where = "WHERE scope = ? AND item_id = ?"
            database.executemany(f"DELETE FROM doubts {where}", self._scoped(item_ids))
            gone = database.executemany(f"DELETE FROM copies {where}", self._scoped(item_ids)).rowcount
            self._insert(database, copies, gone)

    def restart(self, level: Level, copies: Sequence[Copy]) -> None:
        """Record that `copies` are all that the index has."""
        with self._store._transaction() as database:
            for table in "cursors", "copies", "doubts":
                database.execute(f"DELETE FROM {table} WHERE scope = ?", [self._scope])
            database.execute("INSERT INTO cursors VALUES (?, ?, 0)", [self._scope, _encoded(level)])
            self._insert(database, copies, 0)

    def _insert(self, database: sqlite3.Connection, copies: Sequence[Copy], gone: int) -> None:
        database.executemany(
            "INSERT INTO copies VALUES (?, ?, ?, ?)", [(self._scope, *each) for each in copies]
        )
        database.execute(
            "UPDATE cursors SET copies = copies + ? WHERE scope = ?", [len(copies) - gone, self._scope]
        )

    def _scoped(self, item_ids: Collection[str]) -> list[tuple[str, str]]:
        return [(self._scope, each) for each in item_ids]
