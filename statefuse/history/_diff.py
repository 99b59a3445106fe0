"""What changed between two positions of a log. It reads only the keys that the ops between them touch."""

from collections.abc import Iterable, Sequence

from statefuse._collections import chunks
from statefuse.documents import content_at
from statefuse.history._changes import AnswerChange, Diff, DocumentChange
from statefuse.log import Backend, Snapshot
from statefuse.materialize import (
    EVERYWHERE,
    Answer,
    Conflict,
    ConflictClass,
    ConflictStatus,
    fold_keys,
)
from statefuse.ops import ClaimKey, Role, document_of, topic_key
from statefuse.ops.kinds import CLAIM, Claim, claim_of
from statefuse.reads import Reader, answer_of
from statefuse.values import Progress, canonical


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
    sides = [(log, reader.rulebook.at(log)) for log in logs]
    changes = reader.changes(before, after)
    topics = [
        t for t in sorted({*changes.keys, *changes.written}) if namespace in (None, topic_key(t).namespace)
    ]
    keys, done = [topic for topic in topics if topic_key(topic).subject], 0
    for some in chunks(keys):
        gone: list[Claim] = []
        for topic, old, new in zip(some, *(fold_keys(log, rules, some) for log, rules in sides), strict=True):
            had, has = (
                {s.claim.id: s.claim for s in fold.spans if s.claim.topic == topic} for fold in (old, new)
            )
            diff.added.extend(claim_of(claim) for claim_id, claim in has.items() if claim_id not in had)
            gone += (claim_of(claim) for claim_id, claim in had.items() if claim_id not in has)
            was, now = (
                answer_of(*side, fold, time, EVERYWHERE) for side, fold in zip(sides, (old, new), strict=True)
            )
            if topic in (old.topic, new.topic) and _gist(was) != _gist(now):
                diff.answers.append(AnswerChange(topic_key(topic), was, now))
            _compare_conflicts(
                diff,
                *([group.conflict() for group in fold.groups] for fold in (old, new)),
                home=topic_key(topic),
            )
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


def _compare_conflicts(
    diff: Diff, before: Sequence[Conflict], after: Sequence[Conflict], *, home: ClaimKey | None = None
) -> None:
    was, now = ([c for c in each if c.status is not ConflictStatus.RESOLVED] for each in (before, after))
    had, has = _candidates(was), _candidates(now)
    diff.conflicts_opened.extend(
        each for each in now if home in (None, each.key) and had.isdisjoint(_candidates([each]))
    )
    diff.conflicts_closed.extend(
        each for each in was if home in (None, each.key) and has.isdisjoint(_candidates([each]))
    )


def _candidates(conflicts: Iterable[Conflict]) -> set[tuple[str, str | None]]:
    """Name the candidates, and the kind of trouble too if it is a detector's."""
    return {
        (claim.claim_id, each.conflict_subclass if each.conflict_class is ConflictClass.EXECUTION else None)
        for each in conflicts
        for claim in each.candidates
    }
