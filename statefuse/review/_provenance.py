"""Walking the links of the log: down to what a claim rests on, and up to what rests on it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from statefuse.errors import ValidationError
from statefuse.log import Snapshot
from statefuse.materialize import EVERYWHERE, by_id, conditions, fold_keys, identities, unsupported_claims
from statefuse.memory import Memory
from statefuse.ops import Entry, Outcome, Role, key_topic, record_of
from statefuse.ops.kinds import (
    CLAIM,
    DERIVATION,
    DISPUTE,
    EVIDENCE,
    RESOLUTION,
    SOURCE,
    SUPERSESSION,
    Claim,
    Derivation,
    Dispute,
    Evidence,
    Resolution,
    Retraction,
    Source,
    scope_of,
)
from statefuse.reads import SourceKey, enders, expand_id, held_entry, key_of
from statefuse.review._graph import Provenance, ProvenanceEdge, ProvenanceNode, Standing, tidy
from statefuse.review._sourcing import ops_of_source
from statefuse.session import session_of
from statefuse.wording import clipped, spelled

Step = Iterator[tuple[str, bytes]]

_WIDTH = 120


def why(memory: Memory, claim: Claim | str, *, limit: int | None = 10_000) -> Provenance:
    """Return what a claim and its inputs rest on: evidence, sources, derivations and resolutions.

    Args:
        claim: A claim, or its id.
        limit: The most ops in the graph.
    """
    session_of(memory).caller.require_unrestricted("walk provenance")
    walker = Walker(memory)
    return walker.walk([walker.claim(claim)], walker.grounds, limit)


def impact(
    memory: Memory,
    claim: Claim | str | None = None,
    *,
    source: SourceKey | str | None = None,
    limit: int | None = None,
) -> Provenance:
    """Return all that rests on a claim or on a source, at any depth, with the resolutions that kept it.

    Args:
        claim: A claim, or its id.
        source: Or a source: a `SourceKey`, the id of one record, or a name that only one source has.
        limit: The most ops in the graph.
    """
    if (claim is None) == (source is None):
        raise ValidationError("impact", "takes either a claim or a source")
    session_of(memory).caller.require_unrestricted("walk provenance")
    walker = Walker(memory)
    roots = [walker.claim(claim)] if source is None else ops_of_source(walker.log, source)
    return walker.walk(roots, walker.dependents, limit)


class Walker:
    """Walks one state of a memory. Ops that `log` leaves out are taken as not there."""

    def __init__(self, memory: Memory, log: Snapshot | None = None) -> None:
        self.log = log or session_of(memory).view().log
        rules = session_of(memory).reader.rulebook.at(self.log)
        self._fold = cache(lambda topic: fold_keys(self.log, rules, [topic])[0])
        self._standings = cache(self._standings_on)

    def claim(self, claim: object) -> Entry:
        """Return a claim, given as a record or by its id or a unique part of that."""
        claim_id = expand_id(self.log.store, claim.claim_id if isinstance(claim, Claim) else claim)
        if (entry := held_entry(self.log, claim_id, "claim")).header.kind != CLAIM:
            raise ValidationError("claim", f"{claim_id.hex()} is of kind {entry.header.kind}, not claim")
        return entry

    def walk(self, roots: Sequence[Entry], step: Callable[[Entry], Step], limit: object) -> Provenance:
        """Follow links breadth first, so that a limit cuts off what is furthest away."""
        if limit is not None and (type(limit) is not int or limit < 1):
            raise ValidationError("limit", "must be a whole number of at least 1")
        frontier = deque(roots[:limit])
        nodes = {entry.id: self._node(entry) for entry in frontier}
        root_ids, truncated = list(map(bytes.hex, nodes)), len(nodes) < len(roots)
        edges: list[ProvenanceEdge] = []
        while frontier:
            entry = frontier.popleft()
            links = {target: role for role, target in step(entry)}
            held = {each.id: each for each in self.log.entries(links.keys() - nodes.keys())}
            for target, role in links.items():
                if target not in nodes and len(nodes) == limit:
                    truncated = True
                    continue
                if target in held:
                    nodes[target] = self._node(held[target])
                    frontier.append(held[target])
                nodes.setdefault(target, ProvenanceNode(target.hex(), "op", "not here", "missing"))
                edges.append(ProvenanceEdge(entry.id.hex(), role, target.hex()))
        return Provenance(root_ids, self._with_support(nodes), edges, truncated)

    def _with_support(self, nodes: dict[bytes, ProvenanceNode]) -> list[ProvenanceNode]:
        # For all at once, as each claim of a long chain would otherwise walk all of it again.
        standing = {
            op_id: node.key for op_id, node in nodes.items() if node.standing in ("stands", "disputed")
        }
        folds = (self._fold(key_topic(*key)) for key in set(standing.values()) if key)
        lost = unsupported_claims(self.log, self._fold, *folds) & standing.keys()
        return [
            replace(node, standing="unsupported") if op_id in lost else node for op_id, node in nodes.items()
        ]

    def grounds(self, entry: Entry) -> Step:
        """Yield what an op rests on, and what has been done to it."""
        header = entry.header
        if header.kind in (EVIDENCE, DERIVATION):
            yield from (("from", each) for each in header.targets(Role.CITES))
        if header.kind == DERIVATION:
            yield from (("merging", each) for each in header.targets(Role.SAW))
        if header.kind != CLAIM:
            return
        yield from (("cites", each) for each in header.targets(Role.CITES))
        for op in self._about(entry):
            if op.header.kind == RESOLUTION:
                yield from _verdict(op, entry)
            elif op.header.kind == DISPUTE:
                yield "disputed in", op.id
            elif op.header.kind == SUPERSESSION:
                yield "ended under another name by", op.id
            elif op.header.namespace == header.namespace and _names(op, Role.KEEPS, entry):
                yield "derived by", op.id
        for op in () if entry.live else sorted(enders(self.log, entry), key=by_id):
            yield "replaced by" if op.header.kind == CLAIM else "retracted by", op.id

    def dependents(self, entry: Entry) -> Step:
        """Yield what rests on an op."""
        kind = entry.header.kind
        if kind in (SOURCE, EVIDENCE):
            citing = self.log.linking([entry.id], [EVIDENCE if kind == SOURCE else CLAIM])
            role = "gave" if kind == SOURCE else "supports"
            yield from ((role, op.id) for op in sorted(citing, key=by_id) if _names(op, Role.CITES, entry))
        elif kind == DERIVATION:
            yield from (("derives", each) for each in entry.header.targets(Role.KEEPS))
        elif kind == CLAIM:
            for op in self._about(entry):
                if op.header.kind == DERIVATION and _names(op, Role.CITES, entry):
                    yield "input of", op.id
                elif op.header.kind == RESOLUTION:
                    yield from (each for each in _verdict(op, entry) if each[0] == "kept by")
            copies = sorted(self.log.linking([entry.id], [CLAIM]), key=by_id)
            yield from (
                ("restored as", op.id) for op in copies if entry.id in op.header.targets(Role.RESTORES)
            )

    def _about(self, claim: Entry) -> list[Entry]:
        def holds(op: Entry) -> bool:
            """What was written under an alias or a dispute may have lapsed with it."""
            if not (conditions(op) and claim.topic and claim.live):
                return True
            fold = self._fold(claim.topic)
            if op.header.kind == SUPERSESSION:
                return all(span.claim.id != claim.id for span in fold.spans)
            return any(each.id == op.id for each in (*fold.resolutions, *fold.disputes))

        found = self.log.linking(identities(claim), [DERIVATION, RESOLUTION, DISPUTE, SUPERSESSION])
        return sorted((op for op in found if op.live and holds(op)), key=by_id)

    def _node(self, entry: Entry) -> ProvenanceNode:
        record, op_id, kind = record_of(entry), entry.id.hex(), entry.header.kind
        if record is None:
            return ProvenanceNode(op_id, kind, "its content is erased or compacted", "gone")
        if not isinstance(record, Claim):
            return ProvenanceNode(op_id, kind, tidy(_label(record)))
        if entry.live:
            standing = self._standings(entry.topic).get(entry.id, "retracted")
        else:
            standing = (
                "replaced" if any(e.header.kind == CLAIM for e in enders(self.log, entry)) else "retracted"
            )
        return ProvenanceNode(op_id, kind, tidy(_label(record)), standing, record.key)

    def _standings_on(self, topic: str) -> dict[bytes, Standing]:
        fold = self._fold(topic)
        play = fold.play(None, EVERYWHERE)
        standings: dict[bytes, Standing] = {span.claim.id: "rejected" for span in fold.spans}
        disputed = {span.claim.id for group in play.disputed for span in group.spans}
        values = {span.value for span in play.standing}
        lost = {each for group in fold.groups for each in group.verdict(None, EVERYWHERE).losers()}
        agreeing = (span for span in fold.spans if span.value in values and span.claim.id not in lost)
        for claim_id in (span.claim.id for span in (*play.standing, *agreeing)):
            standings[claim_id] = "disputed" if claim_id in disputed else "stands"
        return standings


def _names(op: Entry, role: Role, target: Entry) -> bool:
    return not set(identities(target)).isdisjoint(op.header.targets(role))


def _verdict(resolution: Entry, claim: Entry) -> Step:
    if _names(resolution, Role.REJECTS, claim):
        yield "rejected by", resolution.id
    elif _names(
        resolution, Role.QUOTES if resolution.header.outcome == Outcome.PRESERVE else Role.KEEPS, claim
    ):
        yield "kept by", resolution.id
    elif _names(resolution, Role.QUOTES, claim):
        yield "reviewed in", resolution.id


def _label(record: object) -> str:
    match record:
        case Claim():
            return ", ".join([f"{record.key} = {clipped(spelled(record.value), _WIDTH)}", *scope_of(record)])
        case Evidence():
            return _with_quote(clipped(record.pointer, _WIDTH), record.content)
        case Source():
            return f"{clipped(key_of(record).name, _WIDTH)} ({record.source_type})"
        case Derivation():
            return _with_quote(record.rule_id, record.explanation)
        case Resolution():
            return _with_quote(f"{record.outcome} by {record.actor_id or record.replica_id}", record.reason)
        case Retraction() | Dispute():
            return _with_quote(f"by {record.replica_id}", record.reason)
        case _:
            return ""


def _with_quote(text: str, quote: str | None) -> str:
    return f"{text}, {spelled(clipped(quote, _WIDTH))}" if quote else text
