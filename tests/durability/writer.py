"""A process that writes until it is killed: `python -m tests.durability.writer STORE PEER SEED`.

It prints one JSON line before each piece of work, and one when that has returned.
"""

import json
import sys
from itertools import count
from random import Random

from statefuse import Memory

BATCH = 40
WORK = "write", "batch", "sync", "erasure", "compaction"


def say(**fields):
    print(json.dumps(fields), flush=True)


def add_batch(memory, name):
    with memory.batch():
        return [memory.add_claim("batches", name, f"p{index}", "x" * 200) for index in range(BATCH)]


def main(path, peer_path, seed):
    memory, peer = Memory.open(path), Memory.open(peer_path)
    random = Random(seed)
    for number in count():
        for work in random.sample(WORK, len(WORK)):
            name = f"{seed}-{number}-{work}"
            if work == "write":
                say(begun=work)
                say(added=[memory.add_claim("singles", name, "p", number)])
            elif work == "batch":
                say(begun=work)
                say(added=add_batch(memory, name))
            elif work == "sync":
                ids = add_batch(peer, name)
                say(begun=work)
                memory.sync(peer)
                say(added=ids)
            elif work == "erasure":
                claim_id = memory.add_claim("doomed", name, "p", marker := f"topsecret-{name}-end")
                say(begun=work, doomed=claim_id, marker=marker)
                say(added=memory.erase(claim_ids=[claim_id]).erasure_ids, silenced=claim_id)
            else:
                claim_id = memory.add_claim("doomed", name, "p", "mistake")
                say(added=[claim_id, memory.retract_claim(claim_id)], silenced=claim_id)
                say(begun=work)
                memory.compact()
                say(added=[])


if __name__ == "__main__":
    main(*sys.argv[1:])
