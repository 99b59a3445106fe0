"""Holding an erasure to the rights and namespaces of whoever asks for it."""

from msgspec.structs import replace

from statefuse.log import Snapshot, homes_of
from statefuse.ops import hash_idempotency_key
from statefuse.reads import no_such_op
from statefuse.session import Session
from statefuse.upkeep._erasure import ErasureReport, erase
from statefuse.upkeep._selection import Ops, Selection


def erase_as(
    session: Session, selection: Selection, reason: object, dry_run: bool, key: str | None
) -> ErasureReport:
    """Erase as much of a selection as a session may."""
    caller = session.caller
    caller.require("erase", selection.namespace)
    named = set() if caller.is_owner else set(map(bytes.fromhex, selection.claim_ids))
    if unknown := named - caller.known(named):
        raise no_such_op("claim_ids", min(unknown))
    if key is not None:
        hash_idempotency_key(key)  # An empty one would pass once it is wrapped.
        key = caller.scoped(key, selection.namespace)

    def find(log: Snapshot) -> Ops:
        """Leave out what the caller cannot see, and what other namespaces cite."""
        selected = selection.find(log)
        if caller.access is None or (names := caller.namespaces) is None:
            return selected
        known = caller.access.known(log.store, selected)
        return {
            op_id: entry
            for op_id, entry in selected.items()
            if op_id in known and (entry.header.namespace or homes_of(log.store, [op_id]) <= names)
        }

    writer = session.writer.under(None)  # The retractions that an erasure brings need no further right.
    permitted = replace(selection, find=find)
    return erase(writer, permitted, reason, dry_run, key, session.clock.now(), caller.namespaces)
