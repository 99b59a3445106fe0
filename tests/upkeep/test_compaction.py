from datetime import datetime, timedelta
from unittest.mock import patch

import pytest

from statefuse import Memory
from tests.sync.peers import pages
from tests.upkeep.damage import CITY, PHONE, copy_of
from tests.upkeep.looking import picture, traces


def bare_ids(memory):
    return {op.op_id for op in memory.ops() if op.body is None}


def versions(memory, count, size=1):
    return [memory.update_claim(*CITY, f"city {index} of many" * size) for index in range(count)]


def test_only_dead_claims_lose_their_bodies_and_nothing_else_changes(path, memory):
    *dead, _ = versions(memory, 3)
    memory.retract_claim(phone := memory.add_claim(*PHONE, "555-0100"))
    memory.add_claim("n", "bo", "pet", "cat")
    memory.add_claim("n", "bo", "pet", "dog")
    before, size = picture(memory), sum(len(memory.op(each).body) for each in [*dead, phone])

    report = memory.compact()
    assert (report.claims, report.bytes_dropped, report.kept, report.scrubbed) == (3, size, 0, True)
    assert bare_ids(memory) == {*dead, phone}
    assert picture(memory) == before
    assert [op.record and op.record.value for op in memory.history(*CITY)] == [None, None, "city 2 of many"]
    assert traces(path, "city 0 of many", "555-0100") == []
    assert memory.compact().claims == 0
    memory.close()
    with Memory.open(path) as reopened:
        assert picture(reopened) == before
        assert reopened.verify().ok


def test_a_dry_run_counts_and_drops_nothing(memory):
    versions(memory, 3)
    report = memory.compact(dry_run=True)
    assert (report.claims, report.scrubbed, bare_ids(memory)) == (2, False, set())
    assert memory.compact().bytes_dropped == report.bytes_dropped


def test_the_space_is_given_back_while_the_store_is_open(path, memory):
    def size():
        return sum(file.stat().st_size for file in path.parent.iterdir())

    versions(memory, 40, size=5000)
    assert size() > 2_000_000
    memory.compact()
    assert size() < 300_000


def test_before_goes_by_when_a_claim_died_here(path):
    now = [datetime(2030, 1, 1)]
    with Memory.open(path, clock=lambda: now[0]) as memory:
        ids = []
        for value in "abc":
            ids.append(memory.update_claim(*CITY, value))
            now[0] += timedelta(days=10)
        old_news = Memory(clock=lambda: datetime(2020, 1, 1))
        old_news.retract_claim(old_news.add_claim(*PHONE, "555-0100"))
        memory.sync_from(old_news)
        assert memory.compact(before="2030-01-11").claims == 0
        memory.compact(before="2030-01-12")
        assert bare_ids(memory) == {ids[0]}
        memory.compact(before="2030-01-30")
        assert bare_ids(memory) == set(ids[:2])


def test_cursors_on_both_sides_stay_good(memory):
    versions(memory, 5)
    memory.sync(peer := Memory())
    memory.sync(peer)
    memory.compact()
    memory.add_claim(*PHONE, "555-0100")
    assert memory.sync_from(peer).duplicates == 0
    report = peer.sync_from(memory)
    assert (report.applied, report.duplicates, bare_ids(peer)) == (1, 0, set())


def test_what_a_live_claim_was_derived_from_is_kept_until_that_dies_too(memory):
    first, second, third = (memory.add_claim("n", name, "p", 1) for name in "abc")
    memory.add_derivation("rule", [first], [second])
    memory.add_derivation("rule", [second], [third])
    memory.retract_claim(first)
    memory.retract_claim(second)
    report = memory.compact()
    assert (report.claims, report.kept) == (0, 2)
    assert memory.get("n", "c", "p").unsupported == [third]
    memory.retract_claim(third)
    assert memory.compact().claims == 3


def test_a_retracted_winner_is_kept_while_the_loser_is_active(memory):
    winner, loser = memory.add_claim(*CITY, "Porto"), memory.add_claim(*CITY, "Ghent")
    memory.resolve(memory.conflicts()[0], select=winner)
    memory.retract_claim(winner)
    assert memory.compact().kept == 1
    assert memory.get(*CITY).status == "conflicted"
    memory.retract_claim(loser)
    assert memory.compact().claims == 2


def test_evidence_stays_for_another_replica_to_cite(memory):
    memory.add_evidence("chat://1", "nobody cites this")
    evidence = memory.add_evidence("chat://2", "she moved", source_id=memory.add_source("chat"))
    dead = memory.add_claim(*CITY, "Porto", evidence_ids=[evidence])
    other = copy_of(memory)
    memory.retract_claim(dead)
    memory.compact()
    assert bare_ids(memory) == {dead}
    claim = other.add_claim(*CITY, "Ghent", evidence_ids=[evidence])
    memory.sync(other)
    assert [each.content for each in memory.evidence(claim)] == ["she moved"]


def test_a_claim_that_is_only_covered_is_kept_as_the_retraction_may_be_withdrawn(memory):
    (other := Memory()).add_claim(*CITY, "Porto")
    retraction = memory.retract_value(*CITY, "Porto")
    memory.sync_from(other)
    assert (memory.get(*CITY).value, memory.compact().claims) == (None, 0)
    memory.retract_claim(retraction)
    assert memory.get(*CITY).value == "Porto"


def test_a_retry_of_a_compacted_write_does_not_revive_it(memory):
    memory.retract_claim(first := memory.add_claim(*CITY, "Porto", idempotency_key="k"))
    memory.compact()
    assert memory.add_claim(*CITY, "Porto", idempotency_key="k") == first
    assert memory.get(*CITY).value is None


@pytest.mark.parametrize("limits", [{}, {"max_ops": 1}, {"max_ops": 7}, {"max_bytes": 300}], ids=str)
def test_a_fresh_peer_syncs_from_a_compacted_one_and_never_sees_an_old_value(memory, limits):
    versions(memory, 12)
    with memory.batch():
        phone = memory.add_claim(*PHONE, "555-0100")
        memory.add_claim("n", "ana", "pet", "cat")
    memory.retract_claim(phone)
    memory.compact()
    fresh = Memory()
    for report in pages(fresh, memory, **limits):
        assert report.quarantined == 0
        assert fresh.get(*CITY).value in (None, "city 11 of many")
    assert picture(fresh) == picture(memory)
    assert fresh.verify().ok


def test_a_replica_that_was_offline_since_before_a_retraction_returns_with_a_write(memory):
    phone = memory.add_claim(*PHONE, "555-0100")
    offline = copy_of(memory)
    memory.retract_claim(phone)
    memory.compact()
    offline.add_claim(*CITY, "Porto")
    offline.sync(memory)
    assert (memory.get(*PHONE).value, memory.get(*CITY).value) == (None, "Porto")
    assert picture(offline) == picture(memory)
    assert bare_ids(memory) == {phone}


def test_a_compaction_that_died_before_the_rewrite_is_finished_at_the_next_open(path, memory):
    versions(memory, 2)
    with patch.object(memory.store, "scrub", return_value=False):
        assert not memory.compact().scrubbed
    memory.store.close()
    with Memory.open(path):
        assert traces(path, "city 0 of many") == []


def test_evidence_that_nothing_left_cites_is_freed_on_request_and_peers_agree(path, memory):
    unused, dead, live, on_branch = (memory.add_evidence("chat://1", f"quote {n} here") for n in range(4))
    old = memory.add_claim(*CITY, "Porto", evidence_ids=[dead, live])
    peer = copy_of(memory)
    memory.update_claim(*CITY, "Ghent", evidence_ids=[live])
    memory.branch("trial").add_claim(*PHONE, "555-0100", evidence_ids=[on_branch])
    answers = picture(memory)[:2]
    assert memory.compact(evidence=True, before="2020-01-01").evidence == 0

    plan = memory.compact(evidence=True, dry_run=True)
    assert (plan.claims, plan.evidence, bare_ids(memory)) == (1, 2, set())
    report = memory.compact(evidence=True)
    assert (report.evidence, report.bytes_dropped, report.scrubbed) == (2, plan.bytes_dropped, True)
    assert (bare_ids(memory), picture(memory)[:2]) == ({old, unused, dead}, answers)
    assert traces(path, "quote 0 here", "quote 1 here") == []
    assert memory.compact(evidence=True).evidence == 0
    peer.sync(memory)
    assert picture(peer) == picture(copy_of(memory)) == picture(memory)


def test_evidence_is_not_freed_from_under_a_claim_that_waits_in_the_quarantine(memory):
    evidence = memory.add_evidence("chat://1", "she moved")
    with (other := copy_of(memory)).batch():
        claim = other.add_claim(*CITY, "Ghent", evidence_ids=[evidence])
        other.add_claim(*PHONE, "555-0100")
    memory.store.append(other.op(claim))
    assert memory.compact(evidence=True).evidence == 0


def test_a_claim_that_is_live_on_a_branch_of_a_branch_is_kept(memory):
    versions(memory, 2)
    inner = memory.branch("outer").branch("inner", at=1)
    assert (memory.compact().kept, inner.get(*CITY).value) == (1, "city 0 of many")
