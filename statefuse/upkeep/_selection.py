"""Finding the ops that a caller asked to erase."""

from collections.abc import Callable, Iterable, Mapping

import msgspec

from statefuse._collections import chunks
from statefuse.errors import ValidationError
from statefuse.log import Snapshot, topics_under
from statefuse.materialize import Rules
from statefuse.ops import Entry, Role, aliased_by, document_topic, parse_id, topic_prefix
from statefuse.ops.kinds import ALIAS, CLAIM, ERASURE, EVIDENCE, RETRACTION, SOURCE, kinds_where
from statefuse.values import canonical, clean_name, clean_text

Ops = dict[bytes, Entry]


class Selection(msgspec.Struct, frozen=True):
    """What to erase. `find` returns it from one log, and the other fields are the caller's terms."""

    find: Callable[[Snapshot], Ops]
    namespace: str | None = None
    subject: str | None = None
    claim_ids: tuple[str, ...] = ()
    source: str | None = None


def selection_of(namespace: object, subject: object, claim_ids: object, source: object) -> Selection:
    """Check what a caller asked to erase."""
    if subject is not None and namespace is None:
        raise ValidationError("namespace", "must be given with a subject")
    if [namespace, claim_ids, source].count(None) != 2:
        raise ValidationError(
            "erase", "takes just one of: a namespace (and a subject), claim ids, or a source"
        )
    if claim_ids is not None:
        if isinstance(claim_ids, str | bytes | Mapping) or not isinstance(claim_ids, Iterable):
            raise ValidationError("claim_ids", f"must be a list of ids, not {type(claim_ids).__name__}")
        ids = sorted({parse_id(each, "claim_ids") for each in claim_ids})
        return Selection(
            lambda log: dict(sorted(indexed(log.entries(ids)).items())), claim_ids=tuple(map(bytes.hex, ids))
        )
    if source is not None:
        origin = clean_text(source, "source")
        return Selection(lambda log: _from_source(log, origin), source=origin)
    name = clean_name(namespace, "namespace")
    if subject is not None:
        about = clean_name(subject, "subject")
        return Selection(lambda log: _of_subject(log, name, [about]), name, about)
    return Selection(lambda log: _of_namespace(log, name), name)


def by_all_names(selection: Selection, rules: Rules) -> tuple[Selection, list[str]]:
    """Widen a subject to the names that are one with it, and list those if there are several.

    Only this log's aliases count: one that a branch is trying out must not take another subject along.
    """
    if (namespace := selection.namespace) is None or selection.subject is None:
        return selection, []
    if len(names := sorted(rules.names(namespace).of("subject", selection.subject))) == 1:
        return selection, []
    return msgspec.structs.replace(selection, find=lambda log: _of_subject(log, namespace, names)), names


def _of_namespace(log: Snapshot, namespace: str) -> Ops:
    kept = kinds_where(lambda kind: kind.outlives_namespace or kind.namespace == "none")
    found = list(log.topicless(lambda kind: kind not in kept, namespace))
    for some in chunks(topics_under(log.store, topic_prefix(namespace))):
        found += (entry for entry in log.ever(some) if entry.header.kind not in kept)
    return indexed(sorted(found, key=lambda entry: entry.position))


def _of_subject(log: Snapshot, namespace: str, names: list[str]) -> Ops:
    topics = [topic for name in names for topic in topics_under(log.store, topic_prefix(namespace, name))]
    topics += (document_topic(namespace, name) for name in names)
    held = {("subject", name) for name in names}
    pairs = topics_under(log.store, topic_prefix(namespace), ALIAS)
    topics += (topic for topic in pairs if not held.isdisjoint(aliased_by(topic)))
    frontier = [entry for some in chunks(topics) for entry in log.ever(some)]
    earlier: set[bytes] = set()
    for entry in log.topicless(lambda kind: kind in (RETRACTION, ERASURE), namespace):
        if entry.body is None:
            continue
        if entry.header.kind == RETRACTION and entry.content().about in names:
            frontier.append(entry)
        elif entry.header.kind == ERASURE and entry.content().is_whole:
            earlier.update(entry.header.targets(Role.ERASES))
    # An earlier erasure may have taken the last op that named a subject, and missed a claim that its author
    # had not seen. Whichever subject that was, it was to go, so what it left behind goes now.
    frontier += (
        entry
        for entry in log.entries(earlier) + log.linking(earlier, [CLAIM, RETRACTION])
        if entry.body is None
        and entry.header.namespace == namespace
        and not earlier.isdisjoint([entry.id, *entry.header.targets(Role.QUOTES)])
    )
    found: Ops = {}
    while frontier:  # A compacted claim has no key, and is found through what replaced or retracted it.
        found |= indexed(frontier)
        ended = (targets(frontier, Role.REPLACES) | targets(frontier, Role.RETRACTS)) - found.keys()
        frontier = [
            each for each in log.entries(ended) if each.body is None and each.header.namespace == namespace
        ]
    return found


def _from_source(log: Snapshot, name: str) -> Ops:
    def matches(source: Entry) -> bool:
        return source.id.hex() == name or (
            source.body is not None and canonical(source.content().actor_id) == canonical(name)
        )

    found = frontier = indexed(filter(matches, log.topicless(lambda kind: kind == SOURCE, None)))
    for kind in EVIDENCE, CLAIM:
        citing = log.linking(frontier, [kind])
        frontier = indexed(
            [each for each in citing if not frontier.keys().isdisjoint(each.header.targets(Role.CITES))]
        )
        found = found | frontier
    return found


def indexed(entries: Iterable[Entry]) -> Ops:
    """Index ops by their ids."""
    return {entry.id: entry for entry in entries}


def targets(entries: Iterable[Entry], role: Role) -> set[bytes]:
    """Return the ids that any of some ops link to with one role."""
    return {target for entry in entries for target in entry.header.targets(role)}
