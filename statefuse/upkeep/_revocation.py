"""Finding what a key wrote, and taking it back."""

from collections.abc import Iterator

import msgspec

from statefuse._collections import grouped
from statefuse.log import Snapshot, by_weight, row_chunks
from statefuse.materialize import is_detected
from statefuse.ops import Entry, Link, Outcome, Role, encode, ends
from statefuse.ops.kinds import (
    CLAIM,
    LABEL,
    PREDICATE_RULE,
    RESOLUTION,
    RETRACTION,
    WITHDRAWAL,
    Body,
    LabelBody,
    PredicateRuleBody,
    ResolutionBody,
    kind_of,
)
from statefuse.reads import enders
from statefuse.trust import clean_public_key, signer_of
from statefuse.upkeep._selection import Ops, indexed, targets
from statefuse.values import clean_text
from statefuse.writes import WITHDRAWABLE, Draft, Writer, link, reinstate, retract_claim, withdraw

_BATCH_BYTES = 4 * 1024 * 1024

# An op to write in the place of one: that op, the new body and the links.
Rewrite = tuple[Entry, Body, tuple[Link, ...]]


class UndoReport(msgspec.Struct, frozen=True):
    """What was taken back of a key's ops, or with a dry run would be.

    Attributes:
        silenced: The ids of other keys' claims that it replaced, retracted or erased. That is for
            good, so they have to be claimed again.
        labellings_undone: How many claims and pieces of evidence lost the labels that it gave them, or
            got back those that it took away.
        rules_undone: How many predicates went back to the rule that others had declared, or to none.
        others_undone: How many aliases, disputes, dismissals, namespace rules and updates across names were
            withdrawn, or were others' and are back.
    """

    claims_retracted: int
    value_retractions_withdrawn: int
    resolutions_reopened: int
    silenced: list[str]
    labellings_undone: int = 0
    rules_undone: int = 0
    others_undone: int = 0


def signed_by(log: Snapshot, public_key: object) -> Iterator[Entry]:
    """Yield the ops that a key signed. Their signatures were checked when they arrived."""
    key = clean_public_key(public_key, "public_key")
    for rows in row_chunks(log.store, 0, log.position):
        yield from log.decode(row for row in rows if signer_of(row.signature) == key)


def undo_signed_by(writer: Writer, public_key: object, reason: object, dry_run: bool) -> UndoReport:
    """Write the ops that take back a key's, in several batches if there are many. It is safe to repeat."""
    why, log = clean_text(reason, "reason"), writer.log()
    ops = {entry.id: entry for entry in signed_by(log, public_key)}
    standing = [each for each in ops.values() if each.live]
    claims, retractions = (
        [e for e in standing if e.header.kind == kind and e.topic] for kind in (CLAIM, RETRACTION)
    )
    resolutions = [e for e in standing if e.header.kind == RESOLUTION and e.header.outcome != Outcome.REOPEN]
    undone = (
        (each, len(each.header_bytes) + len(why) + 1_000) for each in claims + retractions + resolutions
    )
    for some in () if dry_run else by_weight(undone, _BATCH_BYTES):
        with writer.together() as draft:
            for entry in some:
                if entry.header.kind == RESOLUTION:
                    _reopen(draft, entry, why)
                else:
                    retract_claim(draft, entry.id.hex(), why, None)
    labels, rules = list(_undo_labels(log, ops, why)), list(_undo_rules(log, ops))
    sized = ((each, each[0].size + len(why) + 1_000) for each in labels + rules)
    for rewrites in () if dry_run else by_weight(sized, _BATCH_BYTES):
        with writer.together() as draft:
            for entry, body, links in rewrites:
                draft.add(entry.header.kind, entry.header.namespace, body, links)
    withdrawn, returned = (
        [each for each in standing if each.header.kind in WITHDRAWABLE],
        _to_reinstate(log, ops),
    )
    for some in (
        ()
        if dry_run
        else by_weight(((e, e.size + len(why) + 1_000) for e in withdrawn + returned), _BATCH_BYTES)
    ):
        with writer.together() as draft:
            withdraw(draft, [each for each in some if each.live], why)
            for entry in (each for each in some if not each.live):
                reinstate(draft, entry)
    silencing = Role.REPLACES, Role.RETRACTS, Role.ERASES
    ended = {target for entry in ops.values() for role, target in entry.header.links if role in silencing}
    others = (each for each in log.entries(ended - ops.keys()) if each.header.kind == CLAIM)
    silenced = sorted(each.id.hex() for each in others if not each.live or each.body is None)
    relabelled = targets((entry for entry, *_ in labels), Role.QUOTES)
    redeclared = {entry.topic for entry, *_ in rules}
    return UndoReport(
        len(claims),
        len(retractions),
        len(resolutions),
        silenced,
        len(relabelled),
        len(redeclared),
        len(withdrawn + returned),
    )


def _to_reinstate(log: Snapshot, ops: Ops) -> list[Entry]:
    """Return others' aliases, disputes and the like that only the key ended, and nobody has redone."""

    def is_redone(op: Entry) -> bool:
        copied = targets((each for each in log.linking([op.id]) if each.id not in ops), Role.RESTORES)
        later = log.live([op.topic]) if op.topic and kind_of(op.header.kind).replaceable else []
        return op.id in copied or any(each.id not in ops for each in later + enders(log, op))

    theirs = [each for each in ops.values() if each.header.kind in (*WITHDRAWABLE, WITHDRAWAL)]
    return [each for each in _displaced(log, theirs, ops) if not is_redone(each)]


def _undo_labels(log: Snapshot, ops: Ops, reason: str) -> Iterator[Rewrite]:
    """Give again, under their reviewers' names, the labels that the key removed. Then end its own."""
    theirs = [each for each in ops.values() if each.header.kind == LABEL]
    for original in _displaced(log, theirs, ops):
        if original.id in targets((e for e in log.linking([original.id]) if e.id not in ops), Role.RESTORES):
            continue  # An earlier undo has.
        labels, frontier, seen = set(original.content().labels), [original], set()
        while frontier:  # What another reviewer has removed since stays removed.
            earlier = frontier.pop()
            for later in filter(Entry.is_readable, enders(log, earlier)):
                if later.id not in ops:
                    labels -= set(earlier.content().labels) - set(later.content().labels)
                if later.id not in seen:
                    seen.add(later.id)
                    frontier.append(later)
        if labels:
            body = msgspec.structs.replace(original.content(), labels=tuple(sorted(labels)))
            yield original, body, link(Role.RESTORES, [original]) + _quotes(original)
    for each in theirs:
        if each.live and each.is_readable() and each.content().labels:
            yield each, LabelBody(reason=reason), link(Role.REPLACES, [each]) + _quotes(each)


def _undo_rules(log: Snapshot, ops: Ops) -> Iterator[Rewrite]:
    """Replace the key's rules with others' that stand beside them, or else with those that it replaced."""
    theirs = (
        each for each in ops.values() if each.header.kind == PREDICATE_RULE and each.live and each.topic
    )
    for topic, rules in grouped(theirs, lambda each: each.topic or "").items():
        others = [each for each in log.live([topic]) if each.id not in ops] or [
            each
            for each in _displaced(log, rules, ops)
            if each.topic == topic and all(ender.id in ops for ender in enders(log, each))
        ]
        bodies = [each.content() for each in others] or [
            PredicateRuleBody(rules[0].content().predicate, absent=True)
        ]
        for body in {encode(each): each for each in bodies}.values():
            yield rules[0], body, link(Role.REPLACES, rules)


def _displaced(log: Snapshot, theirs: list[Entry], ops: Ops) -> list[Entry]:
    """Return the ops of others that some of a key's ended, directly or through more of its own."""
    found: Ops = {}
    while theirs:
        replaced = indexed(
            earlier
            for each in theirs
            for role in (Role.REPLACES, Role.RETRACTS)
            for earlier in log.entries(set(each.header.targets(role)) - found.keys())
            if ends(each.header, role, earlier.header)
        )
        found |= replaced
        theirs = [each for each in replaced.values() if each.id in ops]
    return [found[op_id] for op_id in sorted(found.keys() - ops.keys()) if found[op_id].is_readable()]


def _quotes(entry: Entry) -> tuple[Link, ...]:
    return tuple(each for each in entry.header.links if each[0] == Role.QUOTES)


def _reopen(draft: Draft, resolution: Entry, reason: str) -> None:
    header = resolution.header
    conflict_id = "" if resolution.body is None else resolution.content().conflict_id
    roles = (Role.QUOTES, Role.SAW) if is_detected(resolution) else (Role.QUOTES, Role.UNDER)
    links = (*(each for each in header.links if each[0] in roles), (Role.REPLACES.value, resolution.id))
    draft.add(
        RESOLUTION, header.namespace, ResolutionBody(conflict_id, reason), links, None, Outcome.REOPEN.value
    )
