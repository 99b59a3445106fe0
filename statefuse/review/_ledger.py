"""A memory's votes and reviews, kept up with the log, so that only changed keys are read again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import TypeVar
from weakref import WeakKeyDictionary

from statefuse._collections import chunks, grouped
from statefuse.materialize import KeyFold
from statefuse.memory import Memory
from statefuse.ops import topic_key
from statefuse.ops.kinds import EVIDENCE, SOURCE, Claim, claim_of
from statefuse.reads import FeedCursor, Origins
from statefuse.review._agreement import Agreement
from statefuse.review._cases import read_cases
from statefuse.review._estimate import Estimate
from statefuse.review._polls import Poll, Review, Votes, poll_of
from statefuse.session import ReadView, session_of
from statefuse.values import Progress

Scope = frozenset[str] | None
T = TypeVar("T")

_SCOPES_KEPT = 8

_lock = Lock()
_ledgers: WeakKeyDictionary[object, dict[tuple[Scope, Scope], "_Ledger"]] = WeakKeyDictionary()


def estimate_for(memory: Memory, namespaces: Scope, progress: Progress | None = None) -> Estimate:
    """Return the estimate from some namespaces, or from all of the caller's, as they are now."""
    session = session_of(memory)
    for namespace in namespaces or [None]:
        session.caller.require("read", namespace)
    allowed = session.caller.namespaces
    scope = allowed if namespaces is None else namespaces
    with _lock:
        kept = _ledgers.setdefault(session.reader, {})
        ledger = kept[scope, allowed] = kept.pop((scope, allowed), _Ledger(scope))
        for oldest in list(kept)[:-_SCOPES_KEPT]:
            del kept[oldest]
    with ledger.lock, session.view() as view:
        return ledger.estimate(view, progress)


class _Ledger:
    def __init__(self, namespaces: Scope) -> None:
        self.lock = Lock()
        self._namespaces = namespaces
        self._clear()

    def _clear(self) -> None:
        self._cursor = FeedCursor()
        self._polls: dict[str, list[Poll]] = {}
        self._votes: dict[str, list[Votes]] = {}
        self._reviews: dict[str, list[Review]] = {}
        self._incomplete: set[str] = set()
        self._agreement: Agreement | None = None
        self._estimate: Estimate | None = None

    def estimate(self, view: ReadView, progress: Progress | None) -> Estimate:
        store, cursor = view.log.store, self._cursor
        if cursor.generation != store.head().generation or not cursor.is_of(store):
            self._clear()
        if self._estimate and self._cursor.position == view.position:
            return self._estimate
        changes = view.changes(since := self._cursor.position)
        # One of many tenants has fewer keys than the feed has rows.
        topics = set(changes.conflicting if since or view.caller.namespaces is None else view.keys())
        if self._incomplete and store.counts(since, view.position).keys() & {EVIDENCE, SOURCE}:
            topics |= self._incomplete
        covered, done = sorted(filter(self._covers, topics)), 0
        for some in chunks(covered):
            self._read(view, some)
            if progress:
                progress(done := done + len(some), len(covered))
        self._agreement = self._agreement or Agreement(_by_key(self._votes))
        reviews = sorted(_by_key(self._reviews), key=lambda review: review.decided_at)
        self._estimate = Estimate(self._agreement, reviews, self._polls, self._estimate)
        self._cursor = changes.cursor
        return self._estimate

    def _covers(self, topic: str) -> bool:
        return self._namespaces is None or topic_key(topic).namespace in self._namespaces

    def _read(self, view: ReadView, topics: Sequence[str]) -> None:
        folds = [fold for topic, fold in zip(topics, view.folds(topics), strict=True) if fold.topic == topic]
        polls: defaultdict[str, list[Poll]] = defaultdict(list)
        votes: defaultdict[str, list[Votes]] = defaultdict(list)
        incomplete = set()
        groups = [group for fold in folds for group in fold.own_groups]
        cases = read_cases(view.log, view.rules, (group.conflict() for group in groups))
        for group, (case, whole) in zip(groups, cases, strict=True):
            polls[group.topic].append(poll := poll_of(case))
            if len(poll.voters) > 1:
                votes[group.topic].append(poll.votes)
            if not whole:
                incomplete.add(group.topic)
        agreeing = [(fold.topic, claims) for fold in folds for claims in _undisputed(fold)]
        origins = Origins(view.log, [claim for _, claims in agreeing for claim in claims])
        for topic, claims in agreeing:
            voters = tuple(dict.fromkeys(source for claim in claims for source in origins.sources(claim)))
            if len(voters) > 1:
                votes[topic].append(Votes(topic_key(topic).predicate, (voters,)))
            if not origins.whole:
                incomplete.add(topic)
        self._incomplete.difference_update(topics)
        self._incomplete |= incomplete
        for topic in topics:
            if votes[topic] != self._votes.get(topic, []):
                self._agreement = None
            _put(self._votes, topic, votes[topic])
            _put(self._polls, topic, polls[topic])
            _put(self._reviews, topic, [poll.review for poll in polls[topic] if poll.review])


def _undisputed(fold: KeyFold) -> Iterator[list[Claim]]:
    """Yield the claims of each value that was given more than once and is in no conflict."""
    disputed = {span.claim.id for group in fold.groups for span in group.spans}
    for spans in grouped((s for s in fold.spans if s.claim.id not in disputed), lambda s: s.value).values():
        if len(spans) > 1:
            yield [claim_of(span.claim) for span in spans]


def _put(by_topic: dict[str, list[T]], topic: str, items: list[T]) -> None:
    if items:
        by_topic[topic] = items
    else:
        by_topic.pop(topic, None)


def _by_key(by_topic: dict[str, list[T]]) -> list[T]:
    return [item for topic in sorted(by_topic) for item in by_topic[topic]]
