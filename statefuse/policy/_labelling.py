"""Suggesting labels, and a reviewer giving them or taking them away."""

from collections.abc import Iterable, Iterator

import msgspec

from statefuse._collections import chunks, grouped
from statefuse.access import detect, folded
from statefuse.errors import ValidationError
from statefuse.log import Snapshot, homes_of
from statefuse.materialize import labellings_of, labels_of
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, Entry, Role, topic_key
from statefuse.ops.kinds import CLAIM, EVIDENCE, LABEL, LabelBody
from statefuse.session import session_of
from statefuse.values import Progress, clean_name, clean_text
from statefuse.writes import clean_labels, link


class LabelSuggestion(msgspec.Struct, frozen=True):
    """A label that a detector calls for.

    Attributes:
        kind: `claim` or `evidence`. For evidence, `key` is that of a claim which cites it.
        hint: The two ends of what was found, which is enough to know it by and too little to use.
    """

    op_id: str
    kind: str
    key: ClaimKey
    label: str
    detector: str
    hint: str


def suggest_labels(
    memory: Memory, *, namespace: str | None = None, progress: Progress | None = None
) -> list[LabelSuggestion]:
    """List the labels that claims and their evidence seem to lack. It writes nothing.

    Replaced and retracted claims count, as a key's history shows them.
    """
    view = session_of(memory).view()
    view.caller.require_unrestricted("look for unlabelled values")
    log, topics = (
        view.log,
        list(view.keys(*[] if namespace is None else [clean_name(namespace, "namespace")])),
    )
    suggestions: list[LabelSuggestion] = []
    seen: set[bytes] = set()
    done = 0
    for some in chunks(topics):
        spelt = [each for topic in some for each in view.rules.spellings(topic)]
        claims = sorted((e for e in log.ever(spelt) if e.header.kind == CLAIM), key=lambda e: (e.topic, e.id))
        keys = {
            each: claim.topic for claim in claims for each in (claim.id, *claim.header.targets(Role.CITES))
        }
        cited = log.entries(keys.keys() - seen - {claim.id for claim in claims})
        evidence = sorted((e for e in cited if e.header.kind == EVIDENCE and e.body), key=lambda e: e.id)
        seen.update(each.id for each in evidence)
        suggestions += _lacking(log, claims + evidence, keys)
        if progress:
            progress(done := done + len(some), len(topics))
    return suggestions


def _lacking(
    log: Snapshot, entries: list[Entry], topics: dict[bytes, str | None]
) -> Iterator[LabelSuggestion]:
    finds = [(entry, *find) for entry in entries for find in detect(msgspec.to_builtins(_content(entry)))]
    held = labels_of(log, [entry for entry, *_ in finds])
    for entry, detector, found in finds:
        if detector.label not in map(folded, held[entry.id]):
            key, hint = topic_key(topics[entry.id] or ""), f"{found[:3]}…{found[-2:]}"
            yield LabelSuggestion(entry.id.hex(), entry.header.kind, key, detector.label, detector.name, hint)


def _content(entry: Entry) -> list[object]:
    body = entry.content()
    fields = "subject", "predicate", "value", "context", "pointer", "content", "metadata"
    return [getattr(body, field, None) for field in fields]


def labels(memory: Memory, op_id: str) -> list[str]:
    """List the labels of the claim or evidence with `op_id`: its own, and those that reviewers gave it."""
    draft = session_of(memory).writer.reading()
    (entry,) = draft.held([op_id], "op_id", CLAIM, EVIDENCE)
    return sorted(labels_of(draft.log(), [entry])[entry.id])


def add_labels(
    memory: Memory, op_ids: Iterable[str], labels: Iterable[str], *, actor_id: str, reason: str = ""
) -> int:
    """Label claims or evidence after they were written, on every peer. Return how many lacked a label.

    Args:
        op_ids: The ids of the claims or evidence.
        labels: Words such as `pii`, by which a policy can hide them.
    """
    body = _body(labels, actor_id, reason)
    with session_of(memory).transaction() as draft:
        entries = draft.held(op_ids, "op_ids", CLAIM, EVIDENCE)
        held = labels_of(draft.log(), entries)
        lacking = [entry for entry in entries if entry.body and not held[entry.id].issuperset(body.labels)]
        for entry in lacking:
            # Evidence has no namespace, and whoever follows one that cites it must get the label too.
            homes = [entry.header.namespace] if entry.header.namespace else homes_of(draft.store, [entry.id])
            for namespace in sorted(homes) or [""]:
                draft.add(LABEL, namespace or None, body, link(Role.QUOTES, [entry]))
    return len(lacking)


def remove_labels(
    memory: Memory, op_ids: Iterable[str], labels: Iterable[str], *, actor_id: str, reason: str = ""
) -> int:
    """Take `labels` that reviewers gave off the claims or evidence in `op_ids`. Return how many had one.

    Raises:
        ValidationError: An op was written with one of the labels, which is for good.
    """
    body = _body(labels, actor_id, reason)
    unwanted, changed = set(body.labels), 0
    with session_of(memory).transaction() as draft:
        entries = draft.held(op_ids, "op_ids", CLAIM, EVIDENCE)
        given = labellings_of(draft.log(), entries)
        for entry in entries:
            for label in unwanted.intersection(entry.content().labels if entry.body else ()):
                raise ValidationError(
                    "labels",
                    f"{entry.id.hex()} was written with {label}; retract it, and add it anew",
                )
            ending = [each for each in given[entry.id] if unwanted.intersection(each.content().labels)]
            changed += bool(ending)
            for namespace, some in grouped(ending, lambda each: each.header.namespace).items():
                rest = tuple(sorted({label for each in some for label in each.content().labels} - unwanted))
                links = link(Role.REPLACES, some) + link(Role.QUOTES, [entry])
                draft.add(LABEL, namespace, msgspec.structs.replace(body, labels=rest), links)
    return changed


def _body(labels: object, actor_id: object, reason: object) -> LabelBody:
    if not (cleaned := clean_labels(labels)):
        raise ValidationError("labels", "must name at least one")
    return LabelBody(cleaned, clean_name(actor_id, "actor_id"), clean_text(reason, "reason"))
