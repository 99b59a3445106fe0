"""Resolutions: decisions on conflicts."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from statefuse.ops._header import Outcome, Role
from statefuse.ops.kinds._kind import Body, StoredOp, because, linked, listed
from statefuse.values import to_datetime
from statefuse.wording import brief

RESOLUTION = "resolution"


class ResolutionBody(Body, frozen=True):
    """Who decided a conflict and why. The decision itself is in the header."""

    conflict_id: str = field(name="c")
    reason: str = field(name="r", default="")
    actor_id: str | None = field(name="a", default=None)
    selected: tuple[str, ...] = field(name="s", default=())
    metadata: dict[str, Any] | None = field(name="m", default=None)


class Resolution(msgspec.Struct, frozen=True):
    """A decision on a conflict, as `Memory.resolve` records it.

    Attributes:
        kept, rejected: The ids of the candidates that stand, the preferred first, and of those that do not.
        replaces: The ids of the earlier resolutions that it overrules.
        reason: None once the op is erased.
    """

    resolution_id: str
    outcome: Outcome
    candidate_ids: list[str]
    kept: list[str]
    rejected: list[str]
    replaces: list[str]
    reason: str | None
    actor_id: str | None
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime


def resolution_of(op: StoredOp) -> Resolution:
    """Return the record of a resolution, whose decision outlives its body."""
    body: ResolutionBody | None = None if op.body is None else op.content()
    return Resolution(
        op.id.hex(),
        Outcome(op.header.outcome),
        linked(op, Role.QUOTES),
        linked(op, Role.QUOTES if op.header.outcome == Outcome.PRESERVE else Role.KEEPS),
        linked(op, Role.REJECTS),
        linked(op, Role.REPLACES),
        body.reason if body else None,
        body.actor_id if body else None,
        (body.metadata or {}) if body else {},
        op.header.replica_id,
        to_datetime(op.header.time),
    )


def show_resolution(resolution: Resolution) -> list[str]:
    outcome, *rest = decision_lines(resolution)
    return [f"resolution: {outcome}", *rest]


def decision_lines(resolution: Resolution) -> list[str]:
    """Say what a resolution decided, who did, and why."""
    actor = f" by {resolution.actor_id}" if resolution.actor_id else ""
    if isinstance(reviewer := resolution.metadata.get("reviewer"), str):
        actor += f", for {brief(reviewer)}"
    if isinstance(resolver := resolution.metadata.get("resolver"), str):
        actor = f" by the resolver {brief(resolver)}" + (actor and f", applied{actor}")
    return [
        f"{resolution.outcome.value}{actor}",
        *listed("keeps", resolution.kept),
        *listed("rejects", resolution.rejected),
        *because(resolution.reason),
    ]
