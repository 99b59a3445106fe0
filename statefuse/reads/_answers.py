"""Answers, from a cache of folded keys that follows the log."""

from collections import OrderedDict
from functools import cache
from threading import RLock

from statefuse.log import Backend, Head, Snapshot, dropped_since, glance
from statefuse.materialize import (
    Answer,
    Context,
    KeyFold,
    Log,
    Rules,
    fold_keys,
    lone_fold,
    unsupported_claims,
)
from statefuse.ops import topic_prefix
from statefuse.reads._feed import Changes
from statefuse.reads._rulebook import Rulebook

_CACHE_BYTES = 32 * 1024 * 1024
_BYTES_PER_CLAIM = 1_200  # What Python's objects add to an op's own bytes.
# Past this many new ops, starting afresh is quicker than finding out which keys they touch.
_FOLLOW_LIMIT = 1_000


def answer_of(log: Log, rules: Rules, fold: KeyFold, time: int | None, context: Context) -> Answer:
    """Read a folded key, following its derivations through `log` if it has any."""
    if fold.derivations:
        fold_one = cache(lambda topic: fold_keys(log, rules, [topic])[0])
        answer = fold.answer(time, context, unsupported_claims(log, fold_one, fold))
    else:
        answer = fold.answer(time, context)
    if declared := rules.schemas(answer.key[0]):
        schemas = declared.get(answer.key.predicate, ())
        answer.invalid.extend(
            c.claim_id for c in answer.claims if not all(s.allows(c.value) for s in schemas)
        )
    return answer


class AnswerCache:
    """The keys read most recently. Every read first looks for new ops, from any process."""

    def __init__(self, store: Backend, rulebook: Rulebook) -> None:
        self._store = store
        self._rulebook = rulebook
        self._lock = RLock()
        self._folds: OrderedDict[str, tuple[KeyFold, int]] = OrderedDict()
        self._bytes = 0
        self._move_to(Head(0, -1))

    def get(self, topic: str, time: int, context: Context) -> Answer:
        """Read a key at a time and in a context."""
        with self._lock:
            head, row = (self._store.head(), None) if topic in self._folds else glance(self._store, topic)
            if head != self._head:
                self._follow(head)
            log, rules = self._log, self._rules
            if cached := self._folds.get(topic):
                self._folds.move_to_end(topic)
                fold = cached[0]
            else:
                fold = (row and lone_fold(rules, topic, *log.decode([row]))) or fold_keys(
                    log, rules, [topic]
                )[0]
                self._keep(topic, fold)
        return answer_of(log, rules, fold, time, context)

    def _keep(self, topic: str, fold: KeyFold) -> None:
        size = _BYTES_PER_CLAIM + sum([_BYTES_PER_CLAIM + 2 * span.claim.size for span in fold.spans])
        self._folds[topic] = fold, size
        self._bytes += size
        while self._bytes > _CACHE_BYTES:
            self._bytes -= self._folds.popitem(last=False)[1][1]

    def _follow(self, head: Head) -> None:
        after, upto = self._head.position, head.position
        near = self._folds and after and 0 <= upto - after <= _FOLLOW_LIMIT
        dropped = dropped_since(self._store, self._head.generation, head.generation) if near else None
        if dropped is None or (changes := Changes(self._store, self._rulebook, after, upto)).settings:
            self._folds.clear()
            self._bytes = 0
        else:
            prefixes = tuple(map(topic_prefix, dropped.namespaces))
            erased = [topic for topic in self._folds if topic.startswith(prefixes)] if prefixes else []
            for topic in changes.written + erased:
                if topic in self._folds:
                    self._bytes -= self._folds.pop(topic)[1]
        self._move_to(head)

    def _move_to(self, head: Head) -> None:
        self._head = head
        self._log = Snapshot(self._store, head.position)
        self._rules = self._rulebook.at(self._log)
