"""The sentences of a namespace, grouped by whom they are kept for."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from statefuse.ops import topic_key
from statefuse.suspects._facts import Fact
from statefuse.suspects._index import FeatureIndex
from statefuse.suspects._sentences import Sentence, are_apart, is_blank, parse_sentence, text_of

NEAREST = 6


class Note(NamedTuple):
    """A fact whose value is a sentence."""

    fact: Fact
    sentence: Sentence


class SubjectNotes:
    """The notes of one subject, by their first claim."""

    def __init__(self) -> None:
        self.notes: dict[bytes, Note] = {}
        self.by_topic: dict[str, list[Note]] = {}
        self._index: FeatureIndex[bytes] = FeatureIndex()

    def put(self, topic: str, notes: list[Note]) -> None:
        """Replace a key's notes."""
        for fact, sentence in self.by_topic.pop(topic, ()):
            del self.notes[fact.claims[0]]
            self._index.remove(fact.claims[0], sentence.features())
        for note in notes:
            self.notes[note.fact.claims[0]] = note
            self._index.add(note.fact.claims[0], note.sentence.features())
            self.by_topic[topic] = notes

    def near(self, note: Note) -> list[Note]:
        """Return the notes that share most words with one."""
        near = self._index.near(note.fact.claims[0], note.sentence.features(), NEAREST)
        return [self.notes[each] for each in near]


class Notes:
    """Groups, each read when it is first needed. Notes whose whole key is blank make the group ""."""

    def __init__(
        self,
        read: Callable[[Iterable[str]], list[list[Fact]]],
        members: Callable[[str], list[str]],
        is_multi_valued: Callable[[str], bool],
    ) -> None:
        self._read, self._members, self._is_multi_valued = read, members, is_multi_valued
        self._groups: dict[str, SubjectNotes] = {}

    def group(self, topic: str) -> SubjectNotes | None:
        """Return the group of a key that has notes."""
        predicate = topic_key(topic).predicate
        if not any(text_of(fact.value, predicate) for fact in self._read([topic])[0]):
            return None
        if (name := _group_of(topic)) not in self._groups:
            group, members = SubjectNotes(), [each for each in self._members(name) if _group_of(each) == name]
            for member, facts in zip(members, self._read(members), strict=True):
                group.put(member, _notes_of(member, facts))
            self._groups[name] = group
        return self._groups[name]

    def refresh(self, topic: str) -> None:
        """Take in a key that has changed."""
        if self._groups and (group := self._groups.get(_group_of(topic))):
            group.put(topic, _notes_of(topic, self._read([topic])[0]))

    def pairs(self, topic: str) -> Iterator[tuple[Note, Note]]:
        """Yield each note of a key with those that are among its nearest, and have it among theirs."""
        if group := self.group(topic):
            for note in group.by_topic.get(topic, ()):
                for other in group.near(note):
                    if self.may_clash(note, other) and any(each is note for each in group.near(other)):
                        yield note, other

    def may_clash(self, a: Note, b: Note) -> bool:
        """Tell whether two notes are worth comparing. On a key that takes one value, the fold has done so."""
        if a.fact.topic == b.fact.topic and not self._is_multi_valued(a.fact.topic):
            return False
        differ = a.sentence.terms != b.sentence.terms
        return differ and a.fact.may_clash(b.fact) and not are_apart(a.sentence, b.sentence)


def _group_of(topic: str) -> str:
    _, subject, predicate = topic_key(topic)
    # `u1` may well be a user, and a UUID beside a random key is one for sure.
    return "" if is_blank(subject) and predicate.isalpha() and is_blank(predicate) else subject


def _notes_of(topic: str, facts: list[Fact]) -> list[Note]:
    texts = ((fact, text_of(fact.value, topic_key(topic).predicate)) for fact in facts)
    return [Note(fact, parse_sentence(text)) for fact, text in texts if text]
