"""What lies at the end of a store's file, or beside it, is neither missed nor left to leak."""

import shutil

import pytest

from statefuse import Memory, doctor, repair
from tests.upkeep.looking import traces


@pytest.fixture
def cut_backup(tmp_path):
    memory = Memory()
    with memory.batch():
        memory.add_claim("n", "s", "p", 1)
        memory.add_claim("n", "s", "q", 2)
    memory.backup(path := tmp_path / "cut.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    return memory, path


def test_an_unfinished_last_line_is_reported(cut_backup):
    _, path = cut_backup
    with Memory.open(path) as memory:
        report = memory.verify()
    assert (report.ok, report.ops) == (True, 0)
    assert "unfinished line" in report.warnings[0]
    assert [each.check for each in doctor(path) if each.level == "warning"] == ["files"]


def test_repair_refetches_an_unfinished_last_line(cut_backup):
    peer, path = cut_backup
    report = repair(path, [peer])
    assert (report.ops, report.refetched, report.damaged_copy) == (2, 2, None)


def test_repair_keeps_an_unfinished_last_line_that_it_cannot_refetch(cut_backup):
    _, path = cut_backup
    before = path.read_bytes()
    with open(repair(path).damaged_copy, "rb") as kept:
        assert kept.read() == before
    with Memory.open(path) as memory:
        assert "erasure does not reach" in memory.verify().warnings[0]


def test_erasure_removes_what_a_killed_repair_left(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory:
        claim = memory.add_claim("n", "s", "p", "topsecret-value")
        shutil.copy(tmp_path / "a.db-wal", tmp_path / "a.db.new-wal")
        memory.erase(claim_ids=[claim])
    assert traces(path, "topsecret-") == []


@pytest.mark.parametrize("name", ["copy.db", "copy.jsonl"])
def test_a_backup_is_as_private_as_its_store(tmp_path, name):
    with Memory.open(path := tmp_path / "a.db") as memory:
        path.chmod(0o600)
        memory.backup(tmp_path / name)
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
