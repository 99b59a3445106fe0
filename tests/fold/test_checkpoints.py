"""When the saved conflict index is reused, and when it is rebuilt. Calls of `normalize` show which."""

import sqlite3
from contextlib import closing

import pytest

from statefuse import Memory, PredicateRegistry
from tests.fold.kit import claim_all, erase

DOORS = 40


class Counting:
    def __init__(self, normalize=str.lower):
        self.normalize, self.seen = normalize, []

    def __call__(self, value):
        self.seen.append(value)
        return self.normalize(value)


def open_with(path, normalize, token="v1"):
    registry = PredicateRegistry()
    registry.register("colour", normalize=normalize)
    return Memory.open(path, predicate_registry=registry, materialization_config_token=token)


def door(number):
    return "shop", f"door-{number}", "colour"


def fill(path, token="v1"):
    """Write 4 claims for each door. Ignoring case, only the even doors are in conflict."""
    with open_with(path, str.lower, token) as memory, memory.batch():
        for number in range(DOORS):
            claim_all(memory, "red", "RED", "Red", "red" if number % 2 else "rose", key=door(number))
    return path


def reopen(path, normalize=str.lower, token="v1"):
    """Return the number of conflicts, and how many values were normalized to find it."""
    counting = Counting(normalize)
    with open_with(path, counting, token) as memory:
        return memory.status().conflicts, len(counting.seen)


REUSED, REBUILT = (DOORS // 2, 0), (DOORS // 2, 4 * DOORS)


@pytest.fixture(params=["a.db", "a.jsonl"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_the_index_is_reused_after_reopening(path):
    assert reopen(fill(path)) == REUSED


def test_only_keys_written_since_the_checkpoint_are_folded(path):
    with Memory.open(fill(path)) as memory:
        memory.add_claim(*door(1), "blue")

    assert reopen(path) == (DOORS // 2 + 1, 5)


def test_an_index_that_was_saved_again_in_part_is_reused(path):
    with open_with(fill(path), str.lower) as memory:
        memory.retract_value(*door(0), "rose")
        with memory.batch():
            claim_all(memory, *["blue"] * 100, key=door(1))

    assert reopen(path) == REUSED


def test_another_token_rebuilds_the_index(path):
    assert reopen(fill(path), str.strip, "v2") == (DOORS, 4 * DOORS)
    assert reopen(path)[0] == DOORS // 2


def test_a_registry_without_a_token_is_never_checkpointed(path):
    fill(path, token=None)

    assert [reopen(path, token=None) for _ in range(2)] == [REBUILT, REBUILT]


def test_a_memory_without_the_registry_neither_uses_nor_spoils_its_index(path):
    with Memory.open(fill(path)) as plain:
        assert plain.status().conflicts == DOORS

    assert reopen(path) == REUSED


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM statefuse_checkpoints",
        "DELETE FROM statefuse_checkpoints WHERE key = ''",
        "DELETE FROM statefuse_checkpoints WHERE key LIKE '%door-4%'",
        "UPDATE statefuse_checkpoints SET value = x'c1' WHERE key = ''",
        "UPDATE statefuse_checkpoints SET value = x'c1' WHERE key LIKE '%door-4%'",
        "UPDATE statefuse_checkpoints SET value = x'90' WHERE key LIKE '%door-4%'",
        "UPDATE statefuse_checkpoints SET value = 'text'",
        "UPDATE statefuse_checkpoints SET key = replace(key, 'door-4', 'door-5')",
    ],
)
def test_a_damaged_index_is_rebuilt_and_saved_again(tmp_path, damage):
    path = fill(tmp_path / "a.db")
    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute(damage).rowcount

    assert [reopen(path), reopen(path)] == [REBUILT, REUSED]


def test_changing_the_token_at_run_time_drops_the_caches(path):
    counting = Counting()
    with open_with(fill(path), counting) as memory:
        assert (memory.status().conflicts, memory.get(*door(1)).status) == (DOORS // 2, "agreed")
        counting.normalize = str.strip
        memory.materialization_config_token = "v2"

        assert (memory.status().conflicts, memory.get(*door(1)).status) == (DOORS, "conflicted")


def test_a_function_swapped_at_run_time_neither_uses_nor_spoils_the_saved_index(path):
    registry = PredicateRegistry()
    registry.register("colour", normalize=str.lower)
    with Memory.open(fill(path), predicate_registry=registry, materialization_config_token="v1") as memory:
        assert memory.status().conflicts == DOORS // 2
        registry.register("colour", normalize=str.strip)
        assert memory.status().conflicts == DOORS

    assert reopen(path)[0] == DOORS // 2


def test_an_erasure_reaches_the_saved_index(path):
    with Memory.open(fill(path)) as memory:
        erase(memory, memory.get(*door(0)).claims[-1].claim_id)

    assert reopen(path)[0] == DOORS // 2 - 1
