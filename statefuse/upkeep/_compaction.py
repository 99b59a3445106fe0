"""Dropping the bodies of dead claims, and on request the evidence that nothing else needs."""

from collections.abc import Collection

import msgspec

from statefuse._collections import chunks, grouped
from statefuse.errors import UsageError
from statefuse.log import Backend, Commit, Snapshot, has_topicless, position_before
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import (
    CLAIM,
    DERIVATION,
    ERASURE,
    EVIDENCE,
    LABEL,
    RESOLUTION,
    RETRACTION,
    ErasureBody,
    kind_of,
    kinds_where,
)
from statefuse.stores import BranchStore, all_branches, finish_erasures
from statefuse.upkeep._erasure import not_erased, quarantined
from statefuse.upkeep._selection import targets
from statefuse.values import Progress
from statefuse.writes import Writer, link

_IDS_PER_COMMIT = 100_000
_EVIDENCE_PER_COMMIT = 10_000


class CompactionReport(msgspec.Struct, frozen=True):
    """What a compaction dropped, or with a dry run would.

    Attributes:
        claims: Dead claims that lost their body, and `bytes_dropped` the size of all bodies dropped.
        kept: Dead claims that a receipt, or a live claim's derivation or resolution, still shows; that a
            branch has live; whose labels guard their evidence; or whose subject nothing else names.
        scrubbed: The bodies have left the files. If False, that is done at the next open or sync.
        evidence: The pieces of evidence that were freed, if that was asked for.
    """

    claims: int
    bytes_dropped: int
    kept: int
    scrubbed: bool
    evidence: int = 0


def compact(
    writer: Writer, before: int | None, with_evidence: bool, dry_run: bool, progress: Progress | None
) -> CompactionReport:
    """Drop the bodies of the claims that were dead here before a time."""
    if isinstance(store := writer.log().store, BranchStore):
        raise UsageError("a branch shares its parent's ops; compact the parent")
    log = Snapshot(store, store.head().position)
    bases = [branch.base for branch in all_branches(store)]
    has_erasures = has_topicless(store, ERASURE)
    horizon = log.position if before is None else position_before(store, before)
    ids: list[bytes] = []
    size = kept = 0
    shown: dict[bytes, bool] = {}
    for rows in Snapshot(store, horizon).dead_claims():
        dead = {row.id: len(row.body) for row in rows if row.body}
        for row in rows if bases else ():
            if row.id in dead and any(row.position <= base < row.ended_at for base in bases):
                kept += 1
                del dead[row.id]
        # Evidence is hidden by the labels of the claims that cite it, dead ones too.
        for claim in log.decode(row for row in rows if row.id in dead):
            if claim.header.targets(Role.CITES) and claim.content().labels:
                kept += 1
                del dead[claim.id]
        for entry in log.linking(dead, kinds_where(lambda kind: kind.pins)):
            if entry.id not in shown:
                by_body = kind_of(entry.header.kind).pins == "body"
                shown[entry.id] = entry.body is not None if by_body else _concerns_a_live_claim(log, entry)
            if shown[entry.id]:
                kept += sum(dead.pop(target, None) is not None for _, target in entry.header.links)
        for op_id in dead.keys() - _traceable(log, dead) if has_erasures else ():
            kept += 1
            del dead[op_id]
        ids += dead
        size += sum(dead.values())
        if progress:
            progress(rows[-1].position, horizon)
    held = Snapshot(store, horizon).topicless(lambda kind: kind == EVIDENCE, None)
    evidence = [each.id for each in held if each.body] if with_evidence else []
    if progress and horizon:
        progress(horizon, horizon)
    for start in range(0, 0 if dry_run else len(ids), _IDS_PER_COMMIT):
        with store.transaction():
            store.write(Commit(stripped=ids[start : start + _IDS_PER_COMMIT], scrub=True))
    dropped, freed = set(ids), 0
    for some in chunks(evidence, _EVIDENCE_PER_COMMIT):
        sizes = [
            len(e.body or b"") for e in (_unused(store, some, dropped) if dry_run else _free(writer, some))
        ]
        freed, size = freed + len(sizes), size + sum(sizes)
    if freed and not dry_run:
        finish_erasures(store)
    return CompactionReport(len(ids), size, kept, not dry_run and store.scrub(), freed)


def _traceable(log: Snapshot, claims: Collection[bytes]) -> set[bytes]:
    """Return the dead claims that erasing their subject would still find, through the ops that ended them."""
    enders = not_erased(log, log.linking(claims, (CLAIM, RETRACTION)))
    return targets(enders, Role.REPLACES) | targets(enders, Role.RETRACTS)


def _unused(store: Backend, evidence: list[bytes], dropped: Collection[bytes]) -> list[Entry]:
    """Return the evidence that no op with a body links to, here, on a branch or in a quarantine."""
    used: set[bytes] = set()
    for each in store, *all_branches(store):
        linking = (e for e in Snapshot(each).linking(evidence) if e.live or e.id not in dropped)
        users = (e for e in [*linking, *quarantined(each)] if e.body is not None and e.header.kind != LABEL)
        used.update(target for user in users for _, target in user.header.links)
    return [each for each in Snapshot(store).entries(evidence) if each.body and each.id not in used]


def _free(writer: Writer, evidence: list[bytes]) -> list[Entry]:
    """Erase unused evidence, as peers admit it without its body in no other way."""
    with writer.together() as draft:
        unused = _unused(draft.store, evidence, ())
        homes: dict[bytes, set[str | None]] = {each.id: set() for each in unused}
        for claim in draft.log().linking(homes):
            for cited in homes.keys() & claim.header.targets(Role.CITES):
                homes[cited].add(claim.header.namespace)
        # Apart by who cited it, so that a filtered sync carries no erasure of what it does not follow.
        for some in grouped(unused, lambda each: frozenset(homes[each.id]) or each.id).values():
            draft.add(ERASURE, None, ErasureBody("compacted, as nothing cites it"), link(Role.ERASES, some))
    return unused


def _concerns_a_live_claim(log: Snapshot, entry: Entry) -> bool:
    """Tell whether a resolution names a live claim, or a derivation leads to one at any depth."""
    seen: set[bytes] = set()
    frontier = [entry] if entry.live else []
    while frontier:
        role = Role.QUOTES if entry.header.kind == RESOLUTION else Role.KEEPS
        claims = {target for each in frontier for target in each.header.targets(role)} - seen
        if any(claim.live and claim.body is not None for claim in log.entries(claims)):
            return True
        seen |= claims
        following = log.linking(claims, [DERIVATION]) if role is Role.KEEPS else []
        frontier = [each for each in following if not claims.isdisjoint(each.header.targets(Role.CITES))]
    return False
