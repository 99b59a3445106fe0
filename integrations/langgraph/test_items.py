from random import Random

import pytest
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from integrations.langgraph.test_store import USER, plain
from statefuse import Memory, ValidationError
from statefuse.integrations._keyed import KeyedMemory
from statefuse.integrations.langgraph import StateFuseStore
from statefuse.session import session_of


def test_with_fields_it_answers_as_langgraph_s_own_store_does():
    chance, ours, theirs = Random(5), StateFuseStore(Memory(), fields=True), InMemoryStore()
    spaces, keys = [("u1",), ("u1", "a"), ("u1/a",), ("/",)], ["a", "", "a/b", "%2F", "a.b"]
    filters = [None, {"n": 1}, {"n": {"$ne": 9, "$eq": 2}, "": 0}, {"absent": None}]
    for _ in range(150):
        space, key = chance.choice(spaces), chance.choice(keys)
        value = {
            name: chance.randrange(3) for name in chance.sample(["n", "", "%7B%7D"], chance.randrange(4))
        }
        op = PutOp(space, key, None if chance.random() < 0.2 else value)
        prefix, wanted, found = chance.choice([(), *spaces]), chance.choice(filters), []
        for store in ours, theirs:
            store.batch([op])
            items = [*filter(None, [store.get(space, key)]), *store.search(prefix, filter=wanted, limit=99)]
            found.append(sorted((each.namespace, each.key, sorted(each.value.items())) for each in items))
        assert found[0] == found[1]
    assert ours.list_namespaces() == theirs.list_namespaces()


def test_edits_to_different_fields_merge_and_only_the_same_field_is_disputed():
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    ours, theirs = (StateFuseStore(each, fields=True) for each in (a, b))
    ours.put(USER, "k", first := {"seat": "aisle", "meal": "fish", "row": 1})
    b.sync(a)
    ours.put(USER, "k", first | {"seat": "window", "row": 2})
    theirs.put(USER, "k", first | {"meal": "vegan", "row": 3})
    a.sync(b)
    (item,) = ours.search(USER, filter={"row": 2, "meal": "vegan"})
    assert (item.value["seat"], len(item.value["row"]["candidates"])) == ("window", 2)
    ours.put(USER, "k", item.value | {"seat": "middle"})
    assert [each.values for each in a.conflicts()] == [[2, 3]]


def test_a_filter_on_a_field_reads_only_the_items_that_match(monkeypatch):
    store, read, peek = StateFuseStore(Memory(), fields=True), [], KeyedMemory.peek
    store.batch([PutOp(USER, str(number), {"n": number}) for number in range(100)])
    monkeypatch.setattr(KeyedMemory, "peek", lambda *given: read.append(given) or peek(*given))
    assert [each.key for each in store.search(USER, filter={"n": 7})] == ["7"] and len(read) == 1


def test_without_overwrite_a_put_over_another_s_value_is_its_rival():
    StateFuseStore(a := Memory(replica_id="a")).put(USER, "k", {"v": 1})
    (b := Memory(replica_id="b")).sync(a)
    store = StateFuseStore(b, overwrite=False)
    for number in 2, 3:
        store.put(USER, "k", {"v": number})
    (conflict,) = b.conflicts()
    assert conflict.values == [{"v": 1}, {"v": 3}]
    b.resolve(conflict, select=conflict.candidates[1])
    store.put(USER, "k", {"v": 4})
    assert store.get(USER, "k").value == {"v": 4}


@pytest.mark.parametrize("fields", [False, True])
def test_an_item_expires_unless_it_is_read_and_the_value_before_it_does_not_come_back(fields, monkeypatch):
    store = StateFuseStore(memory := Memory(), fields=fields, ttl={"default_ttl": 600})
    clock, passed = type(session_of(memory).clock), [0]
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda self: now(self) + sum(passed) * 60_000_000)
    store.put(USER, "k", {"v": 0}, ttl=None)
    store.put(USER, "k", {"v": 1})
    first, ops = store.get(USER, "k"), memory.status().ops
    assert store.get(USER, "k") == first and memory.status().ops == ops
    for refresh in True, True, False:
        passed.append(400)
        assert store.get(USER, "k", refresh_ttl=refresh) == first
    passed.append(400)
    assert (store.get(USER, "k"), store.search(USER), store.list_namespaces()) == (None, [], [])
    store.put(USER, "k", {"v": 2})
    store.put(USER, "k", {"v": 2}, ttl=None)
    passed.append(900)
    assert store.get(USER, "k").value == {"v": 2} and memory.conflicts() == []


def test_a_doubted_text_is_marked_with_its_rival_but_never_with_another_user_s():
    store = StateFuseStore(memory := Memory())
    texts = {"memory-1": "The office is in Oslo", "memory-2": "The office is in Ghent"}
    for key, text in texts.items():
        store.put(("bob",), key, {"content": text})
    store.put(("Bob",), "memory-1", {"content": "My own door code is secret"})
    item = store.get(("bob",), "memory-1")
    assert [(e["key"], e["value"]) for e in item.value["statefuse_doubted"]] == [*texts.items()][1:]
    assert "statefuse_doubted" not in str(plain(StateFuseStore(memory, doubts="none").search(("bob",))))
    store.put(("bob",), "memory-1", item.value)
    assert memory.get("memories", "bob", "memory-1").value == texts["memory-1"]


def test_a_judge_decides_what_is_doubted():
    store = StateFuseStore(memory := Memory())
    for number, text in enumerate(["Ida is married to Tom", "Ida is single these days"]):
        store.put(USER, f"memory-{number}", {"content": text})
    for verdict in 0.0, 1.0:
        judged = StateFuseStore(memory, judge=lambda pairs, said=verdict: [said] * len(pairs))
        assert ["statefuse_doubted" in each.value for each in judged.search(USER)] == [bool(verdict)] * 2


@pytest.mark.parametrize("options", [{"doubts": True}, {"judge": "local"}, {"ttl": 5}])
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        StateFuseStore(Memory(), **options)
