"""Keeping the full-text index level with the log, and finding the exact best keys at any position."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from statefuse.errors import StoreLockedError
from statefuse.log import Backend, Snapshot
from statefuse.ops import topic_prefix
from statefuse.reads import Changes, FeedCursor, Rulebook
from statefuse.recall._database import cursor_of_index, position_of_index, save_cursor
from statefuse.recall._profiles import changed_keys, profiles_at
from statefuse.recall._scoring import Hit, QueryTerms, Weights
from statefuse.recall._text_tables import TextTables
from statefuse.stores import Database
from statefuse.values import Progress

_NAME = "text"
_STEP = 5_000  # Ops to a transaction, so that writers get their turn during a long build.
_NEAR = 200  # So few ops that reading them for each search is better than waiting for a writer.
_IDLE = 20  # Ops that change no key, such as receipts, are not worth a commit each.


class TextIndex:
    """The index of one store. It is always that of some position of the log, exactly."""

    def __init__(self, database: Database, store: Backend, rulebook: Rulebook) -> None:
        self._db, self._store, self._rulebook = database, store, rulebook
        self._tables = TextTables(database)

    def reset(self, *, if_unfit: bool = False) -> None:
        """Start again from an empty log, without any vectors."""
        with self._db.writing():
            if not (if_unfit and self._mend()):
                self._db.drop_all()
                self._tables.create()
                save_cursor(self._db, _NAME, FeedCursor(generation=self._store.head().generation))

    def _mend(self) -> bool:
        """Put back what is left of the keys that erasures touched. Return whether the index now fits."""
        store, saved = self._store, cursor_of_index(self._db, _NAME)
        generation = store.head().generation
        if saved is None or (keys := saved.keys_to_mend(self._db, store, generation)) is None:
            return False
        log = Snapshot(store, saved.position)
        homes = sorted(set(map(self._rulebook.at(log).home, keys)))
        self._tables.replace(homes, profiles_at(log, self._rulebook, homes))
        save_cursor(self._db, _NAME, FeedCursor(saved.position, saved.digest, generation))
        return True

    def _position(self) -> int | None:
        return position_of_index(self._db, self._store, _NAME)

    def advance(self, upto: int, progress: Progress | None) -> None:
        """Index the ops up to a position, or nearly."""
        while True:
            with self._db.reading():
                start = self._position()
            if start is None:
                self.reset(if_unfit=True)
            elif start >= upto or not self._step(start, min(start + _STEP, upto)):
                return
            elif progress:
                progress(min(start + _STEP, upto), upto)

    def _step(self, start: int, end: int) -> bool:
        """Index a range, unless another process or an erasure comes first. Return False to leave it."""
        changes = Changes(self._store, self._rulebook, start, end)
        cursor, topics = changes.cursor, changed_keys(changes)
        if not topics and end - start < _IDLE:
            return False
        profiles = profiles_at(Snapshot(self._store, end), self._rulebook, topics)
        try:
            with self._db.writing(wait=end - start > _NEAR):
                if (self._position(), self._store.head().generation) == (start, cursor.generation):
                    self._tables.replace(topics, profiles)
                    save_cursor(self._db, _NAME, cursor)
        except StoreLockedError:
            return False
        return True

    def search(
        self, log: Snapshot, namespace: str, query: QueryTerms, limit: int, progress: Progress | None
    ) -> tuple[Weights, list[Hit]]:
        """Return the best keys as they were at the log's position."""
        while True:
            with self._db.reading():
                if (position := self._position()) is not None and position >= log.position:
                    return self._search(log, position, namespace, query, limit)
            self.advance(log.position, progress)
            with self._db.reading():
                if (position := self._position()) is not None:
                    return self._search(log, position, namespace, query, limit)

    def _search(
        self, log: Snapshot, position: int, namespace: str, query: QueryTerms, limit: int
    ) -> tuple[Weights, list[Hit]]:
        # The keys that differ between the index and the log are scored here, and taken out of its counts.
        prefix = topic_prefix(namespace)
        changes = Changes(self._store, self._rulebook, *sorted((position, log.position)))
        changed = [topic for topic in changed_keys(changes) if topic.startswith(prefix)]
        indexed, wanted = (
            profiles_at(each, self._rulebook, changed) for each in (Snapshot(self._store, position), log)
        )
        counts = Counter({term: self._tables.count(namespace, query.forms([term])) for term in query.telling})
        for profiles, apply in (indexed, counts.subtract), (wanted, counts.update):
            apply(term for each in profiles for term in query.found_in(each))
        weights = Weights(query, counts, self._tables.size(namespace) - len(indexed) + len(wanted))
        if not weights.telling:
            return weights, []
        stale, fresh = set(changed), weights.ranked(wanted)

        def best(terms: int) -> list[Hit]:
            forms = query.forms(weights.telling[:terms])
            hits = self._tables.best(namespace, weights, forms, limit + len(indexed))
            return sorted([h for h in hits if h.topic not in stale and h.topic.startswith(prefix)] + fresh)[
                :limit
            ]

        # The rarest terms set a score to beat, and then the commonest need not be looked up at all.
        tried = min(
            bisect_left(list(accumulate(map(counts.__getitem__, weights.telling))), limit) + 1,
            len(weights.telling),
        )
        hits = best(tried)
        needed = weights.needed_to_reach(-hits[-1].loss if len(hits) == limit else 0)
        return weights, best(needed) if needed > tried else hits
