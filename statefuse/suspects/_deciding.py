"""Turning suspects into ops, and taking those back."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import header_of, windows
from statefuse.materialize import identities
from statefuse.memory import Memory
from statefuse.ops import Entry, Role, key_topic
from statefuse.ops.kinds import ALIAS, CLAIM, DISMISSAL, DISPUTE, RETRACTION, KeyPart
from statefuse.session import Session, session_of
from statefuse.suspects._suspect import Suspect
from statefuse.values import clean_text
from statefuse.writes import Draft, alias, dispute, retract_claim, said_of, withdraw
from statefuse.writes import dismiss as dismiss_claims


class Unconfirmed(msgspec.Struct, frozen=True):
    """A suspect for which nothing was written, and why."""

    suspect: Suspect
    reason: str


class ConfirmReport(msgspec.Struct, frozen=True):
    """What `confirm` wrote, or with a dry run would write.

    Attributes:
        below_threshold: The suspects that scored too low.
        skipped: Those that are settled already, or whose claims have changed since they were listed.
        run_id: Names the run for `undo`, if anything was written.
    """

    applied: int
    below_threshold: int
    skipped: list[Unconfirmed]
    op_ids: list[str]
    run_id: str | None


def confirm(
    memory: Memory,
    suspects: Iterable[Suspect],
    *,
    min_score: float = 0.0,
    reason: str = "",
    dry_run: bool = False,
) -> ConfirmReport:
    """Act on suspects, all or none: alias two names, dispute two claims, or retract a withdrawn edit.

    A contradiction that the run's own aliases turn into a conflict needs no dispute, and is skipped.

    Args:
        suspects: As `suspects` listed them.
        min_score: Leave out the suspects that score less.
        reason: Why, for whoever reads the history.

    Raises:
        AccessError: The caller lacks the right `resolve`.
    """
    session, given = session_of(memory), _checked(suspects)
    if type(min_score) not in (int, float) or not 0 <= min_score <= 1:
        raise ValidationError("min_score", "must be a number from 0 to 1")
    due = sorted((each for each in given if each.score >= min_score), key=lambda each: not _is_pair(each))
    run_id, ids, skipped = secrets.token_hex(6), [], []
    why = f"{clean_text(reason, 'reason') or 'confirmed suspect'} {_mark(run_id)}"
    with _writing(session, due, dry_run) as draft:
        joins = _Joins(draft, {each.namespace for each in due})
        for each in due:
            try:
                ids.append(joins.alias(each, why) if _is_pair(each) else _confirm_claims(draft, each, why))
            except ValidationError as error:
                skipped.append(Unconfirmed(each, error.problem))
    written = [] if dry_run else ids
    return ConfirmReport(len(ids), len(given) - len(due), skipped, written, run_id if written else None)


def dismiss(memory: Memory, suspects: Iterable[Suspect], *, reason: str = "") -> list[str]:
    """Record that `suspects` are wrong, so that no replica raises them again. Return the ids of the ops.

    Raises:
        AccessError: The caller lacks the right `resolve`.
    """
    given = _checked(suspects)
    with _writing(session_of(memory), given, dry_run=False) as draft:
        return [
            dismiss_claims(draft, each.claims, reason)
            if each.kind == "contradiction" or each.kind == "withdrawn"
            else alias(draft, each.namespace, each.kind, each.names[0], each.names[1], reason, same=False)
            for each in given
        ]


def undo_confirm(memory: Memory, run_id: str, namespace: str | None, reason: str, dry_run: bool) -> list[str]:
    """Take back what still stands of a run of `confirm`, and return the ids of the ops that it undid."""
    session, kinds = session_of(memory), {ALIAS, DISPUTE, RETRACTION}
    log, of_run = session.view().log, list[Entry]()
    for start, end in windows(0, log.position):
        if not kinds.isdisjoint(log.store.counts(start, end)):
            ids = [
                each.id for each in log.store.tangled(start, end) if header_of(log.store, each).kind in kinds
            ]
            ops = (
                op
                for op in log.entries(ids)
                if op.live and op.body and namespace in (None, op.header.namespace)
            )
            of_run += (op for op in ops if op.content().reason.endswith(_mark(run_id)))
    if not of_run:
        return []
    with _writing(session, [], dry_run) as draft:
        withdraw(draft, [op for op in of_run if op.header.kind != RETRACTION], clean_text(reason, "reason"))
        return [op.id.hex() for op in of_run if op.header.kind != RETRACTION or _restore(draft, op)]


class _Joins:
    """Which names are one as a run goes on, so that no chain of its aliases joins names that are apart."""

    def __init__(self, draft: Draft, namespaces: Iterable[str]) -> None:
        self._draft, rules = draft, draft.rules(draft.log())
        self._said = {namespace: rules.names(namespace) for namespace in namespaces}
        self._joined: dict[tuple[str, str, str], tuple[str, ...]] = {}

    def alias(self, suspect: Suspect, reason: str) -> str:
        namespace, said = suspect.namespace, self._said[suspect.namespace]
        part: KeyPart = "subject" if suspect.kind == "subject" else "predicate"
        ours, theirs = (self._joined.get((namespace, part, n)) or said.of(part, n) for n in suspect.names)
        if ours == theirs:
            raise ValidationError("suspects", "the names are one already")
        if any((part, min(a, b), max(a, b)) in said.apart for a in ours for b in theirs):
            raise ValidationError("suspects", "a reviewer has said that the names are different")
        written = alias(self._draft, namespace, part, suspect.names[0], suspect.names[1], reason)
        self._joined.update(dict.fromkeys(((namespace, part, name) for name in ours + theirs), ours + theirs))
        return written


def _confirm_claims(draft: Draft, suspect: Suspect, reason: str) -> str:
    ids = [bytes.fromhex(claim.claim_id) for claim in suspect.claims]
    folds = [draft.fold(key_topic(*claim.key)) for claim in suspect.claims]
    if not set(ids) <= {span.claim.id for fold in folds for span in fold.spans}:
        raise ValidationError("suspects", "a claim is no longer active")
    if said_of(draft.log(), DISMISSAL, ids):
        raise ValidationError("suspects", "it has been dismissed")
    if suspect.kind == "withdrawn":
        return retract_claim(draft, suspect.claims[0].claim_id, reason, None)
    if any(set(ids) <= {span.claim.id for span in group.spans} for group in folds[0].groups):
        raise ValidationError("suspects", "the claims are in conflict already")
    return dispute(draft, suspect.claims, reason)


def _restore(draft: Draft, retraction: Entry) -> bool:
    """Write a retracted edit again, unless that has been done, or it is erased."""
    log = draft.log()
    for claim in log.entries(retraction.header.targets(Role.RETRACTS)):
        later = log.linking([claim.id], [CLAIM])
        if claim.body and not any(claim.id in each.header.targets(Role.RESTORES) for each in later):
            kept = [link for link in claim.header.links if link[0] in (Role.CITES, Role.SAW, Role.REPLACES)]
            origins = [
                (role.value, each) for role in (Role.RESTORES, Role.QUOTES) for each in identities(claim)
            ]
            draft.add(CLAIM, claim.header.namespace, claim.content(), (*kept, *origins))
            return True
    return False


@contextmanager
def _writing(session: Session, suspects: list[Suspect], dry_run: bool) -> Iterator[Draft]:
    for each in suspects:
        session.caller.require("resolve", each.namespace)
    with session.writer.batch(commit=False) if dry_run else nullcontext(), session.transaction() as draft:
        yield draft


def _checked(suspects: object) -> list[Suspect]:
    given: list[Any] = list(suspects) if isinstance(suspects, Iterable) else [suspects]
    if not all(isinstance(each, Suspect) for each in given):
        raise ValidationError("suspects", "must be a list of what suspects() returns")
    return given


def _is_pair(suspect: Suspect) -> bool:
    return suspect.kind in ("subject", "predicate")


def _mark(run_id: str) -> str:
    return f"(run {run_id})"
