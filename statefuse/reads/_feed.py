"""The change feed: what the ops between two positions changed. Every view that follows the log asks here."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

import msgspec

from statefuse._caching import cached_property
from statefuse._collections import chunks, grouped
from statefuse.log import (
    EMPTY_DIGEST,
    Backend,
    Dropped,
    Outline,
    Snapshot,
    digest_at,
    dropped_since,
    header_of,
    topics_under,
    windows,
)
from statefuse.materialize import Rules, disputed_topics, identities, whole_disputes
from statefuse.ops import (
    SEPARATOR,
    Header,
    Role,
    aliased_by,
    is_key,
    is_rule,
    namespace_rule_topic,
    topic_key,
    topic_prefix,
)
from statefuse.ops.kinds import CLAIM, DISPUTE, ERASURE, RESOLUTION, KeyPart, kind_of, kinds_where
from statefuse.reads._rulebook import Rulebook
from statefuse.stores import Database

_BESIDE_KEYS = kinds_where(lambda kind: kind.plain and kind.lenient)
_POSITIONS_PER_READ = 20_000


class FeedCursor(msgspec.Struct, frozen=True, array_like=True):
    """How far a view has followed a log. The default is before the first op.

    Attributes:
        digest: The running hash there, which tells a log that was restored or replaced.
        generation: It differs once an erasure or a compaction has dropped bodies.
    """

    position: int = 0
    digest: bytes = EMPTY_DIGEST
    generation: int = 0

    def is_of(self, store: Backend) -> bool:
        """Tell whether a store's log still starts with the ops that were followed."""
        return digest_at(store, self.position) == self.digest

    def dropped(self, store: Backend, generation: int) -> Dropped | None:
        """Return what has lost content since, up to a generation. With None, a view must start again."""
        return dropped_since(store, self.generation, generation) if self.is_of(store) else None

    def keys_to_mend(self, database: Database, store: Backend, generation: int) -> list[str] | None:
        """Return the keys that erasures took out of an index and that it needs back, or None for all."""
        is_mendable = database.forgets_keys or generation == self.generation
        dropped = self.dropped(store, generation) if is_mendable else None
        return None if dropped is None else dropped.keys(store)


class Changes:
    """The ops after one position and up to another. Each answer is worked out when it is first asked for.

    Lists of topics are sorted. A key with aliases is in them under each of its names, and its fold says
    which is its home. A key whose ops were all erased or compacted has lost its name: see `nameless`.
    """

    def __init__(self, store: Backend, rulebook: Rulebook, after: int, upto: int) -> None:
        self.after, self.upto = after, upto
        self._store, self._rulebook = store, rulebook
        self._generation = store.head().generation

    @property
    def cursor(self) -> FeedCursor:
        """Where a view stands once it has taken these changes in."""
        return FeedCursor(self.upto, digest_at(self._store, self.upto) or b"", self._generation)

    @cached_property
    def keys(self) -> list[str]:
        """The keys whose answers, conflicts or labels may differ."""
        return sorted({*self.conflicting, *filter(is_key, self.written)})

    @cached_property
    def conflicting(self) -> list[str]:
        """The keys whose conflicts may differ. It leaves out those that just gain their only claim."""
        return sorted({*self.claims_added, *self._ruled()})

    @cached_property
    def written(self) -> list[str]:
        """The topics that the ops are on or bear on, also of rules, documents and runs.

        Unlike `keys`, it leaves out the keys that only a rule has changed.
        """
        return sorted({*self.claims_added, *self.settings, *self._own_topics})

    @cached_property
    def evidenced(self) -> list[str]:
        """The keys of earlier claims whose evidence has only now arrived."""
        log = Snapshot(self._store, self.after)
        topics: set[str] = set()
        for outlines in self._outlines() if self.after else ():
            citing = log.linking([each.id for each in outlines if each.topic is None], [CLAIM])
            topics.update(claim.topic for claim in citing if claim.topic)
        return sorted(topics)

    @cached_property
    def erased(self) -> dict[str | None, list[bytes]]:
        """The ids that erasures list, by namespace. What quotes those is erased too."""
        erased: dict[str | None, list[bytes]] = {}
        for start, end in windows(self.after, self.upto, _POSITIONS_PER_READ):
            for outline in (
                self._store.tangled(start, end) if ERASURE in self._store.counts(start, end) else ()
            ):
                if outline.topic is None and (header := header_of(self._store, outline)).kind == ERASURE:
                    erased.setdefault(header.namespace, []).extend(header.targets(Role.ERASES))
        return erased

    @property
    def nameless(self) -> set[str | None]:
        """The namespaces in which a key changed that may no longer be known by name, so is in no list."""
        return {*self.erased, *self._tangle.nameless}

    @property
    def settings(self) -> set[str]:
        """The topics of the rules and aliases that changed."""
        return self._tangle.settings

    @cached_property
    def claims_added(self) -> Counter[str]:
        """`conflicting`, less the keys that only a rule has changed, each with its number of new claims."""
        if self._rulebook.is_plain(self.upto):
            return self._tangle.keys
        renamed = self._renamed() if self.after else ()
        aliased = (
            t for t in self._own_topics if is_key(t) and any(rules.spellings(t)[1:] for rules in self._rules)
        )
        topics = frontier = self._spelled([*self._tangle.keys, *renamed, *aliased])
        for _ in range(2 if self.after else 0):  # From the start of the log, every side shows up by itself.
            frontier = self._spelled(self._disputed_with(frontier)) - topics
            topics = topics | frontier
        added = Counter(dict.fromkeys(topics, 0))
        for outlines in self._outlines():
            on_topics = (each for each in outlines if each.topic in topics)
            added.update(each.topic or "" for each in on_topics if header_of(self._store, each).kind == CLAIM)
        return added

    @cached_property
    def _tangle(self) -> "_Tangle":
        found = _Tangle(Counter(), set(), set())
        for start, end in windows(self.after, self.upto, _POSITIONS_PER_READ):
            headers = []
            for outline in self._store.tangled(start, end):
                if (header := header_of(self._store, outline)).kind in _BESIDE_KEYS:
                    continue
                if outline.topic is not None:
                    found.keys[outline.topic] += header.kind == CLAIM
                if self.after and header.links:  # From the start of the log, every target shows up by itself.
                    headers.append(header)
            found.follow(Snapshot(self._store), headers)
        found.settings.update(topic for topic in found.keys if not is_key(topic))
        for topic in found.settings:
            del found.keys[topic]
        return found

    @cached_property
    def _own_topics(self) -> set[str]:
        return {each.topic for outlines in self._outlines() for each in outlines if each.topic}

    def _outlines(self) -> Iterator[list[Outline]]:
        return (self._store.outline(start, end) for start, end in windows(self.after, self.upto))

    @cached_property
    def _rules(self) -> list[Rules]:
        """The rules before and after."""
        return [self._rulebook.at(Snapshot(self._store, at)) for at in (self.after, self.upto)]

    def _spelled(self, topics: Iterable[str]) -> set[str]:
        """Return some keys under all the names that join them, before or after."""
        found = frontier = set(topics)
        while frontier and not self._rulebook.is_plain(self.upto):
            frontier = {
                each for rules in self._rules for topic in frontier for each in rules.spellings(topic)
            } - found
            found = found | frontier
        return found

    def _ruled(self) -> set[str]:
        """Return the keys whose rule changed."""
        topics: set[str] = set()
        rules = self.settings if self.after else ()
        for namespace, some in grouped(rules, lambda topic: topic_key(topic).namespace).items():
            predicates = {topic_key(topic).predicate for topic in self._spelled(filter(is_rule, some))}
            is_all = namespace_rule_topic(namespace) in some
            if is_all or predicates:
                keys = filter(is_key, topics_under(self._store, topic_prefix(namespace)))
                topics.update(key for key in keys if is_all or key.rpartition(SEPARATOR)[2] in predicates)
        if self._rulebook.is_plain(self.upto):
            return topics
        for _ in range(2):
            topics = self._spelled(topics)
            topics |= self._disputed_with(topics)
        return self._spelled(topics)

    def _renamed(self) -> Iterator[str]:
        """Yield the keys with a name that may now be joined otherwise."""
        for namespace, topics in grouped(self.settings, lambda topic: topic_key(topic).namespace).items():
            before, now = (rules.names(namespace) for rules in self._rules)
            # Even an alias that joins nothing new may be the one that a decision was waiting for.
            said = {name for topic in topics for name in aliased_by(topic)}
            changed = {
                (part, each)
                for part in get_args(KeyPart)
                for names in (before, now)
                for each in names.all_of(part, (name for kind, name in said if kind == part))
            }
            for subject in (name for part, name in changed if part == "subject"):
                yield from topics_under(self._store, topic_prefix(namespace, subject))
            if any(part == "predicate" for part, _ in changed):
                keys = filter(is_key, topics_under(self._store, topic_prefix(namespace)))
                yield from (key for key in keys if ("predicate", topic_key(key).predicate) in changed)

    def _disputed_with(self, topics: Iterable[str]) -> set[str]:
        """Return the keys that share a dispute with some, or did at any time in the range."""
        log, found = Snapshot(self._store), set()
        for some in chunks(topics):
            claims = log.decode(self._store.on_topics(some, self.after, CLAIM))
            linking = log.linking(
                {each for claim in claims for each in identities(claim)}, [DISPUTE, RESOLUTION]
            )
            found |= disputed_topics(log, whole_disputes(log, linking))
        return found


class _Tangle(NamedTuple):
    """What the ops that can be part of a conflict touch, as their claims spell it."""

    keys: Counter[str]
    settings: set[str]
    nameless: set[str | None]

    def follow(self, log: Snapshot, headers: list[Header]) -> None:
        """Add the keys that some ops reach through their links."""
        ending = (Role.REPLACES, Role.RETRACTS)
        ended = log.entries({target for each in headers for role, target in each.links if role in ending})
        self.nameless.update(op.header.namespace for op in ended if op.body is None)
        judging = (each for each in headers + [op.header for op in ended] if kind_of(each.kind).judges)
        named = {t for each in judging for role, t in each.links if role not in (Role.REPLACES, Role.UNDER)}
        restorers = [op for op in log.linking(named, [CLAIM]) if op.header.targets(Role.RESTORES)]
        self.keys.update(
            {op.topic: 0 for op in ended + log.entries(named) + restorers if op.topic is not None}
        )
