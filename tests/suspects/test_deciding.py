"""Confirming, dismissing and undoing, and who may."""

import pytest

from statefuse import AccessError, Memory, ValidationError, review
from statefuse.policy import Policy
from statefuse.session import session_of, with_session
from statefuse.suspects import doubts, merge_clashes
from statefuse.sync import Access
from tests.suspects.stores import likely, respelled, said, two


def tiers(memory):
    return [memory.get("crm", name, "tier").values for name in ("Nordwind GmbH", "nordwind")]


def withdrawn():
    ours, theirs = Memory(replica_id="ours"), Memory(replica_id="theirs")
    first = ours.add_claim("crm", "Ida", "phone", "555")
    ours.sync(theirs)
    ours.retract_claim(first)
    theirs.update_claim("crm", "Ida", "phone", "556")
    theirs.update_claim("crm", "Ida", "phone", "557")
    assert review.suspects(ours) == review.suspects(theirs) == []
    ours.sync(theirs)
    return ours


def acting(memory, *rights, namespaces=None, policy=None):
    access = Access("token", "agent", namespaces, frozenset(rights), False)
    return with_session(memory, session_of(memory).acting(access, policy=policy))


def test_a_wrong_merge_is_decided_on_and_then_undone_on_another_replica_with_nothing_lost():
    memory, other = respelled(), Memory()
    found = review.suspects(memory)
    report = review.confirm(memory, found, min_score=0.9)
    assert (report.applied, [each.reason for each in report.skipped]) == (
        1,
        ["the claims are in conflict already"],
    )
    [conflict] = memory.conflicts()
    memory.resolve(conflict, select=conflict.candidates[0])
    assert tiers(memory) == [["gold"], ["gold"]] and review.suspects(memory) == []
    other.sync(memory)
    assert review.undo(other, report.run_id, dry_run=True).applied == 1 and other.aliases("crm")
    assert review.undo(other, report.run_id).applied == 1
    other.sync(memory)
    assert tiers(memory) == [["gold"], ["silver"]] and review.suspects(memory) == found
    assert review.undo(memory, report.run_id).applied == 0


def test_confirming_a_contradiction_disputes_its_claims_until_that_is_undone():
    memory = respelled()
    found = likely(memory, "contradiction")
    report = review.confirm(memory, found)
    assert memory.get("crm", "nordwind", "tier").status == "conflicted" and memory.aliases("crm") == []
    assert likely(memory, "contradiction") == [] and review.confirm(memory, found).applied == 0
    [conflict] = memory.conflicts()
    memory.resolve(conflict, select=conflict.candidates[0])
    review.undo(memory, report.run_id)
    assert tiers(memory) == [["gold"], ["silver"]] and likely(memory, "contradiction") == found


def test_an_edit_of_a_claim_that_another_retracted_stands_until_it_is_confirmed():
    memory = withdrawn()
    [suspect] = review.suspects(memory)
    assert (suspect.kind, suspect.claims) == ("withdrawn", memory.get("crm", "Ida", "phone").claims)
    assert doubts(memory, suspect.claims) == {suspect.claims[0].claim_id: [(suspect, None)]}
    report = review.confirm(memory, [suspect])
    assert memory.get("crm", "Ida", "phone").status == "unknown"
    assert [review.undo(memory, report.run_id).applied for _ in range(2)] == [1, 0]
    assert memory.get("crm", "Ida", "phone").value == "557"


@pytest.mark.parametrize(
    ("make", "kind", "left"),
    [(respelled, "subject", []), (respelled, "contradiction", ["subject"]), (withdrawn, "withdrawn", [])],
)
def test_a_dismissed_suspect_is_raised_on_no_replica_and_a_stale_list_cannot_confirm_it(make, kind, left):
    memory, other = make(), Memory()
    found = likely(memory, kind)
    review.dismiss(memory, found, reason="checked")
    other.sync(memory)
    assert [[each.kind for each in review.suspects(replica)] for replica in (memory, other)] == [left, left]
    assert review.confirm(other, found).applied == 0


def test_names_that_replicas_disagree_on_are_back_in_review():
    memory, other = two(("Ida", "tier", 1), ("The boss", "tier", 2)), Memory()
    memory.alias("crm", subject="Ida", to="The boss")
    other.sync(memory)
    other.unalias("crm", subject="Ida")
    memory.alias("crm", subject="The boss", to="Ida")
    other.sync(memory)
    [suspect] = review.suspects(memory)
    assert "one replica says" in suspect.reason
    review.confirm(memory, [suspect])
    assert review.suspects(memory) == [] and len(memory.conflicts()) == 1


def test_a_run_never_joins_by_a_chain_names_that_were_said_to_differ():
    memory = respelled()
    review.dismiss(memory, likely(memory, "subject"))
    said(memory, "support", "NORDWIND", "tier", "tin")
    report = review.confirm(memory, likely(memory, "subject"))
    assert (report.applied, len(report.skipped)) == (1, 1) and tiers(memory)[0] != tiers(memory)[1]


def test_a_dry_run_a_low_score_and_a_changed_claim_write_nothing():
    memory = respelled()
    found = review.suspects(memory)
    memory.update_claim("crm", "nordwind", "tier", "gold")
    before = len(list(memory.ops()))
    assert review.confirm(memory, found[:1], dry_run=True) == review.ConfirmReport(1, 0, [], [], None)
    assert review.confirm(memory, found, min_score=1).below_threshold == 2
    assert review.confirm(memory, found[1:]).skipped[0].reason == "a claim is no longer active"
    for wrong in {"suspects": ["id"]}, {"suspects": found, "min_score": 90}:
        with pytest.raises(ValidationError):
            review.confirm(memory, **wrong)
    assert len(list(memory.ops())) == before


def test_deciding_needs_the_right_and_listing_the_namespace():
    memory = respelled()
    writer = acting(memory, "read", "write")
    found = review.suspects(writer)
    for decide in review.confirm, review.dismiss:
        with pytest.raises(AccessError):
            decide(writer, found)
    stranger = acting(memory, "read", namespaces=frozenset(["other"]))
    assert review.suspects(stranger) == []
    with pytest.raises(AccessError):
        doubts(stranger, found[0].claims)
    assert review.confirm(acting(memory, "read", "write", "resolve"), found).applied == 1


@pytest.mark.parametrize("action", ["deny", "redact"])
def test_nothing_that_the_policy_hides_is_shown_or_sent_to_a_model(action):
    memory, sent = Memory(), []
    for key, value in (("Nordwind", "tier"), "gold"), (("u1", "note-1"), "Ida lives in Oslo"):
        said(memory, "sales", *key, value)
    for key, value in (("NORDWIND", "tier"), "silver"), (("u1", "note-2"), "Ida lives in Riga"):
        said(memory, "billing", *key, value, labels=["pii"])
    claims = memory.get("crm", "Nordwind", "tier").claims
    assert len(review.suspects(memory)) == 3 and doubts(memory, claims)
    limited = acting(memory, "read", policy=Policy(f"rules: [{{labels: [pii], action: {action}}}]"))
    assert review.suspects(limited) == [] and doubts(limited, claims) == {}
    assert merge_clashes(limited, "crm", "subject", ["Nordwind", "NORDWIND"]) == []

    def model(answer):
        return lambda asked: sent.extend(asked) or [answer] * len(asked)

    assert review.suspects(limited, judge=model(1), embedder=model([1, 0])) == []
    assert not any(word in str(sent) for word in ("silver", "Riga"))
