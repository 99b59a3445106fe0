"""Looking hits up in current state. Nothing that an index says is taken as true."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial

from statefuse.errors import ValidationError
from statefuse.integrations._adapter import Adapter
from statefuse.integrations._delivery import ask
from statefuse.integrations._items import WHOLE_KEY, parts_of, target_of
from statefuse.integrations._results import SearchContext, SearchRequest
from statefuse.materialize import (
    AnswerStatus,
    Conflict,
    ConflictStatus,
    is_dispute,
)
from statefuse.ops import topic_key
from statefuse.ops.kinds import claim_of
from statefuse.reads import MAX_HITS, check_count, clean_query
from statefuse.session import ReadView, Session
from statefuse.values import clean_name

_MAX_FETCH = 4_000

Target = tuple[str, str]


class Searcher:
    """Searches an index for one memory."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_detected: tuple[object, Sequence[Conflict]] = None, ()

    def search(self, adapter: Adapter, request: SearchRequest) -> SearchContext:
        """Search, asking for more hits while too few of them lead anywhere."""
        query, namespace = _checked(request)
        pin = partial(self._session.view, valid_at=request.valid_at, context=request.context)
        pin().caller.require("read", namespace)
        if not query.strip():
            return SearchContext([], [], [])
        wanted, subject = request.limit, request.subject
        if subject is not None:
            subject = pin().rules.names(namespace).of("subject", clean_name(subject, "subject"))[0]
        while True:
            pointers = ask(adapter, partial(_hits, adapter, namespace, subject, query, wanted))
            # The state is read after the index has answered, so it is never the older of the two.
            lookup = _Lookup(view := pin(), [target_of(namespace, each) for each in pointers], subject)
            if len(lookup.found) >= request.limit or len(pointers) < wanted or wanted >= _MAX_FETCH:
                break
            wanted = min(4 * wanted, _MAX_FETCH)
        with view:
            result = lookup.result(request.limit)
            shown = {claim.claim_id for claim in result.claims}
            detected = (c for c in self._detected() if any(each.claim_id in shown for each in c.candidates))
            seen = map(deepcopy, filter(view.caller.sees, detected))
            result.conflicts.extend(filter(None, map(view.screen.conflict, seen)))
        return result

    def _detected(self) -> Sequence[Conflict]:
        reader = self._session.reader
        if not reader.has_detectors:
            return ()
        state, detected = self._last_detected
        if state != (now := (reader, self._session.store.head())):  # Detectors read everything.
            detected = [each for each in reader.view().detected if each.status is not ConflictStatus.RESOLVED]
            self._last_detected = now, detected
        return detected


class _Lookup:
    """Where hits lead, at one position of the log."""

    def __init__(self, view: ReadView, hits: list[Target | None], subject: str | None) -> None:
        self._view = view
        # An index that is behind may point at a name that has since been joined to another.
        targets = [(view.rules.home(topic), part) for topic, part in filter(None, hits)]
        targets = [each for each in targets if subject in (None, topic_key(each[0]).subject)]
        self._folds = {fold.topic: fold for fold in view.folds(dict.fromkeys(topic for topic, _ in targets))}
        self._plays = {topic: fold.play(view.time, view.context) for topic, fold in self._folds.items()}
        self._parts = {
            t: parts_of(fold, self._plays[t], view.rules, view.screen) for t, fold in self._folds.items()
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
        claims = self._view.screen.claims(
            standing, in_conflict=True
        )  # Only a dispute's denied sides are left.
        answers = [self._view.answer(self._folds[topic]) for topic in dict.fromkeys(t for t, _ in chosen)]
        disputed = (answer for answer in answers if answer.status is AnswerStatus.CONFLICTED)
        conflicts = list(dict.fromkeys(each for answer in disputed for each in answer.conflicts))
        own = {claim.claim_id for answer in answers for claim in answer.claims}
        sides = (claim for each in filter(is_dispute, conflicts) for claim in each.candidates)
        return SearchContext(
            [*claims, *dict.fromkeys(c for c in sides if c.claim_id not in own)], conflicts, answers
        )


def _hits(adapter: Adapter, namespace: str, subject: str | None, query: str, limit: int) -> list[str | None]:
    if subject is None:
        return list(adapter.search(namespace, query, limit))
    return list(adapter.search_subject(namespace, subject, query, limit))


def _checked(request: object) -> tuple[str, str]:
    if not isinstance(request, SearchRequest):
        raise ValidationError("request", "must be a SearchRequest(query, namespace)")
    check_count(request.limit, "limit", MAX_HITS)
    return clean_query(request.query), clean_name(request.namespace, "namespace")
