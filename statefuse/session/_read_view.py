"""The log at one position, as one caller may see it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from msgspec.structs import replace

from statefuse._caching import cached_property
from statefuse.errors import ValidationError
from statefuse.log import Snapshot, topics_under
from statefuse.materialize import Answer, Conflict, ConflictStatus, Context, KeyFold
from statefuse.ops import Entry, Op, key_topic, op_of, topic_key, topic_prefix
from statefuse.ops.kinds import Alias, Evidence, Record, alias_of
from statefuse.reads import (
    Changes,
    IndexView,
    Query,
    Reader,
    State,
    Status,
    answer_of,
    evidence_of,
    folds,
    held_entry,
    history_of,
    keys_under,
    no_such_conflict,
    no_such_op,
    status_of,
)
from statefuse.session._principal import Principal


class ReadView:
    """Reads that agree with each other, under the caller's scope and policy.

    Use it in a `with`, whose end logs what the policy withheld. Its methods give only what the caller may
    see. `log` and `folds` are limited to the caller's namespaces but not screened: a feature that shows
    something from them passes it through `answer` or `screen`.

    Attributes:
        time, context: Where answers are read.
    """

    def __init__(self, reader: Reader, caller: Principal, log: Snapshot, time: int, context: Context) -> None:
        self.caller = caller
        self.log = log if caller.namespaces is None else log.within(caller.namespaces)
        self.position = log.position
        self.rules = reader.rulebook.at(self.log)
        self.screen = caller.screen()
        self.time, self.context = time, context
        self._reader = reader

    def __enter__(self) -> "ReadView":
        return self

    def __exit__(self, *_: object) -> None:
        self.screen.__exit__()

    @cached_property
    def index(self) -> IndexView:
        """The conflict index at the view's position, of all namespaces and times."""
        return self._reader.view(position=self.position)

    def changes(self, since: int) -> Changes:
        """Return what has changed from a position up to the view's, in all namespaces."""
        return self._reader.changes(since, self.position)

    def keys(self, *start: str) -> Iterator[str]:
        """Yield in order the home of each key of the caller's, of a namespace, or of a subject."""
        self.caller.require("read", *start[:1])
        limited = None if start else self.caller.namespaces
        starts = [start] if limited is None else [(name,) for name in sorted(limited)]
        return chain.from_iterable(keys_under(self.log, self.rules, *each) for each in starts)

    def topics(self, kind: str, namespace: str | None = None) -> list[str]:
        """List in order the caller's topics that have ops of a kind other than `claim`, such as streams."""
        self.caller.require("read", namespace)
        names = self.caller.namespaces if namespace is None else [namespace]
        prefixes = [""] if names is None else map(topic_prefix, names)
        return sorted(topic for each in prefixes for topic in topics_under(self.log.store, each, kind))

    def folds(self, topics: Iterable[str]) -> Iterator[KeyFold]:
        """Fold any number of keys, in order."""
        return folds(self.log, self.rules, topics)

    def answer(self, fold: KeyFold) -> Answer:
        """Read a folded key."""
        answer = answer_of(self.log, self.rules, fold, self.time, self.context)
        return self.screen.answer(answer) if self.caller.policy else answer

    def get(self, topic: str) -> Answer:
        """Read a key."""
        self.caller.require("read", topic_key(topic).namespace)
        return self.answer(next(self.folds([topic])))

    def conflicts(self, query: Query, offset: int = 0, limit: int | None = None) -> Iterator[Conflict]:
        """Yield the matching conflicts by key, then those of detectors."""
        caller = self.caller
        caller.require("read", query.namespace)
        if query.source is not None:  # Hidden evidence hides its source.
            caller.require_unrestricted("filter by source")
        if caller.namespaces is None and not self.screen.hides:
            return self._shown(self.index.conflicts(query, offset, limit))
        names = (
            [query.namespace] if query.namespace or caller.namespaces is None else sorted(caller.namespaces)
        )
        found = chain.from_iterable(self.index.conflicts(replace(query, namespace=name)) for name in names)
        given: set[str] = set()  # A detector's conflict can be in several namespaces.
        once = (c for c in found if c.conflict_id not in given and not given.add(c.conflict_id))  # type: ignore[func-returns-value]
        return islice(self._shown(once), offset, None if limit is None else offset + limit)

    def conflict_topics(self, query: Query) -> dict[str, list[str]]:
        """Map the id of each conflict that matches to its keys, in order, without folding any."""
        self.caller.require("read", query.namespace)
        self.caller.require_unrestricted("list conflicts from the index")
        limited = None if query.namespace else self.caller.namespaces
        queries = [query] if limited is None else [replace(query, namespace=name) for name in sorted(limited)]
        found = {conflict_id: [topic] for each in queries for topic, conflict_id in self.index.indexed(each)}
        for conflict in self._shown(self.index.detected):
            if query.allows(self.log, self.rules, conflict):
                found[conflict.conflict_id] = [key_topic(*claim.key) for claim in conflict.candidates]
        return found

    def conflict(self, conflict_id: object) -> Conflict:
        """Return the conflict that now has an id, or a unique start or end of one."""
        if self.caller.is_owner:
            return self._reader.find_conflict(conflict_id)
        with suppress(ValidationError):  # Even that an id is ambiguous tells of conflicts elsewhere.
            for conflict in self._shown([self._reader.find_conflict(conflict_id)]):
                return conflict
        raise no_such_conflict(conflict_id)

    def conflicts_by_id(self, conflict_ids: Collection[str]) -> dict[str, Conflict]:
        """Return those of some conflicts that there are now. The ids must be whole."""
        return {
            each.conflict_id: each
            for each in self._shown(self._reader.conflicts_by_id(conflict_ids).values())
        }

    def history(self, topic: str) -> list[tuple[Op, Record | None]]:
        """List the ops of a key's history that the caller may know of, with what it may read of each."""
        self.caller.require("read", topic_key(topic).namespace)
        return self.screen.history(list(map(op_of, history_of(self.log, self.rules, topic))))

    def entry(self, op_id: bytes, field: str) -> Entry:
        """Return an op that the caller may know of. Its content is not screened."""
        if not self.caller.is_owner and self.log.store.positions([op_id]) and not self.caller.known([op_id]):
            raise no_such_op(field, op_id)
        return held_entry(self.log, op_id, field)

    def evidence(self, claim_id: bytes, field: str) -> list[Evidence]:
        """List the evidence that a claim cites, less any that is erased or has not arrived."""
        return self.screen.evidence(evidence_of(self.log, self.entry(claim_id, field)))

    def aliases(self, namespace: str) -> list[Alias]:
        """List the aliases in force in a namespace."""
        self.caller.require("read", namespace)
        found = sorted(
            map(alias_of, self.rules.names(namespace).aliases), key=lambda a: (a.kind, a.to, a.name)
        )
        return list(filter(None, map(self._alias_shown, found))) if self.screen.hides else found

    def status(self) -> Status:
        """Count what is held. For a caller with only some namespaces, the whole log's figures are blank."""
        self.caller.require("read")
        if (names := self.caller.namespaces) is None:
            return status_of(self.index)
        statuses = Counter(conflict.status for conflict in self.conflicts(Query()))
        return Status(
            ops=0,
            claims=sum(len(fold.spans) for fold in self.folds(self.keys())),
            conflicts=statuses.total() - statuses[ConflictStatus.RESOLVED],
            digest="",
            ops_by_kind={},
            conflicts_by_status={status.value: statuses[status] for status in ConflictStatus},
            unknown_ops=0,
            quarantined=0,
            disputed_rules=[rule for rule in State(self.index).disputed_rules if rule.namespace in names],
            peers=[],
        )

    def _alias_shown(self, alias: Alias) -> Alias | None:
        of_subject = self.keys(alias.namespace, alias.name) if alias.kind == "subject" else ()
        spans = (span for fold in self.folds(of_subject) for span in fold.spans)
        return self.screen.about(alias, [span.claim.id for span in spans])

    def _shown(self, conflicts: Iterable[Conflict]) -> Iterator[Conflict]:
        if self.caller.is_owner:
            return iter(conflicts)
        return filter(None, map(self.screen.conflict, filter(self.caller.sees, conflicts)))
