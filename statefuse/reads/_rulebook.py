"""The rules and aliases of one store at any position, with the aliases kept between reads."""

from functools import partial

from statefuse._collections import grouped
from statefuse.log import NEVER, Backend, Head, Snapshot
from statefuse.materialize import NO_NAMES, Names, Registered, Rules, Schemas, schemas_of
from statefuse.ops import topic_prefix
from statefuse.ops.kinds import ALIAS, ERASURE, PREDICATE_RULE, RETRACTION, WITHDRAWAL
from statefuse.values import Schema

_NAMING = frozenset({ALIAS, WITHDRAWAL})
SETTING_SCHEMAS = _NAMING | {PREDICATE_RULE, ERASURE}
_MOST_NAMESPACES = 10_000
# Past this many ops, loading the aliases again is quicker than finding out whether they changed.
_CHECK_LIMIT = 20_000


class Rulebook:
    """Hands out `Rules`. `registered` are those of the application's registry."""

    def __init__(self, store: Backend, registered: Registered) -> None:
        self._store = store
        self._registered = registered
        self._plain_until = 0  # Up to here the log is known to be of format 1, and so has no aliases.
        self._kept: dict[str, tuple[Head, Names]] = {}
        self._schemas: tuple[int, dict[str, Schemas]] = 0, {}
        self._unretracted: tuple[int, set[str]] = 0, set()  # Namespaces with no value retraction.

    def at(self, log: Snapshot) -> Rules:
        """Return the rules in force over a log of the store."""
        return Rules(log, self._registered, partial(self._names, log), partial(self.schemas, log))

    def schemas(self, log: Snapshot, namespace: str) -> Schemas:
        """Return the schemas of a namespace's predicates. Every read and write asks, so they are kept."""
        if not SETTING_SCHEMAS.isdisjoint(log.drafted):
            return self._load_schemas(log, namespace)
        position = log.position if log.position < NEVER - 1 else self._store.head().position
        known_at, kept = self._schemas
        if position != known_at:
            after, upto = sorted((position, known_at))
            is_near = 0 < len(kept) < _MOST_NAMESPACES and upto - after <= _CHECK_LIMIT
            kept = kept if is_near and SETTING_SCHEMAS.isdisjoint(self._store.counts(after, upto)) else {}
            self._schemas = position, kept
        if namespace not in kept:
            kept[namespace] = self._load_schemas(Snapshot(self._store, position), namespace)
        return kept[namespace]

    def retracts_values(self, namespace: str, position: int | None) -> bool:
        """Tell whether a namespace has value retractions. `position` is the log's length, if known."""
        known_at, without = self._unretracted
        if position == known_at and namespace in without:
            return False
        first = self._store.topics(prefix := topic_prefix(namespace), 1, RETRACTION)
        if first and first[0].startswith(prefix):
            return True
        if position is not None:
            is_kept = position == known_at and len(without) < _MOST_NAMESPACES
            without = without if is_kept else set()
            without.add(namespace)
            self._unretracted = position, without
        return False

    def skip(self, after: int, upto: int, *, retracts_values: bool) -> None:
        """Learn that a range of the log sets no schema, so that the next write need not look."""
        known_at, kept = self._schemas
        if known_at == after and len(kept) < _MOST_NAMESPACES:
            self._schemas = upto, kept
        known_at, without = self._unretracted
        if known_at == after and not retracts_values:
            self._unretracted = upto, without

    def _load_schemas(self, log: Snapshot, namespace: str) -> Schemas:
        having = [op for op in log.live_of_kind(namespace, PREDICATE_RULE) if op.content().schema is not None]
        names = self._names(log, namespace) if having else NO_NAMES
        by_names = grouped(having, lambda op: names.of("predicate", op.content().predicate))
        found = {each: list(map(Schema, schemas_of(ops).values())) for each, ops in by_names.items()}
        return {name: schemas for each, schemas in found.items() for name in each}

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
