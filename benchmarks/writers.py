"""Clients that write and sync, under this code or the first release: URL FOLDER CLIENTS SECONDS.

They start at a line on standard input, and their results are printed as JSON.
"""

import json
import multiprocessing
import sys
from pathlib import Path
from time import perf_counter, process_time

from statefuse import Memory


def main(url: str, folder: str, clients: int, length: float) -> None:
    """Fork the clients from a process that has loaded all they need."""
    context = multiprocessing.get_context("fork")
    start, results = context.Barrier(clients + 1), context.SimpleQueue()

    def write_and_sync(memory: Memory, number: int) -> str:
        op_id = memory.add_claim("bench", f"{memory.replica_id}-{number}", "status", "new")
        memory.sync(url)
        return op_id

    def client(name: str) -> None:
        written, times = [], []
        with Memory.open(Path(folder, f"{name}.db"), replica_id=name) as memory:
            write_and_sync(memory, -1)
            start.wait(), start.wait()
            end, cpu = perf_counter() + length, process_time()
            while (began := perf_counter()) < end:
                written.append(write_and_sync(memory, len(written)))
                times.append(perf_counter() - began)
            results.put({"written": written, "times": times, "cpu": process_time() - cpu})
            start.wait()

    with Memory.open(Path(folder, "a.db")) as one, Memory.open(Path(folder, "b.db")) as other:
        for number, memory in enumerate([one, other, *[one] * 20, other]):
            write_and_sync(memory, number)
    for number in range(clients):
        context.Process(target=client, args=[f"client-{number}"]).start()
    start.wait(120)
    print(flush=True)
    input()
    start.wait()
    print(json.dumps([results.get() for _ in range(clients)]), flush=True)
    start.wait()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
