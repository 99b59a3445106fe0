"""Real processes that share a store, are killed, or run out of disk."""

import sys
from collections import Counter
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest

from statefuse import Memory, StoreLockedError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and RLIMIT_FSIZE")
suffixes = pytest.mark.parametrize("suffix", [".db", ".jsonl"])


@pytest.fixture
def start(pytestconfig):
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "tests.stores.children", *map(str, arguments)]
            child = stack.enter_context(
                Popen(command, cwd=pytestconfig.rootpath, stdin=PIPE, stdout=PIPE, text=True)
            )
            stack.callback(child.kill)
            return child

        yield start


def acknowledged(child, batches):
    ids = [op_id for _ in range(batches) for op_id in child.stdout.readline().split()]
    assert len(ids) == 3 * batches
    return ids


def kill(child):
    """Send SIGKILL, and return what the child had acknowledged and was not read yet."""
    child.kill()
    assert child.wait() == -9
    return [op_id for line in child.stdout if line.endswith("\n") for op_id in line.split()]


def assert_holds(memory, written):
    ops = list(memory.ops())
    assert {op.op_id for op in ops} >= set(written)
    assert len(ops) - len(written) in (0, 3)  # The kill may fall between a commit and its acknowledgement.
    assert set(Counter(op.record.key.subject for op in ops).values()) == {3}


def test_four_processes_share_a_new_sqlite_file_and_one_is_killed(tmp_path, start):
    path = tmp_path / "a.db"
    victim, survivors = start("write", path, "victim"), [start("write", path, name, 30) for name in "abc"]
    written = acknowledged(victim, 10) + kill(victim)
    for child in survivors:
        written += acknowledged(child, 30)

    with Memory.open(path) as memory:
        assert_holds(memory, written)
        total = memory.status().ops
    assert [int(child.communicate("\n")[0]) for child in survivors] == [total] * 3


@suffixes
def test_a_reader_follows_a_writer_and_takes_over_when_it_is_killed(tmp_path, start, suffix):
    with Memory.open(path := tmp_path / f"a{suffix}") as memory:
        writer, written = start("write", path, "victim"), []
        for _ in range(15):
            written += acknowledged(writer, 1)
            seen = memory.store.head().position
            assert seen >= len(written) and seen % 3 == 0
        assert_holds(memory, written + kill(writer))
        after = memory.add_claim("n", "after", "p", 1)
    with Memory.open(path) as memory:
        assert list(memory.ops())[-1].op_id == after


def test_a_jsonl_store_refuses_a_writer_in_another_process_and_serves_readers(tmp_path, start):
    written = acknowledged(start("write", path := tmp_path / "a.jsonl", "first", 1), 1)
    with Memory.open(path) as memory:
        with pytest.raises(StoreLockedError, match="use SQLite"):
            memory.add_claim("n", "s", "p", 1)
        assert [op.op_id for op in memory.ops()] == written


@suffixes
def test_a_full_disk_leaves_nothing_partial_and_the_store_works_once_there_is_room(tmp_path, start, suffix):
    child = start("fill_disk", path := tmp_path / f"a{suffix}")
    assert child.stdout.readline().startswith(f"{path.resolve()}: ")
    assert child.stdout.readline() == "1\n"
    with Memory.open(path) as memory:
        assert memory.status().ops == 1

    assert child.communicate("\n")[0] == "21\n"
    with Memory.open(path) as memory:
        assert len(list(memory.ops())) == 21
