import pytest

from statefuse import Memory, ValidationError

HOME, CITY, BASE = ("p", "ana", "home"), ("p", "ana", "city"), ("p", "Ana S", "base")


@pytest.fixture
def memory():
    memory = Memory()
    memory.a, memory.b = memory.add_claim(*HOME, "Porto"), memory.add_claim(*CITY, "Ghent")
    memory.dispute([memory.a, memory.b], reason="one home")
    yield memory
    assert memory.verify().problems == []


def answers(memory, *keys):
    return [(memory.get(*key).status, memory.get(*key).values) for key in keys or (HOME, CITY)]


def test_both_keys_are_conflicted_and_the_conflict_is_listed_once(memory):
    (conflict,) = memory.conflicts()

    assert answers(memory) == [("conflicted", ["Porto"]), ("conflicted", ["Ghent"])]
    assert memory.get(*HOME).conflicts == memory.get(*CITY).conflicts == [conflict]
    assert (conflict.values, conflict.reason, memory.status().conflicts) == (
        ["Porto", "Ghent"],
        "one home",
        1,
    )


def test_a_rejected_claim_stands_nowhere_and_does_not_return_in_silence(memory):
    memory.resolve(memory.conflicts()[0], select=memory.a)
    assert (answers(memory), memory.conflicts()) == ([("resolved", ["Porto"]), ("unknown", [])], [])

    memory.retract_claim(memory.a)
    assert answers(memory) == [("unknown", []), ("conflicted", ["Ghent"])]
    memory.resolve(memory.conflicts()[0], select=memory.b)
    assert (memory.get(*CITY).value, memory.conflicts()) == ("Ghent", [])


def test_a_new_claim_of_the_losing_value_reopens(memory):
    memory.resolve(memory.conflicts()[0], select=memory.a)
    memory.add_claim(*CITY, "Ghent")

    assert [each.status for each in memory.conflicts()] == ["reopened"]


def test_opposite_decisions_are_contested_and_one_call_settles_them(memory):
    other = Memory()
    other.sync(memory)
    memory.resolve(memory.conflicts()[0], select=memory.a)
    other.resolve(other.conflicts()[0], select=memory.b)
    memory.sync(other)
    assert [each.status for each in memory.conflicts()] == ["contested"]
    assert answers(memory) == [("conflicted", ["Porto"]), ("conflicted", ["Ghent"])]

    memory.resolve(memory.conflicts()[0], select=memory.b)
    assert answers(memory) == [("unknown", []), ("resolved", ["Ghent"])]


def test_a_win_lapses_when_the_winner_loses_another_dispute(memory):
    memory.resolve(memory.conflicts()[0], select=memory.a)
    third = memory.add_claim(*BASE, "Oslo")
    memory.dispute([memory.a, third])
    assert len(memory.conflicts(namespace="p", subject="Ana S")) == 1
    memory.resolve(memory.conflicts()[0], select=third)

    assert answers(memory, HOME, CITY, BASE) == [
        ("unknown", []),
        ("conflicted", ["Ghent"]),
        ("resolved", ["Oslo"]),
    ]
    assert len(memory.conflicts()) == 1


def test_a_merge_or_preserving_settles_it(memory):
    memory.resolve(memory.conflicts()[0], outcome="preserve")
    assert answers(memory) == [("resolved", ["Porto"]), ("resolved", ["Ghent"])]

    memory.resolve(memory.conflicts(status="resolved")[0], value="Lisbon")
    assert (answers(memory), memory.conflicts()) == ([("resolved", ["Lisbon"]), ("unknown", [])], [])


def test_the_same_dispute_from_two_replicas_is_one_conflict(memory):
    other = Memory()
    other.commit_batch(list(memory.ops())[:2])
    other.dispute([memory.b, memory.a])
    memory.resolve(memory.conflicts()[0], select=memory.a)
    memory.sync(other)

    assert [each.status for each in other.materialize().conflicts] == ["resolved"]


def test_rollback_takes_a_dispute_away_and_brings_it_back_decided(memory):
    memory.resolve(memory.conflicts()[0], select=memory.a)
    memory.rollback(2)
    assert answers(memory) == [("agreed", ["Porto"]), ("agreed", ["Ghent"])]

    memory.rollback(4)
    assert answers(memory) == [("resolved", ["Porto"]), ("unknown", [])]


def test_what_cannot_clash_is_refused(memory):
    same, elsewhere = memory.add_claim(*HOME, "Porto"), memory.add_claim("q", "ana", "home", "Oslo")
    for claims in [memory.a], [memory.a, same], [memory.a, elsewhere], [], memory.a:
        with pytest.raises(ValidationError):
            memory.dispute(claims)


def test_a_rejected_copy_stays_out_when_the_claims_that_were_disputed_are_gone(memory):
    memory.add_claim(*CITY, "Ghent")
    memory.resolve(memory.conflicts()[0], select=memory.a)
    memory.retract_claim(memory.b)
    assert answers(memory) == [("resolved", ["Porto"]), ("unknown", [])]

    memory.retract_claim(memory.a)
    assert answers(memory) == [("unknown", []), ("conflicted", ["Ghent"])]


def test_two_decisions_that_keep_one_value_by_different_claims_leave_it_standing(memory):
    same = memory.add_claim(*HOME, "Porto")
    memory.resolve(memory.conflicts()[0], select=memory.a)
    memory.add_claim(*HOME, "Faro")
    memory.resolve(next(each for each in memory.conflicts() if each.reason is None), select=same)

    assert (answers(memory), memory.conflicts()) == ([("resolved", ["Porto"]), ("unknown", [])], [])
