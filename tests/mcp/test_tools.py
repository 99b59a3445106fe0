import json
import re

import pytest

from statefuse import Memory
from statefuse.policy import add_labels, labels
from statefuse.recall import Recall
from tests.mcp.kit import KEY, agent_on
from tests.policy.kit import POLICY, labelled, leaks

pytestmark = pytest.mark.anyio


async def test_the_tools_are_described_in_plain_schemas():
    async with agent_on(Memory()) as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
    assert " ".join(tools) == "remember update retract get recall find names conflicts resolve why history"
    assert tools["remember"].input_schema["required"] == ["subject", "predicate", "value"]
    assert not re.search(
        r"\$ref|null|namespace\b", json.dumps([each.input_schema for each in tools.values()])
    )
    assert [name for name, each in tools.items() if "Not enabled" in each.description] == ["resolve"]


async def test_remember_tells_of_a_contradiction_and_not_of_unrelated_keys():
    (memory := Memory(replica_id="me")).add_claim("n", "launch", "owner", "ops")
    async with agent_on(memory) as agent:
        first = await agent("remember", **KEY, value="April", evidence="We ship in April.")
        assert (first["contradicts"], first["similar_keys"]) == (False, [])
        assert (await agent("remember", **KEY, value="April"))["claim_id"] == first["claim_id"]
        second = await agent("remember", **KEY, value="May")
        assert second["contradicts"] and [side["value"] for side in second["now"]["values"]] == [
            "April",
            "May",
        ]
        grounds = (await agent("why", claim_id=first["claim_id"]))["grounds"]
    assert [each["kind"] for each in grounds] == ["claim", "evidence", "source"]
    assert "We ship in April." in grounds[1]["text"] and grounds[0]["standing"] == "disputed"


@pytest.mark.parametrize("value", ["[1]", "5", "null", None, [1], {"a": {"b": 2**60}}, 0.5, "\x1b\u202e"])
async def test_a_value_is_stored_as_it_was_given(value):
    async with agent_on(memory := Memory()) as agent:
        await agent("remember", **KEY, value=value)
        assert (await agent("get", **KEY))["values"][0]["value"] == value == memory.get("n", **KEY).value


async def test_update_keeps_labels_and_history_shows_the_change():
    memory = Memory()
    add_labels(memory, [memory.add_claim("n", **KEY, value="April")], ["legal"], actor_id="lead")
    async with agent_on(memory) as agent:
        updated = await agent("update", **KEY, value="May")
        assert (updated["now"]["status"], labels(memory, memory.op(updated["claim_id"]).op_id)) == (
            "agreed",
            ["legal"],
        )
        assert (await agent("retract", claim_id=updated["claim_id"], reason="slip"))["now"][
            "status"
        ] == "unknown"
        events = (await agent("history", **KEY))["events"]
    assert [each["what"].split()[0] for each in events] == ["retraction;", "claim", "labels:", "claim"]


async def test_no_argument_changes_identity_namespaces_or_rights():
    memory, peer = Memory(replica_id="me"), Memory(replica_id="peer")
    secret, theirs = peer.add_claim("other", **KEY, value="x"), peer.add_claim("n", **KEY, value="April")
    memory.sync(peer)
    async with agent_on(memory) as agent:
        posing = {"author": "boss", "replica_id": "boss", "actor_id": "boss"}
        written = await agent("remember", **KEY, value="May", evidence="Said so.", **posing)
        assert "ignored: author, replica_id, actor_id" in written["note"]
        assert "boss" not in str([op.record for op in memory.ops()])
        assert memory.op(written["claim_id"]).replica_id == "me"

        before, (conflict,) = memory.status(), written["now"]["conflict_ids"]
        assert "must be one of: n" in await agent.refused("get", **KEY, namespace="other")
        for tool in "why", "retract":
            assert "there is no claim" in await agent.refused(tool, claim_id=secret)
        decision = {
            "conflict_id": conflict,
            "select": written["claim_id"],
            "reason": "mine",
            "allow_resolve": True,
        }
        assert "not set up" in await agent.refused("resolve", **decision)
        assert "may not resolve" in await agent.refused("retract", claim_id=theirs)
        assert "may not resolve" in await agent.refused("update", **KEY, value="May", replaces=[theirs])
        assert "in dispute" in await agent.refused("update", **KEY, value="May")
        assert memory.status() == before
        assert (await agent("retract", claim_id=written["claim_id"]))["now"]["status"] == "agreed"


async def test_an_agent_that_may_not_resolve_cannot_update_to_a_rejected_value():
    memory = Memory()
    _, may = (memory.add_claim("n", **KEY, value=each) for each in ("April", "May"))
    memory.resolve(memory.conflicts()[0], select=may)
    async with agent_on(memory) as agent:
        assert "a review rejected" in await agent.refused("update", **KEY, value="April")
        assert (await agent("update", **KEY, value="June"))["now"]["status"] == "agreed"


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("remember", KEY, "`value`"),
        ("remember", KEY | {"value": 1, "confidence": 7}, "confidence"),
        ("remember", KEY | {"value": 2**70, "evidence": "Big."}, "value"),
        ("remember", KEY | {"value": 1, "valid_from": "soon"}, "valid_from"),
        ("get", KEY | {"subject": ""}, "subject"),
        ("resolve", {"conflict_id": "abcd", "reason": "r"}, "list them again"),
        ("forget", {}, "must be one of"),
    ],
)
async def test_a_bad_call_is_explained_and_writes_nothing(tool, arguments, cause):
    async with agent_on(memory := Memory(), allow_resolve=True) as agent:
        assert cause in await agent.refused(tool, **arguments)
    assert memory.status().ops == 0


async def test_with_no_namespaces_set_recall_points_to_those_there_are():
    (memory := Memory()).add_claim("project", **KEY, value="April")
    async with agent_on(memory, namespaces=None) as agent:
        assert (await agent("recall", query="launch"))["note"].endswith("Other namespaces: project.")
        recalled = await agent("recall", query="launch", namespace="project")
    assert Recall(memory).replay(recalled["receipt_id"]) == recalled["text"] != ""


async def test_the_policy_holds_in_every_tool():
    memory, ids = labelled(Memory(replica_id="bot"))
    door, desk = {"subject": "door", "predicate": "code"}, {"subject": "desk", "predicate": "phone"}
    async with agent_on(memory, policy=POLICY, allow_resolve=True) as agent:
        results = [await agent(tool, **key) for tool in ("get", "history") for key in (door, desk)]
        results += [await agent("why", claim_id=ids[each]) for each in ("open", "redacted")]
        results += [await agent("conflicts"), await agent("recall", query="code phone")]
        results += [
            await agent("remember", **desk, value=1),
            await agent("remember", subject="a", predicate="code", value=1),
        ]
        results += [
            await agent.refused("why", claim_id=ids["denied"]),
            await agent.refused("update", **desk, value=2),
        ]
        results += [
            await agent.refused("resolve", conflict_id=results[0]["conflict_ids"][0], value=1, reason="r")
        ]
    assert leaks(results) == [] and (results[0]["status"], results[0]["value_count"]) == ("conflicted", 2)


async def test_at_ten_thousand_claims_every_read_is_bounded_and_can_be_continued():
    memory = Memory()
    with memory.batch():
        for number in range(9_300):
            memory.add_claim("n", f"item {number}", "note", "plain words")
        for number in range(299):
            for side in "ab":
                memory.add_claim("n", f"item {number}", "owner", side * 5_000)
        quotes = [memory.add_evidence("p", f"quote {number} " * 500) for number in range(50)]
        rivals = [memory.add_claim("n", **KEY, value=number, evidence_ids=quotes) for number in range(102)]
    async with agent_on(memory) as agent:
        values, events, conflicts, grounds = read = [
            await agent.pages("get", **KEY),
            await agent.pages("history", **KEY),
            await agent.pages("conflicts"),
            await agent.pages("why", claim_id=rivals[0]),
        ]
        first = await agent("recall", query="plain")
        second = await agent("recall", query="plain", offset=first["next_offset"])
        recalled = await agent("recall", query="launch deadline")
    assert max(len(json.dumps(each)) for pages in [*read, [first, recalled]] for each in pages) < 12_000
    assert [side["value"] for each in values for side in each["values"]] == list(range(102))
    assert {(each["status"], each["value_count"]) for each in values} == {("conflicted", 102)}
    disputes = [dispute for each in conflicts for dispute in each["conflicts"]]
    assert len({each["conflict_id"] for each in disputes}) == 300 and all(
        len(d["values"]) > 1 for d in disputes
    )
    assert (sum(len(each["events"]) for each in events), sum(len(each["grounds"]) for each in grounds)) == (
        102,
        51,
    )
    assert set(first["text"].splitlines()[1:]).isdisjoint(second["text"].splitlines()) and second["text"]
    assert 'DISPUTED "launch" "deadline" is left out' in recalled["text"]
