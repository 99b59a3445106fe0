"""A log as a limited token may see it."""

from collections.abc import Collection, Iterable

from statefuse.log import Backend, Row, Snapshot
from statefuse.ops import Entry
from statefuse.trust import Scope


class Within(Snapshot):
    """A log as it would be with only some namespaces. None among them stands for the ops that have none."""

    def __init__(self, store: Backend, namespaces: Collection[str | None], position: int) -> None:
        super().__init__(store, position)
        self._namespaces = namespaces

    def decode(self, rows: Iterable[Row]) -> list[Entry]:
        return [entry for entry in super().decode(rows) if entry.header.namespace in self._namespaces]


def visible_log(store: Backend, namespaces: Scope, position: int | None = None) -> Snapshot:
    """Return the log of some namespaces or of all, with sources and evidence, by default to its end."""
    end = store.head().position if position is None else position
    return Snapshot(store, end) if namespaces is None else Within(store, {*namespaces, None}, end)
