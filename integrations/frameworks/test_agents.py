"""Real agents of each framework, against a scripted model."""

import asyncio
import json

import dspy
import pytest
from autogen_core.memory import MemoryContent
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import UserMessage
from dspy.utils import DummyLM

from integrations.agno.scripted import call
from integrations.frameworks import agents_of, recipe
from statefuse import ConflictError, Memory
from statefuse.conversations import Conversation, Message, Part
from statefuse.integrations.autogen import StateFuseMemory
from statefuse.integrations.dspy import StateFuseHistory, StateFuseRetriever, memory_tools
from statefuse.integrations.llama_index import StateFuseMemoryBlock
from statefuse.policy import Policy

FRAMEWORKS = ["openai_agents", "autogen", "llama_index", "haystack", "semantic_kernel"]
RESTRICTED = {"policy": Policy("rules: [{labels: [secret], action: deny}]"), "caller": "bot"}
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


def turn(framework, memory, model, text, **options):
    return asyncio.run(getattr(agents_of, framework)(memory, model.url, text, **options))


def recalling_and_remembering(request):
    """Make two calls at once, and then answer."""
    if request["messages"][-1]["role"] == "tool":
        return "Done."
    recall, remember = sorted(each["function"]["name"] for each in request["tools"])
    calls = call(recall, query="gate"), call(remember, subject=12, predicate="seats", value=180)
    return {"tool_calls": [each["tool_calls"][0] | {"index": at} for at, each in enumerate(calls)]}


def shows_the_dispute(text):
    return all(each in text for each in ("DISPUTED", "B7", "C2"))


@each_framework
def test_an_agent_under_a_policy_recalls_a_dispute_and_remembers(framework, memory, model):
    model.script = recalling_and_remembering
    assert turn(framework, memory, model, "Which gate?", **RESTRICTED) == "Done."
    sent = json.dumps(model.requests[-1]["messages"])
    assert shows_the_dispute(sent) and "door-4711" not in sent
    assert memory.get("memories", "12", "seats").value == 180


@each_framework
def test_a_framework_sends_the_model_the_same_history_after_a_sync(framework, memory, model):
    model.script = recalling_and_remembering
    turn(framework, memory, model, "Which gate?")
    before = model.requests[-1]["messages"]
    (peer := Memory()).sync(memory)
    model.script = lambda _: "Bye."
    turn(framework, peer, model, "Thanks.")
    unnamed = {"name": None}  # Semantic Kernel names a message's author only after the turn.
    assert [each | unnamed for each in model.requests[-1]["messages"][:-2]] == [
        each | unnamed for each in before
    ]


@each_framework
@pytest.mark.filterwarnings("error::statefuse.integrations.NotCarriedWarning")
def test_every_other_framework_goes_on_with_its_tool_calls(framework, memory, model):
    model.script = recalling_and_remembering
    turn(framework, memory, model, "Which gate?")
    model.script = lambda _: "Bye."
    for other in FRAMEWORKS:
        turn(other, memory, model, "Thanks.")
        asked, calling, *results, done = [m for m in model.requests[-1]["messages"] if m["role"] != "system"][
            :5
        ]
        assert (asked["content"], done["content"]) == ("Which gate?", "Done."), other
        assert sorted(c["id"] for c in calling["tool_calls"]) == sorted(r["tool_call_id"] for r in results), (
            other
        )
        assert json.loads(calling["tool_calls"][0]["function"]["arguments"]) == {"query": "gate"}, other
        assert shows_the_dispute(str(results)), other


@each_framework
def test_an_agent_does_not_run_on_one_side_of_a_fork(framework, memory, model):
    for replica in memory, (peer := Memory()):
        Conversation(replica, "trip").append([Message("user", [Part.text(replica.replica_id)])])
    memory.sync(peer)
    with pytest.raises(ConflictError):
        turn(framework, memory, model, "Well?")
    assert model.requests == []


@pytest.mark.parametrize(
    ("framework", "kind"), [("autogen", StateFuseMemory), ("llama_index", StateFuseMemoryBlock)]
)
def test_what_is_recalled_reaches_the_prompt_and_is_not_stored(framework, kind, memory, model):
    turn(framework, memory, model, "Which gate?", recalling=[kind(memory, **RESTRICTED)])
    assert shows_the_dispute(sent := str(model.requests[0]["messages"])) and "door-4711" not in sent
    assert [each.text for each in Conversation(memory, "trip").messages()] == ["Which gate?", "Done."]


def test_autogens_memory_adds_serves_any_context_and_clears_only_its_own(memory):
    notes, context = (
        StateFuseMemory(memory),
        UnboundedChatCompletionContext([UserMessage(content="Tea?", source="u")]),
    )
    for _ in range(2):
        asyncio.run(notes.add(MemoryContent(content="Likes green tea", mime_type="text/plain")))
    asyncio.run(notes.update_context(context))
    assert asyncio.run(context.get_messages())[-1].content.count("green tea") == 1
    asyncio.run(notes.clear())
    assert asyncio.run(notes.query("tea")).results == []
    assert shows_the_dispute(asyncio.run(notes.query("gate")).results[0].content)


def test_a_dspy_agent_goes_on_from_another_and_uses_the_tools(memory, model):
    turn("openai_agents", memory, model, "Hello from elsewhere.", **RESTRICTED)
    steps = {
        "recall": {"query": "gate"},
        "remember": {"subject": "12", "predicate": "seats", "value": 180},
        "submit": {"answer": "It is disputed."},
    }
    lm = DummyLM(
        [
            {"next_thought": "Next.", "tool_calls": {"tool_calls": [{"name": name, "args": given}]}}
            for name, given in steps.items()
        ]
    )
    chat = StateFuseHistory(memory, "trip", **RESTRICTED)
    agent = dspy.ReAct("question -> answer", memory_tools(memory, **RESTRICTED))
    with dspy.context(lm=lm):
        result = agent.deepcopy()(question="Which gate?", history=chat.history(output="next_thought"))
    chat.add({"question": "Which gate?"}, result)
    sent = str(lm.history[-1])
    assert shows_the_dispute(sent) and "door-4711" not in sent
    assert "Hello from elsewhere." in sent and "Done." in sent
    assert memory.get("memories", "12", "seats").value == 180
    assert [each.text for each in chat.conversation.messages()[2:]] == ["Which gate?", "It is disputed."]
    with dspy.context(lm=(lm := DummyLM([{"answer": "Bye."}]))):
        dspy.Predict("question, history: dspy.History -> answer")(question="Thanks.", history=chat.history())
    assert all(each in str(lm.history[-1]) for each in ("Done.", "It is disputed."))


def test_dspys_retriever_gives_a_dispute_as_one_passage(memory):
    (passage,) = StateFuseRetriever(memory, **RESTRICTED)("gate").passages
    assert shows_the_dispute(passage)
    assert [len(StateFuseRetriever(memory)("gate", k=k).passages) for k in (1, 5)] == [1, 2]


def test_the_recipe_takes_a_tool_call_through_three_frameworks(capsys, loopback_only):
    asyncio.run(recipe.main())
    assert capsys.readouterr().out.splitlines() == [
        "openai_agents user: Which gate is flight 12 at?",
        "openai_agents assistant: tool_call recall",
        "openai_agents tool: tool_call_response",
        "openai_agents assistant: Gate B7; I was asked 1 time(s).",
        "autogen user: Say that again?",
        "autogen assistant: Gate B7; I was asked 2 time(s).",
        "llama_index user: And once more?",
        "llama_index assistant: Gate B7; I was asked 3 time(s).",
    ]
