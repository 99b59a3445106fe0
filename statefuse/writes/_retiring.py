"""Retracting claims that decision after decision has rejected, so that a long dispute does not grow."""

from collections import Counter

from statefuse.errors import AccessError
from statefuse.log import trust_path
from statefuse.materialize import ConflictStatus, KeyFold, Span
from statefuse.ops import Entry, Role, topic_key
from statefuse.ops.kinds import RESOLUTION, RETRACTION, RetractionBody
from statefuse.reads import peer_statuses
from statefuse.trust import signer_of
from statefuse.writes._draft import Draft, link

# Until then a claim stays a candidate, as a reviewer may yet change their mind.
REJECTIONS = 5


def retire(draft: Draft, resolution: Entry, rejected: list[Entry]) -> None:
    """Retract those claims that a drafted resolution is the last of many to reject, if no answer changes."""
    log = draft.log()
    decisions = log.linking([claim.id for claim in rejected], [RESOLUTION])
    times = Counter(each for op in decisions for each in op.header.targets(Role.REJECTS))
    due = {claim.id: claim.topic for claim in rejected if claim.topic and times[claim.id] >= REJECTIONS}
    if not due or draft.rules(log).spellings(topic := min(due.values()))[1:]:
        return
    key, fold = topic_key(topic), draft.fold(topic)
    if (retired := _needless(fold, resolution, set(due))) and _may_write(draft, key.namespace, fold):
        body = RetractionBody(f"{REJECTIONS} decisions rejected it", about=key.subject)
        draft.add(RETRACTION, key.namespace, body, link(Role.RETRACTS, retired) + link(Role.QUOTES, retired))


def _needless(fold: KeyFold, resolution: Entry, due: set[bytes]) -> list[Entry]:
    """Return the claims that apply only where a kept claim does, and a rejected one that stays."""
    for group in () if fold.disputes else fold.groups:
        if group.status is ConflictStatus.RESOLVED and [op.id for op in group.resolutions] == [resolution.id]:
            (decision,) = group.decisions
            kept = [span for span in group.spans if span.claim.id in decision.kept]
            staying = [span for span in group.spans if span.claim.id in decision.rejected - due]
            spans = (span for span in group.spans if span.claim.id in due)
            return [span.claim for span in spans if _is_within(span, kept) and _is_within(span, staying)]
    return []


def _is_within(span: Span, others: list[Span]) -> bool:
    return any(e.context <= span.context and e.start <= span.start and span.end <= e.end for e in others)


def _may_write(draft: Draft, namespace: str, fold: KeyFold) -> bool:
    """A peer may let a key or a token only resolve, and would then refuse the whole batch."""
    try:
        if draft.permissions:
            draft.permissions.require("write", namespace)
    except AccessError:
        return False
    has_hub = any(peer.address.startswith("http") for peer in peer_statuses(draft.store, 0))
    if not (has_hub or draft.public_key or trust_path(draft.store)):
        return True
    authors = {(span.claim.header.replica_id, signer_of(span.claim.signature)) for span in fold.spans}
    return (draft.replica_id, draft.public_key) in authors
