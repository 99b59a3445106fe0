"""Folding one key at a time, and reading the result at a time and context."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from statefuse.materialize._groups import Group, distinct_values, find_groups, identities
from statefuse.materialize._log import Log
from statefuse.materialize._results import Answer, AnswerStatus, ConflictStatus
from statefuse.materialize._rules import STRICT, Rule, Rules
from statefuse.materialize._spans import BEGINNING, END, Context, Span, context_of, grouped, narrow
from statefuse.materialize._verdict import Verdict
from statefuse.ops._codec import Entry
from statefuse.ops._header import CLAIM, DERIVATION, RESOLUTION, RETRACTION, Role
from statefuse.ops._keys import topic_key
from statefuse.ops._records import claim_of
from statefuse.ops._values import canonical

by_id = attrgetter("id")


class Play(NamedTuple):
    """What counts in one read of a key. `fallen` claims were rejected for a winner that is gone."""

    standing: list[Span]
    fallen: list[Span]
    disputed: list[Group]
    settled: list[Group]


class KeyFold(msgspec.Struct, frozen=True, eq=False):
    """All that the ops say about one key. `spans` are its active claims, oldest first."""

    topic: str
    spans: list[Span]
    groups: list[Group]
    derivations: list[Entry]
    multi_valued: bool

    @property
    def rejected(self) -> frozenset[bytes]:
        """The ids of the claims that a resolution rejects."""
        return frozenset().union(*(each.rejected for group in self.groups for each in group.decisions))

    def groups_at(self, time: int | None, context: Context) -> list[Group]:
        """Return the conflicts that are still conflicts among the claims that apply there."""
        if time is None and not context:
            return self.groups
        return [group for group in self.groups if self._verdict(group, time, context).is_conflict()]

    def answer(self, time: int | None, context: Context, unsupported: Collection[bytes] = ()) -> Answer:
        """Read the key at `time` (None is all times) and in `context`."""
        spans = narrow(self.spans, time, context)
        if len(spans) == 1 and not self.groups and not unsupported:  # Most reads.
            claim = claim_of(spans[0].claim)
            return Answer(claim.key, AnswerStatus.AGREED, [claim.value], [claim], [], [])
        standing, fallen, disputed, settled = self.play(time, context)
        values = distinct_values(standing + fallen)
        if disputed:
            status = AnswerStatus.CONFLICTED
        elif len(values) == 1:
            status = AnswerStatus.RESOLVED if settled else AnswerStatus.AGREED
        else:
            status = AnswerStatus.MULTIPLE if values else AnswerStatus.UNKNOWN
        return Answer(
            topic_key(self.topic),
            status,
            values,
            [claim_of(span.claim) for span in spans],
            [group.conflict() for group in disputed or settled],
            [span.claim.id.hex() for span in spans if span.claim.id in unsupported],
        )

    def play(self, time: int | None, context: Context) -> Play:
        """Find which claims count at `time` (None is all times) and in `context`."""
        play = Play([], [], [], [])
        for group in self.groups:
            verdict = self._verdict(group, time, context)
            play.standing.extend(verdict.standing())
            if not verdict.is_conflict():
                continue
            if group.status is ConflictStatus.RESOLVED or verdict.is_settled():
                play.settled.append(group)
            else:
                play.disputed.append(group)
                play.fallen.extend(span for span in group.spans if span.claim.id in verdict.fallen)
        candidates = {span.claim.id for group in self.groups for span in group.spans}
        spans = narrow(self.spans, time, context)
        play.standing.extend(span for span in spans if span.claim.id not in candidates)
        return play

    def _verdict(self, group: Group, time: int | None, context: Context) -> Verdict:
        return Verdict(narrow(group.spans, time, context), group.decisions, self.multi_valued)


def fold_keys(log: Log, rules: Rules, topics: Collection[str]) -> list[KeyFold]:
    """Fold each of `topics`, in the order given, with as few reads as for one."""
    live = grouped(log.live(topics), lambda entry: entry.topic)
    active = {topic: active_claims(live.get(topic, ())) for topic in topics}
    targets = {claim_id for claims in active.values() for claim in claims for claim_id in identities(claim)}
    linking: dict[bytes, list[Entry]] = {}
    for entry in log.linking(targets, (RESOLUTION, DERIVATION)) if targets else ():
        for target in {target for _, target in entry.header.links} & targets:
            linking.setdefault(target, []).append(entry)
    return [_fold(topic, claims, linking, rules) for topic, claims in active.items()]


def active_claims(live: Sequence[Entry]) -> list[Entry]:
    """Return the claims among a key's live ops that no value retraction covers, oldest first."""
    claims = [entry for entry in live if entry.header.kind == CLAIM]
    if len(claims) > 1:  # One that restores another takes its place in the order.
        claims.sort(key=lambda claim: (min(identities(claim)), claim.id))
    if len(claims) == len(live):
        return claims
    retractions = (entry for entry in live if entry.header.kind == RETRACTION)
    by_value = grouped(retractions, lambda entry: canonical(entry.content().value))

    def covered(claim: Entry) -> bool:
        seen = set(claim.header.targets(Role.SAW))
        return any(each.id not in seen for each in by_value.get(canonical(claim.content().value), ()))

    return [claim for claim in claims if not covered(claim)]


def is_detected(resolution: Entry) -> bool:
    """Tell whether a resolution is about a detector's conflict, and so rejects no claim."""
    return any(role == Role.SAW for role, _ in resolution.header.links)


def _fold(topic: str, claims: list[Entry], linking: dict[bytes, list[Entry]], rules: Rules) -> KeyFold:
    if len(claims) < 2 and not linking:  # Most keys.
        return KeyFold(topic, list(map(span_of, claims)), [], [], False)
    namespace, _, predicate = topic_key(topic)
    related = {
        entry.id: entry
        for claim in (claims if linking else ())
        for claim_id in identities(claim)
        for entry in linking.get(claim_id, ())
        if entry.live and entry.header.namespace == namespace
    }
    ordered = sorted(related.values(), key=by_id)
    resolutions = [each for each in ordered if each.header.kind == RESOLUTION and not is_detected(each)]
    derivations = [each for each in ordered if each.header.kind == DERIVATION]
    if len(claims) < 2 and not resolutions:
        return KeyFold(topic, [span_of(claim) for claim in claims], [], derivations, False)
    rule = rules.find(namespace, predicate)
    spans = [span_of(claim, rule) for claim in claims]
    return KeyFold(
        topic, spans, find_groups(spans, resolutions, rule.multi_valued), derivations, rule.multi_valued
    )


def span_of(claim: Entry, rule: Rule = STRICT) -> Span:
    """Return where a claim applies, with its value as `rule` compares it."""
    body = claim.content()
    start = BEGINNING if body.valid_from is None else body.valid_from
    end = END if body.valid_until is None else body.valid_until
    return Span(claim, rule.comparable(body.value), context_of(body.context), start, end)
