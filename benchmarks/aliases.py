"""What aliases cost: a store without any against the first release, and one with many against none.

Each figure is CPU time in a process of its own, which runs this file against one copy of the package.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time

from statefuse import Memory

_RELEASE = "ff7975d"
_CALLS = 1_000
_ROUNDS = 3


def _each(work: Callable[[int], object], numbers: range) -> float:
    start = process_time()
    for number in numbers:
        work(number)
    return (process_time() - start) / len(numbers)


def _job(path: str, keys: int, aliases: int) -> dict[str, float]:
    if not Path(path).exists():
        with Memory.open(path) as memory:
            for start in range(0, keys, _CALLS):
                with memory.batch():
                    for number in range(start, start + _CALLS):
                        memory.add_claim("crm", f"customer {number}", "plan", "pro")
            with memory.batch():
                for number in range(aliases):
                    memory.alias("crm", subject=f"client {number}", to=f"customer {number}")
    Memory.open(path).close()  # So that imports are not counted.
    start = process_time()
    with Memory.open(path) as memory:

        def get(number: int) -> None:
            assert memory.get("crm", f"customer {number}", "plan").value == "pro"

        def add(number: int) -> None:
            memory.add_claim("crm", f"lead {os.getpid()} {number}", "plan", "pro")

        get(0)
        return {
            "open and first `get`": process_time() - start,
            "`get` of a key not read before": _each(get, range(1, _CALLS)),
            "`get` of a key read before": _each(get, range(_CALLS)),
            "`add_claim`": _each(add, range(_CALLS // 2)),
        }


def measure(folder: Path, keys: int, aliases: int = 10_000) -> str:
    """Time the three stores by turns, and keep the best round of each."""
    root = Path(__file__).parent.parent
    archive = subprocess.run(
        ["git", "archive", _RELEASE, "statefuse"], cwd=root, capture_output=True, check=True
    )
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)

    def run(number: int, tree: Path, count: int) -> dict[str, float]:
        command = [sys.executable, __file__, str(folder / f"{number}.db"), str(keys), str(count)]
        return dict(json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tree)})))

    cases = list(enumerate([(folder, 0), (root, 0), (root, aliases)]))
    rounds = [[run(number, *case) for number, case in cases] for _ in range(_ROUNDS)]
    lines = [
        f"| {keys:,} keys | First release | No aliases, ≤ 1× | {aliases:,} aliases, ≤ 2× that |",
        "|---" * 4 + "|",
    ]
    for work in rounds[0][0]:
        old, none, many = (1e6 * min(each[number][work] for each in rounds) for number, _ in cases)
        ratios = f"{none:,.0f} µs, {none / old:.2f}× | {many:,.0f} µs, {many / none:.2f}×"
        lines.append(f"| {work} | {old:,.0f} µs | {ratios} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(json.dumps(_job(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
