import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from statefuse import Memory
from tests.durability.soak import SOAK
from tests.durability.writer import BATCH, WORK
from tests.upkeep.looking import active_ids, picture, traces

SERIES = 20 if SOAK else 1  # Each is five kills of one store, on each of the two kinds.


def run_and_kill(path, peer_path, work, random):
    """Kill a writer some way into a piece of `work`, and return all that it had said."""
    command = [sys.executable, "-m", "tests.durability.writer", path, peer_path, str(random.getrandbits(32))]
    said, begun = [], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as writer:
        try:
            # The first piece shows how long such work takes here, and the second is cut short.
            while len(begun) < 2:
                said.append(json.loads(writer.stdout.readline()))
                if said[-1].get("begun") == work:
                    begun.append(time.monotonic())
                elif len(said) > 1 and said[-2].get("begun") == work:
                    duration = time.monotonic() - begun[0]
            time.sleep(random.uniform(0, duration))
        finally:
            writer.kill()
        said += [json.loads(line) for line in writer.stdout if line.endswith(b"\n")]
    assert writer.returncode == -9
    return said


def check_whole(memory):
    assert memory.verify().problems == []
    assert memory.quarantine() == []
    keys = memory.materialize().active_claims_by_key
    assert set(Counter(key.subject for key in keys if key.namespace == "batches").values()) == {BATCH}


def check_nothing_is_lost(memory, path, said):
    ops = {op.op_id: op for op in memory.ops()}
    active = active_ids(memory)
    added = {op_id for line in said for op_id in line.get("added", ())}
    silenced = {line["silenced"] for line in said if "silenced" in line}
    assert added <= ops.keys()
    assert active >= {op_id for op_id in added - silenced if ops[op_id].kind == "claim"}
    assert active.isdisjoint(silenced)
    assert memory.status().claims == len(active)
    # An erasure that was cut short either never happened, or is finished by opening the store.
    erased = [line["marker"] for line in said if "doomed" in line and line["doomed"] not in active]
    assert traces(path, *erased) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("series", range(SERIES))
@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_a_killed_writer_loses_no_acknowledged_write(tmp_path, suffix, series):
    random = Random(f"{suffix} {series}")
    path, peer_path = tmp_path / f"store{suffix}", tmp_path / f"peer{suffix}"
    said, in_flight = [], Counter()
    for work in random.sample(WORK, len(WORK)):
        said += run_and_kill(path, peer_path, work, random)
        in_flight[said[-1].get("begun", "other writes")] += 1
        with Memory.open(path) as memory, Memory.open(peer_path) as peer:
            check_whole(memory)
            check_whole(peer)
            check_nothing_is_lost(memory, path, said)

    with Memory.open(path) as memory, Memory.open(peer_path) as peer:
        memory.sync(peer)
        assert picture(peer) == picture(memory)
        check_nothing_is_lost(peer, peer_path, said)
    acknowledged = sum(len(line.get("added", ())) for line in said)
    print(
        f"{len(WORK)} kills on {suffix} kept all {acknowledged} acknowledged ops; during: {dict(in_flight)}"
    )
