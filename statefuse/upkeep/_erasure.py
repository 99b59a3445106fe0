"""Working out all that an erasure must list, and writing it."""

from collections.abc import Collection, Iterable, Iterator

import msgspec

from statefuse._collections import chunks, grouped
from statefuse.log import (
    DROPPED_BRANCH,
    Backend,
    Commit,
    Snapshot,
    plan,
    quarantined_batches,
    verified,
)
from statefuse.materialize import active_claims
from statefuse.ops import (
    Entry,
    Role,
    digest,
    encode,
    hash_idempotency_key,
    time_bytes,
    topic_key,
)
from statefuse.ops.kinds import (
    CLAIM,
    ERASURE,
    EVIDENCE,
    RETRACTION,
    SOURCE,
    ErasureBody,
    RetractionBody,
)
from statefuse.stores import BranchStore, all_branches, losses_of, scratch_branch, settle
from statefuse.trust import Scope
from statefuse.upkeep._selection import Ops, Selection, by_all_names, indexed, targets
from statefuse.values import MAX_BATCH_OPS, clean_text
from statefuse.writes import Draft, Writer, key_collision, link, supersede

_IDS_PER_OP = 50_000
_MOST_SHARED_ERASURES = 50_000


class ErasureReport(msgspec.Struct, frozen=True):
    """What an erasure removed, or with a dry run would.

    Attributes:
        other_ops: Resolutions, retractions, derivations, documents' updates and other ops that held content.
        erasure_ids: The ops that carry the erasure to peers. There are none if nothing matched, unless
            one was needed to record an idempotency key.
        scrubbed: The bytes are gone from the store's files. If False, a long read in another
            process or a full disk prevented that, and it is done at the next open or sync; or this
            is a branch, and its parent or another branch still has them.
        names: If a subject had aliases, all its names. Each was erased.
    """

    claims: int
    evidence: int
    sources: int
    other_ops: int
    erasure_ids: list[str]
    scrubbed: bool
    names: list[str] = []


def erase(
    writer: Writer,
    selection: Selection,
    reason: object,
    dry_run: bool,
    key: object,
    now: int,
    within: Scope = None,
) -> ErasureReport:
    """Write the erasure of a selection, and rid the store's files of it.

    One commit lists what is here, on branches and in the quarantine, so a crash or a retry cannot
    split them. Ops that quote it from a namespace outside `within` are left alone.
    """
    key_hash = None if key is None else hash_idempotency_key(key)
    # Hashed with the key, which is not stored, so that it cannot be used to test a guess at the subject.
    terms = b"" if key is None else digest(encode([key, *msgspec.structs.astuple(selection)[1:]]))
    body = ErasureBody(clean_text(reason, "reason"), selection.namespace is not None, terms)
    store = writer.log().store
    if dry_run:
        draft = writer.reading()
        selection, names = by_all_names(selection, draft.rules(draft.log()))
        repeated = key_hash and _written_before(draft, selection, body, key, key_hash)
        listed, quoting = ({}, {}) if repeated else _reach(draft, selection, within)
        return _report(listed | quoting, [], [] if repeated else names, scrubbed=False)

    with writer.together() as draft:
        ids = _written_before(draft, selection, body, key, key_hash) if key_hash else []
        selection, names = (selection, []) if ids else by_all_names(selection, draft.rules(draft.log()))
        listed, quoting = ({}, {}) if ids else _reach(draft, selection, within)
        erased = listed | quoting
        on_branches = [(each, _uncovered(writer.on(each).reading(), erased)) for each in all_branches(store)]
        _retract(draft, _uncovered(draft, erased))
        for namespace, entries in _lists(listed):
            # A copy takes its original along, even one that has not come here.
            copied = targets((each for each in entries if each.header.kind == CLAIM), Role.RESTORES)
            links = link(Role.ERASES, entries) + tuple(
                (Role.ERASES.value, e) for e in sorted(copied - listed.keys())
            )
            ids.append(draft.add(ERASURE, namespace, body, links, None if ids else key_hash))
        if key_hash and not ids:  # Or a retry would erase what has come since.
            ids.append(draft.add(ERASURE, selection.namespace, body, (), key_hash))
    for branch, claims in on_branches:
        if claims:
            with writer.on(branch).together() as draft:
                _retract(draft, claims)
    settle(store, now)
    if store.note(*DROPPED_BRANCH):
        with store.transaction():
            store.write(Commit(scrub=True, notes={DROPPED_BRANCH: None}))
    return _report(erased, ids, names, scrubbed=store.scrub() and not _held_beside(store))


def _report(erased: Ops, ids: list[str], names: list[str], *, scrubbed: bool) -> ErasureReport:
    by_kind = grouped(erased.values(), lambda entry: entry.header.kind)
    counts = [len(by_kind.get(kind, ())) for kind in (CLAIM, EVIDENCE, SOURCE)]
    return ErasureReport(counts[0], counts[1], counts[2], len(erased) - sum(counts), ids, scrubbed, names)


def _written_before(
    draft: Draft, selection: Selection, body: ErasureBody, key: object, key_hash: bytes
) -> list[str]:
    """Return the erasures of the call that this one repeats. Raise if the key was used for another."""

    def is_same(earlier: Entry) -> bool:
        if earlier.header.kind != ERASURE or earlier.body is None:
            return False
        if (said := earlier.content()).terms:
            return bool(said == body)
        # The first release kept no terms. Had they been these, it would have left nothing older.
        found = selection.find(draft.log()).values()
        return said.reason == body.reason and not any(e.body and e.position < earlier.position for e in found)

    if not (written := draft.written_with(key_hash)):
        return []
    if not (first := next(filter(is_same, written), None)):
        raise key_collision(key, written[0])
    nearby = draft.store.ids(first.id, time_bytes(first.header.time + MAX_BATCH_OPS), MAX_BATCH_OPS)
    return sorted(e.id.hex() for e in draft.log().entries(nearby) if e.header.batch == first.header.batch)


def _lists(listed: Ops) -> Iterator[tuple[str | None, list[Entry]]]:
    """Cut what is to be erased into the lists of single erasures."""
    for namespace, entries in grouped(listed.values(), lambda entry: entry.header.namespace).items():
        # Evidence goes piece by piece, so that a peer can spare a piece that its other namespaces cite.
        size = _IDS_PER_OP if namespace else 1 + len(entries) // _MOST_SHARED_ERASURES
        for some in chunks(entries, size):
            yield namespace, some


def _reach(draft: Draft, selection: Selection, within: Scope) -> tuple[Ops, Ops]:
    """Return the ops that an erasure must list, and those that it covers by itself as they quote one."""
    draft.held(selection.claim_ids, "claim_ids", CLAIM)
    here = draft.log()
    logs = [here, *map(_whole, all_branches(here.store))]
    selected: Ops = {}
    listed: Ops = {}
    for log in logs:
        found = selection.find(log)
        found |= _copies(log, found)
        selected |= found
        listed |= indexed(not_erased(log, found.values()))
        if log_with_waiting := _with_quarantine(log):
            # What was not admitted is not trusted, so its links must not bring in what was.
            found = selection.find(log_with_waiting)
            waiting = (each for each in found.values() if each.position > log.position)
            listed |= indexed(not_erased(log, waiting))

    cited = targets([*selected.values(), *listed.values()], Role.CITES)
    evidence = indexed(
        each for log in logs for each in log.entries(cited) if each.header.kind == EVIDENCE and each.body
    )
    for log in map(_whole, family_of(here.store)):
        others = not_erased(log, (each for each in log.linking(evidence) if each.id not in listed))
        for needed in targets(not_erased(here, others), Role.CITES):
            evidence.pop(needed, None)
    listed |= evidence

    quoting: Ops = {}
    further: Ops = {}
    gone = selected | listed
    for entry in (each for log in logs for each in log.linking(gone) if each.body is not None):
        quoted = [gone[each] for each in entry.header.targets(Role.QUOTES) if each in gone]
        namespace = entry.header.namespace
        at_home = [each.id for each in quoted if each.header.namespace == namespace]
        # An erasure covers what quotes the ops that it lists, in its own namespace. The rest is listed too.
        if any(each in listed for each in at_home):
            quoting[entry.id] = entry
        elif at_home or (quoted and (within is None or namespace in within)):
            further[entry.id] = entry
    return listed | further, quoting


def _whole(store: Backend) -> Snapshot:
    return Snapshot(store, store.head().position)


def family_of(store: Backend) -> list[Backend]:
    """Return all the logs that share a store's files: the one that is no branch, and every branch."""
    while isinstance(store, BranchStore):
        store = store.parent
    return [store, *all_branches(store)]


def quarantined(store: Backend) -> list[Entry]:
    """Return the sound ops in a store's quarantine."""
    batches = (verified([each.op for each in batch]) for _, batch in quarantined_batches(store))
    return list(indexed(entry for batch in batches for entry in batch.entries).values())


def _with_quarantine(log: Snapshot) -> Snapshot | None:
    """Return a log as if its quarantine had been admitted, or None if that adds nothing."""
    waiting = quarantined(log.store)
    held = log.store.positions([each.id for each in waiting])
    if not (entries := [each for each in waiting if each.id not in held]):
        return None
    trial = scratch_branch(log.store, log.position)
    with trial.transaction():
        trial.write(plan(trial, entries, 0))
    return _whole(trial)


def _held_beside(store: Backend) -> bool:
    """Tell whether a store is a branch, and another log in its files has something that it has erased."""
    if not isinstance(store, BranchStore):
        return False
    erasures = Snapshot(store).decode(filter(None, map(store.row_at, losses_of(store).erasures)))
    listed = targets(erasures, Role.ERASES)
    held = (
        each for log in map(_whole, family_of(store)) for each in log.entries(listed) + log.linking(listed)
    )
    bodies = indexed(each for each in held if each.body is not None)
    return len(not_erased(Snapshot(store), bodies.values())) < len(bodies)


def _copies(log: Snapshot, ops: Ops) -> Ops:
    """Return the claims that some restore or are restored by, as a rollback copies content."""
    claims = {op_id: entry for op_id, entry in ops.items() if entry.header.kind == CLAIM}
    family = claims.keys() | targets(claims.values(), Role.RESTORES)
    restorers = [
        e for e in log.linking(family, [CLAIM]) if not family.isdisjoint(e.header.targets(Role.RESTORES))
    ]
    namespaces = {entry.header.namespace for entry in claims.values()}
    found = log.entries(family - claims.keys()) + restorers
    return {e.id: e for e in found if e.header.kind == CLAIM and e.header.namespace in namespaces}


def not_erased(log: Snapshot, ops: Iterable[Entry]) -> list[Entry]:
    """Leave out what a log's erasures cover. A compacted op stays in, as a peer may have its body."""
    reach = [(entry, [entry.id, *entry.header.targets(Role.QUOTES)]) for entry in ops]
    erasures = log.linking({each for _, ids in reach for each in ids}, [ERASURE])
    erased = {
        (each.header.namespace, target) for each in erasures for target in each.header.targets(Role.ERASES)
    }
    return [entry for entry, ids in reach if not any((entry.header.namespace, e) in erased for e in ids)]


def _uncovered(draft: Draft, erased: Ops) -> list[tuple[str, Entry]]:
    """Return the claims that would become active, as a value retraction covers nothing without its value.

    Each comes with the key of a retraction that covered it, which is its own if it can be.
    """
    topics = {entry.topic for entry in erased.values() if entry.header.kind == RETRACTION and entry.topic}
    log, claims = draft.log(), {}
    rules = draft.rules(log)
    for topic in sorted(topics):
        live = log.live(rules.spellings(topic))
        staying = [entry for entry in live if entry.id not in erased]
        covering = [
            op for op in live if op.topic == topic and op.header.kind == RETRACTION and op.id in erased
        ]
        active = {claim.id for claim in active_claims(staying + covering)}
        for claim in active_claims(staying):
            if claim.id not in active and (claim.id not in claims or claim.topic == topic):
                claims[claim.id] = topic, claim
    return list(claims.values())


def _retract(draft: Draft, claims: Collection[tuple[str, Entry]]) -> None:
    for topic, claim in claims:
        if claim.topic != topic:
            supersede(draft, topic, [claim])
            continue
        body = RetractionBody("its value was retracted", about=topic_key(topic).subject)
        links = link(Role.RETRACTS, [claim]) + link(Role.QUOTES, [claim])
        draft.add(RETRACTION, claim.header.namespace, body, links)
