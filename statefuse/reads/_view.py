"""The work behind a `State`: reads at one position, time and context."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain, islice

from msgspec.structs import replace

from statefuse._caching import cached_property
from statefuse._collections import chunks, grouped
from statefuse.log import Snapshot
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus, Context, KeyFold
from statefuse.ops import SEPARATOR, topic_prefix
from statefuse.reads._folding import folds, keys_under
from statefuse.reads._index import ConflictIndex
from statefuse.reads._query import Query

_PAGE = 250


class IndexView:
    """A store pinned at a position. `detect` returns the conflicts that detectors find in it."""

    def __init__(
        self,
        index: ConflictIndex,
        position: int,
        time: int | None,
        context: Context,
        detect: Callable[["IndexView"], Sequence[Conflict]] | None,
    ) -> None:
        self.index = index
        self.log = Snapshot(index.store, position)
        self.rules = index.rulebook.at(self.log)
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
        return folds(self.log, self.rules, topics)

    def conflicts(self, query: Query, offset: int = 0, limit: int | None = None) -> Iterator[Conflict]:
        """Yield the matching conflicts by key, then those of detectors."""
        found = self.indexed(query)
        if not query.needs_claims and not self.is_narrowed and not self._spans_subjects(query):
            # The index alone tells what matches, so only the page itself is folded.
            offset -= sum(1 for _ in islice(found, offset))
            found = islice(found, limit)
        matching = (
            each
            for each in chain(self.load(found, query), self._detected(query))
            if query.allows(self.log, self.rules, each)
        )
        return islice(matching, offset, None if limit is None else offset + limit)

    def load(self, found: Iterable[tuple[str, str]], query: Query | None = None) -> Iterator[Conflict]:
        """Yield the conflicts for (topic, conflict id) pairs, of those at a query's times."""
        for some in chunks(found, _PAGE):
            wanted = set(some)
            for fold in self.folds(grouped(some, lambda pair: pair[0])):
                for group in fold.groups_at(self.time, self.context):
                    if (fold.topic, group.conflict_id) in wanted and (not query or query.allows_times(group)):
                        yield group.conflict()

    def _spans_subjects(self, query: Query) -> bool:
        """Tell whether a conflict about the query's subject may be kept under another."""
        return query.subject is not None and not self.index.rulebook.is_plain(self.log.position)

    def _detected(self, query: Query) -> Iterator[Conflict]:
        if query.conflict_class in (None, ConflictClass.EXECUTION):
            yield from map(deepcopy, self.detected)

    def indexed(self, query: Query) -> Iterator[tuple[str, str]]:
        """Yield (topic, conflict id) for the conflicts that the index says can match."""
        if self._spans_subjects(query):
            if query.namespace is not None:
                keys = self.folds(keys_under(self.log, self.rules, query.namespace, query.subject or ""))
                yield from sorted(
                    {(group.topic, group.conflict_id) for fold in keys for group in fold.groups}
                )
                return
            query = replace(query, subject=None)
        parts = [] if query.namespace is None else [query.namespace, *filter(None, [query.subject])]
        after = prefix = topic_prefix(*parts)
        unresolved = ConflictStatus.RESOLVED not in query.statuses
        # With no aliases or disputes, a conflict is kept under its own predicate.
        is_plain = self.index.rulebook.is_plain(self.log.position)
        ending = SEPARATOR + query.predicate if query.predicate and is_plain else ""
        while page := self.index.page(self.log.position, after, _PAGE, unresolved=unresolved):
            for after, summary in page:
                if not after.startswith(prefix):
                    return
                for conflict_id, status, conflict_class in summary:
                    if after.endswith(ending) and query.allows_row(after, status, conflict_class):
                        yield after, conflict_id
