"""Erased bytes leave a SQLite store's files, without a rewrite of the whole."""

import os
import re
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from statefuse import Memory
from statefuse.stores import _pages, _sqlite, _wal
from tests.upkeep.looking import traces

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="there, each erasure rewrites the file")


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(_wal, "_WAL_BYTES", 200_000)
    monkeypatch.setattr(_sqlite, "_READER_SECONDS", 0.01)
    return tmp_path / "a.db"


@contextmanager
def watched(path):
    """Yield a memory, and the statements that it runs."""
    with Memory.open(path) as memory:
        memory.store._skip_syncs()
        memory.store._connection.raw().set_trace_callback((statements := []).append)
        yield memory, statements


def fill(memory, seed, people=600):
    """Split many pages, by names that come in no order. Return the claims about each."""
    random = Random(seed)
    claims = {f"person-{random.getrandbits(48):012x}": [] for _ in range(people)}
    names = list(claims)
    for start in range(0, people, 20):
        with memory.batch():
            for name in names[start : start + 20]:
                value = f"{name} " * random.choice([1, 1, 3, 10, 10, 20, 400])
                claims[name].append(memory.add_claim("n", name, "p" * random.randrange(1, 150), value))
        with memory.batch():
            for name in random.sample(names[: start + 20], 3):
                claims[name].append(memory.update_claim("n", name, "q", f"{name} {start}"))
    return claims


def erase_some(memory, claims, part):
    """Erase one person in five, and return those of their names that are still in the files."""
    names = list(claims)[part::5]
    assert memory.erase(claim_ids=[claim for name in names for claim in claims[name]]).scrubbed
    memory.add_claim("n", "person", "p", part)  # The cache must not bring any back.
    files = b"".join(file.read_bytes() for file in Path(memory.store.location).parent.iterdir())
    return set(names) & set(re.findall(r"person-[0-9a-f]{12}", files.decode("latin-1")))


@pytest.mark.parametrize("seed", [1, 2])
def test_no_stale_copy_outlives_an_erasure_and_the_file_is_not_rewritten(path, monkeypatch, seed):
    monkeypatch.setattr(_sqlite, "_REWRITE_AT", 0)
    with watched(path) as (memory, _):
        claims = fill(memory, seed)
    with watched(path) as (memory, statements), patch.object(_pages.Pages, "all") as every_page:
        kept = memory.add_claim("n", "kept", "p", "x" * 9000)
        assert [erase_some(memory, claims, part) for part in range(3)] == [set()] * 3
        assert "VACUUM" not in statements and not every_page.called
        assert memory.verify().ok and memory.op(kept).record.value == "x" * 9000


def test_secure_delete_alone_would_leave_copies(path, monkeypatch):
    monkeypatch.setattr(_sqlite, "_REWRITE_AT", 0)
    with watched(path) as (memory, _), patch.object(_pages.Pages, "wipe"):
        claims = fill(memory, 1)
        left = [erase_some(memory, claims, part) for part in range(3)]
        print(left)
        assert any(left)


def test_what_a_writer_without_secure_delete_left_goes_too(path, monkeypatch):
    monkeypatch.setattr(_sqlite, "_REWRITE_AT", 0)
    with watched(path) as (memory, statements):
        claim = memory.add_claim("n", "s", "p", "topsecret-" * 2000)
        with closing(sqlite3.connect(path)) as other:
            other.executescript("PRAGMA secure_delete = OFF; UPDATE statefuse_ops SET body = x'00'")
        with memory.store.transaction():
            memory.store.write(_sqlite.Commit(stripped=[bytes.fromhex(claim)], scrub=True))
        assert memory.store.scrub() and "VACUUM" not in statements
        assert traces(path, "topsecret-") == []


def test_a_file_that_another_program_wrote_is_rewritten_once(path):
    with watched(path) as (memory, _):
        claims = [memory.add_claim("n", f"s{number}", "p", f"topsecret-{number}") for number in range(2)]
    with closing(sqlite3.connect(path)) as other:
        other.executescript("CREATE TABLE t AS SELECT body FROM statefuse_ops; DROP TABLE t")
    for claim, rewrites in zip(claims, [1, 0], strict=True):
        with watched(path) as (memory, statements):
            assert memory.erase(claim_ids=[claim]).scrubbed
            assert statements.count("VACUUM") == rewrites
    assert traces(path, "topsecret-") == []


@pytest.mark.parametrize("starts", ["before", "after"])
def test_a_long_read_costs_later_syncs_no_rewrite_no_wait_and_no_room(path, starts):
    with watched(path) as (memory, statements), closing(sqlite3.connect(path)) as reader:
        claim = memory.add_claim("n", "s", "p", "topsecret-" * 5000)
        read = "BEGIN; SELECT count(*) FROM statefuse_ops"
        empty_log = memory.store._empty_log

        def read_then_empty():
            if not reader.in_transaction:
                reader.executescript(read)
            return empty_log()

        if starts == "before":
            reader.executescript(read)
        with patch.object(memory.store, "_empty_log", read_then_empty):
            assert not memory.erase(claim_ids=[claim]).scrubbed
        size = os.path.getsize(f"{path}-wal")
        statements.clear()
        with patch("time.sleep") as sleep:
            assert not any(memory.store.scrub() for _ in range(5))
        assert not sleep.called and not [each for each in statements if "VACUUM" in each or "TRUNC" in each]
        assert os.path.getsize(f"{path}-wal") == size

        reader.rollback()
        memory.sync_from(Memory())
        assert traces(path, "topsecret-") == []


def test_with_little_room_an_erasure_needs_no_rewrite_and_one_that_is_owed_waits(path):
    no_room = patch.object(_sqlite, "disk_usage", return_value=SimpleNamespace(free=0))
    with watched(path) as (memory, statements):
        first, second = (memory.add_claim("n", name, "p", f"topsecret-{name} " * 5000) for name in "ab")
        with no_room:
            assert memory.erase(claim_ids=[first]).scrubbed
            assert traces(path, "topsecret-a") == []
            os.utime(path, (1, 1))
            assert not memory.erase(claim_ids=[second]).scrubbed
        assert "VACUUM" not in statements
        assert memory.store.scrub() and traces(path, "topsecret-") == []


def test_a_rewrite_that_fails_gives_its_room_back_and_is_not_tried_at_each_sync(path):
    with watched(path) as (memory, _):
        claim = memory.add_claim("n", "s", "p", "topsecret-value")
        os.utime(path, (1, 1))
        run, tries = memory.store._run, []

        def filling_the_disk(sql, *parameters):
            if sql != "VACUUM":
                return run(sql, *parameters)
            tries.append(os.path.getsize(f"{path}-wal"))
            raise memory.store._translate(sqlite3.OperationalError("database or disk is full"))

        with patch.object(memory.store, "_run", filling_the_disk):
            assert not memory.erase(claim_ids=[claim]).scrubbed
            assert not memory.store.scrub()
        assert len(tries) == 1 and tries[0] > os.path.getsize(f"{path}-wal") == 0
    with Memory.open(path) as memory:
        assert memory.store.scrub() and traces(path, "topsecret-") == []
