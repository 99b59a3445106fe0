import asyncio
import subprocess
import sys

import pytest

from statefuse import AsyncMemory, Memory, SQLiteStore, StoreNotFoundError, UsageError, ValidationError
from statefuse.stores._branches import create_branch
from statefuse.sync import _receiver
from statefuse.testing import OpStoreContract

KEY = "n", "office", "city"


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())


class TestABranchAsAStore(OpStoreContract):
    durable = several_writers = True
    # Its `tangled` may give more than it must, and its checkpoints are kept in memory.
    test_tangled_is_what_could_be_in_a_conflict = test_a_stripped_row_loses_only_its_body_and_topic = None
    test_everything_is_there_after_reopening = None

    def open_store(self, folder):
        return create_branch(SQLiteStore(folder / "parent.db"), "b", 0, 0)


def test_writes_stay_on_a_branch_until_merged_and_conflicts_are_kept(reopen):
    memory = reopen()
    memory.add_claim(*KEY, "Porto")
    memory.tag("t")
    memory.update_claim(*KEY, "Ghent")
    memory.branch("trial", at="t").update_claim(*KEY, "Oslo")
    memory = reopen()
    branch = memory.branch("trial")
    assert (memory.get(*KEY).value, branch.get(*KEY).value) == ("Ghent", "Oslo")
    assert branch.get(*KEY, as_of="t").value == "Porto" and branch.replica_id == "a"
    assert [(each.name, each.position, each.ops) for each in memory.branches()] == [("trial", 1, 1)]
    assert [c.values for c in memory.diff(branch).conflicts_opened] == [
        ["Ghent", "Oslo"]
    ] and not memory.conflicts()
    assert [c.values for c in memory.sync_from(branch).new_conflicts] == [["Ghent", "Oslo"]]
    branch.close()
    assert memory.get(*KEY).status == "conflicted"


def test_branching_copies_nothing_and_a_merge_looks_only_at_what_is_new(tmp_path, monkeypatch):
    with Memory.open(tmp_path / "a.jsonl") as memory:
        with memory.batch():
            for number in range(3_000):
                memory.add_claim("n", f"{number}", "p", number)
        size = (tmp_path / "a.jsonl").stat().st_size
        branch = memory.branch("trial")
        assert (tmp_path / "a.jsonl").stat().st_size < size + 3_000
        branch.add_claim(*KEY, "Oslo")
        monkeypatch.setattr(_receiver, "missing_positions", None)
        report = memory.sync_from(branch)
        assert (report.applied, report.duplicates, branch.sync_from(memory).duplicates) == (1, 0, 1)


def test_a_dropped_branch_is_gone_with_its_own_branches(reopen):
    memory = reopen()
    (branch := memory.branch("trial")).branch("inner").add_claim(*KEY, "Oslo")
    memory.drop_branch("trial")
    with pytest.raises(StoreNotFoundError, match="dropped"):
        branch.add_claim(*KEY, "lost")
    assert reopen().branches() == [] == reopen().branch("trial").branches()


def test_mistakes_are_named():
    (memory := Memory()).add_claim(*KEY, 1)
    branch = memory.branch("trial")
    for match, call in [
        ("exists, at position 1", lambda: memory.branch("trial", at=0)),
        ("must not have", lambda: memory.branch("a#b")),
        ("no branch", lambda: memory.drop_branch("other")),
    ]:
        with pytest.raises(ValidationError, match=match):
            call()
    with pytest.raises(UsageError, match="compact the parent"):
        branch.compact()


def test_another_process_and_a_backup_reach_a_branch_by_its_path(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory:
        branch = memory.branch("trial")
        branch.branch("inner")
        assert branch.get(*KEY).status == "unknown"
        script = f"from statefuse import Memory; Memory.open({f'{path}#trial'!r}).add_claim(*{KEY}, 'Oslo')"
        subprocess.run([sys.executable, "-c", script], check=True)
        assert branch.get(*KEY).value == "Oslo"
        memory.backup(tmp_path / "copy.jsonl")
    with Memory.open(f"{tmp_path}/copy.jsonl#trial") as copy, Memory.open(f"{path}#trial#inner") as inner:
        assert (copy.get(*KEY).value, inner.status().ops) == ("Oslo", 0)
    with pytest.raises(StoreNotFoundError, match="no branch 'typo'"):
        Memory.open(f"{path}#typo")


def test_erasure_reaches_the_shared_past_and_the_branches_own_claims(reopen, tmp_path):
    memory = reopen()
    memory.add_claim("n", "ann", "phone", "MARKER shared")
    branch = memory.branch("trial")
    branch.add_claim("n", "ann", "phone", "MARKER own")
    branch.add_claim(*KEY, "Oslo")
    branch.resolve(conflict := branch.conflicts()[0], select=conflict.candidates[0], reason="MARKER quoted")
    branch.branch("inner").add_claim("n", "ann", "mail", "MARKER inner")
    memory.branch("dropped").add_claim("n", "ann", "mail", "MARKER dropped")
    memory.drop_branch("dropped")
    assert memory.erase(namespace="n", subject="ann", dry_run=True).claims == 3
    report = memory.erase(namespace="n", subject="ann")
    assert (report.claims, report.scrubbed) == (3, True) and b"MARKER" not in on_disk(tmp_path)
    memory = reopen()
    for each in memory.branch("trial"), memory.branch("trial").branch("inner"), memory.branch("late", at=1):
        (peer := Memory()).sync_from(each)
        assert "MARKER" not in repr(list(peer.ops())) and peer.quarantine() == [] and each.verify().ok
    assert memory.branch("trial").get(*KEY).value == "Oslo"


def test_an_erasure_from_a_peer_reaches_a_copy_that_only_a_branch_pulled(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        secret = (peer := Memory()).add_claim(*KEY, "MARKER")
        (branch := memory.branch("trial")).sync_from(peer)
        peer.erase(claim_ids=[secret])
        memory.sync_from(peer)
        assert branch.get(*KEY).status == "unknown" and b"MARKER" not in on_disk(tmp_path)


def test_an_erasure_on_a_branch_stays_there_until_merged_and_says_so():
    secret = (memory := Memory()).add_claim(*KEY, "secret")
    branch = memory.branch("trial")
    assert branch.erase(claim_ids=[secret]).scrubbed is False
    assert (branch.get(*KEY).value, branch.status().claims, memory.get(*KEY).value) == (None, 0, "secret")
    memory.sync_from(branch)
    assert memory.get(*KEY).value is None


def test_async_code_branches_too():
    async def main():
        branch = await (memory := AsyncMemory()).branch("trial")
        await branch.add_claim(*KEY, "Oslo")
        assert len((await memory.diff(branch)).added) == 1
        assert (await memory.sync_from(branch)).applied == 1

    asyncio.run(main())
