"""An agent's process: it syncs in the background, and writes 20 claims for each line of its input."""

import sys

from statefuse import Memory

name, path, url = sys.argv[1:]
with Memory.open(path, replica_id=name) as memory, memory.background_sync({"hub": url}, interval=1):
    for line in sys.stdin:
        for number in range(19):
            memory.add_claim("ours", f"{name} {line.strip()}", str(number), number)
        memory.add_claim("ours", "disputed", line.strip(), name)
        print("written", flush=True)
