import os
import subprocess

import pytest

from statefuse import Memory

SETTINGS = "user.name=test", "user.email=test@example.com", "core.autocrlf=true", "pull.rebase=false"


def git(folder, *words):
    options = [word for each in SETTINGS for word in ("-c", each)]
    own = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *options, *words], cwd=folder, env=own, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def commit(clone):
    git(clone, "add", "--all")
    git(clone, "commit", "--allow-empty", "--message", "Sync")


def merge(one, two):
    for clone in one, two:
        commit(clone)
    git(one, "pull", "--no-edit", two, "main")
    git(two, "pull", "--no-edit", one, "main")


@pytest.fixture
def clones(tmp_path):
    git(tmp_path, "init", "--initial-branch=main", "one")
    (tmp_path / "one" / ".gitattributes").write_text("* text eol=crlf\n")
    commit(tmp_path / "one")
    git(tmp_path, "clone", "one", "two")
    return tmp_path / "one", tmp_path / "two"


def sync(memories, clones):
    return [memory.sync(f"{clone}/memory/") for memory, clone in zip(memories, clones, strict=True)]


def test_two_clones_write_apart_merge_with_no_conflict_and_see_one_dispute(clones):
    a, b = memories = Memory(replica_id="a"), Memory(replica_id="b")
    a.add_claim("project", "launch", "deadline", "2026-04-10")
    b.add_claim("project", "launch", "deadline", "2026-04-20")
    sync(memories, clones)
    merge(*clones)
    for report in sync(memories, clones):
        (conflict,) = report.new_conflicts
        assert (report.sent, sorted(claim.replica_id for claim in conflict.candidates)) == (0, ["a", "b"])
    assert a.status().digest == b.status().digest


def test_two_clones_that_rewrite_and_pack_the_same_files_merge(clones, monkeypatch):
    monkeypatch.setattr("statefuse.sync._folder_sync.PACK_FILES", 3)
    a, b = memories = Memory(), Memory()
    for number in range(200):
        a.add_claim("n", f"s{number}", "p", number)
    sync(memories, clones)
    a.add_claim("n", "small", "p", 1)
    sync(memories, clones)
    merge(*clones)
    sync(memories, clones)
    before = set(clones[0].glob("memory/*.ops"))
    for number, memory in enumerate(memories):
        memory.erase(namespace="n", subject=f"s{198 + number}")
    sync(memories, clones)
    for memory in memories:
        memory.add_claim("n", "last", "p", 1)
    sync(memories, clones)
    merge(*clones)
    assert len(before) == 2 and not any(file.exists() for file in before)
    sync(memories, clones)
    (new := Memory()).sync_from(clones[0] / "memory")
    assert a.status().digest == b.status().digest == new.status().digest
    assert new.status().ops == 205
