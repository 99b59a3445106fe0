"""A batch of ops while it is being written."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Protocol

from statefuse._caching import cached_property
from statefuse.errors import OpCollisionError, ValidationError
from statefuse.log import NEVER, Backend, Notes, Row, Snapshot, last_row
from statefuse.materialize import KeyFold, Rules, Schemas, fold_keys
from statefuse.ops import (
    BATCH_BYTES,
    MAX_DRIFT,
    SALT_BYTES,
    TIME_BYTES,
    Clock,
    Entry,
    Link,
    Op,
    Role,
    build_op,
    hash_idempotency_key,
    id_time,
    op_of,
    parse_id,
    time_bytes,
)
from statefuse.ops.kinds import RESOLUTION, RETRACTION, Body, ClaimBody, kind_of
from statefuse.reads import SETTING_SCHEMAS, Guard, Rulebook, no_such_op
from statefuse.trust import SigningKey, sign
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS, canonical, clean_name
from statefuse.writes._overlay import Overlay, Pending

_SALTS_AT_ONCE = 256
_TIGHT_LOOP_SECONDS = 60e-6


class Permissions(Protocol):
    """What a caller who is not the replica's owner is held to."""

    def require(self, right: str, namespace: str | None = None) -> None:
        """Refuse a caller that lacks a right."""

    def known(self, ids: Collection[bytes]) -> Collection[bytes]:
        """Return those of some held ops that the caller may know of."""

    def require_readable(self, ids: Iterable[bytes]) -> None:
        """Refuse to act on claims that the caller may not read."""

    def check(self, draft: "Draft", op: Entry) -> None:
        """Refuse an op that the caller may not write."""

    def scoped(self, key: str, namespace: str | None) -> str:
        """Make an idempotency key the caller's own."""


class Draft:
    """The ops of one batch. Their ids are final as soon as they are added."""

    def __init__(
        self,
        store: Backend,
        replica_id: str,
        clock: Clock,
        rulebook: Rulebook,
        key: SigningKey | None,
        *,
        batched: bool,
    ) -> None:
        self.store = store
        self.entries: list[Entry] = []
        self.is_open = True
        self.keyed_at: int | None = None  # The log's length when an idempotency key was first looked up.
        # Each raises if what a write required no longer holds. An open batch has no lock to keep it so.
        self.conditions: list[Callable[[], None]] = []
        self.replica_id = replica_id
        self.clock = clock
        self.guards: tuple[Guard, ...] = ()
        self.last: Row | None = None  # The log's last row when schemas were last looked up.
        self.sets_schemas = False
        self._schemas: dict[str, Schemas] = {}
        self.permissions: Permissions | None = None
        self.notes: Notes = {}  # To commit with the ops.
        self._rulebook = rulebook
        self._key = key
        self._batched = batched
        self._start = 0
        self._batch = b""
        self._bytes = 0
        self._salts: list[bytes] = []
        self._by_key_hash: dict[bytes, Entry] = {}
        self._retracts_values: dict[str, bool] = {}
        self._last_claim_at = 0.0
        self.waiting: list[Callable[[], None]] = []
        self._is_over = False

    @cached_property
    def _pending(self) -> Pending:
        return Pending()

    def add(
        self,
        kind: str,
        namespace: str | None,
        body: Body,
        links: tuple[Link, ...] = (),
        key_hash: bytes | None = None,
        outcome: str | None = None,
    ) -> str:
        """Add an op and return its id."""
        count = len(self.entries)
        if not count:
            self._begin()
        if not self._salts:
            noise = os.urandom(SALT_BYTES * min(count + 1, _SALTS_AT_ONCE))
            self._salts = [noise[at : at + SALT_BYTES] for at in range(0, len(noise), SALT_BYTES)]
        time, salt = self._start + count, self._salts.pop()
        entry = build_op(
            kind, namespace, self.replica_id, time, self._batch, salt, body, links, key_hash, outcome
        )
        if self.permissions:
            self.permissions.check(self, entry)
        size = self._bytes + len(entry.header_bytes) + len(entry.body or b"")
        if count == MAX_BATCH_OPS or size > MAX_BATCH_BYTES:
            raise ValidationError("batch", "is larger than 100,000 ops or 64 MiB; commit it in parts")
        self._bytes = size
        self.entries.append(entry)
        if key_hash is not None:
            self._by_key_hash[key_hash] = entry
        if kind in SETTING_SCHEMAS:
            self.sets_schemas, self._schemas = True, {}
        if kind == RETRACTION and entry.topic and namespace:
            self._retracts_values[namespace] = True
        return entry.id.hex()

    @property
    def public_key(self) -> str | None:
        """The key that will sign the ops."""
        return self._key.public_key if self._key else None

    def make_batch(self) -> None:
        """Say, before the first op of a write, that it has several."""
        self._batched = True

    def _begin(self) -> None:
        if (now := self.clock.now()) < 0:
            raise ValidationError("clock", "is before 1970")
        if newest := self.store.last_id(time_bytes(now + MAX_DRIFT)):
            self.clock.observe(id_time(newest))
        self._start = self.clock.tick(now)
        if self._batched:
            self._batch = time_bytes(self._start) + os.urandom(BATCH_BYTES - TIME_BYTES)

    def sealed(self) -> list[Entry]:
        """Return the ops, each with the size of the batch in its namespace, and signed if there is a key."""
        if self._batched and self.entries:
            sizes = Counter([entry.header.namespace for entry in self.entries])
            for entry in self.entries:
                entry.batch_size = sizes[entry.header.namespace]
            self.clock.observe(self.entries[-1].header.time)
        if self._key:
            for entry in self.entries:
                sign(self._key, entry)
        return self.entries

    def afterwards(self, work: Callable[[], None]) -> None:
        """Do some work once the batch is over, committed or not."""
        self.waiting.append(work)
        if self._is_over:  # It ended in another thread just now.
            self.finish()

    def finish(self) -> None:
        """Do the work that waited for the batch."""
        self._is_over = True
        while self.waiting:
            with suppress(IndexError):
                self.waiting.pop(0)()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Drop the ops added in the block if it raises."""
        count, size, conditions = len(self.entries), self._bytes, len(self.conditions)
        try:
            yield
        except BaseException:
            if len(self.entries) > count:
                for entry in self.entries[count:]:
                    self._by_key_hash.pop(entry.header.idempotency or b"", None)
                del self.entries[count:], self.conditions[conditions:]
                self._bytes, self._pending, self._schemas = size, Pending(), {}
            raise

    def log(self, position: int | None = None) -> Snapshot:
        """Return the store as it is now, or at `position`, with the drafted ops on top."""
        base = Snapshot(self.store, self.store.head().position if position is None else position)
        if not self.entries:
            return base
        self._pending.catch_up(self.entries)
        return Overlay(base, self._pending)

    def rules(self, log: Snapshot) -> Rules:
        """Return the predicate rules in force over `log`."""
        return self._rulebook.at(log)

    def schemas(self, namespace: str) -> Schemas:
        """Return the schemas of a namespace's predicates, as they were when the batch first asked."""
        if namespace not in self._schemas:
            self.last = last_row(self.store)
            position = self.last.position if self.last else 0
            log = self.log(position) if self.sets_schemas else Snapshot(self.store, position)
            self._schemas[namespace] = self._rulebook.schemas(log, namespace)
        return self._schemas[namespace]

    def checked(self, namespace: object) -> tuple[str, Schemas]:
        """Return a caller's namespace, with its schemas. One that the batch has used needs no second look."""
        if type(namespace) is str and namespace in self._schemas:
            return namespace, self._schemas[namespace]
        return (name := clean_name(namespace, "namespace")), self.schemas(name)

    def note_committed(self) -> None:
        """Spare the next write a look for new schemas and value retractions."""
        if self.entries and not self.sets_schemas:
            after, upto = self.entries[0].position - 1, self.entries[-1].position
            self._rulebook.skip(after, upto, retracts_values=True in self._retracts_values.values())

    def fold(self, topic: str) -> KeyFold:
        """Fold a key, with the drafted ops."""
        log = self.log()
        return fold_keys(log, self.rules(log), [topic])[0]

    def held(self, ids: object, field: str, *kinds: str) -> list[Entry]:
        """Return the ops that a caller named, in order and each once. They must be held and of `kinds`."""
        if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
            raise ValidationError(field, f"must be a list of ids, not {type(ids).__name__}")
        wanted = dict.fromkeys(parse_id(each, field) for each in ids)
        found = {entry.id: entry for entry in self.log(NEVER - 1).entries(wanted)}
        known = self.permissions.known(found) if self.permissions else found
        for op_id in wanted:
            if op_id not in known and op_id not in self._pending.by_id:
                raise no_such_op(field, op_id)
            if (kind := found[op_id].header.kind) not in kinds:
                raise ValidationError(field, f"{op_id.hex()} is of kind {kind}, not {kinds[0]}")
        return [found[op_id] for op_id in (sorted(wanted) if isinstance(ids, set | frozenset) else wanted)]

    def value_retractions(self, namespace: str, claim: ClaimBody) -> list[Entry]:
        """Return the live value retractions on a claim's key."""
        # Most namespaces have none, and asking for each claim would slow a load by a quarter. So the
        # answer is kept while calls follow each other too closely for the caller to have learned of one.
        previous, self._last_claim_at = self._last_claim_at, perf_counter()
        if self._last_claim_at - previous > _TIGHT_LOOP_SECONDS:
            self._retracts_values = {name: True for name, found in self._retracts_values.items() if found}
        if namespace not in self._retracts_values:
            at = (
                self.last.position if self.last and not self._batched else None
            )  # No writer can have come since.
            self._retracts_values[namespace] = self._rulebook.retracts_values(namespace, at)
            self._last_claim_at = perf_counter()
        if not self._retracts_values[namespace]:
            return []
        log = self.log(NEVER - 1)
        return log.live(self.rules(log).spellings(claim.topic(namespace)), RETRACTION)

    def key_hash(self, key: object, namespace: str | None = None) -> bytes:
        """Return what an op holds of a caller's idempotency key."""
        key_hash = hash_idempotency_key(key)
        return (
            hash_idempotency_key(self.permissions.scoped(str(key), namespace))
            if self.permissions
            else key_hash
        )

    def written_with(self, key_hash: bytes) -> list[Entry]:
        """Return the ops that have an idempotency hash, the first one first."""
        if key_hash in self._by_key_hash:
            return [self._by_key_hash[key_hash]]
        if self.keyed_at is None:
            self.keyed_at = self.store.head().position
        return Snapshot(self.store).decode(self.store.with_idempotency(key_hash))

    def retry(
        self,
        key: object,
        kind: str,
        namespace: str | None,
        body: Body,
        links: Mapping[Role, Sequence[Entry]],
        outcome: str | None = None,
    ) -> tuple[bytes | None, str | None]:
        """Return the hash of an idempotency key, and the id of the earlier write if this one repeats it.

        `links` are only those that the caller chose, as the rest depend on when the call is made.
        """
        if self.permissions:  # Before the write can tell anything of what is there.
            self.permissions.require(kind_of(kind).right, namespace)
        if key is None:
            return None, None
        # A retry names its conflict by an id that may be stale, so its namespace is not known beforehand.
        key_hash = self.key_hash(key, None if kind == RESOLUTION else namespace)
        earlier = self.written_with(key_hash)
        for entry in earlier:
            header = entry.header
            if (header.kind, header.namespace, header.outcome) == (kind, namespace, outcome) and (
                entry.body is None
                or (
                    same_content(entry.content(), body)
                    and all(set(header.targets(role)) == {e.id for e in links[role]} for role in links)
                )
            ):
                return key_hash, entry.id.hex()
        if earlier:
            raise key_collision(key, earlier[0])
        return key_hash, None


def key_collision(key: object, earlier: Entry) -> OpCollisionError:
    """Return the error for an idempotency key that comes again with other content."""
    return OpCollisionError(f"op {earlier.id.hex()} has the idempotency key {key!r:.80} and other content")


def same_content(one: Body, other: Body) -> bool:
    """Tell whether two bodies of one kind say the same, as values compare."""
    # `about` is not the caller's to give, and is unknown to a retry after compaction.
    fields = [name for name in one.__struct_fields__ if name != "about"]
    return all(canonical(getattr(one, name)) == canonical(getattr(other, name)) for name in fields)


def link(role: Role, targets: Iterable[Entry]) -> tuple[Link, ...]:
    """Return links with one role."""
    return tuple((role.value, target.id) for target in targets)


class Batch:
    """What `Memory.batch` yields."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    @property
    def ops(self) -> list[Op]:
        """The ops written so far. Read them after the block to pass them to `commit_batch`."""
        return list(map(op_of, self._draft.sealed()))
