"""From a query to the keys that a caller may be shown, best first, each folded from the log itself."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from statefuse._collections import chunks
from statefuse.language import Model
from statefuse.materialize import EVERYWHERE, Answer, AnswerStatus, KeyFold, narrow
from statefuse.reads import Rulebook
from statefuse.recall._profiles import Profile, cited_by, profile_of, texts_of
from statefuse.recall._scoring import Hit, Weights, query_of
from statefuse.recall._text_index import TextIndex
from statefuse.recall._vector_index import VectorIndex
from statefuse.session import ReadView
from statefuse.stores import Database, with_index
from statefuse.values import Progress

_MAX_HITS = 20_000  # Looked at for one search, when most are expired or denied.
_FUSED = 50
_RANK_OFFSET = 10  # Of reciprocal rank fusion. It is low, as the first of each list is usually right.


class Found(NamedTuple):
    """A key's fold, and its answer as the caller may see it."""

    fold: KeyFold
    answer: Answer


class KeySearch:
    """One search of one namespace, at one position and time."""

    def __init__(self, view: ReadView, rulebook: Rulebook, namespace: str, progress: Progress | None) -> None:
        view.caller.require("read", namespace)
        self.view, self.namespace = view, namespace
        self._rulebook, self._progress = rulebook, progress
        self._found: dict[str, Found | None] = {}

    def search(self, text: str, limit: int, model: Model | None) -> list[Found]:
        """Return the best keys: by their words, and with a model by their meaning too."""
        if model is None or not text.strip():
            return self.read(self._by_words(text, limit))
        # Fusing deeper lists reorders the top, so each depth only adds to the last: a limit changes no rank.
        depths = [_FUSED]
        while depths[-1] < limit:
            depths.append(2 * depths[-1])
        rankings = self._by_words(text, depths[-1]), self._by_meaning(text, depths[-1], model)
        ranked = dict.fromkeys(topic for depth in depths for topic in _fused(rankings, depth))
        return self.read(list(ranked)[:limit])

    def about(self, subject: str, text: str, limit: int) -> list[Found]:
        """Return all of a subject's keys, those that match first."""
        found = self.read(self.view.keys(self.namespace, subject))
        profiles, query = [self._shown(each.fold)[0] for each in found], query_of(text)
        counts = Counter(term for each in profiles for term in query.found_in(each))
        hits = Weights(query, counts, len(profiles)).ranked(profiles)
        topics = [hit.topic for hit in hits] + [each.topic for each in profiles]
        return self.read(dict.fromkeys(topics))[:limit]

    def read(self, topics: Iterable[str]) -> list[Found]:
        """Return those of some keys that have an answer for the caller, each once whatever its names."""
        wanted = dict.fromkeys(map(self.view.rules.home, topics))
        for some in chunks(topic for topic in wanted if topic not in self._found):
            folds = list(self.view.folds(some))
            self.view.screen.verdicts(span.claim.id for fold in folds for span in fold.spans)  # In one read.
            for fold in folds:
                answer = self.view.answer(fold)
                self._found[fold.topic] = (
                    None if answer.status is AnswerStatus.UNKNOWN else Found(fold, answer)
                )
        return list(filter(None, map(self._found.get, wanted)))

    def _by_words(self, text: str, limit: int) -> list[str]:
        query, store, wanted = query_of(text), self.view.log.store, limit
        while query.telling:
            arguments = self.view.log, self.namespace, query, wanted, self._progress
            weights, hits = with_index(store, lambda db: self._text_index(db).search(*arguments))  # noqa: B023
            self.read(hit.topic for hit in hits)
            shown = sorted(filter(None, (self._rescored(hit, weights) for hit in hits)))[:limit]
            if len(hits) < wanted or wanted >= _MAX_HITS or (len(shown) == limit and shown[-1] <= hits[-1]):
                return [hit.topic for hit in shown]
            wanted = min(4 * wanted, _MAX_HITS)
        return []

    def _text_index(self, database: Database) -> TextIndex:
        return TextIndex(database, self.view.log.store, self._rulebook)

    def _rescored(self, hit: Hit, weights: Weights) -> Hit | None:
        """A key must not be found by text that has expired, or that the caller may not read."""
        if (found := self._found[hit.topic]) is None:
            return None
        if not self.view.screen.hides and len(found.answer.claims) == len(found.fold.spans):
            return hit
        return weights.hit(self._shown(found.fold)[0])

    def _shown(self, fold: KeyFold) -> tuple[Profile, bool]:
        """Return the profile of what the caller may read of a key, and whether the policy hides any of it."""
        claims = [span.claim for span in fold.spans]
        evidence = cited_by(self.view.log, claims)
        verdicts = self.view.screen.verdicts([*(claim.id for claim in claims), *evidence])
        readable = [
            s.claim for s in narrow(fold.spans, self.view.time, EVERYWHERE) if not verdicts[s.claim.id]
        ]
        texts = texts_of(readable, {op_id: each for op_id, each in evidence.items() if not verdicts[op_id]})
        return profile_of(self.view.rules, fold.topic, texts), any(verdicts.values())

    def _by_meaning(self, text: str, limit: int, model: Model) -> list[str]:
        store, wanted = self.view.log.store, 2 * limit

        def nearest(database: Database) -> list[str]:
            self._text_index(database).advance(self.view.log.position, self._progress)
            index = VectorIndex(database, store, self._rulebook, model, self.namespace)
            index.advance(self._progress)
            return index.nearest(text, wanted)

        while True:
            near = with_index(store, nearest)
            folds = [each.fold for each in self.read(near)]
            # A vector is of all of a key's text, so its nearness would tell of what is hidden.
            shown = [fold.topic for fold in folds if not (self.view.screen.hides and self._shown(fold)[1])]
            if len(shown) >= limit or len(near) < wanted or wanted >= _MAX_HITS:
                return shown[:limit]
            wanted = min(4 * wanted, _MAX_HITS)


def _fused(rankings: Iterable[list[str]], depth: int) -> list[str]:
    scores = Counter[str]()
    for topics in rankings:
        scores.update({topic: 10**9 // (_RANK_OFFSET + rank) for rank, topic in enumerate(topics[:depth])})
    return [topic for topic, _ in scores.most_common(depth)]
