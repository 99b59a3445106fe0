"""The file of references, and where it is kept."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from statefuse import CorruptionError, FormatError, Memory, UsageError, integrations
from statefuse.integrations import ProjectionService, SQLiteExternalReferenceStore


@pytest.mark.parametrize("name", ["b.db", "b.jsonl"])
def test_a_memory_on_disk_goes_on_from_its_cursor_and_keeps_no_text_there(tmp_path, index, name):
    for _ in range(2):
        index.calls.clear()
        with Memory.open(tmp_path / name) as memory, ProjectionService(memory, index) as service:
            memory.add_claim("marker", "marker", "marker", "marker", idempotency_key="once")
            service.synchronize("marker")
    assert index.calls == []
    assert b"marker" not in (tmp_path / f"{name}.references").read_bytes()


def test_an_index_without_a_target_gets_no_file(tmp_path, memory, index):
    index.target = None
    ProjectionService(memory, index).synchronize("n")
    assert list(tmp_path.glob("*.references")) == []


def test_other_files_are_refused_and_left_alone(tmp_path, memory):
    (tmp_path / "notes.txt").write_text("notes" * 100)
    with pytest.raises(CorruptionError, match="delete it"):
        SQLiteExternalReferenceStore(tmp_path / "notes.txt")
    with pytest.raises(FormatError, match="another database"):
        SQLiteExternalReferenceStore(memory.store.location)
    assert (tmp_path / "notes.txt").read_text() == "notes" * 100 and memory.verify().ok


def test_a_newer_format_is_refused(tmp_path):
    SQLiteExternalReferenceStore(tmp_path / "r").close()
    with closing(sqlite3.connect(tmp_path / "r")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(FormatError, match="upgrade statefuse"):
        SQLiteExternalReferenceStore(tmp_path / "r")


def test_importing_the_adapters_loads_no_sdk():
    script = "import statefuse.integrations, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "statefuse.integrations._mem0" in loaded
    assert not loaded & {"mem0", "langgraph", "letta_client", "graphiti_core"}


@pytest.mark.parametrize("name", ["Mem0", "AsyncMem0", "LangMem", "AsyncLangMem", "Letta", "AsyncGraphiti"])
def test_a_missing_sdk_names_the_install_command(monkeypatch, name):
    for module in "mem0", "langgraph", "langmem", "letta_client", "graphiti_core":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"pip install '\.\[{name.removeprefix('Async').lower()}\]'"):
        getattr(integrations, f"{name}Adapter")(object())
