"""A replica in figures, and what it holds in quarantine."""

from collections import Counter

import msgspec

from statefuse.log import Backend, Hold, quarantined_batches
from statefuse.materialize import ConflictStatus
from statefuse.ops.kinds import KINDS, PredicateRule
from statefuse.reads._peers import PeerStatus, peer_statuses
from statefuse.reads._state import State
from statefuse.reads._view import IndexView


class Status(msgspec.Struct, frozen=True):
    """A replica in figures.

    Attributes:
        claims: Active claims.
        conflicts: Conflicts that are not resolved.
        unknown_ops: Ops of kinds that this version stores and relays but cannot read.
        quarantined: Ops that arrived and were not admitted.
        peers: The servers, and the peers of background syncs, that this store has been synced with.
    """

    ops: int
    claims: int
    conflicts: int
    digest: str
    ops_by_kind: dict[str, int]
    conflicts_by_status: dict[str, int]
    unknown_ops: int
    quarantined: int
    disputed_rules: list[PredicateRule]
    peers: list[PeerStatus]


class QuarantinedOp(msgspec.Struct, frozen=True):
    """An op that arrived and was not admitted.

    Attributes:
        hold: `invalid` if no copy can be accepted, `untrusted` if the trust file does not allow it,
            `missing` if a better copy is asked for at
            each sync, or `waiting` if only the rest of its batch keeps it out.
        peer: Where it came from.
    """

    op_id: str
    hold: Hold
    reason: str
    peer: str


def quarantined(store: Backend) -> list[QuarantinedOp]:
    """List the quarantine, oldest first."""
    held = {each.op.id: each for _, batch in quarantined_batches(store) for each in batch}
    waiting = sorted(held.keys() - store.positions(held).keys())
    return [
        QuarantinedOp(each.op.op_id, each.hold, each.reason, each.peer)
        for each in map(held.__getitem__, waiting)
    ]


def status_of(view: IndexView) -> Status:
    """Count what a view holds."""
    totals, statuses = view.index.totals(view.log.position)
    statuses += Counter(conflict.status for conflict in view.detected)
    state = State(view)
    return Status(
        totals.position,
        totals.active_claims,
        statuses.total() - statuses[ConflictStatus.RESOLVED],
        state.digest,
        dict(totals.ops_by_kind),
        {status.value: statuses[status] for status in ConflictStatus},
        sum(count for kind, count in totals.ops_by_kind.items() if kind not in KINDS),
        len(quarantined(view.log.store)),
        state.disputed_rules,
        peer_statuses(view.log.store, totals.position),
    )
