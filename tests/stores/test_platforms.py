"""Stores that may only be read, and what macOS and Windows do otherwise, simulated."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock, patch

import pytest

from statefuse import Memory, StoreReadOnlyError, doctor, repair
from statefuse.cli import _projecting
from statefuse.server.mcp import _child
from statefuse.stores import _files
from statefuse.upkeep import _repair
from tests.mcp.kit import agent_on

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="simulates the others")
suffixes = pytest.mark.parametrize("suffix", [".db", ".jsonl"])
KEY = "n", "office", "city"
WINDOWS = SimpleNamespace(platform="win32")


@pytest.fixture
def path(suffix):
    with TemporaryDirectory() as folder:  # Other users cannot enter pytest's.
        with Memory.open(path := Path(folder) / f"é?#a{suffix}") as memory:
            memory.add_claim(*KEY, "Porto")
        yield path


def keep_reading():
    """Take back root's right to read any file, as Python and its packages may be in root's own folders."""
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    sets[0] |= sets[1] & 1 << 2  # CAP_DAC_READ_SEARCH, from the permitted set into the effective one.
    libc.capset(header, sets)


@contextmanager
def read_only(path):
    path.chmod(0o444)
    path.parent.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Nothing is read-only to root.
    try:
        if user == 0 and sys.platform == "linux":
            keep_reading()
        yield
    finally:
        os.seteuid(user)
        path.parent.chmod(0o755)
        path.chmod(0o644)


@suffixes
def test_a_read_only_store_is_read_and_refuses_writes(path):
    doctor(path)
    files = set(path.parent.iterdir())
    with read_only(path), Memory.open(path) as memory:
        assert (memory.get(*KEY).value, memory.verify().ok) == ("Porto", True)
        assert Memory().sync_from(memory).applied == 1
        with pytest.raises(StoreReadOnlyError, match="is read-only"):
            memory.add_claim(*KEY, "Ghent")
    assert set(path.parent.iterdir()) == files


@suffixes
def test_a_reader_of_a_read_only_store_sees_its_owners_later_writes(path):
    os.utime(path, (1, 1))
    with read_only(path):
        reader = Memory.open(path)
        assert reader.get(*KEY).value == "Porto"
    with reader:
        with Memory.open(path) as owner:
            owner.update_claim(*KEY, "Ghent")
        with read_only(path):
            assert reader.get(*KEY).value == "Ghent"


@suffixes
def test_mcp_recalls_from_a_read_only_store_without_a_receipt(path):
    async def recall(memory):
        async with agent_on(memory) as agent:
            return await agent("recall", query="office")

    async def remember(memory):
        async with agent_on(memory) as agent:
            return await agent.refused("remember", subject="s", predicate="p", value="v")

    with Memory.open(path) as memory:  # As another user, Python may not be able to import.
        assert asyncio.run(recall(memory))["receipt_id"]
    with read_only(path), Memory.open(path) as memory:
        recalled = asyncio.run(recall(memory))
        assert "Porto" in recalled["text"] and not recalled.get("receipt_id")
        assert "read-only" in asyncio.run(remember(memory))


def test_on_macos_commits_backups_and_repairs_flush_the_drive(tmp_path):
    with (
        patch.object(_files, "sys", SimpleNamespace(platform="darwin")),
        patch("fcntl.F_FULLFSYNC", 51, create=True),
        patch("fcntl.fcntl") as fcntl,
        patch("os.fsync") as fsync,
    ):
        with Memory.open(path := tmp_path / "a.jsonl") as memory:
            for work in lambda: memory.add_claim(*KEY, "Porto"), lambda: memory.backup(tmp_path / "b.jsonl"):
                fcntl.reset_mock()
                work()
                assert fcntl.call_args.args[1] == 51
        fcntl.reset_mock()
        repair(path)
    assert fcntl.called and not fsync.called


@suffixes
def test_on_windows_repair_replaces_no_file_that_it_has_open(path):
    replace = Path.replace

    def as_windows_does(draft, target):
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if os.readlink(descriptor) in (str(draft), str(target)):
                    raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    with patch.object(_repair, "sys", WINDOWS), patch.object(Path, "replace", as_windows_does):
        assert repair(path).ops == 1


def test_on_windows_the_proxy_ends_its_server_without_groups_or_sigkill(monkeypatch):
    monkeypatch.setattr(_child, "sys", WINDOWS)
    monkeypatch.delattr(os, "killpg")
    monkeypatch.setattr(_child, "signal", SimpleNamespace(SIGTERM=signal.SIGTERM))
    with _child.start(["cat"]) as child, patch.object(subprocess, "run") as run:
        _child.stop(child)
        assert child.returncode is not None
    assert run.call_args.args[0] == ["taskkill", "/T", "/F", "/PID", str(child.pid)]


def test_on_windows_watching_a_projection_ends_at_a_signal():
    async def watch():
        closed = asyncio.Event()

        async def follow(*_, **__):
            handlers[signal.SIGINT]()
            await closed.wait()

        service = SimpleNamespace(follow=follow, close=AsyncMock(side_effect=closed.set))
        with (
            patch.object(asyncio.get_running_loop(), "add_signal_handler", side_effect=NotImplementedError),
            patch("signal.signal", handlers.__setitem__),
        ):
            await asyncio.wait_for(_projecting._watch(service, Mock(as_json=True)), 60)
        return closed.is_set()

    handlers = {}
    assert asyncio.run(watch())
