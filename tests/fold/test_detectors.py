"""Conflicts that an application's own functions find."""

import pytest

from statefuse import DetectorError, Memory, ValidationError, make_conflict
from tests.fold.kit import KEY, claim_all, ids, read, statuses, the_conflict

FLIGHT, HOTEL = ("trip", "flight", "cost"), ("trip", "hotel", "cost")


def over_budget(state):
    costs = [
        c for key, claims in state.active_claims_by_key.items() if key.predicate == "cost" for c in claims
    ]
    if sum(claim.value for claim in costs) > 100:
        yield make_conflict(costs, subclass="budget", reason="over 100")


@pytest.fixture
def memory():
    memory = Memory(conflict_detectors=[over_budget])
    memory.add_claim(*FLIGHT, 70)
    memory.add_claim(*HOTEL, 60)
    return memory


def test_a_detected_conflict_spans_keys_and_changes_no_answer(memory):
    (conflict,) = memory.conflicts()

    assert (conflict.key, conflict.values, conflict.status) == (FLIGHT, [70, 60], "open")
    assert (conflict.conflict_class, conflict.conflict_subclass) == ("execution", "budget")
    assert conflict.reason == "over 100"
    assert memory.status().conflicts == 1
    assert memory.conflict(conflict.conflict_id) == conflict
    assert read(memory, HOTEL) == ("agreed", [60])


def test_detected_conflicts_come_after_the_others_and_obey_filters(memory):
    claim_all(memory, "red", "green", key=("zoo", "door", "colour"))
    clash, detected = memory.conflicts()

    assert (clash.conflict_class, detected.conflict_class) == ("epistemic", "execution")
    assert memory.conflicts(conflict_class="execution") == memory.conflicts(subject="hotel") == [detected]
    assert memory.conflicts(offset=1) == [detected]
    assert memory.conflicts(limit=1) == memory.conflicts(namespace="zoo") == [clash]


def test_a_detected_conflict_goes_with_its_cause(memory):
    memory.update_claim(*HOTEL, 30)

    assert memory.conflicts() == []


def test_resolving_one_records_the_decision_and_rejects_no_claim(memory):
    flight, hotel = ids(the_conflict(memory).candidates)
    taxi = memory.add_claim("trip", "taxi", "needed", True)
    memory.add_derivation("to the hotel", [hotel], [taxi])
    memory.resolve(the_conflict(memory), select=flight, reason="fly anyway")

    (resolution,) = the_conflict(memory).resolutions
    assert statuses(memory) == ["resolved"]
    assert (resolution.kept, resolution.rejected, resolution.reason) == ([flight], [], "fly anyway")
    assert read(memory, HOTEL) == ("agreed", [60])
    assert memory.get("trip", "taxi", "needed").unsupported == []


def test_each_outcome_gives_a_detected_conflict_its_status(memory):
    for outcome, status in ("abstain", "deferred"), ("preserve", "resolved"), ("reopen", "reopened"):
        memory.resolve(the_conflict(memory), outcome=outcome)
        assert statuses(memory) == [status]

    assert read(memory, HOTEL) == ("agreed", [60])


def test_different_decisions_made_apart_contest_it(memory):
    peer = Memory(conflict_detectors=[over_budget])
    (conflict,) = peer.sync_from(memory).new_conflicts
    memory.resolve(conflict, select=conflict.candidates[0])
    peer.resolve(conflict, select=conflict.candidates[1])
    peer.sync(memory)

    assert statuses(memory) == statuses(peer) == ["contested"]


def test_new_candidates_make_a_new_open_conflict(memory):
    memory.resolve(the_conflict(memory), outcome="preserve")
    memory.add_claim("trip", "taxi", "cost", 5)

    assert statuses(memory) == ["open"]


def test_it_cannot_be_merged(memory):
    with pytest.raises(ValidationError, match=r"^value"):
        memory.resolve(the_conflict(memory), value=100)


def test_its_resolution_does_not_settle_a_clash_between_the_same_claims():
    memory = Memory(conflict_detectors=[over_budget])
    first, _ = claim_all(memory, 70, 60, key=FLIGHT)
    memory.resolve(memory.conflicts(conflict_class="execution")[0], select=first)

    assert statuses(memory) == ["open", "resolved"]
    assert read(memory, FLIGHT) == ("conflicted", [70, 60])


def test_a_detector_sees_the_full_state_after_a_checkpoint(tmp_path):
    with Memory.open(tmp_path / "a.db") as writer, writer.batch():
        for number in range(101):
            writer.add_claim("trip", f"coffee-{number}", "cost", 1)

    with Memory.open(tmp_path / "a.db", conflict_detectors=[over_budget]) as memory:
        assert len(the_conflict(memory).candidates) == 101


@pytest.mark.parametrize("detector", [lambda state: 1 / 0, lambda state: ["trouble"]])
def test_a_broken_detector_fails_the_listing_but_not_reads_writes_or_sync(memory, detector):
    broken = Memory(conflict_detectors=[detector])
    broken.add_claim(*KEY, "red")

    assert broken.sync_from(memory).applied == 2
    assert read(broken) == ("agreed", ["red"])
    with pytest.raises(DetectorError):
        broken.conflicts()
