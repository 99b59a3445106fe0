"""Who stands behind a claim."""

from collections.abc import Collection
from typing import NamedTuple

from statefuse.materialize import Log
from statefuse.ops import record_of
from statefuse.ops.kinds import Claim, Evidence, Source


class SourceKey(NamedTuple):
    """A source as review counts it: all `Source` records that agree on these three are one.

    A claim that has no source counts for `("replica", None, its replica id)`.
    """

    source_type: str
    system: str | None
    actor_id: str | None

    @property
    def name(self) -> str:
        """The most specific part, to show."""
        return self.actor_id or self.system or self.source_type

    def __str__(self) -> str:
        return "/".join(part or "" for part in self)

    def is_called(self, name: str) -> bool:
        """Tell whether `name` is one of the three parts, or all of them with slashes between."""
        return name in self or name == str(self)


class Origins:
    """The evidence and sources of some claims, read at once."""

    def __init__(self, log: Log, claims: Collection[Claim]) -> None:
        cited = {each for claim in claims for each in claim.evidence_ids}
        found = log.entries(list(map(bytes.fromhex, cited)))
        self._evidence = {r.evidence_id: r for r in map(record_of, found) if isinstance(r, Evidence)}
        named = {each.source_id for each in self._evidence.values() if each.source_id}
        held = log.entries(list(map(bytes.fromhex, named)))
        self._sources = {r.source_id: key_of(r) for r in map(record_of, held) if isinstance(r, Source)}
        self.whole = len(found) + len(held) == len(cited) + len(named)  # Nothing is yet to arrive.

    def evidence(self, claim: Claim) -> list[Evidence]:
        """Return what a claim cites, less any that is erased or has not arrived."""
        return [self._evidence[each] for each in claim.evidence_ids if each in self._evidence]

    def sources(self, claim: Claim) -> list[SourceKey]:
        """Return a claim's distinct sources, or its replica."""
        keys = (self._sources.get(each.source_id or "") for each in self.evidence(claim))
        return list(dict.fromkeys(filter(None, keys))) or [SourceKey("replica", None, claim.replica_id)]


def key_of(source: Source) -> SourceKey:
    """Return what a source record counts as."""
    return SourceKey(source.source_type, source.system, source.actor_id)
