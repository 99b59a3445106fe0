"""What the console asks."""

from typing import Annotated, Literal

from msgspec import Meta

from statefuse.materialize import ConflictStatus
from statefuse.server._shapes import Shape

Offset = Annotated[int, Meta(ge=0, le=2**53)]
# A page must not be able to make the server call a model, or any URL.
ResolverName = Literal["reliability", "majority", "latest", "confidence"]


class Paged(Shape, frozen=True, kw_only=True):
    """A page of a list."""

    offset: Offset = 0


class Scoped(Paged, frozen=True, kw_only=True):
    """A request about one namespace, or all that the token has."""

    namespace: str | None = None


class When(Scoped, frozen=True, kw_only=True):
    """Where answers are read, as for `get`. `context` is a JSON object."""

    as_of: str | None = None
    valid_at: str | None = None
    context: str | None = None


class NamesQuery(Scoped, frozen=True):
    """A page of the namespaces, or of a namespace's subjects or predicates. `search` is part of a name."""

    part: Literal["subjects", "predicates"] = "subjects"
    search: str = ""


class SubjectQuery(When, frozen=True, kw_only=True):
    """A subject, or one of its keys."""

    namespace: str
    subject: str
    predicate: str | None = None


class SearchQuery(Scoped, frozen=True):
    """Keys with some words in their names or values, or those of one predicate."""

    search: str = ""
    predicate: str | None = None


class OpQuery(Shape, frozen=True):
    """One op."""

    op_id: str


class InboxQuery(Scoped, frozen=True):
    """A page of the inbox. `search` is part of a key, and `source` a source's name."""

    status: list[ConflictStatus] | None = None
    search: str = ""
    source: str | None = None
    expired: bool = False
    order: Literal["key", "informative"] = "key"


class CaseQuery(Scoped, frozen=True):
    """One conflict, or if its id is gone the one that has the claim `near`, or is on its key."""

    conflict_id: str
    near: str | None = None
    resolver: ResolverName = "reliability"


class Verdict(Shape, frozen=True):
    """A decision on a conflict as it was shown. `select` is a ranking, and `typed` a new value."""

    conflict_id: str
    version: str
    select: list[str] | None = None
    typed: str | None = None
    outcome: Literal["preserve", "abstain", "reopen"] | None = None
    reason: str = ""
    idempotency_key: str | None = None


class Retract(Shape, frozen=True):
    """A claim to retract from a conflict as it was shown."""

    conflict_id: str
    version: str
    claim_id: str
    reason: str = ""


class Edit(Shape, frozen=True):
    """The claims of one value, to retract or to replace with what was `typed`."""

    claim_ids: Annotated[list[str], Meta(min_length=1)]
    typed: str | None = None
    reason: str = ""


class SuspectQuery(Paged, frozen=True):
    """One suspect, with a page of what its merge would put in dispute."""

    namespace: str
    suspect_id: str


class SuspectVerdict(SuspectQuery, frozen=True):
    """A decision on a suspect as it was shown."""

    version: str
    is_right: bool
    reason: str = ""


class Undo(Shape, frozen=True):
    """One decision's op, or a run, to take back."""

    resolution_id: str | None = None
    run_id: str | None = None


class Bulk(Scoped, frozen=True):
    """Suggestions to preview, or with the `preview` that was shown to accept."""

    resolver: ResolverName
    min_confidence: float
    preview: str | None = None


class SourceQuery(Paged, frozen=True):
    """A source, with a page of its claims."""

    source_type: str
    system: str | None = None
    actor_id: str | None = None


class SourceRetraction(SourceQuery, frozen=True):
    """A source's retraction to preview, or with the `preview` that was shown to make."""

    shared: bool = False
    preview: str | None = None
    reason: str = ""


class GraphQuery(Shape, frozen=True):
    """What a claim rests on, or what rests on it."""

    claim_id: str
    direction: Literal["why", "impact"] = "why"
    limit: Annotated[int, Meta(ge=1)] = 150


class PastQuery(When, frozen=True):
    """Memory at a point. `search` is part of a key, and `offset` is that of the list named by `part`."""

    part: str = "answers"
    search: str = ""


class DiffQuery(Scoped, frozen=True):
    """Two points of one branch, or two branches as they are. `offset` is that of the list named by `part`."""

    before: str | None = None
    after: str | None = None
    before_branch: str | None = None
    after_branch: str | None = None
    valid_at: str | None = None
    part: str = "answers"


class RunsQuery(Paged, frozen=True):
    """A page of run streams. `search` is part of a stream's name."""

    search: str = ""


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
