"""What a key or a token may write. One rule serves both."""

from collections.abc import Callable, Collection

import msgspec

from statefuse.ops import Header, Role
from statefuse.ops.kinds import kind_of

# Some namespaces, or None for all.
Scope = frozenset[str] | None
NOWHERE: Scope = frozenset()

# Returns the namespaces whose ops cite some sources or evidence.
Homes = Callable[[Collection[bytes]], set[str]]


def covers(scope: Scope, namespace: str) -> bool:
    """Tell whether a namespace is in a scope."""
    return scope is None or namespace in scope


class Grant(msgspec.Struct, frozen=True):
    """Where each right holds, and under which replica ids (None for any)."""

    write: Scope
    resolve: Scope
    erase: Scope
    replica_ids: Scope

    def refusal(self, header: Header, homes: Homes) -> str | None:
        """Return what an op does that is not granted, or None."""
        if not covers(self.replica_ids, header.replica_id):
            return f"may not write as {header.replica_id!r}"
        right = kind_of(header.kind).right
        scope: Scope = getattr(self, right)
        if header.namespace is not None:
            return None if covers(scope, header.namespace) else f"may not {right} in {header.namespace!r}"
        if scope == NOWHERE:
            return f"may not {right}"
        if scope is not None and right == "erase" and not homes(header.targets(Role.ERASES)) <= scope:
            return "may not erase evidence that other namespaces cite"
        return None
