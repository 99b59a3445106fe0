"""The rules and aliases of one store at any position, with the aliases kept between reads."""

from functools import partial

from statefuse.log import NEVER, Backend, Head, Snapshot
from statefuse.materialize import NO_NAMES, Names, Registered, Rules
from statefuse.ops.kinds import ALIAS, WITHDRAWAL

_NAMING = frozenset({ALIAS, WITHDRAWAL})
# Past this many ops, loading the aliases again is quicker than finding out whether they changed.
_CHECK_LIMIT = 20_000


class Rulebook:
    """Hands out `Rules`. `registered` are those of the application's registry."""

    def __init__(self, store: Backend, registered: Registered) -> None:
        self._store = store
        self._registered = registered
        self._plain_until = 0  # Up to here the log is known to be of format 1, and so has no aliases.
        self._kept: dict[str, tuple[Head, Names]] = {}

    def at(self, log: Snapshot) -> Rules:
        """Return the rules in force over a log of the store."""
        return Rules(log, self._registered, partial(self._names, log))

    def is_plain(self, position: int) -> bool:
        """Tell whether the log up to a position surely has no aliases and no disputes."""
        if position > self._plain_until and self._store.op_format() == 1:
            self._plain_until = position if position < NEVER - 1 else self._plain_until
            return True
        return position <= self._plain_until

    def _names(self, log: Snapshot, namespace: str) -> Names:
        if not _NAMING.isdisjoint(log.drafted):
            return Names(log.live_of_kind(namespace, ALIAS))
        if self.is_plain(log.position):
            return NO_NAMES
        head = self._store.head()
        at = Head(min(log.position, head.position), head.generation)
        kept = self._kept.get(namespace)
        if kept and self._alike(kept[0], at):
            names = kept[1]
        else:
            names = Names(Snapshot(self._store, at.position).live_of_kind(namespace, ALIAS))
        if not kept or at.generation != kept[0].generation or at.position >= kept[0].position:
            self._kept[namespace] = at, names
        return names

    def _alike(self, one: Head, other: Head) -> bool:
        after, upto = sorted((one.position, other.position))
        if one.generation != other.generation or upto - after > _CHECK_LIMIT:
            return False
        return after == upto or _NAMING.isdisjoint(self._store.counts(after, upto))
