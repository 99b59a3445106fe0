"""Undo rests on the log, and brings back the state before."""

import pytest

from statefuse import Memory
from statefuse.server import issue_token
from tests.console.kit import API, statuses
from tests.server.kit import ALL, ROOT, problem


def decide(hub, subject, token=ROOT, **verdict):
    (conflict,) = hub.memory.conflicts(subject=subject, status=["open", "reopened", "deferred", "resolved"])
    version = hub.get(API + "case", conflict_id=conflict.conflict_id).json()["version"]
    if "select" in verdict:
        verdict["select"] = [next(c.claim_id for c in conflict.candidates if c.value == verdict["select"])]
    reply = hub.post(API + "decide", token, conflict_id=conflict.conflict_id, version=version, **verdict)
    return reply.raise_for_status().json()


def undo_last(hub, token=ROOT):
    return (
        hub.post(API + "undo", token, **hub.get(API + "last", token).json()["undo"]).raise_for_status().json()
    )


def state(memory):
    answers = (memory.get("n", subject, "p") for subject in "abcde")
    return [
        (
            a.status,
            a.values,
            [(c.status, [(r.outcome, r.actor_id, r.reason) for r in c.resolutions]) for c in a.conflicts],
        )
        for a in answers
    ]


def test_each_undo_brings_back_the_state_before_also_of_a_changed_or_reopened_decision(serve, memory):
    hub, before = serve(memory), []
    for subject, verdict in [
        ("a", {"outcome": "abstain"}),
        ("a", {"select": "red", "reason": "seen"}),
        ("b", {"outcome": "preserve"}),
        ("a", {"select": "green"}),
        ("a", {"typed": "blue"}),
        ("a", {"outcome": "reopen"}),
        ("a", {"typed": "pink"}),
    ]:
        before.append(state(memory))
        decide(hub, subject, **verdict)
    while before:
        undo_last(hub)
        assert state(memory) == before.pop()
    assert hub.get(API + "last").json()["undo"] is None
    (peer := Memory()).sync_from(memory)
    assert state(peer) == state(memory) and memory.verify().ok


def test_a_colleagues_decision_comes_back_as_theirs_and_is_not_mine_to_undo_next(serve, memory):
    hub, (mine, theirs) = (
        serve(memory),
        (issue_token(memory, name, rights=ALL).token for name in ("me", "them")),
    )
    decide(hub, "a", theirs, select="red")
    before = state(memory)
    decide(hub, "a", mine, select="green")
    undo_last(hub, mine)
    assert state(memory) == before and hub.get(API + "last", mine).json()["undo"] is None
    undo_last(hub, theirs)
    assert statuses(memory)["a"] == "open"


@pytest.mark.parametrize("since", ["undone", "changed"])
def test_a_decision_that_no_longer_stands_is_refused_and_nothing_else_is_undone(serve, memory, since):
    hub = serve(memory)
    decide(hub, "a", select="red")
    made = decide(hub, "b", select="red")
    undo_last(hub) if since == "undone" else memory.resolve(
        memory.get("n", "b", "p").conflicts[0], outcome="preserve"
    )
    before = state(memory)
    assert problem(hub.post(API + "undo", **made)) == (409, "changed") and state(memory) == before


def test_what_was_put_off_stays_put_off_through_a_bulk_run_and_its_undo(serve, memory):
    hub, bulk = serve(memory), {"resolver": "majority", "min_confidence": 0}
    decide(hub, "a", outcome="abstain")
    before = statuses(memory)
    hub.post(API + "accept", **bulk, preview=hub.get(API + "preview", **bulk).json()["preview"])
    assert statuses(memory) == {"a": "deferred"} | dict.fromkeys("bcde", "resolved")
    assert undo_last(hub) == {"undone": 4} and statuses(memory) == before


def test_an_alias_that_a_dismissal_replaced_comes_back(serve, memory):
    memory.alias("n", subject="a", to="b")
    memory.unalias("n", subject="a")
    hub = serve(memory)
    undo_last(hub)
    assert [(each.name, each.to) for each in memory.aliases("n")] == [("a", "b")]
    undo_last(hub)
    assert memory.aliases("n") == []
