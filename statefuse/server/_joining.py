"""The routes for aliases, disputes, namespace rules and suspects. A docstring here describes its route."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from statefuse.errors import NotFoundError
from statefuse.ops.kinds import Alias, Comparison
from statefuse.server._caller import Caller
from statefuse.server._shapes import Shape, Write, Written
from statefuse.suspects import (
    ConfirmReport,
    Suspect,
    SuspectKind,
    confirm,
    dismiss,
    suspects,
    undo_confirm,
    with_ids,
)
from statefuse.wording import spelled


class AliasesQuery(Shape, frozen=True):
    """A namespace."""

    namespace: str


class Unalias(Write, frozen=True, kw_only=True):
    """A name. Give one of `subject` and `predicate`."""

    namespace: str
    subject: str | None = None
    predicate: str | None = None
    reason: str = ""


class NewAlias(Unalias, frozen=True, kw_only=True):
    """A `subject` or a `predicate`, and the name that it is `to` go by."""

    to: str


class NewDispute(Write, frozen=True):
    """The ids of two or more active claims of one namespace."""

    claims: list[str]
    reason: str = ""


class NewNamespaceRule(Write, frozen=True):
    """The rule for a namespace's predicates that have none."""

    namespace: str
    multi_valued: bool = False
    compare: Comparison | None = None


class SuspectsQuery(Shape, frozen=True):
    """A filter, and a page of what matches."""

    namespace: str | None = None
    subject: str | None = None
    kind: SuspectKind | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 100
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0


class ChosenSuspects(Shape, frozen=True):
    """Some of the suspects that are listed now."""

    namespace: str
    suspect_ids: Annotated[list[str], Meta(min_length=1, max_length=1_000)]
    reason: str = ""


class Confirmation(ChosenSuspects, frozen=True):
    """Suspects to confirm."""

    dry_run: bool = False


class ConfirmationUndo(Shape, frozen=True):
    """A confirmation to take back."""

    run_id: str
    reason: str = ""


class OpIds(Struct, frozen=True):
    """The ops that were written, or taken back."""

    op_ids: list[str]


def list_aliases(caller: Caller, query: AliasesQuery) -> list[Alias]:
    """List the aliases in force in a namespace."""
    return caller.memory.aliases(query.namespace)


def alias(caller: Caller, request: NewAlias) -> Written:
    """Make two subjects, or two predicates, one name. Their claims meet on one key, and may then conflict."""
    return Written(caller.memory.alias(**asdict(request)))


def unalias(caller: Caller, request: Unalias) -> Written:
    """Part a name from its aliases. Each gets back what a decision or update across them took from it."""
    return Written(caller.memory.unalias(**asdict(request)))


def dispute(caller: Caller, request: NewDispute) -> Written:
    """Make claims clash, whatever their keys, until the conflict is resolved."""
    return Written(caller.memory.dispute(**asdict(request)))


def declare_namespace(caller: Caller, request: NewNamespaceRule) -> Written:
    """Say how values compare in a namespace, for predicates with no rule of their own."""
    return Written(caller.memory.declare_namespace(**asdict(request)))


def list_suspects(caller: Caller, query: SuspectsQuery) -> list[Suspect]:
    """List names that may be one and claims that may contradict, the likeliest first. No model is asked."""
    end = query.offset + query.limit
    found = suspects(
        caller.memory, namespace=query.namespace, subject=query.subject, kind=query.kind, limit=end
    )
    return found[query.offset :]


def confirm_suspects(caller: Caller, request: Confirmation) -> ConfirmReport:
    """Alias two names, dispute two claims, or retract a withdrawn edit, for all of some suspects or none."""
    return confirm(caller.memory, _chosen(caller, request), reason=request.reason, dry_run=request.dry_run)


def dismiss_suspects(caller: Caller, request: ChosenSuspects) -> OpIds:
    """Record that suspects are wrong, so that no replica raises them again."""
    return OpIds(dismiss(caller.memory, _chosen(caller, request), reason=request.reason))


def undo_confirmation(caller: Caller, request: ConfirmationUndo) -> OpIds:
    """Take back what still stands of a confirmation."""
    if not (ids := undo_confirm(caller.memory, request.run_id, None, request.reason, dry_run=False)):
        raise NotFoundError(
            "run_id", f"nothing that the run {spelled(request.run_id):.60} wrote still stands"
        )
    return OpIds(ids)


def _chosen(caller: Caller, request: ChosenSuspects) -> list[Suspect]:
    return with_ids(suspects(caller.memory, namespace=request.namespace), request.suspect_ids, "suspect_ids")
