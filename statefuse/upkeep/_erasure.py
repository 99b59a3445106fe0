"""Choosing what an erasure lists, and writing it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize._fold import active_claims
from statefuse.materialize._spans import grouped
from statefuse.ops._bodies import ErasureBody, RetractionBody
from statefuse.ops._codec import Entry, hash_idempotency_key
from statefuse.ops._header import CLAIM, ERASURE, EVIDENCE, PREDICATE_RULE, RETRACTION, SOURCE, Header, Role
from statefuse.ops._keys import clean_name, document_topic, topic_key, topic_prefix
from statefuse.ops._values import canonical, clean_text
from statefuse.reads._changes import chunks
from statefuse.stores._admission import settle
from statefuse.stores._branch_store import BranchStore
from statefuse.stores._branches import all_branches
from statefuse.stores._notes import DROPPED_BRANCH
from statefuse.stores._rows import Commit
from statefuse.stores._snapshot import Snapshot, header_of, topics_under, windows
from statefuse.trust._grants import Scope
from statefuse.writes._draft import Draft, key_collision, link
from statefuse.writes._writer import Writer

_IDS_PER_OP = 50_000

Ops = dict[bytes, Entry]


class ErasureReport(msgspec.Struct, frozen=True):
    """What an erasure removed, or with a dry run would.

    Attributes:
        other_ops: Resolutions, retractions, derivations, documents' updates and other ops that held content.
        erasure_ids: The ops that carry the erasure to peers. There are none if nothing matched.
        scrubbed: The bytes are gone from the store's files. If False, a long read in another
            process or a full disk prevented that, and it is done at the next open or sync.
    """

    claims: int
    evidence: int
    sources: int
    other_ops: int
    erasure_ids: list[str]
    scrubbed: bool


def selection_of(
    namespace: object, subject: object, claim_ids: object, source: object
) -> Callable[[Draft], Ops]:
    """Check what a caller asked to erase, and return the function that finds it."""
    if subject is not None and namespace is None:
        raise ValidationError("namespace", "must be given with a subject")
    if [namespace, claim_ids, source].count(None) != 2:
        raise ValidationError(
            "erase", "takes just one of: a namespace (and a subject), claim ids, or a source"
        )
    if claim_ids is not None:
        return lambda draft: _by_id(draft.held(claim_ids, "claim_ids", CLAIM))
    if source is not None:
        return lambda draft: _from_source(draft.log(), clean_text(source, "source"))
    name = clean_name(namespace, "namespace")
    if subject is not None:
        return lambda draft: _of_subject(draft.log(), name, clean_name(subject, "subject"))
    kept = ERASURE, PREDICATE_RULE
    return lambda draft: _by_id(
        _scan(draft.log(), lambda each: each.namespace == name and each.kind not in kept)
    )


def erase(
    writer: Writer,
    select: Callable[[Draft], Ops],
    reason: object,
    dry_run: bool,
    key: object,
    now: int,
    within: Scope = None,
) -> ErasureReport:
    """Write the erasure of a selection, here and on each branch, and rid the store's files of it.

    Ops that quote it from a namespace outside `within` are left alone.
    """
    body = ErasureBody(clean_text(reason, "reason"))
    store = writer.log().store
    erased, ids = _erase_here(writer, select, body, dry_run, key, now, within)
    # The bytes of a branch's shared past are its parent's, until the branch is merged.
    shared = isinstance(store, BranchStore) and any(each.position <= store.base for each in erased.values())
    for branch in all_branches(store):
        with suppress(ValidationError):  # It does not hold the claims that were named by id.
            erased |= _erase_here(writer.on(branch), select, body, dry_run, None, now, within)[0]
    if not dry_run and store.note(*DROPPED_BRANCH):
        with store.transaction():
            store.write(Commit(scrub=True, notes={DROPPED_BRANCH: None}))
    return _report(erased, ids, scrubbed=not dry_run and store.scrub() and not shared)


def _erase_here(
    writer: Writer,
    select: Callable[[Draft], Ops],
    body: ErasureBody,
    dry_run: bool,
    key: object,
    now: int,
    within: Scope,
) -> tuple[Ops, list[str]]:
    key_hash = None if key is None else hash_idempotency_key(key)
    if dry_run:
        listed, quoting = _reach(writer.log(), select(writer.reading()), within)
        return listed | quoting, []
    with writer.together() as draft:
        earlier = draft.written_with(key_hash) if key_hash else []
        if earlier and (
            earlier[0].header.kind != ERASURE or (earlier[0].body and earlier[0].content() != body)
        ):
            raise key_collision(key, earlier[0])
        log = draft.log()
        listed, quoting = _reach(log, {} if earlier else select(draft), within)
        ids = [entry.id.hex() for entry in earlier[:1]]
        _keep_retracted(draft, log, listed | quoting)
        for namespace, entries in grouped(listed.values(), lambda entry: entry.header.namespace).items():
            for start in range(0, len(entries), _IDS_PER_OP):
                links = link(Role.ERASES, entries[start : start + _IDS_PER_OP])
                ids.append(draft.add(ERASURE, namespace, body, links, None if ids else key_hash))
    settle(log.store, now)
    return listed | quoting, ids


def _report(erased: Ops, ids: list[str], *, scrubbed: bool) -> ErasureReport:
    by_kind = grouped(erased.values(), lambda entry: entry.header.kind)
    counts = [len(by_kind.get(kind, ())) for kind in (CLAIM, EVIDENCE, SOURCE)]
    return ErasureReport(counts[0], counts[1], counts[2], len(erased) - sum(counts), ids, scrubbed)


def _reach(log: Snapshot, selected: Ops, within: Scope) -> tuple[Ops, Ops]:
    """Return the ops that an erasure must list, and those that it covers by itself as they quote one."""
    listed = _not_erased(log, selected | _copies(log, selected))
    cited = [
        entry for entry in log.entries(_targets(listed.values(), Role.CITES)) if entry.header.kind == EVIDENCE
    ]
    others = (entry for entry in log.linking([each.id for each in cited]) if entry.id not in listed)
    needed = _targets([entry for entry in others if entry.body is not None], Role.CITES)
    listed |= {entry.id: entry for entry in cited if entry.id not in needed and entry.body is not None}

    quoting: Ops = {}
    abroad: Ops = {}
    for entry in log.linking(listed):
        homes = {
            listed[each].header.namespace for each in entry.header.targets(Role.QUOTES) if each in listed
        }
        namespace = entry.header.namespace
        if homes and entry.body is not None and (within is None or namespace in within or namespace in homes):
            # An erasure reaches only into its own namespace, so what quotes from another is listed there.
            (quoting if namespace in homes else abroad)[entry.id] = entry
    return listed | abroad, quoting


def _copies(log: Snapshot, ops: Ops) -> Ops:
    """Return the claims that some restore or are restored by, as a rollback copies content."""
    claims = {op_id: entry for op_id, entry in ops.items() if entry.header.kind == CLAIM}
    family = claims.keys() | _targets(claims.values(), Role.RESTORES)
    restorers = [
        e for e in log.linking(family, [CLAIM]) if not family.isdisjoint(e.header.targets(Role.RESTORES))
    ]
    namespaces = {entry.header.namespace for entry in claims.values()}
    found = log.entries(family - claims.keys()) + restorers
    return {e.id: e for e in found if e.header.kind == CLAIM and e.header.namespace in namespaces}


def _not_erased(log: Snapshot, ops: Ops) -> Ops:
    """Leave out what is erased already. A compacted op stays in, as a peer may have its body."""
    bare = [entry for entry in ops.values() if entry.body is None]
    erasures = log.linking({each.id for each in bare} | _targets(bare, Role.QUOTES), [ERASURE])
    erased = {
        (each.header.namespace, target) for each in erasures for target in each.header.targets(Role.ERASES)
    }
    done = {
        entry.id
        for entry in bare
        if any(
            (entry.header.namespace, each) in erased
            for each in (entry.id, *entry.header.targets(Role.QUOTES))
        )
    }
    return {op_id: entry for op_id, entry in ops.items() if op_id not in done}


def _keep_retracted(draft: Draft, log: Snapshot, erased: Ops) -> None:
    """A value retraction covers nothing once its value is gone, so retract what it covers by id."""
    topics = {entry.topic for entry in erased.values() if entry.header.kind == RETRACTION and entry.topic}
    for topic in sorted(topics):
        live = log.live([topic])
        active = {claim.id for claim in active_claims(live)}
        for claim in active_claims([entry for entry in live if entry.id not in erased]):
            if claim.id not in active:
                body = RetractionBody("its value was retracted", about=topic_key(topic).subject)
                draft.add(
                    RETRACTION,
                    claim.header.namespace,
                    body,
                    link(Role.RETRACTS, [claim]) + link(Role.QUOTES, [claim]),
                )


def _of_subject(log: Snapshot, namespace: str, subject: str) -> Ops:
    topics = [*topics_under(log.store, topic_prefix(namespace, subject)), document_topic(namespace, subject)]
    frontier = [entry for some in chunks(topics) for entry in log.ever(some)]
    retractions = _scan(log, lambda header: header.namespace == namespace and header.kind == RETRACTION)
    frontier += (
        entry for entry in retractions if entry.body is not None and entry.content().about == subject
    )
    found: Ops = {}
    while frontier:  # A compacted claim has no key, and is found through what replaced or retracted it.
        found |= _by_id(frontier)
        ended = (_targets(frontier, Role.REPLACES) | _targets(frontier, Role.RETRACTS)) - found.keys()
        frontier = [
            each for each in log.entries(ended) if each.body is None and each.header.namespace == namespace
        ]
    return found


def _from_source(log: Snapshot, name: str) -> Ops:
    def matches(source: Entry) -> bool:
        return source.id.hex() == name or (
            source.body is not None and canonical(source.content().actor_id) == canonical(name)
        )

    found = frontier = _by_id(
        [each for each in _scan(log, lambda header: header.kind == SOURCE) if matches(each)]
    )
    for kind in EVIDENCE, CLAIM:
        citing = log.linking(frontier, [kind])
        frontier = _by_id(
            [each for each in citing if not frontier.keys().isdisjoint(each.header.targets(Role.CITES))]
        )
        found = found | frontier
    return found


def _scan(log: Snapshot, wanted: Callable[[Header], bool]) -> Iterator[Entry]:
    for after, upto in windows(0, log.position):
        outlines = log.store.outline(after, upto)
        yield from log.entries([each.id for each in outlines if wanted(header_of(log.store, each))])


def _by_id(entries: Iterable[Entry]) -> Ops:
    return {entry.id: entry for entry in entries}


def _targets(entries: Iterable[Entry], role: Role) -> set[bytes]:
    return {target for entry in entries for target in entry.header.targets(role)}
