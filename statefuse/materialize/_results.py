"""What the fold gives its callers: answers and conflicts."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import msgspec

from statefuse.errors import ConflictError
from statefuse.ops import ClaimKey, TextEnum
from statefuse.ops.kinds import Claim, Resolution


class AnswerStatus(TextEnum):
    """What kind of answer a key has.

    It is `unknown` if no claim applies, `agreed` if all give one value, and `resolved` if a decision left
    one. It is `multiple` if several values stand without conflict, and `conflicted` if a conflict needs
    review.
    """

    UNKNOWN = "unknown"
    AGREED = "agreed"
    RESOLVED = "resolved"
    MULTIPLE = "multiple"
    CONFLICTED = "conflicted"


class ConflictStatus(TextEnum):
    """Where a conflict stands. All but `resolved` need review.

    It is `open` with no decision, `reopened` if one no longer covers it, `deferred` if someone abstained, and
    `contested` if decisions disagree.
    """

    OPEN = "open"
    REOPENED = "reopened"
    DEFERRED = "deferred"
    CONTESTED = "contested"
    RESOLVED = "resolved"


class ConflictClass(TextEnum):
    """Whether a conflict is about what is true, what should be, or what can be done."""

    EPISTEMIC = "epistemic"
    NORMATIVE = "normative"
    EXECUTION = "execution"


class Conflict(msgspec.Struct, frozen=True):
    """Active claims that cannot all hold, and what has been decided about them.

    Attributes:
        conflict_id: Derives from the candidates, so it changes when they do.
        key: Their key. For a dispute or a detector's conflict over several keys, the first of them.
        candidates: The claims, oldest first, rejected ones too.
        values: Their distinct values.
        resolutions: The resolutions that name them and are not replaced.
        conflict_subclass: The candidates' `kind`, `mixed` if it differs, or a detector's own word.
        reason: A detector's explanation, or a dispute's. It is None for a clash between a key's own values.
    """

    conflict_id: str
    key: ClaimKey
    status: ConflictStatus
    candidates: list[Claim]
    values: list[Any]
    resolutions: list[Resolution]
    conflict_class: ConflictClass
    conflict_subclass: str
    reason: str | None = None

    def __hash__(self) -> int:
        return hash(self.conflict_id)


class Answer(msgspec.Struct, frozen=True):
    """What memory holds for one key, at one time and context.

    Attributes:
        values: The distinct values in play.
        claims: The active claims that apply, oldest first, rejected ones too.
        conflicts: The conflicts that make the answer `conflicted`; otherwise those settled in it.
        unsupported: Ids of the claims whose every derivation rests on an inactive or rejected claim.
        invalid: Ids of the claims that break the predicate's schema. They count like any other.
    """

    key: ClaimKey
    status: AnswerStatus
    values: list[Any]
    claims: list[Claim]
    conflicts: list[Conflict]
    unsupported: list[str]
    invalid: list[str] = []

    @property
    def value(self) -> Any:
        """The one value, or None if the key is unknown.

        Raises:
            ConflictError: The answer is `conflicted` or `multiple`.
        """
        if self.status is AnswerStatus.CONFLICTED:
            raise ConflictError(
                f"{self.key} is in dispute: {self.values!r:.200}; resolve it, or read .values"
            )
        if self.status is AnswerStatus.MULTIPLE:
            raise ConflictError(f"{self.key} has several values: {self.values!r:.200}; read .values")
        return self.values[0] if self.values else None


def is_dispute(conflict: Conflict) -> bool:
    """Tell whether `Memory.dispute` made a conflict, rather than a key's values or a detector."""
    return conflict.reason is not None and conflict.conflict_class is not ConflictClass.EXECUTION


def conflict_id_of(candidate_ids: Iterable[bytes], detected_as: str = "") -> str:
    """Return the id of the conflict between some claims."""
    return sha256(detected_as.encode() + b"\0" + b"".join(sorted(candidate_ids))).hexdigest()[:32]
