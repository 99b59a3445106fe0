"""Writes that commit together or not at all."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from statefuse import Memory, OpCollisionError, UsageError, ValidationError
from tests.api.kit import KEY, copy_of


class Boom(Exception):
    pass


def values(memory):
    return memory.get(*KEY).values


def in_another_thread(call, *arguments, **options):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(call, *arguments, **options).result(timeout=60)


def drafted(memory, *claimed):
    with memory.batch(commit=False) as draft:
        for value in claimed:
            memory.add_claim(*KEY, value)
    return draft.ops


def test_writes_in_a_batch_see_each_other_and_nobody_else_does_until_it_ends(memory):
    with memory.batch():
        evidence = memory.add_evidence("file://a", source_id=memory.add_source("tool"))
        first = memory.add_claim(*KEY, "red", evidence_ids=[evidence])
        second = memory.update_claim(*KEY, "green")

        assert values(memory) == ["green"]
        assert [op.op_id for op in memory.history(*KEY)] == [first, second]
        assert memory.op(second).record.replaces == [first]
        assert (in_another_thread(values, memory), memory.status().ops) == ([], 0)

    assert (values(copy_of(memory)), memory.status().ops) == (["green"], 4)


@pytest.mark.parametrize("error", [Boom, KeyboardInterrupt])
def test_an_exception_drops_the_whole_batch(memory, error):
    memory.add_claim(*KEY, "red")
    with pytest.raises(error), memory.batch():
        dropped = memory.update_claim(*KEY, "green", idempotency_key="k")
        assert values(memory) == ["green"]
        raise error

    assert (values(memory), memory.status().ops, memory.written("k")) == (["red"], 1, None)
    with pytest.raises(ValidationError):
        memory.retract_claim(dropped)


def test_a_refused_write_that_is_caught_leaves_the_rest_of_the_batch(memory):
    memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    with memory.batch():
        memory.add_claim(*KEY, "blue")
        with pytest.raises(ValidationError):  # The merged claim is drafted before this is found out.
            memory.resolve(memory.conflicts()[0], value="pink", context={"region": "eu"})
        memory.add_claim(*KEY, "grey")

    assert values(copy_of(memory)) == ["red", "green", "blue", "grey"]


def test_an_inner_batch_commits_only_with_the_outer_one(memory):
    with pytest.raises(Boom), memory.batch():
        with memory.batch():
            memory.add_claim(*KEY, "red")
        raise Boom

    assert memory.status().ops == 0


def test_an_inner_batch_that_raises_drops_only_its_own_writes(memory):
    with memory.batch():
        memory.add_claim(*KEY, "red")
        with pytest.raises(Boom), memory.batch():
            memory.update_claim(*KEY, "green", idempotency_key="k")
            raise Boom
        assert values(memory) == ["red"]
        memory.add_claim(*KEY, "blue", idempotency_key="k")

    assert values(copy_of(memory)) == ["red", "blue"]


def test_nothing_is_stored_from_inside_a_draft_however_they_nest(memory):
    with memory.batch():
        memory.add_claim(*KEY, "red")
        assert len(drafted(memory, "green")) == 1
    with memory.batch(commit=False) as draft, memory.batch():
        memory.add_claim(*KEY, "blue")

    assert (values(memory), len(draft.ops)) == (["red"], 1)


def test_a_batch_does_not_take_in_the_writes_of_other_threads_or_memories(memory):
    other = Memory()
    with pytest.raises(Boom), memory.batch():
        memory.add_claim(*KEY, "red")
        in_another_thread(memory.add_claim, *KEY, "green")
        other.add_claim(*KEY, "blue")
        raise Boom

    assert (values(memory), values(other)) == (["green"], ["blue"])


def test_tasks_on_one_thread_have_their_own_batches(memory):
    async def write(value):
        with memory.batch():
            memory.add_claim(*KEY, value)
            await asyncio.sleep(0)
            if value == "red":
                raise Boom

    async def both():
        await asyncio.gather(write("red"), write("green"), return_exceptions=True)

    asyncio.run(both())
    assert values(memory) == ["green"]


def test_readers_see_whole_batches_while_threads_write(memory):
    def write_and_count(number):
        with memory.batch():
            for part in range(5):
                memory.add_claim(*KEY, [number, part])
        return len(values(memory)), memory.status().claims

    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(write_and_count, range(20)))

    assert {count % 5 for pair in counts for count in pair} == {0}
    assert len(values(copy_of(memory))) == 100


def test_an_update_in_a_batch_does_not_replace_what_was_written_after_it(memory):
    memory.add_claim(*KEY, "old")
    with memory.batch():
        memory.update_claim(*KEY, "red")
        in_another_thread(memory.update_claim, *KEY, "green")

    assert sorted(values(memory)) == ["green", "red"]


def test_a_claim_in_a_batch_has_seen_a_value_retraction_that_came_while_it_was_open(memory):
    with memory.batch():
        memory.add_claim("shop", "wall", "colour", "white")
        retraction = in_another_thread(memory.retract_value, *KEY, "red")
        assert [op.op_id for op in memory.history(*KEY)] == [retraction]
        memory.add_claim(*KEY, "red")

    assert values(memory) == ["red"]


def test_calls_that_could_not_commit_with_a_batch_are_refused_in_it(memory):
    with memory.batch():
        for call, argument in (
            (memory.sync, Memory()),
            (memory.sync_from, Memory()),
            (memory.commit_batch, []),
        ):
            with pytest.raises(UsageError, match="batch"):
                call(argument)


def test_a_draft_is_committed_later_and_only_once(memory):
    ops = drafted(memory, "red", "green")
    assert memory.status().ops == 0

    assert [memory.commit_batch(each) for each in ([], ops[::-1] + ops, iter(ops))] == [0, 2, 0]
    assert values(memory) == ["red", "green"]
    assert set(memory.ops()) == set(ops)


def test_part_of_a_batch_is_refused(memory):
    with pytest.raises(ValidationError):
        memory.commit_batch(drafted(memory, "blue") + drafted(memory, "red", "green")[:1])

    assert (memory.status().ops, memory.quarantine()) == (0, [])


def test_ops_appended_one_by_one_appear_when_their_batch_is_whole(memory):
    first, second = drafted(Memory(), "red", "green")
    memory.store.append(second)
    assert values(memory) == []

    memory.store.append(first)
    assert (values(memory), memory.quarantine()) == (["red", "green"], [])
    assert memory.store.append(first) is False


@pytest.mark.parametrize("part", ["header", "body"])
def test_a_known_id_with_other_content_commits_nothing(memory, part):
    known = memory.op(memory.add_claim(*KEY, "red"))
    (fresh,) = drafted(memory, "green")
    impostor = replace(known, **{part: getattr(fresh, part)})

    with pytest.raises(OpCollisionError):
        memory.commit_batch([fresh, impostor])
    with pytest.raises(OpCollisionError):
        memory.store.append(impostor)
    assert list(memory.ops()) == [known]


def test_damaged_ops_and_other_objects_commit_nothing(memory):
    (good,), (other,) = drafted(memory, "red"), drafted(memory, "green")
    for bad in replace(other, body=other.body + b"x"), replace(other, body=None), other.op_id, None:
        with pytest.raises(ValidationError):
            memory.commit_batch([good, bad])

    assert memory.status().ops == 0
