"""A conflict laid out for whoever judges it: its sides, and who is behind each."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import msgspec

from statefuse._collections import grouped
from statefuse.log import Snapshot, by_weight
from statefuse.materialize import Conflict, ConflictClass, Rules, is_dispute
from statefuse.memory import Memory
from statefuse.ops import key_topic
from statefuse.ops.kinds import Claim, Evidence
from statefuse.reads import Origins, SourceKey
from statefuse.session import session_of
from statefuse.values import canonical

_CLAIMS_PER_READ = 5_000


class Side(msgspec.Struct, frozen=True):
    """The candidates that have one value, as the predicate's rule compares it.

    Attributes:
        value: As the oldest of them spells it.
        sources: The distinct sources behind them.
        readable: False if the rule cannot parse the value, such as `n/a` where a time belongs.
    """

    value: Any
    claims: list[Claim]
    sources: list[SourceKey]
    readable: bool


class Case(msgspec.Struct, frozen=True):
    """What a resolver is given.

    Attributes:
        sides: In the order of their oldest claims. In a detector's conflict, each claim is a side, and
            in a dispute across keys each value of each key.
        evidence, sources: Those of each candidate, by its claim id.
    """

    conflict: Conflict
    sides: list[Side]
    evidence: dict[str, list[Evidence]]
    sources: dict[str, list[SourceKey]]


def cases_of(memory: Memory, conflicts: Iterable[Conflict]) -> Iterator[Case]:
    """Lay out conflicts, in order, reading for many at a time."""
    with session_of(memory).view() as view:
        for case, _ in read_cases(view.log, view.rules, conflicts):
            if view.screen.applies:
                shown = {claim_id: view.screen.evidence(each) for claim_id, each in case.evidence.items()}
                case = msgspec.structs.replace(case, evidence=shown)
            yield case


def read_cases(log: Snapshot, rules: Rules, conflicts: Iterable[Conflict]) -> Iterator[tuple[Case, bool]]:
    """Yield each case, and False if evidence or a source of it may be yet to arrive."""
    for some in by_weight(((each, len(each.candidates)) for each in conflicts), _CLAIMS_PER_READ):
        origins = Origins(log, [claim for conflict in some for claim in conflict.candidates])
        yield from ((_case(conflict, origins, rules), origins.whole) for conflict in some)


def _case(conflict: Conflict, origins: Origins, rules: Rules) -> Case:
    sources = {claim.claim_id: origins.sources(claim) for claim in conflict.candidates}
    rule = rules.find(conflict.key.namespace, conflict.key.predicate)
    detected = conflict.conflict_class is ConflictClass.EXECUTION
    compared: dict[Hashable, Hashable] = {}

    def side_of(claim: Claim) -> Hashable:
        if is_dispute(conflict):
            own = rules.find(claim.key.namespace, claim.key.predicate)
            return rules.home(key_topic(*claim.key)), own.comparable(claim.value)
        if (spelling := canonical(claim.value)) not in compared:
            compared[spelling] = rule.comparable(claim.value)
        return claim.claim_id if detected else compared[spelling]

    sides = [
        Side(
            claims[0].value,
            claims,
            list(dict.fromkeys(source for claim in claims for source in sources[claim.claim_id])),
            detected or rule.parse is None or value != canonical(claims[0].value),
        )
        for value, claims in grouped(conflict.candidates, side_of).items()
    ]
    return Case(conflict, sides, {c.claim_id: origins.evidence(c) for c in conflict.candidates}, sources)
