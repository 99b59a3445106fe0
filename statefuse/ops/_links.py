"""Which links silence what. It depends on headers alone, as they outlive bodies."""

from statefuse.ops._header import Header, Outcome, Role
from statefuse.ops.kinds import ERASURE, kind_of


def ends(op: Header, role: int, target: Header) -> bool:
    """Tell whether a link from `op` replaces or retracts `target`, for good."""
    if op.namespace != target.namespace:
        return False
    if role == Role.RETRACTS:
        return op.kind == kind_of(target.kind).retracted_by
    if role != Role.REPLACES or op.kind != target.kind or not kind_of(op.kind).replaceable:
        return False
    return op.outcome != Outcome.ABSTAIN or target.outcome == Outcome.ABSTAIN


def erases(op: Header, role: int, target: Header) -> bool:
    """Tell whether a link from `op`, to `target` or to an op that `target` quotes, erases `target`."""
    return role == Role.ERASES and op.kind == ERASURE and op.namespace == target.namespace
