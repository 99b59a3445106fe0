"""Connections to PostgreSQL, direct or through a pooler such as PgBouncer."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from queue import LifoQueue
from threading import local
from typing import Any

_IDLE = 0  # libpq's PQTRANS_IDLE.

_SETTINGS = """
    SET {scope} search_path = {schema};
    -- Each statement is written for an index, and the planner has no statistics on content to go by.
    SET {scope} enable_seqscan = off;
    SET {scope} enable_bitmapscan = off;
    SET {scope} max_parallel_workers_per_gather = 0;
    SET {scope} jit = off;
    -- A plan that was kept from when the log was empty can be a bad one.
    SET {scope} plan_cache_mode = force_custom_plan;
    -- These are set only where they are switched off, so an operator's own choice stands.
    SELECT set_config(name, wanted, {is_local}) FROM (VALUES
        ('synchronous_commit', 'on'),
        ('lock_timeout', '60s'),
        ('idle_in_transaction_session_timeout', '5min')
    ) AS settings (name, wanted) WHERE current_setting(name) IN ('off', '0')
"""


def local_settings(schema: str) -> str:
    """Return the SQL that points one transaction at a log. `schema` is quoted."""
    return _SETTINGS.format(schema=schema, scope="LOCAL", is_local=True)


class PostgresSession:
    """A connection whose statements reach one log. It raises the driver's errors.

    A pooler gives each transaction to any of its connections, so through one nothing may outlive a
    transaction: no setting, lock or prepared statement. That costs round trips, which a direct one saves.
    """

    def __init__(self, connection: Any, schema: str) -> None:
        self.connection = connection
        self._settings = local_settings(schema)
        # A pooler makes up the process id that it greets a client with.
        self.is_direct = self._last_rows("SELECT pg_backend_pid()") == [(connection.info.backend_pid,)]
        if self.is_direct:
            connection.execute(_SETTINGS.format(schema=schema, scope="SESSION", is_local=False))
        else:
            connection.prepare_threshold = None

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run SQL, and return the rows of its last statement. A `BEGIN` must bring the local settings."""
        if self._has_settings() or sql.startswith("BEGIN"):
            return self._last_rows(sql, parameters)
        if not parameters:  # Statements that are sent together are one transaction.
            return self._last_rows(f"{self._settings}; {sql}")
        with self.cursor():
            return self._last_rows(sql, parameters)

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        """Yield a cursor of the driver's, with the settings in force."""
        if self._has_settings():
            yield self.connection.cursor()
            return
        try:
            yield self.connection.execute(f"BEGIN; {self._settings}")
            self.connection.commit()
        finally:
            if not self.connection.closed:
                self.connection.rollback()

    @property
    def is_idle(self) -> bool:
        """Whether it is connected, and in no transaction."""
        return bool(self.connection.pgconn.transaction_status == _IDLE)

    def _has_settings(self) -> bool:
        return self.is_direct or not self.is_idle

    def _last_rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        cursor = self.connection.execute(sql, parameters or None, binary=bool(parameters))
        while cursor.nextset():
            pass
        return [] if cursor.rownumber is None else list(cursor.fetchall())


@dataclass
class _Slot:
    session: PostgresSession | None = None
    depth: int = 0


class Pool:
    """Up to `size` sessions, made as threads need them.

    A thread holds one inside `with pool`, which may be nested, and waits there if all are taken.
    """

    def __init__(self, connect: Callable[[], PostgresSession], size: int) -> None:
        self._connect, self._size, self._closed = connect, size, False
        self._reset()

    def _reset(self) -> None:
        self._pid, self._held = os.getpid(), local()
        self.slots = [_Slot() for _ in range(self._size)]
        self._idle: LifoQueue[_Slot] = LifoQueue()  # So that one thread alone needs one connection.
        for slot in self.slots:
            self._idle.put(slot)

    def __enter__(self) -> None:
        if self._pid != os.getpid():  # A forked child must not speak on its parent's sockets.
            self._reset()
        self._held.slot = getattr(self._held, "slot", None) or self._idle.get()
        self._held.slot.depth += 1

    def __exit__(self, *_: object) -> None:
        if (slot := getattr(self._held, "slot", None)) is None:  # It was entered before a fork.
            return
        slot.depth -= 1
        if not slot.depth:
            self._held.slot = None
            if slot.session and not slot.session.is_idle:  # As after Ctrl-C. It would keep its locks.
                slot.session.connection.close()
            self._idle.put(slot)
            if self._closed:
                self.close()

    def session(self, *, renew: bool = False) -> PostgresSession:
        """Return the thread's session."""
        slot: _Slot = self._held.slot
        if renew or slot.session is None:
            slot.session = self._connect()
        return slot.session

    def execute(self, sql: str) -> list[Any]:
        """Run SQL in the thread's session."""
        return self.session().execute(sql)

    def close(self) -> None:
        """Close the idle sessions now, and the others as they come back."""
        self._closed = True
        with self._idle.mutex:
            for slot in self._idle.queue:
                if slot.session:
                    slot.session.connection.close()
