"""The read-only view that `Memory.materialize` returns."""

from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from hashlib import sha256
from typing import overload

from statefuse._collections import grouped
from statefuse.errors import ValidationError
from statefuse.log import digest_at, topics_under
from statefuse.materialize import Answer, Conflict, KeyFold, disagree, fold_keys, narrow
from statefuse.ops import ClaimKey, clean_topic, record_of, topic_key
from statefuse.ops.kinds import NAMESPACE_RULE, PREDICATE_RULE, Claim, PredicateRule, claim_of
from statefuse.reads._answers import answer_of
from statefuse.reads._folding import keys_under
from statefuse.reads._query import Query
from statefuse.reads._view import IndexView


class State:
    """Memory as it was at one log position. Later writes do not change it.

    It reads from the store as it is used, so it works while its `Memory` is open.
    """

    def __init__(self, view: IndexView) -> None:
        self._view = view

    @property
    def position(self) -> int:
        """How many ops the log had."""
        return self._view.log.position

    @property
    def digest(self) -> str:
        """A hash of the set of ops. It is equal on replicas that hold the same ones."""
        running = digest_at(self._view.log.store, self.position) or b""
        return sha256(self.position.to_bytes(8, "big") + running).hexdigest()

    @property
    def active_claims_by_key(self) -> Mapping[ClaimKey, list[Claim]]:
        """A lazy mapping, in key order, from each key that has active claims to them, rejected ones too."""
        return _ActiveClaims(self._view)

    @property
    def conflicts(self) -> Sequence[Conflict]:
        """A lazy sequence of all conflicts, resolved ones too: by key, then those of detectors."""
        return _Conflicts(self._view)

    @property
    def disputed_rules(self) -> list[PredicateRule]:
        """The predicate rules that disagree. Their predicates compare strictly until declared again."""
        log = self._view.log
        topics = [
            topic for kind in (PREDICATE_RULE, NAMESPACE_RULE) for topic in topics_under(log.store, "", kind)
        ]
        live = sorted(log.live(topics), key=lambda e: (e.topic, e.id))
        by_predicate = grouped(live, lambda entry: self._view.rules.home(entry.topic or ""))
        disputed = filter(disagree, by_predicate.values())
        records = (record_of(entry) for rules in disputed for entry in rules)
        return [record for record in records if isinstance(record, PredicateRule)]

    def get(self, namespace: str, subject: str, predicate: str) -> Answer:
        """Read a key at the state's own time and context."""
        view = self._view
        (fold,) = fold_keys(view.log, view.rules, [clean_topic(namespace, subject, predicate)])
        return answer_of(view.log, view.rules, fold, view.time, view.context)

    def __repr__(self) -> str:
        return f"<State at position {self.position}>"


class _ActiveClaims(Mapping[ClaimKey, list[Claim]]):
    def __init__(self, view: IndexView) -> None:
        self._view = view

    def __getitem__(self, key: tuple[str, str, str]) -> list[Claim]:
        try:
            topic = clean_topic(*key) if isinstance(key, tuple) and len(key) == 3 else None
        except ValidationError:
            topic = None
        if topic and (claims := self._claims(next(self._view.folds([topic])))):
            return claims
        raise KeyError(key)

    def __iter__(self) -> Iterator[ClaimKey]:
        view = self._view
        return (
            topic_key(fold.topic) for fold in self._folds() if narrow(fold.spans, view.time, view.context)
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def items(self) -> ItemsView[ClaimKey, list[Claim]]:
        return _Items(self)

    def values(self) -> ValuesView[list[Claim]]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[ClaimKey, list[Claim]]]:
        return ((topic_key(fold.topic), claims) for fold in self._folds() if (claims := self._claims(fold)))

    def _folds(self) -> Iterator[KeyFold]:
        return self._view.folds(keys_under(self._view.log, self._view.rules))

    def _claims(self, fold: KeyFold) -> list[Claim]:
        return [claim_of(span.claim) for span in narrow(fold.spans, self._view.time, self._view.context)]


# The views that `Mapping` provides would fold every key twice, and one at a time.
class _Items(ItemsView[ClaimKey, list[Claim]]):
    _mapping: _ActiveClaims

    def __iter__(self) -> Iterator[tuple[ClaimKey, list[Claim]]]:
        return self._mapping.pairs()


class _Values(ValuesView[list[Claim]]):
    _mapping: _ActiveClaims

    def __iter__(self) -> Iterator[list[Claim]]:
        return (claims for _, claims in self._mapping.pairs())


class _Conflicts(Sequence[Conflict]):
    def __init__(self, view: IndexView) -> None:
        self._view = view

    def __iter__(self) -> Iterator[Conflict]:
        return self._view.conflicts(Query())

    def __len__(self) -> int:
        view = self._view
        if view.is_narrowed:
            return sum(1 for _ in self)
        return view.index.totals(view.log.position)[1].total() + len(view.detected)

    @overload
    def __getitem__(self, index: int) -> Conflict: ...
    @overload
    def __getitem__(self, index: slice) -> list[Conflict]: ...
    def __getitem__(self, index: int | slice) -> Conflict | list[Conflict]:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return next(self._view.conflicts(Query(), chosen, 1))
        if chosen.step != 1:
            return list(self)[index]
        return list(self._view.conflicts(Query(), chosen.start, len(chosen)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} conflicts>"


def view_of(state: State) -> IndexView:
    """Return what a state reads from, for the detectors that ship with statefuse."""
    return state._view
