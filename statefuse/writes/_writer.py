"""Running writes: alone in a transaction, or in the caller's open batch."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from typing import Concatenate, ParamSpec, TypeVar

from statefuse.errors import OpCollisionError, UsageError
from statefuse.log import Backend, Notes, Row, Snapshot, plan
from statefuse.ops import Clock
from statefuse.reads import Configuration
from statefuse.trust import SigningKey
from statefuse.values import clean_name
from statefuse.writes._draft import Batch, Draft, Permissions
from statefuse.writes._naming import name_notes, naming_of, remember_replica_id

logger = logging.getLogger("statefuse")

P = ParamSpec("P")
T = TypeVar("T")


class Writer:
    """The writes of one `Memory`. An open batch is a context variable, so other threads never join it."""

    def __init__(
        self,
        store: Backend,
        replica_id: str | None,
        clock: Clock,
        configuration: Configuration,
        key: SigningKey | None,
    ) -> None:
        self._store = store
        self._clock = clock
        self._key = key
        self.configuration = configuration
        self._open: ContextVar[Draft | None] = ContextVar("statefuse_batch", default=None)
        self._may_adopt = replica_id is None
        self.replica_id = clean_name(
            naming_of(store).name if replica_id is None else replica_id, "replica_id"
        )
        self._is_named = False
        self._owner = self
        self._permissions: Permissions | None = None
        self.ops_written = 0
        self.listeners: list[Callable[[], object]] = []

    def on(self, store: Backend) -> "Writer":
        """Return a writer with the same name, clock, rules and key, for a branch."""
        twin = Writer(store, self.replica_id, self._clock, self.configuration.on(store), self._key)
        twin._permissions = self._permissions
        return twin

    def under(self, permissions: Permissions | None) -> "Writer":
        """Return a writer that is held to some permissions. It shares this one's batches and listeners."""
        twin = copy(self)
        twin._permissions = permissions
        return twin

    def named(self, replica_id: str, key: SigningKey | None) -> "Writer":
        """Return a writer for another author. This replica's own key signs only under its own name."""
        twin = copy(self)
        twin.replica_id, twin._may_adopt = clean_name(replica_id, "replica_id"), False
        twin._key = key or (self._key if replica_id == self.replica_id else None)
        twin._open = ContextVar("statefuse_batch", default=None)
        return twin

    def adopt(self, identity: str) -> None:
        """Write under a token's identity from now on, unless this replica has a name."""
        if self._may_adopt and not naming_of(self._store).is_remembered:
            remember_replica_id(self._store, identity)
            self.replica_id = identity

    def draft(self) -> Draft | None:
        """Return the caller's open batch."""
        draft = self._open.get()
        # A task that was started inside a batch still sees it after it has ended.
        return draft if draft is not None and draft.is_open else None

    def reading(self) -> Draft:
        """Return the caller's open batch, or an empty one, to read through."""
        draft = self.draft() or self._new_draft(batched=False)
        if draft.permissions is not self._permissions:
            draft.log()  # So that the copy shares indexes that are level.
            draft = copy(draft)
            draft.permissions = self._permissions
        return draft

    def log(self) -> Snapshot:
        """Return the log as the caller sees it."""
        return self.reading().log()

    def committed(self, count: int) -> int:
        """Count some new ops and tell the listeners, with no lock held. Return the count."""
        self._owner.ops_written += count
        for listener in tuple(self.listeners) if count else ():
            listener()
        return count

    def refuse_in_batch(self, call: str) -> None:
        """Raise if the caller has a batch open, for calls that could not commit with it."""
        if self.draft():
            raise UsageError(f"{call} cannot be part of a batch; call it after the block")

    def run(self, write: Callable[Concatenate[Draft, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Make a write of one op."""
        if (draft := self._open.get()) is not None and draft.is_open:
            if draft.permissions is self._permissions:
                return write(draft, *args, **kwargs)
            with self.together():
                return write(draft, *args, **kwargs)
        with self._store.transaction():
            draft = self._new_draft(batched=False)
            written = write(draft, *args, **kwargs)
            self._commit(draft, draft.last)
        draft.note_committed()
        self.committed(len(draft.entries))
        return written

    @contextmanager
    def together(self) -> Iterator[Draft]:
        """Make a write of several ops."""
        if draft := self.draft():
            outer, draft.permissions = draft.permissions, self._permissions
            try:
                with draft.savepoint():
                    yield draft
            finally:
                draft.permissions = outer
            return
        with self._store.transaction():
            yield (draft := self._new_draft(batched=True))
            self._commit(draft)
        self.committed(len(draft.entries))

    @contextmanager
    def batch(self, commit: bool) -> Iterator[Batch]:
        """Collect the caller's writes. No lock is held meanwhile, as the block may take long."""
        if commit and (outer := self.draft()):
            with outer.savepoint():
                yield Batch(outer)
            return
        draft = self.new_batch()
        try:
            with self.collecting(draft):
                yield Batch(draft)
            if commit:
                self.commit_collected(draft)
        finally:
            draft.finish()

    def new_batch(self) -> Draft:
        """Return a draft for `collecting`."""
        return self._new_draft(batched=True)

    @contextmanager
    def collecting(self, draft: Draft) -> Iterator[None]:
        """Make a draft the caller's open batch for the block. This does no I/O."""
        token = self._open.set(draft)
        try:
            yield
        except GeneratorExit:
            # A generator shares its caller's context, so the caller's writes may have joined the batch.
            if draft.entries:
                logger.warning(
                    "a generator ended inside a batch, whose %d ops are dropped", len(draft.entries)
                )
            raise
        finally:
            draft.is_open = False
            with suppress(ValueError):  # A generator may be closed from another context.
                self._open.reset(token)

    def commit_collected(self, draft: Draft) -> None:
        """Commit a batch whose block has ended."""
        if draft.entries:
            with self._store.transaction():
                if draft.keyed_at not in (None, self._store.head().position):
                    self._check_keys(draft)
                for condition in draft.conditions:
                    condition()
                self._commit(draft)
            draft.note_committed()
            self.committed(len(draft.entries))

    def _check_keys(self, draft: Draft) -> None:
        for entry in draft.entries:
            if entry.header.idempotency is not None and self._store.with_idempotency(
                entry.header.idempotency
            ):
                raise OpCollisionError(
                    "another writer used one of the batch's idempotency keys while it was open; "
                    "nothing was committed, so run the batch again"
                )

    def _new_draft(self, *, batched: bool) -> Draft:
        rulebook = self.configuration.reader().rulebook
        draft = Draft(self._store, self.replica_id, self._clock, rulebook, self._key, batched=batched)
        draft.permissions, draft.guards = self._permissions, self.configuration.guards
        return draft

    def _commit(self, draft: Draft, last: Row | None = None) -> None:
        if not draft.entries:
            return
        commit = plan(self._store, draft.sealed(), self._clock.now(), fresh=True, last=last)
        commit.notes |= draft.notes
        if not self._owner._is_named:
            commit.notes |= self._name_notes()
        self._store.write(commit)

    def _name_notes(self) -> Notes:
        """Return the notes by which the store remembers its name, until it is seen to have them."""
        naming, owner = naming_of(self._store), self._owner
        if naming.copied_from and owner._may_adopt and self.replica_id == naming.name:
            logger.warning(
                "%s is a copy of a store that writes as %r, so here it writes as %r; "
                "`statefuse init STORE --replica NAME` names it",
                self._store.location,
                naming.copied_from,
                naming.name,
            )
        is_ours = not naming.is_remembered or naming.name == owner.replica_id
        notes = name_notes(self._store, owner.replica_id) if is_ours else {}
        owner._is_named = not notes
        return notes
