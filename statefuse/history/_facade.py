"""The part of `Memory` that is about its past, its branches and its documents."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from statefuse.documents import DocumentInfo, Editing, cite, documents_in
from statefuse.errors import ValidationError
from statefuse.history._branching import BranchInfo, branches_of, drop_branch, open_branch
from statefuse.history._changes import Diff
from statefuse.history._diff import diff_between
from statefuse.history._log import LogEntry, newest_first
from statefuse.history._rollback import roll_back
from statefuse.history._step import Step
from statefuse.history._undoing import Undoing
from statefuse.reads import check_page
from statefuse.session import (
    Point,
    SessionHolder,
    Tag,
    drop_tag,
    position_of,
    session_of,
    set_tag,
    tags_of,
    whole_log,
    with_session,
)
from statefuse.stores import OpStore, scratch_branch
from statefuse.sync import Remote
from statefuse.values import Progress, Time, clean_name, clean_text, optional_name, to_optional_micros

if TYPE_CHECKING:
    from pycrdt import Doc
    from typing_extensions import Self


H = TypeVar("H", bound=SessionHolder)


class HistoryCalls(SessionHolder, ABC):
    """Methods of `Memory`. A point is a position in this replica's log, a time of arrival, or a tag."""

    def _on(self, store: OpStore) -> "Self":
        return with_session(self, self._session.on(store))

    @abstractmethod
    def sync_from(
        self, peer: Any, *, namespaces: Any, token: str | None, progress: Progress | None
    ) -> object: ...

    def tag(self, name: str, *, at: Point | None = None, replace: bool = False) -> Tag:
        """Name a point in this replica's log, to use as `as_of` or to roll back to.

        Args:
            name: Any text that would not be read as a position or a time.
            at: A position, a time of arrival or another tag. By default the present.
            replace: Move the tag if it names another point, rather than raise `ValidationError`.
        """
        self._session.writer.refuse_in_batch("tag")
        return set_tag(self._session.store, name, at, replace, self._session.clock.now())

    def tags(self) -> list[Tag]:
        """List the tags, oldest position first. They are this replica's own, and do not sync."""
        return tags_of(self._session.store)

    def drop_tag(self, name: str) -> None:
        """Forget the tag called `name`. It raises `ValidationError` if there is none."""
        self._session.writer.refuse_in_batch("drop_tag")
        drop_tag(self._session.store, name)

    @whole_log
    def log(
        self,
        *,
        as_of: Point | None = None,
        namespace: str | None = None,
        author: str | None = None,
        limit: int | None = 50,
    ) -> list[LogEntry]:
        """List the last ops that had arrived by a point, newest first. `author` is a replica id."""
        check_page(0, limit)
        filters = optional_name(namespace, "namespace"), optional_name(author, "author")
        return list(
            islice(
                newest_first(self._session.store, position_of(self._session.store, as_of, "as_of"), *filters),
                limit,
            )
        )

    @whole_log
    def diff(
        self,
        before: Any = None,
        after: Any = None,
        *,
        peer: Any = None,
        namespace: str | None = None,
        valid_at: Time | None = None,
        token: str | None = None,
        progress: Progress | None = None,
    ) -> Diff:
        """Report which claims, answers, conflicts and documents changed between two points.

        It stores nothing.

        Args:
            before, after: Each a position, a time of arrival or a tag. By default the present.
            peer, token: As for `sync_from`. `after` is then this replica as it would be after pulling from
                the peer. A peer that is not text can also stand in the place of the last point.
            valid_at: Compare the answers for this time. By default, for all times.

        Raises:
            ValidationError: `after` is earlier than `before`, or is given with a peer.
        """
        if peer is None and _is_peer(after if after is not None else before):
            before, after, peer = (None, None, before) if after is None else (before, None, after)
        start, name = (
            position_of(self._session.store, before, "before"),
            optional_name(namespace, "namespace"),
        )
        time, end = to_optional_micros(valid_at, "valid_at"), position_of(self._session.store, after, "after")
        if end < start:
            raise ValidationError("after", f"is position {end}, earlier than `before` at {start}; swap them")
        if peer is None:
            return diff_between(self._session.store, self._session.reader, start, end, name, time, progress)
        if after is not None:
            raise ValidationError("after", "cannot go with a peer")
        trial = self._on(scratch_branch(self._session.store))
        trial.sync_from(peer, namespaces=name and [name], token=token, progress=progress)
        return trial.diff(start, namespace=name, valid_at=valid_at, progress=progress)

    def branch(self, name: str, *, at: Point | None = None) -> "Self":
        """Return a memory to experiment on, which shares this one's past.

        Its writes stay on it until `sync_from(branch)` merges them. It works while this memory is open.

        Args:
            name: If a branch has this name already, that one is opened.
            at: The point at which it parts: a position, a time of arrival or a tag. By default the present.
        """
        self._session.writer.refuse_in_batch("branch")
        return self._on(
            open_branch(self._session.store, self._session.reader.past, name, at, self._session.clock.now())
        )

    def branches(self) -> list[BranchInfo]:
        """List the branches, by name."""
        return branches_of(self._session.store)

    def drop_branch(self, name: str) -> None:
        """Delete the branch called `name`, with whatever it has that was not merged."""
        self._session.writer.refuse_in_batch("drop_branch")
        drop_branch(self._session.store, name)

    @whole_log
    def rollback(
        self,
        to: Point,
        *,
        reason: str = "",
        namespace: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Diff:
        """Bring answers and documents back to an earlier point, and return what that changed.

        It appends one batch, so history stays and peers follow. Ops that have not arrived here are untouched,
        and nothing erased returns.

        Args:
            to: A position, a time of arrival or a tag.
            author: Take back only the ops of this replica id.

        Raises:
            CompactedError: A compaction has dropped a claim that would have to come back.
        """
        self._session.writer.refuse_in_batch("rollback")
        if to is None:
            raise ValidationError("to", "must be a position, a time or a tag")
        position, why = position_of(self._session.store, to, "to"), clean_text(reason, "reason")
        name, whose = optional_name(namespace, "namespace"), optional_name(author, "author")
        session = self._session.on(scratch_branch(self._session.store)) if dry_run else self._session
        with session.transaction() as draft:
            log, reader = draft.log(), session.reader
            reader.past.check(position, *filter(None, [name]), held_by=log.position if whose else None)
            roll_back(
                draft,
                Undoing(log, position, name, whose),
                reader.changes(position, log.position),
                why,
                progress,
            )
        return diff_between(
            session.store, reader, log.position, log.position + len(draft.entries), name, None
        )

    def step(self, name: str | None = None, *, rollback: bool = False, namespace: str | None = None) -> Step:
        """Mark a step of an agent's work with a tag. Use it in a `with`, or as a decorator.

        Args:
            name: The tag for the point before the step. One that is taken is moved.
            rollback: If the step raises, take back what this replica id wrote since, in `namespace` or in
                all. The error is then raised as usual.
        """

        def begin(label: str | None) -> Tag:
            return self.tag(label or f"step-{self._session.store.head().position}", replace=True)

        def undo(tag: Tag, reason: str) -> Diff:
            return self.rollback(
                tag, reason=reason, namespace=namespace, author=self._session.writer.replica_id
            )

        if callable(name):
            raise ValidationError("name", "must be text; as a decorator, write @memory.step()")
        optional_name(namespace, "namespace")
        return Step(optional_name(name, "name"), begin, undo if rollback else None)

    @contextmanager
    def document(
        self, namespace: str, name: str, *, as_of: Point | None = None, version: str | None = None
    ) -> Iterator["Doc[Any]"]:
        """Open a shared document in a `with`, as a `pycrdt.Doc`. Edits from several replicas merge.

        The block's edits are stored as one op, or not at all if it raises.

        Args:
            name: The document's name in the namespace.
            as_of, version: Read it as it was at a point, or at a version from `documents`, and do not edit
                it.
        """
        editing = open_document(self, namespace, name, as_of, version)
        with editing.recording() as doc:
            yield doc
        editing.save()

    def documents(self, *, namespace: str | None = None, as_of: Point | None = None) -> list[DocumentInfo]:
        """List the documents, each with its version."""
        self._session.caller.require("read", optional_name(namespace, "namespace"))
        return list(documents_in(self._session.view(as_of, whole=False).log, namespace))

    def cite_document(
        self,
        namespace: str,
        name: str,
        content: str | None = None,
        *,
        version: str | None = None,
        source_id: str | None = None,
    ) -> str:
        """Record a version of a document as evidence, and return the evidence's id.

        The evidence's `pointer` can be passed to `document` as `version`.

        Args:
            name: The document's name in the namespace.
            content: A quote from it.
            version: By default its latest.
            source_id: As for `add_evidence`.
        """
        return self._session.write(cite, namespace, name, version, content, source_id)


def open_document(
    memory: SessionHolder, namespace: str, name: str, as_of: Point | None, version: str | None
) -> Editing:
    """Load a document, as it is or as it was."""
    session = session_of(memory)
    session.caller.require("read", clean_name(namespace, "namespace"))
    position = None if as_of is None else position_of(session.store, as_of, "as_of")
    return Editing(session.writer, namespace, name, position, version)


def rewound(memory: H, as_of: Point, *key: str) -> H:
    """Return a memory as it was at a point. What is written to it is lost."""
    session = session_of(memory)
    return with_session(memory, session.on(scratch_branch(session.store, session.position(as_of, *key))))


def _is_peer(thing: object) -> bool:
    return isinstance(getattr(thing, "store", thing), OpStore | Remote | os.PathLike)
