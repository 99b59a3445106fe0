from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.durability.simulation import simulate
from tests.durability.soak import SOAK

SEEDS, PER_TEST = (1000, 50) if SOAK else (12, 12)
EVENTS = {
    *("writes", "batches", "erasures", "compactions", "pulls", "syncs", "partitions", "crashes", "restores"),
    *("copied files", "lost replies", "repeated replies", "reordered replies", "ops"),
    *("rollbacks", "branches", "merges", "syncs by a limited token", "syncs by a filter", "retried erasures"),
    *("erased ops", "freed evidence", "runs with erasure"),
    *(
        f"{kind} ops"
        for kind in ("alias", "dispute", "dismissal", "namespace_rule", "supersession", "withdrawal")
    ),
}


@pytest.mark.parametrize("first", range(0, SEEDS, PER_TEST))
def test_replicas_converge_and_lose_only_what_was_erased(tmp_path, first):
    tally = Counter()
    for seed in range(first, first + PER_TEST):
        with TemporaryDirectory(dir=tmp_path) as folder:
            try:
                tally += simulate(seed, Path(folder))
            except Exception as error:
                raise AssertionError(f"seed {seed} failed") from error
    print(f"{PER_TEST} seeds from {first} converged:", ", ".join(f"{tally[e]} {e}" for e in sorted(tally)))
    assert set(tally) >= EVENTS
