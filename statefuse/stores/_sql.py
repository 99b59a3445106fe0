"""The SQL store. SQLAlchemy writes the statements, and the driver runs them with nothing between."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import chain
from threading import RLock
from typing import Any

from statefuse.errors import CorruptionError, DataError, FormatError, StateFuseError, StoreError
from statefuse.log import (
    DEFAULT_SLOT,
    INDEXED_KINDS,
    KEY_RECORD,
    NEVER,
    OP_FORMAT,
    WINDOW,
    Commit,
    Dropping,
    Head,
    Outline,
    Row,
    by_weight,
    dropping_of,
    is_plain,
    outline_of,
    record_slot,
)
from statefuse.ops import Op, verify
from statefuse.ops.kinds import CLAIM, kinds_where
from statefuse.stores._contract import OpStore
from statefuse.stores._migrations import FIRST_FORMAT, LATER_OPS_FORMAT, migrate, newest_format, pending
from statefuse.stores._vault import Vault
from statefuse.trust import cipher_for

# Lists are padded to one of these lengths, so that few statements are ever compiled.
_LIST_SIZES = (1, 4, 16, 64, 250)
_ROWS_PER_INSERT = 50
_RECORDS_KEPT = 1_000  # A view that misses more erasures starts again.
_LENIENT = kinds_where(lambda kind: kind.lenient)
_LATER_KINDS = " ".join(sorted(_LENIENT)).encode()

_head = partial(tuple.__new__, Head)
_row = partial(tuple.__new__, Row)
_outline = partial(tuple.__new__, Outline)


class SqlStore(OpStore):
    """All that SQL databases have in common. A subclass connects, locks and reads the driver's errors."""

    _dialect: str
    _begin_reading: str
    _driver_errors: tuple[type[Exception], ...]
    _survives_fork = False

    def __init__(self, connection: Any) -> None:
        from statefuse.stores._schema import compiled  # `import statefuse` must not load SQLAlchemy.

        self._compiled = partial(compiled, self._dialect)
        self._connection = connection
        self._lock: AbstractContextManager[object] = RLock()
        self._pid = os.getpid()
        self._writing = False
        self._closed = False
        self._vault: Vault | None = None

    @abstractmethod
    def _begin(self, *, wait: bool) -> None:
        """Start a transaction that keeps the log's other writers out."""

    @abstractmethod
    def _translate(self, error: Exception) -> StateFuseError:
        """Return our error for the driver's."""

    def _create(self) -> None:
        from statefuse.stores._schema import definitions

        for definition in definitions(self._dialect):
            self._run(definition)
        self._query("create_log", FIRST_FORMAT, os.urandom(16), 0, 0)
        migrate(self._run, self._dialect)
        if self._secret:
            self._query("add_note", *KEY_RECORD, self._secret.new_cipher().record)

    def _load(self) -> None:
        # Only this column is sure to be in every format.
        found = self._run("SELECT format FROM statefuse_log")
        if len(found) != 1 or not isinstance(found[0][0], int):
            raise CorruptionError(f"{self.location}: the log's own record is damaged; repair the store")
        if not FIRST_FORMAT <= found[0][0] <= max(newest_format(), LATER_OPS_FORMAT):
            raise FormatError(
                f"{self.location} is in store format {found[0][0]}; upgrade statefuse to read it"
            )
        self._migrate(is_needed=found[0][0] < newest_format())
        self._log_id: bytes = self._query("log")[0][1]
        if cipher := cipher_for(self.note(*KEY_RECORD), self._secret, self.location):
            self._vault, self.sorts_topics = Vault(cipher, self.location), False
        if self.note(*INDEXED_KINDS) != _LATER_KINDS:
            with suppress(StateFuseError, TypeError):  # A store that is read-only or damaged must still open.
                self._index_later_kinds()

    def _migrate(self, *, is_needed: bool) -> None:
        with suppress(StateFuseError):  # A store that has never been migrated has no table to ask.
            if not is_needed and not pending(self._run, self._dialect):
                return
        try:
            with self.transaction():
                migrate(self._run, self._dialect)
        except StateFuseError:
            if is_needed:  # Otherwise it can wait for someone who may change the schema.
                raise

    def _index_later_kinds(self) -> None:
        """Index the ops that an earlier release relayed without knowing their kind."""
        # The search reads every row, so writers are kept out only if it finds something.
        stale = [row.id for row in self._reindexed(self._rows_of_later_kinds())]
        with self.transaction(wait=bool(stale)):
            for op_id in stale:
                commit = Commit(list(self._reindexed(self.rows([op_id]))))
                rows = (self._vault.seal_commit(commit) if self._vault else commit).rows
                self._each("reindex", ((row.topic, row.plain, row.body, row.id) for row in rows))
            if stale:
                self._query("drop_checkpoints")
            self.write(Commit(notes={INDEXED_KINDS: _LATER_KINDS}))

    def _rows_of_later_kinds(self) -> Iterator[Row]:
        (sql, constants), after = self._compiled("rows_of_kinds", len(_LENIENT)), 0
        while page := self._rows(self._run(sql, [*_LENIENT, after, 16, *constants])):
            yield from page
            after = page[-1].position

    @staticmethod
    def _reindexed(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            entry = verify(row.id, row.header, row.body, row.batch_size, row.signature)
            if (row.topic, row.plain) != (entry.topic, is_plain(entry)):
                yield row._replace(topic=entry.topic, plain=is_plain(entry))

    def _rows(self, found: Iterable[Any]) -> list[Row]:
        rows = map(_row, found)
        return list(map(self._vault.open_row, rows) if self._vault else rows)

    def _outlines(self, found: Iterable[Any]) -> list[Outline]:
        outlines = list(map(_outline, found))
        if not self._vault:
            return outlines
        # Their topics are hashes, and the text is sealed in with each body.
        chunks = by_weight(((each.id, each.size) for each in outlines), 8 * 1024 * 1024)
        opened = {row.id: outline_of(row) for ids in chunks for row in self.rows(ids)}
        return [opened[each.id] for each in outlines]

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._lock:
            try:
                rows: list[Any] = self._connection.execute(sql, parameters).fetchall()
            except self._driver_errors as error:
                raise self._error(error) from error
        return rows

    def _error(self, error: Exception) -> StateFuseError:
        return StoreError(f"{self.location} is closed") if self._closed else self._translate(error)

    def _query(self, statement: str, *parameters: Any) -> list[Any]:
        sql, constants = self._compiled(statement)
        return self._run(sql, parameters + constants)

    def _query_list(
        self, statement: str, items: Collection[Any], *parameters: Any, sizes: tuple[int, ...] = ()
    ) -> list[Any]:
        """Run a statement for any number of `items`, which come before its other parameters."""
        if len(items) == 1:
            return self._run(self._compiled(statement, 1, *sizes)[0], (*items, *parameters))
        distinct = list(dict.fromkeys(items))
        found = []
        for start in range(0, len(distinct), _LIST_SIZES[-1]):
            chunk = distinct[start : start + _LIST_SIZES[-1]]
            size = next(size for size in _LIST_SIZES if size >= len(chunk))
            sql, _ = self._compiled(statement, size, *sizes)
            found += self._run(sql, [*chunk, *chunk[-1:] * (size - len(chunk)), *parameters])
        return found

    def _count_around(self, statement: str, ids: Collection[bytes]) -> int | None:
        """Count, up to one more than there are `ids`, the index entries between the least and the greatest.

        Ids sort by time, so a page of them is often all that lies there, or lies where nothing does.
        """
        return self._query(statement, min(ids), max(ids), len(ids) + 1)[0][0] if len(ids) > 16 else None

    def _insert(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        """Insert rows many to a statement, which is a third quicker than one at a time."""
        whole = len(rows) - len(rows) % _ROWS_PER_INSERT
        if whole:
            sql, _, values = self._compiled(statement)[0].partition(" VALUES ")
            groups = (rows[start : start + _ROWS_PER_INSERT] for start in range(0, whole, _ROWS_PER_INSERT))
            sql += " VALUES " + ", ".join([values] * _ROWS_PER_INSERT)
            self._run_many(sql, [list(chain.from_iterable(group)) for group in groups])
        if len(rows) == 1:
            self._run(self._compiled(statement)[0], rows[0])
        elif whole < len(rows):
            self._each(statement, rows[whole:])

    def _add_rows(self, commit: Commit) -> None:
        self._insert("add_row", commit.rows)
        self._insert("add_link", commit.links)

    def _run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        try:
            self._connection.cursor().executemany(sql, rows)
        except self._driver_errors as error:
            raise self._error(error) from error

    def _each(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows := list(rows):
            self._run_many(self._compiled(statement)[0], rows)

    @property
    def log_id(self) -> bytes:
        return self._log_id

    def head(self) -> Head:
        position, generation = self._query("head")[0]
        return _head((position or 0, generation))

    def _last_row(self) -> Row | None:
        return self._rows(found)[0] if (found := self._query("last_row")) else None

    def _glance(self, topic: str) -> tuple[Head, Row | None]:
        if self._vault:
            return self.head(), None
        found = self._query("glance", topic, NEVER - 1)
        *row, is_linked, position, generation = found[0]
        is_lone = len(found) == 1 and row[0] and not is_linked
        return _head((position or 0, generation)), _row(row) if is_lone else None

    def row_at(self, position: int) -> Row | None:
        return next(iter(self._rows(self._query("row_at", position))), None)

    def rows(self, ids: Collection[bytes]) -> list[Row]:
        return self._rows(self._query_list("rows", ids))

    def ops(self, ids: Collection[bytes]) -> list[Op]:
        if self._vault or self._count_around("ids_between", ids) != len(ids):
            return super().ops(ids)
        wanted = set(ids)
        return [Op(*row) for row in self._query("ops_between", min(ids), max(ids)) if row[0] in wanted]

    def positions(self, ids: Collection[bytes]) -> dict[bytes, int]:
        return {} if self._count_around("ids_between", ids) == 0 else dict(self._query_list("positions", ids))

    def outline(self, after: int, upto: int) -> list[Outline]:
        return self._outlines(self._query("outline", after, upto))

    def tangled(self, after: int, upto: int) -> list[Outline]:
        return self._outlines(self._query("tangled", after, upto))

    def counts(self, after: int, upto: int) -> dict[str, tuple[int, int]]:
        found = self._query("counts", after, upto, after, upto)
        return {kind: (count, with_topic) for kind, count, with_topic in found if count}

    def on_topics(self, topics: Collection[str], ended_after: int, kind: str | None = None) -> list[Row]:
        if self._vault:
            topics = list(map(self._vault.topic, topics))
        if kind not in (None, CLAIM):
            return self._rows(self._query_list("on_topics_of_kind", topics, ended_after, kind))
        rows = self._rows(self._query_list("on_topics", topics, ended_after))
        return rows if kind is None else [row for row in rows if row.kind == kind]

    def _sort_key(self, topic: str) -> str:
        return self._vault.topic(topic) if self._vault else topic

    def topics(self, after: str, limit: int, kind: str | None = None) -> list[str]:
        after = self._sort_key(after)
        query = ("topics_of_kind", after, kind, limit) if kind else ("topics", after, limit)
        topics = [topic for (topic,) in self._query(*query)]
        if not self._vault:
            return topics
        rows = {row.topic: row for row in map(_row, self._query_list("on_topics", topics, 0))}
        return [self._vault.open_row(rows[topic]).topic or "" for topic in topics if topic in rows]

    def _live_linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str]) -> list[Row]:
        if len(ids) == 1:  # As each `get` asks.
            sql, _ = self._compiled("live_linking", 1, len(kinds))
            return self._rows(found) if (found := self._run(sql, (*ids, upto, *kinds, upto))) else []
        if self._count_around("links_between", ids) == 0:
            return []
        found = self._query_list("live_linking", ids, upto, *kinds, upto, sizes=(len(kinds),))
        return self._rows({row[0]: row for row in found}.values())

    def _topicless(self, kinds: Callable[[str], bool]) -> Iterator[Outline]:
        kind = ""
        while found := self._query("next_topicless_kind", kind):
            kind, after = found[0][0], 0
            while kinds(kind) and (page := self._outlines(self._query("topicless", kind, after, WINDOW))):
                yield from page
                after = page[-1].position

    def _dead_claims(self, upto: int) -> Iterator[tuple[bytes, int]]:
        return ((op_id, size) for _, op_id, size in sorted(self._query("dead_claims", upto)))

    def linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str] | None = None) -> list[Row]:
        if (kinds is not None and not kinds) or self._count_around("links_between", ids) == 0:
            return []
        found = self._query_list("linking", ids, upto, *kinds or (), sizes=(len(kinds or ()),))
        return self._rows({row[0]: row for row in found}.values())

    def links(self) -> Iterator[tuple[bytes, str, int]]:
        last = b"", "", 0
        while page := self._query("links", *last, 10_000):
            yield from page
            last = page[-1]

    def with_idempotency(self, key_hash: bytes) -> list[Row]:
        return self._rows(self._query("with_idempotency", key_hash))

    def ids(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        return [op_id for (op_id,) in self._query("ids", low, high, limit)]

    def last_id(self, before: bytes) -> bytes | None:
        return next((op_id for (op_id,) in self._query("last_id", before)), None)

    def notes(self, space: str, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        found = self._query("notes", space, start, limit)
        return [(key, self._vault.open(value, key)[1]) for key, value in found] if self._vault else found

    @contextmanager
    def transaction(self, *, wait: bool = True) -> Iterator[None]:
        """Keep other writers out. If one is in, `wait` for it, or else raise `StoreLockedError`."""
        with self._lock:
            if self._writing:
                yield
                return
            if self._pid != os.getpid() and not self._survives_fork:
                raise StoreError(f"{self.location} was opened before a fork; open it again in this process")
            try:
                self._begin(wait=wait)
                self._writing = True
                yield
                self._commit()
            except BaseException:
                # After a full disk the database has rolled back already.
                with suppress(StoreError, *self._driver_errors):
                    self._connection.execute("ROLLBACK")
                raise
            finally:
                self._writing = False

    def _commit(self) -> None:
        self._run("COMMIT")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Hold one snapshot for several reads."""
        with self._lock:
            if self._writing:
                yield
                return
            self._run(self._begin_reading)
            try:
                yield
            finally:
                with suppress(*self._driver_errors):
                    self._connection.execute("ROLLBACK")

    @abstractmethod
    def _drop_search_tables(self) -> None:
        """Drop the search index: every table whose name starts with `statefuse_search`."""

    def write(self, commit: Commit) -> None:
        if OP_FORMAT in commit.notes:  # A release that cannot read these ops must not answer without them.
            self._run(
                f"UPDATE statefuse_log SET format = {LATER_OPS_FORMAT} WHERE format < {LATER_OPS_FORMAT}"
            )
        dropping = None
        if self._vault:
            commit = self._vault.seal_commit(commit)
        elif commit.scrub:
            with suppress(DataError):  # Damage elsewhere on a key must not hold up its erasure.
                dropping = dropping_of(self, commit.stripped)
        self._add_rows(commit)
        if commit.ended:
            self._each("end", ((position, op_id) for op_id, position in commit.ended.items()))
        if commit.stripped:
            self._each("strip", ((op_id,) for op_id in commit.stripped))
        if commit.notes:
            self._each("drop_note", commit.notes)
            self._each(
                "add_note", ((*key, value) for key, value in commit.notes.items() if value is not None)
            )
        if commit.scrub:
            self._query("new_generation")
            if dropping:
                self._forget(dropping)
            else:
                self._query("drop_checkpoints")

    def _forget(self, dropping: Dropping) -> None:
        """Take some keys out of all that is derived from the log, and record that for views."""
        generation, rows = self.head().generation, dropping.conflict_rows()
        self._query("drop_checkpoints_outside", DEFAULT_SLOT, DEFAULT_SLOT + "!")
        self._query("drop_checkpoint", record_slot(generation - _RECORDS_KEPT))
        self._set_checkpoint(record_slot(generation), {"": dropping.record()}, replace=True)
        self._set_checkpoint(DEFAULT_SLOT, rows or {}, replace=rows is None)

    def _set_checkpoint(self, slot: str, rows: Mapping[str, bytes | None], *, replace: bool) -> None:
        if replace:
            self._query("drop_checkpoint", slot)
        else:
            self._each("drop_checkpoint_row", ((slot, key) for key in rows))
        self._each(
            "add_checkpoint_row", ((slot, key, value) for key, value in rows.items() if value is not None)
        )

    def checkpoint(self, slot: str, *, head_only: bool = False) -> dict[str, bytes]:
        found = self._query("checkpoint_row", slot, "") if head_only else self._query("checkpoint", slot)
        with suppress(CorruptionError):
            return dict((self._vault.open(value, b"") for _, value in found) if self._vault else found)
        return {}

    def save_checkpoint(
        self, slot: str, rows: Mapping[str, bytes | None], generation: int, over: bytes | None
    ) -> bool:
        if vault := self._vault:
            rows = {vault.topic(key): value and vault.seal(key, value, b"") for key, value in rows.items()}
        with suppress(StoreError), self.transaction(wait=False):
            if generation != self.head().generation:
                return False
            if over is not None and over != self.checkpoint(slot, head_only=True).get(""):
                return False
            self._set_checkpoint(slot, rows, replace=over is None)
            return True
        return False

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()
