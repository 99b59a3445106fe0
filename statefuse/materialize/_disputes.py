"""Conflicts across keys.

A dispute is judged like a key of its own whose values are the dispute's sides. Each key and each dispute
is first judged alone, and then again without the claims that one of the others has ruled out. So a
decision whose winner lost elsewhere lapses, and no key is left empty in silence.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache

from msgspec.structs import replace

from statefuse._collections import grouped
from statefuse.materialize._groups import Group, by_id, find_groups, identities, seniority, stand_ins
from statefuse.materialize._key import KeyFold
from statefuse.materialize._log import Log
from statefuse.materialize._results import ConflictStatus, conflict_id_of
from statefuse.materialize._spans import EVERYWHERE, Span
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import CLAIM, DISPUTE, RESOLUTION

DISPUTED = "dispute"  # What tells these conflicts' ids from those of a key's own.


def conditions(op: Entry) -> list[bytes]:
    """Return the aliases or disputes under which an op was written, and without which it does not hold."""
    return op.header.targets(Role.UNDER) if op.header.format > 1 else []


def whole_disputes(log: Log, ops: Collection[Entry]) -> list[Entry]:
    """Return the disputes that some ops are or decide, each with all its resolutions, live or not."""
    ids = {each for op in ops for each in (identities(op) if op.header.kind == DISPUTE else conditions(op))}
    disputes = [op for op in log.entries(ids) + log.linking(ids, [DISPUTE]) if op.header.kind == DISPUTE]
    decided = log.linking({each for op in disputes for each in identities(op)}, [RESOLUTION])
    return sorted({op.id: op for op in disputes + decided if op.header.format > 1}.values(), key=by_id)


def disputed_topics(log: Log, ops: Iterable[Entry]) -> set[str]:
    """Return the keys of the claims that some disputes and their resolutions name."""
    named = {(op.header.namespace, target) for op in ops for target in op.header.targets(Role.QUOTES)}
    ids = {target for _, target in named}
    return {
        claim.topic
        for claim in log.entries(ids) + log.linking(ids, [CLAIM])
        if claim.topic
        and claim.header.kind == CLAIM
        and any((claim.header.namespace, each) in named for each in identities(claim))
    }


def side_of(span: Span, home: str) -> Span:
    """Return a claim's span as a dispute sees it: claims agree only on one key and one value."""
    return Span(span.claim, (home, span.value), span.context, span.start, span.end)


def across_keys(folds: Mapping[str, KeyFold], wanted: Iterable[str]) -> dict[str, KeyFold]:
    """Add disputes to the keys in `wanted`. `folds` has every key within two disputes of those."""
    disputes = _disputes(folds)
    losers = {home: _losers(fold.groups) for home, fold in folds.items()}
    losers_of = {dispute: _losers(dispute.judged(set(), set())) for dispute in disputes}
    by_key: dict[str, list[_Dispute]] = {}
    for dispute in disputes:
        for home in dispute.homes:
            by_key.setdefault(home, []).append(dispute)

    def out_on(homes: Iterable[str]) -> set[bytes]:
        return set().union(*(losers[h].union(*(losers_of[d] for d in by_key.get(h, ()))) for h in homes))

    @cache
    def shared(dispute: _Dispute) -> list[Group]:
        return dispute.judged(out_on(dispute.homes) - losers_of[dispute], losers_of[dispute])

    result = {}
    for home in wanted:
        fold, out = folds[home], out_on([home]) - losers[home]
        ids = {span.claim.id for span in fold.spans}
        own = fold.groups
        if out & ids:
            left = [span for span in fold.spans if span.claim.id not in out]
            own = find_groups(home, left, fold.resolutions, fold.multi_valued, losers[home])
        groups = (group for dispute in by_key.get(home, ()) for group in shared(dispute))
        ours = (group for group in groups if any(span.claim.id in ids for span in group.spans))
        alike = grouped(ours, lambda group: group.conflict_id).values()
        result[home] = replace(fold, groups=[*own, *map(_as_one, alike)])
    return result


def _as_one(groups: list[Group]) -> Group:
    """Disputes that come down to the same candidates are one conflict, which is settled once all are."""
    resolutions = {op.id: op for group in groups for op in group.resolutions}
    first = min(groups, key=lambda group: group.status is ConflictStatus.RESOLVED)
    return replace(first, resolutions=sorted(resolutions.values(), key=by_id))


class _Dispute:
    """The active claims that one or more dispute ops set against each other."""

    def __init__(
        self, spans: list[Span], ops: list[Entry], resolutions: list[Entry], homes: dict[bytes, str]
    ):
        self._spans, self._ops, self._resolutions, self._homes = spans, ops, resolutions, homes
        self.homes = {homes[span.claim.id] for span in spans}

    def judged(self, without: set[bytes], losers: set[bytes]) -> list[Group]:
        spans = [span for span in self._spans if span.claim.id not in without]
        fallen = losers if len(spans) < len(self._spans) else ()
        reason = next((op.content().reason for op in self._ops if op.body is not None), "")
        return [
            replace(
                group,
                topic=min(self._homes[span.claim.id] for span in group.spans),
                conflict_id=conflict_id_of((span.claim.id for span in group.spans), DISPUTED),
                reason=reason,
            )
            for group in find_groups("", spans, self._resolutions, False, fallen)
        ]


def _disputes(folds: Mapping[str, KeyFold]) -> list[_Dispute]:
    homes = {span.claim.id: home for home, fold in folds.items() for span in fold.spans}
    sides = [side_of(span, home) for home, fold in folds.items() for span in fold.spans]
    by_side, active = grouped(sides, lambda span: span.value), stand_ins(sides)
    ops = sorted({op.id: op for fold in folds.values() for op in fold.disputes}.values(), key=by_id)
    decided: dict[bytes, list[Entry]] = {}
    for resolution in (op for op in ops if op.header.kind == RESOLUTION):
        for dispute_id in conditions(resolution):
            decided.setdefault(dispute_id, []).append(resolution)

    def resolutions(disputes: Iterable[Entry]) -> list[Entry]:
        found = {r.id: r for op in disputes for each in identities(op) for r in decided.get(each, ())}
        return sorted(found.values(), key=by_id)

    def claims(op: Entry) -> frozenset[Span]:
        # All that its resolutions name are sides too, and whatever agrees with a side is on it.
        quoted = (each for one in (op, *resolutions([op])) for each in one.header.targets(Role.QUOTES))
        named = (span for each in quoted for span in active.get(each, ()))
        ours = (span for span in named if span.claim.header.namespace == op.header.namespace)
        return frozenset(same for span in ours for same in by_side[span.value])

    alike = grouped((op for op in ops if op.header.kind == DISPUTE), claims)
    return [
        _Dispute(sorted(spans, key=lambda span: seniority(span.claim)), same, resolutions(same), homes)
        for spans, same in alike.items()
    ]


def _losers(groups: Iterable[Group]) -> set[bytes]:
    """Return the claims that a settled conflict leaves standing nowhere."""
    settled = (group for group in groups if group.status is ConflictStatus.RESOLVED)
    return set().union(*(group.verdict(None, EVERYWHERE).losers() for group in settled))
