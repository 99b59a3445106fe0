"""Active claims as flat records, ready to export."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from statefuse._collections import chunks
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus
from statefuse.ops import record_of
from statefuse.ops.kinds import Claim, Source, claim_of
from statefuse.policy import Outlet
from statefuse.reads import Query
from statefuse.session import ReadView
from statefuse.wording import moment

COLUMNS = (
    *("namespace", "subject", "predicate", "value", "status", "source", "evidence", "confidence", "kind"),
    *("valid_from", "valid_until", "context", "labels", "metadata", "pointer", "claim_id"),
)
_BY_WEIGHT = "kept", "disputed", "rejected"


def active_claims(view: ReadView, namespace: str | None) -> Iterator[Claim]:
    """Yield the active claims by key, and on one key oldest first. They are not screened."""
    for fold in view.folds(view.keys(*filter(None, [namespace]))):
        yield from (claim_of(span.claim) for span in fold.spans)


def records(view: ReadView, namespace: str | None, masks: Outlet) -> Iterator[dict[str, Any]]:
    """Yield each active claim with all of `COLUMNS`. None stands for what it does not have."""
    statuses: dict[str, str] = {}
    for conflict in view.conflicts(Query(namespace=namespace)):
        for claim_id, status in _statuses(conflict).items():  # A claim can be in several.
            statuses[claim_id] = max(status, statuses.get(claim_id, status), key=_BY_WEIGHT.index)
    actor = lru_cache(10_000)(lambda source_id: _actor(view, source_id))
    for claim in chain.from_iterable(map(view.screen.claims, chunks(active_claims(view, namespace)))):
        evidence = view.evidence(bytes.fromhex(claim.claim_id), "claim") if claim.evidence_ids else []
        record = {
            **claim.key._asdict(),
            "value": claim.value,
            "status": statuses.get(claim.claim_id, "undisputed"),
            "source": _one_or_all([actor(each.source_id) for each in evidence]),
            "evidence": _one_or_all([each.content for each in evidence]),
            "confidence": None if claim.confidence is None else abs(claim.confidence),  # Never -0.0.
            "kind": claim.kind,
            "valid_from": claim.validity.valid_from and moment(claim.validity.valid_from),
            "valid_until": claim.validity.valid_until and moment(claim.validity.valid_until),
            "context": claim.context or None,
            "labels": claim.labels or None,
            "metadata": claim.metadata or None,
            "pointer": _one_or_all([each.pointer for each in evidence]),
            "claim_id": claim.claim_id,
        }
        yield dict(zip(record, masks.masked(list(record.values()), claim.key), strict=True))


def _statuses(conflict: Conflict) -> dict[str, str]:
    ids = [claim.claim_id for claim in conflict.candidates]
    is_settled = conflict.status is ConflictStatus.RESOLVED
    if conflict.conflict_class is ConflictClass.EXECUTION:  # These reject no claim.
        return {} if is_settled else dict.fromkeys(ids, "disputed")
    if conflict.status is ConflictStatus.CONTESTED:
        return dict.fromkeys(ids, "disputed")
    rejected = {each for resolution in conflict.resolutions for each in resolution.rejected}
    return {each: "rejected" if each in rejected else "kept" if is_settled else "disputed" for each in ids}


def _actor(view: ReadView, source_id: str | None) -> str | None:
    for entry in view.log.entries([bytes.fromhex(source_id)] if source_id else []):
        if isinstance(source := record_of(entry), Source):
            return source.actor_id
    return None


def _one_or_all(items: list[str | None]) -> str | list[str | None] | None:
    return items if len(items) > 1 else next(iter(items), None)
