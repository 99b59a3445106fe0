"""A first sync through a folder, against one between two stores."""

from pathlib import Path
from statistics import median

from benchmarks.report import duration, verdict
from benchmarks.timing import in_process, seconds
from benchmarks.workloads import NAMESPACE, Workload
from statefuse import Memory


def _first_sync(source: Path, target: Path, through: str | None) -> float:
    with Memory.open(source) as sender, Memory.open(target) as receiver:
        writing = seconds(sender.sync, through) if through else 0
        total = writing + seconds(receiver.sync, through or sender)
        assert receiver.store.head().position == sender.store.head().position
    return total


def measure(folder: Path, size: int, rounds: int) -> str:
    """Time both in turns, each in a process of its own. The folder's time is that of writing and reading."""
    with Memory.open(source := folder / "source.db") as memory:
        for facts in Workload("random", size).batches():
            with memory.batch():
                for subject, predicate, value, confidence in facts:
                    memory.add_claim(NAMESPACE, subject, predicate, value, confidence=confidence)
    turns = [
        [
            in_process(_first_sync, source, folder / f"{name}-{turn}.db", through)[0]
            for name, through in (("direct", None), ("through", f"{folder}/shared-{turn}/"))
        ]
        for turn in range(rounds)
    ]
    direct, through = map(median, zip(*turns, strict=True))
    return "\n".join(
        [
            f"| {size:,} claims | Between two stores | Through a folder | Target |",
            "|---|---|---|---|",
            f"| First sync | {duration(direct)} | {duration(through)}, {through / direct:.2f}×"
            f"{verdict(through, 1.5 * direct)} | ≤ 1.5× |",
        ]
    )
