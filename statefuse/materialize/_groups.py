"""Joining a key's active claims into conflicts."""

from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec

from statefuse._collections import grouped
from statefuse.materialize._results import Conflict, ConflictClass, ConflictStatus, conflict_id_of
from statefuse.materialize._spans import Context, Span, clashes, narrow
from statefuse.materialize._verdict import Decision, Verdict
from statefuse.ops import Entry, Outcome, Role, topic_key
from statefuse.ops.kinds import claim_of, resolution_of

_EPISTEMIC_KINDS = frozenset({"fact", "belief"})


class Group(msgspec.Struct, frozen=True, eq=False):
    """A conflict as the fold keeps it. `topic` is its key; a dispute, which has a `reason`, has its first."""

    topic: str
    conflict_id: str
    status: ConflictStatus
    kinds: frozenset[str]
    spans: list[Span]
    resolutions: list[Entry]
    decisions: list[Decision]
    multi_valued: bool
    reason: str | None = None

    def verdict(self, time: int | None, context: Context) -> Verdict:
        """Judge the candidates that apply at `time` (None is all times) and in `context`."""
        return Verdict(narrow(self.spans, time, context), self.decisions, self.multi_valued)

    @property
    def conflict_class(self) -> ConflictClass:
        """Normative as soon as one candidate says what should be."""
        return ConflictClass.EPISTEMIC if self.kinds <= _EPISTEMIC_KINDS else ConflictClass.NORMATIVE

    def conflict(self) -> Conflict:
        """Build the record for a caller."""
        candidates = [claim_of(span.claim) for span in self.spans]
        return Conflict(
            self.conflict_id,
            topic_key(self.topic),
            self.status,
            candidates,
            distinct_values(self.spans),
            [resolution_of(entry) for entry in self.resolutions],
            self.conflict_class,
            next(iter(self.kinds)) if len(self.kinds) == 1 else "mixed",
            self.reason,
        )


def distinct_values(spans: Iterable[Span]) -> list[Any]:
    """Return each value once, as the first of `spans` to have it spells it."""
    return [same[0].claim.content().value for same in grouped(spans, lambda span: span.value).values()]


def identities(claim: Entry) -> list[bytes]:
    """Return the ids by which resolutions and derivations reach a claim: its own, and those it restores."""
    return [claim.id, *claim.header.targets(Role.RESTORES)] if claim.header.links else [claim.id]


def seniority(claim: Entry) -> tuple[bytes, bytes]:
    """Order claims oldest first. One that restores another takes its place."""
    return min(identities(claim)), claim.id


def stand_ins(spans: Iterable[Span]) -> dict[bytes, list[Span]]:
    """Map each claim id to the active claims that stand for it: itself, and those that restore it."""
    result: dict[bytes, list[Span]] = {}
    for span in spans:
        for claim_id in identities(span.claim):
            result.setdefault(claim_id, []).append(span)
    return result


def decision_of(resolution: Entry, active: dict[bytes, list[Span]]) -> Decision:
    """Read a resolution's header against the claims that are active."""
    header = resolution.header
    outcome = Outcome(header.outcome)

    def claims(ids: Iterable[bytes]) -> list[bytes]:
        return [span.claim.id for claim_id in ids for span in active.get(claim_id, ())]

    def keepable(claim_id: bytes) -> list[bytes]:
        # Stand-ins that differ in value were never ranked, so none of them inherits the win.
        spans = active.get(claim_id, ())
        alike = len({span.value for span in spans}) == 1
        return [span.claim.id for span in spans if alike or span.claim.id == claim_id]

    keeps, rejects = header.targets(Role.KEEPS), header.targets(Role.REJECTS)
    candidates = header.targets(Role.QUOTES) + keeps + rejects
    if outcome not in (Outcome.SELECT, Outcome.MERGE):
        keeps, rejects = candidates if outcome is Outcome.PRESERVE else [], []
    rejected = frozenset(claims(rejects))
    kept = dict.fromkeys(each for claim_id in keeps for each in keepable(claim_id) if each not in rejected)
    return Decision(
        outcome, frozenset(claims(candidates)), {each: i for i, each in enumerate(kept)}, rejected
    )


def find_groups(
    topic: str,
    spans: Sequence[Span],
    resolutions: Sequence[Entry],
    multi_valued: bool,
    fallen: Collection[bytes] = (),
) -> list[Group]:
    """Return the conflicts among a key's active claims, by their oldest candidate.

    The `fallen` claims count as rejected by a resolution that has lapsed.
    """
    active = stand_ins(spans) if resolutions else {}
    decided = [(entry, decision) for entry in resolutions if (decision := decision_of(entry, active)).named]
    joins: list[Iterable[bytes]] = [decision.named for _, decision in decided]
    if not multi_valued:
        joins += ((one.claim.id, other.claim.id) for one, other in clashes(spans, spans))
    root = _components(joins)
    decided_by_root = grouped(decided, lambda pair: root(min(pair[1].named)))
    groups = []
    for leader, members in grouped(spans, lambda span: root(span.claim.id)).items():
        pairs = decided_by_root.get(leader, [])
        decisions = [decision for _, decision in pairs]
        if fallen and (ids := frozenset(span.claim.id for span in members if span.claim.id in fallen)):
            decisions.append(Decision(Outcome.SELECT, ids, {}, ids))
        if status := _status(members, decisions, multi_valued):
            conflict_id = conflict_id_of(span.claim.id for span in members)
            kinds = frozenset(span.claim.content().kind for span in members)
            named = [entry for entry, _ in pairs]
            groups.append(Group(topic, conflict_id, status, kinds, members, named, decisions, multi_valued))
    return groups


def _status(spans: list[Span], decisions: list[Decision], multi_valued: bool) -> ConflictStatus | None:
    if not decisions:  # Only a clash can have joined them.
        return ConflictStatus.OPEN if len(spans) > 1 else None
    verdict = Verdict(spans, decisions, multi_valued)
    if not verdict.is_conflict():
        return None
    if verdict.is_settled():
        return ConflictStatus.RESOLVED
    if verdict.is_contested():
        return ConflictStatus.CONTESTED
    if any(each.outcome is Outcome.ABSTAIN and len(each.named) == len(spans) for each in decisions):
        return ConflictStatus.DEFERRED
    return ConflictStatus.REOPENED


def _components(joins: Iterable[Iterable[bytes]]) -> Callable[[bytes], bytes]:
    """Return a function that gives one leader for all the ids that `joins` connect."""
    parent: dict[bytes, bytes] = {}

    def root(node: bytes) -> bytes:
        while (above := parent.get(node, node)) != node:
            parent[node] = node = parent.get(above, above)
        return node

    for first, *rest in joins:
        for other in rest:
            parent[root(other)] = root(first)
    return root


by_id = attrgetter("id")
