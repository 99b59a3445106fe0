"""The SQL store on a PostgreSQL server."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from threading import Event, RLock, get_ident
from typing import Any

from statefuse.errors import (
    CorruptionError,
    StateFuseError,
    StoreError,
    StoreLockedError,
    StoreNotFoundError,
)
from statefuse.stores._postgres_url import driver, parse_url
from statefuse.stores._sessions import Pool, PostgresSession, local_settings
from statefuse.stores._sql import SqlStore
from statefuse.trust import secret_of

_SCRUB_WAIT_SECONDS = 5
_ROWS_WORTH_A_COPY = 8

# The columns that can hold what an erasure removes.
_CONTENT = {
    "statefuse_ops": ("topic", "body"),
    "statefuse_notes": ("key", "value"),
    "statefuse_checkpoints": ("key", "value"),
}

# With the cursors first, which a search also locks first.
_SEARCH_TABLES = """
    SELECT quote_ident(tablename) FROM pg_tables
    WHERE schemaname = current_schema() AND starts_with(tablename, 'statefuse_search') ORDER BY 1
"""

# Whether any snapshot dates from before the generation began. This query's own stands for open writes.
_OLD_SNAPSHOTS = """
    SELECT count(*) FROM statefuse_log AS log, (
        SELECT backend_xmin FROM pg_stat_activity
        WHERE (datname = current_database() OR datname IS NULL)
            AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS snapshots (oldest) WHERE age(oldest) >= age(log.xmin)
"""

# There is none where the triggers are absent, or on a standby, which cannot listen.
_CHANNEL = """
    SELECT 'statefuse_' || relnamespace FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE tgrelid = 'statefuse_ops'::regclass AND tgname = 'statefuse_notify' AND NOT pg_is_in_recovery()
"""

# By SQLSTATE, or by its class.
_REMEDIES: dict[str, tuple[type[StateFuseError], str]] = {
    "25006": (StoreError, "write to the primary server"),
    "40P01": (StoreLockedError, "try again"),
    "42501": (StoreError, "grant the role that right, or connect as the tables' owner"),
    "42703": (CorruptionError, "restore the log from a backup or a peer"),
    "42P01": (CorruptionError, "restore the log from a backup or a peer"),
    "53": (StoreError, "nothing was written, so make room on the server and try again"),
    "55P03": (StoreLockedError, "another writer held the log for too long, so try again"),
    "57014": (StoreError, "try again, or raise the server's statement_timeout"),
    "XX": (CorruptionError, "restore the log from a backup or a peer"),
}


def _summary(error: Any) -> str:
    """Return the gist of a driver's error. Its details can quote rows."""
    return str(error.diag.message_primary or str(error).partition("\n")[0])


class PostgresStore(SqlStore):
    """A store in a PostgreSQL database, which any number of processes on any machines may read and write.

    Its threads share a pool of connections, and a lost one is made again. It needs the `postgres` extra.

    Args:
        url: A libpq URL. Its `schema` parameter names the log within the database, `public` by default,
            and `pool_size` limits the connections, to 4 by default.
        create: Make the schema and tables if they are not there, rather than raise `StoreNotFoundError`.
        key, passphrase: 32 random bytes, or text. With one, a new store is encrypted.
    """

    _dialect = "postgresql+psycopg"

    def __init__(
        self, url: str, *, create: bool = True, key: bytes | None = None, passphrase: str | None = None
    ) -> None:
        self._secret = secret_of(key, passphrase)
        self._driver_errors = (driver().Error,)
        self._address = parse_url(url)
        self._schema = '"' + self._address.schema.replace('"', '""') + '"'
        settings = local_settings(self._schema)
        # A writer must see what was committed while it waited for its turn.
        self._begin_writing = f"BEGIN ISOLATION LEVEL READ COMMITTED; {settings}"
        # The search index can only be read by a bitmap scan.
        self._begin_reading = (
            f"BEGIN ISOLATION LEVEL REPEATABLE READ; {settings}; SET LOCAL enable_bitmapscan = on"
        )
        self._awaited: int | None = None
        self._pool = Pool(self._connect, self._address.pool_size)
        super().__init__(self._pool)
        self._lock = self._pool  # A thread needs only its own connection to itself.
        self._turn = RLock()  # Writers queue here, so that they cannot take all the connections.
        try:
            if not self._has_tables():
                self._initialise(create)
            self._load()
        except BaseException:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"<PostgresStore {self.location}>"

    @property
    def location(self) -> str:
        return self._address.location

    @property
    def _writing(self) -> bool:
        return self._writer == get_ident()

    @_writing.setter
    def _writing(self, is_writing: bool) -> None:
        self._writer = get_ident() if is_writing else None

    def _connect(self) -> PostgresSession:
        if self._closed:
            raise StoreError(f"{self.location} is closed")
        try:
            parameters = self._address.parameters | {"client_encoding": "UTF8"}
            connection = driver().connect(autocommit=True, **parameters)
        except (driver().Error, UnicodeError) as error:
            raise self._unreachable(error) from None
        try:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise StoreError(
                    f"{self.location}: the database's encoding is {encoding}; "
                    "use one that was made with ENCODING 'UTF8'"
                )
            session = PostgresSession(connection, self._schema)
            known = getattr(self, "_log_id", None)
            if known and session.execute("SELECT log_id FROM statefuse_log") != [(known,)]:
                raise StoreError(f"{self.location} is now another log; open it again")
        except BaseException as error:
            lost = connection.closed
            connection.close()
            if isinstance(error, self._driver_errors):
                raise (self._unreachable(error) if lost else self._refusal(error)) from error
            raise
        return session

    def _unreachable(self, error: Exception) -> StoreError:
        cause = str(error).partition("\n")[0]
        if re.search('database ".*" does not exist', cause):
            return StoreNotFoundError(
                f"{self.location}: there is no such database; check the URL, or create it"
            )
        return StoreError(
            f"{self.location}: {cause}; check that the server is up, and the URL's host, user and password"
        )

    def _has_tables(self) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'statefuse_log'"
        return bool(self._run(sql, [self._address.schema]))

    def _initialise(self, create: bool) -> None:
        if not create:
            raise StoreNotFoundError(
                f"there is no store at {self.location}; check the URL, or run `statefuse init`"
            )
        with self.transaction():
            if self._has_tables():  # Another process was first.
                return
            # IF NOT EXISTS would need the right to make schemas, even for one that is there.
            if not self._run("SELECT 1 FROM pg_namespace WHERE nspname = %s", [self._address.schema]):
                self._run(f"CREATE SCHEMA {self._schema}")
            self._create()
            for table, columns in _CONTENT.items():
                for column in columns:  # ANALYZE would copy samples to where no scrub reaches.
                    self._run(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")

    def _begin(self, *, wait: bool) -> None:
        digest = sha256(f"statefuse write {self._address.schema}".encode()).digest()
        key = int.from_bytes(digest[:8], "big") >> 1
        # The server lets go of the lock only once the commit shows, so positions appear in order.
        # It is one round trip, so that a retry cannot take the lock outside the transaction.
        if wait:
            self._run(f"{self._begin_writing}; SELECT pg_advisory_xact_lock({key})")
        elif not self._run(f"{self._begin_writing}; SELECT pg_try_advisory_xact_lock({key})")[0][0]:
            raise StoreLockedError(f"{self.location} is being written to")

    @contextmanager
    def transaction(self, *, wait: bool = True) -> Iterator[None]:
        if not self._turn.acquire(blocking=wait):
            raise StoreLockedError(f"{self.location} is being written to")
        try:
            with self._session(), super().transaction(wait=wait):
                yield
                # After an error that the block swallowed, COMMIT would roll back and report success.
                if self._pool.session().connection.info.transaction_status.name == "INERROR":
                    raise StoreError(
                        f"{self.location}: a statement failed, so nothing was written; try again"
                    )
        finally:
            self._turn.release()

    @contextmanager
    def _session(self) -> Iterator[PostgresSession]:
        """Hold this thread's session."""
        with self._pool:
            yield self._pool.session()

    def _execute(self, session: PostgresSession, sql: str, parameters: Sequence[Any]) -> list[Any]:
        try:
            return session.execute(sql, parameters)
        except self._driver_errors as error:
            raise self._error(error) from error

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._session() as session:
            try:
                return self._execute(session, sql, parameters)
            except StoreError:
                # A transaction dies with its connection. Anything else is safe to run again.
                if self._writing or not session.connection.closed:
                    raise
            return self._execute(self._pool.session(renew=True), sql, parameters)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with self._session() as session:
            try:
                with session.cursor() as cursor:
                    yield cursor
            except self._driver_errors as error:
                raise self._error(error) from error

    def _run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._cursor() as cursor:
            cursor.executemany(sql, rows)

    def _insert(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) < _ROWS_WORTH_A_COPY:
            self._each(statement, rows)
            return
        columns = self._compiled(statement)[0].removeprefix("INSERT INTO ").partition(" VALUES ")[0]
        with self._cursor() as cursor, cursor.copy(f"COPY {columns} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _notifications(self, stop: Event) -> Iterator[None]:
        """Yield once listening and then at each commit, until `stop`. End at once if it cannot listen."""
        with self._session() as pooled:
            if not pooled.is_direct:
                return
        session = self._connect()
        try:
            with closing(session.connection) as connection:
                if session.is_direct and (channel := session.execute(_CHANNEL)):
                    connection.execute(f"LISTEN {channel[0][0]}")
                    due = 0.0  # A listening connection can die in silence, so it also yields now and then.
                    while not (stop.is_set() or self._closed):
                        if time.monotonic() >= due or list(connection.notifies(timeout=0.1, stop_after=1)):
                            due = time.monotonic() + 5
                            yield
        except self._driver_errors as error:
            raise self._refusal(error) from error

    def close(self) -> None:
        with self._turn:
            super().close()

    def _drop_search_tables(self) -> None:
        for (name,) in self._run(_SEARCH_TABLES):
            self._run(f"DROP TABLE IF EXISTS {name}")

    def scrub(self) -> bool:
        generation, scrubbed = self._run("SELECT generation, scrubbed FROM statefuse_log")[0]
        if scrubbed == generation:
            return True
        with suppress(StoreError, CorruptionError):
            if not self._writing and self._outwait_snapshots(generation):
                self._rewrite(generation)
                return True
        return False

    def _outwait_snapshots(self, generation: int) -> bool:
        """Tell whether no one can see the dropped rows any more. Until then a rewrite keeps them."""
        # Every sync asks for a scrub, and only the first should be held up.
        deadline = time.monotonic() + (0 if self._awaited == generation else _SCRUB_WAIT_SECONDS)
        self._awaited = generation
        while self._run(_OLD_SNAPSHOTS)[0][0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        return True

    def _rewrite(self, generation: int) -> None:
        with self.transaction():
            if self._query("log")[0][3] >= generation:  # Another process was first.
                return
            self._run(f"SET LOCAL lock_timeout = '{_SCRUB_WAIT_SECONDS}s'; SET LOCAL statement_timeout = 0")
            self._drop_search_tables()
            for table in _CONTENT:  # This is VACUUM FULL, in a form that a transaction may hold.
                self._run(f"CLUSTER {table} USING {table}_pkey")
            self._query("scrubbed", generation)

    def _translate(self, error: Exception) -> StateFuseError:
        if not self._pool.session().connection.closed:
            return self._refusal(error)
        cause = f"{self.location}: {_summary(error)}; the connection was lost"
        if self._writing:
            return StoreError(
                f"{cause}, and the write may or may not have committed, "
                "so look before repeating it, or repeat it with the same idempotency key"
            )
        return StoreError(f"{cause}, so try again")

    def _refusal(self, error: Exception) -> StateFuseError:
        state = getattr(error, "sqlstate", None) or ""
        kind, remedy = _REMEDIES.get(state) or _REMEDIES.get(state[:2], (StoreError, "see the server's log"))
        return kind(f"{self.location}: {_summary(error)}; {remedy}")
