"""Retrying any write with its `idempotency_key`."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from statefuse import Memory, OpCollisionError, ValidityInterval
from tests.api.kit import KEY, NAMED_KEY, copy_of
from tests.fold.kit import erase

WRITES = [
    *("add_source", "add_evidence", "add_claim", "update_claim", "retract_claim", "retract_value"),
    *("add_derivation", "declare_predicate", "resolve select", "resolve merge", "resolve abstain"),
]


def prepare(memory, write):
    """Return a write's arguments, and other values for each of them."""
    source, evidence = memory.add_source("tool"), memory.add_evidence("file://a")
    red, green = memory.add_claim(*KEY, "red"), memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()
    notes = {"labels": ["x"], "metadata": {"a": 1}}
    claim = {"namespace": "home", "subject": "wall", "value": True, "confidence": 0.5, "kind": "goal"}
    claim |= notes | {
        "context": {"a": 1},
        "validity": ValidityInterval("2020-01-01"),
        "evidence_ids": [evidence],
    }
    said = {"reason": "other", "actor_id": "other", "metadata": {"a": 1}}
    size = NAMED_KEY | {"predicate": "size", "value": 1}
    return {
        "add_source": (
            {"source_type": "tool"},
            {"source_type": "user", "uri": "a", "timestamp": "2020-01-01"},
        ),
        "add_evidence": ({"pointer": "a"}, notes | {"pointer": "b", "content": "", "source_id": source}),
        "add_claim": (size, claim),
        "update_claim": (NAMED_KEY | {"value": 1, "replaces": [red]}, {"value": 2, "replaces": [green]}),
        "retract_claim": ({"claim_id": red}, {"claim_id": green, "reason": "other"}),
        "retract_value": (
            NAMED_KEY | {"value": "red"},
            {"value": "green", "subject": "wall", "reason": "other"},
        ),
        "add_derivation": (
            {"rule_id": "sum", "input_claim_ids": [red], "output_claim_ids": [green]},
            {
                "rule_id": "max",
                "input_claim_ids": [red, green],
                "output_claim_ids": [red],
                "explanation": "a",
            },
        ),
        "declare_predicate": (
            {"namespace": "shop", "predicate": "size"},
            {"multi_valued": True, "compare": "text"},
        ),
        "resolve select": ({"conflict": conflict, "select": [red, green]}, said | {"select": [green, red]}),
        "resolve merge": (
            {"conflict": conflict.conflict_id, "value": 1},
            said | {"value": 2, "context": {"a": 1}},
        ),
        "resolve abstain": ({"conflict": conflict, "outcome": "abstain"}, said | {"outcome": "preserve"}),
    }[write]


def call(memory, write, arguments):
    return getattr(memory, write.split()[0])(**arguments, idempotency_key="k")


@pytest.mark.parametrize("write", WRITES)
def test_a_retry_returns_the_first_id_here_and_on_a_peer(memory, write):
    arguments, _ = prepare(memory, write)
    with memory.batch():
        first = call(memory, write, arguments)
        assert call(memory, write, arguments) == first
    digest = memory.status().digest

    for replica in memory, copy_of(memory):
        assert call(replica, write, arguments) == replica.written("k") == first
        assert replica.status().digest == digest


@pytest.mark.parametrize("write", WRITES)
def test_a_key_with_any_other_argument_collides(memory, write):
    arguments, changes = prepare(memory, write)
    call(memory, write, arguments)
    digest = memory.status().digest

    for name, value in changes.items():
        with pytest.raises(OpCollisionError):
            call(memory, write, arguments | {name: value})
    with pytest.raises(OpCollisionError):
        memory.add_source("another write", idempotency_key="k")
    assert memory.status().digest == digest


def test_a_retry_may_spell_its_value_differently(memory):
    first = memory.add_claim(*KEY, {"a": 1, "b": ["\u00e9"]}, confidence=1, idempotency_key="k")

    assert memory.add_claim(*KEY, {"b": ("e\u0301",), "a": 1.0}, confidence=1.0, idempotency_key="k") == first


def test_a_late_retry_of_an_update_replaces_nothing_newer(memory):
    first = memory.update_claim(*KEY, "red", idempotency_key="k")
    memory.update_claim(*KEY, "green")
    memory.add_claim(*KEY, "blue")

    assert memory.update_claim(*KEY, "red", idempotency_key="k") == first
    assert memory.get(*KEY).values == ["green", "blue"]


def test_an_add_is_not_the_retry_of_an_update_that_replaced_something(memory):
    memory.add_claim(*KEY, "old")
    memory.update_claim(*KEY, "red", idempotency_key="k")

    with pytest.raises(OpCollisionError):
        memory.add_claim(*KEY, "red", idempotency_key="k")


@pytest.mark.parametrize("remove", [Memory.retract_claim, erase])
def test_a_retry_does_not_bring_back_a_claim_that_is_gone(memory, remove):
    first = memory.add_claim(*KEY, "red", idempotency_key="k")
    remove(memory, first)

    assert memory.add_claim(*KEY, "red", idempotency_key="k") == first
    assert memory.get(*KEY).status == "unknown"


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_a_key_is_remembered_after_reopening(tmp_path, name):
    ids = set()
    for _ in range(2):
        with Memory.open(tmp_path / name) as memory:
            ids.add(memory.add_claim(*KEY, "red", idempotency_key="k"))

    assert len(ids) == 1


def test_ten_threads_with_one_key_write_one_op(memory):
    start = Barrier(10)

    def write(_):
        start.wait(timeout=60)
        return memory.add_claim(*KEY, "red", idempotency_key="k")

    with ThreadPoolExecutor(10) as pool:
        ids = set(pool.map(write, range(10)))

    assert [op.op_id for op in memory.ops()] == list(ids)


def test_a_key_taken_while_a_batch_is_open_fails_the_batch(memory):
    with pytest.raises(OpCollisionError), memory.batch(), ThreadPoolExecutor(1) as pool:
        memory.add_claim(*KEY, "red", idempotency_key="k")
        winner = pool.submit(memory.add_claim, *KEY, "red", idempotency_key="k").result(timeout=60)

    assert [op.op_id for op in memory.ops()] == [winner]


def test_concurrent_ops_with_one_key_are_both_kept_and_each_answers_its_retry(memory):
    peer = Memory()
    red = memory.add_claim(*KEY, "red", idempotency_key="k")
    green = peer.add_claim(*KEY, "green", idempotency_key="k")
    memory.sync(peer)

    assert memory.get(*KEY).values == ["red", "green"]
    assert [peer.add_claim(*KEY, value, idempotency_key="k") for value in ("red", "green")] == [red, green]
