"""Showing an answer: its verdict, and its claims one by one or grouped by value."""

from collections import Counter
from collections.abc import Mapping, Sequence

from statefuse._collections import grouped
from statefuse.cli._conflict_views import source_of
from statefuse.cli._terminal import say, show_table
from statefuse.materialize import Answer, AnswerStatus, is_dispute
from statefuse.memory import Memory
from statefuse.ops.kinds import Claim, scope_of
from statefuse.suspects import Doubt, distinct
from statefuse.values import canonical
from statefuse.wording import brief, counted, first_few, short, spelled

_DOUBTS = 5

# For each word that can be said of a claim, the ids of those that it is true of.
Marks = dict[str, set[str]]


def verdict_of(answer: Answer) -> str:
    """Say in a line what a key comes to."""
    match answer.status:
        case AnswerStatus.UNKNOWN:
            return f"{answer.key} is unknown"
        case AnswerStatus.CONFLICTED:
            return f"{answer.key} is conflicted, with {counted(len(answer.values), 'value')} in play"
        case AnswerStatus.MULTIPLE:
            return f"{answer.key} has multiple values ({len(answer.values):,})"
        case _:
            return f"{answer.key} = {spelled(answer.value)} ({answer.status.value})"


def why_disputed_alone(answer: Answer) -> str:
    """Explain a conflicted answer that has just one value."""
    rivals = (
        c for each in filter(is_dispute, answer.conflicts) for c in each.candidates if c not in answer.claims
    )
    if sides := [f"{claim.key} = {brief(spelled(claim.value))}" for claim in dict.fromkeys(rivals)]:
        return f"It cannot hold together with {first_few(sides)}."
    for conflict in answer.conflicts:
        active = {claim.claim_id for claim in conflict.candidates}
        for resolution in conflict.resolutions:
            if resolution.rejected and active.isdisjoint(resolution.kept):
                return (
                    f"The earlier winner is gone, and resolution {short(resolution.resolution_id)} had "
                    "rejected what is left. Resolve the conflict again to accept or replace it."
                )
    return "It has no rival here, but its review is not settled. Resolve the conflict to accept it."


def marks_of(answer: Answer) -> Marks:
    """Find which claims were kept or rejected, are unsupported or invalid, or spell the key otherwise."""
    resolutions = [each for conflict in answer.conflicts for each in conflict.resolutions]
    return {
        "kept": {claim_id for each in resolutions for claim_id in each.kept},
        "rejected": {claim_id for each in resolutions for claim_id in each.rejected},
        "unsupported": set(answer.unsupported),
        "invalid": set(answer.invalid),
    } | {
        f"as {key.subject}/{key.predicate}": {claim.claim_id for claim in claims}
        for key, claims in grouped(answer.claims, lambda claim: claim.key).items()
        if key != answer.key
    }


def show_claims(marks: Marks, claims: Sequence[Claim]) -> None:
    """Print a row for each claim."""

    def row(claim: Claim) -> tuple[str, str, str, str, list[str]]:
        confidence = "" if claim.confidence is None else f"{claim.confidence:g}"
        notes = _notes(claim, marks)
        return short(claim.claim_id), brief(spelled(claim.value)), claim.replica_id, confidence, notes

    show_table(["Claim", "Value", "Replica", "Confidence", "Notes"], list(map(row, claims)))


def show_doubts(doubted: Mapping[str, list[Doubt]]) -> None:
    """Print the likeliest doubts about an answer, each with its rival."""
    if found := distinct(doubted):
        say()
    for claim_id, (suspect, rival) in found[:_DOUBTS]:
        against = f" It may contradict {rival.key} = {brief(spelled(rival.value))}." if rival else ""
        say(f"Claim {short(claim_id)} is doubted.{against}")
        say(f"  Suspect {suspect.suspect_id} ({suspect.score:.2f}): {suspect.reason}.")
    if found[_DOUBTS:]:
        say(f"There are {len(found):,} such suspects; `statefuse suspects` lists them.")


def by_value(claims: Sequence[Claim]) -> list[list[Claim]]:
    """Group claims by value, the commonest first."""
    return sorted(grouped(claims, lambda claim: canonical(claim.value)).values(), key=len, reverse=True)


def show_values(memory: Memory, marks: Marks, groups: Sequence[list[Claim]]) -> None:
    """Print a row for each group of claims."""

    def row(claims: list[Claim]) -> tuple[str, str, str, str]:
        origins = dict.fromkeys(name for claim in claims for name in _origins(memory, claim))
        notes = Counter(note for claim in claims for note in _notes(claim, marks))
        counts = [f"{note} ({count:,})" for note, count in notes.items()]
        return brief(spelled(claims[0].value)), f"{len(claims):,}", first_few([*origins]), first_few(counts)

    show_table(["Value", "Claims", "Sources", "Notes"], list(map(row, groups)), whole=0)


def _notes(claim: Claim, marks: Marks) -> list[str]:
    return [mark for mark, ids in marks.items() if claim.claim_id in ids] + scope_of(claim)


def _origins(memory: Memory, claim: Claim) -> list[str]:
    """Name the sources behind a claim, or if it has none its replica."""
    sources = (source_of(memory, each.source_id) for each in memory.evidence(claim) if each.source_id)
    return [each.actor_id or short(each.source_id) for each in sources if each] or [claim.replica_id]
