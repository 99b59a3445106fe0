"""Two replicas, a scripted model, and agents on them."""

import pytest
from agno.agent import Agent
from agno.models.openai import OpenAIChat

from integrations.agno.scripted import scripted_model
from statefuse import Memory
from statefuse.integrations.agno import StateFuseDb


@pytest.fixture
def laptop(tmp_path):
    with Memory.open(tmp_path / "laptop.db", replica_id="laptop") as memory:
        yield memory


@pytest.fixture
def phone():
    return Memory(replica_id="phone")


@pytest.fixture
def model(loopback_only):
    with scripted_model() as server:
        server.chat = lambda: OpenAIChat(id="scripted", base_url=server.url)
        yield server


@pytest.fixture
def agent_on(model):
    def agent_on(memory, **options):
        usual = {"id": "helper", "user_id": "u1", "session_id": "s", "add_history_to_context": True}
        return Agent(model=model.chat(), db=StateFuseDb(memory), telemetry=False, **usual | options)

    return agent_on
