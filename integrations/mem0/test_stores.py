"""Mem0's vector stores other than Qdrant: FAISS for real, and those that are refused."""

import ast
import asyncio
from inspect import isawaitable
from pathlib import Path

import faiss
import mem0.vector_stores
import pytest
from mem0 import AsyncMemory as AsyncMem0Memory
from mem0 import Memory as Mem0Memory

from integrations.mem0.recipe import local_config
from statefuse import Memory, ValidationError
from statefuse.integrations import AsyncMem0Adapter, Item, Mem0Adapter, ProjectionService, _mem0

each_kind = pytest.mark.parametrize("kinds", [(Mem0Memory, Mem0Adapter), (AsyncMem0Memory, AsyncMem0Adapter)])


@pytest.fixture
def config(tmp_path, embeddings_url):
    config = local_config(tmp_path, embeddings_url)
    config["vector_store"]["provider"] = "faiss"
    config["vector_store"]["config"]["path"] = str(tmp_path / "faiss")
    return config


def done(result):
    return asyncio.run(result) if isawaitable(result) else result


def fill_the_disk(patch):
    def fail(*_):
        raise RuntimeError("No space left on device")

    patch.setattr(faiss, "write_index", fail)


@each_kind
def test_on_faiss_a_small_namespace_is_found_beside_a_large_one(config, kinds):
    adapter = kinds[1](kinds[0].from_config(config))
    done(adapter.put("large", [Item(f"{at:x}", str(at), f"desk {at}") for at in range(130)]))
    done(adapter.put("small", [Item("a", "wanted", "a table to write at")]))
    assert done(adapter.search("small", "desk", 3)) == ["wanted"]
    assert len(done(adapter.search("large", "desk", 3))) == 3


@each_kind
def test_on_faiss_no_call_succeeds_while_its_file_is_behind(config, kinds, monkeypatch):
    adapter = kinds[1](kinds[0].from_config(config))
    ids = done(adapter.put("n", [Item("a", "a", "old")]))
    fill_the_disk(monkeypatch)
    for method, argument in ("delete", ids), ("stored", None), ("put", [Item("b", "b", "new")]):
        with pytest.raises(OSError, match="could not write"):
            done(getattr(adapter, method)("n", argument))


def test_an_erasure_during_an_outage_is_reported_and_finished_afterwards(config, tmp_path, monkeypatch):
    memory, file = Memory(), tmp_path / "faiss" / "mem0.json"
    service = ProjectionService(memory, Mem0Adapter(Mem0Memory.from_config(config)))
    memory.add_claim("n", "patient", "note", "zebra")
    assert service.synchronize("n").failed == []
    memory.erase(namespace="n", subject="patient")
    memory.add_claim("n", "office", "city", "Ghent")
    with monkeypatch.context() as outage:
        fill_the_disk(outage)
        assert {each.action for each in service.synchronize("n").failed} == {"delete", "put"}
        assert service.synchronize("n").failed and "zebra" in file.read_text()
    assert service.synchronize("n").failed == []
    assert "zebra" not in file.read_text() and "Ghent" in file.read_text()


@pytest.mark.parametrize("provider", ["mongodb", "pinecone", "opensearch", "cassandra", "weaviate"])
def test_a_store_on_which_a_deletion_cannot_be_confirmed_is_refused(config, provider):
    (opened := Mem0Memory.from_config(config)).config.vector_store.provider = provider
    with pytest.raises(ValidationError, match=f"on {provider}, .* erased text"):
        Mem0Adapter(opened)


def test_the_refused_stores_are_those_whose_errors_this_mem0_hides():
    def hides(handler):
        is_broad = ast.unparse(handler.type) in ("Exception", "PyMongoError")
        return is_broad and not any(isinstance(each, ast.Raise) for each in ast.walk(handler))

    hiding = {
        file.stem
        for file in Path(mem0.vector_stores.__file__).parent.glob("*.py")
        for method in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(method, ast.FunctionDef) and method.name in ("get", "list", "delete")
        if any(isinstance(each, ast.ExceptHandler) and hides(each) for each in ast.walk(method))
    }
    assert hiding == set(_mem0._HIDE_ERRORS)
