"""Applying suggestions, and taking them back."""

import pytest

from statefuse import Memory, ValidationError
from statefuse.review import apply_suggestions, suggest, undo
from tests.review.votes import Voting


@pytest.fixture
def memory():
    memory = Voting(replica_id="a")
    memory.vote("clear", v=1, w=1, x=1, y=1, z=2)
    memory.vote("close", x=1, y=1, z=2)
    return memory


def statuses(memory):
    return [conflict.status for conflict in memory.materialize().conflicts]


def test_resolutions_name_their_resolver_and_reach_peers(memory):
    report = apply_suggestions(memory, suggest(memory, "majority"), min_confidence=0.6)
    assert (report.applied, report.below_threshold, report.skipped) == (1, 1, [])
    (peer := Memory()).sync_from(memory)
    assert statuses(peer) == ["resolved", "open"]
    resolution = peer.op(report.resolution_ids[0]).record
    assert (resolution.actor_id, resolution.reason) == ("resolver:majority", "given by 4 of 5 sources")
    assert resolution.metadata == {"resolver": "majority", "confidence": 4 / 6, "run": report.run_id}


def test_a_dry_run_counts_and_writes_nothing(memory):
    report = apply_suggestions(memory, suggest(memory, "majority"), dry_run=True)
    assert (report.applied, report.resolution_ids, report.run_id) == (2, [], None)
    assert statuses(memory) == ["open", "open"]


def test_a_conflict_that_changed_is_skipped_and_so_is_a_second_go(memory):
    suggestions = suggest(memory, "majority")
    memory.vote("clear", u=3)
    report = apply_suggestions(memory, suggestions + suggestions[1:])
    assert report.applied == 1
    assert [(each.key.subject, each.reason.split()[1]) for each in report.skipped] == [
        ("clear", "candidates"),
        ("close", "earlier"),
    ]
    assert "now resolved" in apply_suggestions(memory, suggestions[1:]).skipped[0].reason


def test_a_run_that_is_interrupted_writes_nothing(memory):
    with pytest.raises(ZeroDivisionError):
        apply_suggestions(memory, suggest(memory, "majority"), progress=lambda done, _: 1 / (2 - done))
    assert statuses(memory) == ["open", "open"]


def test_undo_takes_back_one_run_or_one_resolver(memory):
    first, _ = (apply_suggestions(memory, [each]) for each in suggest(memory, "majority"))
    assert undo(memory, first.run_id, dry_run=True).applied == 1
    assert undo(memory, resolver="latest").applied == undo(memory, first.run_id, namespace="m").applied == 0
    assert statuses(memory) == ["resolved", "resolved"]
    assert [undo(memory, first.run_id).applied for _ in range(2)] == [1, 0]
    assert statuses(memory) == ["reopened", "resolved"]
    assert undo(memory, resolver="majority").applied == 1
    assert apply_suggestions(memory, suggest(memory, "majority")).applied == 2


def test_undo_leaves_a_persons_decision_on_the_same_conflict(memory):
    (peer := Memory()).sync_from(memory)
    peer.resolve(conflict := peer.conflicts()[0], select=conflict.candidates[-1])
    report = apply_suggestions(memory, suggest(memory, "majority"))
    memory.sync_from(peer)
    assert statuses(memory) == ["contested", "resolved"]
    undo(memory, report.run_id)
    assert memory.get("n", "clear", "p").value == 2


def test_bad_arguments_name_themselves(memory):
    for field, call in [
        ("min_confidence", lambda: apply_suggestions(memory, [], min_confidence=90)),
        ("min_confidence", lambda: apply_suggestions(memory, [], min_confidence=float("nan"))),
        ("suggestions", lambda: apply_suggestions(memory, memory.conflicts())),
        ("undo", lambda: undo(memory)),
    ]:
        with pytest.raises(ValidationError) as raised:
            call()
        assert raised.value.field == field
