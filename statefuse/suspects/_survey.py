"""One namespace's suspects that need no model, kept level with the change feed."""

import logging
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, product
from threading import Lock, RLock
from typing import Any
from weakref import WeakKeyDictionary

from statefuse._collections import chunks
from statefuse.ops import ClaimKey, topic_key, topic_prefix
from statefuse.reads import FeedCursor
from statefuse.session import ReadView, Session
from statefuse.suspects._facts import Fact, read_facts
from statefuse.suspects._names import Match, NameIndex, Predicates, Subjects
from statefuse.suspects._nearby import keys_near
from statefuse.suspects._notes import Notes
from statefuse.suspects._sentences import by_wording, is_blank
from statefuse.suspects._suspect import LIKELY, LISTED, RawSuspect, Suspect
from statefuse.values import Progress

logger = logging.getLogger("statefuse")

# Rarities drift as names come, so all is worked out again once that costs little for each change.
_ALWAYS_AFRESH = 500
_DRIFT = 0.25
_UNASKED = 20_000  # The most keys whose names a mere read waits for.
_SHOWN = 3  # Claims of a name, and values of a key.
_SURE = 0.95  # That different values of one key contradict.
_SAME_NAME = Match(1.0, "")

_surveys: WeakKeyDictionary[object, dict[str, "Survey"]] = WeakKeyDictionary()
_large: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()
_lock = Lock()


def survey_near(session: Session, keys: Collection[ClaimKey]) -> "Survey | None":
    """Return a survey of only the keys near some of one namespace, or None if its whole survey is at hand."""
    session.caller.require("read", namespace := min(keys).namespace)
    return None if _is_at_hand(session, namespace) else Survey(namespace, keys_near(session.view(), keys))


def _is_at_hand(session: Session, namespace: str) -> bool:
    """Tell whether a namespace has been surveyed in this process, or is small enough to be in passing."""
    with _lock:
        if namespace in _surveys.get(session.reader, ()):
            return True
        large = _large.setdefault(session.reader, set())
    if namespace not in large and session.store.head().position > _UNASKED:
        for _ in islice(session.view().keys(namespace), _UNASKED, _UNASKED + 1):
            large.add(namespace)
            logger.warning(
                "%r has over %d keys, so reads look for doubts only under nearly the same subject; "
                "list its suspects to see them all",
                namespace,
                _UNASKED,
            )
    return namespace not in large


@contextmanager
def surveyed(session: Session, namespace: str, near: "Survey | None" = None) -> Iterator["Survey"]:
    """Hold a namespace's survey, or `near`, level with the log. It is not screened, as callers share it."""
    session.caller.require("read", namespace)
    with _lock:
        held = _surveys.setdefault(session.reader, {})
        survey = near or held.get(namespace) or held.setdefault(namespace, Survey(namespace))
    with survey.lock:
        survey.view = session.view()
        try:
            survey.catch_up()
            yield survey
        except BaseException:
            survey.cursor = None  # It may be half way through a change.
            raise
        finally:
            del survey.view  # Or the survey would keep its reader alive.
            if not survey.subjects.keys:
                held.pop(namespace, None)


class _Table:
    """Findings, each between two names or two keys, and which of those are yet to be looked at."""

    def __init__(self) -> None:
        self.stale: dict[str, None] = {}
        self._found: dict[str, dict[str, list[RawSuspect]]] = {}

    def put(self, owner: str, found: dict[str, list[RawSuspect]]) -> dict[str, list[RawSuspect]]:
        """Replace all that is found of a name or a key, and return what it was."""
        old = self._found.pop(owner, {})
        for other in old.keys() - {owner}:
            del self._found[other][owner]
        for other, findings in found.items():
            self._found.setdefault(owner, {})[other] = self._found.setdefault(other, {})[owner] = findings
        return old

    def __iter__(self) -> Iterator[RawSuspect]:
        for owner, found in self._found.items():
            for other, findings in found.items():
                yield from findings if owner <= other else ()


class Survey:
    """A namespace's names, and as much of its facts and findings as has been asked for.

    Attributes:
        vectors: By embedder and text.
        shown: The suspects last made of findings.
    """

    view: ReadView

    def __init__(self, namespace: str, only: list[str] | None = None) -> None:
        self.namespace, self._only = namespace, only
        self.lock = RLock()
        self.cursor: FeedCursor | None = None
        self.vectors: dict[tuple[str, str], Any] = {}
        self._reset()

    def catch_up(self) -> None:
        """Take in what has changed."""
        view, cursor = self.view, self.cursor
        changes = view.changes(min(cursor.position, view.position) if cursor else 0)
        if cursor == (now := changes.cursor):
            return
        dropped = cursor.dropped(view.log.store, now.generation) if cursor else None
        if dropped is None or self.namespace in dropped.namespaces:
            self.vectors = {}  # They are kept by texts, which may be erased.
            self._start()
        elif self.namespace in changes.nameless:
            self._start()
        else:
            prefix = topic_prefix(self.namespace)
            changed = [each for each in (*changes.keys, *changes.evidenced) if each.startswith(prefix)]
            self._drift += len(changed)
            if changed and (self._size < _ALWAYS_AFRESH or self._drift > _DRIFT * self._size):
                self._start()
            else:
                self._follow(changed)
        self._take_decisions()
        self.cursor = now

    def read(self, topics: Iterable[str]) -> list[list[Fact]]:
        """Return the facts of some keys."""
        wanted = list(topics)
        if missing := [each for each in wanted if each not in self._facts]:
            self._facts.update(read_facts(self.view, missing))
        return [self._facts[each] for each in wanted]

    def topics(self) -> list[str]:
        """List the keys."""
        return [topic for keys in self.subjects.keys.values() for topic in keys.values()]

    def has(self, topic: str) -> bool:
        """Tell whether a topic is the home of a key."""
        _, subject, predicate = topic_key(topic)
        return predicate in self.subjects.keys.get(subject, ())

    def everything(self, progress: Progress | None) -> list[RawSuspect]:
        """Return all that is found, looking only at what has changed."""
        keys = self._keys
        done, total = 0, 2 * len(keys.stale) + sum(len(table.stale) for table in self._pairs.values())

        def in_steps(items: Collection[str]) -> Iterator[list[str]]:
            nonlocal done
            for some in chunks(list(items)):
                yield some
                done = min(done + len(some), total)
                if progress:
                    progress(done, total)

        for some in in_steps(keys.stale):
            self.read(some)
        for names, table in self._pairs.items():
            found = {name: self.of_name(names, name) for some in in_steps(table.stale) for name in some}
            old = {name: table.put(name, {}) for name in found}
            for name, new in found.items():
                for other in old[name].keys() | new.keys():
                    if _scores(old[name].get(other)) != _scores(new.get(other)):
                        fewer = min((names.keys.get(each, {}) for each in (name, other)), key=len)
                        keys.stale.update(dict.fromkeys(fewer.values()))
                if new:
                    table.put(name, table.put(name, {}) | new)
            table.stale.clear()
        for some in in_steps(keys.stale):
            for topic in some:
                keys.put(topic, self.of_key(topic))
        keys.stale.clear()
        return [each for table in (*self._pairs.values(), keys) for each in table]

    def matches(self, names: NameIndex, name: str) -> dict[str, Match]:
        """Return what a name may be one with."""
        if name not in (known := self._matches[names]):
            known[name] = names.matches(name) if name in names.keys else {}
        return known[name]

    def of_name(self, names: NameIndex, name: str) -> dict[str, list[RawSuspect]]:
        """Return the findings about a name, by the other name."""
        contested = Match(LIKELY, "one replica says that they are one, and another that they are not")
        matches = self.matches(names, name) | dict.fromkeys(
            self._contested.get((names.part, name), ()), contested
        )
        return {other: found for other, m in matches.items() if (found := self.pair(names, name, other, m))}

    def pair(self, names: NameIndex, a: str, b: str, match: Match) -> list[RawSuspect]:
        """Return the finding that two names are one, unless nothing stands under one of them."""
        if a not in names.keys or b not in names.keys:
            return []
        pair = sorted((a, b), key=lambda name: (len(names.keys[name]), len(name), name))
        shared = names.shared(*pair)
        sides = [
            list(
                dict.fromkeys(
                    facts[0].claims[0] for facts in names.facts(name, shared) + names.facts(name) if facts
                )
            )
            for name in pair
        ]
        claims = (*sides[0][:_SHOWN], *sides[1][:_SHOWN])
        return [RawSuspect(names.part, tuple(pair), claims, *match)] if all(sides) else []

    def of_key(self, topic: str) -> dict[str, list[RawSuspect]]:
        """Return the findings about a key's claims, by the other key."""
        if not self.has(topic):
            return {}
        _, subject, predicate = topic_key(topic)
        found: dict[str, list[RawSuspect]] = {}
        subjects, predicates = self.matches(self.subjects, subject), self.matches(self.predicates, predicate)
        if subjects or predicates:
            for _, theirs, finding in self.clashes(topic, subjects, predicates):
                found.setdefault(theirs.topic, []).append(finding)
        for fact in self.read([topic])[0]:
            for claim in fact.withdrawn:
                reason = "it edits a claim that another writer retracted"
                found.setdefault(topic, []).append(RawSuspect("withdrawn", (), (claim,), 0.8, reason))
        for note, other in self.notes.pairs(topic):
            score, reason = by_wording(note.sentence, other.sentence)
            if score >= LISTED:
                found.setdefault(other.fact.topic, []).append(
                    contradiction(note.fact, other.fact, score, reason)
                )
        return found

    def clashes(
        self, topic: str, subjects: Mapping[str, Match], predicates: Mapping[str, Match]
    ) -> Iterator[tuple[Fact, Fact, RawSuspect]]:
        """Yield the facts that would clash with a key's, if its names were one with some others."""
        _, subject, predicate = topic_key(topic)
        alike = product(
            {subject: _SAME_NAME, **subjects}.items(), {predicate: _SAME_NAME, **predicates}.items()
        )
        for (other_subject, of_subjects), (other_predicate, of_predicates) in alike:
            other = self.subjects.keys.get(other_subject, {}).get(other_predicate)
            score = of_subjects.score * of_predicates.score * _SURE
            if other is None or other == topic or score < LISTED:
                continue
            rules = [self.view.rules.find(self.namespace, each) for each in (predicate, other_predicate)]
            if any(rule.multi_valued for rule in rules):
                continue
            sides = [
                [
                    (fact, {fact.reading(), *enumerate(rule.comparable(fact.value) for rule in rules)})
                    for fact in facts
                ]
                for facts in self.read([topic, other])
            ]
            both = set.intersection(*(set[Hashable]().union(*(keys for _, keys in side)) for side in sides))
            unshared = ([fact for fact, keys in side if both.isdisjoint(keys)][:_SHOWN] for side in sides)
            parts = [
                f"{part} may be one ({m.reason})"
                for part, m in (("subjects", of_subjects), ("predicates", of_predicates))
                if m.reason
            ]
            reason = f"the values differ, and the {' and the '.join(parts)}"
            for ours, theirs in product(*unshared):
                if ours.may_clash(theirs):
                    yield ours, theirs, contradiction(ours, theirs, score, reason)

    def _reset(self) -> None:
        self.subjects = Subjects(self.read)
        self.predicates = Predicates(self.read, self.subjects)
        self.notes = Notes(self.read, self._members, self._is_multi_valued)
        self.shown: dict[RawSuspect, Suspect] = {}
        self._facts: dict[str, list[Fact]] = {}
        self._pairs = {self.subjects: _Table(), self.predicates: _Table()}
        self._matches: dict[NameIndex, dict[str, dict[str, Match]]] = {names: {} for names in self._pairs}
        self._keys = _Table()
        self._contested: dict[tuple[str, str], list[str]] = {}
        self._decisions: object = None
        self._size = self._drift = 0

    def _start(self) -> None:
        self._reset()
        for topic in self._only or self.view.keys(self.namespace):
            self._add(topic)
        self._size = len(self._keys.stale)
        for names, table in self._pairs.items():
            table.stale = dict.fromkeys(names.keys)

    def _add(self, topic: str) -> None:
        _, subject, predicate = topic_key(topic)
        self.subjects.add(subject, predicate, topic)
        self.predicates.add(predicate, subject, topic)
        self._keys.stale[topic] = None

    def _follow(self, changed: list[str]) -> None:
        homes = dict.fromkeys(map(self.view.rules.home, changed))
        for topic in homes:
            self._add(topic)
            self._facts.pop(topic, None)
        keys = {topic: topic_key(topic) for topic in (*changed, *homes)}
        for names in self._pairs:
            self._touch(names, {getattr(key, names.part) for key in keys.values()})
        for topic, (_, subject, predicate) in keys.items():
            if topic not in homes:  # An alias has made it part of another key.
                self.subjects.remove(subject, predicate)
                self.predicates.remove(predicate, subject)
                self._keys.stale[topic], self._facts[topic] = None, []
        self.read(homes)
        for topic in keys:
            self.notes.refresh(topic)

    def _touch(self, names: NameIndex, touched: Iterable[str]) -> None:
        for name in sorted(touched):
            for each in names.touch(name):
                self._pairs[names].stale[each] = None
                self._matches[names].pop(each, None)

    def _take_decisions(self) -> None:
        """Note the names that reviewers have kept apart, or disagree on."""
        if (said := self.view.rules.names(self.namespace)) is self._decisions:
            return
        self._decisions, contested = said, dict[tuple[str, str], list[str]]()
        for names in self._pairs:
            apart = set()
            for part, *pair in sorted(said.apart | said.contested):
                a, b = sorted(said.of(part, each)[0] for each in pair)
                if part == names.part and a != b:
                    apart.add((a, b))
                    for one, other in ((a, b), (b, a)) if (part, *pair) in said.contested else ():
                        contested.setdefault((part, one), []).append(other)
            differing = {name for pair in apart ^ names.apart for name in pair}
            names.apart = apart
            self._touch(
                names,
                differing | {name for part, name in {*contested, *self._contested} if part == names.part},
            )
        self._contested = contested

    def _members(self, group: str) -> list[str]:
        if group:
            return list(self.subjects.keys.get(group, {}).values())
        return [
            topic
            for subject, keys in self.subjects.keys.items()
            if is_blank(subject)
            for topic in keys.values()
        ]

    def _is_multi_valued(self, topic: str) -> bool:
        return self.view.rules.find(self.namespace, topic_key(topic).predicate).multi_valued


def contradiction(one: Fact, other: Fact, score: float, reason: str) -> RawSuspect:
    """Return the finding that two facts cannot both hold."""
    return RawSuspect("contradiction", (), tuple(sorted((one.claims[0], other.claims[0]))), score, reason)


def _scores(findings: list[RawSuspect] | None) -> list[float]:
    return [round(each.score, 2) for each in findings or ()]
