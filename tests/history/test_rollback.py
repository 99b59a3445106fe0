import asyncio

import pytest
from pycrdt import Text

from statefuse import AsyncMemory, Memory, ValidationError
from statefuse.history import _diff

KEY = "n", "office", "city"


@pytest.fixture
def memory():
    memory = Memory(replica_id="a")
    memory.add_claim(*KEY, "Porto", evidence_ids=[memory.add_evidence("lease")], confidence=0.9)
    memory.tag("t")
    return memory


def test_history_stays_and_the_claim_returns_with_its_evidence(memory):
    memory.update_claim(*KEY, "Ghent")
    diff = memory.rollback("t", reason="derailed")
    (claim,) = memory.get(*KEY).claims
    assert (claim.value, claim.confidence, memory.evidence(claim)[0].pointer) == ("Porto", 0.9, "lease")
    assert [op.kind for op in memory.history(*KEY)] == ["claim", "claim", "retraction", "claim"]
    assert memory.history(*KEY)[2].record.reason == "derailed"
    assert {each.op.batch_size for each in memory.log(limit=2)} == {2} == {diff.after - diff.before}
    assert 'n/office/city: "Ghent" -> "Porto"' in diff.render()


def test_a_peers_write_that_the_rollback_never_saw_survives(memory):
    (peer := Memory(replica_id="b")).sync_from(memory)
    memory.update_claim(*KEY, "Ghent")
    with memory.document("n", "plan") as doc:
        doc["text"] = Text("bad. ")
    peer.sync_from(memory)
    peer.update_claim(*KEY, "Oslo")
    with peer.document("n", "plan") as doc:
        doc["text"].insert(5, "good.")
    memory.rollback("t")
    memory.sync(peer)
    for each in memory, peer:
        assert each.get(*KEY).values == ["Porto", "Oslo"]
        with each.document("n", "plan") as doc:
            assert str(doc["text"]) == "good."


def test_what_another_author_built_on_top_stands(memory):
    (rogue := Memory(replica_id="b")).sync_from(memory)
    rogue.update_claim(*KEY, "Ghent")
    memory.sync(rogue)
    memory.update_claim(*KEY, "Oslo")
    assert not memory.rollback("t", author="b")
    assert memory.get(*KEY).value == "Oslo"


def test_what_was_derived_from_a_restored_claim_is_supported_again(memory):
    rent = memory.add_claim("n", "office", "rent", 900)
    memory.add_derivation("lookup", [memory.get(*KEY).claims[0].claim_id], [rent])
    memory.tag("derived")
    memory.update_claim(*KEY, "Ghent")
    assert memory.get("n", "office", "rent").unsupported == [rent]
    memory.rollback("derived")
    assert memory.get("n", "office", "rent").unsupported == []


@pytest.mark.parametrize("which", [0, 1, 2])
def test_erasing_any_copy_of_a_restored_claim_erases_all(memory, which):
    ids = []
    for _ in range(3):
        ids.append(memory.get(*KEY).claims[0].claim_id)
        memory.retract_claim(ids[-1])
        memory.rollback(memory.status().ops - 1)
    memory.erase(claim_ids=[ids[which]])
    assert "Porto" not in repr(list(memory.ops()))


def test_a_step_is_tagged_and_takes_back_only_its_own_writes_if_asked(memory):
    (peer := Memory(replica_id="b")).add_claim("n", "launch", "deadline", "May")
    with pytest.raises(KeyError), memory.step("kept") as tag:
        memory.update_claim(*KEY, "Ghent")
        raise KeyError

    @memory.step(rollback=True)
    def relocate(city):
        memory.update_claim(*KEY, city)
        memory.sync_from(peer)
        return {"Oslo": "done"}[city]

    with pytest.raises(KeyError):
        relocate("Atlantis")
    assert (memory.get(*KEY).value, memory.get("n", "launch", "deadline").value) == ("Ghent", "May")
    assert memory.history(*KEY)[-2].record.reason == "the step relocate raised KeyError"
    assert (relocate("Oslo"), memory.get(*KEY).value) == ("done", "Oslo")
    assert [memory.get(*KEY, as_of=at).value for at in (tag, "relocate")] == ["Porto", "Ghent"]
    with pytest.raises(ValidationError, match="write @memory"):
        memory.step(relocate)


def test_an_async_step_that_is_cancelled_rolls_back(memory):
    shared = AsyncMemory(memory)

    @shared.step(rollback=True)
    async def relocate():
        await shared.update_claim(*KEY, "Ghent")
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(relocate())
    assert memory.get(*KEY).value == "Porto"


def test_a_diff_reads_as_a_report(memory):
    gone = memory.add_claim("n", "desk", "floor", 3)
    memory.add_claim("n", "door", "colour", "red")
    with memory.document("n", "plan") as doc:
        doc["text"] = Text("one\ntwo")
    start = memory.tag("u").position
    memory.update_claim(*KEY, "Gh\x1bent")
    memory.retract_claim(gone)
    memory.add_claim("n", "door", "colour", "green")
    with memory.document("n", "plan") as doc:
        doc["text"].insert(7, "!")
    diff = memory.diff("u")
    assert ([c.value for c in diff.replaced], [c.value for c in diff.retracted]) == (["Porto"], [3])
    lines = diff.render(limit=2).splitlines()
    assert lines[:6] == [
        f"From position {start} to {start + 4}: 4 ops.",
        "",
        "Answers changed (3)",
        "  n/desk/floor: 3 -> unknown",
        '  n/door/colour: "red" -> "red" | "green" (conflicted)',
        "  and 1 more",
    ]
    assert lines[-3:] == ["  n/plan: text", "    -two", "    +two!"] and all(map(str.isprintable, lines))
    memory.add_claim("n", "door", "colour", "blue")
    assert memory.diff(start + 4).conflicts_opened == [] and not memory.diff(namespace="m", before=0)
    with pytest.raises(ValidationError, match="swap them"):
        memory.diff("u", "t")


def test_a_diff_against_a_peer_shows_what_a_pull_would_do_and_stores_nothing(memory, tmp_path):
    with Memory.open(path := tmp_path / "b.db") as peer:
        peer.sync_from(memory)
        peer.update_claim(*KEY, "Ghent")
    status = memory.status()
    for diff in memory.diff(peer=str(path)), memory.diff(path), memory.diff("t", path):
        assert [(each.before.value, each.after.value) for each in diff.answers] == [("Porto", "Ghent")]
    assert memory.status() == status and memory.sync_from(path).applied == 1


def test_a_diff_folds_only_the_keys_that_changed(memory, monkeypatch):
    with memory.batch():
        for number in range(500):
            memory.add_claim("n", f"{number // 2}", "p", number)
    memory.tag("u")
    memory.update_claim(*KEY, "Ghent")
    folded, fold_keys = set(), _diff.fold_keys
    monkeypatch.setattr(_diff, "fold_keys", lambda *a: folded.update(a[2]) or fold_keys(*a))
    assert len(memory.diff("u").answers) == len(folded) == 1
