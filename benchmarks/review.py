"""Score the resolvers on public data sets with known answers: python -m benchmarks.review FOLDER"""

import argparse
import csv
import json
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.report import duration, verdict
from benchmarks.timing import seconds
from statefuse import ClaimKey, Conflict, Memory
from statefuse.formats import import_file
from statefuse.materialize._compare import PARSERS
from statefuse.materialize._rules import Rule
from statefuse.ops.kinds._rule import Comparison
from statefuse.review import Case, Choice, Resolver, queue, suggest

SETS: dict[str, Comparison] = {"flights": "time", "books": "word_set", "populations": "number"}
REVIEWS = 20
BATCH = 10_000
BANDS = 0.0, 0.5, 0.7, 0.9

Trials = list[tuple[float, bool]]


def rows_of(path: Path) -> list[dict[str, str]]:
    """Read a CSV file."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Vote(Resolver):
    """The usual baseline. Unlike `majority` it never abstains: a tie goes to the first in the file."""

    name = "vote"

    def choose(self, case: Case) -> Choice:
        side = max(case.sides, key=lambda side: (side.readable, len(side.sources)))
        return Choice(side.claims[0].claim_id, 0.5, "")


class GoldSet:
    """A folder's `claims.csv`, imported, and the answers in its `gold.csv`."""

    def __init__(self, folder: Path, compare: Comparison) -> None:
        self.folder = folder
        self.gold = {
            ClaimKey("n", r["subject"], r["predicate"]): r["value"] for r in rows_of(folder / "gold.csv")
        }
        self.compared: Callable[[Any], Hashable] = Rule(parse=PARSERS[compare]).comparable
        self._compare = compare
        self.memory = Memory()
        self.load(self.memory)

    def load(self, memory: Memory) -> None:
        """Import the claims, and declare how they compare."""
        import_file(memory, self.folder / "claims.csv", namespace="n")
        for predicate in sorted({key.predicate for key in self.gold}):
            memory.declare_predicate("n", predicate, compare=self._compare)

    def score(self, resolver: str | Resolver, reviewed: list[Conflict]) -> tuple[float, Trials]:
        """Return the share of unreviewed gold keys that come out right, and each suggestion's outcome."""
        memory = Memory()
        memory.sync_from(self.memory)
        for conflict in reviewed:
            right = [claim for claim in conflict.candidates if self._is_right(conflict.key, claim.value)]
            memory.resolve(
                conflict, **({"select": right[0]} if right else {"value": self.gold[conflict.key]})
            )
        keys = self.gold.keys() - {conflict.key for conflict in reviewed}
        agreed = [a for key in keys if (a := memory.get(*key)).status == "agreed"]
        scored = [each for each in suggest(memory, resolver) if each.conflict.key in keys]
        trials = [(each.confidence, self._is_right(each.conflict.key, each.value)) for each in scored]
        hits = sum(self._is_right(a.key, a.value) for a in agreed) + sum(right for _, right in trials)
        return hits / len(keys), trials

    def with_gold(self, conflicts: list[Conflict]) -> list[Conflict]:
        """Keep the conflicts whose answer is known."""
        return [conflict for conflict in conflicts if conflict.key in self.gold]

    def _is_right(self, key: ClaimKey, value: Any) -> bool:
        return self.compared(value) == self.compared(self.gold[key])


def accuracy_tables(sets: dict[str, GoldSet], seeds: int) -> str:
    """Return accuracy by resolver, and accuracy against confidence."""
    accuracy = [
        f"| Set | Vote | `majority` | `reliability` | {REVIEWS} random reviews "
        f"| The queue's {REVIEWS // 2} | The queue's {REVIEWS} |",
        "|---" * 7 + "|",
    ]
    bands = list(zip(BANDS, [*BANDS[1:], 1.01], strict=True))
    calibration = ["| Confidence | " + " | ".join(f"From {low}" for low in BANDS) + " |", "|---" * 5 + "|"]
    for name, data in sets.items():
        known = data.with_gold(data.memory.conflicts())
        cold, cold_trials = data.score("reliability", [])
        runs = [data.score("reliability", Random(seed).sample(known, REVIEWS)) for seed in range(seeds)]
        warm = [share for share, _ in runs]
        first = data.with_gold(queue(data.memory))
        few, led = (data.score("reliability", first[:count])[0] for count in (REVIEWS // 2, REVIEWS))
        accuracy.append(
            f"| {name} | {data.score(Vote(), [])[0]:.1%} | {data.score('majority', [])[0]:.1%} | {cold:.1%} "
            f"| {mean(warm):.1%} ({min(warm):.1%} to {max(warm):.1%}) | {few:.1%} | {led:.1%} |"
        )
        for label, trials in (
            ("no reviews", cold_trials),
            (f"{REVIEWS} reviews", [t for _, ts in runs for t in ts]),
        ):
            found = ([right for sure, right in trials if low <= sure < high] for low, high in bands)
            cells = (f"{mean(each):.0%} of {len(each):,}" if each else "none" for each in found)
            calibration.append(f"| {name}, {label} | {' | '.join(cells)} |")
    return "\n".join([*accuracy, "", *calibration])


def latest_score(folder: Path) -> tuple[int, int]:
    """Return on how many of the questions about a conflict `latest` is right, and how many there are."""
    memory = Memory()
    import_file(memory, folder / "claims.csv")
    picks = {each.conflict.key: each.value for each in suggest(memory, "latest")}
    asked = [
        (ClaimKey(row["namespace"], row["subject"], row["predicate"]), json.loads(row["answers"]))
        for row in rows_of(folder / "questions.csv")
    ]
    disputed = [(key, answers) for key, answers in asked if memory.get(*key).status == "conflicted"]
    return sum(picks.get(key) in answers for key, answers in disputed), len(disputed)


def cost(data: GoldSet, rounds: int = 3) -> str:
    """Time an import into a new SQLite store, and suggesting for all of it just after reopening."""
    times = []
    for _ in range(rounds):
        with TemporaryDirectory() as folder:
            with Memory.open(path := Path(folder, "a.db")) as memory:
                importing = seconds(data.load, memory)
            with Memory.open(path) as memory:
                times.append((importing, seconds(suggest, memory)))
    importing, suggesting = map(median, zip(*times, strict=True))
    ratio = suggesting / importing
    return f"{ratio:.2f}× its import ({duration(suggesting)} / {duration(importing)}){verdict(ratio, 3)}"


def disputed(path: Path, conflicts: int) -> Memory:
    """Open a store in which three of 30 sources give two values for each key, and make a first suggestion."""
    chance, memory = Random(0), Memory.open(path)
    sources = [memory.add_source("feed", actor_id=f"feed-{number}") for number in range(30)]
    feeds = [memory.add_evidence(f"feed://{each}", source_id=each) for each in sources]
    for start in range(0, conflicts, BATCH):
        with memory.batch():
            for number in range(start, min(start + BATCH, conflicts)):
                for value, feed in zip("AAB", chance.sample(feeds, 3), strict=True):
                    memory.add_claim("stock", f"item-{number}", "shelf", value, evidence_ids=[feed])
    suggest(memory, limit=1)
    return memory


def next_suggestion(conflicts: int, decisions: int = 21) -> str:
    """Time the suggestion that follows a decision, among some conflicts and among a tenth as many."""
    with (
        TemporaryDirectory() as folder,
        disputed(Path(folder, "few.db"), conflicts // 10) as few,
        disputed(Path(folder, "many.db"), conflicts) as many,
    ):
        times: dict[Memory, list[float]] = {few: [], many: []}
        for _ in range(decisions):
            for memory, taken in times.items():
                (conflict,) = memory.conflicts(limit=1)
                memory.resolve(conflict, select=conflict.candidates[0])
                taken.append(seconds(partial(suggest, memory, limit=1)))
    small, large = map(median, times.values())
    return f"{large / small:.2f}× ({duration(large)} / {duration(small)}){verdict(large / small, 2)}"


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds flights/, books/, populations/ and fact-updates/")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--conflicts", type=int, default=50_000)
    options = parser.parse_args()
    sets = {name: GoldSet(options.folder / name, compare) for name, compare in SETS.items()}
    print(accuracy_tables(sets, options.seeds), flush=True)
    print(
        "\n`latest` on fact-updates: right on {} of {}".format(*latest_score(options.folder / "fact-updates"))
    )
    print("Suggesting for all of books:", cost(sets["books"]))
    print(
        f"The next suggestion, at {options.conflicts:,} conflicts against a tenth as many:",
        next_suggestion(options.conflicts),
    )


if __name__ == "__main__":
    main()
