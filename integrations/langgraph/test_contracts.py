"""The contract suites, and a graph that goes on with another framework's conversation."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI

from examples.framework_adapter import Chat
from integrations.agno.scripted import call, scripted_model, using
from statefuse import Memory
from statefuse.integrations.langgraph import StateFuseCheckpointer, StateFuseMessages, StateFuseStore
from statefuse.testing import ChatHistoryContract, KeyedMemoryContract


class TestMessages(ChatHistoryContract):
    open = StateFuseMessages

    def samples(self):
        return [
            AIMessage([{"type": "reasoning", "reasoning": "Hm."}], id="1", response_metadata={"model": "m"})
        ]


class TestStore(KeyedMemoryContract):
    open = StateFuseStore

    def put(self, store, key, text):
        store.put(("u1",), key, {"content": text})

    def get(self, store, key):
        return (item := store.get(("u1",), key)) and item.value.get("content", item.value)

    def delete(self, store, key):
        store.delete(("u1",), key)


def gate() -> str:
    """Look up the gate."""
    return "B7"


@pytest.mark.filterwarnings("error::statefuse.integrations.NotCarriedWarning")
def test_a_checkpointed_graph_takes_turns_with_another_framework(loopback_only):
    memory, config = Memory(), {"configurable": {"thread_id": "t"}}
    other, history = Chat(memory, "t"), StateFuseMessages(memory, "t")
    with scripted_model() as model:
        model.script = using(call("gate"))
        graph = create_agent(
            ChatOpenAI(model="m", base_url=model.url), [gate], checkpointer=StateFuseCheckpointer(memory)
        )
        for text in "one", "two":
            other.append([{"role": "user", "content": text}])
            history.replace(
                graph.invoke({"messages": [*history.read(), HumanMessage("Gate?")]}, config)["messages"]
            )
    said = ["one", "Gate?", "", "B7", "Done.", "two", "Gate?", "Done."]
    assert [each["content"] for each in other.read()] == said
    assert [each["content"] or "" for each in model.requests[-1]["messages"]] == said[:-1]
    assert "truncation" not in {each.kind for each in history.conversation.stream.events()}
