"""Erasing and compacting in two sizes of store, and a key that is disputed again and again."""

from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.report import duration, verdict
from benchmarks.timing import seconds
from benchmarks.workloads import Workload
from statefuse import Memory
from statefuse.recall import Recall

_CLAIMS_PER_USER = 100
_TURNS = 9
_ROUNDS = 400


def _costs(path: Path, size: int) -> dict[str, float]:
    """Each user has a namespace. Each turn erases or compacts some of one, and then searches another's."""
    workload, subjects = Workload("random", size), {}
    facts = workload.facts()
    with Memory.open(path) as memory:
        for first in range(0, size // _CLAIMS_PER_USER, 10):
            with memory.batch():
                for user in range(first, first + 10):
                    for fact in islice(facts, _CLAIMS_PER_USER):
                        memory.add_claim(f"user-{user}", *fact[:3])
                        subjects[user] = fact.subject
        recall = Recall(memory)

        def search() -> None:
            assert recall.search("amber", namespace="user-0")

        def erase(**selection: str) -> None:
            report = memory.erase(**selection)
            assert report.claims and report.scrubbed
            search()

        def compact() -> None:
            assert memory.compact().claims == 20
            search()

        memory.status()
        search()
        turns = []
        for turn in range(1, _TURNS + 1):
            with memory.batch():
                for value in range(21):
                    memory.update_claim(f"user-{turn}", "profile", "mood", value)
            turns.append(
                {
                    "compact 20 claims, then search": seconds(compact),
                    "erase a subject, then search": seconds(
                        lambda at: erase(namespace=f"user-{at}", subject=subjects[at]), turn
                    ),
                    "erase a namespace, then search": seconds(lambda at: erase(namespace=f"user-{at}"), turn),
                    "the next `conflicts` of a namespace": seconds(
                        lambda: memory.conflicts(namespace="user-0")
                    ),
                }
            )
    return {work: median(each[work] for each in turns) for work in turns[0]}


def _rounds(path: Path) -> list[list[str]]:
    key, times, sizes = ("bench", "launch", "date"), [], []
    with Memory.open(path) as memory:
        winner = memory.add_claim(*key, "right")
        for number in range(_ROUNDS):
            memory.add_claim(*key, f"wrong {number:03}")
            memory.resolve(memory.get(*key).conflicts[0], select=winner)
            times.append(seconds(memory.get, *key))
            sizes.append(memory.store.head().position)
        ops = [len(op.header) + len(op.body or b"") for op in memory.ops()]
    early, late = (median(times[at : at + 20]) for at in (10, _ROUNDS - 20))
    first, last = (sum(ops[sizes[at - 1] : sizes[at]]) for at in (20, _ROUNDS - 1))
    return [
        ["Dispute and decide one key", "Round 20", f"Round {_ROUNDS}", "Growth"],
        ["---"] * 4,
        ["`get`", duration(early), duration(late), f"{late / early:.2f}×"],
        ["bytes of a round's ops", str(first), str(last), f"{last / first:.2f}×"],
    ]


def measure(folder: Path, sizes: list[int]) -> str:
    """Return a table of each."""
    small, large = (_costs(folder / f"{size}.db", size) for size in sizes)
    rows = [["Work", *(f"{size:,} claims" for size in sizes), "Growth (≤ 2×)"], ["---"] * 4]
    for work, before in small.items():
        growth = large[work] / before
        rows.append([work, duration(before), duration(large[work]), f"{growth:.2f}×{verdict(growth, 2)}"])
    tables = rows, _rounds(folder / "disputed.db")
    return "\n\n".join("\n".join(f"| {' | '.join(row)} |" for row in table) for table in tables)
