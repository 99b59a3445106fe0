"""Showing conflicts: many in a table, or one in full."""

from collections.abc import Sequence

import msgspec

from statefuse.cli._json import ConflictDetail
from statefuse.cli._terminal import say, show_fields, show_table
from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictClass, is_dispute
from statefuse.memory import Memory
from statefuse.ops.kinds import Claim, Evidence, Source, decision_lines, scope_of
from statefuse.wording import brief, recorded, short, spelled

_VALUES_LISTED = 4


def show_conflicts(conflicts: Sequence[Conflict]) -> None:
    """Print a row for each conflict."""
    rows = [(short(c.conflict_id), c.status.value, str(c.key), _disagreement(c)) for c in conflicts]
    show_table(["Conflict", "Status", "Key", "Values"], rows, whole=2)


def _disagreement(conflict: Conflict) -> list[str]:
    if is_dispute(conflict):
        sides = (f"{c.key.subject}/{c.key.predicate} = {spelled(c.value)}" for c in conflict.candidates)
        values = list(dict.fromkeys(sides))
    elif conflict.reason:
        return [brief(f"{conflict.conflict_subclass}: {conflict.reason}")]
    else:
        values = list(map(spelled, conflict.values))
    listed = values if len(values) <= _VALUES_LISTED else values[: _VALUES_LISTED - 1]
    rest = [f"and {len(values) - len(listed):,} more"] if len(listed) < len(values) else []
    return list(map(brief, listed)) + rest


def detail_of(memory: Memory, conflict: Conflict) -> ConflictDetail:
    """Look up the evidence and sources behind a conflict, less any that are erased or have not arrived."""
    evidence = {each.evidence_id: each for claim in conflict.candidates for each in memory.evidence(claim)}
    source_ids = dict.fromkeys(each.source_id for each in evidence.values() if each.source_id)
    sources = [source for source_id in source_ids if (source := source_of(memory, source_id))]
    return ConflictDetail(**msgspec.structs.asdict(conflict), evidence=[*evidence.values()], sources=sources)


def source_of(memory: Memory, source_id: str) -> Source | None:
    """Return a source, unless it is erased or has not arrived."""
    try:
        record = memory.op(source_id).record
    except ValidationError:
        return None
    return record if isinstance(record, Source) else None


def show_detail(conflict: ConflictDetail) -> None:
    """Print a conflict with nothing left out."""
    show_fields(
        [
            ("Conflict", short(conflict.conflict_id)),
            ("Key", str(conflict.key)),
            ("Status", conflict.status.value),
            ("Class", f"{conflict.conflict_class.value} ({conflict.conflict_subclass})"),
            ("Reason", conflict.reason or ""),
        ]
    )
    evidence = {each.evidence_id: each for each in conflict.evidence}
    sources = {each.source_id: each for each in conflict.sources}
    for claim in conflict.candidates:
        say()
        say(f"Claim {short(claim.claim_id)}  {spelled(claim.value)}")
        fields = _claim_fields(claim, conflict)
        for evidence_id in claim.evidence_ids:
            fields += _evidence_fields(evidence_id, evidence.get(evidence_id), sources)
        show_fields(fields, indent="  ")
    for resolution in conflict.resolutions:
        outcome, *lines = decision_lines(resolution)
        say()
        say(f"Resolution {short(resolution.resolution_id)}  {outcome}")
        for line in *lines, f"from {resolution.replica_id}, {recorded(resolution.recorded_at)} UTC":
            say(f"  {line}")


def _claim_fields(claim: Claim, conflict: Conflict) -> list[tuple[str, str]]:
    spans_keys = conflict.conflict_class is ConflictClass.EXECUTION or any(
        each.key != conflict.key for each in conflict.candidates
    )
    return [
        ("key", str(claim.key) if spans_keys else ""),
        ("from", f"{claim.replica_id}, {recorded(claim.recorded_at)} UTC"),
        ("confidence", "" if claim.confidence is None else f"{claim.confidence:g}"),
        ("applies", ", ".join(scope_of(claim))),
        ("labels", ", ".join(claim.labels)),
    ]


def _evidence_fields(
    evidence_id: str, evidence: Evidence | None, sources: dict[str, Source]
) -> list[tuple[str, str]]:
    if evidence is None:
        return [("evidence", f"{short(evidence_id)} is erased or has not arrived")]
    fields = [
        ("evidence", f"{short(evidence_id)} at {evidence.pointer}"),
        ("  text", "" if evidence.content is None else spelled(evidence.content)),
    ]
    if source := sources.get(evidence.source_id or ""):
        details = ", ".join(filter(None, [source.source_type, source.system, source.uri]))
        fields.append(("  source", f"{source.actor_id or short(source.source_id)} ({details})"))
    return fields
