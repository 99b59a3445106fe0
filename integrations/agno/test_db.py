"""Disputes, what peers wrote, bad input, and stored layouts."""

import shutil
from pathlib import Path

import pytest
from agno.db.schemas.memory import UserMemory
from agno.run.agent import RunOutput
from agno.run.base import RunStatus
from agno.session import AgentSession

from statefuse import ConflictError, DataError, FormatError, Memory, UsageError, ValidationError
from statefuse.integrations import NotCarriedWarning
from statefuse.integrations.agno import StateFuseDb
from statefuse.runs import Runs

JUNK = [
    None,
    True,
    -1,
    2**63,
    1.5,
    "",
    "x",
    "0001-01-01",
    "9999-12-31T23:59:59",
    [],
    [[1]],
    ["x", 3],
    {"a": {}},
]


def save(memory, text, user_id="u1", **fields):
    return StateFuseDb(memory).upsert_user_memory(UserMemory(text, "m", user_id=user_id, **fields))


def texts(memory, user_id="u1", **options):
    return [each.memory for each in StateFuseDb(memory, **options).get_user_memories(user_id)]


@pytest.fixture
def disputed(laptop, phone):
    save(laptop, "Lives in Ghent")
    laptop.sync(phone)
    save(laptop, "Lives in Oslo", topics=["home"])
    save(phone, "Lives in Lima", topics=["home"])
    laptop.sync(phone)


def test_a_dispute_is_marked_raised_or_given_to_a_resolver(disputed, laptop, model, agent_on):
    agent_on(laptop, add_memories_to_context=True).run("Where do I live?")
    prompt = model.requests[-1]["messages"][0]["content"]
    assert all(part in prompt for part in ("disputed", "Lives in Oslo", "Lives in Lima"))
    with pytest.raises(ConflictError):
        texts(laptop, on_conflict="raise")
    assert texts(laptop, "u2", on_conflict="raise") == []
    assert texts(laptop, on_conflict="latest") == ["Lives in Lima"]


def test_a_write_changes_only_its_own_side_of_a_dispute(disputed, laptop):
    with pytest.raises(ConflictError):
        save(laptop, texts(laptop)[0])
    StateFuseDb(laptop, on_conflict="raise").upsert_user_memory(
        UserMemory("Lives in Bergen", "m", user_id="u1")
    )
    assert sorted(laptop.get("memories", "u1", "memory:m").values) == ["Lives in Bergen", "Lives in Lima"]


def test_a_merge_keeps_the_details(disputed, laptop):
    laptop.resolve(laptop.get("memories", "u1", "memory:m").conflicts[0], value="Lives in both")
    (merged,) = StateFuseDb(laptop).get_user_memories("u1")
    assert (merged.memory, merged.topics) == ("Lives in both", ["home"])


def test_saving_the_same_again_does_not_clash_with_a_real_change(laptop, phone):
    save(laptop, "Old")
    laptop.sync(phone)
    save(laptop, "Old")
    save(phone, "New")
    laptop.sync(phone)
    assert texts(laptop) == ["New"]


def test_one_id_for_two_users_is_two_memories(laptop):
    save(laptop, "First")
    save(laptop, "Second", "u2")
    db = StateFuseDb(laptop)
    assert (texts(laptop), texts(laptop, "u2")) == (["First"], ["Second"])
    assert [db.get_user_memory(each.memory_id).memory for each in db.get_user_memories()] == [
        "First",
        "Second",
    ]
    with pytest.raises(ConflictError, match="several memories"):
        db.get_user_memory("m")


def test_an_ordinary_claim_is_a_memory_that_can_be_changed(laptop):
    laptop.add_claim("memories", "u1", "age", 41)
    (found,) = (db := StateFuseDb(laptop)).get_user_memories("u1")
    assert found.memory == "u1 age: 41"
    found.topics = ["facts"]
    db.upsert_user_memory(found)
    assert laptop.get("memories", "u1", "age").value == 41
    found.memory = "u1 age: over forty"
    db.upsert_user_memory(found)
    assert laptop.get("memories", "u1", "age").value == "over forty"


def test_no_claim_of_a_peer_crashes_a_reader(laptop):
    names = "topics", "scope", "created_at", "updated_at", "input", "agent_id", "source"
    for at, junk in enumerate(JUNK):
        metadata = {"text_memory": 1} | dict.fromkeys(names, junk)
        laptop.add_claim("memories", "u1", f"memory:{at}", junk, metadata=metadata)
    db = StateFuseDb(laptop)
    for column in *names, "memory":
        assert len([each.to_dict() for each in db.get_user_memories(sort_by=column)]) == len(JUNK)
    assert db.get_all_memory_topics() == ["x"]


def test_no_event_of_a_peer_keeps_other_sessions_back(laptop, caplog):
    (db := StateFuseDb(laptop)).upsert_session(AgentSession("good", "a"))
    for at, junk in enumerate(JUNK):
        for name, kind, data in [
            ("shape", "agno_session", {"changes": junk, "removed": junk}),
            ("row", "agno_session", {"changes": {"created_at": junk, "session_data": junk}}),
            ("summary", "agno_session", {"changes": {"summary": {"odd": junk}}}),
            (
                "run",
                "agno_run",
                {"run_id": "r", "changes": {"run_data": {"agent_id": "a", "messages": junk}}},
            ),
        ]:
            stream = Runs(laptop).stream("memories", "agno", f"{name}{at}")
            stream.append("agno_session", {"layout": 1, "changes": {"user_id": "u1"}})
            stream.append(kind, {"layout": 1} | data)
    assert "good" in [each.session_id for each in db.get_sessions(sort_by="session_data")]
    assert 0 < len(db.get_runs()) < len(JUNK) and "left out" in caplog.text
    for broken in "shape0", "row6", "summary0", "run6":
        with pytest.raises(DataError, match=broken):
            db.get_session(broken)
        assert db.delete_session(broken)


def test_newer_layouts_are_refused(laptop):
    save(laptop, "Readable")
    laptop.add_claim("memories", "u1", "memory:new", "?", metadata={"text_memory": 2})
    Runs(laptop).stream("memories", "agno", "s").append("agno_session", {"layout": 2})
    db = StateFuseDb(laptop)
    for refused in (
        lambda: db.get_user_memory("new"),
        lambda: db.upsert_user_memory(UserMemory("Over it", "new", user_id="u1")),
        lambda: db.get_session("s"),
        lambda: db.upsert_session(AgentSession("s")),
    ):
        with pytest.raises(FormatError, match="upgrade"):
            refused()
    assert (texts(laptop), db.get_sessions()) == (["Readable"], [])


@pytest.mark.parametrize(
    "bad",
    [
        lambda db: db.upsert_memories([UserMemory("Fine"), UserMemory(5)]),
        lambda db: db.upsert_user_memory(UserMemory("Late", created_at=10**15)),
        lambda db: db.upsert_user_memory(UserMemory("Long", user_id="u" * 900)),
        lambda db: db.upsert_user_memory("text"),
        lambda db: db.upsert_sessions([AgentSession("fine"), AgentSession("s", session_data={"a": {1, 2}})]),
        lambda db: db.upsert_session(AgentSession("s", user_id=5)),
        lambda db: db.upsert_session({"session_id": "s"}),
        lambda db: db.get_session("s", user_id=5),
        lambda db: db.upsert_run(RunOutput(), "s"),
        lambda db: db.get_user_memories(page=2),
        lambda db: StateFuseDb(Memory(), on_conflict="newest?"),
        lambda db: StateFuseDb("memory.db"),
    ],
)
def test_bad_input_is_refused_whole(laptop, bad):
    with pytest.raises(ValidationError):
        bad(StateFuseDb(laptop))
    assert list(laptop.ops()) == []


def test_a_batch_holds_memories_and_sessions(laptop):
    db = StateFuseDb(laptop)
    with laptop.batch():
        assert save(laptop, "In a batch").memory == "In a batch"
        db.upsert_session(AgentSession("s"))
        with pytest.raises(UsageError):
            db.delete_session("s")
    assert (texts(laptop), len(db.get_sessions())) == (["In a batch"], 1)


def test_what_is_not_carried_is_reported(laptop):
    db = StateFuseDb(laptop)
    with pytest.warns(NotCarriedWarning, match="traces"):
        db.upsert_trace(object())
    with pytest.warns(NotCarriedWarning, match="knowledge"):
        assert db.get_knowledge_contents() == ([], 0)
    with pytest.warns(NotCarriedWarning, match="NaN"):
        stored = db.upsert_session(AgentSession("s", session_data={"score": float("nan")}))
    assert stored.session_data == {"score": None}


@pytest.mark.parametrize(("provider", "spent", "produced"), [("Anthropic", 130, 7), ("Google", 100, 12)])
def test_tokens_are_counted_alike_for_all_providers(laptop, provider, spent, produced):
    counts = {"input_tokens": 100, "output_tokens": 7, "cache_read_tokens": 30, "reasoning_tokens": 5}
    run = {"run_id": "r", "metrics": {"details": {"model": [{"id": "m", "provider": provider} | counts]}}}
    for _ in range(2):
        StateFuseDb(laptop).upsert_run(run, "s")
    total = Runs(laptop).usage().total
    assert (total.input_tokens, total.output_tokens, total.cached_input_tokens) == (spent, produced, 30)


def test_a_run_that_failed_counts_as_one_call_with_an_error(laptop):
    for _ in range(2):
        StateFuseDb(laptop).upsert_run({"run_id": "r", "model": "m", "status": RunStatus.error.value}, "s")
    total = Runs(laptop).usage().total
    assert (total.calls, total.errors, total.calls_without_usage) == (1, 1, 1)


def test_an_edit_of_a_value_that_is_no_text_keeps_its_type_or_says_that_it_cannot(laptop):
    laptop.add_claim("memories", "u1", "age", 41)
    db = StateFuseDb(laptop)
    db.upsert_user_memory(UserMemory("u1 age: 42", "claim:u1:age", user_id="u1"))
    assert laptop.get("memories", "u1", "age").value == 42
    with pytest.warns(NotCarriedWarning, match="type"):
        db.upsert_user_memory(UserMemory("about forty", "claim:u1:age", user_id="u1"))


def test_layout_1_opens(tmp_path):
    with Memory.open(shutil.copy(Path(__file__).with_name("layout_1.jsonl"), tmp_path)) as memory:
        (found,) = (db := StateFuseDb(memory)).get_user_memories("u1")
        assert (found.memory, found.topics, found.agent_id) == ("Keeps bees", ["hobbies"], "helper")
        session = db.get_session("s", user_id="u1")
        assert session.session_data["session_state"] == {"step": 2}
        assert [(run.input.input_content, run.content) for run in session.runs] == [("I keep bees", "Done.")]
        assert Runs(memory).usage().total.input_tokens == 300
