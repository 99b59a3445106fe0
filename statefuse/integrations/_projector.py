"""A run of a projection: compare what the index should hold with what it does, and send the difference."""

import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from enum import Enum
from itertools import groupby

from msgspec.structs import replace

from statefuse._collections import grouped
from statefuse.errors import AdapterError
from statefuse.integrations._adapter import Adapter
from statefuse.integrations._backlog import Backlog, backlog_of
from statefuse.integrations._delivery import IndexWriter, ItemChange
from statefuse.integrations._items import KEY_DIGITS, VERSION, hashed, items_of
from statefuse.integrations._references import (
    ExternalReferenceStore,
    InMemoryExternalReferenceStore,
    Level,
    References,
)
from statefuse.integrations._report import ProjectionFailure, ProjectionReport
from statefuse.log import FOLD_VERSION
from statefuse.ops import topic_key
from statefuse.policy import Outlet, Terms
from statefuse.reads import FeedCursor, Reader
from statefuse.session import ReadView, Session
from statefuse.values import Progress


class Reliance(Enum):
    """How much a run takes on trust."""

    REFERENCES = "synchronize"
    LISTING = "verify"
    NOTHING = "rebuild"


class Projector:
    """Runs projections of one memory into one index."""

    def __init__(
        self, session: Session, target: str | None, references: ExternalReferenceStore, terms: Terms
    ) -> None:
        self._terms = terms
        self._session = session
        self._target = target
        self._references = references
        self._own_name = secrets.token_hex(16)
        self._last_reader: tuple[Reader | None, str] = None, ""

    def run(
        self, adapter: Adapter, namespace: str, reliance: Reliance, progress: Progress | None
    ) -> ProjectionReport:
        """Bring a namespace of the index level with what is committed."""
        references = References(self._references, hashed(f"{self._target or ''}\n{namespace}"))
        delivery = IndexWriter(adapter, namespace, references)
        outlet = Outlet(self._session.store, self._terms)
        with references.turn(), self._session.view() as view:
            view.caller.require("read", namespace)
            settings = self._settings(self._session.reader)
            try:
                level = (
                    self._resumed(references, delivery, settings) if reliance is Reliance.REFERENCES else None
                )
                backlog = backlog_of(view, namespace, level.cursor.position if level else 0)
                # After an erasure no copy may be missed, not even one that another service put there.
                if level is None or backlog.erased:
                    level = _listed_afresh(references, delivery, settings, reliance, view)
            except AdapterError as error:
                return _not_listed(error)
            delivery.refused = dict.fromkeys(level.refused)
            if reliance is Reliance.NOTHING:
                for change in _orphans(references, set()):
                    delivery.add(change)
                delivery.flush()
                if delivery.failed:
                    return delivery.report()
            for change in _changes(view, backlog, references, outlet, progress):
                delivery.add(change)
            delivery.flush()
            if backlog.erased:
                delivery.delete_what_was_not_rewritten()
                delivery.purge()
            if delivery.failed:  # The cursor stays, so the next run looks at the same keys again.
                moved = Level(level.cursor, settings, list(delivery.refused))
            else:
                moved = Level(backlog.end, settings, [])
            if moved != level:
                references.move_to(moved)
            report = delivery.report()
            return replace(report, warnings=report.warnings + outlet.warnings())

    def rehearse(self, adapter: Adapter, namespace: str, progress: Progress | None) -> ProjectionReport:
        """Count what a verification would repair."""
        with closing(InMemoryExternalReferenceStore()) as scratch, self._session.view() as view:
            references = References(scratch, "")
            try:
                _listed_afresh(
                    references, IndexWriter(adapter, namespace, references), "", Reliance.LISTING, view
                )
            except AdapterError as error:
                return _not_listed(error)
            counts: Counter[str] = Counter()
            backlog = backlog_of(view, namespace, 0)
            outlet = Outlet(self._session.store, self._terms)
            for change in _changes(view, backlog, references, outlet, progress):
                counts += change.outcome() + Counter(unchanged=len(change.current()))
        return ProjectionReport(
            counts["created"], counts["updated"], counts["deleted"], counts["unchanged"], [], []
        )

    def _settings(self, reader: Reader) -> str:
        """Name all that items depend on besides the log. What has no lasting name gets a random one."""
        if reader is not self._last_reader[0]:
            self._last_reader = (
                reader,
                secrets.token_hex(16) if reader.config is None else reader.config.hex(),
            )
        index = self._own_name if self._target is None else ""
        return hashed(f"{VERSION} {FOLD_VERSION} {self._last_reader[1]} {index}{self._terms.spelled()}")

    def _resumed(self, references: References, delivery: IndexWriter, settings: str) -> Level | None:
        """Return how far the index has come if that still holds, with all doubts settled."""
        level = references.level()
        if not level or level.settings != settings or not level.cursor.is_of(self._session.store):
            return None
        if doubts := references.doubts():
            delivery.settle_doubts(set(doubts))
        return level


def _listed_afresh(
    references: References, delivery: IndexWriter, settings: str, reliance: Reliance, view: ReadView
) -> Level:
    """Make the references say what the index holds, and return a cursor at the start of the log."""
    copies, earlier = delivery.listed(), references.level()
    if copies and not view.position and reliance is Reliance.REFERENCES:
        raise AdapterError(
            "the memory is empty and the index is not; check its path, or verify to empty the index"
        )
    if reliance is Reliance.NOTHING:  # If the rebuild is cut short, the next run must not keep these.
        copies = [copy._replace(fingerprint="") for copy in copies]
    references.restart(level := Level(FeedCursor(), settings, earlier.refused if earlier else []), copies)
    return level


def _changes(
    view: ReadView,
    backlog: Backlog,
    references: References,
    outlet: Outlet,
    progress: Progress | None,
) -> Iterator[ItemChange]:
    if backlog.whole:
        yield from _orphans(references, set(map(hashed, backlog.topics)))
    for done, (topic, fold) in enumerate(zip(backlog.topics, view.folds(backlog.topics), strict=True), 1):
        # What the index holds under a name that is no longer the key's home has to go.
        wanted = {item.item_id: item for item in items_of(fold, view, outlet)} if topic == fold.topic else {}
        held = grouped(references.starting_with([hashed(topic)]), lambda copy: copy.item_id)
        for item_id in wanted | held:
            yield ItemChange(item_id, topic_key(topic), wanted.get(item_id), held.get(item_id, []))
        if progress:
            progress(done, len(backlog.topics))


def _orphans(references: References, key_hashes: set[str]) -> Iterator[ItemChange]:
    for item_id, copies in groupby(references.everything(), lambda copy: copy.item_id):
        if item_id[:KEY_DIGITS] not in key_hashes:
            yield ItemChange(item_id, None, None, list(copies))


def _not_listed(error: AdapterError) -> ProjectionReport:
    return ProjectionReport(0, 0, 0, 0, [ProjectionFailure("list", None, str(error))], [])
