"""Writing the ops that bring memory back to an earlier point. See docs/guides/history.md for the rules.

Ending an op is for good, so what has to return is written again. Whatever an earlier rollback wrote
again is recognised and kept, so a second one writes nothing.
"""

from msgspec.structs import replace

from statefuse._collections import chunks, grouped
from statefuse.documents import take_back
from statefuse.history._undoing import Undoing
from statefuse.materialize import active_claims, disagree, identities, is_absent, schemas_of
from statefuse.ops import SALT_BYTES, Entry, Link, Outcome, Role, document_of, is_rule, topic_key
from statefuse.ops.kinds import (
    CLAIM,
    PREDICATE_RULE,
    RESOLUTION,
    RETRACTION,
    WITHDRAWAL,
    PredicateRuleBody,
    ResolutionBody,
    RetractionBody,
)
from statefuse.reads import Changes
from statefuse.values import Progress, canonical
from statefuse.writes import WITHDRAWABLE, Draft, link, reinstate, withdraw


def roll_back(
    draft: Draft, undoing: Undoing, changes: Changes, reason: str, progress: Progress | None
) -> None:
    """Add to `draft` all that takes back the ops of `undoing`."""
    log = undoing.log
    undoable = (
        each for each in changes.written if topic_key(each).subject or is_rule(each) or document_of(each)
    )
    topics, done = [each for each in undoable if undoing.namespace in (None, topic_key(each).namespace)], 0
    for some in chunks(topics):
        rows = log.store.on_topics([each for each in some if not document_of(each)], undoing.position)
        on_topic = grouped(undoing.live_since(rows), lambda entry: entry.topic)
        for topic in some:
            if document_of(topic):
                take_back(draft, log, topic, undoing.undoes)
            elif entries := on_topic.get(topic):
                wanted = list(filter(undoing.is_wanted, entries))
                live = [entry for entry in entries if entry.live]
                (_restore_key if topic_key(topic).subject else _restore_rule)(
                    draft, topic, live, wanted, reason
                )
        if progress:
            progress(done := done + len(some), len(topics))
    _restore_withdrawable(draft, undoing, reason)
    _restore_resolutions(draft, undoing, reason)


def _restore_withdrawable(draft: Draft, undoing: Undoing, reason: str) -> None:
    def said(op: Entry) -> object:
        return (
            op.header.kind,
            op.header.namespace,
            op.body and op.body[SALT_BYTES:],
            _links(op, Role.QUOTES, Role.UNDER),
        )

    late = list(undoing.ops_of([*WITHDRAWABLE, WITHDRAWAL]))
    spare = grouped((op for op in late if op.live and op.header.kind != WITHDRAWAL), said)
    ended = undoing.log.store.rows({t for op in late for _, t in _links(op, Role.REPLACES, Role.RETRACTS)})
    for gone in undoing.live_since(row for row in ended if row.kind in WITHDRAWABLE):
        if gone.live or gone.body is None or not undoing.is_wanted(gone):
            continue
        if spare.get(said(gone)):
            spare[said(gone)].pop()
        else:
            reinstate(draft, gone)
    withdraw(draft, [op for alike in spare.values() for op in alike], reason)


def _restore_rule(draft: Draft, topic: str, live: list[Entry], wanted: list[Entry], _: str) -> None:
    namespace, _, predicate = topic_key(topic)

    def in_force(rules: list[Entry]) -> PredicateRuleBody:
        if not rules or disagree(rules):
            return PredicateRuleBody(predicate, absent=None if rules else True)
        body: PredicateRuleBody = rules[0].content()
        return replace(body, schema=None, absent=all(is_absent(each.content()) for each in rules) or None)

    schemas = schemas_of(wanted)
    differs = in_force(live) != in_force(wanted) or schemas_of(live).keys() != schemas.keys()
    if differs or (disagree(live) and not disagree(wanted)):
        for schema in schemas.values() or [None]:
            body = replace(in_force(wanted), schema=schema)
            draft.add(PREDICATE_RULE, namespace, body, link(Role.REPLACES, live))


def _restore_key(draft: Draft, topic: str, live: list[Entry], wanted: list[Entry], reason: str) -> None:
    namespace, subject, _ = topic_key(topic)
    staying, withdrawn = _restore_value_retractions(draft, namespace, live, wanted)
    claims = [entry for entry in live if entry.header.kind == CLAIM]
    active = active_claims(claims + staying)
    due = active_claims(wanted)
    times = {claim.id: _validity(claim) for claim in due}  # A part that an update left is not the whole.
    stand_ins = {each: c for c in active for each in identities(c) if times.get(each) == _validity(c)}
    stand_ins |= {claim.id: claim for claim in active}
    missing = [claim for claim in due if claim.id not in stand_ins]
    # One that a value retraction covers stays as it is, as it returns if that is withdrawn.
    covered = {each.id for each in wanted} - {each.id for each in active + due}
    kept = covered | {stand_ins[claim.id].id for claim in due if claim.id in stand_ins}
    ending = withdrawn + [claim for claim in claims if claim.id not in kept]
    # Only a retraction has a place for the reason, so with nothing to end it names the dead claims.
    if named := ending or missing:
        links = link(Role.RETRACTS, named) + link(Role.QUOTES, named)
        draft.add(RETRACTION, namespace, RetractionBody(reason, about=subject), links)
    for claim in missing:
        body = claim.content()
        saw = (each for each in staying if canonical(each.content().value) == canonical(body.value))
        origins = [(role.value, each) for role in (Role.RESTORES, Role.QUOTES) for each in identities(claim)]
        # What it saw may also be on other names of its key.
        seen = dict.fromkeys(_links(claim, Role.SAW) + link(Role.SAW, saw))
        draft.add(CLAIM, namespace, body, (*_links(claim, Role.CITES), *seen, *origins))


def _validity(claim: Entry) -> tuple[int | None, int | None]:
    return claim.content().valid_from, claim.content().valid_until


def _restore_value_retractions(
    draft: Draft, namespace: str, live: list[Entry], wanted: list[Entry]
) -> tuple[list[Entry], list[Entry]]:
    """Return the value retractions that will be live, and those to withdraw."""
    held, due = ([each for each in entries if each.header.kind == RETRACTION] for entries in (live, wanted))
    staying = [each for each in due if each.live]
    spare = [each for each in held if each not in staying]
    for gone in (each for each in due if not each.live):
        value = canonical(gone.content().value)
        if same := next((each for each in spare if canonical(each.content().value) == value), None):
            spare.remove(same)
            staying.append(same)
        else:
            draft.add(
                RETRACTION, namespace, gone.content(), link(Role.QUOTES, [gone]) + _links(gone, Role.QUOTES)
            )
            staying.append(draft.entries[-1])
    return staying, spare


def _restore_resolutions(draft: Draft, undoing: Undoing, reason: str) -> None:
    late = list(undoing.ops_of([RESOLUTION]))
    spare = grouped((each for each in late if each.live and _says(each)[1]), _says)
    replaced = undoing.log.store.rows(
        {target for each in late for target in each.header.targets(Role.REPLACES)}
    )
    for gone in undoing.live_since(row for row in replaced if row.kind == RESOLUTION):
        outcome, links = says = _says(gone)
        if gone.live or not links or not undoing.is_wanted(gone):
            continue
        if spare.get(says):
            spare[says].pop()
        else:
            body = ResolutionBody("") if gone.body is None else gone.content()
            draft.add(RESOLUTION, gone.header.namespace, body, links, None, outcome)
    for each in (resolution for alike in spare.values() for resolution in alike):
        # It names no candidate, so unlike an ordinary `reopen` it leaves nothing to review.
        cited = tuple((Role.CITES.value, target) for target in each.header.targets(Role.QUOTES))
        body = ResolutionBody("" if each.body is None else each.content().conflict_id, reason)
        draft.add(
            RESOLUTION,
            each.header.namespace,
            body,
            link(Role.REPLACES, [each]) + cited,
            None,
            Outcome.REOPEN.value,
        )


def _says(resolution: Entry) -> tuple[str | None, tuple[Link, ...]]:
    return resolution.header.outcome, _links(
        resolution, Role.QUOTES, Role.SAW, Role.KEEPS, Role.REJECTS, Role.UNDER, Role.SUPERSEDES
    )


def _links(entry: Entry, *roles: Role) -> tuple[Link, ...]:
    return tuple(each for each in entry.header.links if each[0] in roles)
