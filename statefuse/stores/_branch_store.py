"""A branch as a store. Its own commits are notes of its parent, so they last and are sealed as those are."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from threading import RLock

import msgspec
from msgspec.structs import replace

from statefuse.errors import CorruptionError, FormatError, StoreError, StoreNotFoundError
from statefuse.log import (
    BRANCH_NOTES,
    BRANCH_OPS,
    BRANCHES,
    Backend,
    Commit,
    Head,
    Notes,
    Outline,
    Row,
    digest_at,
    notes_in,
    plan,
)
from statefuse.ops import DECODE_ERRORS, Op, digest, encode, entry_of
from statefuse.stores._contract import OpStore
from statefuse.stores._layered import Layers
from statefuse.values import clean_name

logger = logging.getLogger("statefuse")

FORMAT = 1


class BranchRecord(msgspec.Struct, frozen=True):
    """A branch in its parent's notes.

    Attributes:
        digest: The parent's running hash at `base`.
        commits, ops: How many of each it has of its own.
        erasures_seen: The parent's erasures up to this position have been passed on to it.
    """

    version: int
    name: str
    log_id: bytes
    base: int
    digest: bytes
    created: int
    commits: int = 0
    ops: int = 0
    erasures_seen: int = 0

    def note(self) -> Notes:
        """Return the record as it is saved."""
        return {(BRANCHES, digest(self.name.encode())): encode(self)}

    def note_place(self, space: str, key: bytes) -> tuple[str, bytes]:
        """Return where the parent keeps one of the branch's own notes."""
        return BRANCH_NOTES, self.log_id + space.encode() + b"\0" + key


class _Saved(msgspec.Struct, frozen=True, array_like=True):
    arrived: int
    ops: list[Op]


def branch_record(store: Backend, name: str) -> BranchRecord | None:
    """Return the record of one of a store's branches."""
    saved = store.note(BRANCHES, digest(name.encode()))
    return None if saved is None else _record(store, saved)


def branch_records(store: Backend) -> list[BranchRecord]:
    """Return the records of all, by name."""
    return sorted((_record(store, saved) for _, saved in notes_in(store, BRANCHES)), key=lambda r: r.name)


def _record(store: Backend, saved: bytes) -> BranchRecord:
    try:
        if (version := msgspec.msgpack.decode(saved)["version"]) != FORMAT:
            raise FormatError(f"{store.location} has a branch in format {version}; upgrade statefuse")
        return msgspec.msgpack.decode(saved, type=BranchRecord)
    except (KeyError, TypeError, *DECODE_ERRORS) as error:
        raise CorruptionError(f"{store.location}: the record of a branch is damaged ({error})") from None


class BranchStore(OpStore):
    """A branch of `parent`. With a `shelf`, its commits are kept there, and the parent is only read."""

    def __init__(
        self, parent: Backend, name: str, *, shelf: Backend | None = None, owns_parent: bool = False
    ) -> None:
        self.parent = parent
        self.sorts_topics, self._secret = parent.sorts_topics, parent._secret
        self._shelf = shelf or parent
        self._owns_parent = owns_parent
        self._lock = RLock()
        self._closed = self._loading = False
        if (record := branch_record(self._shelf, clean_name(name, "name"))) is None:
            raise StoreNotFoundError(
                f"{parent.location} has no branch {name!r}; `statefuse branch` lists them"
            )
        self.record = record
        self.base = min(record.base, parent.head().position)
        if digest_at(parent, self.base) != record.digest:
            logger.warning(
                "%s was repaired since it was branched, so its shared past may differ", self.location
            )
        self._generation: int | None = None
        self._commits = 0
        self._layers = Layers(parent, self.base)

    @property
    def log_id(self) -> bytes:
        return self.record.log_id

    @property
    def location(self) -> str:
        return f"{self.parent.location}#{self.record.name}"

    def _current(self) -> Layers:
        """Catch up with what any process has committed. Hold the lock."""
        if self._closed:
            raise StoreError(f"{self.location} is closed")
        if self._loading:
            return self._layers
        generation = sum(store.head().generation for store in {self.parent, self._shelf})
        record = branch_record(self._shelf, self.record.name)
        if record is None or record.log_id != self.log_id:
            raise StoreNotFoundError(f"the branch {self.location} has been dropped")
        self.record = record
        if generation != self._generation or record.commits < self._commits:
            self._layers, self._commits = Layers(self.parent, self.base), 0
        self._generation, self._loading = None, True
        try:
            while self._commits < record.commits:
                self._replay(self._saved(self._commits))
                self._commits += 1
            self._generation = generation
        finally:
            self._loading = False
        return self._layers

    def _saved(self, number: int) -> _Saved:
        try:
            return msgspec.msgpack.decode(self._shelf.note(*self._place(number)) or b"", type=_Saved)
        except DECODE_ERRORS:
            raise CorruptionError(
                f"{self.location}: commit {number + 1} is damaged; drop the branch"
            ) from None

    def _place(self, number: int) -> tuple[str, bytes]:
        return BRANCH_OPS, self.log_id + number.to_bytes(8, "big")

    def _replay(self, saved: _Saved) -> None:
        held = self._layers.positions([op.id for op in saved.ops])  # Only if the parent was repaired.
        if entries := [entry_of(op) for op in saved.ops if op.id not in held]:
            self._layers.apply(plan(self, entries, saved.arrived))

    def head(self) -> Head:
        with self._lock:
            return Head(self._current().length(), self._generation or 0)

    def row_at(self, position: int) -> Row | None:
        with self._lock:
            return self._current().row_at(position)

    def rows(self, ids: Collection[bytes]) -> list[Row]:
        with self._lock:
            return self._current().rows(ids)

    def positions(self, ids: Collection[bytes]) -> dict[bytes, int]:
        with self._lock:
            return self._current().positions(ids)

    def outline(self, after: int, upto: int) -> list[Outline]:
        with self._lock:
            return self._current().outline(after, upto)

    def tangled(self, after: int, upto: int) -> list[Outline]:
        with self._lock:
            return self._current().tangled(after, upto)

    def counts(self, after: int, upto: int) -> dict[str, tuple[int, int]]:
        with self._lock:
            return self._current().counts(after, upto)

    def on_topics(self, topics: Collection[str], ended_after: int, kind: str | None = None) -> list[Row]:
        with self._lock:
            return self._current().on_topics(topics, ended_after, kind)

    def topics(self, after: str, limit: int, kind: str | None = None) -> list[str]:
        with self._lock:
            return self._current().topics(after, limit, kind)

    def linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str] | None = None) -> list[Row]:
        with self._lock:
            return self._current().linking(ids, upto, kinds)

    def links(self) -> Iterator[tuple[bytes, str, int]]:
        with self._lock:
            return self._current().links()

    def with_idempotency(self, key_hash: bytes) -> list[Row]:
        with self._lock:
            return self._current().with_idempotency(key_hash)

    def ids(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        with self._lock:
            return self._current().ids(low, high, limit)

    def last_id(self, before: bytes) -> bytes | None:
        with self._lock:
            return self._current().last_id(before)

    def _sort_key(self, topic: str) -> str:
        return self.parent._sort_key(topic)

    def op_format(self) -> int:
        return max(super().op_format(), self.parent.op_format())

    def notes(self, space: str, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        _, prefix = self.record.note_place(space, b"")
        found = self._shelf.notes(BRANCH_NOTES, prefix + start, limit)
        return [(key[len(prefix) :], value) for key, value in found if key.startswith(prefix)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._shelf.transaction():
            self._current()
            yield

    def write(self, commit: Commit) -> None:
        notes: Notes = {self.record.note_place(*place): value for place, value in commit.notes.items()}
        record, stripped = self.record, set(commit.stripped)
        for number in range(record.commits if self._layers.own.positions(stripped) else 0):
            saved = self._saved(number)
            ops = [replace(op, body=None) if op.id in stripped else op for op in saved.ops]
            if ops != saved.ops:
                notes[self._place(number)] = encode(_Saved(saved.arrived, ops))
        if rows := commit.rows:
            ops = [Op(row.id, row.header, row.body, row.batch_size, row.signature) for row in rows]
            notes[self._place(record.commits)] = encode(_Saved(rows[0].arrived, ops))
            notes |= replace(record, commits=record.commits + 1, ops=record.ops + len(ops)).note()
        self._shelf.write(Commit(notes=notes, scrub=commit.scrub))

    def scrub(self) -> bool:
        return self._shelf.scrub()

    def checkpoint(self, slot: str, *, head_only: bool = False) -> dict[str, bytes]:
        with self._lock:
            layers = self._current()
            # The parent's serves if it is from the shared past, which its reader checks.
            if not layers.own.checkpoint(slot, head_only=True) and not layers.hidden:
                layers.own.save_checkpoint(slot, self.parent.checkpoint(slot), 0, None)
            return layers.own.checkpoint(slot, head_only=head_only)

    def save_checkpoint(
        self, slot: str, rows: Mapping[str, bytes | None], generation: int, over: bytes | None
    ) -> bool:
        with self._lock:
            own = self._current().own
            return generation == self._generation and own.save_checkpoint(slot, rows, 0, over)

    def close(self) -> None:
        self._closed = True
        if self._owns_parent:
            self.parent.close()
