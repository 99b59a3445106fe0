"""A writer process: `python -m tests.postgres.children URL NAME BATCHES`."""

import sys

from statefuse import Memory
from statefuse.stores._postgres import PostgresStore


def write(url, name, batches):
    """Commit batches of three and acknowledge each. Then wait for input, and count the log.

    The victim stops inside one more commit, with the log locked and its rows written.
    """
    with Memory(PostgresStore(url), replica_id=name) as memory:
        for number in range(int(batches)):
            with memory.batch():
                ids = [memory.add_claim("n", f"{name}-{number}", part, "x" * 2000) for part in "abc"]
            print(*ids, flush=True)
        if name == "victim":
            with memory.store.transaction():
                memory.add_claim("n", "never", "committed", 1)
                print("stalled", flush=True)
                input()
        input()
        print(memory.status().ops, flush=True)


if __name__ == "__main__":
    write(*sys.argv[1:])
