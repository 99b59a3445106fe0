"""Weaveflow's `Memory`, as the claims of one subject."""

from heapq import nlargest
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.errors import FormatError, ValidationError
from statefuse.formats import name_for
from statefuse.integrations._keyed import RAISE, Held, KeyedMemory, Put, text_of
from statefuse.integrations.weaveflow._hop import LAYOUT, LAYOUT_FIELD, current_hop
from statefuse.memory import Memory
from statefuse.review import Resolver
from statefuse.values import clean_name, glimpse

with needing("weaveflow"):
    from weaveflow.memory.base import Memory as WeaveflowMemory
    from weaveflow.memory.base import MemoryRecord


class StateFuseMemory(WeaveflowMemory):
    """A memory for Weaveflow agents. A key is a predicate of `subject`, and its value is a claim.

    Args:
        on_conflict: What reading a key in dispute does. `raise` raises `ConflictError`; it is the default
            as an agent would take anything returned for the value. `mark` returns a dict with every
            candidate. A resolver, or its name, picks for that read.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica. A denied
            key is absent, a redacted one reads as `[redacted]`, and changing either raises `AccessError`.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = "weaveflow",
        subject: str = "memory",
        on_conflict: str | Resolver = RAISE,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._claims = KeyedMemory(memory, namespace, on_conflict, policy=policy, caller=caller)
        self._subject = clean_name(subject, "subject")

    def remember(self, key: str, value: Any) -> None:
        """Set a key to a JSON value, durably. In a dispute, only this replica's side changes."""
        predicate, hop = name_for(key, "key"), current_hop.get()
        before = self._claims.peek(self._subject, predicate) if hop else None
        (claim_id,) = self._claims.write([Put(self._subject, predicate, value, {LAYOUT_FIELD: LAYOUT})])
        earlier = {claim.claim_id for claim in before.claims} if before else set()
        if hop and claim_id:
            hop.remembered.add(claim_id)
            hop.overwritten.update(earlier)

    def recall(self, key: str, default: Any = None) -> Any:
        """Return a key's value, or `default` if it has none."""
        held = self._claims.peek(self._subject, name_for(key, "key"))
        return default if held is None else self._value(held)

    def recent(self, limit: int) -> tuple[MemoryRecord, ...]:
        """Return the `limit` keys that changed last, newest last. All replicas agree on the order."""
        if type(limit) is not int or limit < 0:
            raise ValidationError("limit", f"must be a whole number, 0 or more, not {glimpse(limit)}")
        newest = nlargest(limit, self._claims.scan(self._subject), key=_last_change)
        return tuple(MemoryRecord(text_of(held.key.predicate), self._value(held)) for held in newest[::-1])

    def _value(self, held: Held) -> Any:
        for claim in held.claims:
            if type(layout := claim.metadata.get(LAYOUT_FIELD)) is int and layout > LAYOUT:
                raise FormatError(f"{held.key} is in Weaveflow layout {layout}; upgrade statefuse to read it")
        held = self._claims.handed(held)
        if hop := current_hop.get():
            hop.recalled.update(
                each.claim_id for each in (held.claims if held.disputed else held.claims[-1:])
            )
        return held.value


def _last_change(held: Held) -> str:
    # An id starts with its author's time, and does not depend on when the op arrived here.
    return max(claim.claim_id for claim in held.claims)
