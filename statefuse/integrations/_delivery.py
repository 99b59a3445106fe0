"""Sending changes to an index that may fail at any point, with the references always accounting for it."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from statefuse._collections import grouped
from statefuse.errors import AdapterError
from statefuse.integrations._adapter import Adapter, Item
from statefuse.integrations._items import fingerprint
from statefuse.integrations._references import Copy, References
from statefuse.integrations._report import Action, ProjectionFailure, ProjectionReport
from statefuse.ops import ClaimKey

T = TypeVar("T")

# After this many items fail in a row, the system is taken to be down.
_PATIENCE = 5
_MAX_REFUSED = 10_000


class ItemChange(NamedTuple):
    """An item as it should be, or None if it should be gone, and the copies that the index has of it."""

    item_id: str
    key: ClaimKey | None
    item: Item | None
    copies: list[Copy]

    def current(self) -> list[Copy]:
        """Return the one copy that can stay, if there is one."""
        wanted = self.item and fingerprint(self.item)
        return [copy for copy in self.copies if copy.fingerprint == wanted][:1]

    def action(self) -> Action | None:
        """Return what is to be done first, if anything is."""
        current = self.current()
        return "put" if self.item and not current else "delete" if self.copies != current else None

    def outcome(self) -> Counter[str]:
        """Return what making the change adds to a report."""
        spare = len(self.copies) - bool(self.item and self.copies)
        if self.action() != "put":
            return Counter(deleted=spare)
        return Counter({"updated" if self.copies else "created": 1, "deleted": spare})


def ask(adapter: object, call: Callable[[], T]) -> T:
    """Make a call to an adapter, with whatever it raises as an `AdapterError`."""
    try:
        return call()
    except Exception as error:
        raise AdapterError(f"{adapter} raised {type(error).__name__}: {error!s:.500}") from error


class IndexWriter:
    """The calls of one run. Add changes, then `flush`."""

    def __init__(self, adapter: Adapter, namespace: str, references: References) -> None:
        self.failed: list[ProjectionFailure] = []
        self.refused: dict[str, None] = {}
        self._adapter = adapter
        self._namespace = namespace
        self._references = references
        self._waiting: dict[Action, list[ItemChange]] = {"delete": [], "put": []}
        self._last_in_line: dict[str, ItemChange] = {}
        self._failures_in_a_row: Counter[Action] = Counter()
        self._left_undone: list[str] = []
        self._counts: Counter[str] = Counter()
        self._warnings: list[str] = []

    def listed(self, item_ids: Collection[str] | None = None) -> list[Copy]:
        """Ask the index what it holds of some items, or of all."""

        def call() -> list[Copy]:
            stored = self._adapter.stored(self._namespace, item_ids).items()
            return [Copy(item.item_id, str(external_id), fingerprint(item)) for external_id, item in stored]

        return [copy for copy in ask(self._adapter, call) if item_ids is None or copy.item_id in item_ids]

    def settle_doubts(self, item_ids: Collection[str]) -> list[Copy]:
        """Find out what became of items, after a call that failed or never returned."""
        copies = self.listed(item_ids)
        self._references.settle(item_ids, copies)
        return copies

    def add(self, change: ItemChange) -> None:
        """Queue a change, if it is one, and send what makes a full batch."""
        if not (action := change.action()):
            self.refused.pop(change.item_id, None)
        elif change.item_id in self.refused:
            self._last_in_line[change.item_id] = change
        else:
            self._waiting[action].append(change)
            if len(self._waiting[action]) >= self._adapter.batch_size:
                self._send_waiting(action)

    def flush(self) -> None:
        """Send all that is queued."""
        for action in self._waiting:
            self._send_waiting(action)
        for item_id in list(self.refused):
            if change := self._last_in_line.pop(item_id, None):
                self._send(change.action() or "put", [change])

    def delete_what_was_not_rewritten(self) -> None:
        """Delete the old text of the items that could not be put, as it may be what was erased."""
        undone = set(self._left_undone)
        old = grouped(self._references.starting_with(undone), lambda copy: copy.item_id)
        with suppress(AdapterError):  # They are reported as failed already.
            if stale := undone & old.keys():
                self._references.doubt(stale)
                self._delete([copy.external_id for item_id in stale for copy in old[item_id]])

    def purge(self) -> None:
        """Have the system remove what is left of deleted text."""
        try:
            left = ask(self._adapter, partial(self._adapter.purge, self._namespace))
            self._warnings += [left] if isinstance(left, str) else left or ()
        except AdapterError as error:
            self.failed.append(ProjectionFailure("purge", None, str(error)))

    def report(self) -> ProjectionReport:
        """Sum up the run."""
        created, updated, deleted = (self._counts[each] for each in ("created", "updated", "deleted"))
        undone = set(self._left_undone)
        stuck = {copy for copy in self._references.starting_with(undone) if copy.item_id in undone}
        unchanged = max(self._references.count() - created - updated - len(stuck), 0)
        return ProjectionReport(created, updated, deleted, unchanged, self.failed, self._warnings)

    def _send_waiting(self, action: Action) -> None:
        changes, self._waiting[action] = self._waiting[action], []
        if changes:
            self._send(action, changes)

    def _send(self, action: Action, changes: Sequence[ItemChange]) -> None:
        if self._failures_in_a_row[action] >= _PATIENCE:
            self._fail(action, changes, "not tried, as the calls before it failed")
            return
        try:
            self._apply(changes)
        except AdapterError as error:
            if len(changes) > 1:
                self._send_singly(action, changes, str(error))
                return
            self._failures_in_a_row[action] += 1
            self._fail(action, changes, str(error))
            self.refused.pop(changes[0].item_id, None)
            if len(self.refused) < _MAX_REFUSED:
                self.refused[changes[0].item_id] = None
        else:
            self._failures_in_a_row[action] = 0
            for change in changes:
                self._counts += change.outcome()
                self.refused.pop(change.item_id, None)

    def _send_singly(self, action: Action, changes: Sequence[ItemChange], error: str) -> None:
        """Retry a batch, so that one item that the system refuses does not hold up the others."""
        try:
            held = grouped(self.settle_doubts({each.item_id for each in changes}), lambda copy: copy.item_id)
        except AdapterError:
            self._failures_in_a_row[action] = _PATIENCE
            self._fail(action, changes, error)
            return
        for change in changes:
            rest = change._replace(copies=held.get(change.item_id, []))
            self._counts += change.outcome() - rest.outcome()  # What the failed call did do.
            if rest.action():
                self._send(action, [rest])

    def _apply(self, changes: Sequence[ItemChange]) -> None:
        adapter, item_ids = self._adapter, [change.item_id for change in changes]
        self._references.doubt(item_ids)
        kept = [copy for change in changes for copy in change.current()]
        if items := [change.item for change in changes if change.item and not change.current()]:
            kept += ask(adapter, lambda: self._put(items))
        # The old copy goes after the new one is in, so that a search in between finds the key.
        staying = {copy.external_id for copy in kept}
        old = [
            copy.external_id for each in changes for copy in each.copies if copy.external_id not in staying
        ]
        self._delete(old)
        self._references.settle(item_ids, kept)

    def _delete(self, external_ids: list[str]) -> None:
        adapter, size = self._adapter, self._adapter.batch_size
        for start in range(0, len(external_ids), size):
            ask(adapter, partial(adapter.delete, self._namespace, external_ids[start : start + size]))

    def _put(self, items: list[Item]) -> list[Copy]:
        external_ids = list(map(str, self._adapter.put(self._namespace, items)))
        if not len(items) == len(external_ids) == len(set(external_ids)):
            raise ValueError(f"put() must return an id of its own for each of its {len(items)} items")
        return [
            Copy(item.item_id, at, fingerprint(item)) for item, at in zip(items, external_ids, strict=True)
        ]

    def _fail(self, action: Action, changes: Sequence[ItemChange], error: str) -> None:
        self.failed += (ProjectionFailure(action, change.key, error) for change in changes)
        self._left_undone += (change.item_id for change in changes)
