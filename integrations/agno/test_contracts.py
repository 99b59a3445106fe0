"""The contract suites, and an agent that goes on with another framework's conversation."""

import pytest
from agno.db.schemas import UserMemory
from agno.models.message import Message

from examples.framework_adapter import Chat
from integrations.agno.scripted import call, using
from statefuse.integrations.agno import StateFuseDb, StateFuseMessages
from statefuse.testing import ChatHistoryContract, KeyedMemoryContract


class TestMessages(ChatHistoryContract):
    open = StateFuseMessages

    def samples(self):
        return [Message(role="assistant", content="Hi.", reasoning_content="Hm.", provider_data={"id": "1"})]


class TestUserMemories(KeyedMemoryContract):
    open = StateFuseDb

    def put(self, db, key, text):
        db.upsert_user_memory(UserMemory(text, memory_id=key, user_id="u1"))

    def get(self, db, key):
        return (found := db.get_user_memory(key)) and found.memory

    def delete(self, db, key):
        db.delete_user_memory(key)


def gate() -> str:
    """Look up the gate."""
    return "B7"


@pytest.mark.filterwarnings("error::statefuse.integrations.NotCarriedWarning")
def test_a_session_takes_turns_with_another_framework(laptop, model, agent_on):
    other, history = Chat(laptop, "t"), StateFuseMessages(laptop, "t")
    agent, model.script = agent_on(laptop, tools=[gate], num_history_runs=10), using(call("gate"))
    for text in "one", "two":
        other.append([{"role": "user", "content": text}])
        history.load_into(agent)
        history.load_into(agent)
        agent.run("Gate?")
        history.save_from(agent)
        history.save_from(agent)
    said = ["one", "Gate?", "", "B7", "Done.", "two", "Gate?", "Done."]
    assert [each["content"] for each in other.read()] == said
    assert [each["content"] or "" for each in model.requests[-1]["messages"]] == said[:-1]
