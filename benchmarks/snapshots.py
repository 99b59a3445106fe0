"""A snapshot in which 1% of the rows changed, against its first import."""

from pathlib import Path

from benchmarks.report import duration, verdict
from benchmarks.timing import in_process, seconds
from statefuse import Memory
from statefuse.formats import import_file


def _write_rows(path: Path, rows: int, *, changed: bool) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("source,subject,predicate,value\n")
        for number in range(rows):
            value = f"{'new' if changed and not number % 100 else 'value'} {number}"
            file.write(f"site-{number % 7},customer-{number // 10:07},field-{number % 10},{value}\n")


def _import(store: Path, file: Path) -> tuple[float, int]:
    with Memory.open(store) as memory:
        before = memory.store.head().position
        time = seconds(lambda: import_file(memory, file, namespace="crm", snapshot="crm"))
        return time, memory.store.head().position - before


def measure(folder: Path, rows: int) -> str:
    """Import a file and then its changed copy, each in a process of its own."""
    runs = []
    for changed in False, True:
        _write_rows(folder / "crm.csv", rows, changed=changed)
        runs.append(in_process(_import, folder / "crm.db", folder / "crm.csv"))
    ((first, first_ops), first_peak), ((again, ops), peak) = runs
    needed = 2 * len(range(0, rows, 100))  # A claim and its evidence.
    return "\n".join(
        [
            f"| {rows:,} rows | First import | With 1% changed | Target |",
            "|---|---|---|---|",
            f"| Time | {duration(first)} | {duration(again)}, {again / first:.2f}×"
            f"{verdict(again, first / 3)} | ≤ 0.33× |",
            f"| Ops written | {first_ops:,} | {ops:,}{verdict(ops, needed)} | {needed:,} |",
            f"| Peak memory | {first_peak:.0f} MB | {peak:.0f} MB{verdict(peak, 300)} | < 300 MB |",
        ]
    )
