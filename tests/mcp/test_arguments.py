"""Tools called as models and their clients call them."""

import json

import httpx2
import mcp
import msgspec
import pytest

from statefuse import Memory, ValidationError
from statefuse._tool_arguments import read_arguments
from statefuse.policy import labels
from statefuse.server import create_mcp_server
from tests.mcp.kit import KEY, agent_on
from tests.server.kit import bearer

pytestmark = pytest.mark.anyio

NOTHINGS = [None, "", " ", "null", "None", "undefined", [], {}, "[]", "{}", [""], [None]]


class Later(msgspec.Struct):
    name: str = "unset"
    count: int = 1
    dry_run: bool = True
    tags: list[str] = []


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ({"count": "5"}, Later(count=5)),
        ({"count": 5.0}, Later(count=5)),
        ({"count": 0, "dry_run": False}, Later(count=0, dry_run=False)),
        ({"dryRun": "False"}, Later(dry_run=False)),
        ({"name": 2024.0}, Later("2024")),
        ({"name": ["a"], "tags": False}, Later("a")),
        ({"name": "[1]"}, Later("[1]")),
        ({"tags": "123e45"}, Later(tags=["123e45"])),
        *(
            ({"tags": each}, Later(tags=["a", "7"]))
            for each in ('["a", 7]', "['a', '7']", "a, 7", ["a", "", 7])
        ),
    ],
)
def test_any_tool_reads_an_unambiguous_value_of_another_type(sent, read):
    assert read_arguments(sent, Later) == (read, [])


@pytest.mark.parametrize(
    "sent",
    [
        {"count": 5.5},
        {"count": True},
        {"dry_run": "maybe"},
        {"name": ["a", "b"]},
        {"tags": '["a"'},
        {"tags": "[" * 100_000},
        {"dry_run": True, "dryRun": False},
    ],
)
def test_an_ambiguous_argument_is_refused(sent):
    with pytest.raises(ValidationError):
        read_arguments(sent, Later)


def disputed():
    memory = Memory()
    return memory, [memory.add_claim("n", **KEY, value=each) for each in ("April", "May")]


@pytest.mark.parametrize("nothing", NOTHINGS, ids=repr)
async def test_whatever_means_nothing_is_not_given_and_decides_nothing(nothing):
    memory, (_, may) = disputed()
    conflict = {"conflict_id": memory.conflicts()[0].conflict_id, "reason": "r"}
    async with agent_on(memory, allow_resolve=True) as agent:
        schemas = {tool.name: tool.input_schema for tool in (await agent.client.list_tools()).tools}

        def filled(tool, **given):
            return dict.fromkeys([*schemas[tool]["properties"]], nothing) | given

        assert "give just one of" in await agent.refused("resolve", **filled("resolve", **conflict))
        assert memory.status().ops == 2
        await agent("resolve", **filled("resolve", **conflict, select=may))
        assert memory.get("n", **KEY).value == "May"
        for tool in "update", "remember":
            written = await agent(tool, **filled(tool, **KEY, value="June"))
        claim = memory.op(written["claim_id"]).record
        assert (claim.labels, claim.context, claim.evidence_ids, claim.kind) == ([], {}, [], "fact")
        assert "June" in (await agent("recall", **filled("recall", query="launch")))["text"]
        assert (await agent("get", **filled("get", **KEY)))["status"] == "agreed"
        for tool, given in (
            ("history", KEY),
            ("conflicts", {}),
            ("find", {}),
            ("names", {}),
            ("why", {"claim_id": may}),
        ):
            assert await agent(tool, **filled(tool, **given)) == await agent(tool, **given)


async def test_json_in_a_string_is_read_for_labels_context_and_replaces():
    async with agent_on(memory := Memory()) as agent:
        scope = {"context": '{"region": "eu"}', "kind": "Belief"}
        first = await agent("remember", **KEY, **scope, value="April", labels='["pii"]')
        second = await agent("update", **KEY, **scope, value="May", replaces=json.dumps([first["claim_id"]]))
        assert (await agent("recall", query="launch", max_tokens=0))["text"]
    (claim,) = memory.get("n", **KEY).claims
    assert (claim.value, claim.context, claim.kind) == ("May", {"region": "eu"}, "belief")
    assert labels(memory, memory.op(second["claim_id"]).op_id) == ["pii"]


@pytest.mark.parametrize(("held", "sent"), [(5, "5"), ("5", 5), (True, "true"), ({"a": [1]}, '{"a": [1]}')])
async def test_the_same_value_in_another_json_type_opens_no_dispute(held, sent):
    (memory := Memory()).add_claim("n", **KEY, value=held)
    async with agent_on(memory) as agent:
        assert not (await agent("remember", **KEY, value=sent))["contradicts"]
    assert memory.get("n", **KEY).value == held


@pytest.mark.parametrize("tool", ["remember", "update"])
@pytest.mark.parametrize("value", [None, "", "null"])
async def test_an_empty_value_neither_disputes_nor_retires_one(tool, value):
    (memory := Memory()).add_claim("n", **KEY, value="April")
    async with agent_on(memory) as agent:
        assert "is empty" in await agent.refused(tool, **KEY, value=value, evidence="Said so.")
    assert memory.status().ops == 1


async def test_an_update_with_a_date_ends_the_old_value_then():
    async with agent_on(memory := Memory()) as agent:
        await agent("remember", **KEY, value="Porto")
        moved = await agent("update", **KEY, value="Ghent", valid_from="2020-06-01")
        assert not moved["contradicts"] and [side["value"] for side in moved["replaced"]] == ["Porto"]
        await agent("update", **KEY, value="Oslo")
        assert "would dispute" in await agent.refused("update", **KEY, value="Graz", valid_from="2019-01-01")
    times = "2020-05-31", "2020-06-01", None
    assert [memory.get("n", **KEY, valid_at=each).value for each in times] == ["Porto", "Ghent", "Oslo"]


async def test_an_update_of_a_many_valued_key_must_name_the_value_and_says_what_went():
    (memory := Memory()).declare_predicate("n", "deadline", multi_valued=True)
    ids = [memory.add_claim("n", **KEY, value=each) for each in "abc"]
    async with agent_on(memory) as agent:
        assert ids[1][-12:] in await agent.refused("update", **KEY, value="d")
        updated = await agent("update", **KEY, value="d", replaces=ids[1])
    assert [side["value"] for side in updated["replaced"]] == ["b"]
    assert memory.get("n", **KEY).values == ["a", "c", "d"]


@pytest.mark.parametrize("by_value", [False, True])
async def test_remembering_a_retracted_value_says_so(by_value):
    claim = (memory := Memory(replica_id="lead")).add_claim("n", **KEY, value="April")
    memory.retract_value("n", **KEY, value="April") if by_value else memory.retract_claim(claim)
    async with agent_on(memory) as agent:
        assert '"lead" had retracted' in (await agent("remember", **KEY, value="April"))["note"]
        assert "retracted" not in (await agent("remember", **KEY, value="May"))["note"]


def parts(schema):
    yield schema
    for each in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from parts(each)


async def test_every_property_has_a_type_and_recall_is_not_called_read_only():
    async with agent_on(Memory(), namespaces=None) as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
    for tool in tools.values():
        assert all(isinstance(part["type"], str) for part in parts(tool.input_schema))
        assert all("type" in part for part in parts(tool.output_schema))
    assert tools["get"].annotations.read_only_hint and not tools["recall"].annotations.read_only_hint


async def test_over_http_a_page_of_another_origin_is_refused(hub):
    headers = bearer(hub.token("reader", "read")) | {"Accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    origins = {hub.url: 200, "https://other.example": 403, "http://localhost.example": 403, "null": 403}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as client:
        for origin, status in origins.items():
            reply = await client.post(f"{hub.url}/mcp", json=ping, headers={"Origin": origin})
            assert reply.status_code == status


async def test_a_percentage_a_worded_ttl_and_a_number_for_text_are_read():
    memory = Memory()
    memory.declare_predicate("project", "zip", schema={"type": "string"})
    memory.declare_predicate("project", "code", schema={"type": ["string", "integer"]})
    async with mcp.Client(create_mcp_server(memory, namespaces=["project"])) as client:
        for predicate in "zip", "code":
            sent = {"predicate": predicate, "value": 1234, "confidence": "80%", "ttl": "30 days"}
            await client.call_tool("remember", {"subject": "ana", **sent})
    held = [(each.value, each.claims[0].confidence) for each in memory.find("project")]
    assert held == [(1234, 0.8), ("1234", 0.8)]
