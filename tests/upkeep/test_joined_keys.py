"""Erasure, compaction, copies and undoing, where aliases and disputes join keys."""

import pytest

from statefuse import Memory, ValidityInterval, repair
from statefuse.session import session_of
from statefuse.writes import dismiss
from tests.services import postgres_url
from tests.trust.kit import Signer
from tests.upkeep.damage import replace_bytes
from tests.upkeep.looking import picture, traces

__all__ = ["postgres_url"]

ANA, ANNA, NICK, OTHER = "Ana Almeida", "Anna Almeida", "Aninha of Porto", "Another Person"


def key(subject, predicate="city"):
    return "crm", subject, predicate


def with_every_kind(memory):
    memory.declare_namespace("crm", compare="auto")
    memory.add_claim(*key(ANA), "old town")
    memory.alias("crm", subject=ANNA, to=ANA, reason="alias-reason")
    memory.update_claim(*key(ANNA), "first town")
    kept = memory.update_claim(*key(ANNA), "new town")
    lost = memory.add_claim(*key(OTHER), "far town")
    memory.dispute([kept, lost], reason="dispute-reason")
    memory.resolve(memory.conflicts()[0], select=kept)
    session_of(memory).write(dismiss, [kept, lost], "dismissal-reason")
    point = memory.status().ops
    memory.alias("crm", subject=NICK, to=ANA)
    memory.rollback(point, reason="withdrawal-reason")
    return memory


def test_a_subject_goes_by_all_its_names_with_every_op_that_holds_one(memory, path):
    with_every_kind(memory)
    peer = Memory()
    for each in memory, peer:
        each.alias("crm", subject=ANNA, to=OTHER, reason="contested-reason")
    peer.unalias("crm", subject=ANNA, reason="different-reason")
    memory.sync(peer)
    memory.compact()

    plan = memory.erase(namespace="crm", subject=ANNA, dry_run=True)
    report = memory.erase(namespace="crm", subject=ANNA)
    memory.sync(peer)

    assert plan.names == report.names == [ANA, ANNA]
    assert (plan.claims, plan.other_ops) == (report.claims, report.other_ops)
    assert traces(path, ANA, ANNA, NICK, "old town", "new town") == []
    assert not [op for each in (memory, peer) for op in each.ops() if b"-reason" in (op.body or b"")]
    assert (memory.get(*key(OTHER)).status, memory.get(*key(OTHER)).values) == ("conflicted", ["far town"])
    assert picture(memory)[:2] == picture(peer)[:2] and memory.verify().ok


def test_an_alias_on_a_branch_takes_no_other_subject_along(memory):
    memory.add_claim(*key(OTHER), "far town")
    memory.branch("trial").alias("crm", subject=ANA, to=OTHER)

    assert memory.erase(namespace="crm", subject=ANA).names == []
    assert memory.get(*key(OTHER)).value == "far town"


def test_erasing_a_namespace_leaves_only_its_rule(memory):
    with_every_kind(memory).erase(namespace="crm")
    assert {op.kind for op in memory.ops() if op.body} == {"namespace_rule", "erasure"}


def test_erasing_an_update_across_names_does_not_bring_back_what_it_replaced(memory):
    memory.add_claim(*key(ANA), "old town")
    memory.alias("crm", subject=ANNA, to=ANA)
    memory.erase(claim_ids=[memory.update_claim(*key(ANNA), "new town")])
    assert memory.get(*key(ANA)).status == "unknown"


def test_erasing_a_value_retraction_keeps_another_names_claim_hidden_until_unalias(memory):
    first, peer = memory.add_claim(*key(ANA), "old town"), Memory()
    peer.add_claim(*key(ANNA), "old town")
    memory.alias("crm", subject=ANNA, to=ANA)
    memory.retract_value(*key(ANA), "old town")
    memory.sync(peer)
    memory.erase(claim_ids=[first])
    assert memory.get(*key(ANNA)).status == "unknown"

    memory.unalias("crm", subject=ANNA)
    assert memory.get(*key(ANNA)).value == "old town"


def test_erasing_a_replaced_claim_takes_the_later_retraction_of_its_value(memory, path):
    old = memory.add_claim(*key(ANA), "old town")
    memory.update_claim(*key(ANA), "new town")
    memory.retract_value(*key(ANA), "old town")
    memory.erase(claim_ids=[old])
    assert traces(path, "old town") == []


def test_a_dated_update_across_names_leaves_neither_with_the_others_value(memory):
    old = memory.add_claim(*key(ANA), "old town")
    memory.alias("crm", subject=ANNA, to=ANA)
    memory.update_claim(*key(ANNA), "new town", replaces=[old], validity=ValidityInterval("2020-01-01"))
    assert memory.get(*key(ANNA), valid_at="2019-01-01").value == "old town"

    memory.unalias("crm", subject=ANNA)
    assert [memory.get(*key(each), valid_at="2019-01-01").value for each in (ANA, ANNA)] == ["old town", None]


def test_compaction_and_every_kind_of_copy_keep_the_answers(memory, path, tmp_path):
    expected = picture(with_every_kind(memory))[:2]
    assert memory.compact().claims == 1
    memory.backup(backup := tmp_path / f"backup{path.suffix}")
    memory.create_bundle(tmp_path / "all.bundle")
    with (
        Memory.open(backup) as restored,
        Memory.open(tmp_path / f"sealed{path.suffix}", key=bytes(32)) as sealed,
    ):
        sealed.apply_bundle(tmp_path / "all.bundle")
        (filtered := Memory()).sync_from(memory, namespaces=["crm"])
        for copy in memory, restored, sealed, filtered, memory.branch("trial"):
            assert (picture(copy)[:2], copy.store.op_format()) == (expected, 2)
            assert copy.verify().ok


def test_a_repair_keeps_them(memory, path):
    expected, peer = picture(with_every_kind(memory))[:2], Memory()
    peer.sync(memory)
    memory.close()
    replace_bytes(path, b"alias-reason", b"alias-damage")
    repair(path, [peer])
    with Memory.open(path) as repaired:
        assert (picture(repaired)[:2], repaired.store.op_format(), repaired.verify().ok) == (
            expected,
            2,
            True,
        )


def test_postgresql_keeps_and_erases_them(postgres_url):
    with Memory.open(postgres_url) as memory:
        (peer := Memory()).sync(with_every_kind(memory))
        assert (picture(memory)[:2], memory.store.op_format()) == (picture(peer)[:2], 2)
        assert memory.erase(namespace="crm", subject=ANA).names == [ANA, ANNA]
        assert (memory.aliases("crm"), memory.verify().ok) == ([], True)


@pytest.mark.parametrize("harm", ["adds", "takes away"])
def test_undoing_a_key_covers_every_kind_once(harm):
    owner, rogue = Signer("owner"), Signer("rogue")
    claims = [owner.add_claim(*key(name), value) for name, value in [(ANA, "A"), (ANNA, "a"), (OTHER, "b")]]
    writer = rogue if harm == "adds" else owner
    rogue.sync(owner)
    before = picture(owner)[:2]
    writer.declare_namespace("crm", compare="auto")
    writer.alias("crm", subject=ANNA, to=ANA)
    writer.dispute([claims[0], claims[2]])
    if harm == "adds":
        rogue.update_claim(*key(ANNA), "c", replaces=claims[:1])
    else:
        before = picture(owner)[:2]
        rogue.sync(owner)
        rogue.unalias("crm", subject=ANNA)
        rogue.rollback(3)
    owner.sync(rogue)
    assert picture(owner)[:2] != before

    assert owner.undo_signed_by(rogue.public_key).others_undone >= 3
    assert picture(owner)[:2] == before
    assert owner.undo_signed_by(rogue.public_key).others_undone == 0


def test_undoing_a_decision_on_a_dispute_reopens_the_dispute():
    owner, rogue = Signer("owner"), Signer("rogue")
    owner.dispute([owner.add_claim(*key(ANA), "a"), kept := owner.add_claim(*key(OTHER), "b")])
    rogue.sync(owner)
    rogue.resolve(rogue.conflicts()[0], select=kept)
    owner.sync(rogue)
    owner.undo_signed_by(rogue.public_key)
    assert [(each.status, each.values) for each in owner.conflicts()] == [("reopened", ["a", "b"])]
