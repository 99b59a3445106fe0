"""Claims as a framework's key-value store, where a key has one value and a write overwrites.

All adapters treat a dispute alike. A read marks it, raises, or asks the resolver that the user named. A
write changes only this replica's side of it. Only a resolution or a deletion ends it.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

import msgspec

from statefuse.access import PolicySource
from statefuse.errors import ConflictError, ValidationError
from statefuse.formats import name_for as name_for
from statefuse.formats import text_of as text_of
from statefuse.materialize import (
    BEGINNING,
    END,
    EVERYWHERE,
    Answer,
    AnswerStatus,
    ConflictStatus,
    KeyFold,
    is_dispute,
)
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, clean_topic, topic_key
from statefuse.ops.kinds import Claim
from statefuse.review import Resolver, resolver_for, suggest
from statefuse.session import restricted, session_of
from statefuse.values import canonical, clean_name, clean_value, duration_micros
from statefuse.wording import spelled
from statefuse.writes import Draft, claim_body, retract_claim, update_claim

NAMESPACE = "memories"
MARK, RAISE = "mark", "raise"
DISPUTED = "statefuse_disputed"
DISPUTED_TEXT = "[statefuse: disputed, do not rely on one side]"


class NotCarriedWarning(UserWarning):
    """A framework gave an adapter state that does not go into the log, and so will not reach peers."""


def report_not_carried(what: str) -> None:
    """Warn of state that stays behind. Python shows each text once."""
    warnings.warn(f"statefuse does not carry {what}", NotCarriedWarning, stacklevel=3)


class Held(msgspec.Struct, frozen=True):
    """What a key holds: the claims that stand, oldest first. If they are `disputed`, their values differ.

    In a dispute across keys, `rivals` are the claims on the other keys.
    """

    key: ClaimKey
    claims: list[Claim]
    disputed: bool = False
    conflict_ids: list[str] = []
    rivals: list[Claim] = []

    @property
    def value(self) -> Any:
        """The value, or in a dispute the mark, with every candidate."""
        return self.mark if self.disputed else self.claims[-1].value

    @property
    def mark(self) -> dict[str, Any]:
        """A dispute as JSON."""
        candidates = [
            {"value": each.value, "claim_id": each.claim_id, "replica_id": each.replica_id}
            | ({"key": list(each.key)} if each in self.rivals else {})
            for each in self.claims + self.rivals
        ]
        return {DISPUTED: True, "conflict_ids": self.conflict_ids, "candidates": candidates}

    @property
    def text(self) -> str:
        """The value for a framework that holds only text, or in a dispute a line with every candidate."""
        if self.disputed:
            sides = (
                f"{spelled(each.value)} (from {spelled(each.replica_id)})"
                for each in self.claims + self.rivals
            )
            return f"{DISPUTED_TEXT} {' versus '.join(sides)}"
        return self.value if isinstance(self.value, str) else spelled(self.value)


class Put(msgspec.Struct, frozen=True):
    """Setting a key, for good or until `ttl` has passed."""

    subject: str
    predicate: str
    value: Any
    metadata: Mapping[str, Any] | None = None
    evidence_ids: Sequence[str] | None = None
    ttl: timedelta | None = None


class Delete(msgspec.Struct, frozen=True):
    """Retracting all the claims of a key. Their history stays."""

    subject: str
    predicate: str


class KeyedMemory:
    """The base of an adapter for a framework's key-value memory: a namespace, whose keys have one value each.

    Args:
        on_conflict: What reading a disputed key does: `mark` it, `raise`, or ask a resolver, or one by name.
        overwrite: False makes a write over another replica's value its rival, and so opens a dispute.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica.
    """

    def __init__(
        self,
        memory: Memory,
        namespace: str = NAMESPACE,
        on_conflict: str | Resolver = MARK,
        *,
        overwrite: bool = True,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        memory = restricted(memory, policy, caller)
        self.memory, self.namespace = memory, clean_name(namespace, "namespace")
        if on_conflict not in (MARK, RAISE):
            try:
                resolver_for(memory, on_conflict, self.namespace, {})
            except ValidationError as error:
                problem = f"must be {MARK}, {RAISE} or a resolver, and {error.field} {error.problem}"
                raise ValidationError("on_conflict", problem) from None
        self._on_conflict, self._overwrite = on_conflict, overwrite

    @staticmethod
    def name_for(key: str) -> str:
        """Return `key`, which is any text, as a subject or a predicate, by escaping what one cannot hold."""
        return name_for(key, "key")

    text_of = staticmethod(text_of)

    def read(self, subject: str, predicate: str) -> Held | None:
        """Return what a key holds, as a caller of the framework is to get it.

        Raises:
            ConflictError: It is in dispute, and `on_conflict` is `raise`.
        """
        return (held := self.peek(subject, predicate)) and self.handed(held)

    def peek(self, subject: str, predicate: str) -> Held | None:
        """Return what a key holds, with a dispute left as it is."""
        key = topic_key(clean_topic(self.namespace, subject, predicate))
        return _held(key, self.memory.get(*key))

    def scan(self, subject: str | None = None, wanted: Callable[[ClaimKey], bool] = bool) -> Iterator[Held]:
        """Yield what the keys hold, as `peek` does, in order. Pass each through `handed` before showing it.

        Args:
            wanted: A function from a `ClaimKey` to whether to read it.
        """
        for topic in session_of(self.memory).view().keys(self.namespace, *filter(None, [subject])):
            key = topic_key(topic)
            key = key._replace(subject=subject or key.subject)  # It may be listed under another name.
            if wanted(key) and (held := self.peek(key.subject, key.predicate)):
                yield held

    def handed(self, held: Held) -> Held:
        """Apply `on_conflict` to `held`, from `peek` or `scan`. Where a resolver abstains, it stays marked.

        Raises:
            ConflictError: It is in dispute, and `on_conflict` is `raise`.
        """
        if not held.disputed or self._on_conflict == MARK:
            return held
        if self._on_conflict == RAISE:
            values = [claim.value for claim in held.claims + held.rivals]
            raise ConflictError(f"{held.key} is in dispute: {values!r:.200}; resolve it")
        conflicts = self.memory.get(*held.key).conflicts
        picks = suggest(self.memory, self._on_conflict, namespace=self.namespace, conflicts=conflicts)
        lost = any(pick.claim_id == rival.claim_id for pick in picks for rival in held.rivals)
        if lost or len(picks) != 1 or not set(held.claims) <= set(picks[0].conflict.candidates):
            return held
        return Held(
            held.key, [each for each in picks[0].conflict.candidates if each.claim_id == picks[0].claim_id]
        )

    def write(self, changes: Iterable[Put | Delete]) -> list[str | None]:
        """Make `changes`, all or none. For each, return the claim that holds the value, or the retraction."""
        if not (changes := list(changes)):
            return []
        with session_of(self.memory).transaction() as draft:
            return [
                self._put(draft, each) if isinstance(each, Put) else self._delete(draft, each)
                for each in changes
            ]

    def _put(self, draft: Draft, put: Put) -> str:
        topic = clean_topic(self.namespace, put.subject, put.predicate)
        if _is_mark(put.value):
            raise ConflictError(
                f"{topic_key(topic)} was read while in dispute, and the mark is no value to store"
            )
        value = clean_value(put.value, "value")  # A framework would get a date or a model back as JSON.
        body = claim_body(put.subject, put.predicate, value, None, "fact", None, None, None, put.metadata)
        if put.ttl is not None:  # With no start, or the value before it would come back at its end.
            body = msgspec.structs.replace(
                body, valid_until=draft.clock.now() + duration_micros(put.ttl, "ttl")
            )
        if draft.permissions:  # Before a refusal can tell of what is there.
            draft.permissions.require("write", self.namespace)
        replaced = self._replaced(draft, draft.fold(topic))
        return update_claim(draft, self.namespace, body, put.evidence_ids, replaced, None)

    def _replaced(self, draft: Draft, fold: KeyFold) -> list[str]:
        """Return the claims that a write ends. Those of a context, or of other times, stay."""
        now = draft.clock.now()
        plain = (span for span in fold.spans if span.context == EVERYWHERE)
        spans = {s.claim.id: s for s in plain if s.start == BEGINNING or s.start <= now < s.end < END}
        if draft.permissions:
            draft.permissions.require_readable(spans)
        unsettled = (group for group in fold.groups if group.status is not ConflictStatus.RESOLVED)
        is_disputed = any(s.claim.id in spans for group in unsettled for s in group.spans)
        return [
            claim_id.hex()
            for claim_id, span in spans.items()
            if span.claim.header.replica_id == draft.replica_id
            or span.end <= now
            or (not is_disputed and (self._overwrite or claim_id in fold.rejected))
        ]

    def _delete(self, draft: Draft, delete: Delete) -> str | None:
        fold = draft.fold(clean_topic(self.namespace, delete.subject, delete.predicate))
        retractions = [retract_claim(draft, span.claim.id.hex(), "deleted", None) for span in fold.spans]
        return retractions[-1] if retractions else None


def _held(key: ClaimKey, answer: Answer) -> Held | None:
    if answer.status is AnswerStatus.UNKNOWN:
        return None
    if answer.status is AnswerStatus.CONFLICTED:
        sides = (claim for each in filter(is_dispute, answer.conflicts) for claim in each.candidates)
        rivals = [claim for claim in dict.fromkeys(sides) if claim not in answer.claims]
        return Held(key, answer.claims, True, [each.conflict_id for each in answer.conflicts], rivals)
    standing = set(map(canonical, answer.values))
    claims = [claim for claim in answer.claims if canonical(claim.value) in standing]
    return Held(key, claims, answer.status is AnswerStatus.MULTIPLE)


def _is_mark(value: object) -> bool:
    return (
        DISPUTED_TEXT in value if isinstance(value, str) else isinstance(value, Mapping) and DISPUTED in value
    )
