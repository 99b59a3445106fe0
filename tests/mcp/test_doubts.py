import pytest

from statefuse import Memory
from statefuse.policy import Policy
from statefuse.session import session_of
from tests.mcp.kit import agent_on

pytestmark = pytest.mark.anyio

OURS, THEIRS = ({"subject": name, "predicate": "plan"} for name in ("ACME Corp", "Acme Corporation"))


@pytest.fixture
def memory():
    (billing := Memory(replica_id="billing")).add_claim("n", **THEIRS, value="Pro", labels=["secret"])
    (memory := Memory(replica_id="me")).sync(billing)
    return memory


@pytest.mark.parametrize(
    ("held", "given", "is_same"),
    [
        (("ACME Corp", "billing_email"), ("acme-corp", "billingEmail"), True),
        (("gate B7", "opens at"), ("Gate_b 7", "opens-at"), True),
        (("room 1-23", "size"), ("room 12-3", "size"), False),
        (("5", "size"), ("-5", "size"), False),
        (("C++", "age"), ("C", "age"), False),
        (("v1.10", "age"), ("v110", "age"), False),
    ],
)
async def test_a_key_takes_the_spelling_that_memory_has(held, given, is_same):
    (memory := Memory()).add_claim("n", *held, "one")
    key = dict(zip(("subject", "predicate"), given, strict=True))
    async with agent_on(memory) as agent:
        written, read = await agent("remember", **key, value="two"), await agent("get", **key)
    assert written["contradicts"] == is_same == ("spelling" in written.get("note", ""))
    assert (read["subject"], read["predicate"]) == (held if is_same else given)


async def test_remember_get_and_recall_show_what_a_claim_may_contradict(memory):
    async with agent_on(memory) as agent:
        written = await agent("remember", **OURS, value="Enterprise")
        read, recalled = await agent("get", **THEIRS), await agent("recall", query="enterprise")
    assert not written["contradicts"] and "may contradict" in written["note"]
    assert written["similar_keys"] == [THEIRS]
    assert [each["rival"]["value"] for each in written["now"]["doubts"]] == ["Pro"]
    assert (read["status"], read["doubts"][0]["rival"]["value"]) == ("agreed", "Enterprise")
    assert read["note"].startswith("DOUBTED") and '"Acme Corporation" "plan": "Pro"' in recalled["text"]


async def test_neither_a_doubt_nor_a_spelling_tells_of_what_is_denied(memory):
    async with agent_on(memory, policy=Policy("rules: [{labels: [secret], action: deny}]")) as agent:
        results = [await agent("remember", **OURS, value="Enterprise"), await agent("get", **OURS)]
        results.append(await agent("recall", query="plan"))
        results.append(await agent("get", subject="acme corporation", predicate="plan"))
    assert not any(word in str(results) for word in ("Corporation", "Pro", "oubt", "OUBT"))


async def test_only_an_agent_that_may_resolve_joins_and_parts_keys(memory):
    claims = [memory.add_claim("n", **OURS, value="Enterprise"), memory.get("n", **THEIRS).claims[0].claim_id]
    name = {"subject": "Acme Corporation", "reason": "the contract"}
    async with agent_on(memory) as agent:
        assert "not set up" in await agent.refused("alias", **name, to="ACME Corp")
    async with agent_on(memory, allow_resolve=True) as agent:
        assert {"alias", "unalias", "dispute"} < {e.name for e in (await agent.client.list_tools()).tools}
        (conflict,) = (await agent("alias", **name, to="ACME Corp"))["new_conflicts"]
        assert {side["value"] for side in conflict["values"]} == {"Enterprise", "Pro"}
        await agent("unalias", **name)
        assert memory.conflicts() == []
        assert len((await agent("dispute", claim_ids=claims, reason="one plan"))["new_conflicts"]) == 1
    assert memory.get("n", **OURS).status == "conflicted"


async def test_aliases_are_made_read_and_parted_by_any_spelling(memory):
    memory.add_claim("n", **OURS, value="Enterprise")
    name = {"subject": "acme_corporation", "reason": "the contract"}
    async with agent_on(memory, allow_resolve=True) as agent:
        assert len((await agent("alias", **name, to="acme-corp"))["new_conflicts"]) == 1
        assert (await agent("get", subject="acme corporation", predicate="plan"))["status"] == "conflicted"
        await agent("unalias", **name)
    assert memory.aliases("n") == []


async def test_only_a_namespace_that_an_agent_starts_is_declared_auto_and_apart_from_the_claim(memory):
    memory.declare_namespace("exact")
    async with agent_on(memory, namespaces=None) as agent:
        for namespace in "new", "n", "exact":
            await agent("remember", **THEIRS, namespace=namespace, value="Pro", evidence="On Pro.")
            second = await agent("remember", **THEIRS, namespace=namespace, value="PRO")
            assert second["contradicts"] == (namespace != "new")
    (rule,) = memory.rules("new")
    (entry,) = session_of(memory).view().log.entries([bytes.fromhex(rule.rule_id)])
    assert (rule.compare, entry.header.batch) == ("auto", b"")
