"""What changed between two positions of a log. It reads only the keys that the ops between them touch."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from statefuse.documents._editing import content_at
from statefuse.history._report import report_of
from statefuse.materialize._fold import fold_keys
from statefuse.materialize._results import Answer, Conflict, ConflictStatus
from statefuse.materialize._rules import Rules
from statefuse.materialize._spans import EVERYWHERE
from statefuse.ops._header import CLAIM, Role
from statefuse.ops._keys import ClaimKey, document_of, topic_key
from statefuse.ops._records import Claim, claim_of
from statefuse.ops._values import canonical
from statefuse.reads._answers import answer_of
from statefuse.reads._changes import chunks, topics_between
from statefuse.reads._reader import Reader
from statefuse.stores._backend import Backend
from statefuse.stores._snapshot import Snapshot
from statefuse.sync._receiver import Progress


class AnswerChange(msgspec.Struct, frozen=True):
    """A key whose status or values changed."""

    key: ClaimKey
    before: Answer
    after: Answer


class DocumentChange(msgspec.Struct, frozen=True):
    """A document whose content changed, as JSON by root."""

    namespace: str
    name: str
    before: dict[str, Any]
    after: dict[str, Any]


class Diff(msgspec.Struct, frozen=True):
    """The net change between two positions. What came and went between them, or is erased, is in neither.

    Attributes:
        added: Claims that are active after and were not before.
        replaced, retracted: Claims that were active before and are not after.
        conflicts_opened, conflicts_closed: Those that came to need review, and that no longer do. One
            that only gained or lost a candidate is in neither.
    """

    before: int
    after: int
    added: list[Claim] = []
    replaced: list[Claim] = []
    retracted: list[Claim] = []
    answers: list[AnswerChange] = []
    conflicts_opened: list[Conflict] = []
    conflicts_closed: list[Conflict] = []
    documents: list[DocumentChange] = []

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__struct_fields__[2:])

    def render(self, limit: int | None = 50) -> str:
        """Return a report to read, with at most `limit` entries under each heading."""
        return report_of(self, limit)


def diff_between(
    store: Backend,
    reader: Reader,
    before: int,
    after: int,
    namespace: str | None,
    time: int | None,
    progress: Progress | None = None,
) -> Diff:
    """Compare two positions, with answers at `time` (None is all times)."""
    for position in before, after:
        reader.past.check(position, *filter(None, [namespace]))
    diff, logs = Diff(before, after), (Snapshot(store, before), Snapshot(store, after))
    sides = [(log, Rules(log, reader.registered)) for log in logs]
    topics = [t for t in topics_between(store, before, after) if namespace in (None, topic_key(t).namespace)]
    keys, done = [topic for topic in topics if topic_key(topic).subject], 0
    for some in chunks(keys):
        gone: list[Claim] = []
        for old, new in zip(*(fold_keys(log, rules, some) for log, rules in sides), strict=True):
            had, has = ({span.claim.id: span.claim for span in fold.spans} for fold in (old, new))
            diff.added.extend(claim_of(claim) for claim_id, claim in has.items() if claim_id not in had)
            gone += (claim_of(claim) for claim_id, claim in had.items() if claim_id not in has)
            was, now = (
                answer_of(*side, fold, time, EVERYWHERE) for side, fold in zip(sides, (old, new), strict=True)
            )
            if _gist(was) != _gist(now):
                diff.answers.append(AnswerChange(now.key, was, now))
            _compare_conflicts(diff, *([group.conflict() for group in fold.groups] for fold in (old, new)))
        successors = logs[1].linking([bytes.fromhex(claim.claim_id) for claim in gone], [CLAIM])
        replaced = {target.hex() for entry in successors for target in entry.header.targets(Role.REPLACES)}
        for claim in gone:
            (diff.replaced if claim.claim_id in replaced else diff.retracted).append(claim)
        if progress:
            progress(done := done + len(some), len(keys))
    if reader.has_detectors and before != after:
        found = (reader.view(time, position=position).detected for position in (before, after))
        _compare_conflicts(
            diff, *([c for c in each if namespace in (None, c.key.namespace)] for each in found)
        )
    for topic in topics:
        if named := document_of(topic):
            old_content, new_content = (content_at(log, topic) for log in logs)
            if old_content != new_content:
                diff.documents.append(DocumentChange(*named, old_content, new_content))
    return diff


def _gist(answer: Answer) -> object:
    return answer.status, set(map(canonical, answer.values))


def _compare_conflicts(diff: Diff, before: Sequence[Conflict], after: Sequence[Conflict]) -> None:
    was, now = ([c for c in each if c.status is not ConflictStatus.RESOLVED] for each in (before, after))
    had, has = _candidates(was), _candidates(now)
    diff.conflicts_opened.extend(each for each in now if had.isdisjoint(_candidates([each])))
    diff.conflicts_closed.extend(each for each in was if has.isdisjoint(_candidates([each])))


def _candidates(conflicts: Iterable[Conflict]) -> set[tuple[str, str | None]]:
    """Name the candidates, and the kind of trouble too if it is a detector's."""
    return {
        (claim.claim_id, None if each.reason is None else each.conflict_subclass)
        for each in conflicts
        for claim in each.candidates
    }
