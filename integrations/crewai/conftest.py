"""Two replicas, a scripted model, real embeddings, and CrewAI's memory on them."""

import os
import tempfile

import pytest

# CrewAI makes folders of its own, even when it is only imported.
os.environ["XDG_DATA_HOME"] = (_home := tempfile.TemporaryDirectory()).name

import crewai

from integrations.agno.scripted import scripted_model
from statefuse import Memory
from statefuse.integrations.crewai import StateFuseStorage
from statefuse.language import Model
from statefuse.recall import LocalEmbedder


@pytest.fixture(scope="session")
def embedder(request):
    """A real model. Its vectors have unit length, as OpenAI's do."""
    (embed := Model(LocalEmbedder()).embed)(["load it"])
    request.getfixturevalue("loopback_only")
    return embed


@pytest.fixture
def here(tmp_path):
    with Memory.open(tmp_path / "here.db", replica_id="here") as memory:
        yield memory


@pytest.fixture
def there():
    return Memory(replica_id="there")


@pytest.fixture
def model():
    with scripted_model() as server:
        server.llm = crewai.LLM(model="openai/gpt-4o-mini", base_url=server.url)
        yield server


@pytest.fixture
def memory_on(embedder, model):
    def memory_on(memory, root_scope=None, embedder=embedder, **options):
        storage = StateFuseStorage(memory, embedder=embedder, **options)
        return crewai.Memory(storage=storage, embedder=embedder, llm=model.llm, root_scope=root_scope)

    return memory_on
