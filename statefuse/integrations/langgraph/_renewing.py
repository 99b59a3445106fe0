"""Restarting the time to live of items that are read."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from statefuse.errors import AccessError, ValidationError
from statefuse.integrations._keyed import Held
from statefuse.integrations.langgraph._items import TTL, UPDATED_AT
from statefuse.log import is_read_only
from statefuse.memory import Memory
from statefuse.ops import key_topic
from statefuse.ops.kinds import Claim
from statefuse.session import session_of
from statefuse.values import duration_micros, to_optional_micros
from statefuse.writes import update_claim

_DUE_AFTER = 0.1  # Of the time to live. A renewal is an op, so not every read makes one.


def lifetime(minutes: object) -> int:
    """Return LangGraph's `ttl` in microseconds."""
    if isinstance(minutes, int | float) and not isinstance(minutes, bool):
        with suppress(ValidationError):
            return duration_micros(60 * minutes, "ttl")
    raise ValidationError("ttl", "must be a number of minutes, more than 0 and at most 1,000 years")


def renew(memory: Memory, read: Iterable[Held]) -> None:
    """Write this replica's own claims again with a later end, unless they are disputed or have changed."""
    session = session_of(memory)
    own = (c for part in read if not part.disputed for c in part.claims if c.replica_id == memory.replica_id)
    due = {
        claim: end for claim in own if TTL in claim.metadata and (end := _new_end(claim, session.clock.now()))
    }
    if not due or is_read_only(memory.store):
        return
    with suppress(AccessError), session.transaction() as draft:  # A caller may only be allowed to read.
        for claim, end in due.items():
            fold = draft.fold(key_topic(*claim.key))
            for span in fold.spans if not fold.groups else ():
                if span.claim.id.hex() == claim.claim_id:
                    metadata = {UPDATED_AT: claim.recorded_at.isoformat(), **claim.metadata}
                    body = replace(span.claim.content(), valid_until=end, metadata=metadata)
                    update_claim(draft, claim.key.namespace, body, claim.evidence_ids, [claim.claim_id], None)


def _new_end(claim: Claim, now: int) -> int | None:
    with suppress(ValidationError):  # Metadata from elsewhere may hold anything.
        end, ttl = to_optional_micros(claim.validity.valid_until, "ttl"), lifetime(claim.metadata[TTL])
        if end is not None and now + ttl - end >= _DUE_AFTER * ttl:
            return now + ttl
    return None
