"""Writing resolutions."""

import logging
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any

import msgspec

from statefuse._collections import grouped
from statefuse.errors import OpCollisionError, ValidationError
from statefuse.materialize import (
    BEGINNING,
    DISPUTED,
    END,
    STRICT,
    Conflict,
    ConflictClass,
    Decision,
    Rule,
    Span,
    Verdict,
    conditions,
    conflict_id_of,
    identities,
    is_detected,
    labels_of,
    rivals_of,
    side_of,
    span_of,
)
from statefuse.ops import Entry, Link, Outcome, Role, topic_key
from statefuse.ops.kinds import (
    CLAIM,
    DERIVATION,
    DISPUTE,
    RESOLUTION,
    Claim,
    ClaimBody,
    DerivationBody,
    ResolutionBody,
    claim_of,
)
from statefuse.values import canonical, clean_mapping, clean_optional_text, clean_text, glimpse, to_datetime
from statefuse.writes._claims import add_claim
from statefuse.writes._draft import Draft, link, same_content
from statefuse.writes._fields import claim_body
from statefuse.writes._retiring import retire
from statefuse.writes._vetting import vetted

logger = logging.getLogger("statefuse")


class Unset(Enum):
    """Stands for an argument that was left out, where None is a value."""

    UNSET = "unset"

    def __repr__(self) -> str:
        return "..."


class Target(msgspec.Struct, frozen=True):
    """A conflict as its resolver read it."""

    conflict_id: str
    namespace: str | None
    candidate_ids: list[str]
    resolution_ids: list[str]
    detected: bool

    @property
    def is_dispute(self) -> bool:
        """Whether a dispute op made it, rather than a key's values."""
        return self.conflict_id == conflict_id_of(map(bytes.fromhex, self.candidate_ids), DISPUTED)


class ResolveArguments(msgspec.Struct, frozen=True):
    """The arguments of `Memory.resolve`, unchecked."""

    select: object
    value: object
    outcome: object
    context: object
    validity: object
    reason: object
    actor_id: object
    metadata: object
    key: object


def target_of(draft: Draft, conflict: object, key: object, find: Callable[[str], Conflict]) -> Target:
    """Return what a conflict, or its id, names."""
    if isinstance(conflict, str) and key is not None:
        # The first try may have changed the conflict's id, so a retry cannot look it up.
        for entry in draft.written_with(draft.key_hash(key)):
            if entry.header.kind == RESOLUTION:
                conflict_id = conflict if entry.body is None else entry.content().conflict_id
                if conflict_id.startswith(conflict) or conflict_id.endswith(conflict):
                    named = [each.hex() for each in entry.header.targets(Role.QUOTES)]
                    named = named[:-1] if entry.header.outcome == Outcome.MERGE else named
                    return Target(conflict_id, entry.header.namespace, named, [], is_detected(entry))
    if not isinstance(conflict, Conflict | str):
        raise ValidationError("conflict", f"must be a Conflict or its id, not {type(conflict).__name__}")
    read = conflict if isinstance(conflict, Conflict) else find(conflict)
    return Target(
        read.conflict_id,
        read.key.namespace,
        [claim.claim_id for claim in read.candidates],
        [resolution.resolution_id for resolution in read.resolutions],
        read.conflict_class is ConflictClass.EXECUTION,
    )


def resolve(draft: Draft, target: Target, choice: ResolveArguments) -> str:
    """Write a resolution, and for a merge its claim and derivation too."""
    outcome = _outcome(choice)
    candidates = draft.held(target.candidate_ids, "conflict", CLAIM)
    seen = draft.held(target.resolution_ids, "conflict", RESOLUTION)
    selected = _selection(candidates, choice.select) if outcome is Outcome.SELECT else []
    body = ResolutionBody(
        target.conflict_id,
        clean_text(choice.reason, "reason"),
        clean_optional_text(choice.actor_id, "actor_id"),
        tuple(claim.id.hex() for claim in selected),
        clean_mapping(choice.metadata, "metadata") or None,
    )
    key_hash, first = draft.retry(choice.key, RESOLUTION, target.namespace, body, {}, outcome.value)
    if outcome is Outcome.MERGE:
        if target.detected:
            raise ValidationError("value", "cannot merge a detector's conflict; update its claims, or select")
        merged = _merged_body(draft, candidates, choice)
        if first:
            _check_merge_retry(draft, first, merged)
        else:
            selected = [_add_merged(draft, target, candidates, merged, body.reason)]
            candidates = candidates + selected
    if first:
        return first

    if outcome is Outcome.REOPEN and not seen:
        logger.warning(
            "reopen undoes only the resolutions that the conflict had when it was read, and it had none"
        )
    if outcome is Outcome.ABSTAIN:
        seen = [each for each in seen if each.header.outcome == Outcome.ABSTAIN]
    links = link(Role.QUOTES, candidates) + _standing(draft, target, candidates, seen)
    rejected: list[Entry] = []
    if target.detected:
        links += link(Role.SAW, candidates) + link(Role.KEEPS, selected)
    elif selected:
        kept, rejected = _partition(
            draft, target, candidates, selected, "select" if outcome is Outcome.SELECT else "value"
        )
        links += link(Role.KEEPS, kept) + link(Role.REJECTS, rejected)
    written = draft.add(RESOLUTION, target.namespace, body, links, key_hash, outcome.value)
    if seen and rejected:
        retire(draft, draft.entries[-1], rejected)
    return written


def _standing(draft: Draft, target: Target, candidates: list[Entry], seen: list[Entry]) -> tuple[Link, ...]:
    """Link the resolutions that a new one takes the place of, and what it holds under."""
    log, ids = draft.log(), {each for claim in candidates for each in identities(claim)}
    if target.is_dispute:
        disputes = (op for op in log.linking(ids, [DISPUTE]) if op.live)
        among = [op for op in disputes if len(ids.intersection(op.header.targets(Role.QUOTES))) > 1]
        among += log.entries({each for resolution in seen for each in conditions(resolution)})
        if not (under := among or [op for op in log.linking(ids, [DISPUTE]) if op.live]):
            raise ValidationError("conflict", "its dispute has been withdrawn; list the conflicts again")
        return link(Role.REPLACES, seen) + link(Role.UNDER, {op.id: op for op in under}.values())
    spellings = sorted({claim.topic for claim in candidates if claim.topic})
    if len(spellings) > 1 and not target.detected:
        names = draft.rules(log).names(target.namespace or "")
        if not set(spellings) <= set(names.spellings(spellings[0])):
            raise ValidationError("conflict", "its names are no longer one; list the conflicts again")
        # What was decided under each name alone is not ended, so that it holds again if they are parted.
        return link(Role.SUPERSEDES, seen) + link(Role.UNDER, names.joining(spellings))
    hidden = seen
    while hidden := log.entries({each for op in hidden for each in op.header.targets(Role.SUPERSEDES)}):
        seen = seen + hidden
    return link(Role.REPLACES, seen)


def _outcome(choice: ResolveArguments) -> Outcome:
    given = {Outcome.SELECT: choice.select is not None, Outcome.MERGE: choice.value is not Unset.UNSET}
    implied = [outcome for outcome, present in given.items() if present]
    if choice.outcome is not None and choice.outcome not in list(Outcome):
        raise ValidationError("outcome", f"must be one of {', '.join(Outcome)}")
    outcomes = {*implied, *([] if choice.outcome is None else [Outcome(choice.outcome)])}
    if len(outcomes) != 1 or not given.get(outcome := outcomes.pop(), True):
        raise ValidationError(
            "outcome", "give just one of: claims to select, a value, or preserve, abstain or reopen"
        )
    if outcome is not Outcome.MERGE and (choice.context is not None or choice.validity is not None):
        raise ValidationError("context", "and validity go only with a value to merge")
    return outcome


def _selection(candidates: list[Entry], select: object) -> list[Entry]:
    one = isinstance(select, str | Claim) or not isinstance(select, Sequence)
    named: Iterable[object] = [select] if one else select  # type: ignore[assignment]
    by_id = {claim.id.hex(): claim for claim in candidates}
    selected = {}
    for each in named:
        claim_id = each.claim_id if isinstance(each, Claim) else each
        if not isinstance(claim_id, str) or claim_id not in by_id:
            raise ValidationError(
                "select", f"{glimpse(claim_id, 70)} is not the id of one of the conflict's candidates"
            )
        selected[claim_id] = by_id[claim_id]
    if not selected:
        raise ValidationError("select", "must name at least one candidate")
    return list(selected.values())


def _merged_body(draft: Draft, candidates: list[Entry], choice: ResolveArguments) -> ClaimBody:
    claims = [claim_of(entry) for entry in candidates if entry.body is not None]
    if not claims:
        raise ValidationError("conflict", "has no candidate left; read it again")

    def shared(field: str, given: object, comparable: Callable[[Any], Any]) -> object:
        distinct = grouped((getattr(claim, field) for claim in claims), comparable)
        if given is None and len(distinct) > 1:
            raise ValidationError(field, f"differs among the candidates, so give the merged claim's {field}")
        return getattr(claims[0], field) if given is None else given

    context = shared("context", choice.context, canonical)
    validity = shared("validity", choice.validity, lambda interval: interval)
    labels = set().union(*labels_of(draft.log(), candidates).values())
    _, subject, predicate = claims[0].key
    return claim_body(subject, predicate, choice.value, None, claims[0].kind, context, validity, labels, None)


def _add_merged(
    draft: Draft, target: Target, candidates: list[Entry], merged: ClaimBody, reason: str
) -> Entry:
    add_claim(draft, target.namespace, merged, None, None)
    claim = draft.entries[-1]
    # It saw the candidates rather than cites them, so their rejection does not leave it unsupported.
    links = link(Role.SAW, candidates) + link(Role.KEEPS, [claim]) + link(Role.QUOTES, [*candidates, claim])
    draft.add(DERIVATION, target.namespace, DerivationBody("merge", reason), links)
    return claim


def _check_merge_retry(draft: Draft, first: str, merged: ClaimBody) -> None:
    (resolution,) = draft.held([first], "idempotency_key", RESOLUTION)
    for claim in draft.log().entries(resolution.header.targets(Role.KEEPS)[:1]):
        if claim.body is not None and not same_content(
            claim.content(), vetted(draft, claim.header.namespace or "", merged)
        ):
            raise OpCollisionError(f"the idempotency key was used to merge another value, in op {first}")


def _partition(
    draft: Draft, target: Target, candidates: list[Entry], selected: list[Entry], field: str
) -> tuple[list[Entry], list[Entry]]:
    """Return what a selection keeps, ranked, and what it rejects."""
    for claim in selected:
        if claim.topic is None:
            raise ValidationError("select", f"{claim.id.hex()} is no longer active; read the conflict again")
    rules, spans = draft.rules(draft.log()), {}
    for claim in candidates:
        if claim.topic is not None:
            namespace, _, predicate = topic_key(claim.topic)
            span = span_of(claim, rule := rules.find(namespace, predicate))
            spans[claim.id] = side_of(span, rules.home(claim.topic)) if target.is_dispute else span
    rule = STRICT if target.is_dispute else rule
    chosen = [spans[claim.id] for claim in selected]
    rank = {value: index for index, value in enumerate(grouped(chosen, lambda span: span.value))}
    chosen_ids = {claim.id for claim in selected}
    equal = [span for claim_id, span in spans.items() if span.value in rank and claim_id not in chosen_ids]
    clashing = set() if rule.multi_valued else rivals_of(chosen, equal)
    agreeing = sorted(
        (span for span in equal if span.claim.id not in clashing), key=lambda span: rank[span.value]
    )
    kept = {span.claim.id: span.claim for span in chosen + agreeing}
    rejected = [claim for claim in candidates if claim.id not in kept]
    _check_settles(list(spans.values()), list(kept), rejected, rule, field)
    return list(kept.values()), rejected


def _check_settles(
    spans: list[Span], kept: list[bytes], rejected: list[Entry], rule: Rule, field: str
) -> None:
    ranks = {claim_id: index for index, claim_id in enumerate(kept)}
    decision = Decision(Outcome.SELECT, frozenset(), ranks, frozenset(claim.id for claim in rejected))
    if left := Verdict(spans, [decision], rule.multi_valued).clash_left():
        one, other = (span.claim.content() for span in left)
        start, end = max(span.start for span in left), min(span.end for span in left)
        context = (one.context or {}) | (other.context or {})
        where = [f"in context {context}" if context else "outside the selection's context"] * any(
            s.context for s in spans
        )
        where += [f"from {to_datetime(start).isoformat()}"] if start != BEGINNING else []
        where += [f"until {to_datetime(end).isoformat()}"] if end != END else []
        remedy = (
            "select a claim for there too, in a ranked list"
            if field == "select"
            else "widen its context or validity"
        )
        raise ValidationError(
            field,
            f"would leave {one.value!r:.60} and {other.value!r:.60} in dispute {' '.join(where)}; {remedy}",
        )
