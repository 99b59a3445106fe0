"""The work behind a `State`: reads at one position, time and context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import chain, islice

from statefuse.materialize._fold import KeyFold
from statefuse.materialize._results import Conflict, ConflictClass, ConflictStatus
from statefuse.materialize._rules import Rules
from statefuse.materialize._spans import Context, grouped
from statefuse.ops._keys import topic_prefix
from statefuse.reads._changes import folds
from statefuse.reads._index import ConflictIndex
from statefuse.reads._query import Query
from statefuse.stores._snapshot import Snapshot

_PAGE = 250


class View:
    """A store pinned at a position. `detect` returns the conflicts that detectors find in it."""

    def __init__(
        self,
        index: ConflictIndex,
        position: int,
        time: int | None,
        context: Context,
        detect: Callable[["View"], Sequence[Conflict]] | None,
    ) -> None:
        self.index = index
        self.log = Snapshot(index.store, position)
        self.rules = Rules(self.log, index.registered)
        self.time = time
        self.context = context
        self._detect = detect

    @property
    def is_narrowed(self) -> bool:
        """Whether only the claims of some time or context count."""
        return self.time is not None or bool(self.context)

    @cached_property
    def detected(self) -> Sequence[Conflict]:
        """The conflicts that detectors find."""
        return self._detect(self) if self._detect else ()

    def folds(self, topics: Iterable[str]) -> Iterator[KeyFold]:
        """Fold keys, in order."""
        return folds(self.log, self.index.registered, topics)

    def conflicts(self, query: Query, offset: int = 0, limit: int | None = None) -> Iterator[Conflict]:
        """Yield the matching conflicts by key, then those of detectors."""
        found = self.indexed(query)
        if query.source is None and not self.is_narrowed:
            # The index alone tells what matches, so only the page itself is folded.
            offset -= sum(1 for _ in islice(found, offset))
            found = islice(found, limit)
        matching = (
            each for each in chain(self.load(found), self._detected(query)) if query.allows(self.log, each)
        )
        return islice(matching, offset, None if limit is None else offset + limit)

    def load(self, found: Iterable[tuple[str, str]]) -> Iterator[Conflict]:
        """Yield the conflicts for (topic, conflict id) pairs."""
        rest = iter(found)
        while some := list(islice(rest, _PAGE)):
            wanted = set(some)
            for fold in self.folds(grouped(some, lambda pair: pair[0])):
                for group in fold.groups_at(self.time, self.context):
                    if (fold.topic, group.conflict_id) in wanted:
                        yield group.conflict()

    def _detected(self, query: Query) -> Iterator[Conflict]:
        if query.conflict_class in (None, ConflictClass.EXECUTION):
            yield from map(deepcopy, self.detected)

    def indexed(self, query: Query) -> Iterator[tuple[str, str]]:
        """Yield (topic, conflict id) for the conflicts that the index says can match."""
        parts = [] if query.namespace is None else [query.namespace, *filter(None, [query.subject])]
        after = prefix = topic_prefix(*parts)
        unresolved = ConflictStatus.RESOLVED not in query.statuses
        while page := self.index.page(self.log.position, after, _PAGE, unresolved=unresolved):
            for after, summary in page:
                if not after.startswith(prefix):
                    return
                for conflict_id, status, conflict_class in summary:
                    if query.allows_row(after, status, conflict_class):
                        yield after, conflict_id
