"""A folded key, and reading it at a time and context."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from statefuse.materialize._groups import Group, distinct_values
from statefuse.materialize._results import Answer, AnswerStatus, ConflictStatus
from statefuse.materialize._spans import Context, Span, narrow
from statefuse.ops import Entry, topic_key
from statefuse.ops.kinds import claim_of


class Play(NamedTuple):
    """What counts in one read of a key. `fallen` claims were rejected for a winner that is gone."""

    standing: list[Span]
    fallen: list[Span]
    disputed: list[Group]
    settled: list[Group]


class KeyFold(msgspec.Struct, frozen=True, eq=False):
    """All that the ops say about one key, under all its names.

    Attributes:
        topic: Its home: the spelling that its answers go by.
        spans: Its active claims, oldest first.
        groups: Its own conflicts, and then the disputes that it shares with other keys.
        resolutions: Those of its own conflicts.
        disputes: The dispute ops that name its claims, and their resolutions.
    """

    topic: str
    spans: list[Span]
    groups: list[Group]
    derivations: list[Entry]
    multi_valued: bool
    resolutions: Sequence[Entry] = ()
    disputes: Sequence[Entry] = ()

    @property
    def own_groups(self) -> list[Group]:
        """The conflicts that are listed under this key. A dispute is listed under one of its keys."""
        return [group for group in self.groups if group.topic == self.topic]

    @property
    def rejected(self) -> frozenset[bytes]:
        """The ids of the claims that a resolution rejects."""
        return frozenset().union(*(each.rejected for group in self.groups for each in group.decisions))

    def groups_at(self, time: int | None, context: Context) -> list[Group]:
        """Return the conflicts that are still conflicts among the claims that apply there."""
        if time is None and not context:
            return self.groups
        return [group for group in self.groups if group.verdict(time, context).is_conflict()]

    def answer(self, time: int | None, context: Context, unsupported: Collection[bytes] = ()) -> Answer:
        """Read the key at `time` (None is all times) and in `context`."""
        spans = narrow(self.spans, time, context)
        if len(spans) == 1 and not self.groups and not unsupported:  # Most reads.
            claim = claim_of(spans[0].claim)
            key = claim.key if spans[0].claim.topic == self.topic else topic_key(self.topic)
            return Answer(key, AnswerStatus.AGREED, [claim.value], [claim], [], [])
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
        play, spans = Play([], [], [], []), narrow(self.spans, time, context)
        applying = {span.claim.id for span in spans}
        judged: set[bytes] = set()
        lost: set[bytes] = set()
        for group in self.groups:
            verdict, candidates = group.verdict(time, context), {span.claim.id for span in group.spans}
            standing, is_own = verdict.standing(), group.reason is None
            if is_own:
                judged |= candidates
                play.standing.extend(standing)
            if applying.isdisjoint(candidates) or not verdict.is_conflict():
                continue
            if group.status is ConflictStatus.RESOLVED or verdict.is_settled():
                play.settled.append(group)
                lost |= set() if is_own else verdict.losers()
            else:
                play.disputed.append(group)
                play.fallen.extend(span for span in group.spans if is_own and span.claim.id in verdict.fallen)
        play.standing.extend(span for span in spans if span.claim.id not in judged)
        left = [span for span in play.standing if span.claim.id not in lost]
        if left or not play.disputed:  # A dispute shows at least one value.
            play.standing[:] = left
        return play
