"""Run the benchmark and print its tables."""

import argparse
import os
import platform
import sqlite3
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import aliases, core, folders, graph, history, live, peers, queries, report, snapshots, upkeep
from benchmarks.workloads import Workload

_PEERS = "langgraph-checkpoint-sqlite", "pycrdt", "pycrdt-websocket", "loro"
_PARTS = (
    "ordered",
    "random",
    "jsonl",
    "peers",
    "live",
    "transfers",
    "folders",
    "history",
    "graph",
    "aliases",
    "queries",
    "snapshots",
    "upkeep",
)


def main() -> None:
    """Measure each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--rounds", type=int, default=3, help="how often to load and to sync in full")
    parser.add_argument("--seconds", type=float, default=15, help="how long the 20 clients write")
    parser.add_argument("--folder", help="where the stores go; it must be on a real disk")
    options = parser.parse_args()
    os.environ["LANGSMITH_TRACING"] = "false"

    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {os.cpu_count()} cores")
    print("Peers:", ", ".join(f"{name} {version(name)}" for name in _PEERS))
    for part in options.parts:
        print(f"measuring: {part}", file=sys.stderr)
        with TemporaryDirectory(dir=options.folder) as folder:
            print(f"\n## {part}\n\n{_measure(part, Path(folder), options)}", flush=True)


def _measure(part: str, folder: Path, options: argparse.Namespace) -> str:
    if part == "peers":
        return peers.measure(folder, options.seconds)
    if part == "live":
        return live.measure(folder)
    if part == "transfers":
        return peers.measure_transfers(folder, options.sizes[0])
    if part == "history":
        return history.measure(folder, options.sizes)
    if part == "folders":
        return folders.measure(folder, options.sizes[0], options.rounds)
    if part == "aliases":
        return aliases.measure(folder, options.sizes[0])
    if part == "queries":
        return queries.measure(folder, options.sizes)
    if part == "upkeep":
        return upkeep.measure(folder, [options.sizes[0] // 10, options.sizes[0]])
    if part == "graph":
        return graph.measure(folder)
    if part == "snapshots":
        return snapshots.measure(folder, 3 * options.sizes[0])
    if part == "jsonl":
        times = zip(sizes := [1_000, options.sizes[0]], core.jsonl_appends(folder, sizes), strict=True)
        return "One durable append: " + ", ".join(f"{report.duration(t)} at {n:,} claims" for n, t in times)
    figures = [core.measure(Workload(part, size), folder, options.rounds) for size in options.sizes]
    return report.table(*figures, options.sizes)


if __name__ == "__main__":
    main()
