import pytest

from statefuse import Memory, ValidationError
from statefuse.policy import add_labels, labels, remove_labels, suggest_labels
from statefuse.recall import Recall
from tests.policy.kit import POLICY, TOKEN
from tests.recall.kit import said


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("write to a.b+c@example.org.", ["email"]),
        ({"tel": ["+351 912 345 678"]}, ["phone_number"]),
        ("(415) 555-0100", ["phone_number"]),
        ("4242 4242 4242 4242", ["card_number"]),
        (4242424242424242, ["card_number"]),
        (f"use {TOKEN}", ["api_token"]),
        *((before + TOKEN, ["api_token"]) for before in ("line\\n", "?q=token%3D", "KEY_")),
        ("postgresql://me:pw@db.example.org/x", ["api_token"]),
        ("4242 4242 4242 4243", []),
        ("2026-04-10 10:30, 192.168.100.200, ISBN 978-0-306-40615-7, sk-learn-is-a-library-for-this", []),
    ],
)
def test_detectors_suggest_and_write_nothing(value, expected):
    (memory := Memory()).add_claim("n", "s", "p", value)
    assert [each.detector for each in suggest_labels(memory)] == expected and memory.status().ops == 1


def test_a_reviewer_promotes_under_their_name_for_every_peer_and_can_take_it_back():
    memory, peer = Memory(), Memory()
    claim = said(memory, "desk", "mail", "a@example.org", "Mail a@example.org.")
    peer.sync_from(memory, namespaces=["n"])

    def shown():
        peer.sync_from(memory, namespaces=["n"])
        return "example.org" in Recall(peer, policy=POLICY, caller="bot").context("desk", namespace="n").text

    ids = [each.op_id for each in suggest_labels(memory)]
    assert len(ids) == 2 and shown()
    assert [add_labels(memory, ids, ["pii"], actor_id="lead") for _ in "12"] == [2, 0]
    assert not shown() and suggest_labels(peer) == [] and labels(peer, claim) == ["pii"]
    assert peer.history("n", "desk", "mail")[-1].record.actor_id == "lead"
    assert remove_labels(memory, ids, ["pii"], actor_id="lead") == 2 and shown()


def test_a_label_that_a_claim_was_written_with_stays():
    claim = (memory := Memory()).add_claim("n", "s", "p", 1, labels=["pii"])
    with pytest.raises(ValidationError, match="written with pii"):
        remove_labels(memory, [claim], ["pii"], actor_id="lead")


def test_a_merge_and_a_rollback_keep_labels():
    memory = Memory()
    first, _ = (memory.add_claim("n", "s", "p", value) for value in (1, 2))
    add_labels(memory, [first], ["pii"], actor_id="lead")
    memory.resolve(memory.conflicts()[0], value=3)
    assert labels(memory, memory.get("n", "s", "p").claims[-1].claim_id) == ["pii"]

    claim = memory.add_claim("n", "t", "p", 1)
    memory.tag("before")
    add_labels(memory, [claim], ["pii"], actor_id="lead")
    memory.retract_claim(claim)
    memory.rollback("before")
    assert labels(memory, memory.get("n", "t", "p").claims[0].claim_id) == ["pii"]
