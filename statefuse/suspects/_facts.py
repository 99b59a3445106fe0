"""What stands on a key, cut down to what finding suspects needs."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from statefuse._collections import chunks, grouped
from statefuse.log import Snapshot
from statefuse.materialize import EVERYWHERE, PARSERS, Context, KeyFold, Span, agree, identities
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import CLAIM, DISMISSAL, DISPUTE, RETRACTION, claim_of
from statefuse.reads import Origins
from statefuse.session import ReadView

_MAX_CLAIMS = 20  # Of one value.
_MAX_EDITS = 20
_AMOUNT = re.compile(r"\W?\d[\d.,]* ?(%|[a-z]{1,3})?")


class Fact(NamedTuple):
    """One value that stands on a key, in one context and interval.

    Attributes:
        claims: Those that give it, oldest first. The first speaks for all.
        decided: The disputes and dismissals that name one of them.
        withdrawn: Its claims that edit one which another writer retracted.
    """

    topic: str
    claims: tuple[bytes, ...]
    value: Any
    sources: frozenset[Hashable]
    context: Context
    start: int
    end: int
    decided: tuple[bytes, ...]
    withdrawn: tuple[bytes, ...]

    def reading(self) -> Any:
        """Return what the value reads as under `auto`: a kind, and something to compare."""
        return PARSERS["auto"](self.value)

    def shape(self) -> str:
        """Return the sort of value that it is, loosely: 20% and $20 are numbers."""
        kind, *parsed = self.reading()
        if kind == "money" or (kind == "text" and _AMOUNT.fullmatch(parsed[0])):
            return "number"
        return "date" if kind == "datetime" else str(kind)

    def may_clash(self, other: "Fact") -> bool:
        """Tell whether two facts apply together, and no reviewer has spoken on the pair."""
        overlap = self.start < other.end and other.start < self.end and agree(self.context, other.context)
        return overlap and not set(self.decided).intersection(other.decided)


def read_facts(view: ReadView, topics: Iterable[str]) -> Iterator[tuple[str, list[Fact]]]:
    """Yield the facts of each of some keys."""
    interned: dict[frozenset[Hashable], frozenset[Hashable]] = {}
    for some in chunks(topics):
        values = [_by_value(fold) for fold in view.folds(some)]
        claims = [span.claim for of_key in values for spans in of_key for span in spans]
        sources, decided = _sources(view.log, claims), _decisions(view.log, claims)
        withdrawn = _withdrawn(view.log, [each for each in claims if each.header.links])
        for topic, of_key in zip(some, values, strict=True):
            facts = []
            for spans in of_key:
                first, ids = spans[0], tuple([span.claim.id for span in spans])
                who = frozenset([source for each in ids for source in sources[each]])
                said = tuple([op.id for each in ids for op in decided.get(each, ())]) if decided else ()
                edits = tuple(
                    [
                        each
                        for each in ids
                        if each in withdrawn and not any(map(_is_alone, decided.get(each, ())))
                    ]
                )
                where = first.context, first.start, first.end
                value = first.claim.content().value
                facts.append(Fact(topic, ids, value, interned.setdefault(who, who), *where, said, edits))
            yield topic, facts


def standing(fold: KeyFold) -> list[Span]:
    """Return a key's claims that stand somewhere, each whole, oldest first."""
    if not fold.groups:
        return fold.spans
    ids = {span.claim.id for span in fold.play(None, EVERYWHERE).standing}
    return [span for span in fold.spans if span.claim.id in ids]


def _by_value(fold: KeyFold) -> list[list[Span]]:
    if len(spans := standing(fold)) == 1:
        return [spans]
    alike = grouped(spans, lambda span: (span.value, span.context, span.start, span.end))
    return [each[:_MAX_CLAIMS] for each in alike.values()]


def _sources(log: Snapshot, claims: list[Entry]) -> dict[bytes, list[Any]]:
    citing = {claim.id: claim_of(claim) for claim in claims if claim.header.links}
    origins = Origins(log, citing.values())
    return {
        claim.id: origins.sources(citing[claim.id])
        if claim.id in citing
        else [("replica", None, claim.header.replica_id)]
        for claim in claims
    }


def _decisions(log: Snapshot, claims: list[Entry]) -> dict[bytes, list[Entry]]:
    """Return the live disputes and dismissals that name each claim, or one that it restores."""
    standing_for = {each: claim.id for claim in claims for each in identities(claim)}
    found: dict[bytes, list[Entry]] = {}
    for op in log.linking(standing_for, [DISPUTE, DISMISSAL]):
        for target in op.header.targets(Role.QUOTES) if op.live else ():
            found.setdefault(standing_for.get(target, target), []).append(op)
    return found


def _is_alone(decision: Entry) -> bool:
    return len(decision.header.targets(Role.QUOTES)) == 1


def _withdrawn(log: Snapshot, claims: list[Entry]) -> set[bytes]:
    """Return the claims that descend by edits from one that a writer other than its editor retracted."""
    found: set[bytes] = set()
    edits = [(claim.id, claim) for claim in claims]
    for _ in range(_MAX_EDITS):
        steps = [(last, edit, old) for last, edit in edits for old in edit.header.targets(Role.REPLACES)]
        if not steps:
            break
        olds = {old for _, _, old in steps}
        retractors: dict[bytes, set[str]] = {}
        for op in log.linking(olds, [RETRACTION]):
            for target in op.header.targets(Role.RETRACTS):
                retractors.setdefault(target, set()).add(op.header.replica_id)
        found.update(
            last for last, edit, old in steps if retractors.get(old, set()) - {edit.header.replica_id}
        )
        held = {each.id: each for each in log.entries(olds) if each.header.kind == CLAIM}
        edits = list({(last, old): (last, held[old]) for last, _, old in steps if old in held}.values())
    return found
