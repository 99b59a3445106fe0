"""Holding pushed ops to the rights of the token that brings them."""

from collections.abc import Sequence
from functools import partial

from statefuse.errors import CorruptionError, FormatError
from statefuse.log import Backend, homes_of
from statefuse.ops import Header, Op, Role, authenticate
from statefuse.sync._access import Access
from statefuse.trust import Grant


class PushCheck:
    """The check of one push. `supplied` collects the sources and evidence whose content came with it."""

    def __init__(self, store: Backend, access: Access) -> None:
        self._store = store
        self._access = access
        self._grant = access.grant()
        self._passed: set[bytes] = set()
        self.supplied: set[bytes] = set()

    def refusal(self, unit: Sequence[Op]) -> str | None:
        """Return why the token may not push a unit, or None."""
        if self._grant == Grant(None, None, None, None):
            return None
        try:
            headers = {op.id: header for op in unit if (header := _header(op))}
        except FormatError:  # After an upgrade they would leave the quarantine with no token to ask.
            return "may not push ops that the server cannot read"
        held = self._store.positions(headers)
        new = [header for op_id, header in headers.items() if op_id not in held]
        homes = partial(homes_of, self._store)
        if refusal := next(filter(None, (self._grant.refusal(header, homes) for header in new)), None):
            return refusal
        if (namespaces := self._access.namespaces) is None:
            return None

        shared = {op.id: op for op in unit if op.id in headers and headers[op.id].namespace is None}
        whole = {op_id for op_id, op in shared.items() if op.body is not None and _is_intact(op)}
        # Erased evidence has no content to show. It passes unless this store has that content.
        bare = shared.keys() - whole - {op.id for op in self._store.ops(shared) if op.body is not None}
        passed = whole | bare | {op_id for op_id, header in headers.items() if header.namespace in namespaces}
        # Held evidence counts too, as citing it would show its source, which the token must have as well.
        linking = new + [headers[op_id] for op_id in shared.keys() & held.keys()]
        reached = {target for header in linking for target in _reach(header)} - passed - self._passed
        if reached - self._access.known(self._store, reached):
            return "may not cite or erase ops that it cannot see"
        self._passed |= passed
        self.supplied |= whole
        return None


def _header(op: Op) -> Header | None:
    try:
        return authenticate(op.id, op.header, None)
    except CorruptionError:  # It cannot be admitted. A better copy is checked when it comes.
        return None


def _is_intact(op: Op) -> bool:
    try:
        return bool(authenticate(op.id, op.header, op.body))
    except CorruptionError:
        return False


def _reach(header: Header) -> list[bytes]:
    """Return the targets of the links that have an effect outside the op's own namespace."""
    return header.targets(Role.CITES) + (header.targets(Role.ERASES) if header.namespace is None else [])
