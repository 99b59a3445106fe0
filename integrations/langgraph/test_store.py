import asyncio
import json
from datetime import datetime
from random import Random

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from statefuse import AccessError, ConflictError, Memory, ValidationError
from statefuse.integrations.langgraph import StateFuseCheckpointer, StateFuseStore
from statefuse.policy import Policy
from statefuse.recall import Recall
from tests.endpoint import completion, endpoint  # noqa: F401

pytestmark = pytest.mark.usefixtures("loopback_only")

USER = ("users", "u1")


def plain(items):
    return sorted((each.namespace, each.key, json.dumps(each.value)) for each in items)


def test_it_answers_as_langgraph_s_own_store_does():
    chance, ours, theirs = Random(3), StateFuseStore(Memory()), InMemoryStore()
    spaces = [
        ("u1",),
        ("u10",),
        ("u1", "a"),
        ("u1", "a", "b"),
        ("u 1", "%41"),
        ("*", "a"),
        ("/u1/a",),
        ("u1", "a/b"),
        ("/",),
        ("a%2Eb", "c"),
        ("e\u0301",),
        ("é",),
    ]
    keys = ["k", "K", "", "%", "a/b", "line\nbreak", "%0A"]
    filters = [None, {"n": 2}, {"n": {"$gte": 2, "$ne": 3}}, {"deep": {"tags": ["x"]}}, {"absent": None}]
    for _ in range(400):
        space, key = chance.choice(spaces), chance.choice(keys)
        value = {"n": chance.randrange(5), "deep": {"tags": chance.choice([["x"], []])}}
        op = PutOp(space, key, None if chance.random() < 0.2 else value)
        prefix, wanted = chance.choice([(), *spaces]), chance.choice(filters)
        found = []
        for store in ours, theirs:
            before, _ = store.batch([GetOp(space, key), op])
            found.append((before and before.value, plain(store.search(prefix, filter=wanted, limit=99))))
        assert found[0] == found[1]
    for options in (
        {},
        {"max_depth": 1},
        {"prefix": ("u1", "*")},
        {"suffix": ("a",)},
        {"offset": 2, "limit": 3},
    ):
        assert ours.list_namespaces(**options) == theirs.list_namespaces(**options) != []
    pages = [item for offset in range(0, 99, 7) for item in ours.search((), limit=7, offset=offset)]
    assert plain(pages) == plain(theirs.search((), limit=99))


@pytest.fixture
def sql_store():
    with SqliteStore.from_conn_string(":memory:") as store:
        store.setup()
        yield store


def test_a_search_gives_the_newest_first_as_langgraph_s_sql_store_does(sql_store):
    ours = StateFuseStore(Memory())
    for second, key in enumerate("cahbkjdiegfa"):
        for store in ours, sql_store:
            store.put(USER, key, {})
        # Its clock has only whole seconds.
        sql_store.conn.execute(
            "UPDATE store SET updated_at = datetime(?, 'unixepoch') WHERE key = ?", [second, key]
        )
    for page in {}, {"offset": 8, "limit": 5}:
        assert [e.key for e in ours.search(USER, **page)] == [e.key for e in sql_store.search(USER, **page)]
    assert "".join(each.key for each in ours.search(USER)) == "afgeidjkbh"


def test_created_at_outlasts_puts_and_a_sync_but_not_a_delete():
    store = StateFuseStore(memory := Memory())
    store.put(USER, "k", {"v": 0})
    first = store.get(USER, "k")
    for number in 1, 2:
        store.put(USER, "k", {"v": number})
    (peer := Memory()).sync(memory)
    (item,) = StateFuseStore(peer).search(USER)
    assert first.updated_at == first.created_at == item.created_at < item.updated_at
    store.delete(USER, "k")
    store.put(USER, "k", {})
    assert store.get(USER, "k").created_at > item.updated_at


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (["9", "10", "1e3", "nan"], {"$gt": "5"}),
        (["1.10", "1.1"], {"$lte": "1.1"}),
        ([4, 5.5, "10", "2"], {"$gt": 5}),
        ([2**53 + 1, 2**53], 2**53),
        ([1, 1.0, "1"], 1),
        (["é", "e\u0301"], "é"),
        (["a", "b"], {"$ne": "a"}),
        ([None, 1], None),
    ],
)
def test_filters_compare_exactly_as_in_langgraph_s_sql_store(sql_store, values, wanted):
    found = []
    for store in StateFuseStore(Memory()), sql_store:
        store.batch(
            [PutOp(USER, "none", {}), *(PutOp(USER, str(at), {"f": v}) for at, v in enumerate(values))]
        )
        found.append(plain(store.search(USER, filter={"f": wanted})))
    assert found[0] == found[1] != []


def test_large_numbers_are_not_rounded_and_true_is_no_number():
    store = StateFuseStore(Memory())
    store.batch([PutOp(USER, str(value), {"f": value}) for value in (2**53, 2**53 + 1, True)])
    assert [each.key for each in store.search(USER, filter={"f": {"$gt": 2**53}})] == [str(2**53 + 1)]
    assert store.search(USER, filter={"f": {"$lt": 2}}) == store.search(USER, filter={"f": 1}) == []


def test_items_are_claims_that_others_read_and_write():
    store = StateFuseStore(memory := Memory())
    store.put(USER, "seat", {"side": "aisle"})
    store.put(USER, "seat", {"side": "window"})
    assert memory.get("memories", "/users/u1", "seat").value == {"side": "window"}
    assert len(memory.history("memories", "/users/u1", "seat")) == 2
    assert Recall(memory).search("window", namespace="memories")[0].key.predicate == "seat"

    memory.add_claim(
        "memories", "/users/u1", "diet", "vegan", labels=["pii"], metadata={"langgraph_index": 5}
    )
    assert store.get(USER, "diet").value == {"content": "vegan"}
    assert plain(store.search(USER, filter={"side": {"$gt": 3}})) == []
    store.put(USER, "diet", {"content": "none"})
    assert memory.get("memories", "/users/u1", "diet").claims[0].labels == ["pii"]
    store.delete(USER, "seat")
    store.delete(USER, "diet")
    assert (store.get(USER, "seat"), store.list_namespaces()) == (None, [])


def test_a_user_id_is_one_label_whatever_it_holds_and_a_text_stays_a_text():
    store = StateFuseStore(memory := Memory())
    for user in "bob", "bob.smith@example.com", "bob/smith":
        memory.add_claim("memories", user, "memory:1", f"is {user}")
    store.put(("bob", "smith"), "k", {})
    assert [each.value for each in store.search(("bob",))] == [{}, {"content": "is bob"}]
    (item,) = store.search(("bob%2Esmith@example%2Ecom",))
    store.put(item.namespace, item.key, item.value)
    assert memory.get("memories", "bob.smith@example.com", "memory:1").value == "is bob.smith@example.com"


def test_putting_the_same_value_again_is_a_write_that_a_peer_s_change_clashes_with():
    StateFuseStore(a := Memory()).put(USER, "k", {"v": 1})
    (b := Memory()).sync(a)
    StateFuseStore(a).put(USER, "k", {"v": 2})
    StateFuseStore(b).put(USER, "k", {"v": 1})
    assert len(a.sync(b).new_conflicts) == 1


def agent_that_saves(memory, server, side):
    @tool
    def save_seat(side: str, runtime: ToolRuntime) -> str:
        """Remember the side that the user likes."""
        runtime.store.put(USER, "seat", {"side": side})
        server.reply = completion("Noted.")
        return "saved"

    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "save_seat", "arguments": json.dumps({"side": side})},
    }
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    server.reply = (
        200,
        json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}),
    )
    model = ChatOpenAI(model="scripted", base_url=server.url)
    return create_agent(
        model, [save_seat], store=StateFuseStore(memory), checkpointer=StateFuseCheckpointer(memory)
    )


def test_two_agents_that_put_different_values_while_offline_get_a_conflict(endpoint):  # noqa: F811
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    for memory, side in (a, "aisle"), (b, "window"):
        agent, config = agent_that_saves(memory, endpoint, side), {"configurable": {"thread_id": side}}
        agent.invoke({"messages": [("user", f"I like the {side}.")]}, config)
    assert len(a.sync(b).new_conflicts) == 1

    (conflict,) = b.conflicts()
    for memory in a, b:
        value = StateFuseStore(memory).get(USER, "seat").value
        assert (value["statefuse_disputed"], value["conflict_ids"]) == (True, [conflict.conflict_id])
        sides = [(each["replica_id"], each["value"]["side"]) for each in value["candidates"]]
        assert sides == [("a", "aisle"), ("b", "window")]
    said = agent.get_state({"configurable": {"thread_id": "aisle"}}).values["messages"]
    assert [each.content for each in said] == ["I like the aisle.", "", "saved", "Noted."]


@pytest.fixture
def disputed():
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    StateFuseStore(a).put(USER, "seat", {"side": "aisle"})
    StateFuseStore(b).put(USER, "seat", {"side": "window"})
    StateFuseStore(b).put(USER, "meal", {"kind": "fish"})
    a.sync(b)
    return a


def test_a_disputed_item_is_found_by_either_side_and_a_put_does_not_settle_it(disputed):
    store = StateFuseStore(disputed)
    for side in "aisle", "window":
        (item,) = store.search(USER, filter={"side": side})
        assert len(item.value["candidates"]) == 2
    with pytest.raises(ConflictError, match="no value to store"):
        store.put(USER, "seat", item.value | {"row": 3})
    store.put(USER, "seat", {"side": "middle"})
    assert disputed.conflicts()[0].values == [{"side": "window"}, {"side": "middle"}]

    disputed.resolve(disputed.conflicts()[0], select=disputed.conflicts()[0].candidates[0])
    assert store.get(USER, "seat").value == {"side": "window"}
    store.put(USER, "seat", {"side": "aisle"})
    assert store.get(USER, "seat").value == {"side": "aisle"}


def test_a_dispute_can_raise_or_go_to_a_named_resolver(disputed):
    strict = StateFuseStore(disputed, on_conflict="raise")
    for read in lambda: strict.get(USER, "seat"), lambda: strict.search(USER):
        with pytest.raises(ConflictError, match=r"aisle.*window"):
            read()
    assert [each.key for each in strict.search(USER, filter={"kind": "fish"})] == ["meal"]

    picking = StateFuseStore(disputed, on_conflict="latest")
    assert picking.get(USER, "seat").value == {"side": "window"}
    assert picking.search(USER, filter={"side": "aisle"}) == []
    assert StateFuseStore(disputed, on_conflict="majority").get(USER, "seat").value["statefuse_disputed"]
    assert len(disputed.conflicts()) == 1

    disputed.resolve(disputed.conflicts()[0], outcome="preserve")
    assert len(picking.get(USER, "seat").value["candidates"]) == 2
    picking.delete(USER, "seat")
    assert picking.get(USER, "seat") is None


def test_a_query_ranks_by_the_indexed_fields_and_embeds_each_text_once():
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [[text.count(letter) + 0.1 for letter in "abc"] for text in texts]

    async def later(texts):
        return embed(texts)

    index = {"dims": 3, "embed": embed, "fields": ["text"]}
    ours, theirs = StateFuseStore(memory := Memory(), index=index), InMemoryStore(index=index)
    ranked = []
    for store in theirs, ours:
        store.put(USER, "1", {"text": "aaa", "other": "ccc"})
        store.put(USER, "2", {"text": "bbc"})
        store.put(USER, "3", {"text": "aab", "other": "ccca"}, index=["other"])
        store.put(USER, "4", {"text": "ccccc"}, index=False)
        ranked.append([(e.key, e.score and round(e.score, 5)) for e in store.search(USER, query="c")])
    assert ranked[0] == ranked[1] and [key for key, _ in ranked[1]] == ["3", "2", "1", "4"]
    embedded.clear()
    assert ours.search(USER, query="a", limit=1)[0].key == "1" and embedded == ["a"]
    awaited = StateFuseStore(memory, index=index | {"embed": later})
    assert asyncio.run(awaited.asearch(USER, query="b", limit=1))[0].key == "2"


@pytest.mark.parametrize(
    ("op", "named"),
    [
        (PutOp(USER, "k", {"at": datetime(2026, 1, 1)}), "not JSON"),
        (PutOp(USER, "k", "text"), "must be a dict"),
        (PutOp(USER, "k", {}, ttl=-5), "ttl"),
        (PutOp(USER, "k" * 900, {}), "key"),
    ],
)
def test_a_bad_put_leaves_nothing_of_its_batch(op, named):
    with pytest.raises(ValidationError, match=named):
        StateFuseStore(memory := Memory()).batch([PutOp(USER, "fine", {}), op])
    assert memory.status().ops == 0


@pytest.mark.parametrize("options", [{"on_conflict": "first"}, {"index": {"dims": 3}}, {"namespace": ""}])
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        StateFuseStore(Memory(), **options)


def test_a_policy_hides_items_from_the_caller_and_guards_them():
    memory = Memory()
    for key, labels in ("seat", []), ("phone", ["pii"]), ("code", ["secret"]):
        memory.add_claim("memories", "u1", key, f"the {key}", labels=labels)
    policy = Policy(
        "rules: [{labels: [pii], action: redact}, {labels: [secret], action: deny, callers: [bot]}]"
    )
    store = StateFuseStore(memory, policy=policy, caller="bot")
    found = {item.key: item.value["content"] for item in store.search(("u1",))}
    assert found == {"seat": "the seat", "phone": "[redacted]"}
    assert store.get(("u1",), "code") is None
    for key in "phone", "code":
        with pytest.raises(AccessError):
            store.put(("u1",), key, {"content": "other"})
