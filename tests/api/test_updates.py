"""What an update leaves of the claims that it replaces: their labels, and their other times."""

import random

import pytest

from statefuse import ConflictError, Memory, OpCollisionError, ValidityInterval
from statefuse.integrations._keyed import KeyedMemory, Put
from statefuse.policy import add_labels, labels

KEY = "n", "ana", "city"
MARCH, JUNE, JULY = "2020-03-01", "2020-06-01", "2020-07-01"


def move(memory, city="Ghent", start=JUNE, end=None, **options):
    return memory.update_claim(*KEY, city, validity=ValidityInterval(start, end), **options)


def cities(memory):
    return [memory.get(*KEY, valid_at=time).values for time in (MARCH, JUNE, JULY)]


def reviewed(memory):
    claim = memory.add_claim(*KEY, "Porto", labels=["pii"], evidence_ids=[memory.add_evidence("m://1")])
    add_labels(memory, [claim], ["legal"], actor_id="lead")
    return claim


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda memory, _: memory.update_claim(*KEY, "Ghent"),
        lambda memory, claim: memory.update_claim(*KEY, "Ghent", replaces=[claim]),
        lambda memory, _: move(memory),
        lambda memory, _: KeyedMemory(memory, "n", "mark").write([Put("ana", "city", "Ghent")])[0],
    ],
    ids=["default", "named", "dated", "adapter"],
)
def test_an_update_carries_over_written_and_reviewed_labels(overwrite):
    memory = Memory()
    assert labels(memory, overwrite(memory, reviewed(memory))) == ["legal", "pii"]


@pytest.mark.parametrize("is_named", [False, True])
def test_a_dated_update_ends_the_old_value_and_leaves_it_the_answer_before(is_named):
    old = reviewed(memory := Memory())
    move(memory, replaces=[old] if is_named else None)
    assert cities(memory) == [["Porto"], ["Ghent"], ["Ghent"]] and not memory.conflicts()
    (before,) = memory.get(*KEY, valid_at=MARCH).claims
    assert labels(memory, before.claim_id) == ["legal", "pii"]
    assert before.evidence_ids == memory.op(old).record.evidence_ids
    move(memory, "Oslo", JULY)
    assert cities(memory) == [["Porto"], ["Ghent"], ["Oslo"]] and not memory.conflicts()


def test_the_old_value_returns_after_a_bounded_update():
    reviewed(memory := Memory())
    move(memory, end=JULY)
    assert cities(memory) == [["Porto"], ["Ghent"], ["Porto"]] and not memory.conflicts()


@pytest.mark.parametrize("seed", range(10))
def test_dated_updates_on_a_peer_read_like_a_calendar_written_over(seed):
    draw, memory, peer = random.Random(seed), Memory(), Memory()
    memory.add_claim(*KEY, 0)
    days = [f"2020-01-{day:02}" for day in range(1, 21)]
    calendar = [0] * len(days)
    for value in range(1, 8):
        start = end = draw.randrange(len(days) - 1)
        while end < len(days) - 1 and calendar[end] == calendar[start]:
            end += 1
        end = draw.randint(start + 1, end)
        move(memory, value, days[start], days[end])
        calendar[start:end] = [value] * (end - start)
        peer.sync(memory)
    assert [peer.get(*KEY, valid_at=day).value for day in days] == calendar


def test_naming_a_claim_of_the_same_value_corrects_its_dates():
    memory = Memory()
    move(memory, start=JULY, replaces=[move(memory)])
    assert cities(memory) == [[], [], ["Ghent"]]


def test_a_retry_of_a_dated_update_writes_nothing():
    reviewed(memory := Memory())
    first = move(memory, idempotency_key="k")
    memory.compact()
    count = memory.status().ops
    assert move(memory, idempotency_key="k") == first and memory.status().ops == count
    with pytest.raises(OpCollisionError):
        move(memory, idempotency_key="k", labels=["other"])


def test_a_dated_update_neither_decides_a_dispute_nor_reopens_one():
    memory = Memory()
    porto, _ = (memory.add_claim(*KEY, city) for city in ("Porto", "Lisbon"))
    with pytest.raises(ConflictError):
        move(memory)
    memory.resolve(memory.conflicts()[0], select=porto)
    move(memory, end=JULY)
    assert cities(memory) == [["Porto"], ["Ghent"], ["Porto"]] and not memory.conflicts()


def test_a_dated_update_keeps_a_value_that_came_back_after_its_retraction():
    (memory := Memory()).retract_value(*KEY, "Porto")
    memory.add_claim(*KEY, "Porto")
    move(memory)
    assert cities(memory)[0] == ["Porto"]


def test_a_rollback_makes_a_shortened_claim_whole():
    reviewed(memory := Memory())
    before = memory.status().ops
    move(memory)
    memory.rollback(before)
    assert cities(memory) == [["Porto"]] * 3


def test_erasing_a_claim_erases_what_an_update_left_of_it():
    old = reviewed(memory := Memory())
    move(memory, end=JULY)
    memory.erase(claim_ids=[old])
    assert "Porto" not in str([op.record for op in memory.ops()]) and cities(memory)[1] == ["Ghent"]
