"""Looking hits up in current state. Nothing that an index says is taken as true."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

from statefuse.access import Screen
from statefuse.errors import ValidationError
from statefuse.integrations._adapter import Adapter
from statefuse.integrations._delivery import ask
from statefuse.integrations._items import WHOLE_KEY, parts_of, target_of
from statefuse.integrations._results import SearchContext, SearchRequest
from statefuse.log import Snapshot
from statefuse.materialize import (
    AnswerStatus,
    Conflict,
    ConflictStatus,
    Context,
    KeyFold,
    context_of,
    fold_keys,
)
from statefuse.memory import Memory
from statefuse.ops.kinds import claim_of
from statefuse.policy import Outlet, Terms
from statefuse.reads import MAX_HITS, answer_of, check_count, clean_query
from statefuse.session import session_of
from statefuse.values import clean_mapping, clean_name, to_micros

_MAX_FETCH = 4_000

Target = tuple[str, str]


class Searcher:
    """Searches an index for one memory."""

    def __init__(self, memory: Memory, terms: Terms) -> None:
        self._memory, self._terms = memory, terms
        self._last_detected: tuple[object, Sequence[Conflict]] = None, ()

    def search(self, adapter: Adapter, request: SearchRequest) -> SearchContext:
        """Search, asking for more hits while too few of them lead anywhere."""
        query, namespace = _checked(request)
        valid_at = request.valid_at
        time = session_of(self._memory).clock.now() if valid_at is None else to_micros(valid_at, "valid_at")
        context = context_of(clean_mapping(request.context, "context"))
        if not query.strip():
            return SearchContext([], [], [])
        wanted = request.limit
        with Outlet(self._memory.store, self._terms) as screen:
            while True:
                pointers = ask(adapter, partial(_hits, adapter, namespace, query, wanted))
                # The state is read after the index has answered, so it is never the older of the two.
                hits = [target_of(namespace, each) for each in pointers]
                lookup = _Lookup(self._memory, screen, time, context, hits)
                if len(lookup.found) >= request.limit or len(pointers) < wanted or wanted >= _MAX_FETCH:
                    break
                wanted = min(4 * wanted, _MAX_FETCH)
            result = lookup.result(request.limit)
            shown = {claim.claim_id for claim in result.claims}
            detected = (c for c in self._detected() if any(each.claim_id in shown for each in c.candidates))
            result.conflicts.extend(filter(None, map(screen.conflict, map(deepcopy, detected))))
        return result

    def _detected(self) -> Sequence[Conflict]:
        reader = session_of(self._memory).reader
        if not reader.has_detectors:
            return ()
        state, detected = self._last_detected
        if state != (now := (reader, self._memory.store.head())):  # Detectors read everything.
            detected = [each for each in reader.view().detected if each.status is not ConflictStatus.RESOLVED]
            self._last_detected = now, detected
        return detected


class _Lookup:
    """Where hits lead, at one position of the log."""

    def __init__(
        self, memory: Memory, screen: Screen, time: int, context: Context, hits: list[Target | None]
    ) -> None:
        self._screen = screen
        self._log = Snapshot(memory.store, memory.store.head().position)
        self._rules = session_of(memory).reader.rulebook.at(self._log)
        self._where = time, context
        targets = list(filter(None, hits))
        topics = list(dict.fromkeys(topic for topic, _ in targets))
        self._folds: dict[str, KeyFold] = {f.topic: f for f in fold_keys(self._log, self._rules, topics)}
        self._plays = {topic: fold.play(time, context) for topic, fold in self._folds.items()}
        self._parts = {
            t: parts_of(fold, self._plays[t], self._rules, screen) for t, fold in self._folds.items()
        }
        direct: list[Target] = []
        stale: dict[str, None] = {}
        for topic, part in targets:
            parts = self._parts[topic]
            if part in parts or WHOLE_KEY in parts:
                direct.append((topic, part if part in parts else WHOLE_KEY))
            else:
                stale[topic] = None
        self.found = dict.fromkeys(direct)
        # A hit on a value that is gone leads to the key's other values, which matched less well.
        self._others = dict.fromkeys((topic, part) for topic in stale for part in self._parts[topic])

    def result(self, limit: int) -> SearchContext:
        """Return what the first `limit` hits lead to."""
        chosen = list(self.found | self._others)[:limit]
        fallen = {span.claim.id for topic, _ in chosen for span in self._plays[topic].fallen}
        spans = (span for topic, part in chosen for span in self._parts[topic][part])
        standing = [claim_of(span.claim) for span in spans if span.claim.id not in fallen]
        claims = self._screen.claims(standing, in_conflict=True)  # Only a dispute's denied sides are left.
        folds = (self._folds[topic] for topic in dict.fromkeys(topic for topic, _ in chosen))
        answers = [
            self._screen.answer(answer_of(self._log, self._rules, fold, *self._where)) for fold in folds
        ]
        disputed = (answer for answer in answers if answer.status is AnswerStatus.CONFLICTED)
        return SearchContext(claims, [each for answer in disputed for each in answer.conflicts], answers)


def _hits(adapter: Adapter, namespace: str, query: str, limit: int) -> list[str | None]:
    return list(adapter.search(namespace, query, limit))


def _checked(request: object) -> tuple[str, str]:
    if not isinstance(request, SearchRequest):
        raise ValidationError("request", "must be a SearchRequest(query, namespace)")
    check_count(request.limit, "limit", MAX_HITS)
    return clean_query(request.query), clean_name(request.namespace, "namespace")
