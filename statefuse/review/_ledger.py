"""The polls of a memory's conflicts, kept up with the log, so that only changed keys are read again."""

from collections.abc import Iterator
from threading import Lock
from weakref import WeakKeyDictionary

from statefuse._collections import chunks
from statefuse.memory import Memory
from statefuse.ops import key_topic, topic_key, topic_prefix
from statefuse.reads import Changes, IndexView
from statefuse.review._cases import read_cases
from statefuse.review._estimate import Estimate
from statefuse.review._polls import Poll, poll_of
from statefuse.session import session_of
from statefuse.values import Progress

Scope = frozenset[str] | None

_PAGE = 1_000
_SCOPES_KEPT = 8

_lock = Lock()
_ledgers: WeakKeyDictionary[object, dict[Scope, "_Ledger"]] = WeakKeyDictionary()


def estimate_for(memory: Memory, namespaces: Scope, progress: Progress | None = None) -> Estimate:
    """Return the estimate from the conflicts in some namespaces, or all the caller's, as they are now."""
    reader, caller = session_of(memory).reader, session_of(memory).caller
    for namespace in namespaces or ():
        caller.require("read", namespace)
    namespaces = caller.namespaces if namespaces is None else namespaces
    with _lock:
        kept = _ledgers.setdefault(reader, {})
        ledger = kept[namespaces] = kept.pop(namespaces) if namespaces in kept else _Ledger(namespaces)
        for scope in list(kept)[:-_SCOPES_KEPT]:
            del kept[scope]
    with ledger.lock:
        return ledger.estimate(memory.store.head().generation, reader.view(), progress)


class _Ledger:
    def __init__(self, namespaces: Scope) -> None:
        self.lock = Lock()
        self._namespaces = namespaces
        self._polls: dict[str, list[Poll]] = {}
        self._incomplete: set[str] = set()
        self._generation: int | None = None
        self._position = 0
        self._estimate: Estimate | None = None

    def estimate(self, generation: int, view: IndexView, progress: Progress | None) -> Estimate:
        position = view.log.position
        if generation != self._generation or position < self._position:
            self._generation, self._polls, self._incomplete, self._estimate = None, {}, set(), None
            self._read(view, list(self._in_conflict(view)), progress)
        elif position > self._position:
            changed = Changes(view.log.store, view.index.rulebook, self._position, position).conflicting
            self._read(view, sorted({*filter(self._covers, changed), *self._incomplete}), progress)
        self._generation, self._position = generation, position
        if self._estimate is None:
            self._estimate = Estimate([poll for topic in sorted(self._polls) for poll in self._polls[topic]])
        return self._estimate

    def _covers(self, topic: str) -> bool:
        return self._namespaces is None or topic_key(topic).namespace in self._namespaces

    def _in_conflict(self, view: IndexView) -> Iterator[str]:
        for prefix in [""] if self._namespaces is None else map(topic_prefix, sorted(self._namespaces)):
            after = prefix
            while after.startswith(prefix) and (
                page := view.index.page(view.log.position, after, _PAGE, unresolved=False)
            ):
                yield from (topic for topic, _ in page if topic.startswith(prefix))
                after = page[-1][0]

    def _read(self, view: IndexView, topics: list[str], progress: Progress | None) -> None:
        done = 0
        for some in chunks(topics):
            found: dict[str, list[Poll]] = {topic: [] for topic in some}
            self._incomplete.difference_update(some)
            folded = zip(some, view.folds(some), strict=True)
            conflicts = (g.conflict() for topic, fold in folded for g in fold.groups if g.topic == topic)
            for case, whole in read_cases(view.log, view.rules, conflicts):
                topic = key_topic(*case.conflict.key)
                if poll := poll_of(case):
                    found[topic].append(poll)
                if not whole:
                    self._incomplete.add(topic)
            for topic, polls in found.items():
                if polls != self._polls.pop(topic, []):
                    self._estimate = None
                if polls:
                    self._polls[topic] = polls
            if progress:
                progress(done := done + len(some), len(topics))
