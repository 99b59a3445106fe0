"""Which ops a rollback takes back, and which would be live without them."""

from collections.abc import Collection, Iterable, Iterator

from statefuse.log import Row, Snapshot, header_of, windows
from statefuse.ops import Entry, Role
from statefuse.reads import enders


class Undoing:
    """The ops of `log` after `position`, of one namespace and one author or of all."""

    def __init__(self, log: Snapshot, position: int, namespace: str | None, author: str | None) -> None:
        self.log = log
        self.position = position
        self.namespace = namespace
        self.author = author

    def undoes(self, entry: Entry) -> bool:
        """Tell whether an op is to be taken back."""
        header = entry.header
        return (
            entry.position > self.position
            and self.namespace in (None, header.namespace)
            and self.author in (None, header.replica_id)
        )

    def live_since(self, rows: Iterable[Row]) -> list[Entry]:
        """Return the ops that have been live at or after the position, oldest first."""
        found = self.log.decode(row for row in rows if row.ended_at > self.position)
        return sorted(found, key=lambda entry: entry.id)

    def is_wanted(self, entry: Entry) -> bool:
        """Tell whether one of `live_since` should be live after the rollback."""
        if self.undoes(entry):
            return False
        if entry.live or self.author is None:
            return True
        frontier, seen = enders(self.log, entry), set()
        while frontier:
            # If another author has replaced what replaced it, that stands, and this must not rival it.
            if not self.undoes(op := frontier.pop()):
                return False
            if op.id not in seen and op.header.kind == entry.header.kind:
                seen.add(op.id)
                frontier += (
                    each for each in enders(self.log, op) if op.id in each.header.targets(Role.REPLACES)
                )
        return True

    def ops_of(self, kinds: Collection[str]) -> Iterator[Entry]:
        """Yield the ops of some kinds that are to be taken back, live or not. No kind may be `plain`."""
        store = self.log.store
        for start, end in windows(self.position, self.log.position):
            ids = [each.id for each in store.tangled(start, end) if header_of(store, each).kind in kinds]
            yield from filter(self.undoes, self.log.entries(ids))
