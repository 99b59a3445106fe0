import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore
from langmem import create_manage_memory_tool, create_search_memory_tool
from pydantic import ValidationError as ToolInputError

from integrations.embeddings import embed
from integrations.langmem.recipe import INDEX
from statefuse import Memory, UsageError, ValidationError
from statefuse.integrations import AsyncLangMemAdapter, Item, LangMemAdapter, ProjectionService, _langmem
from statefuse.testing import AdapterContract

pytestmark = pytest.mark.usefixtures("embeddings_url")

MARKER = "zebra-7731"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store" / "store.db"


def on_disk(file, content):
    return any(content in each.read_bytes() for each in file.parent.iterdir())


class StoreChecks(AdapterContract):
    kind = LangMemAdapter

    @pytest.fixture
    def adapter(self, store):
        return self.kind(store)

    @pytest.fixture
    def call(self, run):
        """Call a method of a store or a tool, or its async twin."""
        lead = "a" if self.kind is AsyncLangMemAdapter else ""
        return lambda owner, method, *arguments: run(getattr(owner, lead + method)(*arguments))

    @pytest.mark.parametrize("name", ["project", "{a.b} *"])
    def test_langmems_search_tool_finds_the_items(self, memory, service, adapter, store, call, name):
        memory.add_claim(name, "office", "city", "Ghent")
        memory.add_claim(name, "launch", "deadline", "2026-04-10")
        service.synchronize(name)
        tool = create_search_memory_tool(adapter.scope(name), store=store)
        best, _ = json.loads(call(tool, "invoke", {"query": "when do we ship?"}))
        assert best["value"]["content"] == "launch deadline: 2026-04-10"
        # Only the text is embedded, whatever fields the store indexes.
        expected = embed("when do we ship?") @ embed("launch deadline: 2026-04-10")
        assert best["score"] == pytest.approx(expected, abs=1e-4)

    def test_an_agents_own_memories_are_left_alone(self, memory, service, index, adapter, store, call):
        scope = adapter.scope("project")
        tool = create_manage_memory_tool(scope, store=store)
        call(tool, "invoke", {"content": "office city: Oslo"})
        (theirs,) = call(store, "search", scope)
        memory.add_claim("project", "office", "city", "Ghent")
        service.synchronize("project")
        (ours,) = index.stored("project")
        call(store, "put", (*scope, "child"), ours, {"content": "lunch: soup"})
        assert index.search("project", "office city Oslo", 3) == [None, '["office", "city", ""]', None]
        with pytest.raises(ToolInputError):
            call(tool, "invoke", {"action": "delete", "id": ours})
        index.delete("project", [theirs.key])
        memory.erase(namespace="project")
        assert service.verify("project").deleted == 1
        assert index.search("project", "office city Oslo", 3) == [None, None]

    def test_an_overwritten_item_is_repaired(self, memory, service, index, adapter, store, call):
        memory.add_claim("project", "office", "city", "Ghent")
        service.synchronize("project")
        call(store, "put", adapter.scope("project"), *index.stored("project"), {"content": {"city": "Oslo"}})
        assert service.verify("project").updated == 1
        assert index.texts("project") == ["office city: Ghent"]

    def test_a_listing_grows_until_it_has_all(self, index, monkeypatch):
        monkeypatch.setattr(_langmem, "_FIRST_LISTING", 2)
        index.put("project", [Item(f"{number:x}", "p", f"desk {number}") for number in range(21)])
        assert len(index.stored("project")) == 21


class SqliteChecks(StoreChecks):
    @pytest.fixture
    def pragma(self, store, run):
        return lambda setting: run(run(store.conn.execute(f"PRAGMA {setting}")).fetchall())

    @pytest.mark.parametrize("journal", ["DELETE", "WAL"])
    def test_erasure_leaves_no_text_or_embedding(self, memory, service, index, file, pragma, journal):
        pragma(f"journal_mode = {journal}")
        pragma("secure_delete = OFF")  # Some builds of SQLite overwrite deleted rows by themselves.
        memory.add_claim("project", "office", "city", "Ghent")
        traces = [MARKER.encode()]
        for version in range(2):
            memory.update_claim("project", "patient", "note", f"{MARKER} {version} " * 100)
            service.synchronize("project")
            traces.append(embed(index.texts("project")[1]).tobytes()[:32])
            assert on_disk(file, traces[0]) and on_disk(file, traces[-1])
        memory.erase(namespace="project", subject="patient")
        report = service.synchronize("project")
        assert (report.deleted, report.failed, report.warnings) == (1, [], [])
        assert not any(on_disk(file, trace) for trace in traces)
        assert index.search("project", "office", 5) == ['["office", "city", ""]']

    def test_a_purge_that_a_reader_blocks_is_retried(self, memory, service, file, pragma):
        pragma("journal_mode = WAL")
        pragma("busy_timeout = 10")
        memory.add_claim("project", "patient", "note", MARKER)
        service.synchronize("project")
        memory.erase(namespace="project")
        with closing(sqlite3.connect(file)) as reader:
            reader.executescript("BEGIN; SELECT * FROM store")
            assert [failure.action for failure in service.synchronize("project").failed] == ["purge"]
        assert service.synchronize("project").failed == []
        assert not on_disk(file, MARKER.encode())

    def test_the_other_adapter_refuses_the_store(self, store):
        with pytest.raises(ValidationError, match=r"^store:"):
            (AsyncLangMemAdapter if self.kind is LangMemAdapter else LangMemAdapter)(store)


class TestInMemory(StoreChecks):
    @pytest.fixture
    def store(self):
        return InMemoryStore(index=INDEX)


class TestAsyncInMemory(TestInMemory):
    kind = AsyncLangMemAdapter


class TestSqlite(SqliteChecks):
    @pytest.fixture
    def store(self, file):
        with SqliteStore.from_conn_string(str(file), index=INDEX) as store:
            yield store


class TestAsyncSqlite(SqliteChecks):
    kind = AsyncLangMemAdapter

    @pytest.fixture
    def store(self, file, run):
        opening = AsyncSqliteStore.from_conn_string(str(file), index=INDEX)
        yield (store := run(opening.__aenter__()))
        store._task.cancel()  # The store never stops its own task.
        run(opening.__aexit__(None, None, None))


def test_after_a_restart_a_run_makes_no_call(file, tmp_path):
    with Memory.open(tmp_path / "memory.db") as memory:
        memory.add_claim("project", "office", "city", "Ghent")
        with (
            SqliteStore.from_conn_string(str(file), index=INDEX) as store,
            ProjectionService(memory, LangMemAdapter(store)) as service,
        ):
            service.synchronize("project")
        with SqliteStore.from_conn_string(str(file), index=INDEX) as store:
            adapter = LangMemAdapter(store)
            assert len(adapter.stored("project")) == 1
        with ProjectionService(memory, adapter) as service:  # The store is closed, so any call would fail.
            report = service.synchronize("project")
    assert (report.unchanged, report.failed) == (1, [])


def test_only_a_file_has_a_default_target(file):
    with SqliteStore.from_conn_string(str(file), index=INDEX) as store:
        assert LangMemAdapter(store, prefix=("a", "b")).target == f"langgraph:{file}#a.b"
        assert LangMemAdapter(store, target="main").target == "main"
    with SqliteStore.from_conn_string(":memory:", index=INDEX) as store:
        assert LangMemAdapter(store).target is None
    assert LangMemAdapter(InMemoryStore(index=INDEX)).target is None


def test_an_unknown_store_may_keep_text():
    class OwnStore(InMemoryStore):
        pass

    assert LangMemAdapter(InMemoryStore(index=INDEX)).purge("project") == []
    assert "OwnStore may keep deleted text" in LangMemAdapter(OwnStore(index=INDEX)).purge("project")[0]


def test_a_store_without_an_index_works_with_a_warning(file):
    with SqliteStore.from_conn_string(str(file)) as store:
        with pytest.warns(UserWarning, match="ignores the query"):
            adapter = LangMemAdapter(store)
        adapter.put("project", [Item("1", "p", "office city: Ghent")])
        assert (adapter.search("project", "lunch", 5), adapter.purge("project")) == (["p"], [])


def test_scopes_are_readable_and_distinct():
    store = InMemoryStore(index=INDEX)
    labels = [LangMemAdapter(store).scope(name)[1] for name in ("zoé team", "a.b", "a%2Eb", "*", "{x}")]
    assert labels == ["zoé team", "a%2Eb", "a%252Eb", "%2A", "%7Bx}"]
    assert LangMemAdapter(store).scope("project") == ("memories", "project")
    assert LangMemAdapter(store, prefix=("acme", "facts")).scope("project") == ("acme", "facts", "project")


@pytest.mark.parametrize(
    ("field", "value"),
    [("store", {}), ("target", 7)]
    + [("prefix", each) for each in ("memories", (), ("",), (1,), ("a.b",), ("{user}",), ("langgraph",))],
)
def test_wrong_arguments_are_named(field, value):
    with pytest.raises(ValidationError, match=f"^{field}:"):
        LangMemAdapter(**{"store": InMemoryStore(index=INDEX), field: value})


def test_a_missing_sdk_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph.store.base", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[langmem\]'"):
        LangMemAdapter(object())


def test_the_recipe_runs():
    command = [sys.executable, "-m", "integrations.langmem.recipe"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert "DISPUTED" in printed
    assert "own search: launch deadline (disputed): " in printed
    assert printed.endswith("Deleted: 2\n")
