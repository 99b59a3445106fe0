"""Where an index is kept: in the store's own database, or in a private one in memory."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from threading import Lock, RLock
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

from statefuse.errors import CorruptionError, StoreError, StoreLockedError
from statefuse.log import Backend
from statefuse.stores._postgres import PostgresStore
from statefuse.stores._sql import SqlStore

logger = logging.getLogger("statefuse")

T = TypeVar("T")

_private: "WeakKeyDictionary[Backend, InMemory]" = WeakKeyDictionary()
_choosing = Lock()


class Database(Protocol):
    """SQL with `?` for parameters. The names of all tables must start with `statefuse_search`.

    Attributes:
        forgets_keys: An erasure deletes just the rows of the keys that it touches. So a table with content
            must have a `topic`, or a `namespace`, `subject` and `predicate`, or be emptied by a trigger.
    """

    is_postgres: bool
    forgets_keys: bool

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run a statement."""

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        """Run a statement for each row."""

    def writing(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Hold a transaction that keeps other writers out."""

    def reading(self) -> AbstractContextManager[None]:
        """Hold a transaction in which nothing changes."""

    def drop_all(self) -> None:
        """Drop the tables."""


class InStore:
    """The store's database. The store sees to it that an erasure reaches the tables."""

    def __init__(self, store: SqlStore) -> None:
        self.is_postgres = isinstance(store, PostgresStore)
        self.forgets_keys = not self.is_postgres  # There, the scrub drops the tables.
        self.writing, self.reading, self.drop_all = (
            store.transaction,
            store._reading,
            store._drop_search_tables,
        )
        self._store = store

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._store._run(sql.replace("?", "%s") if self.is_postgres else sql, parameters)

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._store._run_many(sql.replace("?", "%s") if self.is_postgres else sql, rows)


class InMemory:
    """For stores that have no database, cannot be written to, or are encrypted. It reaches no file."""

    is_postgres = forgets_keys = False

    def __init__(self) -> None:
        self._lock = RLock()
        self._connect()

    def _connect(self) -> None:
        self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self.run("PRAGMA temp_store = MEMORY")

    def __del__(self) -> None:
        self._connection.close()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                raise StoreError(f"the search index failed: {error}") from error

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    @contextmanager
    def writing(self, *, wait: bool = True) -> Iterator[None]:
        with self._lock:
            self.run("BEGIN")
            try:
                yield
            except BaseException:
                self._connection.rollback()
                raise
            self._connection.commit()

    def reading(self) -> Any:
        return self._lock

    def drop_all(self) -> None:
        with self._lock:
            self._connection.close()
            self._connect()
            self.run("BEGIN")  # The caller is writing.


def with_index(store: Backend, work: Callable[[Database], T]) -> T:
    """Do some work with a store's indexes. If they are damaged they are dropped, to be built again."""
    if isinstance(store, SqlStore) and not store._vault and store not in _private:
        database = InStore(store)
        try:
            try:
                return work(database)
            except CorruptionError:  # If it is the log that is damaged, that comes up again.
                with database.writing():
                    database.drop_all()
                return work(database)
        except StoreLockedError:
            raise
        except StoreError as error:
            store.head()  # If it is the whole store that is away, that is the error.
            logger.warning("the search index is kept in memory, as %s", error)
    with _choosing:
        private = _private.get(store) or _private.setdefault(store, InMemory())
    return work(private)


def has_table(database: Database, name: str) -> bool:
    """Tell whether a table exists."""
    if database.is_postgres:
        return bool(
            database.run(
                "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?", [name]
            )
        )
    return bool(database.run("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))


def create_table(
    database: Database, name: str, columns: str, secret: Sequence[str] = (), *, clustered: bool = False
) -> None:
    """Make a table. `secret` are the columns that hold content. SQLite keeps a `clustered` one by its key."""
    if not database.is_postgres:
        database.run(f"CREATE TABLE {name} ({columns}){' WITHOUT ROWID' * clustered}")
        return
    columns = columns.replace("BLOB", "BYTEA").replace("TEXT", 'TEXT COLLATE "C"')
    database.run(f"CREATE TABLE {name} ({columns})")
    for column in secret:  # ANALYZE would copy samples to where no scrub reaches.
        database.run(f"ALTER TABLE {name} ALTER {column} SET STATISTICS 0")
    # The log's owner must be able to drop it in an erasure.
    ((owner,),) = database.run(
        "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'statefuse_log'::regclass"
    )
    database.run(f"ALTER TABLE {name} OWNER TO {owner}")
