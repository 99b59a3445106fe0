"""Writing what joins keys: aliases and disputes, and the decisions against them."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice

from msgspec.structs import replace

from statefuse._collections import grouped
from statefuse.errors import NotFoundError, ValidationError
from statefuse.log import Snapshot
from statefuse.materialize import by_id, identities
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import (
    ALIAS,
    CLAIM,
    DISMISSAL,
    DISPUTE,
    WITHDRAWAL,
    AliasBody,
    Claim,
    KeyPart,
    ReasonBody,
    kind_of,
    kinds_where,
)
from statefuse.values import clean_name, clean_text
from statefuse.writes._draft import Draft, key_collision, link

MAX_DISPUTED = 1_000
WITHDRAWABLE = kinds_where(lambda kind: kind.retracted_by == WITHDRAWAL)


def named_part(subject: object, predicate: object) -> tuple[KeyPart, str]:
    """Return which of the two a caller gave, and the name."""
    if (subject is None) == (predicate is None):
        raise ValidationError("subject", "give either a subject or a predicate")
    if subject is None:
        return "predicate", clean_name(predicate, "predicate")
    return "subject", clean_name(subject, "subject")


def alias(
    draft: Draft,
    namespace: object,
    part: KeyPart,
    name: str,
    to: object,
    reason: object,
    key: object = None,
    *,
    same: bool = True,
) -> str:
    """Say that two names are one, or are not, in place of what is said here. A repeat writes nothing."""
    space = clean_name(namespace, "namespace")
    body = AliasBody(part, name, clean_name(to, "to"), same, clean_text(reason, "reason"))
    body.check()
    key_hash, first = draft.retry(key, ALIAS, space, body, {})
    earlier = sorted(draft.log().live([body.topic(space)]), key=by_id)
    if key is None and earlier and all(replace(op.content(), reason=body.reason) == body for op in earlier):
        return earlier[0].id.hex()
    return first or draft.add(ALIAS, space, body, link(Role.REPLACES, earlier), key_hash)


def unalias(draft: Draft, namespace: object, part: KeyPart, name: str, reason: object, key: object) -> str:
    """Part a name from each that an alias joins it to. Return the id of the first op."""
    space = clean_name(namespace, "namespace")
    if draft.permissions:
        draft.permissions.require(kind_of(ALIAS).right, space)
    for first in [] if key is None else draft.written_with(draft.key_hash(key, space)):
        said = first.content() if first.header.kind == ALIAS and first.body else None
        if (said and (said.part, said.name, said.same) != (part, name, False)) or first.header.kind != ALIAS:
            raise key_collision(key, first)
        return first.id.hex()
    bodies = (op.content() for op in draft.log().live_of_kind(space, ALIAS))
    pairs = ({body.name, body.to} for body in bodies if body.same and body.part == part)
    if not (others := sorted({other for pair in pairs if name in pair for other in pair - {name}})):
        raise NotFoundError(part, f"{name!r} has no alias in {space!r}")
    ids = [
        alias(draft, space, part, name, to, reason, None if i else key, same=False)
        for i, to in enumerate(others)
    ]
    return ids[0]


def dispute(draft: Draft, claims: object, reason: object, key: object = None) -> str:
    """Set active claims against each other, unless a dispute here already does."""
    named, namespace = _claims_of(draft, claims)
    body = ReasonBody(clean_text(reason, "reason"))
    key_hash, first = draft.retry(key, DISPUTE, namespace, body, {Role.QUOTES: named})
    if first:
        return first
    sides = set()
    for claim in named:
        fold = draft.fold(claim.topic) if claim.topic else None
        if not fold or not (spans := [span for span in fold.spans if span.claim.id == claim.id]):
            raise ValidationError("claims", f"{claim.id.hex()} is no longer active")
        sides.add((fold.topic, spans[0].value))
    if len(sides) < 2:
        raise ValidationError("claims", "must be two or more that differ in key or in value")
    earlier = None if key is not None else said_of(draft.log(), DISPUTE, [claim.id for claim in named])
    return (
        earlier.id.hex()
        if earlier
        else draft.add(DISPUTE, namespace, body, link(Role.QUOTES, named), key_hash)
    )


def dismiss(draft: Draft, claims: object, reason: object) -> str:
    """Record that a suspect about some claims is unfounded, unless that is recorded."""
    named, namespace = _claims_of(draft, claims)
    earlier = said_of(draft.log(), DISMISSAL, [claim.id for claim in named])
    body = ReasonBody(clean_text(reason, "reason"))
    return earlier.id.hex() if earlier else draft.add(DISMISSAL, namespace, body, link(Role.QUOTES, named))


def withdraw(draft: Draft, ops: Iterable[Entry], reason: str) -> list[str]:
    """Take back aliases, disputes, dismissals, supersessions and namespace rules, as if never written."""
    return [
        draft.add(
            WITHDRAWAL, namespace, ReasonBody(reason), link(Role.RETRACTS, some) + link(Role.QUOTES, some)
        )
        for namespace, some in grouped(ops, lambda op: op.header.namespace).items()
    ]


def reinstate(draft: Draft, op: Entry) -> None:
    """Write again an op that a withdrawal can take back. What was decided under it reaches the copy."""
    links = [each for each in op.header.links if each[0] in (Role.QUOTES, Role.UNDER)]
    links += ((Role.RESTORES.value, each) for each in identities(op))
    draft.add(op.header.kind, op.header.namespace, op.content(), tuple(links))


def said_of(log: Snapshot, kind: str, claim_ids: Collection[bytes]) -> Entry | None:
    """Return the oldest live dispute or dismissal of just these claims."""
    found = (op for op in log.linking(claim_ids, [kind]) if op.live)
    return min(
        (op for op in found if set(op.header.targets(Role.QUOTES)) == set(claim_ids)), key=by_id, default=None
    )


def _claims_of(draft: Draft, claims: object) -> tuple[list[Entry], str | None]:
    if isinstance(claims, Iterable) and not isinstance(claims, str | bytes | Mapping):
        claims = [
            each.claim_id if isinstance(each, Claim) else each for each in islice(claims, MAX_DISPUTED + 1)
        ]
        if len(claims) > MAX_DISPUTED:
            raise ValidationError("claims", f"must be at most {MAX_DISPUTED:,}")
    named = draft.held(claims, "claims", CLAIM)
    if len(namespaces := {claim.header.namespace for claim in named}) != 1:
        raise ValidationError("claims", "must be claims of one namespace")
    return named, namespaces.pop()
