"""Review a store's conflicts offline, in a copy, and sync the decisions back.

A resolver selects what the most trusted source says, and the rest goes to a person in a worksheet. A
decision names only the claims that were read, so one that arrives during the review is not overruled.
"""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from statefuse import Memory, review

TRUSTED = ["airline", "airport"]  # Most trusted first.


def fill_in(worksheet: Path) -> None:
    """Do what a person would in a spreadsheet. This one puts everything off."""
    with worksheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with worksheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"choice": "later", "reason": "asking the airline"} for row in rows)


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
        suggestions = review.suggest(copy, "priority", order=TRUSTED)
        for each in suggestions:
            print(f"  {each.conflict.key.subject} {each.conflict.values}: {each.value}, {each.reason}")
        review.apply_suggestions(copy, suggestions)

        worksheet = Path(folder, "worksheet.csv")
        exported = review.export_worksheet(copy, worksheet)
        fill_in(worksheet)
        applied = review.apply_worksheet(copy, worksheet, actor_id="lead").applied
        print(f"  worksheet: {exported} exported, {applied} applied")

        report(live, "airline", "SF-300", "E7")  # The live store has not stood still.
        copy.sync(live)
        print("Back in the live store")
        for conflict in live.materialize().conflicts:
            print(f"  {conflict.key.subject} {conflict.status.value}: {live.get(*conflict.key).values}")


if __name__ == "__main__":
    main()
