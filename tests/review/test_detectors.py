from itertools import combinations
from random import Random

import pytest

from statefuse import Memory, ValidationError, ValidityInterval
from statefuse.review import capacity, dependency_cycles, double_booking


def during(start, end):
    return {"validity": ValidityInterval(f"{2000 + start}-01-01", f"{2000 + end}-01-01")}


def found(memory):
    return sorted(
        sorted({c.key.subject for c in each.candidates})
        for each in memory.conflicts(conflict_class="execution")
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_subject_is_double_booked_exactly_when_it_overlaps_another(seed):
    draw, memory, bookings = Random(seed), Memory(conflict_detectors=[double_booking("n", "room")]), {}
    for subject in "abcdefgh":
        bookings[subject] = room, start, end = (
            draw.choice("xy"),
            (at := draw.randrange(12)),
            at + draw.randint(1, 3),
        )
        memory.add_claim("n", subject, "room", room, **during(start, end))
    clashing = [
        (a, b)
        for (a, x), (b, y) in combinations(bookings.items(), 2)
        if x[0] == y[0] and x[1] < y[2] and y[1] < x[2]
    ]
    assert {each for crowd in found(memory) for each in crowd} == {each for pair in clashing for each in pair}


def test_agreement_other_contexts_and_rejected_claims_are_no_double_booking():
    memory = Memory(conflict_detectors=[double_booking("n", "room")])
    for subject, plan in ("a", "first"), ("a", "first"), ("b", "second"):
        memory.add_claim("n", subject, "room", "x", context={"plan": plan})
    assert found(memory) == []
    _, kept = (memory.add_claim("n", "c", "room", room) for room in "xy")
    assert found(memory) == [["a", "c"], ["b", "c"]]
    memory.resolve(memory.conflicts()[0], select=kept)
    assert found(memory) == []


def test_capacity_adds_up_amounts_at_each_time():
    memory = Memory(conflict_detectors=[capacity("n", "van", amount="kg")])
    memory.add_claim("n", "blue", "capacity", "1,000")
    for subject, kg, start in (
        ("piano", 600.1, 0),
        ("desk", 399.9, 0),
        ("sofa", 900, 2),
        ("odd", {"kg": []}, 2),
    ):
        memory.add_claim("n", subject, "kg", kg)
        memory.add_claim("n", subject, "van", "blue", **during(start, start + 2))
    memory.add_claim("n", "lost", "van", {"no": "such van"})
    assert found(memory) == []
    memory.add_claim("n", "lamp", "van", ["blue", "red"], **during(0, 1))
    assert found(memory) == [["blue", "desk", "lamp", "piano"]]
    assert (
        memory.conflicts()[0].reason == '"desk", "lamp", "piano" need more of blue than its capacity of 1000'
    )


def test_a_cycle_needs_all_its_links_at_once():
    memory = Memory(conflict_detectors=[dependency_cycles("n")])
    memory.add_claim("n", "a", "depends_on", ["b", "x"], **during(0, 2))
    memory.add_claim("n", "b", "depends_on", "c")
    memory.add_claim("n", "c", "depends_on", "a", **during(2, 4))
    memory.add_claim("n", "self", "depends_on", "self")
    memory.add_claim("m", "x", "depends_on", "a")
    assert found(memory) == [["self"]]
    assert memory.conflicts()[0].reason == '"self" names itself in depends_on'
    memory.add_claim("n", "x", "depends_on", "a")
    assert found(memory) == [["a", "x"], ["self"]]


def test_a_bad_name_is_refused_at_once():
    with pytest.raises(ValidationError, match="predicate"):
        capacity("n", "")
