"""What an embedder and a judge add to a survey. They are given only what the caller may read, masked."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from statefuse._collections import chunks
from statefuse._extras import require
from statefuse.access import masked
from statefuse.language import Model, name_words
from statefuse.ops import topic_key
from statefuse.suspects._facts import Fact
from statefuse.suspects._judges import StatementPair
from statefuse.suspects._names import Link, Match, NameIndex
from statefuse.suspects._notes import Note, SubjectNotes
from statefuse.suspects._sentences import MAX_TEXT, by_wording, is_blank
from statefuse.suspects._spelling import is_random
from statefuse.suspects._survey import Survey, contradiction
from statefuse.suspects._suspect import LIKELY, LISTED, RawSuspect, chance, log_odds
from statefuse.values import Progress
from statefuse.wording import spelled

_LOOKS = 12
_NEAREST = 3
_NOT_WORTH_ASKING = -4
# Cosines at which names are as likely one as not, for models like the local one.
_EVEN_PREDICATES = 0.57
_EVEN_SUBJECTS = 0.85
_BY_MEANING = "they mean much the same"


class PendingJudgement(NamedTuple):
    """Findings that hang on a judge.

    Attributes:
        prior: For free text, log odds to add to the verdict, which is then the score. For look-alike keys it
            is None, and the verdict can only lower the score.
        denies: Whether a contradiction speaks against the findings.
    """

    question: StatementPair
    findings: list[RawSuspect]
    prior: float | None = None
    denies: bool = False

    def judged(self, finding: RawSuspect, verdict: float) -> RawSuspect:
        """Return a finding as it stands after the verdict."""
        if self.prior is not None:
            return finding._replace(score=chance(log_odds(verdict) + self.prior))
        support = 1 - verdict if self.denies else verdict
        return finding if support >= LIKELY else finding._replace(score=finding.score * support)


class Meaning:
    """The further findings about some keys of a survey, and the cases for a judge."""

    def __init__(
        self, survey: Survey, topics: Sequence[str], model: Model | None, progress: Progress | None
    ) -> None:
        self.findings: list[RawSuspect] = []
        self.cases: list[PendingJudgement] = []
        self._survey, self._model, self._progress = survey, model, progress
        survey.read(topics)
        keys = [topic_key(topic) for topic in topics]
        subjects = self._matches(survey.subjects, {key.subject for key in keys})
        predicates = self._matches(survey.predicates, {key.predicate for key in keys})
        groups: dict[SubjectNotes, list[Note]] = {}
        for topic, (_, subject, predicate) in zip(topics, keys, strict=True):
            for ours, theirs, finding in survey.clashes(topic, subjects[subject], predicates[predicate]):
                self._add_clash(ours, theirs, finding, predicates[predicate])
            if group := survey.notes.group(topic):
                groups.setdefault(group, []).extend(group.by_topic.get(topic, ()))
        for group, notes in groups.items():
            self._add_notes(group, notes)

    def _matches(self, names: NameIndex, wanted: Collection[str]) -> dict[str, dict[str, Match]]:
        survey = self._survey
        found = {name: dict(survey.matches(names, name)) for name in wanted}
        if self._model is None:
            return found
        listed = [name for name in names.keys if not is_random(name) and not is_blank(name)]
        listed = [name for name in listed if self._readable([f for each in names.facts(name) for f in each])]
        rows = [at for at, name in enumerate(listed) if name in found]
        for at, nearest in self._nearest([" ".join(name_words(masked(name))) for name in listed], rows):
            for other, cosine in nearest[:_NEAREST]:
                a, b = sorted((listed[at], listed[other]))
                link = None if (a, b) in names.apart else self._link(names, a, b, cosine)
                before = found[listed[at]].get(listed[other])
                if link and (score := link.trust * chance(link.odds)) >= (before.score if before else LISTED):
                    found[listed[at]][listed[other]] = match = Match(score, link.reason, link.values)
                    self.findings += survey.pair(names, a, b, match)
        return found

    def _link(self, names: NameIndex, a: str, b: str, cosine: float) -> Link | None:
        survey = self._survey
        if names is survey.subjects:  # Names that share a word are near for that alone.
            one, other = names.parsed(a), names.parsed(b)
            is_telling = set(one.words).isdisjoint(other.words) and not (one.numbers or other.numbers)
            return Link(min(20 * (cosine - _EVEN_SUBJECTS), 1), _BY_MEANING) if is_telling else None
        odds = min(16 * (cosine - _EVEN_PREDICATES), 1.4)
        if chance(odds) < LISTED or not self._meet(a, b):
            return None
        link = survey.predicates.weigh(a, b, Link(odds, _BY_MEANING))
        return link if link and link.reason.startswith(_BY_MEANING) else None

    def _meet(self, a: str, b: str) -> bool:
        """Tell whether two predicates are given for one subject, or for two that are likely one."""
        survey = self._survey
        few, many = sorted((survey.predicates.keys[a], survey.predicates.keys[b]), key=len)
        alike = (
            s for each in few for s, m in survey.matches(survey.subjects, each).items() if m.score >= LIKELY
        )
        return any(subject in many for subject in chain(few, alike))

    def _add_clash(self, ours: Fact, theirs: Fact, finding: RawSuspect, predicates: dict[str, Match]) -> None:
        self.findings.append(finding)
        if len(self._readable([ours, theirs])) < 2:
            return
        other_predicate = topic_key(theirs.topic).predicate
        first, second = sorted((ours, theirs), key=lambda fact: fact.claims)
        subject, ids = topic_key(first.topic).subject, b"".join(finding.claims)
        if first.shape() == second.shape() == "text":  # Different numbers or dates need no judge.
            texts = _stated(subject, first, first), _stated(subject, second, second)
            self.cases.append(PendingJudgement(StatementPair(texts, ids + b"values"), [finding]))
        if (match := predicates.get(other_predicate)) and match.reason.startswith(_BY_MEANING):
            # Opposites are near in meaning too, but they contradict even when given the same value.
            texts = _stated(subject, first, first), _stated(subject, second, first)
            pair = self._survey.pair(
                self._survey.predicates, topic_key(ours.topic).predicate, other_predicate, match
            )
            self.cases.append(
                PendingJudgement(StatementPair(texts, ids + b"predicates"), [finding, *pair], denies=True)
            )

    def _add_notes(self, group: SubjectNotes, wanted: list[Note]) -> None:
        """Pair notes with their nearest. One that is much nearer to a third is likely about that instead."""
        readable = {fact.claims[0] for fact in self._readable([note.fact for note in group.notes.values()])}
        notes = [note for claim, note in sorted(group.notes.items()) if claim in readable]
        places = {note.fact.claims[0]: at for at, note in enumerate(notes)}
        texts = [masked(note.sentence.text)[:MAX_TEXT] for note in notes]
        near: dict[int, dict[int, float]] = {}

        def look(rows: Collection[int]) -> None:
            if self._model:
                found = self._nearest(texts, rows)
            else:
                by_words = ((at, group.near(notes[at]) if notes[_NEAREST + 1 :] else notes) for at in rows)
                found = (
                    (at, [(places.get(each.fact.claims[0], at), 0.0) for each in some])
                    for at, some in by_words
                )
            for at, nearest in found:
                kept = [each for each in nearest if self._survey.notes.may_clash(notes[at], notes[each[0]])]
                near[at] = dict(kept[:_NEAREST])

        rows = {places[note.fact.claims[0]] for note in wanted if note.fact.claims[0] in places}
        look(rows)
        look({other for each in near.values() for other in each} - rows)
        for a, b in sorted({(min(at, other), max(at, other)) for at in rows for other in near.get(at, ())}):
            cosine = near[a].get(b, near[b].get(a, 0.0))
            gaps = sorted(max([cosine, *near[each].values()]) - cosine for each in (a, b))
            worded, _ = by_wording(notes[a].sentence, notes[b].sentence)
            # A sentence and its copy are each other's nearest, which must not hide a rival worded like them.
            prior = worded if worded >= LIKELY else worded - 10 * gaps[0] - 8 * gaps[1] - (gaps[0] > 0)
            if prior > _NOT_WORTH_ASKING:
                finding = contradiction(
                    notes[a].fact, notes[b].fact, 0, "the judge finds that both cannot hold"
                )
                self.cases.append(
                    PendingJudgement(
                        StatementPair((texts[a], texts[b]), b"".join(finding.claims)), [finding], prior
                    )
                )

    def _nearest(
        self, texts: list[str], rows: Collection[int]
    ) -> Iterator[tuple[int, list[tuple[int, float]]]]:
        """Yield, for some of the texts, the places of the nearest others with their cosines."""
        if self._model is None or len(texts) < 2 or not rows:
            return
        numpy, vectors, name = require("numpy", "embeddings"), self._survey.vectors, self._model.name
        new = [text for text in dict.fromkeys(texts) if (name, text) not in vectors]
        done = 0
        for some in chunks(new):
            for text, vector in zip(some, self._model.embed(some), strict=True):
                vectors[name, text] = numpy.array(vector, numpy.float32)
            if self._progress:
                self._progress(done := done + len(some), len(new))
        matrix: Any = numpy.stack([vectors[name, text] for text in texts])
        for block in chunks(sorted(rows)):
            for at, cosines in zip(block, matrix[block] @ matrix.T, strict=True):
                top = numpy.argpartition(-cosines, min(_LOOKS, len(texts) - 1))[: _LOOKS + 1].tolist()
                nearest = sorted((-float(cosines[other]), other) for other in top if other != at)
                yield at, [(other, -distance) for distance, other in nearest]

    def _readable(self, facts: list[Fact]) -> list[Fact]:
        hidden = self._survey.view.screen.verdicts(fact.claims[0] for fact in facts)
        return [fact for fact in facts if not hidden[fact.claims[0]]]


def _stated(subject: str, key: Fact, value: Fact) -> str:
    """Say as a sentence that the predicate of one fact has the value of another."""
    predicate, shown = " ".join(name_words(masked(topic_key(key.topic).predicate))), masked(value.value)
    return f"The {predicate} of {masked(subject)} is {shown if isinstance(shown, str) else spelled(shown)}."[
        :MAX_TEXT
    ]
