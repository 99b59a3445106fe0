"""Writing claims, and taking them back."""

from msgspec.structs import replace

from statefuse.errors import ConflictError, ValidationError
from statefuse.materialize import (
    BEGINNING,
    END,
    ConflictStatus,
    KeyFold,
    Span,
    by_id,
    context_of,
    identities,
    labels_of,
    span_of,
)
from statefuse.ops import Entry, Link, Role, key_topic, topic_key
from statefuse.ops.kinds import (
    CLAIM,
    EVIDENCE,
    RETRACTION,
    SUPERSESSION,
    ClaimBody,
    RetractionBody,
    SupersessionBody,
)
from statefuse.values import canonical, clean_name, clean_text, to_json
from statefuse.writes._draft import Draft, link
from statefuse.writes._vetting import vetted


def add_claim(
    draft: Draft, namespace: object, body: ClaimBody, evidence_ids: object, key: object, ttl: object = None
) -> str:
    """Write a claim."""
    name, schemas = draft.checked(namespace)
    if schemas or draft.guards or ttl is not None:
        body = vetted(draft, name, body, key, ttl)
    if evidence_ids is None and key is None:  # The path of a bulk load.
        return draft.add(
            CLAIM, name, body, _saw(draft, name, body) if draft.value_retractions(name, body) else ()
        )
    evidence = _evidence(draft, evidence_ids)
    key_hash, first = draft.retry(key, CLAIM, name, body, {Role.CITES: evidence, Role.REPLACES: []})
    return first or draft.add(
        CLAIM, name, body, link(Role.CITES, evidence) + _saw(draft, name, body), key_hash
    )


def update_claim(
    draft: Draft,
    namespace: object,
    body: ClaimBody,
    evidence_ids: object,
    replaces: object,
    key: object,
    ttl: object = None,
) -> str:
    """Write a claim that replaces others and takes their labels.

    One with a `valid_from` leaves what they said of other times."""
    name = clean_name(namespace, "namespace")
    if draft.permissions:
        draft.permissions.require("write", name)
    body = vetted(draft, name, body, key, ttl)
    topic = body.topic(name)
    chosen = {Role.CITES: _evidence(draft, evidence_ids)}
    if replaces is not None:
        chosen[Role.REPLACES] = draft.held(replaces, "replaces", CLAIM)
        for claim in chosen[Role.REPLACES]:
            if claim.header.namespace != name or claim.topic not in (
                None,
                *draft.rules(draft.log()).spellings(topic),
            ):
                raise ValidationError("replaces", f"{claim.id.hex()} is not a claim on {topic_key(topic)}")
    direct = {
        role: [op for op in ops if role != Role.REPLACES or op.topic in (None, topic)]
        for role, ops in chosen.items()
    }
    key_hash, first = draft.retry(key, CLAIM, name, _as_first_written(draft, name, body, key), direct)
    if first:
        return first
    log = draft.log()
    if replaces is None:
        replaced = _outdated(draft, draft.fold(topic), body)
        shortened = [] if body.valid_from is None else replaced
    else:
        replaced = chosen[Role.REPLACES]
        shortened = _to_shorten(draft, topic, replaced, body)
    labels = set(body.labels).union(*labels_of(log, replaced).values())
    own = [claim for claim in replaced if claim.topic in (None, topic)]
    links = link(Role.REPLACES, own) + link(Role.CITES, chosen[Role.CITES]) + _saw(draft, name, body)
    if shortened or own != replaced:
        draft.make_batch()
    with draft.savepoint():
        supersede(draft, topic, replaced)
        for claim in shortened:
            _keep_other_times(draft, name, claim, body)
        return draft.add(CLAIM, name, replace(body, labels=tuple(sorted(labels))), links, key_hash)


def put_claim(
    draft: Draft,
    namespace: str,
    body: ClaimBody,
    replaced: list[Entry],
    links: tuple[Link, ...],
    key_hash: bytes,
) -> str:
    """Write a claim with the caller's own links. It replaces some at all times, and takes their labels."""
    body = vetted(draft, namespace, body)
    if replaced:
        body = replace(
            body, labels=tuple(sorted(set(body.labels).union(*labels_of(draft.log(), replaced).values())))
        )
    links = link(Role.REPLACES, replaced) + links + _saw(draft, namespace, body)
    return draft.add(CLAIM, namespace, body, links, key_hash)


def supersede(draft: Draft, topic: str, ended: list[Entry]) -> None:
    """End those of some claims that spell the key otherwise, for as long as the names are one."""
    for claim in ended:
        if claim.topic is not None and claim.topic != topic:
            namespace, subject, predicate = topic_key(claim.topic)
            aliases = draft.rules(draft.log()).names(namespace).joining([topic, claim.topic])
            links = link(Role.QUOTES, [claim]) + link(Role.UNDER, aliases)
            draft.add(SUPERSESSION, namespace, SupersessionBody(subject, predicate), links)


def _as_first_written(draft: Draft, namespace: str, body: ClaimBody, key: object) -> ClaimBody:
    """Give a retry the labels that its first try carried over, as their claims may since have gone."""
    for first in [] if key is None else draft.written_with(draft.key_hash(key, namespace)):
        is_update = first.header.kind == CLAIM and (first.header.targets(Role.REPLACES) or first.header.batch)
        if is_update and first.body is not None and set(body.labels) <= set(first.content().labels):
            return replace(body, labels=first.content().labels)
    return body


def _outdated(draft: Draft, fold: KeyFold, body: ClaimBody) -> list[Entry]:
    """Return the claims of an update's context that hold at its start, or else have its validity."""
    context, end = context_of(body.context), END if body.valid_until is None else body.valid_until
    spans = (span for span in fold.spans if span.context == context)
    replaced = {
        span.claim.id: span.claim
        for span in spans
        if (_holds_at_start(span, body) or (body.valid_from, span.start, span.end) == (None, BEGINNING, end))
    }
    if draft.permissions:  # Before a refusal can tell of a hidden dispute.
        draft.permissions.require_readable(replaced)
    for group in fold.groups:
        if group.status is not ConflictStatus.RESOLVED and any(s.claim.id in replaced for s in group.spans):
            raise ConflictError(
                f"{topic_key(fold.topic)} is in dispute (conflict {group.conflict_id}); "
                "resolve it, or name the claims to replace"
            )
    return list(replaced.values())


def _holds_at_start(span: Span, body: ClaimBody) -> bool:
    return body.valid_from is not None and span.start <= body.valid_from < span.end


def _to_shorten(draft: Draft, topic: str, named: list[Entry], body: ClaimBody) -> list[Entry]:
    """Choose among named claims. Naming one of the same value corrects its dates, so none of it stays."""
    if body.valid_from is None:
        return []
    ids, value = {claim.id for claim in named}, canonical(body.value)
    spans = (span for span in draft.fold(topic).spans if span.claim.id in ids)
    return [
        s.claim for s in spans if _holds_at_start(s, body) and canonical(s.claim.content().value) != value
    ]


def _keep_other_times(draft: Draft, namespace: str, claim: Entry, update: ClaimBody) -> None:
    """Write a claim again for the times before and after an update.

    The parts restore it, so its reviews, labels and derivations reach them, and so does its erasure.
    """
    body, span = claim.content(), span_of(claim)
    is_own = claim.topic == update.topic(namespace)
    parts = []
    if update.valid_from is not None and span.start < update.valid_from:
        parts.append(replace(body, valid_until=update.valid_from))
    if update.valid_until is not None and update.valid_until < span.end:
        parts.append(replace(body, valid_from=update.valid_until))
    cited = [(Role.CITES.value, each) for each in claim.header.targets(Role.CITES)]
    # Parts of another name's claim do not stand for it, as that is to return whole.
    roles = (Role.RESTORES, Role.QUOTES) if is_own else (Role.QUOTES,)
    origins = [(role.value, each) for role in roles for each in identities(claim)]
    for part in parts:
        part = (
            part if is_own else replace(part, labels=tuple(sorted(labels_of(draft.log(), [claim])[claim.id])))
        )
        draft.add(CLAIM, namespace, part, (*cited, *_saw(draft, namespace, body), *origins))


def _evidence(draft: Draft, evidence_ids: object) -> list[Entry]:
    return [] if evidence_ids is None else draft.held(evidence_ids, "evidence_ids", EVIDENCE)


def _saw(draft: Draft, namespace: str, body: ClaimBody) -> tuple[Link, ...]:
    """Link the retractions of this value, to show that the claim was made knowing of them."""
    retractions = draft.value_retractions(namespace, body)
    if not retractions:
        return ()
    value = canonical(body.value)
    return link(Role.SAW, (each for each in retractions if canonical(each.content().value) == value))


def retract_claim(draft: Draft, claim_id: object, reason: object, key: object) -> str:
    """Write the retraction of a claim, or the withdrawal of a value retraction."""
    (target,) = targets = draft.held([claim_id], "claim_id", CLAIM, RETRACTION)
    body = RetractionBody(
        clean_text(reason, "reason"), about=target.topic and topic_key(target.topic).subject
    )
    if target.header.kind == RETRACTION and target.topic is None and target.body is not None:
        raise ValidationError(
            "claim_id", "is the retraction of a claim, which is for good; add the claim again"
        )
    namespace = target.header.namespace
    key_hash, first = draft.retry(key, RETRACTION, namespace, body, {Role.RETRACTS: targets})
    links = link(Role.RETRACTS, targets) + link(Role.QUOTES, targets)
    return first or draft.add(RETRACTION, namespace, body, links, key_hash)


def retract_value(
    draft: Draft,
    namespace: object,
    subject: object,
    predicate: object,
    value: object,
    reason: object,
    key: object,
) -> str:
    """Write a retraction that links the claims of a value that are here, and covers those that are not."""
    name = clean_name(namespace, "namespace")
    about = clean_name(subject, "subject"), clean_name(predicate, "predicate")
    body = RetractionBody(clean_text(reason, "reason"), *about, to_json(value, "value"))
    key_hash, first = draft.retry(key, RETRACTION, name, body, {})
    if first:
        return first
    log = draft.log()
    rules, topic = draft.rules(log), key_topic(name, *about)
    comparable = rules.find(name, about[1]).comparable
    unwanted = comparable(body.value)
    held = sorted((op for op in log.ever(rules.spellings(topic)) if op.header.kind == CLAIM), key=by_id)
    # It holds the value of the dead ones too, so it must go when one of those is erased.
    quoted = [claim for claim in held if comparable(claim.content().value) == unwanted]
    seen = [claim for claim in quoted if claim.live]
    if (own := [claim for claim in seen if claim.topic == topic]) != seen:
        draft.make_batch()
    with draft.savepoint():
        supersede(draft, topic, seen)
        return draft.add(
            RETRACTION, name, body, link(Role.RETRACTS, own) + link(Role.QUOTES, quoted), key_hash
        )
