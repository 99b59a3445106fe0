"""Listing what a key wrote, and taking it back."""

import pytest

from statefuse import Memory, UndoReport, ValidationError
from statefuse.policy import add_labels, labels, remove_labels
from tests.sync.peers import holds, ids, write_batch
from tests.trust.kit import EVERYTHING, SEAT, Signer, write_trust


@pytest.fixture
def owner():
    return Signer("owner")


@pytest.fixture
def rogue():
    return Signer("owner")  # The replica id proves nothing.


def undo(owner, rogue, **options):
    owner.sync_from(rogue)
    return owner.undo_signed_by(rogue.public_key, **options)


def test_signed_by_lists_one_keys_ops_in_log_order(owner, rogue):
    own = owner.add_claim(*SEAT, "aisle")
    theirs = [rogue.add_evidence("chat://1"), *write_batch(rogue, 2)]
    owner.sync_from(rogue)
    assert [op.op_id for op in owner.signed_by(rogue.public_key)] == theirs
    assert [op.op_id for op in owner.signed_by(f" {owner.public_key.upper()}\n")] == [own]
    assert owner.signed_by(Signer().public_key) == []


@pytest.mark.parametrize("text", ["", "ed25519:ab", "ab" * 32, None])
def test_a_malformed_public_key_is_refused(owner, text):
    for call in owner.signed_by, owner.undo_signed_by:
        with pytest.raises(ValidationError, match="public_key"):
            call(text)


def test_undo_retracts_the_keys_standing_claims_with_the_reason_and_only_once(owner, rogue):
    owner.add_claim(*SEAT, "aisle")
    rogue.add_claim(*SEAT, "window")
    rogue.update_claim(*SEAT, "middle")
    assert undo(owner, rogue, dry_run=True) == UndoReport(1, 0, 0, [])
    assert owner.get(*SEAT).status == "conflicted"

    assert undo(owner, rogue, reason="stolen") == UndoReport(1, 0, 0, [])
    assert owner.get(*SEAT).value == "aisle"
    assert owner.signed_by(owner.public_key)[-1].record.reason == "stolen"
    before = ids(owner)
    assert (undo(owner, rogue), ids(owner)) == (UndoReport(0, 0, 0, []), before)


@pytest.mark.parametrize(
    "choose",
    [
        lambda claim: {"select": claim},
        lambda claim: {"value": "middle"},
        lambda claim: {"outcome": "preserve"},
        lambda claim: {"outcome": "abstain"},
    ],
    ids=["select", "merge", "preserve", "abstain"],
)
def test_undo_reopens_the_keys_resolutions_on_every_peer(owner, rogue, choose):
    claims = [owner.add_claim(*SEAT, value) for value in ("aisle", "window")]
    rogue.sync_from(owner)
    rogue.resolve(rogue.conflicts()[0], **choose(claims[0]))
    assert undo(owner, rogue).resolutions_reopened == 1
    assert undo(owner, rogue).resolutions_reopened == 0

    (peer := Memory()).sync_from(owner)
    (conflict,) = peer.conflicts()
    assert (conflict.status, sorted(conflict.values)) == ("reopened", ["aisle", "window"])
    peer.resolve(conflict, select=claims[1])
    assert peer.get(*SEAT).value == "window"


def test_undo_leaves_a_later_decision_by_someone_else(owner, rogue):
    claims = [owner.add_claim(*SEAT, value) for value in ("aisle", "window")]
    rogue.sync_from(owner)
    rogue.resolve(rogue.conflicts()[0], select=claims[0])
    owner.sync_from(rogue)
    owner.resolve(*owner.get(*SEAT).conflicts, select=claims[1])
    assert undo(owner, rogue).resolutions_reopened == 0
    assert owner.get(*SEAT).value == "window"


def test_undo_brings_back_claims_that_a_value_retraction_covered_unseen(owner, rogue):
    owner.add_claim(*SEAT, "aisle")
    rogue.retract_value(*SEAT, "aisle")
    owner.sync_from(rogue)
    assert owner.get(*SEAT).status == "unknown"
    assert undo(owner, rogue) == UndoReport(0, 1, 0, [])
    assert owner.get(*SEAT).value == "aisle"


def test_undo_lists_the_claims_that_the_key_silenced_for_good(owner, rogue):
    claims = [owner.add_claim("n", subject, "p", 1) for subject in "abcde"]
    rogue.sync_from(owner)
    rogue.update_claim("n", "a", "p", 2)
    rogue.retract_claim(claims[1])
    rogue.retract_value("n", "c", "p", 1)
    rogue.erase(claim_ids=[claims[3]])
    assert undo(owner, rogue) == UndoReport(1, 1, 0, claims[:4])
    assert [key.subject for key in owner.materialize().active_claims_by_key] == ["e"]


def test_undo_passes_over_the_keys_erased_and_compacted_claims(owner, rogue):
    rogue.erase(claim_ids=[rogue.add_claim("n", "s", "p", 1)])
    rogue.retract_claim(rogue.add_claim(*SEAT, "aisle"))
    rogue.compact()
    assert undo(owner, rogue) == UndoReport(0, 0, 0, [])


def test_revoking_keeps_what_was_admitted_and_stops_the_rest(owner, rogue, trust):
    owner.set_trust(write_trust(trust, {rogue: EVERYTHING}))
    old = rogue.add_claim(*SEAT, "aisle")
    owner.sync_from(rogue)
    write_trust(trust, {rogue: EVERYTHING | {"revoked": True}, owner: EVERYTHING})
    new = rogue.add_claim(*SEAT, "window")
    owner.sync_from(rogue)
    assert (owner.get(*SEAT).value, holds(owner)) == ("aisle", {new: "untrusted"})

    owner.undo_signed_by(rogue.public_key)
    (newcomer := Memory(trust=trust)).sync_from(owner)
    assert (newcomer.get(*SEAT).status, holds(newcomer)) == ("unknown", {old: "untrusted"})


def test_undo_brings_back_the_labels_that_the_key_removed_and_ends_those_it_gave(owner, rogue):
    seat = owner.add_claim(*SEAT, "aisle", evidence_ids=[evidence := owner.add_evidence("chat://1")])
    add_labels(owner, [seat, evidence], ["pii", "secret"], actor_id="kim")
    rogue.sync_from(owner)
    for label in "pii", "secret":
        remove_labels(rogue, [seat, evidence], [label], actor_id="kim")
    add_labels(rogue, [seat], ["public"], actor_id="kim")
    assert undo(owner, rogue, dry_run=True).labellings_undone == 2
    assert labels(owner, seat) == ["public"]

    assert undo(owner, rogue).labellings_undone == 2
    (peer := Memory()).sync_from(owner)
    assert labels(peer, seat) == labels(peer, evidence) == ["pii", "secret"]
    remove_labels(owner, [seat], ["pii"], actor_id="kim")
    assert (undo(owner, rogue).labellings_undone, labels(owner, seat)) == (0, ["secret"])


def test_undo_does_not_bring_back_a_label_that_someone_else_removed_since(owner, rogue):
    add_labels(owner, [seat := owner.add_claim(*SEAT, "aisle")], ["pii", "draft"], actor_id="kim")
    rogue.sync_from(owner)
    remove_labels(rogue, [seat], ["pii"], actor_id="kim")
    owner.sync_from(rogue)
    remove_labels(owner, [seat], ["draft"], actor_id="kim")
    undo(owner, rogue)
    assert labels(owner, seat) == ["pii"]


@pytest.mark.parametrize(("earlier", "values"), [("none", 3), ("replaced", 2), ("concurrent", 2)])
def test_undo_puts_back_the_rule_that_held_without_the_key(owner, rogue, earlier, values):
    for value in "aisle", "Aisle", "window":
        owner.add_claim(*SEAT, value)
    if earlier != "none":
        owner.declare_predicate(SEAT[0], SEAT[2], compare="text")
    if earlier == "replaced":
        rogue.sync_from(owner)
    rogue.declare_predicate(SEAT[0], SEAT[2], compare="number")
    rogue.declare_predicate(SEAT[0], SEAT[2], multi_valued=True)
    assert [undo(owner, rogue).rules_undone for _ in range(2)] == [1, 0]
    assert [len(conflict.values) for conflict in owner.conflicts()] == [values]
