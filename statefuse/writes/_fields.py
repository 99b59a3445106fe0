"""Checking the fields that several writes share."""

from collections.abc import Iterable, Mapping
from numbers import Real

from statefuse.errors import ValidationError
from statefuse.ops.kinds import CLAIM_KINDS, ClaimBody, ClaimKind
from statefuse.values import (
    ValidityInterval,
    clean_mapping,
    clean_name,
    glimpse,
    to_json,
    to_optional_micros,
)

_KINDS = {kind: kind for kind in CLAIM_KINDS}  # To turn an enum's member into plain text.


def clean_labels(labels: object) -> tuple[str, ...]:
    """Return labels sorted and each once."""
    if labels is None:
        return ()
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise ValidationError("labels", f"must be a list of text, not {type(labels).__name__}")
    return tuple(sorted({clean_name(label, "labels") for label in labels}))


def claim_body(
    subject: object,
    predicate: object,
    value: object,
    confidence: object,
    kind: ClaimKind,
    context: object,
    validity: object,
    labels: object,
    metadata: object,
) -> ClaimBody:
    """Return the body of a claim from a caller's arguments."""
    if confidence is not None and (type(confidence) is not float or not 0 <= confidence <= 1):
        if isinstance(confidence, bool) or not isinstance(confidence, Real) or not 0 <= confidence <= 1:  # type: ignore[operator]
            raise ValidationError("confidence", f"must be a number from 0 to 1, not {glimpse(confidence)}")
        confidence = float(confidence)
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValidationError("kind", f"must be one of {', '.join(CLAIM_KINDS)}")
    valid_from = valid_until = None
    if validity is not None:
        if not isinstance(validity, ValidityInterval):
            raise ValidationError("validity", "must be a ValidityInterval")
        valid_from = to_optional_micros(validity.valid_from, "valid_from")
        valid_until = to_optional_micros(validity.valid_until, "valid_until")
    return ClaimBody(
        clean_name(subject, "subject"),
        clean_name(predicate, "predicate"),
        to_json(value, "value"),
        confidence,
        _KINDS[kind],
        None if context is None else clean_mapping(context, "context") or None,
        valid_from,
        valid_until,
        () if labels is None else clean_labels(labels),
        None if metadata is None else clean_mapping(metadata, "metadata") or None,
    )
