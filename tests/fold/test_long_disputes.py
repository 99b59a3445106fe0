"""A key that is disputed and decided again and again does not grow."""

import pytest

from statefuse import Memory, SigningKey
from statefuse.reads import record_contact
from statefuse.session import session_of, with_session
from statefuse.sync import Access

KEY = "n", "s", "p"


def dispute(memory, rounds, reviewer=None, first=0):
    for number in range(first, first + rounds):
        memory.add_claim(*KEY, number)
        (conflict,) = memory.conflicts()
        winner = next(claim for claim in conflict.candidates if claim.value == "right")
        (reviewer or memory).resolve(conflict, select=winner)
        assert (memory.get(*KEY).status, memory.get(*KEY).value) == ("resolved", "right")


def values(memory):
    return [claim.value for claim in memory.get(*KEY).claims]


@pytest.fixture
def agent():
    (memory := Memory(replica_id="agent")).add_claim(*KEY, "right")
    return memory


def test_each_round_writes_as_much_and_leaves_as_many_candidates(agent):
    sizes = []
    for first in 0, 10, 20:
        before = len(list(agent.ops()))
        dispute(agent, 10, first=first)
        sizes.append(sum(len(op.header) + len(op.body) for op in list(agent.ops())[before:]))
    assert sizes[1] == sizes[2] and values(agent) == ["right", 26, 27, 28, 29]


def test_a_rollback_brings_retired_claims_back_as_rejected(agent):
    dispute(agent, 4)
    point = agent.store.head().position
    dispute(agent, 6, first=4)
    agent.rollback(point)
    assert (values(agent), agent.get(*KEY).value) == (["right", 0, 1, 2, 3], "right")


def test_reopening_offers_the_latest_rivals(agent):
    dispute(agent, 8)
    agent.resolve(agent.get(*KEY).conflicts[0], outcome="reopen")
    assert agent.conflicts()[0].values == ["right", 4, 5, 6, 7]


def test_a_rival_that_stands_elsewhere_stays(agent):
    agent.add_claim("n", "t", "p", "anywhere")
    winner = agent.add_claim("n", "t", "p", "right", context={"region": "eu"})
    for number in range(8):
        agent.add_claim("n", "t", "p", number, context={"region": "eu"})
        agent.resolve(agent.conflicts()[0], select=winner)
    assert agent.get("n", "t", "p", context={"region": "us"}).value == "anywhere"
    assert len(agent.get("n", "t", "p").claims) == 6


def test_a_peer_that_chose_a_retired_claim_is_not_overruled_in_silence(agent):
    dispute(agent, 1)
    (peer := Memory()).sync(agent)
    conflict = peer.get(*KEY).conflicts[0]
    peer.resolve(conflict, select=conflict.candidates[1])
    dispute(agent, 6, first=1)
    agent.sync(peer)
    assert agent.get(*KEY).status == "conflicted"


@pytest.mark.parametrize("limit", ["token", "key", "hub"])
def test_a_reviewer_who_may_not_write_writes_only_resolutions(agent, limit):
    if limit == "token":
        access = Access("t", "reviewer", None, frozenset({"read", "resolve"}), False)
        reviewer = with_session(agent, session_of(agent).acting(access))
    elif limit == "key":
        reviewer = Memory(agent.store, replica_id="reviewer", signing_key=SigningKey.generate())
    else:
        record_contact(agent.store, "hub", "https://hub.example", error="not yet")
        reviewer = Memory(agent.store, replica_id="reviewer")
    dispute(agent, 7, reviewer)
    assert {op.kind for op in agent.ops() if op.replica_id == "reviewer"} == {"resolution"}
