"""Writing sources, evidence and derivations."""

from statefuse.errors import ValidationError
from statefuse.ops import Role
from statefuse.ops.kinds import CLAIM, DERIVATION, EVIDENCE, SOURCE, DerivationBody, EvidenceBody, SourceBody
from statefuse.values import clean_mapping, clean_name, clean_optional_text, clean_text, to_optional_micros
from statefuse.writes._draft import Draft, link
from statefuse.writes._fields import clean_labels


def add_source(
    draft: Draft,
    source_type: object,
    names: dict[str, str | None],
    timestamp: object,
    metadata: object,
    key: object,
) -> str:
    """Write a source. `names` are its optional text fields."""
    body = SourceBody(
        clean_name(source_type, "source_type"),
        timestamp=to_optional_micros(timestamp, "timestamp"),
        metadata=clean_mapping(metadata, "metadata") or None,
        **{field: clean_optional_text(text, field) for field, text in names.items()},
    )
    key_hash, first = draft.retry(key, SOURCE, None, body, {})
    return first or draft.add(SOURCE, None, body, (), key_hash)


def add_evidence(
    draft: Draft,
    pointer: object,
    content: object,
    source_id: object,
    labels: object,
    metadata: object,
    key: object,
) -> str:
    """Write evidence."""
    body = EvidenceBody(
        clean_text(pointer, "pointer"),
        clean_optional_text(content, "content"),
        clean_labels(labels),
        clean_mapping(metadata, "metadata") or None,
    )
    body.check()
    sources = [] if source_id is None else draft.held([source_id], "source_id", SOURCE)
    key_hash, first = draft.retry(key, EVIDENCE, None, body, {Role.CITES: sources})
    return first or draft.add(EVIDENCE, None, body, link(Role.CITES, sources), key_hash)


def add_derivation(
    draft: Draft, rule_id: object, input_ids: object, output_ids: object, explanation: object, key: object
) -> str:
    """Write a derivation, in the namespace of its outputs."""
    body = DerivationBody(clean_name(rule_id, "rule_id"), clean_text(explanation, "explanation"))
    inputs = draft.held(input_ids, "input_claim_ids", CLAIM)
    outputs = draft.held(output_ids, "output_claim_ids", CLAIM)
    if not inputs:
        raise ValidationError("input_claim_ids", "must name at least one claim")
    namespaces = {claim.header.namespace for claim in outputs}
    if len(namespaces) != 1:
        raise ValidationError("output_claim_ids", "must name at least one claim, all in one namespace")
    namespace = namespaces.pop()
    key_hash, first = draft.retry(key, DERIVATION, namespace, body, {Role.CITES: inputs, Role.KEEPS: outputs})
    links = link(Role.CITES, inputs) + link(Role.KEEPS, outputs) + link(Role.QUOTES, inputs + outputs)
    return first or draft.add(DERIVATION, namespace, body, links, key_hash)
