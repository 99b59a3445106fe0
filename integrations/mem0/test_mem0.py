import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from mem0 import AsyncMemory as AsyncMem0Memory
from mem0 import Memory as Mem0Memory
from qdrant_client import QdrantClient

from integrations.embeddings import serving
from integrations.mem0.recipe import local_config
from statefuse import Memory, UsageError, ValidationError
from statefuse.integrations import (
    AsyncMem0Adapter,
    InMemoryExternalReferenceStore,
    Item,
    Mem0Adapter,
    ProjectionService,
    SearchRequest,
    _mem0,
)
from statefuse.testing import AdapterContract

MARKER = "zebra-7731"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mem0").mkdir()
    return tmp_path / "mem0"


@pytest.fixture
def config(folder, embeddings_url):
    return local_config(folder, embeddings_url)


@pytest.fixture
def open_mem0(config):
    opened = []

    def open_(kind=Mem0Memory):
        opened.append(mem0 := kind.from_config(config))
        mem0.llm = None  # Any use of it fails.
        return mem0

    yield open_
    for mem0 in opened:
        mem0.vector_store.client.close()
        mem0.close()


def items(count):
    return [
        Item(f"{number:032x}", f'["desk {number}", "p", ""]', f"desk {number}") for number in range(count)
    ]


def files_with(folder, text):
    return {file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()}


def run_module(name, *arguments):
    command = [sys.executable, "-m", f"integrations.mem0.{name}", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


class Mem0Checks(AdapterContract):
    def test_mem0s_own_search_finds_the_items(self, memory, service, adapter, mem0, run):
        memory.add_claim("team a*", "launch", "deadline", "2026-04-10")
        service.synchronize("team a*")
        found = run(mem0.search("when do we ship?", filters={"user_id": adapter.scope("team a*")}))
        assert [row["memory"] for row in found["results"]] == ["launch deadline: 2026-04-10"]

    def test_the_users_own_memories_are_left_alone(self, memory, service, index, mem0, run):
        theirs = run(mem0.add("office city: Oslo", user_id="project", infer=False))["results"][0]["id"]
        memory.add_claim("project", "office", "city", "Ghent")
        service.synchronize("project")
        assert index.search("project", "office city Oslo", 2) == [None, '["office", "city", ""]']
        (ours,) = index.stored("project")
        index.delete("project", [theirs])
        index.delete("other", [ours])
        memory.erase(namespace="project")
        assert service.verify("project").deleted == 1
        assert run(mem0.get(theirs))["memory"] == "office city: Oslo"
        assert len(run(mem0.history(theirs))) == 1

    def test_an_edit_made_in_mem0_is_repaired(self, memory, service, index, mem0, run):
        memory.add_claim("project", "office", "city", "Ghent")
        service.synchronize("project")
        run(mem0.update(*index.stored("project"), text="office city: Oslo", expiration_date="2001-01-01"))
        assert service.verify("project").updated == 1
        assert index.texts("project") == ["office city: Ghent"]

    def test_erasure_leaves_no_text_in_history_or_files(self, memory, service, index, mem0, run, folder):
        # Some builds of SQLite overwrite deleted rows by themselves.
        points = mem0.vector_store.client._client.collections["mem0"].storage.storage
        for connection in mem0.db.connection, points:
            connection.execute("PRAGMA secure_delete = OFF")
        memory.add_claim("project", "office", "city", "Ghent")
        memory_ids = set()
        for version in range(2):
            memory.update_claim("project", "patient", "note", f"{MARKER} {version} " * 100)
            service.synchronize("project")
            memory_ids |= {at for at, item in index.stored("project").items() if MARKER in item.text}
        assert files_with(folder, MARKER) == {"history.db", "storage.sqlite"}
        memory.erase(namespace="project", subject="patient")
        report = service.synchronize("project")
        assert (report.deleted, report.failed, report.warnings) == (1, [], [])
        assert [run(mem0.history(memory_id)) for memory_id in memory_ids] == [[], []]
        assert files_with(folder, MARKER) == set()
        memory.add_claim("project", "office", "floor", 3)
        assert service.synchronize("project").created == 1
        assert index.texts("project") == ["office city: Ghent", "office floor: 3"]

    def test_a_listing_grows_until_it_has_all(self, index, monkeypatch):
        monkeypatch.setattr(_mem0, "_FIRST_LISTING", 2)
        index.put("project", items(21))
        assert len(index.stored("project")) == 21


class TestMem0(Mem0Checks):
    @pytest.fixture
    def mem0(self, open_mem0):
        return open_mem0()

    @pytest.fixture
    def adapter(self, mem0):
        return Mem0Adapter(mem0)

    def test_threads_may_write_and_search_at_once(self, mem0, adapter):
        def work(item):
            own = Mem0Adapter(mem0)
            own.put("project", [item])
            return own.search("project", item.text, 1)

        with ThreadPoolExecutor(16) as threads:
            assert list(threads.map(work, items(150))) == [[item.pointer] for item in items(150)]
        assert len(adapter.stored("project")) == 150


class TestAsyncMem0(Mem0Checks):
    @pytest.fixture
    def mem0(self, open_mem0):
        return open_mem0(AsyncMem0Memory)

    @pytest.fixture
    def adapter(self, mem0):
        return AsyncMem0Adapter(mem0)

    def test_tasks_may_write_at_once_on_one_loop_after_another(self, mem0, adapter):
        async def write(namespace):
            adapters = [adapter, AsyncMem0Adapter(mem0)]
            await asyncio.gather(
                *(adapters[at % 2].put(namespace, [each]) for at, each in enumerate(items(150)))
            )
            return await adapter.stored(namespace)

        assert [len(asyncio.run(write(namespace))) for namespace in ("first", "second")] == [150, 150]


def test_mem0_works_with_its_defaults(folder, embeddings_url, monkeypatch):
    # Only the place is changed: the default folder, /tmp/qdrant, may hold someone's memories.
    defaults = Mem0Memory.__init__.__defaults__[0].vector_store.config
    assert defaults.path == _mem0._DEFAULT_FOLDER
    monkeypatch.setattr(defaults, "path", str(folder))
    monkeypatch.setattr(_mem0, "_DEFAULT_FOLDER", str(folder))
    memory = Memory()
    memory.add_claim("project", "office", "city", "Ghent")
    memory.add_claim("project", "launch", "deadline", "2026-04-10")
    memory.add_claim("project", "launch", "deadline", "2026-05-01")
    with serving(dimensions=1536) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)

        service = ProjectionService(
            memory, Mem0Adapter(mem0 := Mem0Memory()), InMemoryExternalReferenceStore()
        )
        report = service.synchronize("project")
        context = service.search(SearchRequest("launch deadline", "project"))

    mem0.vector_store.client.close()
    assert (report.created, report.updated, report.deleted, report.unchanged, report.failed) == (
        2,
        0,
        0,
        0,
        [],
    )
    assert [claim.value for claim in context.claims[:2]] == ["2026-04-10", "2026-05-01"]
    assert [conflict.values for conflict in context.conflicts] == [["2026-04-10", "2026-05-01"]]
    assert Mem0Adapter(mem0).target is None


def test_after_a_restart_a_run_makes_no_call(open_mem0, tmp_path):
    with Memory.open(tmp_path / "memory.db") as memory:
        memory.add_claim("project", "office", "city", "Ghent")
        with ProjectionService(memory, Mem0Adapter(first := open_mem0())) as service:
            service.synchronize("project")
        first.vector_store.client.close()
        with ProjectionService(memory, Mem0Adapter(second := open_mem0())) as service:
            assert service.search(SearchRequest("office", "project")).claims[0].value == "Ghent"
            second.vector_store.client.close()  # Now any call would fail.
            report = service.synchronize("project")
    assert (report.unchanged, report.failed) == (1, [])


def test_the_target_is_the_folder_unless_it_is_given(open_mem0, folder):
    mem0 = open_mem0()
    assert Mem0Adapter(mem0).target == f"mem0:{folder}/qdrant#mem0"
    assert Mem0Adapter(mem0, target="main").target == "main"


def test_qdrant_in_memory_has_no_target_and_no_files(open_mem0, config):
    config["vector_store"]["config"]["path"] = ":memory:"
    adapter = Mem0Adapter(open_mem0())
    assert (adapter.target, adapter.purge("project")) == (None, [])


def test_a_qdrant_server_is_named_without_secrets_and_may_keep_text(open_mem0, embeddings_url, monkeypatch):
    mem0 = open_mem0()
    address = embeddings_url.split("/")[2]  # It is never called.
    with closing(
        QdrantClient(url=f"https://me:pw@{address}", api_key="k", check_compatibility=False)
    ) as client:
        with monkeypatch.context() as patch:
            patch.setattr(mem0.vector_store, "client", client)
            adapter = Mem0Adapter(mem0)
        assert adapter.target == f"mem0:{address}#mem0"
        assert "qdrant store may keep deleted text" in adapter.purge("project")[0]


def test_scopes_are_readable_and_distinct(open_mem0):
    scopes = map(Mem0Adapter(open_mem0()).scope, ["project", "zoé@example.com", "a b", "a%20b", "*"])
    assert list(scopes) == ["project", "zoé@example.com", "a%20b", "a%2520b", "%2A"]


def test_wrong_arguments_are_named(open_mem0):
    mem0 = open_mem0()
    for field, call in [
        ("mem0", lambda: AsyncMem0Adapter(mem0)),
        ("mem0", lambda: Mem0Adapter(Memory())),
        ("target", lambda: Mem0Adapter(mem0, target=7)),
        ("namespace", lambda: Mem0Adapter(mem0).scope("")),
    ]:
        with pytest.raises(ValidationError, match=f"^{field}:"):
            call()


def test_a_missing_sdk_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mem0", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[mem0\]'"):
        Mem0Adapter(object())


def test_the_recipe_runs():
    done = run_module("recipe")
    assert done.returncode == 0
    assert "DISPUTED" in done.stdout
    assert "own search: launch deadline (disputed): " in done.stdout
    assert done.stdout.endswith("Deleted: 2\n")


def test_the_benchmark_counts_calls():
    printed = run_module("benchmark", "--claims=40", "--queries=4").stdout  # Too small for its timing target.
    for line in "no change: 0", "an added claim: 1", "an updated claim: 3", "a retracted claim: 2":
        assert f"Calls after {line} " in printed
    assert "Added, query by query" in printed


def test_subjects_can_be_mem0_s_users_and_a_change_of_that_leaves_nothing_behind(open_mem0):
    memory, mem0 = Memory(), open_mem0()
    for namespace, subject, plan in ("crm", "ACME Corp", "gold"), ("crm", "*", "free"), ("old", "*", "trial"):
        memory.add_claim(namespace, subject, "plan", plan)
    memory.alias("crm", subject="Acme", to="ACME Corp")

    def plans(service, subject):
        found = service.search(SearchRequest("plan", "crm", subject=subject))
        return sorted(claim.value for claim in found.claims)

    (before := ProjectionService(memory, Mem0Adapter(mem0))).synchronize("crm")
    service = ProjectionService(memory, adapter := Mem0Adapter(mem0, user_id="subject"))
    assert plans(before, "Acme") == ["gold"]
    assert not service.rebuild("crm").failed and not service.synchronize("old").failed
    (hit,) = mem0.search("plan", filters={"user_id": adapter.scope("ACME Corp")})["results"]
    assert hit["memory"].endswith("gold") and mem0.get_all(filters={"user_id": "crm"})["results"] == []
    assert [plans(service, each) for each in ("Acme", "*", "nobody", None)] == [
        ["gold"],
        ["free"],
        [],
        ["free", "gold"],
    ]

    memory.erase(namespace="crm", subject="Acme")
    service.synchronize("crm")
    assert mem0.get_all(filters={"user_id": adapter.scope("ACME Corp")})["results"] == []


def test_the_async_adapter_searches_by_subject(open_mem0):
    async def search():
        adapter = AsyncMem0Adapter(open_mem0(AsyncMem0Memory), user_id="subject")
        await adapter.put("n", items(3))
        return await adapter.search_subject("n", "desk 1", "desk", 9), len(await adapter.stored("n"))

    assert asyncio.run(search()) == ([items(3)[1].pointer], 3)
