"""Choosing the claims that a retention period lets go."""

from statefuse._collections import chunks
from statefuse.log import Snapshot, position_before, row_chunks
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import CLAIM, DISPUTE, kind_of
from statefuse.stores import all_branches
from statefuse.upkeep._erasure import not_erased
from statefuse.values import Progress


def past_retention(log: Snapshot, before: int, namespace: str | None, progress: Progress | None) -> list[str]:
    """Return the ids of the claims that had expired, or been replaced or retracted here, before a time.

    It spares one that a branch has live, and one that is tied to a claim that stays.
    """
    horizon, bases = position_before(log.store, before), [each.base for each in all_branches(log.store)]
    due: set[bytes] = set()
    ties: list[set[bytes]] = []
    for rows in row_chunks(log.store, 0, log.position):
        dead = {
            row.id
            for row in rows
            if row.ended_at <= horizon and not any(row.position <= base < row.ended_at for base in bases)
        }
        ops = [
            op for op in log.decode(rows) if op.header.namespace and namespace in (None, op.header.namespace)
        ]
        old = (op for op in ops if op.header.kind == CLAIM and (op.id in dead or _expired(op, before)))
        due.update(op.id for op in not_erased(log, old))
        ties += filter(None, map(_tied_by, ops))
        if progress:
            progress(rows[-1].position, log.position)
    others = (op for some in chunks(set().union(*ties) - due) for op in not_erased(log, log.entries(some)))
    staying = {op.id for op in others if op.header.kind == CLAIM}
    while staying := due & set().union(*(tie for tie in ties if not tie.isdisjoint(staying))):
        due -= staying
    return sorted(map(bytes.hex, due))


def _expired(claim: Entry, before: int) -> bool:
    return claim.body is not None and (end := claim.content().valid_until) is not None and end <= before


def _tied_by(op: Entry) -> set[bytes]:
    """Return the claims that go together or not at all: a claim and its copies, or those of one decision."""
    quoted = {*op.header.targets(Role.QUOTES), *op.header.targets(Role.RESTORES)}
    if op.header.kind == CLAIM:
        return quoted and quoted | {op.id}
    is_decision = op.header.kind == DISPUTE or kind_of(op.header.kind).pins == "in_use"
    return quoted if op.live and is_decision else set()
