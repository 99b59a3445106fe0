"""`find` at two sizes, against LangGraph's `search` on the same data."""

from pathlib import Path

from benchmarks.contenders import LangGraph, StateFuse
from benchmarks.report import duration, verdict
from benchmarks.timing import medians, seconds
from benchmarks.workloads import NAMESPACE, Fact, Workload

# The workload's values repeat more as it grows. Each of these is on five keys at any size.
_RARE = [Fact(f"rare-{number:03}", "plan", f"special {number % 20}", 0.9) for number in range(100)]


def _figures(folder: Path, size: int) -> dict[str, dict[str, float]]:
    workload = Workload("ordered", size)
    ours, theirs = StateFuse(folder / f"ours-{size}.db"), LangGraph(folder / f"theirs-{size}.db")
    for batch in *workload.batches(), _RARE:
        ours.load(batch)
        theirs.load(batch)
    find, search = ours.memory.find, theirs.search
    build = seconds(ours.memory.namespaces)

    def five(found: list[object]) -> None:
        assert len(found) == 5

    by_subject = {
        "ours": lambda fact: five(find(NAMESPACE, subject=fact.subject)),
        "theirs": lambda fact: five(search((NAMESPACE, fact.subject))),
    }
    by_value = {
        "ours": lambda fact: five(find(NAMESPACE, predicate=fact.predicate, value=fact.value)),
        "theirs": lambda fact: five(search((NAMESPACE,), filter={"value": fact.value})),
    }
    figures = {
        "by subject": medians(by_subject, workload.sample(20)),
        "by predicate and value": medians(by_value, _RARE[:20]),
        "build the index, once": {"ours": build},
        "`namespaces`": {"ours": seconds(ours.memory.namespaces)},
    }
    ours.close()
    theirs.close()
    return figures


def measure(folder: Path, sizes: list[int]) -> str:
    """Ask both stores the same questions, each of which has five answers."""
    small, large = (_figures(folder, size) for size in sizes)
    rows = [
        ["Work", *(f"{size:,} claims" for size in sizes), "Growth (≤ 2×)", "Against LangGraph"],
        ["---"] * 5,
    ]
    limits = {"by subject": 2, "by predicate and value": 1}
    for work, times in large.items():
        before, after, judged = small[work]["ours"], times["ours"], ["", ""]
        if limit := limits.get(work):
            ratio = after / times["theirs"]
            judged = [
                f"{after / before:.2f}×{verdict(after / before, 2)}",
                f"{ratio:.2g}× of {duration(times['theirs'])} (≤ {limit}×){verdict(ratio, limit)}",
            ]
        rows.append([work, duration(before), duration(after), *judged])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
