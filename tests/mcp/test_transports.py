import sys

import anyio
import httpx2
import pytest
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from statefuse import Memory
from tests.mcp.kit import KEY, connected
from tests.server.kit import bearer

pytestmark = pytest.mark.anyio


def over_stdio(path, *options, token="", mode="auto"):
    arguments = ["-m", "statefuse", "mcp", str(path), "--namespace", "n", *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env={"STATEFUSE_TOKEN": token})
    return connected(server, mode=mode)


async def until(agent, status):
    with anyio.fail_after(60):
        while (state := await agent("get", **KEY))["status"] != status:
            await anyio.sleep(0.05)
    return state


async def test_two_clients_on_two_stores_disagree_sync_and_resolve(hub, tmp_path):
    for name in "ab":
        Memory.open(tmp_path / f"{name}.db").close()
    async with (
        over_stdio(tmp_path / "a.db", "--replica", "a") as a,
        over_stdio(tmp_path / "b.db", "--replica", "b") as b,
    ):
        assert not (await a("remember", **KEY, value="April"))["contradicts"]
        assert not (await b("remember", **KEY, value="May"))["contradicts"]

    tokens = hub.token("a", "read", "write", namespaces=["n"]), hub.token("b", namespaces=["n"])
    async with (
        over_stdio(tmp_path / "a.db", "--peer", hub.url, token=tokens[0], mode="legacy") as a,
        over_stdio(tmp_path / "b.db", "--peer", hub.url, "--allow-resolve", token=tokens[1]) as b,
    ):
        for agent in a, b:
            sides = (await until(agent, "conflicted"))["values"]
            assert [(side["value"], side["authors"]) for side in sides] == [("April", ["a"]), ("May", ["b"])]
            assert "DISPUTED" in (await agent("recall", query="When is the launch?"))["text"]
        (conflict,) = (await b("conflicts"))["conflicts"]
        await b(
            "resolve",
            conflict_id=conflict["conflict_id"],
            select=sides[1]["claim_ids"][0],
            reason="confirmed",
        )
        assert (await until(a, "resolved"))["values"][0]["value"] == "May"
    assert hub.memory.get("n", **KEY).conflicts[0].resolutions[0].actor_id == "b"
    assert hub.memory.status().quarantined == 0


async def test_an_agent_stays_level_with_a_folder(tmp_path):
    Memory.open(tmp_path / "a.db").close()
    (other := Memory()).add_claim("n", **KEY, value="April")
    other.sync(shared := f"{tmp_path}/shared/")
    async with over_stdio(tmp_path / "a.db", "--peer", shared) as agent:
        await agent("remember", **KEY, value="May")
        await until(agent, "conflicted")
        with anyio.fail_after(60):
            while not other.sync_from(shared).new_conflicts:
                await anyio.sleep(0.05)


async def test_the_agent_is_told_when_syncing_fails(hub, tmp_path):
    Memory.open(tmp_path / "a.db").close()
    async with over_stdio(tmp_path / "a.db", "--peer", hub.url, token="wrong") as agent:
        with anyio.fail_after(60):
            while "Syncing is failing" not in (await agent("remember", **KEY, value=1)).get("note", ""):
                await anyio.sleep(0.05)
        assert (await agent("get", **KEY))["status"] == "agreed"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_over_http_a_token_sets_identity_namespaces_and_rights(hub, mode):
    def client(token):
        return httpx2.AsyncClient(headers=bearer(token), trust_env=False)

    async with (
        client(hub.token("scribe", "read", "write", namespaces=["n"])) as one,
        client(hub.token("reader", "read", namespaces=["n", "m"])) as other,
        connected(streamable_http_client(f"{hub.url}/mcp", http_client=one), mode=mode) as scribe,
        connected(streamable_http_client(f"{hub.url}/mcp", http_client=other), mode=mode) as reader,
    ):
        await scribe("remember", **KEY, value="April", evidence="Said so.")
        assert (await reader("get", **KEY, namespace="n"))["values"][0]["authors"] == ["scribe"]
        assert "one of: m, n" in await reader.refused("get", **KEY)
        assert "not set up" in await reader.refused("remember", **KEY, value="May", namespace="n")
