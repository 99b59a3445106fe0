"""Review a store's conflicts offline, in a copy, and sync the decisions back.

The script selects what the most trusted source says, and puts off the rest for a person. A decision
names only the claims that were read, so one that arrives during the review is not overruled.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from statefuse import Claim, Conflict, Memory, Source

TRUSTED = "airline", "airport"  # Most trusted first.


def sources_of(memory: Memory, claim: Claim) -> set[str | None]:
    records = (memory.op(each.source_id).record for each in memory.evidence(claim) if each.source_id)
    return {record.actor_id for record in records if isinstance(record, Source)}


def review(memory: Memory, conflict: Conflict) -> str:
    """Decide one conflict, and say how."""
    for source in TRUSTED:
        backed = [claim for claim in conflict.candidates if source in sources_of(memory, claim)]
        # A source that contradicts itself settles nothing.
        if backed and all(claim.value == backed[0].value for claim in backed):
            memory.resolve(conflict, select=backed[0], reason=f"{source} says so", actor_id="review-script")
            return f"selected {backed[0].value}, as {source} says so"
    memory.resolve(conflict, outcome="abstain", reason="no trusted source", actor_id="review-script")
    return "put off, as no trusted source settles it"


def report(memory: Memory, source: str, flight: str, gate: str) -> None:
    with memory.batch():
        source_id = memory.add_source("feed", actor_id=source)
        evidence_id = memory.add_evidence(f"feed://{source}/{flight}", f"Gate {gate}", source_id=source_id)
        memory.add_claim("flights", flight, "gate", gate, evidence_ids=[evidence_id])


def main() -> None:
    with (
        TemporaryDirectory() as folder,
        Memory.open(Path(folder, "live.db"), replica_id="live") as live,
        Memory.open(Path(folder, "review.jsonl"), replica_id="reviewer") as copy,
    ):
        reports = {
            "SF-100": {"tracker": "B2", "airline": "A1"},
            "SF-200": {"tracker": "C3", "forum": "C4"},
            "SF-300": {"forum": "D5", "airport": "D6"},
        }
        for flight, gates in reports.items():
            for source, gate in gates.items():
                report(live, source, flight, gate)

        copy.sync_from(live)
        print("Reviewing offline")
        for conflict in copy.conflicts(status=["open", "reopened"]):
            print(f"  {conflict.key.subject} {conflict.values}: {review(copy, conflict)}")

        report(live, "airline", "SF-300", "E7")  # The live store has not stood still.
        copy.sync(live)
        print("Back in the live store")
        for conflict in live.materialize().conflicts:
            print(f"  {conflict.key.subject} {conflict.status.value}: {live.get(*conflict.key).values}")


if __name__ == "__main__":
    main()
