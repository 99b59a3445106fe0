"""One client that writes and syncs, under this code or the first release: URL STORE SECONDS."""

import json
import sys
from pathlib import Path
from time import perf_counter, process_time

from statefuse import Memory

if __name__ == "__main__":
    url, path, length = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
    written, times = [], []
    with Memory.open(path, replica_id=path.stem) as memory:
        memory.sync(url)
        print(flush=True)
        input()  # All start together.
        start, cpu = perf_counter(), process_time()
        while (began := perf_counter()) < start + length:
            written.append(memory.add_claim("bench", f"{path.stem}-{len(written)}", "status", "new"))
            memory.sync(url)
            times.append(perf_counter() - began)
        print(json.dumps({"written": written, "times": times, "cpu": process_time() - cpu}), flush=True)
        input()
