"""All reads of one store under one configuration."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence

from statefuse.errors import DataError, DetectorError, StoreError, ValidationError
from statefuse.materialize._detectors import with_resolutions
from statefuse.materialize._results import Conflict, ConflictClass, ConflictStatus
from statefuse.materialize._rules import Registered
from statefuse.materialize._spans import EVERYWHERE, Context
from statefuse.reads._answers import AnswerCache
from statefuse.reads._changes import chunks, folds, touched
from statefuse.reads._checkpoint import Checkpoint
from statefuse.reads._index import ConflictIndex
from statefuse.reads._lookup import clean_short_id
from statefuse.reads._past import Past
from statefuse.reads._query import UNRESOLVED, Query
from statefuse.reads._state import State
from statefuse.reads._view import View
from statefuse.stores._backend import Backend
from statefuse.stores._snapshot import Snapshot

logger = logging.getLogger("statefuse")

Detector = Callable[[State], Iterable[Conflict]]


class Reader:
    """The caches for one set of rules. `config` names the rules, or is None if nothing can."""

    def __init__(
        self, store: Backend, registered: Registered, config: bytes | None, detectors: Sequence[Detector]
    ) -> None:
        self.registered = registered
        self.config = config
        self.has_detectors = bool(detectors)
        self.checkpoint = None if config is None else Checkpoint(store, config)
        self.answers = AnswerCache(store, registered)
        self.past = Past(store, registered)
        self._store = store
        self._index = ConflictIndex(store, registered, self.checkpoint)
        self._detectors = detectors

    def view(
        self, time: int | None = None, context: Context = EVERYWHERE, position: int | None = None
    ) -> View:
        """Return a view pinned at a position, by default the end of the log."""
        end = self._index.advance()
        detect = self._detect if self._detectors else None
        return View(self._index, end if position is None else position, time, context, detect)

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
            raise ValidationError(
                "conflict",
                f"there is no conflict {short}; its id changes with its candidates, so list them again",
            )
        return matches[0]

    def conflicts_by_id(self, conflict_ids: Collection[str]) -> dict[str, Conflict]:
        """Return those of some conflicts that there are now. The ids must be whole."""
        view = self.view()
        found = {each.conflict_id: each for each in view.load(sorted(self._index.locate(conflict_ids)))}
        if len(found) < len(conflict_ids):
            found |= {each.conflict_id: each for each in view.detected if each.conflict_id in conflict_ids}
        return found

    def new_conflicts(self, position: int, head: int) -> list[Conflict]:
        """Return the conflicts that need review at `head` and did not at the earlier `position`."""
        store = self._store
        if not position:  # All are new, and the index needs the same fold anyway.
            unresolved = self._view_at(head, None).conflicts(Query(statuses=UNRESOLVED))
            return [*unresolved, *self._newly_detected(position, head)]
        new: list[Conflict] = []
        for topics in chunks(touched(store, position, head).topics(store)):
            now = [fold for fold in folds(Snapshot(store, head), self.registered, topics) if fold.groups]
            then = folds(Snapshot(store, position), self.registered, [fold.topic for fold in now])
            known = {
                g.conflict_id for fold in then for g in fold.groups if g.status is not ConflictStatus.RESOLVED
            }
            groups = (group for fold in now for group in fold.groups if group.conflict_id not in known)
            new += (group.conflict() for group in groups if group.status is not ConflictStatus.RESOLVED)
        return new + self._newly_detected(position, head)

    def _view_at(self, position: int, detect: Callable[[View], list[Conflict]] | None) -> View:
        self._index.advance()
        return View(self._index, position, None, EVERYWHERE, detect)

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

    def _detect(self, view: View) -> list[Conflict]:
        state = State(View(view.index, view.log.position, view.time, view.context, None))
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
