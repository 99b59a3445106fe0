"""Dropping the bodies of dead claims."""

import msgspec

from statefuse.errors import UsageError
from statefuse.ops._codec import Entry
from statefuse.ops._header import CLAIM, DERIVATION, RECEIPT, RESOLUTION, Role
from statefuse.stores._backend import Backend
from statefuse.stores._branch_store import BranchStore, branch_records
from statefuse.stores._rows import Commit
from statefuse.stores._snapshot import Snapshot, position_before, row_chunks
from statefuse.sync._receiver import Progress

_IDS_PER_COMMIT = 100_000


class CompactionReport(msgspec.Struct, frozen=True):
    """What a compaction dropped, or with a dry run would.

    Attributes:
        claims: Dead claims that lost their body, and `bytes_dropped` the size of those bodies.
        kept: Dead claims that a receipt, or a live claim's derivation or resolution, still shows; that a
            branch has live; or whose labels guard their evidence.
        scrubbed: The space has been given back. If False, that is done at the next open or sync.
    """

    claims: int
    bytes_dropped: int
    kept: int
    scrubbed: bool


def compact(store: Backend, before: int | None, dry_run: bool, progress: Progress | None) -> CompactionReport:
    """Drop the bodies of the claims that were dead here before a time."""
    if isinstance(store, BranchStore):
        raise UsageError("a branch shares its parent's ops; compact the parent")
    log = Snapshot(store, store.head().position)
    bases = [record.base for record in branch_records(store)]
    horizon = log.position if before is None else position_before(store, before)
    ids: list[bytes] = []
    size = kept = 0
    shown: dict[bytes, bool] = {}
    for rows in row_chunks(store, 0, horizon):
        dead = {
            row.id: len(row.body)
            for row in rows
            if row.kind == CLAIM and row.ended_at <= horizon and row.body
        }
        for row in rows if bases else ():
            if row.id in dead and any(row.position <= base < row.ended_at for base in bases):
                kept += 1
                del dead[row.id]
        # Evidence is hidden by the labels of the claims that cite it, dead ones too.
        for claim in log.decode(row for row in rows if row.id in dead):
            if claim.header.targets(Role.CITES) and claim.content().labels:
                kept += 1
                del dead[claim.id]
        for entry in log.linking(dead, (DERIVATION, RESOLUTION, RECEIPT)):
            if entry.id not in shown:
                is_receipt = entry.header.kind == RECEIPT
                shown[entry.id] = entry.body is not None if is_receipt else _concerns_a_live_claim(log, entry)
            if shown[entry.id]:
                kept += sum(dead.pop(target, None) is not None for _, target in entry.header.links)
        ids += dead
        size += sum(dead.values())
        if progress:
            progress(rows[-1].position, horizon)
    for start in range(0, 0 if dry_run else len(ids), _IDS_PER_COMMIT):
        with store.transaction():
            store.write(Commit(stripped=ids[start : start + _IDS_PER_COMMIT], scrub=True))
    return CompactionReport(len(ids), size, kept, not dry_run and store.scrub())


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
