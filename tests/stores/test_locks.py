"""The ways in which a process can lose its hold on a SQLite file. Each is safe, or the write is refused."""

import os
import shutil
import socket
import sqlite3
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from subprocess import PIPE, Popen, run
from unittest.mock import patch

import pytest

from statefuse import JsonlStore, Memory, StateFuseError, StoreError, StoreLockedError
from statefuse.formats import export_claims, import_file
from statefuse.integrations import SQLiteExternalReferenceStore
from statefuse.review import write_report
from statefuse.stores import _pins, _wal
from statefuse.stores._connection import is_in_use

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and Linux's locks")
KEY = "n", "office", "city"
VISIT = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], timeout=60)
connection.execute("SELECT * FROM sqlite_master").fetchall()
connection.close()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.db"


@pytest.fixture
def start(pytestconfig):
    with ExitStack() as stack:

        def start(*arguments, module="tests.stores.forking", **options):
            command = [sys.executable, "-m", module, *map(str, arguments)]
            child = Popen(command, cwd=pytestconfig.rootpath, stdin=PIPE, stdout=PIPE, text=True, **options)
            stack.enter_context(child)
            stack.callback(child.terminate)
            return child

        yield start


@pytest.fixture
def plain_locks(monkeypatch):
    """Only the locks that every Unix has."""
    monkeypatch.setattr(_pins, "LASTING", False)


def visit(path):
    """Open and close a store in another process, which deletes the log if it sees no other user."""
    run([sys.executable, "-S", "-c", VISIT, path], check=True)


def stored(path):
    with Memory.open(path) as memory:
        assert memory.verify().ok
        return {op.op_id for op in memory.ops()}


@pytest.mark.parametrize("whose", ["own", "inherited"])
def test_a_forked_child_keeps_its_writes_when_the_parent_closes(path, start, whose):
    assert start("parent_closes", path, whose).wait() == 0
    assert len(stored(path)) == 102


def test_a_daemon_keeps_its_writes(path, start):
    daemon = start("daemon", path)
    assert (daemon.stdout.readline(), daemon.wait()) == ("ready\n", 0)
    visit(path)
    daemon.communicate("\n")
    assert len(stored(path)) == 102


def test_a_pool_of_forked_workers_keeps_every_write(path, start):
    assert start("pool", path).wait() == 0
    assert len(stored(path)) == 102


def test_gunicorn_with_preload_keeps_every_write(path, start):
    written = set()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--preload --workers 2 --max-requests 4 --timeout 0 --bind fd://{listener.fileno()}"
        server = start(
            *options.split(),
            f"tests.stores.forking:app({str(path)!r})",
            module="gunicorn",
            pass_fds=[listener.fileno()],
            env=os.environ | {"HOME": str(path.parent), "XDG_RUNTIME_DIR": str(path.parent)},
        )
        for number in range(10):
            with closing(HTTPConnection(*listener.getsockname(), timeout=60)) as client:
                client.request("GET", f"/{number}")
                written.add(client.getresponse().read().decode())
            visit(path)
    server.terminate()
    server.wait()
    assert len(written) == 10 and written < stored(path)


def test_a_child_forked_during_a_transaction_is_refused_and_harms_nothing(path, start):
    refusals = start("in_transaction", path).communicate()[0].splitlines()
    assert ["in use when this process was forked" in each for each in refusals] == [True, True]
    assert len(stored(path)) == 1


def test_a_forked_child_does_not_free_its_parents_jsonl_lock(tmp_path, start):
    path = tmp_path / "a.jsonl"
    assert start("child_collects_the_writer", path).stdout.readline() == "ready\n"
    with Memory.open(path) as memory, pytest.raises(StoreLockedError):
        memory.add_claim(*KEY, "Porto")


OUR_OPENS = [
    lambda memory, file: memory.create_bundle(file),
    lambda memory, file: memory.create_bundle(file.parent / "new.bundle", since=file),
    lambda memory, file: memory.apply_bundle(file),
    lambda memory, file: import_file(memory, file, format="csv"),
    lambda memory, file: export_claims(memory, file, format="csv"),
    lambda memory, file: write_report(memory, file, overwrite=True),
    lambda memory, file: memory.backup(file),
    lambda memory, file: JsonlStore(file),
]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize("ending", ["", "-wal", "-shm"])
def test_we_never_open_a_file_of_an_open_store_as_data(path, plain_locks, link, ending):
    with Memory.open(path) as memory:
        first, file = memory.add_claim(*KEY, "Porto"), path.with_name(path.name + ending)
        if link:
            link(file, file := path.with_name("other.jsonl"))
        for call in OUR_OPENS:
            with pytest.raises(StateFuseError), patch.object(Path, "open", side_effect=AssertionError):
                call(Memory(), file)
        visit(path)
        second = memory.add_claim(*KEY, "Ghent")
    assert stored(path) == {first, second}


def test_an_open_reference_store_is_not_opened_as_data(tmp_path):
    with closing(SQLiteExternalReferenceStore(file := tmp_path / "references")):
        assert is_in_use(file)
    assert not is_in_use(file)


def test_a_copy_of_an_open_stores_folder_costs_no_write(path, tmp_path_factory):
    with Memory.open(path) as memory:
        first = memory.add_claim(*KEY, "Porto")
        shutil.copytree(path.parent, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True)
        visit(path)
        second = memory.add_claim(*KEY, "Ghent")
    assert stored(path) == {first, second}
    assert list(path.parent.iterdir()) == [path]


def test_with_plain_locks_a_write_after_a_copy_is_refused(path, plain_locks):
    with Memory.open(path) as memory:
        first = memory.add_claim(*KEY, "Porto")
        shutil.copy(path, path.with_name("copy.db"))
        visit(path)
        with pytest.raises(StoreError, match="deleted while in use, so nothing was written"):
            memory.add_claim(*KEY, "Ghent")
    assert stored(path) == {first}


def test_a_log_that_is_deleted_during_a_commit_fails_it_and_earlier_ones_are_kept(path):
    with Memory.open(path) as memory:
        first = memory.add_claim(*KEY, "Porto")
        with pytest.raises(StoreError, match="may be lost"), memory.store.transaction():
            memory.add_claim(*KEY, "Ghent")
            os.unlink(f"{path}-wal")
        with pytest.raises(StoreLockedError, match="a log that is gone"):
            Memory.open(path)
    assert first in stored(path)


def test_a_store_is_not_opened_under_two_names(path, start):
    with Memory.open(path):
        os.link(path, link := path.with_name("link.db"))
        with pytest.raises(StoreLockedError, match="under another name"):
            Memory.open(link)
    writer = start("write", path, "a", 1, module="tests.stores.children")
    written = writer.stdout.readline().split()
    with pytest.raises(StoreLockedError, match="under another name"):
        Memory.open(link)
    writer.communicate("\n")
    assert stored(link) == set(written)


def test_closing_a_store_leaves_the_programs_own_connection_its_locks(path):
    with Memory.open(path):
        own = sqlite3.connect(path)
        own.execute("PRAGMA schema_version").fetchall()
    with closing(own):
        visit(path)
        assert os.path.exists(f"{path}-wal")


def test_a_checkpoint_never_runs_beside_a_writer(path, monkeypatch):
    """Before SQLite 3.51.3, one that does can lose a commit."""
    monkeypatch.setattr(_wal, "_WAL_BYTES", 100_000)
    could_write = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            try:
                other.executescript("BEGIN IMMEDIATE; ROLLBACK")
                could_write.append(True)
            except sqlite3.OperationalError:
                could_write.append(False)

    with Memory.open(path) as memory, closing(sqlite3.connect(path, timeout=0)) as other:
        assert memory.store._run("PRAGMA wal_autocheckpoint") == [(0,)]
        memory.store._connection.raw().set_trace_callback(try_to_write)
        for number in range(30):
            memory.add_claim(*KEY, number)
        memory.store._connection.raw().set_trace_callback(None)
        assert set(could_write) == {False}
        assert os.path.getsize(f"{path}-wal") < 200_000
