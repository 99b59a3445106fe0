"""One memory under Agno, CrewAI and MCP. Agno and the MCP server run in the environment of `setup`."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from integrations.agno.scripted import call, using
from statefuse import Memory, UsageError
from statefuse.server import create_mcp_server

PROGRAMS = Path(f"{sys.prefix}-servers/bin")


@pytest.fixture
def agnos(tmp_path):
    with Memory.open(tmp_path / "agno.db", replica_id="agno") as memory:
        yield memory


@pytest.fixture
def turn(agnos, model):
    """Run a turn of an Agno agent whose model makes some calls. Return all that the model was told."""
    command = [PROGRAMS / "python", "-m", "integrations.crewai.agno_turns", agnos.store.location, model.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:

        def turn(user, text, *calls):
            model.script, model.requests = using(*calls), []
            print(user, text, file=agent.stdin, flush=True)
            assert agent.stdout.readline() == "status: COMPLETED\n"
            return json.dumps(model.requests)

        yield turn


def recalled_through_mcp(memory, query):
    async def recall():
        arguments = ["mcp", memory.store.location, "--namespace", "memories"]
        server = StdioServerParameters(command=str(PROGRAMS / "statefuse"), args=arguments)
        async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as client:
            await client.initialize()
            return await client.call_tool("recall", {"query": query})

    return asyncio.run(recall()).structuredContent["text"]


def statefuse(*arguments):
    return subprocess.check_output([PROGRAMS / "statefuse", *arguments], text=True)


def test_one_memory_under_agno_crewai_and_mcp(agnos, here, turn, memory_on):
    crew = memory_on(here)

    # From Agno to CrewAI and MCP.
    turn("u1", "Peanuts make me ill.", call("add_memory", memory="Is allergic to peanuts", topics=["food"]))
    turn("u2", "I keep bees.", call("add_memory", memory="Keeps bees"))
    here.sync(agnos)
    record = crew.recall("which food is dangerous?")[0].record
    assert (record.content, record.scope, record.categories) == (
        "Is allergic to peanuts",
        "/users/u1",
        ["food"],
    )
    assert "Is allergic to peanuts" in recalled_through_mcp(here, "allergic")

    # From CrewAI to Agno, each to its user.
    crew.remember("Drives a red van", "/users/u1/cars", ["cars"], importance=0.5)
    crew.remember("Is due a raise", "/users/u1", [], importance=0.5, source="hr", private=True)
    crew.remember("Fears moths", "/users/u1", [], importance=0.5, source="u1", private=True)
    crew.remember("The launch is in April", "/u1", [], importance=0.5)
    here.sync(agnos)
    words = "peanuts", "red van", "moths", "bees", "a raise", "April"
    for user, known in ("u1", words[:3]), ("u2", words[3:4]):
        told = turn(user, "Hello")
        assert tuple(word for word in words if word in told) == known

    # Edits made apart.
    turn("u1", "And walnuts.", call("update_memory", memory_id=record.id, memory="Is allergic to walnuts"))
    crew.update(record.id, content="Is allergic to sesame")
    here.sync(agnos)
    for shown in turn("u1", "Hello"), crew.recall("allergy")[0].record.content:
        assert all(part in shown for part in ("statefuse: disputed", "to walnuts", "to sesame"))

    (conflict,) = here.get("memories", "u1", f"memory:{record.id}").conflicts
    (kept,) = [claim.claim_id for claim in conflict.candidates if claim.replica_id == "agno"]
    statefuse("resolve", here.store.location, conflict.conflict_id, "--select", kept)
    here.sync(agnos)
    settled = crew.recall("allergy")[0].record
    assert settled.content == "Is allergic to walnuts"
    assert "to walnuts" in (told := turn("u1", "Hello")) and "sesame" not in told
    assert "Is allergic to walnuts" in statefuse(
        "search", here.store.location, "allergic", "--namespace", "memories"
    )


def test_the_mcp_server_says_why_it_cannot_run_beside_crewai():
    with pytest.raises(UsageError, match="needs mcp 2, and found 1"):
        create_mcp_server(Memory())
