"""The five outcomes, and the five statuses that they lead to."""

import pytest

from statefuse import ConflictError, Memory, ValidationError, ValidityInterval
from tests.fold.kit import (
    EU,
    KEY,
    US,
    claim_all,
    erase,
    ids,
    in_year,
    read,
    replicas,
    restore,
    statuses,
    the_conflict,
)


def settle(memory, **decision):
    return memory.resolve(the_conflict(memory), **decision)


def red_beats_green(memory):
    red, green = claim_all(memory, "red", "green")
    settle(memory, select=red)
    return red, green


def decided_apart():
    a, b = replicas()
    red, green = claim_all(a, "red", "green")
    a.sync(b)
    settle(a, select=red)
    settle(b, select=green)
    a.sync(b)
    return a, b, red, green


def test_a_selection_gives_the_answer_and_keeps_the_loser_in_sight(memory):
    claims = red_beats_green(memory)

    answer = memory.get(*KEY)
    assert (answer.status, answer.value, ids(answer.claims)) == ("resolved", "red", list(claims))
    assert answer.conflicts == [the_conflict(memory)]
    assert memory.conflicts() == []


@pytest.mark.parametrize(
    ("outcome", "kept", "rejected"),
    [("select", [2, 0], [1]), ("preserve", [0, 1, 2], []), ("abstain", [], []), ("reopen", [], [])],
)
def test_a_resolution_records_what_it_keeps_and_rejects(memory, outcome, kept, rejected):
    claims = claim_all(memory, "red", "green", "red")
    select = claims[2] if outcome == "select" else None
    settle(memory, outcome=outcome, select=select, reason="checked", actor_id="lead")

    (record,) = the_conflict(memory).resolutions
    assert (record.outcome, record.reason, record.actor_id) == (outcome, "checked", "lead")
    assert record.candidate_ids == claims
    assert (record.kept, record.rejected) == ([claims[i] for i in kept], [claims[i] for i in rejected])


def test_opposite_decisions_are_contested_until_someone_who_saw_both_decides():
    a, b, _, green = decided_apart()
    assert statuses(a) == statuses(b) == ["contested"]
    assert read(a) == read(b) == ("conflicted", ["red", "green"])

    settle(a, select=green)
    a.sync(b)
    assert read(a) == read(b) == ("resolved", ["green"])


def test_equal_decisions_made_apart_agree():
    a, b = replicas()
    first, _, second = claim_all(a, "red", "green", "red")
    a.sync(b)
    settle(a, select=first)
    settle(b, select=second)
    a.sync(b)

    assert read(a) == ("resolved", ["red"])


def test_a_decision_from_the_far_future_yields_to_one_that_saw_it():
    a, b = Memory(replica_id="a", clock=in_year(2099)), Memory(replica_id="b", clock=in_year(2026))
    _, green = red_beats_green(a)
    b.sync(a)
    override = settle(b, select=green)
    b.sync(a)

    assert read(a) == read(b) == ("resolved", ["green"])
    assert b.op(override).recorded_at.year == 2026


def test_agreeing_with_the_winner_changes_nothing_and_a_new_rival_reopens(memory):
    red_beats_green(memory)
    memory.add_claim(*KEY, "red")
    assert (statuses(memory), read(memory)) == (["resolved"], ("resolved", ["red"]))

    memory.add_claim(*KEY, "blue")
    assert (statuses(memory), read(memory)) == (["reopened"], ("conflicted", ["red", "blue"]))


def test_the_losing_value_claimed_afresh_is_a_new_rival(memory):
    red_beats_green(memory)
    memory.add_claim(*KEY, "green")

    assert statuses(memory) == ["reopened"]


def test_a_decision_says_nothing_about_a_claim_that_its_caller_had_not_read(memory):
    red, _ = claim_all(memory, "red", "green")
    stale = the_conflict(memory)
    memory.add_claim(*KEY, "blue")
    memory.resolve(stale, select=red)

    assert read(memory) == ("conflicted", ["red", "blue"])


def test_two_decisions_on_one_reading_contest_each_other_on_one_replica(memory):
    red, green = claim_all(memory, "red", "green")
    conflict = the_conflict(memory)
    memory.resolve(conflict, select=red)
    memory.resolve(conflict, select=green)

    assert statuses(memory) == ["contested"]


@pytest.mark.parametrize("remove", [Memory.retract_claim, erase])
def test_the_loser_is_not_the_answer_when_the_winner_goes_even_after_an_abstention(memory, remove):
    red, green = red_beats_green(memory)
    remove(memory, red)
    assert (statuses(memory), read(memory)) == (["reopened"], ("conflicted", ["green"]))

    settle(memory, outcome="abstain")
    assert (statuses(memory), read(memory)) == (["deferred"], ("conflicted", ["green"]))

    settle(memory, select=green)
    assert (statuses(memory), read(memory)) == ([], ("agreed", ["green"]))


def test_erasing_the_loser_leaves_the_winner(memory):
    _, green = red_beats_green(memory)
    erase(memory, green)

    assert read(memory) == ("agreed", ["red"])


def test_a_decision_outlives_the_erasure_of_one_loser_though_its_reason_does_not(memory):
    red, green, _ = claim_all(memory, "red", "green", "blue")
    settle(memory, select=red, reason="not green")
    erase(memory, green)

    assert read(memory) == ("resolved", ["red"])
    assert [each.reason for each in the_conflict(memory).resolutions] == [None]


def test_retracting_one_side_of_a_contest_reopens_it():
    a, _, red, green = decided_apart()
    a.retract_claim(red)

    assert statuses(a) == ["reopened"]
    assert ids(the_conflict(a).candidates) == [green]
    assert read(a) == ("conflicted", ["green"])


def test_a_corroborating_claim_that_was_kept_carries_the_decision(memory):
    first, _, _ = claim_all(memory, "red", "green", "red")
    settle(memory, select=first)
    memory.retract_claim(first)

    assert read(memory) == ("resolved", ["red"])


def test_an_update_after_a_decision_replaces_winner_and_loser(memory):
    red_beats_green(memory)
    memory.update_claim(*KEY, "blue")

    assert (statuses(memory), read(memory)) == ([], ("agreed", ["blue"]))


def test_selecting_an_exception_leaves_the_general_claim_elsewhere(memory):
    memory.add_claim(*KEY, "open")
    closed = memory.add_claim(*KEY, "closed", context=EU)
    settle(memory, select=closed)

    assert read(memory, context=EU) == ("resolved", ["closed"])
    assert read(memory, context=US) == ("agreed", ["open"])
    assert read(memory) == ("multiple", ["closed", "open"])
    with pytest.raises(ConflictError):
        _ = memory.get(*KEY).value


def test_conflicts_in_two_contexts_are_resolved_one_by_one(memory):
    eu, _ = claim_all(memory, "red", "green", context=EU)
    _, us = claim_all(memory, "red", "green", context=US)
    memory.resolve(memory.conflicts()[0], select=eu)
    assert statuses(memory) == ["resolved", "open"]
    assert read(memory, context=EU) == ("resolved", ["red"])

    memory.resolve(memory.conflicts()[0], select=us)
    assert statuses(memory) == ["resolved", "resolved"]
    assert read(memory, context=US) == ("resolved", ["green"])


@pytest.mark.parametrize(
    ("scope", "place", "inside", "outside"),
    [
        ({"context": EU}, "context", {"context": EU}, {"context": US}),
        (
            {"validity": ValidityInterval(None, "2020-01-01")},
            "from 2020-01-01",
            {"valid_at": "2019-01-01"},
            {"valid_at": "2020-01-01"},
        ),
    ],
)
def test_a_selection_that_leaves_a_dispute_is_refused_and_a_ranking_settles_it(
    memory, scope, place, inside, outside
):
    general, _ = claim_all(memory, "open", "unsure")
    exception = memory.add_claim(*KEY, "closed", **scope)
    with pytest.raises(ValidationError, match=f"'open' and 'unsure'.*{place}"):
        settle(memory, select=exception)

    settle(memory, select=[exception, general])
    assert read(memory, **inside) == ("resolved", ["closed"])
    assert read(memory, **outside) == ("resolved", ["open"])


@pytest.mark.parametrize(
    ("other", "status"), [("same order", "resolved"), ("reversed", "contested"), ("preserve", "contested")]
)
def test_concurrent_rankings_must_rank_clashing_claims_alike(memory, other, status):
    claims = [memory.add_claim(*KEY, "closed", context=EU), memory.add_claim(*KEY, "open")]
    conflict = the_conflict(memory)
    memory.resolve(conflict, select=claims)
    choices = {"same order": {"select": claims}, "reversed": {"select": claims[::-1]}}
    memory.resolve(conflict, **choices.get(other, {"outcome": "preserve"}))

    assert statuses(memory) == [status]


def test_a_merge_adds_a_claim_with_the_scope_kind_and_labels_of_the_candidates(memory):
    scope = {"context": EU, "validity": ValidityInterval("2020-01-01")}
    memory.add_claim(*KEY, "red", kind="policy", labels=["x"], **scope)
    memory.add_claim(*KEY, "yellow", labels=["y"], **scope)
    settle(memory, value="orange")

    answer = memory.get(*KEY)
    merged = answer.claims[-1]
    assert (answer.status, answer.value, answer.unsupported) == ("resolved", "orange", [])
    assert (merged.context, merged.validity) == (EU, scope["validity"])
    assert (merged.kind, merged.labels) == ("policy", ["x", "y"])


def test_a_merge_of_claims_with_different_scopes_needs_one(memory):
    memory.add_claim(*KEY, "red", context=EU)
    memory.add_claim(*KEY, "yellow", validity=ValidityInterval("2020-01-01"))
    with pytest.raises(ValidationError, match=r"^context"):
        settle(memory, value="orange")
    with pytest.raises(ValidationError, match=r"^validity"):
        settle(memory, value="orange", context={})
    assert memory.status().ops == 2

    settle(memory, value="orange", context={}, validity=ValidityInterval())
    assert read(memory, context=US) == ("resolved", ["orange"])


def test_null_can_be_the_merged_value(memory):
    claim_all(memory, "red", "green")
    settle(memory, value=None)

    assert read(memory) == ("resolved", [None])


@pytest.mark.parametrize(("second", "status"), [("orange", "resolved"), ("amber", "contested")])
def test_concurrent_merges_agree_only_on_one_value(memory, second, status):
    claim_all(memory, "red", "yellow")
    conflict = the_conflict(memory)
    memory.resolve(conflict, value="orange")
    memory.resolve(conflict, value=second)

    assert statuses(memory) == [status]


def test_preserved_claims_all_stand_until_a_new_one_clashes(memory):
    claim_all(memory, "red", "green")
    settle(memory, outcome="preserve")
    assert (statuses(memory), read(memory)) == (["resolved"], ("multiple", ["red", "green"]))

    memory.add_claim(*KEY, "red")
    assert statuses(memory) == ["reopened"]


def test_an_abstention_defers_until_a_candidate_comes_that_it_did_not_name(memory):
    claim_all(memory, "red", "green")
    settle(memory, outcome="abstain")
    assert (statuses(memory), read(memory)) == (["deferred"], ("conflicted", ["red", "green"]))

    memory.add_claim(*KEY, "blue")
    assert statuses(memory) == ["reopened"]


def test_an_abstention_replaces_only_abstentions(memory):
    red_beats_green(memory)
    settle(memory, outcome="abstain")
    settle(memory, outcome="abstain")

    assert [each.outcome for each in the_conflict(memory).resolutions] == ["select", "abstain"]
    assert read(memory) == ("resolved", ["red"])


def test_reopening_undoes_a_decision_and_needs_review_even_with_one_value_left(memory):
    _, green = red_beats_green(memory)
    settle(memory, outcome="reopen")
    assert (statuses(memory), read(memory)) == (["reopened"], ("conflicted", ["red", "green"]))

    memory.retract_claim(green)
    assert (statuses(memory), read(memory)) == (["reopened"], ("conflicted", ["red"]))


def test_a_restored_winner_wins_again(memory):
    red, _ = red_beats_green(memory)
    memory.retract_claim(red)
    restore(memory, red)

    assert read(memory) == ("resolved", ["red"])


def test_a_restored_loser_is_still_rejected(memory):
    _, green = red_beats_green(memory)
    memory.retract_claim(green)
    restore(memory, green)

    assert read(memory) == ("resolved", ["red"])


def test_a_winner_restored_twice_over_wins_again(memory):
    red, _ = red_beats_green(memory)
    for _ in range(2):
        memory.retract_claim(red)
        red = restore(memory, red)

    assert read(memory) == ("resolved", ["red"])
