"""Applying a policy to what one caller reads."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict, replace

from statefuse.access._policy import Policy, Visibility, folded, verdicts_for
from statefuse.log import Backend, Snapshot
from statefuse.materialize import Answer, AnswerStatus, Conflict, is_dispute, labels_of
from statefuse.ops import ClaimKey, Entry, Op, Role, entry_of
from statefuse.ops.kinds import (
    CLAIM,
    ERASURE,
    EVIDENCE,
    Alias,
    Claim,
    Evidence,
    Record,
    Retraction,
)
from statefuse.values import canonical
from statefuse.wording import first_few, short

logger = logging.getLogger("statefuse")

REDACTED = "[redacted]"

S = TypeVar("S", bound="Screen")
R = TypeVar("R", bound=Record | None)

_REMEMBERED = 50_000
_NAMING_FIELDS = "namespace", "kind", "name", "to"


class Screen:
    """One read by one caller. It goes by today's labels, also when the read is of the past.

    Used in a `with`, it logs what the policy withheld, or in `log_only` mode would have.
    """

    def __init__(self, store: Backend, policy: Policy | None, caller: str) -> None:
        self.policy, self.caller = policy, caller
        self._log = Snapshot(store)
        self._by_label = verdicts_for(policy, caller)
        self.applies = bool(self._by_label)  # Also in `log_only` mode, which hides nothing.
        self.hides = self.applies and policy is not None and policy.mode == "enforce"
        self._verdicts: dict[bytes, Visibility] = {}
        self._matched: dict[bytes, Visibility] = {}

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *_: object) -> None:
        if self._matched:
            counts = Counter(self._matched.values())
            logger.log(
                logging.INFO if self.hides else logging.WARNING,
                "for %s the policy %s %d and %s %d: %s",
                self.caller,
                "denied" if self.hides else "would deny",
                counts[Visibility.DENY],
                "redacted" if self.hides else "redact",
                counts[Visibility.REDACT],
                first_few([short(each.hex()) for each in self._matched]),
            )

    def verdicts(self, ids: Iterable[bytes]) -> dict[bytes, Visibility]:
        """Judge claims and evidence. Any other op is allowed."""
        allowed = dict.fromkeys(ids, Visibility.ALLOW)
        if not self._by_label:
            return allowed
        if len(self._verdicts) > _REMEMBERED:
            self._verdicts.clear()
        if new := allowed.keys() - self._verdicts.keys():
            self._verdicts |= dict.fromkeys(new, Visibility.ALLOW) | self._judged(self._log.entries(new))
        found = {each: self._verdicts[each] for each in allowed}
        self._matched |= {op_id: verdict for op_id, verdict in found.items() if verdict}
        return found if self.hides else allowed

    def _judged(self, entries: list[Entry]) -> dict[bytes, Visibility]:
        evidence = {entry.id: entry for entry in entries if entry.header.kind == EVIDENCE}
        citing = self._log.linking(evidence, [CLAIM])
        labelled = [*evidence.values(), *citing, *(entry for entry in entries if entry.header.kind == CLAIM)]
        verdicts = {
            op_id: max(
                (self._by_label.get(folded(each), Visibility.ALLOW) for each in labels),
                default=Visibility.ALLOW,
            )
            for op_id, labels in labels_of(self._log, labelled).items()
        }
        # An erased claim took its labels with it, and what it leaves behind must not become readable.
        gone = [claim.id for claim in citing if claim.body is None]
        erased = {
            each for op in self._log.linking(gone, [ERASURE]) for each in op.header.targets(Role.ERASES)
        }
        verdicts |= dict.fromkeys(erased.intersection(gone), max(self._by_label.values()))
        for claim in citing:  # Evidence is likely to hold the value of each claim that cites it.
            for cited in evidence.keys() & claim.header.targets(Role.CITES):
                verdicts[cited] = max(verdicts[cited], verdicts[claim.id])
        return verdicts

    def _of(self, ids: Iterable[str]) -> list[Visibility]:
        wanted = list(map(bytes.fromhex, ids))
        return list(map(self.verdicts(wanted).__getitem__, wanted))

    def claims(self, claims: list[Claim], *, in_conflict: bool = False) -> list[Claim]:
        """Redact claims, and drop the denied. In a conflict those are redacted too, as no side may vanish."""
        if not self._by_label:
            return claims
        return [
            _blanked(claim, verdict) if verdict else claim
            for claim, verdict in zip(claims, self._of(each.claim_id for each in claims), strict=True)
            if in_conflict or verdict is not Visibility.DENY
        ]

    def evidence(self, evidence: list[Evidence]) -> list[Evidence]:
        """Redact evidence, and drop the denied."""
        return [
            replace(each, pointer=REDACTED, content=REDACTED, source_id=None, metadata={})
            if verdict
            else each
            for each, verdict in zip(evidence, self._of(e.evidence_id for e in evidence), strict=True)
            if verdict is not Visibility.DENY
        ]

    def conflict(self, conflict: Conflict) -> Conflict | None:
        """Redact a conflict's candidates, or return None if all are denied."""
        verdicts = self._of(claim.claim_id for claim in conflict.candidates)
        if not any(verdicts):
            return conflict
        if min(verdicts) is Visibility.DENY:
            return None
        key, candidates = conflict.key, self.claims(conflict.candidates, in_conflict=True)
        if is_dispute(conflict):  # A key whose claims are all denied is not to be known of.
            known = {
                c.key
                for c, verdict in zip(candidates, verdicts, strict=True)
                if verdict is not Visibility.DENY
            }
            hidden = ClaimKey(key.namespace, REDACTED, REDACTED)
            candidates = [each if each.key in known else replace(each, key=hidden) for each in candidates]
            key = key if key in known else min(known)
        return replace(
            conflict,
            key=key,
            candidates=candidates,
            values=self._values(conflict.values, conflict.candidates, in_conflict=True),
            resolutions=list(map(_unexplained, conflict.resolutions)),
            reason=conflict.reason and REDACTED,
        )

    def answer(self, answer: Answer) -> Answer:
        """Redact an answer. One whose values are all denied is unknown."""
        if not any(verdicts := self._of(claim.claim_id for claim in answer.claims)):
            return replace(answer, conflicts=list(filter(None, map(self.conflict, answer.conflicts))))
        conflicts = list(filter(None, map(self.conflict, answer.conflicts)))
        contested = bool(conflicts) and answer.status is not AnswerStatus.RESOLVED
        contested &= min(verdicts) is not Visibility.DENY or not all(map(is_dispute, conflicts))
        claims = self.claims(answer.claims, in_conflict=contested)
        if not (values := self._values(answer.values, answer.claims, in_conflict=contested)):
            return Answer(answer.key, AnswerStatus.UNKNOWN, [], [], [], [])
        status = answer.status
        if not conflicts:
            status = AnswerStatus.AGREED if len(values) == 1 else AnswerStatus.MULTIPLE
        shown = {claim.claim_id for claim in claims}
        unsupported = [each for each in answer.unsupported if each in shown]
        # Whether a hidden value fits a schema would tell of it.
        invalid = [each for each, v in zip(answer.invalid, self._of(answer.invalid), strict=True) if not v]
        return Answer(answer.key, status, values, claims, conflicts, unsupported, invalid)

    def _values(self, values: list[object], claims: list[Claim], *, in_conflict: bool) -> list[object]:
        mildest: dict[object, Visibility] = {}
        for claim, verdict in zip(claims, self._of(each.claim_id for each in claims), strict=True):
            spelling = canonical(claim.value)
            mildest[spelling] = min(verdict, mildest.get(spelling, Visibility.DENY))
        judged = ((value, mildest.get(canonical(value), Visibility.DENY)) for value in values)
        return [REDACTED if v else value for value, v in judged if in_conflict or v is not Visibility.DENY]

    def history(self, ops: list[Op]) -> list[tuple[Op, Record | None]]:
        """Return the ops of a key's history that the caller may know of, with what it may read of each."""
        shown: list[tuple[Op, Record | None]] = []
        for op, about in zip(ops, _claims_behind(ops), strict=True):
            record, verdicts = op.record, self.verdicts(about).values()
            if not any(verdicts):
                shown.append((op, record))
            elif min(verdicts) is not Visibility.DENY:
                shown.append((op, _blanked(record) if isinstance(record, Claim) else _unexplained(record)))
        return shown

    def about(self, record: R, claims: Iterable[bytes]) -> R | None:
        """Blank an op's free text if a claim that it is about is hidden, or return None if all are denied."""
        if not any(verdicts := self.verdicts(claims).values()):
            return record
        return None if min(verdicts) is Visibility.DENY else _unexplained(record)


def _claims_behind(history: list[Op]) -> list[set[bytes]]:
    """Return, for each op of a key's history, the claims whose values it may give away."""
    claims = {op.id: op.record for op in history if op.kind == CLAIM}
    by_value: dict[object, set[bytes]] = {}
    for claim_id, claim in claims.items():
        if isinstance(claim, Claim):
            by_value.setdefault(canonical(claim.value), set()).add(claim_id)
    behind = {claim_id: {claim_id} for claim_id in claims}
    for op in (op for op in history if op.id not in claims):
        quoted = entry_of(op).header.targets(Role.QUOTES)
        about = {claim_id for each in quoted for claim_id in behind.get(each, [each])}
        if isinstance(record := op.record, Retraction) and record.key:
            # It links only the claims that were live. If none has its value, it may be any one's, respelt.
            about = (about | by_value.get(canonical(record.value), set())) or set(claims)
        behind[op.id] = set(claims) if isinstance(record, Alias) else about
    return [behind[op.id] for op in history]


def _blanked(claim: Claim, verdict: Visibility = Visibility.REDACT) -> Claim:
    cited = [] if verdict is Visibility.DENY else claim.evidence_ids
    return replace(claim, value=REDACTED, metadata={}, evidence_ids=cited)


def _unexplained(record: R) -> R:
    """Blank the free text of an op about a hidden claim, which is likely to repeat its value.

    It goes by what a field holds and not by the kind of op, so that a new kind hides its text too.
    """
    if record is None:
        return record
    changes: dict[str, object] = {"value": REDACTED} if getattr(record, "key", None) else {}
    for name, held in asdict(record).items():
        if isinstance(held, dict):
            changes.setdefault(name, {})
        elif held and type(held) is str and not name.endswith("_id") and name not in _NAMING_FIELDS:
            changes[name] = REDACTED
    return replace(record, **changes)
