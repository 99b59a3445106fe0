"""How sizes, lists and records are put into words."""

from datetime import datetime

from statefuse.ops._op import Op
from statefuse.ops._records import (
    Claim,
    Derivation,
    DocumentUpdate,
    Erasure,
    Evidence,
    Extraction,
    Labelling,
    PredicateRule,
    Receipt,
    Record,
    Resolution,
    Retraction,
    RunEvent,
    Source,
)
from statefuse.wording._phrases import clipped, counted, scope_of, short, spelled

_BRIEF = 80
_LISTED = 5


def size_text(size: int) -> str:
    """Return `512 bytes`, `4.1 kB` or `1,200.0 MB`."""
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"


def brief(text: str) -> str:
    """Return the start of a text that is too long for a table."""
    return clipped(text, _BRIEF)


def first_few(names: list[str], most: int = _LISTED) -> str:
    """Return `a, b, c, d, e and 7 more`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def recorded(at: datetime) -> str:
    """Return when an op was written, to the minute, in UTC."""
    return f"{at:%Y-%m-%d %H:%M}"


def rule_text(rule: PredicateRule) -> str:
    """Say what a predicate rule does."""
    values = "several values" if rule.multi_valued else "one value"
    compared = f"as {rule.compare}" if rule.compare else "strictly"
    return f"{rule.predicate} in {rule.namespace} takes {values}, compared {compared}"


def decision_of(resolution: Resolution) -> list[str]:
    """Say what a resolution decided, who did, and why."""
    actor = f" by {resolution.actor_id}" if resolution.actor_id else ""
    if isinstance(resolver := resolution.metadata.get("resolver"), str):
        actor = f" by the resolver {brief(resolver)}" + (actor and f", applied{actor}")
    return [
        f"{resolution.outcome.value}{actor}",
        *_linked("keeps", resolution.kept),
        *_linked("rejects", resolution.rejected),
        *_because(resolution.reason),
    ]


def description_of(op: Op) -> list[str]:
    """Say what an op in a key's history did, in a few short lines."""
    return described(op.record) or [f"{op.kind} (content dropped)" if op.body is None else op.kind]


def described(record: Record | None) -> list[str]:
    """Say what a record did."""
    match record:
        case Claim():
            value = brief(spelled(record.value))
            return [f"claim {value}", *scope_of(record), *_linked("replaces", record.replaces)]
        case Retraction():
            value = f" of {brief(spelled(record.value))}" if record.key else ""
            return [f"retraction{value}", *_linked("retracts", record.retracts), *_because(record.reason)]
        case Resolution():
            outcome, *rest = decision_of(record)
            return [f"resolution: {outcome}", *rest]
        case Derivation():
            return [
                f"derivation: {record.rule_id}",
                *_linked("from", record.input_claim_ids),
                *_linked("to", record.output_claim_ids),
            ]
        case Erasure():
            return ["erasure", *_linked("erases", record.erases), *_because(record.reason)]
        case PredicateRule():
            return [f"rule: {rule_text(record)}"]
        case Evidence():
            return [f"evidence: {brief(record.pointer)}"]
        case Source():
            return [f"source: {brief(record.actor_id or record.source_type)}"]
        case DocumentUpdate():
            return [f"edit ({size_text(len(record.update))})"]
        case Labelling():
            labels = ", ".join(record.labels) or "none"
            return [
                f"labels: {labels}, by {record.actor_id}",
                *_linked("for", record.op_ids),
                *_because(record.reason),
            ]
        case Receipt():
            return [f"receipt for {record.caller}: {brief(spelled(record.query))}"]
        case Extraction():
            return [f"extraction: {record.extractor} {record.version}", *_linked("gave", record.claim_ids)]
        case RunEvent():
            return [f"step {record.seq}: {record.kind}"]
        case _:
            return []


def subject_of(op: Op) -> str:
    """Say what an op is about, as far as it tells."""
    match record := op.record:
        case Claim() | Retraction() if record.key:
            return str(record.key)
        case DocumentUpdate():
            return f"{record.namespace}/{record.name}"
        case RunEvent():
            return f"{record.namespace}/{record.agent}/{record.thread}"
        case _:
            return op.namespace or ""


def _linked(verb: str, ids: list[str]) -> list[str]:
    return [f"{verb} {first_few(list(map(short, ids)))}"] if ids else []


def _because(reason: str | None) -> list[str]:
    return [f"reason: {reason}"] if reason else []
