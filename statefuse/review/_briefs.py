"""A conflict put into words for a reviewer. The worksheet, the report and the terminal all show these."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from statefuse.materialize import Conflict, ConflictClass, ConflictStatus, is_dispute
from statefuse.memory import Memory
from statefuse.ops import Outcome
from statefuse.ops.kinds import Claim, Resolution, scope_of
from statefuse.reads import SourceKey
from statefuse.review import _reliability
from statefuse.review._cases import Case, Side, cases_of
from statefuse.review._ledger import estimate_for
from statefuse.review._resolver import RESOLVER, Resolver, Suggestion
from statefuse.review._suggesting import resolver_for, suggestion_for
from statefuse.review._tallies import Records
from statefuse.values import Progress
from statefuse.wording import clipped, spelled

_LONGEST_QUOTE = 1_000
_DECIDED = {
    Outcome.SELECT: "Chosen",
    Outcome.MERGE: "Given a new value",
    Outcome.PRESERVE: "All kept",
    Outcome.ABSTAIN: "Put off",
    Outcome.REOPEN: "Reopened",
}


class Option(NamedTuple):
    """A side, ready to show.

    Attributes:
        claim: The one to show, and to select if the side is chosen.
        sources: Their names, each with its record in reviews, the most reliable first.
        evidence: Quotations, and then pointers that have no text.
        scope: Its key if the conflict spans keys, and where and when it applies if not always.
        verdict: `kept` or `rejected` if a decision says so, or both if two disagree.
    """

    claim: Claim
    sources: list[str]
    evidence: list[str]
    scope: str
    verdict: str
    suggested: bool


class Brief(NamedTuple):
    """A conflict with its options, those of most sources first, and a line for each decision on it."""

    conflict: Conflict
    options: list[Option]
    suggestion: Suggestion | None
    decisions: list[str]


def review_order(memory: Memory, namespace: str | None, progress: Progress | None) -> list[Conflict]:
    """Return the queue, with what was put off at the end."""
    waiting = _reliability.queue(memory, namespace=namespace, progress=progress)
    return sorted(waiting, key=lambda conflict: conflict.status is ConflictStatus.DEFERRED)


class Briefer:
    """Writes briefs with the sources' records, and a resolver's suggestions, as they are now."""

    def __init__(
        self,
        memory: Memory,
        namespace: str | None,
        resolver: str | Resolver,
        options: dict[str, Any],
        progress: Progress | None = None,
    ) -> None:
        self._memory = memory
        self.resolver = resolver_for(memory, resolver, namespace, options, progress)
        self._records = estimate_for(memory, _reliability.scope_of(namespace), progress).records
        self._progress = progress

    def briefs(self, conflicts: list[Conflict]) -> Iterator[Brief]:
        """Yield a brief for each conflict, in order."""
        for done, case in enumerate(cases_of(self._memory, conflicts), 1):
            conflict = case.conflict
            is_waiting = conflict.status is not ConflictStatus.RESOLVED
            suggestion = suggestion_for(self._memory, self.resolver, case) if is_waiting else None
            sides = sorted(case.sides, key=lambda side: -len(side.sources))
            options = [_option(case, side, suggestion, self._records) for side in sides]
            yield Brief(conflict, options, suggestion, list(map(decision_text, conflict.resolutions)))
            if self._progress:
                self._progress(done, len(conflicts))


def some_of(items: list[str], most: int, separator: str = ", ") -> str:
    """Join the first few of some texts, and count the rest."""
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join(items[:most] + rest)


def percent(chance: float) -> str:
    """Round down, so that what shows as 90% passes a threshold of 0.9, and no estimate shows as certain."""
    return f"{int(chance * 100 + 1e-9)}%"


def _option(case: Case, side: Side, suggestion: Suggestion | None, records: Records) -> Option:
    conflict, ids = case.conflict, {claim.claim_id for claim in side.claims}
    suggested = [claim for claim in side.claims if suggestion and claim.claim_id == suggestion.claim_id]
    kept = [c for each in conflict.resolutions for c in side.claims if c.claim_id in each.kept[:1]]
    claim = (suggested or kept or side.claims)[0]
    sources = sorted(side.sources, key=lambda each: -records.accuracy(each, conflict.key.predicate))
    verdicts = {
        "kept": any(not ids.isdisjoint(each.kept) for each in conflict.resolutions),
        "rejected": any(not ids.isdisjoint(each.rejected) for each in conflict.resolutions),
    }
    return Option(
        claim,
        [_source_text(each, records) for each in sources],
        _evidence_texts(case, side.claims),
        str(claim.key)
        if conflict.conflict_class is ConflictClass.EXECUTION or is_dispute(conflict)
        else _scope_text(side.claims),
        " and ".join(word for word, holds in verdicts.items() if holds),
        bool(suggested),
    )


def _source_text(source: SourceKey, records: Records) -> str:
    tally = records.by_source.get(source)
    record = f" (right in {tally.right} of {tally.reviewed})" if tally else ""
    return clipped(source.name, 100) + record


def _evidence_texts(case: Case, claims: Iterable[Claim]) -> list[str]:
    cited = [each for claim in claims for each in case.evidence[claim.claim_id]]
    quotes = [
        f"{spelled(clipped(each.content, _LONGEST_QUOTE))} ({clipped(each.pointer, 200)})"
        for each in cited
        if each.content
    ]
    return list(dict.fromkeys(quotes + [clipped(each.pointer, 200) for each in cited if not each.content]))


def _scope_text(claims: Iterable[Claim]) -> str:
    scopes = list(dict.fromkeys(", ".join(scope_of(claim)) for claim in claims))
    return "" if "" in scopes else f"only {some_of(scopes, 5, ' or ')}"


def decision_text(resolution: Resolution) -> str:
    """Say what was decided, by whom, when and why."""
    who, why = resolution.actor_id or resolution.replica_id, clipped(resolution.reason or "", _LONGEST_QUOTE)
    if isinstance(reviewer := resolution.metadata.get("reviewer"), str):
        who += f", for {clipped(reviewer, 100)},"
    if isinstance(resolver := resolution.metadata.get(RESOLVER), str):
        applied = "" if who == f"resolver:{resolver}" else f", applied by {who}"
        who = f"the resolver {clipped(resolver, 100)}{applied}"
    text = f"{_DECIDED[resolution.outcome]} by {who} on {resolution.recorded_at:%Y-%m-%d}"
    return f"{text}: {why}" if why else text
