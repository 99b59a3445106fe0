"""Conflicts that an application's own detectors report."""

from collections.abc import Iterable, Sequence

import msgspec

from statefuse._collections import grouped
from statefuse.errors import ValidationError
from statefuse.materialize._fold import is_detected
from statefuse.materialize._groups import by_id
from statefuse.materialize._log import Log
from statefuse.materialize._results import Conflict, ConflictClass, ConflictStatus, conflict_id_of
from statefuse.ops import Entry, Outcome, Role
from statefuse.ops.kinds import RESOLUTION, Claim, resolution_of
from statefuse.values import canonical, clean_name, clean_text


def make_conflict(candidates: Iterable[Claim], *, subclass: str = "custom", reason: str = "") -> Conflict:
    """Build an execution conflict for a detector to report.

    Args:
        candidates: The claims that cannot all be acted on. They may have different keys.
        subclass: A word for the kind of trouble, such as `budget`. It is part of the conflict's id.
        reason: What a reviewer should read.
    """
    given = list(candidates) if isinstance(candidates, Iterable) else []
    if not given or not all(isinstance(claim, Claim) for claim in given):
        raise ValidationError("candidates", "must be one or more claims from the state")
    claims = sorted(set(given), key=lambda claim: claim.claim_id)
    subclass = clean_name(subclass, "subclass")
    return Conflict(
        conflict_id_of((bytes.fromhex(claim.claim_id) for claim in claims), subclass),
        min(claim.key for claim in claims),
        ConflictStatus.OPEN,
        claims,
        [same[0].value for same in grouped(claims, lambda claim: canonical(claim.value)).values()],
        [],
        ConflictClass.EXECUTION,
        subclass,
        clean_text(reason, "reason"),
    )


def with_resolutions(log: Log, conflicts: Sequence[Conflict]) -> list[Conflict]:
    """Give detected conflicts their resolutions and status."""
    oldest = {bytes.fromhex(conflict.candidates[0].claim_id) for conflict in conflicts}
    recorded = grouped(
        (
            entry
            for entry in sorted(log.linking(oldest, [RESOLUTION]), key=by_id)
            if entry.live and entry.body is not None and is_detected(entry)
        ),
        lambda entry: (entry.header.namespace, entry.content().conflict_id),
    )
    return [_decided(each, recorded.get((each.key.namespace, each.conflict_id), [])) for each in conflicts]


def _decided(conflict: Conflict, resolutions: list[Entry]) -> Conflict:
    headers = [entry.header for entry in resolutions]
    undecided = (Outcome.ABSTAIN, Outcome.REOPEN)
    decisions = {(h.outcome, *h.targets(Role.KEEPS)) for h in headers if h.outcome not in undecided}
    if decisions:
        status = ConflictStatus.RESOLVED if len(decisions) == 1 else ConflictStatus.CONTESTED
    elif any(header.outcome == Outcome.ABSTAIN for header in headers):
        status = ConflictStatus.DEFERRED
    else:
        status = ConflictStatus.REOPENED if headers else ConflictStatus.OPEN
    return msgspec.structs.replace(conflict, status=status, resolutions=list(map(resolution_of, resolutions)))
