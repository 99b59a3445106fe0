"""What happens to a caller's claim before it is written: its time to live, the guards and the schema."""

from msgspec.structs import replace

from statefuse.errors import StateFuseError, ValidationError
from statefuse.ops import ClaimKey
from statefuse.ops.kinds import CLAIM, ClaimBody
from statefuse.reads import Guard, ProposedClaim
from statefuse.values import (
    ValidityInterval,
    clean_mapping,
    clean_value,
    duration_micros,
    to_optional_datetime,
)
from statefuse.writes._draft import Draft
from statefuse.writes._fields import claim_body


def vetted(
    draft: Draft, namespace: str, body: ClaimBody, key: object = None, ttl: object = None
) -> ClaimBody:
    """Return the claim to write in place of a caller's, or raise. `key` is its idempotency key."""
    schemas = draft.schemas(namespace)
    if ttl is None and not schemas and not draft.guards:
        return body
    if draft.permissions:  # Before a refusal can tell of a schema.
        draft.permissions.require("write", namespace)
    earlier = [] if key is None else draft.written_with(draft.key_hash(key, namespace))
    if ttl is not None:
        if body.valid_from is not None or body.valid_until is not None:
            raise ValidationError("ttl", "sets the claim's validity, so give just one of them")
        # A retry keeps the start of its first try.
        firsts = (op.content().valid_from for op in earlier if op.header.kind == CLAIM and op.body)
        start = next(firsts, None) or draft.clock.now()
        body = replace(body, valid_from=start, valid_until=start + duration_micros(ttl, "ttl"))
    for guard in draft.guards:
        body = _guarded(guard, _proposed(namespace, body, draft.replica_id))
    for schema in () if earlier else schemas.get(body.predicate, ()):
        schema.check(body.value, body.predicate)
    return body


def _proposed(namespace: str, body: ClaimBody, author: str) -> ProposedClaim:
    return ProposedClaim(
        ClaimKey(namespace, body.subject, body.predicate),
        clean_value(body.value, "value"),  # Copies, as a claim may be vetted twice.
        body.confidence,
        body.kind,
        clean_mapping(body.context, "context"),
        ValidityInterval(to_optional_datetime(body.valid_from), to_optional_datetime(body.valid_until)),
        list(body.labels),
        clean_mapping(body.metadata, "metadata"),
        author,
    )


def _guarded(guard: Guard, proposed: ProposedClaim) -> ClaimBody:
    name = getattr(guard, "__name__", type(guard).__name__)
    try:
        result = guard(proposed)
    except StateFuseError:
        raise
    except Exception as error:
        raise ValidationError(
            "claim", f"the guard {name} refused it: {str(error) or type(error).__name__}"
        ) from error
    claim = proposed if result is None else result
    if not isinstance(claim, ProposedClaim) or any(
        getattr(claim, field) != getattr(proposed, field) for field in ("key", "validity", "replica_id")
    ):
        raise ValidationError(
            "guards", f"{name} must return None, or the claim with the same key, validity and author"
        )
    details = claim.confidence, claim.kind, claim.context, claim.validity, claim.labels, claim.metadata
    return claim_body(claim.key.subject, claim.key.predicate, claim.value, *details)
