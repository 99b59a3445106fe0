"""What the console asks and is told. Values come as text, as JavaScript would round large integers."""

from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from os.path import commonprefix
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from statefuse.materialize import Answer, Conflict, ConflictStatus
from statefuse.ops import ClaimKey, Op, description_of, subject_of
from statefuse.server._shapes import Shape
from statefuse.wording import clipped, spelled

PAGE = 50
_BRIEF, _VALUES, _AROUND = 120, 6, 20

Offset = Annotated[int, Meta(ge=0, le=2**53)]
# A page must not be able to make the server call a model, or any URL.
ResolverName = Literal["reliability", "majority", "latest", "confidence"]


class Scoped(Shape, frozen=True, kw_only=True):
    """A request about one namespace, or all that the token has."""

    namespace: str | None = None


class InboxQuery(Scoped, frozen=True):
    """A page of the inbox. `search` is part of a key, and `source` a source's name."""

    status: list[ConflictStatus] | None = None
    search: str = ""
    source: str | None = None
    order: Literal["key", "informative"] = "key"
    offset: Offset = 0


class CaseQuery(Scoped, frozen=True):
    """One conflict."""

    conflict_id: str
    resolver: ResolverName = "reliability"


class Verdict(Shape, frozen=True):
    """A decision on a conflict as it was shown. `select` is a ranking, and `typed` a new value."""

    conflict_id: str
    version: str
    select: list[str] | None = None
    typed: str | None = None
    outcome: Literal["preserve", "abstain", "reopen"] | None = None
    reason: str = ""


class Retract(Shape, frozen=True):
    """A claim to retract from a conflict as it was shown."""

    conflict_id: str
    version: str
    claim_id: str
    reason: str = ""


class Undo(Shape, frozen=True):
    """One resolution, or a run of suggestions, to take back."""

    resolution_id: str | None = None
    run_id: str | None = None


class Bulk(Scoped, frozen=True):
    """Suggestions to preview, or with the `preview` that was shown to accept."""

    resolver: ResolverName
    min_confidence: float
    preview: str | None = None


class SourcesQuery(Scoped, frozen=True):
    """A page of sources."""

    offset: Offset = 0


class GraphQuery(Shape, frozen=True):
    """What a claim rests on, or what rests on it."""

    claim_id: str
    direction: Literal["why", "impact"] = "why"


class PastQuery(Scoped, frozen=True):
    """Memory at a point. `search` is part of a key."""

    as_of: str
    search: str = ""


class DiffQuery(Scoped, frozen=True):
    """Two points."""

    before: str
    after: str


class RunsQuery(Shape, frozen=True):
    """A page of run streams. `search` is part of a stream's name."""

    search: str = ""
    offset: Offset = 0


class RunQuery(Shape, frozen=True):
    """A page of a stream at a point. With no `offset`, it is that of `event`, or of the latest event."""

    namespace: str
    agent: str
    thread: str
    as_of: str | None = None
    event: str | None = None
    offset: Offset | None = None


class EventQuery(Shape, frozen=True):
    """One event of a run."""

    event_id: str


class Row(Struct, frozen=True):
    """A conflict or an answer in a list. `more` counts the values that are left out."""

    key: ClaimKey
    status: str
    values: list[str]
    more: int
    conflict_id: str | None


class OpRow(Struct, frozen=True):
    """An op in words."""

    op_id: str
    kind: str
    replica_id: str
    recorded_at: datetime
    about: str
    lines: list[str]


def brief(value: Any) -> str:
    """Return the start of a value as JSON."""
    return clipped(spelled(value), _BRIEF)


def told_apart(values: Iterable[Any], length: int) -> list[str]:
    """Return values as JSON, cut to a length. Those that would then look alike skip to where they differ."""
    texts, cut = list(map(spelled, values)), {}
    shared = dict.fromkeys(texts, 0)
    for one, other in pairwise(sorted(shared)):
        if clipped(one, length) == clipped(other, length):
            shared[other] = len(commonprefix([one, other]))  # noqa: RUF071 (they are not paths)
            shared[one] = max(shared[one], shared[other])
    for text, at in shared.items():
        cut[text] = clipped(f"{text[:_AROUND]}...{text[at - _AROUND :]}" if at else text, length)
    return [cut[text] for text in texts]


def row_of(item: Conflict | Answer) -> Row:
    """Return what a list shows of a conflict or an answer."""
    values = item.values[:_VALUES]
    conflict_id = item.conflict_id if isinstance(item, Conflict) else None
    return Row(item.key, item.status, told_apart(values, _BRIEF), len(item.values) - len(values), conflict_id)


def op_row(op: Op) -> OpRow:
    """Put an op into words."""
    return OpRow(op.op_id, op.kind, op.replica_id, op.recorded_at, subject_of(op), description_of(op))
