"""Erased bytes leave a SQLite store's files, without a rewrite of the whole."""

import os
import re
import sqlite3
import sys
from collections import Counter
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


def fill(memory, seed):
    """Split and rebalance many pages, by keys of all lengths in no order. Return each person's claims."""
    random = Random(seed)
    claims = {f"person-{random.getrandbits(48):012x}": [] for _ in range(300)}
    for turn in range(10):
        with memory.batch():
            for name in random.sample(list(claims), 150):
                predicate = "p" * Random(f"{name}{turn % 3}").randrange(1, 250)
                value = f"{name} " * (400 if name.endswith("f") else 1)
                claims[name].append(memory.update_claim("n", name, predicate, value))
    return claims


def names_in(path, pattern=rb"person-[0-9a-f]{12}"):
    files = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    return Counter(name.decode() for name in re.findall(pattern, files))


def left_after_erasing(memory, claims, names):
    assert memory.erase(claim_ids=[claim for name in names for claim in claims[name]]).scrubbed
    memory.add_claim("n", "person", "p", 1)  # The cache must not bring any back.
    return names & names_in(Path(memory.store.location)).keys()


@pytest.mark.parametrize("seed", [1, 2])
def test_no_stale_copy_outlives_an_erasure_and_the_file_is_not_rewritten(path, monkeypatch, seed):
    monkeypatch.setattr(_sqlite, "_REWRITE_AT", 0)
    # A twin with only `secure_delete` shows who has more copies than a row and an index entry for each claim.
    with patch.object(_pages.Pages, "wipe"), watched(twin := path.with_name("twin.db")) as (memory, _):
        claims = fill(memory, seed)
        assert memory.store._empty_log()
        topics = names_in(twin, rb"\x1f(person-[0-9a-f]{12})")
        copied = {name for name in claims if topics[name] > 2 * len(claims[name])}
        if not (copied and left_after_erasing(memory, claims, copied)):
            pytest.skip("this version of SQLite leaves no copies with this seed")

    with watched(path) as (memory, _):
        claims = fill(memory, seed)
    with watched(path) as (memory, statements), patch.object(_pages.Pages, "all") as every_page:
        assert left_after_erasing(memory, claims, copied | set(list(claims)[::9])) == set()
        assert "VACUUM" not in statements and not every_page.called
        assert memory.verify().ok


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
