"""The subjects, or the predicates, of a namespace, and the chance that two of them are one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from math import exp, log
from operator import mul
from typing import ClassVar, NamedTuple

from statefuse._collections import grouped
from statefuse.ops.kinds import KeyPart
from statefuse.suspects._facts import Fact
from statefuse.suspects._index import FeatureIndex
from statefuse.suspects._spelling import (
    WEIGHTS,
    NameSimilarity,
    ParsedName,
    compare,
    is_short_for,
    near_words,
    parse_predicate,
    parse_subject,
    unspaced,
)
from statefuse.suspects._suspect import LISTED, chance

NEAREST = 8
_SAMPLE = 20  # Keys of a name that are read as evidence.
_MAX_LOOKS = 200
_HOPELESS = -3.5
_SAME = 4.0
_SPELLING_ALONE = 0.89  # A town and its district differ by one word, as do two names for one stadium.
_CROWD = 3000  # Names to a namespace where the weights were fitted.
_IDENTIFYING = ("email", "phone")
# Words that make another predicate of one, as `max_price` is not `price`.
_CONTRASTS = frozenset(
    parse_predicate(word).words[0]
    for word in [
        "alt",
        "alternate",
        "avg",
        "backup",
        "by",
        "first",
        "former",
        "id",
        "initial",
        "last",
        "max",
        "min",
        "new",
        "next",
        "no",
        "non",
        "not",
        "old",
        "original",
        "previous",
        "prior",
        "second",
        "secondary",
        "target",
        "to",
        "total",
    ]
)


class Link(NamedTuple):
    """The evidence that two names are one. `trust` scales the chance that comes of it, up to `most`."""

    odds: float
    reason: str
    values: str = ""
    trust: float = 1.0
    most: float = 0.99


class Match(NamedTuple):
    """The chance that two names are one, once their other look-alikes are counted, and why."""

    score: float
    reason: str
    values: str = ""


class NameIndex(ABC):
    """Names, each with its keys. Nothing is worked out until it is asked for.

    Attributes:
        keys: For each name, the topic of each of its keys by the key's other part.
        apart: Pairs, in order, that a reviewer has said are different.
    """

    part: ClassVar[KeyPart]

    def __init__(self, read: Callable[[Iterable[str]], list[list[Fact]]]) -> None:
        self.keys: dict[str, dict[str, str]] = {}
        self.apart: set[tuple[str, str]] = set()
        self._read = read
        self._index: FeatureIndex[str] = FeatureIndex()
        self._parsed: dict[str, ParsedName] = {}
        self._unindexed: dict[str, None] = {}
        self._unspaced: dict[str, list[str]] | None = None
        self._near: dict[str, list[str]] = {}
        self._links: dict[str, dict[str, Link]] = {}

    def add(self, name: str, other_part: str, topic: str) -> None:
        """Add a key."""
        if name not in self.keys:
            self.keys[name], self._unindexed[name] = {}, None
            if self._unspaced is not None:
                self._unspaced.setdefault(unspaced(name), []).append(name)
        self.keys[name][other_part] = topic

    def remove(self, name: str, other_part: str) -> None:
        """Remove a key, if it is here. Its name must have been touched."""
        if self.keys.get(name, {}).pop(other_part, None) and not self.keys[name]:
            del self.keys[name]
            self._index.remove(name, self._parsed.pop(name).features())
            self._near.pop(name, None)

    def touch(self, name: str) -> list[str]:
        """Forget what rests on a name's keys, and return the names whose matches may differ."""
        if name not in self.keys:
            return [name]
        for each in () if name in self._near else self.near(name):  # It may be new to them.
            self._near.pop(each, None)
        linked = (other for other in self._candidates(name) if self._link(name, other))
        affected = [name, *self._links.get(name, ()), *linked]
        for each in affected:
            self._links.pop(each, None)
        return affected

    def parsed(self, name: str) -> ParsedName:
        """Return a name's parts."""
        if self._unindexed:
            for new in list(self._unindexed):
                self._parsed[new] = parse_subject(new) if self.part == "subject" else parse_predicate(new)
                self._index.add(new, self._parsed[new].features())
                del self._unindexed[new]
        return self._parsed[name]

    def written_like(self, name: str) -> list[str]:
        """Return the names that differ from one at most in case, spacing and separators."""
        if self._unspaced is None:
            self._unspaced = grouped(self.keys, unspaced)
        return [each for each in self._unspaced.get(unspaced(name), ()) if each in self.keys]

    def near(self, name: str) -> list[str]:
        """Return the names that are spelled most like one."""
        if name not in self._near:
            self._near[name] = self._index.near(name, self.parsed(name).features(), NEAREST)
        return self._near[name]

    def links(self, name: str) -> dict[str, Link]:
        """Weigh a name against each that is among its nearest, and has it among theirs."""
        if name not in self._links:
            links = {}
            for other in self._candidates(name):
                known = self._links.get(other)
                if link := self._link(name, other) if known is None else known.get(name):
                    links[other] = link
            self._links[name] = links
        return {other: link for other, link in self._links[name].items() if other in self.keys}

    def matches(self, name: str) -> dict[str, Match]:
        """Return the names that may be one with a name. A name that could as well be a third counts less."""
        found = {}
        for other, link in self.links(name).items():
            if chance(link.odds) >= LISTED:
                rivals = (
                    0 if link.odds >= _SAME / 2 and self.is_same(name, other) else self._rivals(name, other)
                )
                score = link.trust * exp(link.odds) / (1 + exp(link.odds) + rivals)
                if score >= LISTED:
                    found[other] = Match(min(score, link.most), link.reason, link.values)
        return found

    def facts(self, name: str, others: Iterable[str] | None = None) -> list[list[Fact]]:
        """Return the facts on a name's keys with some other parts, or on a sample of its keys."""
        keys = self.keys[name]
        return self._read([keys[each] for each in (islice(keys, _SAMPLE) if others is None else others)])

    def shared(self, a: str, b: str) -> list[str]:
        """Return a sample of the other parts that both names have a key with."""
        few, many = sorted((self.keys[a], self.keys[b]), key=len)
        return [each for each in islice(few, _MAX_LOOKS) if each in many][:_SAMPLE]

    def meetings(self, a: str, b: str) -> list[tuple[list[Fact], list[Fact]]]:
        """Return the facts of a sample of the keys that would become one."""
        shared = self.shared(a, b)
        return [pair for pair in zip(self.facts(a, shared), self.facts(b, shared), strict=True) if all(pair)]

    def is_same(self, a: str, b: str) -> bool:
        """Tell whether two names differ only in how they are written."""
        return self.parsed(a).letters == self.parsed(b).letters

    @abstractmethod
    def weigh(self, a: str, b: str) -> Link | None:
        """Weigh two names by themselves."""

    def _link(self, a: str, b: str) -> Link | None:
        pair = min(a, b), max(a, b)
        link = None if pair in self.apart else self.weigh(*pair)
        return link if link and link.odds > _HOPELESS else None

    def _candidates(self, name: str) -> Collection[str]:
        return [other for other in self.near(name) if other in self.keys and name in self.near(other)]

    def _rivals(self, a: str, b: str) -> float:
        """Add up the odds of the names that one of two could be, and that the other is not."""
        ours, theirs = self.links(a), self.links(b)
        return sum(
            exp(link.odds)
            for links, others in ((ours, theirs), (theirs, ours))
            for third, link in sorted(links.items())
            if third not in (a, b)
            and self.is_same(third, a) == self.is_same(third, b)  # Or it is only one of them, respelled.
            and not (third in others and min(link.odds, others[third].odds) > 0)
        )


class Subjects(NameIndex):
    """Subjects are weighed by spelling, by who uses them, and by their values."""

    part = "subject"

    def evidence(self, a: str, b: str) -> NameSimilarity | None:
        """Measure the spelling of two subjects."""
        nearest = (self.near(a)[:1] == [b]) + (self.near(b)[:1] == [a])
        return compare(self.parsed(a), self.parsed(b), self._index.rarity, nearest)

    def weigh(self, a: str, b: str) -> Link | None:
        if not (spelled := self._spelled(a, b)) or spelled.odds <= _HOPELESS:
            return None
        odds, reason, trust = spelled.odds, spelled.reason, spelled.trust
        ours, theirs = (_sources(self.facts(name)) for name in (a, b))
        if not (ours and theirs):
            return None
        is_same = self.is_same(a, b)
        if not ours.isdisjoint(theirs):  # The more names a source keeps apart, the surer that it means to.
            odds -= (0.4 if is_same else 1) * (0.7 + 0.12 * log(len(self.keys)) ** 2)
            reason += ", but one source uses both"
        if odds <= _HOPELESS:
            return None
        agreements = [_agreement(*meeting) for meeting in self.meetings(a, b)]
        shapes = {fact.shape() for fact in agreements if fact}
        if shapes.intersection(_IDENTIFYING):
            return Link(odds + 2.5, reason, "they have the same email address or phone number")
        if is_same:
            return Link(odds, reason)
        if shapes - {"boolean"} and all(agreements):
            return Link(odds + 0.5, reason, "their values agree", trust, _SPELLING_ALONE)
        return Link(odds, reason, "" if all(agreements) else "their values differ", trust, _SPELLING_ALONE)

    def _spelled(self, a: str, b: str) -> Link | None:
        one, other = self.parsed(a), self.parsed(b)
        if not (evidence := self.evidence(a, b)):
            return None
        if one.letters == other.letters:
            if one.form and other.form and one.form != other.form:
                return Link(1.0, "they differ only in their legal form")
            accents = [{c for c in each.casefold() if c.isalpha() and not c.isascii()} for each in (a, b)]
            if all(accents) and accents[0] != accents[1]:  # People drop accents, and seldom swap them.
                return Link(1.0, "they have different accents")
            return Link(_SAME, "they differ only in case, punctuation, small words or a legal form")
        # Among few names no word is known to be rare, and there are no rivals to measure a likeness by.
        smallness = max(0.0, 1 - log(len(self.keys)) / log(_CROWD))
        odds = sum(map(mul, WEIGHTS, evidence))
        if a.startswith("/") and b.startswith("/"):
            return None  # Paths nest.
        if is_short_for(one.words, other.words) or is_short_for(other.words, one.words):
            short = min(len(one.letters), len(other.letters))
            return Link(min(short, 4) - 3.5 + 2 * smallness, "one is the initials of the other")
        if evidence.held:
            return Link(odds + smallness, "one has all the words of the other", trust=1 - 0.15 * smallness)
        if evidence.near and evidence.fewer_left < 1.2:
            return Link(odds, "they differ by a misspelling or a short form", trust=1 - 0.2 * smallness)
        if one.letters != one.main == other.main != other.letters:
            return Link(odds - 3, "they differ after a bracket or a comma", trust=1 - 0.6 * smallness)
        return Link(odds - 2 * smallness, "they share words that few names have", trust=1 - 0.6 * smallness)


class Predicates(NameIndex):
    """Predicates are weighed by their words, by the sort of values they take, and by where they meet."""

    part = "predicate"

    def __init__(self, read: Callable[[Iterable[str]], list[list[Fact]]], subjects: Subjects) -> None:
        super().__init__(read)
        self._subjects = subjects

    def weigh(self, a: str, b: str, meaning: Link | None = None) -> Link | None:
        """Weigh two predicates. `meaning` stands in for their spelling if it says more."""
        one, other = self.parsed(a), self.parsed(b)
        only = [[word for word in x.words if word not in y.words] for x, y in ((one, other), (other, one))]
        near = near_words(*only)
        left = [[word for word in words if word not in near] for words in only]
        is_same = one.letters == other.letters
        if one.numbers != other.numbers or not (is_same or _CONTRASTS.isdisjoint(only[0] + only[1])):
            return None
        if is_same or not any(only):
            link = Link(_SAME if is_same else 1.8, "they have the same words")
        elif not any(left):
            link = Link(1.2, "they differ by a misspelling or a short form")
        elif not all(left):
            link = Link(2.0 - 0.8 * max(map(len, left)), "one has all the words of the other")
        elif len(left[0]) < len(one.words):
            link = Link(-0.8 if one.words[-1] == other.words[-1] else -2.0, "they share a word")
        else:
            link = Link(-3.0, "they are spelled unalike")
        return self._with_values(a, b, max(link, meaning or link))

    def _with_values(self, a: str, b: str, link: Link) -> Link | None:
        ours, theirs = ({facts[0].shape() for facts in self.facts(name) if facts} for name in (a, b))
        if not (ours and theirs):
            return None
        meetings = self.meetings(a, b)
        agreeing = sum(
            bool(fact and fact.shape() != "boolean") for fact in (_agreement(*m) for m in meetings)
        )
        side_by_side = sum(not _sources([one]).isdisjoint(_sources([other])) for one, other in meetings)
        odds, reason, values = link.odds, link.reason, ""
        if side_by_side:
            odds -= (0.3 if self.is_same(a, b) else 1.5) * min(side_by_side, 4)
            reason += ", but one source gives both for one subject"
        if ours.isdisjoint(theirs):
            odds, values = odds - 2.5, "they take different sorts of value"
        elif 2 * agreeing > len(meetings):
            odds, values = odds + 1.3 * min(agreeing, 4), "they give a subject the same value"
        elif len(meetings) > 2:
            odds, values = odds - min(0.3 * len(meetings), 2), "their values mostly differ"
        return Link(odds, reason, values, link.trust)

    def _candidates(self, name: str) -> Collection[str]:
        found = dict.fromkeys(super()._candidates(name))
        for subject, facts in zip(self.keys[name], self.facts(name), strict=False):
            if facts and len(beside := self._subjects.keys[subject]) <= _SAMPLE:
                values = [fact.value for fact in facts[:_SAMPLE]]
                for other, its in zip(beside, self._subjects.facts(subject), strict=True):
                    if other != name and its and its[0].value in values:
                        found[other] = None
        return found


def _sources(keys: list[list[Fact]]) -> frozenset[object]:
    return frozenset().union(*[fact.sources for facts in keys for fact in facts[:_SAMPLE]])


def _agreement(ours: list[Fact], theirs: list[Fact]) -> Fact | None:
    """Return a fact whose value both keys have."""
    readings = {fact.reading() for fact in theirs[:_SAMPLE]}
    return next((fact for fact in ours[:_SAMPLE] if fact.reading() in readings), None)
