"""What the child processes of test_processes.py do: `python -m tests.stores.children JOB PATH ...`."""

import resource
import sys
from itertools import count
from pathlib import Path

from statefuse import Memory, StoreError


def write(path, name, batches="inf"):
    """Commit batches of three, and acknowledge each. After the last, wait for input and count the log."""
    with Memory.open(path, replica_id=name) as memory:
        for number in count(1):
            with memory.batch():
                ids = [memory.add_claim("n", f"{name}-{number}", part, "x" * 2000) for part in "abc"]
            print(*ids, flush=True)
            if number >= float(batches):
                break
        input()
        print(memory.status().ops, flush=True)


def fill_disk(path):
    """Write a large batch with little room, and again with enough."""

    def large_batch():
        with memory.batch():
            for index in range(20):
                memory.add_claim("n", f"s{index}", "p", "x" * 50_000, idempotency_key=str(index))

    with Memory.open(path) as memory:
        memory.add_claim("n", "before", "p", 1)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        largest = max(file.stat().st_size for file in Path(path).parent.iterdir())
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest + 300_000, limits[1]))
        try:
            large_batch()
        except StoreError as error:
            print(error)
        print(memory.status().ops, flush=True)
        input()
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        large_batch()
        print(memory.status().ops, flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
