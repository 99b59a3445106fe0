"""Undoing a reviewer's decisions from the log alone, so that what each one replaced holds again."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from statefuse.log import Snapshot, header_of, windows
from statefuse.materialize import identities
from statefuse.memory import Memory
from statefuse.ops import Entry, Header, Outcome, Role
from statefuse.ops.kinds import RESOLUTION, WITHDRAWAL, ResolutionBody, kinds_where, resolution_of
from statefuse.reads import enders
from statefuse.session import session_of
from statefuse.writes import Draft, link, retract_claim, withdraw

_DECISIONS = {RESOLUTION, *kinds_where(lambda k: k.right == "resolve" and k.retracted_by == WITHDRAWAL)}
_UNDONE = "undone by the reviewer"


def last_decision(memory: Memory) -> Entry | None:
    """Return the caller's latest resolution, alias, dispute or dismissal that still stands."""
    log = session_of(memory).view().log
    return next((op for op in _decisions(log, memory.replica_id) if _standing(log, op)), None)


def decisions_of_run(memory: Memory, run_id: str) -> list[Entry]:
    """Return the resolutions that still stand of one run of `apply_suggestions`."""
    log = session_of(memory).view().log
    return [op for op in _decisions(log) if run_of(op) == run_id and _standing(log, op)]


def run_of(op: Entry) -> str | None:
    """Return the id of the run of `apply_suggestions` that wrote an op, if one did."""
    run_id = resolution_of(op).metadata.get("run") if op.header.kind == RESOLUTION else None
    return run_id if isinstance(run_id, str) else None


def take_back(memory: Memory, decisions: Iterable[Entry], actor_id: str | None) -> int:
    """Undo those of some decisions that still stand, all or none, and return how many did."""
    with session_of(memory).transaction() as draft:
        log = draft.log()
        due = [(op, now) for op in decisions if _is_decision(op.header) and (now := _standing(log, op))]
        for op, now in due:
            _cancel(draft, now, actor_id)
            if op.header.outcome == Outcome.MERGE:
                for typed in log.entries(op.header.targets(Role.KEEPS)[:1]):
                    if typed.live:
                        retract_claim(draft, typed.id.hex(), _UNDONE, None)
            for replaced in log.entries(op.header.targets(Role.REPLACES)):
                if [each.id for each in enders(log, replaced)] == [op.id]:
                    _restore(draft, replaced)
    return len(due)


def _decisions(log: Snapshot, author: str | None = None) -> Iterator[Entry]:
    """Yield decisions, newest first. The copies that an undo wrote are not among them."""
    store = log.store
    for start, end in reversed(list(windows(0, log.position))):
        if not _DECISIONS.isdisjoint(store.counts(start, end)):
            headers = ((each.id, header_of(store, each)) for each in store.tangled(start, end))
            ids = [op_id for op_id, h in headers if _is_decision(h) and author in (None, h.replica_id)]
            ops = (op for op in log.entries(ids) if not op.header.targets(Role.RESTORES))
            yield from sorted(ops, key=lambda op: -op.position)


def _is_decision(header: Header) -> bool:
    return header.kind in _DECISIONS and (header.kind != RESOLUTION or bool(header.targets(Role.QUOTES)))


def _standing(log: Snapshot, op: Entry) -> Entry | None:
    """Return a decision if it is live, or else the live copy that an undo wrote of it."""
    if op.live:
        return op
    later = log.linking([op.id], [op.header.kind])
    return next((each for each in later if each.live and op.id in identities(each)), None)


def _cancel(draft: Draft, op: Entry, actor_id: str | None) -> None:
    if op.header.kind != RESOLUTION:
        withdraw(draft, [op], _UNDONE)
        return
    # It names no candidate, so unlike an ordinary `reopen` it leaves nothing to review.
    cited = tuple((Role.CITES.value, each) for each in op.header.targets(Role.QUOTES))
    body = ResolutionBody("" if op.body is None else op.content().conflict_id, _UNDONE, actor_id)
    links = link(Role.REPLACES, [op]) + cited
    draft.add(RESOLUTION, op.header.namespace, body, links, None, Outcome.REOPEN.value)


def _restore(draft: Draft, op: Entry) -> None:
    """Write an op again, as ending one is for good. A resolution stays in its author's name."""
    header, body = op.header, None if op.body is None else op.content()
    if header.kind == RESOLUTION:
        body = body or ResolutionBody("")
        body = replace(body, actor_id=body.actor_id or header.replica_id)
    if body is not None and _is_decision(header):
        said = tuple(each for each in header.links if each[0] not in (Role.REPLACES, Role.RESTORES))
        origins = tuple((Role.RESTORES.value, each) for each in identities(op))
        draft.add(header.kind, header.namespace, body, said + origins, None, header.outcome)
