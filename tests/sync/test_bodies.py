"""An op without its body comes in only with an op that silences it; an erasure takes bodies away."""

from itertools import permutations

import pytest

from statefuse import Memory
from statefuse.ops.kinds._claim import ClaimBody
from statefuse.ops.kinds._erasure import ErasureBody
from statefuse.ops.kinds._retraction import RetractionBody
from tests.ops.forging import CLAIM_BODY, build, forge, forge_batch
from tests.sync.peers import bare, erasure, holding, holds, ids, pages

KEY = "n", "launch", "date"
SILENCERS = {
    "replaces": lambda op, space: build("claim", space, ClaimBody("x", "y", 1), replaces=[op.op_id]),
    "retracts": lambda op, space: build("retraction", space, RetractionBody(), retracts=[op.op_id]),
    "erases": lambda op, space: erasure(space, op.op_id),
}


def without_body(memory):
    return {op.op_id for op in memory.ops() if op.body is None}


def test_a_live_claim_that_a_relay_stripped_is_missing_and_arrives_whole_from_the_next_peer():
    claim, memory = forge(), Memory()
    report = memory.sync_from(holding(bare(claim)))
    assert (report.applied, report.quarantined) == (0, 1)
    assert (ids(memory), holds(memory)) == (set(), {claim.op_id: "missing"})

    memory.sync_from(holding(claim))
    assert (memory.get(*KEY).value, memory.quarantine()) == ("April", [])


@pytest.mark.parametrize("role", SILENCERS)
@pytest.mark.parametrize("silencer_first", [False, True])
@pytest.mark.parametrize("max_ops", [None, 1])
def test_a_bare_op_comes_in_with_its_silencer_in_either_order_and_across_pages(role, silencer_first, max_ops):
    claim, memory = forge(), Memory()
    ops = [bare(claim), SILENCERS[role](claim, "n")]
    reports = list(pages(memory, holding(*(ops[::-1] if silencer_first else ops)), max_ops=max_ops))

    assert sum(report.applied for report in reports) == 2
    assert sum(report.quarantined for report in reports) == 0
    assert (set(memory.ops()), memory.quarantine()) == (set(ops), [])
    assert memory.get(*KEY).status == "unknown"


@pytest.mark.parametrize("role", SILENCERS)
def test_a_silencer_from_another_namespace_does_not_vouch_for_a_bare_op(role):
    claim, memory = forge(), Memory()
    memory.sync_from(holding(bare(claim), SILENCERS[role](claim, "other")))
    assert holds(memory) == {claim.op_id: "missing"}


def test_a_link_from_the_wrong_kind_of_op_does_not_vouch_for_a_bare_op():
    claim, memory = forge(), Memory()
    wrong = [
        build("claim", "n", ClaimBody("x", "y", 1), retracts=[claim.op_id], erases=[claim.op_id]),
        build("erasure", "n", ErasureBody(), replaces=[claim.op_id]),
    ]
    assert memory.sync_from(holding(bare(claim), *wrong)).applied == 2
    assert holds(memory) == {claim.op_id: "missing"}


def test_a_silencer_that_stays_out_vouches_for_nothing():
    first = forge()
    second = forge(links=[[1, first.id]])
    memory = Memory()
    memory.sync_from(holding(bare(first), bare(second)))
    assert holds(memory) == {first.op_id: "missing", second.op_id: "missing"}


def test_a_long_chain_of_bare_versions_comes_in_page_by_page_and_over_a_restart(tmp_path):
    writer = Memory()
    for version in range(60):
        writer.update_claim(*KEY, version)
    *dead, last = writer.ops()
    peer = holding(*map(bare, dead), last)

    with Memory.open(tmp_path / "a.db") as memory:
        assert memory.sync_from(peer, max_ops=25).has_more
    with Memory.open(tmp_path / "a.db") as memory:
        list(pages(memory, peer, max_ops=25))
        assert (memory.get(*KEY).value, memory.quarantine()) == (59, [])
        assert memory.status().digest == writer.status().digest


def test_a_batch_waits_whole_for_the_silencer_of_its_bare_op():
    dead, live = forge_batch([CLAIM_BODY, CLAIM_BODY | {"v": "May"}])
    memory, peer = Memory(), holding(bare(dead), live, SILENCERS["retracts"](dead, "n"))
    assert [len(ids(memory)) for _ in pages(memory, peer, max_ops=1)] == [0, 3]
    assert memory.get(*KEY).value == "May"


def test_an_erasure_covers_what_it_lists_and_what_quotes_that_in_any_order():
    claim, rival = forge(), forge(CLAIM_BODY | {"v": "May"})
    quotes = [[7, claim.id], [7, rival.id]]
    resolution = forge({"c": "x", "r": "April is wrong"}, kind="resolution", outcome="abstain", links=quotes)
    unknown = forge(b"April", kind="later", links=quotes)

    for order in permutations([claim, resolution, unknown, erasure("n", claim.op_id)]):
        memory = Memory()
        list(pages(memory, holding(rival, *order), max_ops=1))
        assert without_body(memory) == {claim.op_id, resolution.op_id, unknown.op_id}
        assert memory.get(*KEY).value == "May"

        (onward := Memory()).sync_from(memory)
        assert set(onward.ops()) == set(memory.ops())


def test_an_erasure_leaves_other_namespaces_and_ops_that_only_cite():
    claim, abroad = forge(), forge(namespace="other")
    evidence = forge({"p": "mail://1"}, kind="evidence", namespace=None)
    quoting_abroad = forge(b"", kind="later", namespace="other", links=[[7, claim.id]])
    citing = forge(b"", kind="later", links=[[6, claim.id]])
    ops = [claim, abroad, evidence, quoting_abroad, citing]
    ops.append(erasure("n", claim.op_id, abroad.op_id, evidence.op_id))

    for order in ops, ops[::-1]:
        list(pages(memory := Memory(), holding(*order), max_ops=1))
        assert without_body(memory) == {claim.op_id}
        assert memory.get("other", "launch", "date").value == "April"


def test_what_an_erased_claim_replaced_stays_replaced():
    memory = Memory()
    memory.add_claim(*KEY, "April")
    memory.commit_batch([erasure("n", memory.update_claim(*KEY, "May"))])
    (onward := Memory()).sync_from(memory)
    assert memory.get(*KEY).status == onward.get(*KEY).status == "unknown"


@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_erased_content_leaves_the_files_and_a_stale_peer_cannot_bring_it_back(tmp_path, suffix):
    claim = forge(CLAIM_BODY | {"v": "MARKER"})
    with Memory.open(tmp_path / f"a{suffix}") as memory:
        memory.sync_from(holding(claim))
        assert any(b"MARKER" in path.read_bytes() for path in tmp_path.iterdir())
        memory.sync_from(holding(erasure("n", claim.op_id)))
        memory.sync_from(holding(claim, forge(b"MARKER", kind="later", links=[[7, claim.id]])))

        assert len(without_body(memory)) == 2
        assert [path.name for path in tmp_path.iterdir() if b"MARKER" in path.read_bytes()] == []


@pytest.mark.parametrize("erasure_first", [False, True])
def test_erased_content_leaves_the_quarantine_too(tmp_path, erasure_first):
    claim, _ = forge_batch([CLAIM_BODY | {"v": "MARKER"}, CLAIM_BODY])
    ops = [claim, erasure("n", claim.op_id)]
    with Memory.open(tmp_path / "a.db") as memory:
        for op in ops[::-1] if erasure_first else ops:
            memory.sync_from(holding(op))
        assert holds(memory) == {claim.op_id: "waiting"}
        assert [path.name for path in tmp_path.iterdir() if b"MARKER" in path.read_bytes()] == []
