"""The tools that join keys. A docstring here is what the model is told."""

from typing import Annotated

from msgspec import Meta, Struct

from statefuse.server._caller import Caller
from statefuse.server.mcp._naming import claim_named, held_name, namespace_of
from statefuse.server.mcp._shapes import Dispute, Namespace, Result
from statefuse.server.mcp._views import PAGE, dispute_of
from statefuse.wording import short

Reason = Annotated[str, Meta(min_length=1, description="How you know. It is kept for good.")]


class Unalias(Struct, frozen=True, kw_only=True):
    """A name."""

    subject: Annotated[str, Meta(description="The name, if it is a subject.")] | None = None
    predicate: Annotated[str, Meta(description="The name, if it is a predicate.")] | None = None
    reason: Reason
    namespace: Namespace | None = None


class Alias(Unalias, frozen=True, kw_only=True):
    """Two names."""

    to: Annotated[str, Meta(description="The other name, which both will go by.")]


class Clash(Struct, frozen=True):
    """Claims that cannot all hold."""

    claim_ids: Annotated[list[str], Meta(description="Two or more, as get or recall gave them.")]
    reason: Reason


class Joined(Result, frozen=True, kw_only=True):
    """What was written, and the first of the conflicts that it brought."""

    op_id: str
    new_conflicts: list[Dispute]


def alias(caller: Caller, given: Alias) -> Joined:
    """Make two subjects, or two predicates, one name, but only when you know that they are. Never guess.

    Their values then meet on one key, and those that differ are disputed. unalias takes it back.
    """
    before, namespace = caller.memory.store.head().position, namespace_of(caller, given.namespace)
    subject, predicate = _held(caller, namespace, given)
    to = held_name(caller, namespace, "predicate" if subject is None else "subject", given.to, "to")
    op_id = caller.memory.alias(namespace, subject=subject, predicate=predicate, to=to, reason=given.reason)
    return _joined(caller, op_id, before)


def unalias(caller: Caller, given: Unalias) -> Joined:
    """Part a subject or a predicate from the names that it was wrongly made one with. Nothing is lost."""
    before, namespace = caller.memory.store.head().position, namespace_of(caller, given.namespace)
    subject, predicate = _held(caller, namespace, given)
    op_id = caller.memory.unalias(namespace, subject=subject, predicate=predicate, reason=given.reason)
    return _joined(caller, op_id, before)


def dispute(caller: Caller, given: Clash) -> Joined:
    """Record that claims under different keys cannot all hold. They are then disputed until resolved."""
    before = caller.memory.store.head().position
    claims = [claim_named(caller, each, "claim_ids") for each in given.claim_ids]
    return _joined(caller, caller.memory.dispute(claims, reason=given.reason), before)


def _held(caller: Caller, namespace: str, given: Unalias) -> tuple[str | None, str | None]:
    return (
        given.subject and held_name(caller, namespace, "subject", given.subject, "subject"),
        given.predicate and held_name(caller, namespace, "predicate", given.predicate, "predicate"),
    )


def _joined(caller: Caller, op_id: str, before: int) -> Joined:
    with caller.session.view() as view:
        ids = [each.conflict_id for each in caller.session.reader.new_conflicts(view.changes(before))]
        new = sorted(view.conflicts_by_id(ids).values(), key=lambda each: (each.key, each.conflict_id))
    note = f"There are {len(new):,} new conflicts; conflicts lists them all." if new[PAGE:] else ""
    return Joined(op_id=short(op_id), new_conflicts=list(map(dispute_of, new[:PAGE])), note=note)
