import asyncio
import json
import re
import shutil
from copy import deepcopy
from datetime import datetime, timedelta, timezone
from itertools import product
from pathlib import Path

import crewai
import pytest
from crewai.memory.storage.backend import StorageBackend
from crewai.memory.storage.lancedb_storage import LanceDBStorage
from crewai.memory.types import MemoryRecord

from integrations.crewai import recipe
from statefuse import ConflictError, FormatError, Memory, ModelError, ValidationError
from statefuse.integrations import NotCarriedWarning
from statefuse.integrations.crewai import StateFuseStorage

START = datetime(2026, 1, 1)
FACTS = [
    ("The launch is in April", "/plans", ["dates"]),
    ("The budget is 40,000 euros", "/plans/money", ["money", "dates"]),
    ("Is allergic to peanuts", "/users/u1/food", ["food"]),
    ("Keeps bees", "/users/u1", []),
    ("The office is in Ghent", "/it's 100%/é", ["places"]),
]
SCOPES = [None, "/", "/plans", "/plans/", "/plans/money", "/users", "/users/u1/food", "/it's 100%", "/none"]
GIVEN = {"scope": "/plans", "categories": ["dates"], "importance": 0.5}


def contents(matches):
    return [match.record.content for match in matches]


def plain(value, roughly=False):
    if isinstance(value, list | tuple):
        return [plain(each, roughly) for each in value]
    if isinstance(value, float):
        return pytest.approx(value, abs=1e-4) if roughly else value
    return value.model_dump(exclude={"last_accessed"}) if hasattr(value, "model_dump") else value


@pytest.fixture
def storage(here, embedder):
    return StateFuseStorage(here, embedder=embedder)


@pytest.fixture
def alike(storage, embedder, tmp_path):
    """Make a call on ours and on CrewAI's own storage, and require the same answer."""
    theirs = LanceDBStorage(tmp_path / "lance")

    def alike(method, *arguments, **options):
        got = getattr(storage, method)(*arguments, **options)
        expected = plain(getattr(theirs, method)(*arguments, **options), roughly=True)
        assert plain(got) == expected, (method, arguments, options)
        return got

    records = [
        MemoryRecord(
            id=f"r{at}",
            content=text,
            scope=scope,
            categories=categories,
            metadata={"odd": at % 2, "deep": {"a": [None]}},
            importance=at / 4,
            created_at=START + timedelta(days=at, microseconds=5),
            embedding=embedder([text])[0],
            source="hr" if at > 2 else None,
            private=at == 4,
        )
        for at, (text, scope, categories) in enumerate(FACTS)
    ]
    alike("save", records)
    return alike


def test_reads_are_like_crewais_own(alike, embedder):
    (query,) = embedder(["what may I not eat?"])
    filters = [{}, {"categories": ["food", "money"]}, {"metadata_filter": {"odd": 1}}, {"min_score": 0.36}]
    for scope, wanted in product(SCOPES, [*filters, {"limit": 2}]):
        alike("search", query, scope, **wanted)
    for scope in SCOPES:
        for method in "count", "list_categories", "get_scope_info", "list_scopes":
            alike(method, scope or "/")
        for limit, offset in (200, 0), (2, 1), (0, 0), (2, -1):
            alike("list_records", scope, limit, offset)
    assert alike("search", query)[0][0].content == "Is allergic to peanuts"
    assert (alike("get_record", "r4").private, alike("get_record", "none")) == (True, None)


@pytest.mark.parametrize(
    ("method", "options", "left"),
    [
        ("delete", {"record_ids": ["r0", "r0", "none"]}, 4),
        ("delete", {"scope_prefix": "/users"}, 3),
        ("delete", {"scope_prefix": "/plans", "categories": ["money", "food"]}, 4),
        ("delete", {"metadata_filter": {"odd": 0}, "older_than": START + timedelta(days=3)}, 3),
        ("delete", {}, 0),
        ("reset", {"scope_prefix": "/plans"}, 3),
        ("reset", {}, 0),
        ("update", {"record": MemoryRecord(id="r0", content="Moved", scope="/users/u2/x")}, 5),
        ("update", {"record": MemoryRecord(id="r2", content="Moved up", scope="/users/u1")}, 5),
    ],
)
def test_changes_are_like_crewais_own(alike, method, options, left):
    alike(method, **options)
    assert len(alike("list_records")) == left


def test_a_deletion_takes_no_more_than_it_names(storage):
    storage.save(
        [MemoryRecord(id=scope, content="x", scope=scope) for scope in ("/", "/users/u1", "/users/u10")]
    )
    assert storage.delete(record_ids=[]) == storage.delete(categories=[]) == 0
    assert storage.delete("/users/u1", record_ids=["/users/u10"]) == 0
    assert storage.delete("/users/u1", older_than=datetime.now(timezone.utc)) == 1
    assert {record.id for record in storage.list_records()} == {"/", "/users/u10"}


def test_memory_works_across_replicas_that_embed_differently(here, there, memory_on, embedder):
    for text, scope, categories in FACTS:
        memory_on(here).remember(text, scope, categories, importance=0.5)
    here.sync(there)
    memory = memory_on(there, embedder=lambda texts: [vector[:200] for vector in embedder(texts)])

    before = there.status()
    for depth in "shallow", "deep":
        assert contents(memory.recall("when do we ship?", depth=depth, limit=1)) == ["The launch is in April"]
    assert contents(memory.scope("/users/u1").recall("hobbies", categories=["food"])) == [FACTS[2][0]]
    assert there.status() == before
    (record,) = memory.list_records("/users/u1/food")
    assert record.last_accessed > max(each.created_at for each in memory.list_records())

    assert memory.forget(scope="/plans") == 2
    there.sync(here)
    assert memory_on(here).list_scopes() == ["/it's 100%", "/users"]
    memory.reset()
    assert memory.list_records() == []


def consolidating(*actions, insert_new):
    plan = {"actions": [{"new_content": None, "reason": ""} | each for each in actions]}
    return lambda _: json.dumps(plan | {"insert_new": insert_new, "insert_reason": ""})


def test_consolidation_updates_and_deletes(here, memory_on, model):
    first = (memory := memory_on(here)).remember("The launch is on 10 April", **GIVEN)
    update = {"action": "update", "record_id": first.id, "new_content": "The launch is on 11 April"}
    model.script = consolidating(update, insert_new=False)
    memory.remember("The launch is on 11 April", **GIVEN)
    assert here.get("memories", "/plans", f"memory:{first.id}").value == "The launch is on 11 April"

    model.script = consolidating({"action": "delete", "record_id": first.id}, insert_new=True)
    last = memory.remember("The launch is on 12 April", **GIVEN)
    assert [record.id for record in memory.list_records()] == [last.id]


def test_a_private_record_stays_private_through_consolidation_and_a_merge(here, there, memory_on, model):
    def check(text):
        assert memory.recall("pay") == [] == memory.recall("pay", source="sales")
        (found,) = contents(memory.recall("pay", source="hr"))
        assert text in found

    record = (memory := memory_on(here)).remember("Pay rises by 3%", **GIVEN, source="hr", private=True)
    here.sync(there)
    update = {"action": "update", "record_id": record.id, "new_content": "Pay rises by 4%"}
    model.script = consolidating(update, insert_new=False)
    memory.remember("Pay rises by 3%.", **GIVEN, source="hr", private=True)
    check("4%")
    memory_on(there).update(record.id, content="Pay rises by 5%")
    here.sync(there)
    check("disputed")
    here.resolve(here.get("memories", "/plans", f"private:{record.id}").conflicts[0], value="Pay rises by 6%")
    check("6%")


def test_a_crew_remembers_and_a_crew_on_a_peer_recalls(here, there, memory_on, model):
    def script(request):
        shape = request.get("response_format", {}).get("json_schema", {}).get("name")
        return {
            "ExtractedMemories": json.dumps({"memories": ["The supplier is in Ghent"]}),
            "MemoryAnalysis": json.dumps({"suggested_scope": "/suppliers", "categories": ["places"]}),
            "ConsolidationPlan": json.dumps({"actions": [], "insert_new": False}),
        }.get(shape, "Found it.")

    def kick_off(replica, task):
        agent = crewai.Agent(role="Buyer", goal="Buy", backstory="Buys things.", llm=model.llm)
        tasks = [crewai.Task(description=task, expected_output="A line.", agent=agent)]
        crew = crewai.Crew(agents=[agent], tasks=tasks, memory=(memory := memory_on(replica)))
        assert crew.copy().kickoff().raw == "Found it."
        memory.drain_writes()

    model.script = script
    kick_off(here, "Find a supplier.")
    here.sync(there)
    model.requests.clear()
    kick_off(there, "Where is the supplier?")
    assert "The supplier is in Ghent" in json.dumps(model.requests[0]["messages"])
    assert [(each.scope, each.categories) for each in memory_on(there).list_records()] == [
        ("/suppliers", ["places"])
    ]


def test_a_dispute_is_marked_raised_or_given_to_a_resolver(here, there, memory_on):
    record = (memory := memory_on(here)).remember("Meets on Monday", **GIVEN, metadata={"room": 4})
    memory.remember("Eats honey", "/other", [], importance=0.5)
    here.sync(there)
    memory.update(record.id, content="Meets on Tuesday")
    memory_on(there).update(record.id, content="Keeps bees")
    here.sync(there)

    marked = memory.recall("Keeps bees")[0].record
    assert [each["value"] for each in marked.metadata["candidates"]] == ["Meets on Tuesday", "Keeps bees"]
    assert contents(memory_on(here, on_conflict="latest").recall("day", "/plans")) == ["Keeps bees"]
    strict = memory_on(here, on_conflict="raise")
    assert contents(strict.recall("food", "/other", depth="shallow")) == ["Eats honey"]
    for refused in (
        lambda: strict.recall("day", depth="shallow"),
        lambda: memory.update(record.id, importance=1),
        lambda: memory.update(record.id, content="Away", scope="/elsewhere"),
    ):
        with pytest.raises(ConflictError):
            refused()

    memory.update(record.id, content="Meets on Friday")
    claims = here.get("memories", "/plans", f"memory:{record.id}").claims
    assert [(each.value, each.metadata["metadata"]) for each in claims] == [
        ("Keeps bees", {"room": 4}),
        ("Meets on Friday", {"room": 4}),
    ]


def test_rival_details_of_one_text_are_reported(here, there, memory_on):
    record = (memory := memory_on(here)).remember("Meets on Monday", **GIVEN)
    here.sync(there)
    memory.update(record.id, categories=["a"], importance=0.1)
    memory_on(there).update(record.id, categories=["b"], importance=0.9)
    here.sync(there)
    with pytest.warns(NotCarriedWarning, match="rival details"):
        (found,) = memory.list_records()
    assert (found.categories, found.importance) == (["a", "b"], 0.9)


def test_a_move_and_an_edit_made_apart_are_both_recalled(here, there, memory_on):
    record = (memory := memory_on(here)).remember("Meets on Monday", **GIVEN)
    here.sync(there)
    memory.update(record.id, scope="/archive")
    memory_on(there).update(record.id, content="Meets on Tuesday")
    here.sync(there)
    assert sorted(contents(memory.recall("meeting"))) == ["Meets on Monday", "Meets on Tuesday"]
    assert memory.forget(record_ids=[memory.list_records("/archive")[0].id]) == 1
    assert [each.id for each in memory.list_records()] == [record.id]


def test_claims_by_hand_are_recalled_and_no_claim_crashes_a_reader(here, memory_on):
    here.add_claim("memories", "office", "city", "Ghent")
    for at, junk in enumerate(
        [None, True, -1, 2**63, "", " ", "x" * 100_000, [[1]], {"statefuse_disputed": 1}]
    ):
        details = dict.fromkeys(["topics", "scope", "created_at", "importance", "metadata", "source"], junk)
        here.add_claim("memories", "u1", f"memory:{at}", junk, metadata={"text_memory": 1} | details)
    here.add_claim("memories", "u1", "memory:new", "?", metadata={"text_memory": 2})
    memory = memory_on(here)
    assert contents(memory.recall("where is the office?", limit=1)) == ["office city: Ghent"]
    assert memory.info().record_count == len(records := memory.list_records()) == 10
    assert not any(record.metadata for record in records)
    with pytest.raises(FormatError):
        memory.update("new", content="Over it")


def test_each_text_is_embedded_once(here, embedder):
    seen = []
    storage = StateFuseStorage(here, embedder=lambda texts: seen.extend(texts) or embedder(texts))
    for text in "one", "two":
        storage.save([MemoryRecord(content=text)])
        storage.search(embedder([text])[0])
    assert seen == ["one", "two"]


def test_the_embedder_may_be_provider_settings(here, memory_on, model, embedder):
    model.script = lambda request: {
        "data": [{"index": at, "embedding": each} for at, each in enumerate(embedder(request["input"]))]
    }
    here.add_claim("memories", "u1", "memory:m", "Keeps bees")
    settings = {"provider": "openai", "config": {"api_base": model.url, "api_key": "unused"}}
    assert contents(memory_on(here, embedder=settings).recall("hobby")) == ["Keeps bees"]


def test_bad_input_is_refused_whole(here, storage, memory_on):
    with pytest.raises(ValidationError, match="not JSON"):
        storage.save([MemoryRecord(content="Fine"), MemoryRecord(content="Odd", metadata={"at": START})])
    assert storage.count() == 0
    here.add_claim("memories", "u1", "memory:m", "Secret", labels=["pii"])
    for change, problem in ({"importance": 7}, "from 0 to 1"), ({"scope": "/open"}, "has labels"):
        with pytest.raises(ValidationError, match=problem):
            memory_on(here).update("m", **change)
    with pytest.raises(ValidationError, match="the same one"):
        storage.search([1.0, 0.0])
    with pytest.raises(ValidationError, match="embedder"):
        StateFuseStorage(here, embedder=None)
    with pytest.raises(ModelError):
        StateFuseStorage(here, embedder=lambda _: []).search([1.0])


def test_the_protocol_with_its_async_half(storage, embedder):
    async def use():
        await asyncio.gather(*(storage.asave([MemoryRecord(content=f"note {at}")]) for at in range(8)))
        return len(await storage.asearch(embedder(["note"])[0], limit=3)), await storage.adelete("/")

    assert isinstance(storage, StorageBackend) and deepcopy(storage) is storage
    assert asyncio.run(use()) == (3, 8)


def test_layout_1_opens(tmp_path, embedder):
    with Memory.open(shutil.copy(Path(__file__).with_name("layout_1.jsonl"), tmp_path)) as memory:
        assert plain(StateFuseStorage(memory, embedder=embedder).get_record("r")) == {
            "id": "r",
            "content": "Is allergic to peanuts",
            "scope": "/users/u1/food",
            "categories": ["food"],
            "metadata": {"asked": True},
            "importance": 0.9,
            "created_at": START,
            "source": "u1",
            "private": True,
        }


def test_the_recipe(embedder, capsys):
    recipe.main()
    first, disputed, merged = re.findall("Recalled: .*", capsys.readouterr().out)
    assert (first, merged) == ("Recalled: The launch is in April", "Recalled: Launch: May")
    assert all(word in disputed for word in ("disputed", "May", "June"))
