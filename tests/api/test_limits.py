"""Each limit at its edge: the last size that is stored and reaches a peer, and the first that is refused."""

import pytest

from statefuse import Memory, ValidationError
from tests.api.kit import KEY, copy_of, nested, refused

MIB = 1024 * 1024


def size(op):
    return len(op.header) + len(op.body)


def test_a_key_part_holds_800_bytes_counted_in_nfc(memory):
    key = "a" * 800, "e\u0301" * 400, "😀" * 200
    memory.add_claim(*key, 1)

    assert copy_of(memory).get(*key).value == 1
    with refused(memory, "predicate"):
        memory.add_claim(*key[:2], key[2] + "a", 1)


def test_a_value_holds_64_levels(memory):
    memory.add_claim(*KEY, nested(64))

    assert copy_of(memory).get(*KEY).value == nested(64)
    with refused(memory, "value"):
        memory.add_claim(*KEY, [nested(64)])


def test_integers_hold_64_bits(memory):
    memory.add_claim(*KEY, [-(2**63), 2**64 - 1])

    assert copy_of(memory).get(*KEY).value == [-(2**63), 2**64 - 1]


def test_confidence_includes_both_ends(memory):
    for confidence in 0, 1:
        memory.add_claim(*KEY, "red", confidence=confidence)

    assert [claim.confidence for claim in copy_of(memory).get(*KEY).claims] == [0.0, 1.0]


def test_an_op_holds_16_mib(memory):
    overhead = size(memory.op(memory.add_evidence("file://a", "x" * MIB))) - MIB
    content = "x" * (16 * MIB - overhead)
    largest = memory.add_evidence("file://a", content)

    assert size(copy_of(memory).op(largest)) == 16 * MIB
    with refused(memory, "content"):
        memory.add_evidence("file://a", content + "x")
    with refused(memory, "value"):
        memory.add_claim(*KEY, "x" * 16 * MIB)


def test_a_batch_holds_64_mib():
    memory = Memory()
    with memory.batch() as batch:
        for _ in range(4):
            memory.add_evidence("file://a", "x" * 15 * MIB)
        overhead = size(batch.ops[0]) - 15 * MIB
        last = "x" * (4 * MIB - 5 * overhead)
        with pytest.raises(ValidationError, match=r"^batch"):
            memory.add_evidence("file://a", last + "x")
        memory.add_evidence("file://a", last)

    assert sum(map(size, copy_of(memory).ops())) == 64 * MIB


def test_a_batch_holds_100_000_ops():
    memory = Memory()
    with memory.batch(commit=False) as batch:
        for _ in range(100_000):
            memory.add_source("tool")
        with pytest.raises(ValidationError, match=r"^batch"):
            memory.add_source("tool")

    assert memory.commit_batch(batch.ops) == 100_000


def huge_values():
    shared = [0]
    for _ in range(40):  # Walking all of it would never end.
        shared = [shared, shared]
    return {"integer": 10**5000, "sublists": shared, "texts": ["x" * 1_000_000] * 1_000_000}


@pytest.mark.parametrize("kind", ["integer", "sublists", "texts"])
def test_a_huge_argument_is_refused_by_name(kind):
    memory, huge = Memory(), huge_values()[kind]
    key = {"namespace": "n", "subject": "s", "predicate": "p"}
    for name in *key, "value", "confidence", "kind", "context", "validity", "metadata", "evidence_ids":
        with pytest.raises(ValidationError, match=name):
            memory.add_claim(**key | {"value": 1, name: huge})
    for name in "valid_at", "context", "as_of":
        with pytest.raises(ValidationError, match=name):
            memory.get(**key | {name: huge})
    for call in memory.op, memory.conflict, memory.retract_claim, memory.evidence, Memory.open:
        with pytest.raises(ValidationError):
            call(huge)
    assert memory.status().ops == 0


def test_a_large_value_of_shared_sublists_is_stored_whole():
    memory, value = Memory(), [[[1, 2]] * 300] * 300
    memory.add_claim("n", "s", "p", value)
    assert memory.get("n", "s", "p").value == value
