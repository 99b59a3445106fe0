"""`StateFuseMemory`, as Weaveflow's `Memory`."""

import asyncio
import shutil
from pathlib import Path

import pytest
import weaveflow
from weaveflow import DataType, ShortTermMemory, agent

from statefuse import ConflictError, FormatError, Memory, ValidationError, review
from statefuse.integrations.weaveflow import StateFuseMemory
from statefuse.runs import Runs


def pairs(notes, limit=100):
    return [(each.key, each.value) for each in notes.recent(limit)]


@pytest.fixture
def disputed():
    one, two = Memory(replica_id="one"), Memory(replica_id="two")
    StateFuseMemory(one).remember("city", "Ghent")
    StateFuseMemory(two).remember("city", "Leeds")
    one.sync(two)
    StateFuseMemory(one).remember("tea", "green")
    return one


def test_it_answers_as_weaveflows_own_memory_does():
    ours, theirs = StateFuseMemory(Memory()), ShortTermMemory()
    assert isinstance(ours, weaveflow.Memory)
    keys = ["a", "", "%", "%41", "A", "line\nbreak", "\u00e9", "e\u0301", "a/b", "a", "%"]
    values = [None, False, 0, "", 2**53 + 1, {"k": [1.5]}, [], "x", "y", "again", True]
    for key, value in zip(keys, values, strict=True):
        for notes in ours, theirs:
            notes.remember(key, value)
        assert [ours.recall(each, "none") for each in keys] == [theirs.recall(each, "none") for each in keys]
        assert [ours.recent(n) for n in (1, 3, 99)] == [theirs.recent(n) for n in (1, 3, 99)]
    assert ours.recent(0) == ()


def test_an_agent_remembers_across_a_restart(tmp_path):
    async def count(ctx):
        ctx.memory.remember("visits", visits := ctx.memory.recall("visits", 0) + 1)
        return str(visits)

    for expected in "123":
        with Memory.open(tmp_path / "m.db") as memory:
            define = agent(
                name="c", input=DataType.TEXT, output=DataType.TEXT, memory=StateFuseMemory(memory)
            )
            assert asyncio.run(define(count).run("hi")).value == expected


def test_keys_are_ordinary_claims_of_one_subject():
    memory = Memory()
    memory.add_claim("project", "launch", "deadline", ["2026-04-10"])
    notes = StateFuseMemory(memory, namespace="project", subject="launch")
    StateFuseMemory(memory, namespace="project", subject="launch-2").remember("owner", "sales")
    notes.remember("owner", "marketing")
    notes.recall("deadline").append("changed by the caller")
    assert pairs(notes) == [("deadline", ["2026-04-10"]), ("owner", "marketing")]
    memory.retract_claim(memory.get("project", "launch", "owner").claims[0].claim_id)
    assert (notes.recall("owner"), len(pairs(notes))) == (None, 1)


def test_recent_is_in_the_same_order_on_every_replica():
    replicas = [Memory(replica_id=name) for name in "abc"]
    for turn in range(12):
        StateFuseMemory(replicas[turn % 3]).remember(f"key {turn % 8}", turn % 10)
    for each in replicas:
        for other in replicas[::-1]:
            if other is not each:
                each.sync_from(other)
    assert len({tuple(op.id for op in each.ops()) for each in replicas}) == 3
    first, *others = (pairs(StateFuseMemory(each, on_conflict="mark")) for each in replicas)
    assert others == [first, first] and len(first) == 8


def test_a_dispute_raises_by_default_until_it_is_resolved(disputed):
    notes = StateFuseMemory(disputed)
    for read in lambda: notes.recall("city", "default"), lambda: notes.recent(2):
        with pytest.raises(ConflictError, match="weaveflow/memory/city is in dispute"):
            read()
    assert pairs(notes, 1) == [("tea", "green")]
    notes.remember("city", "Bruges")
    assert sorted(disputed.get("weaveflow", "memory", "city").values) == ["Bruges", "Leeds"]
    disputed.resolve(disputed.conflicts()[0], value="Leeds")
    assert notes.recall("city") == "Leeds"


def test_a_dispute_can_be_marked_or_given_to_a_resolver(disputed):
    marking = StateFuseMemory(disputed, on_conflict="mark")
    mark = marking.recall("city")
    assert mark["statefuse_disputed"] and {each["value"] for each in mark["candidates"]} == {"Ghent", "Leeds"}
    with pytest.raises(ConflictError):
        marking.remember("city", mark)
    assert StateFuseMemory(disputed, on_conflict="latest").recall("city") == mark["candidates"][-1]["value"]
    assert len(disputed.conflicts()) == 1


@pytest.mark.parametrize("value", [object(), b"x", {1}, float("nan"), {1: 2}, 2**64, [print]])
def test_a_value_that_is_not_json_is_refused(value):
    notes = StateFuseMemory(memory := Memory())
    with pytest.raises(ValidationError, match=r"^value: has "):
        notes.remember("key", value)
    assert list(memory.ops()) == []


def test_bad_arguments_are_named():
    notes = StateFuseMemory(Memory())
    calls = [
        ("key", lambda: notes.remember(7, 1)),
        ("key", lambda: notes.recall("k" * 801)),
        ("limit", lambda: notes.recent(-1)),
        ("subject", lambda: StateFuseMemory(Memory(), subject="")),
        ("on_conflict", lambda: StateFuseMemory(Memory(), on_conflict="guess")),
        ("memory", lambda: StateFuseMemory("m.db")),
    ]
    for field, call in calls:
        with pytest.raises(ValidationError, match=f"^{field}: "):
            call()


def test_a_newer_layout_is_refused_for_its_key_only():
    notes = StateFuseMemory(memory := Memory())
    memory.add_claim("weaveflow", "memory", "new", 1, metadata={"weaveflow_layout": 2})
    memory.add_claim("weaveflow", "memory", "odd", 2, metadata={"weaveflow_layout": {"a": []}})
    with pytest.raises(FormatError, match="layout 2; upgrade"):
        notes.recall("new")
    assert pairs(notes, 1) == [("odd", 2)]


def test_a_store_in_layout_1_opens(tmp_path):
    with Memory.open(shutil.copy(Path(__file__).with_name("layout-1.jsonl"), tmp_path)) as memory:
        assert pairs(StateFuseMemory(memory)) == [("tea\nprice", 4)]
        (run,) = Runs(memory).streams()
        assert Runs(memory).usage().by_tool["pricer"].calls == 1
        (answer,) = memory.get("weaveflow-runs", run.thread, "output").claims
        assert (answer.value, len(review.why(memory, answer.claim_id).claim_ids)) == ("12", 3)
