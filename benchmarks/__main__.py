"""Run the benchmark and print its tables."""

import argparse
import os
import platform
import sqlite3
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import core, report
from benchmarks.workloads import Workload

_PEERS = "langgraph-checkpoint-sqlite", "pycrdt", "loro"


def main() -> None:
    """Measure each workload at each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument(
        "--workloads", nargs="*", choices=["ordered", "random"], default=["ordered", "random"]
    )
    parser.add_argument(
        "--rounds", type=int, default=3, help="how often to repeat the load and the full sync"
    )
    parser.add_argument("--folder", help="where the stores go; it must be on a real disk")
    options = parser.parse_args()
    os.environ["LANGSMITH_TRACING"] = "false"

    peers = ", ".join(f"{name} {version(name)}" for name in _PEERS)
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {os.cpu_count()} cores")
    print(f"Peers: {peers}")
    for name in options.workloads:
        figures = []
        for size in options.sizes:
            print(f"measuring the {name} workload at {size:,} claims", file=sys.stderr)
            with TemporaryDirectory(dir=options.folder) as folder:
                figures.append(core.measure(Workload(name, size), Path(folder), options.rounds))
        print(f"\n## The {name} workload\n\n{report.table(*figures, options.sizes)}", flush=True)
    sizes = [1_000, options.sizes[0]]
    with TemporaryDirectory(dir=options.folder) as folder:
        times = core.jsonl_appends(Path(folder), sizes)
    appends = (f"{report.duration(time)} at {size:,} claims" for time, size in zip(times, sizes, strict=True))
    print(f"\nOne durable JSONL append: {', '.join(appends)}.")


if __name__ == "__main__":
    main()
