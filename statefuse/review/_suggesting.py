"""Asking a resolver about many conflicts."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictClass
from statefuse.memory import Memory
from statefuse.ops.kinds import Claim
from statefuse.reads import build_query, check_page
from statefuse.review._cases import Case, cases_of
from statefuse.review._heuristics import Confidence, Latest, Majority, Priority
from statefuse.review._ledger import estimate_for
from statefuse.review._llm import Llm
from statefuse.review._reliability import Reliability, scope_of
from statefuse.review._resolver import Abstention, Choice, Resolver, Suggestion, is_by_hand
from statefuse.session import session_of
from statefuse.values import Progress, canonical, clean_name

BUILT_IN: dict[str, Callable[..., Resolver]] = {
    each.name: each for each in (Latest, Confidence, Majority, Priority, Reliability, Llm)
}


def suggest(
    memory: Memory,
    resolver: str | Resolver = "reliability",
    *,
    namespace: str | None = None,
    conflicts: Iterable[Conflict] | None = None,
    limit: int | None = None,
    on_abstain: Callable[[Abstention], object] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Suggestion]:
    """Return a resolver's picks for the conflicts that need review, less those on which it abstains.

    It writes nothing. No suggestion is for a claim that a person has rejected.

    Args:
        resolver: `reliability`, `majority`, `latest`, `confidence`, `priority`, `llm`, or a `Resolver`.
        namespace: Look only at this one. `reliability` also learns only from it.
        conflicts: Ask about just these, in this order.
        limit: Ask about at most this many conflicts.
        on_abstain: Called with an `Abstention` for each conflict that gets no suggestion.
        options: The resolver's own, such as `order=` for `priority` and `model=` for `llm`.
    """
    check_page(0, limit)
    asked = resolver_for(memory, resolver, namespace, options, progress)
    listed = memory.conflicts(namespace=namespace, limit=limit) if conflicts is None else _checked(conflicts)
    wanted = build_query(namespace, None, None, None, None)
    due = [c for c in listed if c.status in wanted.statuses and wanted.allows_key(*c.key[:2])][:limit]
    if (screen := session_of(memory).caller.screen()).hides:  # Nobody judges what they cannot read.
        due = [
            c
            for c in due
            if not any(screen.verdicts(bytes.fromhex(e.claim_id) for e in c.candidates).values())
        ]
    suggestions = []
    for done, case in enumerate(cases_of(memory, due), 1):
        if isinstance(verdict := _verdict(memory, asked, case), Suggestion):
            suggestions.append(verdict)
        elif on_abstain:
            on_abstain(Abstention(case.conflict, verdict))
        if progress:
            progress(done, len(due))
    return suggestions


def resolver_for(
    memory: Memory,
    resolver: object,
    namespace: str | None,
    options: dict[str, Any],
    progress: Progress | None = None,
) -> Resolver:
    """Return the resolver that a caller named."""
    session_of(memory)
    if not isinstance(resolver, Resolver | str) or (isinstance(resolver, str) and resolver not in BUILT_IN):
        raise ValidationError("resolver", f"must be one of {', '.join(BUILT_IN)}, or a Resolver")
    name = (
        resolver
        if isinstance(resolver, str)
        else clean_name(getattr(resolver, "name", None), "resolver.name")
    )
    configurable = isinstance(resolver, str) and name != Reliability.name
    if unknown := options.keys() - (inspect.signature(BUILT_IN[name]).parameters if configurable else set()):
        raise ValidationError(min(unknown), f"is not an option of the resolver {name}")
    if isinstance(resolver, Resolver):
        return resolver
    if name == Reliability.name:
        return Reliability(estimate_for(memory, scope_of(namespace), progress))
    return BUILT_IN[name](**options)


def suggestion_for(memory: Memory, resolver: Resolver, case: Case) -> Suggestion | None:
    """Ask about one case."""
    return verdict if isinstance(verdict := _verdict(memory, resolver, case), Suggestion) else None


def _verdict(memory: Memory, resolver: Resolver, case: Case) -> Suggestion | str:
    """Return a suggestion, or why there is none."""
    conflict = case.conflict
    if conflict.conflict_class is ConflictClass.EXECUTION:
        return "a detector's conflict is not a choice between values"
    if (choice := resolver.choose(case)) is None:
        return resolver.why_not(case)
    claim = _chosen(resolver, choice, conflict)
    side = next(side for side in case.sides if claim in side.claims)
    by_hand = [each for each in conflict.resolutions if is_by_hand(each)]
    if any(claim.claim_id in resolution.rejected for resolution in by_hand for claim in side.claims):
        return "a person has rejected the value that it would pick"
    if not _settles(memory, conflict, claim):
        return "its pick would leave a dispute at other times or in other contexts"
    confidence = float(choice.confidence)
    return Suggestion(
        conflict, claim.claim_id, claim.value, confidence, choice.reason, resolver.name, resolver.model
    )


def _chosen(resolver: Resolver, choice: object, conflict: Conflict) -> Claim:
    if (
        isinstance(choice, Choice)
        and isinstance(choice.reason, str)
        and isinstance(choice.confidence, int | float)
        and 0 <= choice.confidence <= 1
    ):
        for claim in conflict.candidates:
            if claim.claim_id == choice.claim_id:
                return claim
    raise ValidationError(
        "resolver",
        f"{resolver.name} must return None, or a Choice of a candidate with a confidence from 0 to 1",
    )


def _settles(memory: Memory, conflict: Conflict, claim: Claim) -> bool:
    """Tell whether selecting a claim leaves no dispute where it does not apply."""
    if len({(canonical(each.context), each.validity) for each in conflict.candidates}) == 1:
        return True
    try:
        with memory.batch(commit=False):
            memory.resolve(conflict, select=claim)
    except ValidationError:
        return False
    return True


def _checked(conflicts: object) -> list[Conflict]:
    given: list[Any] = list(conflicts) if isinstance(conflicts, Iterable) else [None]
    if not all(isinstance(each, Conflict) for each in given):
        raise ValidationError("conflicts", "must be a list of conflicts")
    return given
