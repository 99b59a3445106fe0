"""One person's way through the queue: what comes next, deciding it, and taking that back."""

from collections.abc import Iterator
from typing import Any

from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus
from statefuse.memory import Memory
from statefuse.ops import Outcome
from statefuse.review._applying import version_of
from statefuse.review._ledger import estimate_for
from statefuse.review._queueing import most_informative
from statefuse.review._reliability import scope_of
from statefuse.review._taking_back import take_back
from statefuse.session import session_of
from statefuse.values import clean_optional_text


class Sitting:
    """Each conflict comes up once, unless it changes. Each decision is committed as it is made."""

    def __init__(self, memory: Memory, namespace: str | None, actor_id: str | None) -> None:
        self._memory = memory
        self._namespace = namespace
        self._actor_id = clean_optional_text(actor_id, "actor_id")
        self._passed: set[str] = set()
        self._made: list[tuple[Conflict, str]] = []

    @property
    def decided(self) -> int:
        """How many decisions stand."""
        return len(self._made)

    def left(self) -> int:
        """Count the conflicts that are still to come up."""
        return len({*self._in_order(informative=False)} - self._passed)

    def next(self) -> Conflict | None:
        """Return the most informative conflict. Those that were put off before come last."""
        deferred = self._memory.conflicts(namespace=self._namespace, status=ConflictStatus.DEFERRED)
        put_off = [each for each in deferred if each.conflict_id not in self._passed]
        not_now = self._passed | {each.conflict_id for each in put_off}
        for conflict_id in self._in_order(informative=True):
            if conflict_id not in not_now and (conflict := self._read(conflict_id)):
                return conflict
        return put_off[0] if put_off else None

    def skip(self, conflict: Conflict) -> None:
        """Pass over a conflict, and record nothing."""
        self._passed.add(conflict.conflict_id)

    def decide(self, conflict: Conflict, **keywords: Any) -> bool:
        """Resolve a conflict, or return False if it is no longer as it was shown."""
        now = self._read(conflict.conflict_id)
        if now is None or version_of(now) != version_of(conflict):
            return False
        self._made.append((conflict, self._memory.resolve(conflict, actor_id=self._actor_id, **keywords)))
        if keywords.get("outcome") is Outcome.ABSTAIN:
            self.skip(conflict)
        return True

    def undo(self) -> Conflict | None:
        """Take back the last decision, with any value typed for it. Return its conflict as it is now."""
        if not self._made:
            raise ValidationError("undo", "there is no decision to take back")
        shown, resolution_id = self._made.pop()
        resolution = session_of(self._memory).view().entry(bytes.fromhex(resolution_id), "undo")
        if not take_back(self._memory, [resolution], self._actor_id):
            raise ValidationError(
                "undo", f"{shown.key} has changed since, and that decision no longer stands"
            )
        self._passed.discard(shown.conflict_id)
        return self.successor(shown)

    def successor(self, conflict: Conflict) -> Conflict | None:
        """Return what has become of a conflict, if that needs review."""
        waiting = self._on_the_key(conflict, None)
        return next(
            (each for each in waiting if not {*each.candidates}.isdisjoint(conflict.candidates)), None
        )

    def _on_the_key(self, conflict: Conflict, status: list[ConflictStatus] | None) -> list[Conflict]:
        namespace, subject, _ = conflict.key
        found = self._memory.conflicts(namespace=namespace, subject=subject, status=status)
        return [each for each in found if _is_detected(each) == _is_detected(conflict)]

    def _in_order(self, *, informative: bool) -> Iterator[str]:
        estimate = estimate_for(self._memory, scope_of(self._namespace))
        yield from (
            most_informative(estimate)
            if informative
            else (p.conflict_id for p in estimate.polls if p.waiting)
        )
        if session_of(self._memory).reader.has_detectors:
            detected = self._memory.conflicts(
                namespace=self._namespace, conflict_class=ConflictClass.EXECUTION
            )
            yield from (each.conflict_id for each in detected)

    def _read(self, conflict_id: str) -> Conflict | None:
        return session_of(self._memory).view().conflicts_by_id({conflict_id}).get(conflict_id)


def _is_detected(conflict: Conflict) -> bool:
    return conflict.conflict_class is ConflictClass.EXECUTION
