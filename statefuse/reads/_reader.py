"""All reads of one store under one configuration."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from statefuse._collections import chunks
from statefuse.errors import DataError, DetectorError, NotFoundError, StoreError, ValidationError
from statefuse.log import Backend, Checkpoint, Snapshot
from statefuse.materialize import (
    EVERYWHERE,
    Conflict,
    ConflictClass,
    ConflictStatus,
    Context,
    Registered,
    fold_keys,
    with_resolutions,
)
from statefuse.reads._answers import AnswerCache
from statefuse.reads._feed import Changes
from statefuse.reads._index import ConflictIndex
from statefuse.reads._lookup import clean_short_id
from statefuse.reads._packed import packed
from statefuse.reads._past import Past
from statefuse.reads._query import UNRESOLVED, Query
from statefuse.reads._rulebook import Rulebook
from statefuse.reads._state import State
from statefuse.reads._view import IndexView

logger = logging.getLogger("statefuse")

Detector = Callable[[State], Iterable[Conflict]]


def no_such_conflict(conflict_id: object) -> NotFoundError:
    """Return the one error for a conflict that is gone, and for one that is not the caller's to see."""
    problem = (
        f"there is no conflict {conflict_id!s:.70}; its id changes with its candidates, so list them again"
    )
    return NotFoundError("conflict", problem)


class Reader:
    """The caches for one set of rules. `config` names the rules, or is None if nothing can."""

    def __init__(
        self, store: Backend, registered: Registered, config: bytes | None, detectors: Sequence[Detector]
    ) -> None:
        self.rulebook = Rulebook(store, registered)
        self.config = config
        self.has_detectors = bool(detectors)
        self.checkpoint = None if config is None else Checkpoint(store, config)
        self.answers = AnswerCache(store, self.rulebook)
        self.past = Past(store, self.rulebook)
        self._store = store
        self._index = ConflictIndex(store, self.rulebook, self.checkpoint)
        self._detectors = detectors

    def view(
        self, time: int | None = None, context: Context = EVERYWHERE, position: int | None = None
    ) -> IndexView:
        """Return a view pinned at a position, by default the end of the log."""
        end = self._index.advance()
        detect = self._detect if self._detectors else None
        return IndexView(self._index, end if position is None else position, time, context, detect)

    def find_conflict(self, conflict_id: object) -> Conflict:
        """Return the conflict with an id, or with a unique start or end of one."""
        short = clean_short_id(conflict_id, "conflict")
        view = self.view()
        found = self._index.find(short)
        matches = list(view.load(found[:2]))
        if not (matches and matches[0].conflict_id == short):
            matches += (
                c for c in view.detected if c.conflict_id.startswith(short) or c.conflict_id.endswith(short)
            )
        if len(matches) > 1:
            raise ValidationError("conflict", f"{short} matches several conflicts; give more of it")
        if not matches:
            raise no_such_conflict(short)
        return matches[0]

    def conflicts_by_id(self, conflict_ids: Collection[str]) -> dict[str, Conflict]:
        """Return those of some conflicts that there are now. The ids must be whole."""
        view = self.view()
        found = {each.conflict_id: each for each in view.load(sorted(self._index.locate(conflict_ids)))}
        if len(found) < len(conflict_ids):
            found |= {each.conflict_id: each for each in view.detected if each.conflict_id in conflict_ids}
        return found

    def changes(self, after: int, upto: int) -> Changes:
        """Return what the ops in a range of positions changed."""
        return Changes(self._store, self.rulebook, after, upto)

    def new_conflicts(self, changes: Changes) -> list[Conflict]:
        """Return the conflicts that need review after some changes, and did not before."""
        return packed(
            chain(self._newly_unresolved(changes), self._newly_detected(changes.after, changes.upto))
        )

    def _newly_unresolved(self, changes: Changes) -> Iterator[Conflict]:
        position, head = changes.after, changes.upto
        if not position:  # All are new, and the index needs the same fold anyway.
            yield from self._view_at(head, None).conflicts(Query(statuses=UNRESOLVED))
            return
        before, after = (
            (log, self.rulebook.at(log)) for log in (Snapshot(self._store, at) for at in (position, head))
        )
        for topics in chunks(changes.conflicting):
            pairs = zip(topics, fold_keys(*after, topics), strict=True)
            now = [
                g for topic, fold in pairs for g in fold.groups if g.topic == topic and g.status in UNRESOLVED
            ]
            then = fold_keys(*before, {group.spans[0].claim.topic or "" for group in now})
            known = {g.conflict_id for fold in then for g in fold.groups if g.status in UNRESOLVED}
            yield from (group.conflict() for group in now if group.conflict_id not in known)

    def _view_at(self, position: int, detect: Callable[[IndexView], list[Conflict]] | None) -> IndexView:
        self._index.advance()
        return IndexView(self._index, position, None, EVERYWHERE, detect)

    def _newly_detected(self, position: int, head: int) -> list[Conflict]:
        if not self._detectors:
            return []
        try:
            then, now = (self._view_at(each, self._detect).detected for each in (position, head))
        except DetectorError as error:  # The ops are committed, so the sync has not failed.
            logger.warning("new conflicts are reported without those of detectors, as %s", error)
            return []
        known = {each.conflict_id for each in then if each.status is not ConflictStatus.RESOLVED}
        return [
            each
            for each in now
            if each.status is not ConflictStatus.RESOLVED and each.conflict_id not in known
        ]

    def _detect(self, view: IndexView) -> list[Conflict]:
        state = State(IndexView(view.index, view.log.position, view.time, view.context, None))
        found: dict[str, Conflict] = {}
        for detector in self._detectors:
            name = getattr(detector, "__name__", type(detector).__name__)
            try:
                reported = list(detector(state) or ())
            except (StoreError, DataError):
                raise
            except Exception as error:
                raise DetectorError(
                    f"the detector {name} raised {type(error).__name__}: {error}; "
                    "other conflicts can still be listed by their class"
                ) from error
            if not all(
                isinstance(c, Conflict) and c.conflict_class is ConflictClass.EXECUTION for c in reported
            ):
                raise DetectorError(f"the detector {name} must return conflicts from make_conflict()")
            found = {each.conflict_id: each for each in reported} | found
        return with_resolutions(
            view.log, sorted(found.values(), key=lambda each: (each.key, each.conflict_id))
        )
