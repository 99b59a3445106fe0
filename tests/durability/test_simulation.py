from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.durability.simulation import simulate
from tests.durability.soak import SOAK

SEEDS, PER_TEST = (1000, 50) if SOAK else (16, 8)
EVENTS = {
    *("writes", "batches", "erasures", "compactions", "pulls", "syncs", "partitions", "crashes", "restores"),
    *("copied files", "lost replies", "repeated replies", "reordered replies", "ops"),
}


@pytest.mark.parametrize("first", range(0, SEEDS, PER_TEST))
def test_replicas_converge_and_lose_no_acknowledged_write(tmp_path, first):
    tally = Counter()
    for seed in range(first, first + PER_TEST):
        with TemporaryDirectory(dir=tmp_path) as folder:
            try:
                tally += simulate(seed, Path(folder))
            except Exception as error:
                raise AssertionError(f"seed {seed} failed") from error
    print(f"{PER_TEST} seeds from {first} converged:", ", ".join(f"{tally[e]} {e}" for e in sorted(tally)))
    assert set(tally) == EVENTS
