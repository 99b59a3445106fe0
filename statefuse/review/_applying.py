"""Committing decisions that were made away from the store, and taking back those of resolvers."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import by_weight
from statefuse.materialize import Conflict, ConflictStatus
from statefuse.memory import Memory
from statefuse.ops import ClaimKey
from statefuse.reads import build_query
from statefuse.review._resolver import RESOLVER, Suggestion
from statefuse.session import session_of
from statefuse.suspects import undo_confirm
from statefuse.values import Progress, clean_optional_text

# All but huge jobs are one batch.
_BATCH_BYTES = 32 * 1024 * 1024
_BYTES_PER_DECISION = 1_500
_BYTES_PER_CANDIDATE = 128


class Skipped(msgspec.Struct, frozen=True):
    """A decision that was not committed, and why. `row` is its row in a worksheet."""

    conflict_id: str
    key: ClaimKey | None
    reason: str
    row: int | None = None


class ApplyReport(msgspec.Struct, frozen=True):
    """What was committed, or with a dry run would be.

    Attributes:
        below_threshold: The suggestions that were not confident enough.
        skipped: Those whose conflict has changed since it was read, or that would not settle it.
        run_id: Names these resolutions for `undo`, if they came from suggestions and any were written.
    """

    applied: int
    below_threshold: int
    skipped: list[Skipped]
    resolution_ids: list[str]
    run_id: str | None


class PendingResolution(NamedTuple):
    """The keywords for `Memory.resolve`, and the state of the conflict that they were chosen for."""

    conflict_id: str
    version: str
    key: ClaimKey | None
    keywords: Mapping[str, Any]
    row: int | None = None


def version_of(conflict: Conflict) -> str:
    """Name a conflict's resolutions. Together with its id, that changes whenever the conflict does."""
    return sha256("".join(sorted(each.resolution_id for each in conflict.resolutions)).encode()).hexdigest()[
        :8
    ]


def commit(
    memory: Memory,
    decisions: Sequence[PendingResolution],
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ApplyReport:
    """Commit decisions, less those whose conflict has changed or that `resolve` refuses."""
    current = session_of(memory).view().conflicts_by_id({each.conflict_id for each in decisions})
    skipped: list[Skipped] = []
    due: dict[str, tuple[PendingResolution, Conflict]] = {}
    for decision in decisions:
        if problem := _problem(decision, current.get(decision.conflict_id), decision.conflict_id in due):
            skipped.append(Skipped(decision.conflict_id, decision.key, problem, decision.row))
        else:
            due[decision.conflict_id] = decision, current[decision.conflict_id]
    ids: list[str] = []
    for some in by_weight(((each, _weight(*each)) for each in due.values()), _BATCH_BYTES):
        with memory.batch(commit=not dry_run):
            for decision, conflict in some:
                try:
                    ids.append(memory.resolve(conflict, **decision.keywords))
                except ValidationError as error:
                    skipped.append(Skipped(decision.conflict_id, conflict.key, str(error), decision.row))
                if progress:
                    progress(len(ids) + len(skipped), len(decisions))
    return ApplyReport(len(ids), 0, skipped, [] if dry_run else ids, None)


def apply_suggestions(
    memory: Memory,
    suggestions: Iterable[Suggestion],
    *,
    min_confidence: float = 0.0,
    actor_id: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ApplyReport:
    """Turn suggestions into resolutions, which `undo` can take back. It skips conflicts that have changed.

    Args:
        suggestions: As `suggest` returned them.
        min_confidence: Leave out those that are less sure than this, from 0 to 1.
        actor_id: By default `resolver:NAME`. The resolver is also named in each resolution's `metadata`.
    """
    if type(min_confidence) not in (int, float) or not 0 <= min_confidence <= 1:
        raise ValidationError("min_confidence", "must be a number from 0 to 1")
    given = list(suggestions) if isinstance(suggestions, Iterable) else [suggestions]
    if not all(isinstance(each, Suggestion) for each in given):
        raise ValidationError("suggestions", "must be a list of what suggest() returns")
    actor, run_id = clean_optional_text(actor_id, "actor_id"), secrets.token_hex(6)
    decisions = [_decision(each, actor, run_id) for each in given if each.confidence >= min_confidence]
    report = commit(memory, decisions, dry_run, progress)
    return msgspec.structs.replace(
        report, below_threshold=len(given) - len(decisions), run_id=run_id if report.resolution_ids else None
    )


def undo(
    memory: Memory,
    run_id: str | None = None,
    *,
    resolver: str | None = None,
    namespace: str | None = None,
    reason: str = "",
    actor_id: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ApplyReport:
    """Reopen the conflicts that suggestions decided. People's decisions stay. Give a run or a resolver.

    Args:
        run_id: From the report of `apply_suggestions`. Given one from `confirm`, it takes back that run's
            aliases, disputes and retractions.
        resolver: A resolver's name, to undo all of its runs.
    """
    if run_id is None and resolver is None:
        raise ValidationError("undo", "needs the id of a run, or the name of a resolver")
    wanted = {
        "run": clean_optional_text(run_id, "run_id"),
        RESOLVER: clean_optional_text(resolver, "resolver"),
    }
    query = build_query(namespace, None, list(ConflictStatus), None, None)
    if (
        run_id
        and resolver is None
        and (taken := undo_confirm(memory, run_id, query.namespace, reason, dry_run))
    ):
        return ApplyReport(len(taken), 0, [], [], None)
    undone = []
    for conflict in session_of(memory).view().conflicts(query):
        if theirs := [
            each
            for each in conflict.resolutions
            if RESOLVER in each.metadata and all(v in (None, each.metadata.get(k)) for k, v in wanted.items())
        ]:
            undone.append(msgspec.structs.replace(conflict, resolutions=theirs))
    ids: list[str] = []
    size = _BYTES_PER_DECISION + len(str(reason))
    for some in by_weight(
        ((c, size + _BYTES_PER_CANDIDATE * len(c.candidates)) for c in undone), _BATCH_BYTES
    ):
        with memory.batch(commit=not dry_run):
            for conflict in some:
                ids.append(memory.resolve(conflict, outcome="reopen", reason=reason, actor_id=actor_id))
                if progress:
                    progress(len(ids), len(undone))
    return ApplyReport(len(ids), 0, [], [] if dry_run else ids, None)


def _decision(suggestion: Suggestion, actor_id: str | None, run_id: str) -> PendingResolution:
    metadata = {RESOLVER: suggestion.resolver, "confidence": suggestion.confidence, "run": run_id}
    keywords = {
        "select": suggestion.claim_id,
        "reason": suggestion.reason,
        "actor_id": f"resolver:{suggestion.resolver}" if actor_id is None else actor_id,
        "metadata": metadata | ({"model": suggestion.model} if suggestion.model else {}),
    }
    conflict = suggestion.conflict
    return PendingResolution(conflict.conflict_id, version_of(conflict), conflict.key, keywords)


def _problem(decision: PendingResolution, conflict: Conflict | None, repeated: bool) -> str | None:
    if conflict is None:
        return "its candidates have changed since it was read"
    if version_of(conflict) != decision.version:
        return f"a decision was made on it since it was read, and it is now {conflict.status}"
    return "an earlier decision here is on the same conflict" if repeated else None


def _weight(decision: PendingResolution, conflict: Conflict) -> int:
    own = len(msgspec.msgpack.encode(decision.keywords, enc_hook=repr))
    return _BYTES_PER_DECISION + 2 * own + _BYTES_PER_CANDIDATE * len(conflict.candidates)
