"""A log as a limited token may see it."""

from collections.abc import Collection, Iterable

from statefuse.ops._codec import Entry
from statefuse.stores._backend import Backend
from statefuse.stores._rows import Row
from statefuse.stores._snapshot import Snapshot


class Within(Snapshot):
    """A log as it would be with only some namespaces, and with `sources` the ops that have none."""

    def __init__(
        self,
        store: Backend,
        namespaces: Collection[str],
        *,
        sources: bool = False,
        position: int | None = None,
    ) -> None:
        super().__init__(store, store.head().position if position is None else position)
        self._namespaces = {*namespaces, *[None] * sources}

    def decode(self, rows: Iterable[Row]) -> list[Entry]:
        return [entry for entry in super().decode(rows) if entry.header.namespace in self._namespaces]
