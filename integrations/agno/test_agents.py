import asyncio
import json
import signal
import subprocess
import sys
from copy import deepcopy

import pytest
from agno.agent import Agent
from agno.media import Image
from agno.run import RunContext
from agno.team import Team
from agno.tools import tool
from agno.workflow import Step, Workflow

from integrations.agno.scripted import call, using
from statefuse import ConflictError, Memory
from statefuse.integrations import NotCarriedWarning
from statefuse.integrations.agno import StateFuseDb
from statefuse.runs import Runs

pytestmark = pytest.mark.filterwarnings("error::statefuse.integrations.NotCarriedWarning")


def stream_of(memory):
    return Runs(memory).stream("memories", "agno", "s")


def asked(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"]


def inputs(memory):
    return [run.input.input_content for run in StateFuseDb(memory).get_session("s").runs]


def assert_usage_matches(memory, model):
    total, calls = stream_of(memory).usage().total, len(model.requests)
    assert (total.input_tokens, total.output_tokens) == (100 * calls, 7 * calls)
    assert (total.cached_input_tokens, total.calls_without_usage) == (20 * calls, 0)


def add_item(run_context: RunContext, item: str) -> str:
    """Add to the list."""
    run_context.session_state["items"].append(item)
    return "added"


async def streamed(agent, text):
    return [event async for event in agent.arun(text, stream=True)]


RUNS = {
    "run": lambda agent, text: agent.run(text),
    "arun": lambda agent, text: asyncio.run(agent.arun(text)),
    "stream": lambda agent, text: list(agent.run(text, stream=True)),
    "astream": lambda agent, text: asyncio.run(streamed(agent, text)),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_conversation_and_its_state_move_between_replicas(laptop, phone, model, agent_on, run):
    for memory, item in (laptop, "milk"), (phone, "eggs"), (laptop, "tea"):
        model.script = using(call("add_item", item=item))
        run(agent_on(memory, tools=[add_item], session_state={"items": []}), item)
        laptop.sync(phone)

    assert asked(model.requests[-1]) == ["milk", "eggs", "tea"]
    assert agent_on(phone).get_session_state()["items"] == ["milk", "eggs", "tea"]
    assert_usage_matches(phone, model)
    usage = stream_of(phone).usage()
    assert (usage.by_model["scripted"].calls, usage.by_tool["add_item"].calls) == (6, 3)


@pytest.mark.parametrize("run", ["run", "arun"])
@pytest.mark.parametrize("mode", ["update_memory_on_run", "enable_agentic_memory"])
def test_a_saved_memory_reaches_its_user_on_a_peer_and_no_other(laptop, phone, model, agent_on, mode, run):
    model.script = using(call("update_user_memory", task="note it"), call("add_memory", memory="Keeps bees"))
    RUNS[run](agent_on(laptop, **{mode: True}), "I keep bees")
    laptop.sync(phone)

    for user, knows in ("u1", True), ("u2", False):
        agent_on(phone, user_id=user, session_id=user, add_memories_to_context=True).run("Hello")
        assert ("Keeps bees" in json.dumps(model.requests[-1])) is knows


def test_usage_counts_what_agno_reports_of_the_memory_model(laptop, model, agent_on):
    model.script = using(call("add_memory", memory="Keeps bees"))
    run = agent_on(laptop, update_memory_on_run=True).run("I keep bees")
    assert stream_of(laptop).usage().total.input_tokens == run.metrics.input_tokens > 100
    assert stream_of(laptop).usage().total.calls_without_usage == 1  # As Agno misses one of its calls.


def test_a_paused_run_is_confirmed_on_another_replica(laptop, phone, model, agent_on):
    options = {"tools": [tool(requires_confirmation=True)(add_item)], "session_state": {"items": []}}
    model.script = using(call("add_item", item="milk"))
    paused = agent_on(laptop, **options).run("Buy milk")
    assert paused.is_paused
    laptop.sync(phone)

    (requirement,) = (agent := agent_on(phone, **options)).get_run_output(paused.run_id).requirements
    requirement.confirm()
    assert agent.continue_run(run_id=paused.run_id, requirements=[requirement]).content == "Done."
    laptop.sync(phone)
    assert agent_on(laptop).get_session_state()["items"] == ["milk"]
    assert_usage_matches(laptop, model)


def test_a_copied_session_is_not_paid_for_twice(laptop, model, agent_on):
    (agent := agent_on(laptop)).run("one")
    copy = agent.fork_session()
    assert len(agent.get_session(copy).runs) == 1
    assert Runs(laptop).usage().total.input_tokens == 100


def test_a_summary_moves_too(laptop, phone, model, agent_on):
    summary = json.dumps({"summary": "About bees", "topics": ["bees"]})
    model.script = lambda request: summary if "response_format" in request else "Nice."
    agent_on(laptop, enable_session_summaries=True).run("I keep bees")
    laptop.sync(phone)
    assert agent_on(phone).get_session_summary().summary == "About bees"
    assert_usage_matches(phone, model)


@pytest.mark.parametrize("nested", [False, True])
def test_a_team_goes_on_elsewhere(laptop, phone, model, nested):
    for memory, text in (laptop, "one"), (phone, "two"):
        model.script = using(call("delegate_task_to_member", member_id="scout", task="look"))
        team = Team(
            id="crew",
            model=model.chat(),
            members=[Agent(id="scout", model=model.chat(), telemetry=False)],
            db=StateFuseDb(memory),
            add_history_to_context=True,
            store_member_responses=nested,
            telemetry=False,
        )
        team.run(text, session_id="s", user_id="u1")
        laptop.sync(phone)

    assert asked(model.requests[-1]) == ["one", "two"]
    assert len(StateFuseDb(laptop).get_runs("s", agent_id="scout")) == 2
    assert len(model.requests) == 6
    assert_usage_matches(laptop, model)


def test_a_workflow_goes_on_elsewhere(laptop, phone, model):
    for memory, text in (laptop, "one"), (phone, "two"), (laptop, "three"):
        steps = [Step(name=name, agent=Agent(model=model.chat(), telemetry=False)) for name in "ab"]
        Workflow(id="flow", steps=steps, db=StateFuseDb(memory), telemetry=False).run(text, session_id="s")
        laptop.sync(phone)

    assert [run.input for run in StateFuseDb(phone).get_session("s").runs] == ["one", "two", "three"]
    assert_usage_matches(phone, model)


def test_a_turn_costs_the_same_however_long_the_session(laptop, agent_on):
    agent, sizes = agent_on(laptop, session_state={"notes": "x" * 20_000}), []
    for turn in range(8):
        agent.run(f"turn {turn}")
        sizes.append(sum(len(json.dumps(event.data)) for event in stream_of(laptop).events()))
    assert sizes[7] - sizes[6] < 1.05 * (sizes[2] - sizes[1])
    sessions = [event for event in stream_of(laptop).events() if event.kind == "agno_session"]
    assert sum("xxx" in json.dumps(event.data) for event in sessions) == 1


def test_a_finished_turn_survives_a_kill(tmp_path, model, agent_on):
    program = """if True:
        import os, sys
        from integrations.agno.recipe import Memory, assistant
        assistant(Memory.open(sys.argv[1]), sys.argv[2]).run("before", user_id="u1", session_id="s")
        os.kill(os.getpid(), 9)"""
    ended = subprocess.run([sys.executable, "-c", program, tmp_path / "a.db", model.url], check=False)
    assert ended.returncode == -signal.SIGKILL
    with Memory.open(tmp_path / "a.db") as memory:
        agent_on(memory, id="assistant").run("after")
    assert asked(model.requests[-1]) == ["before", "after"]


@pytest.fixture
def forked(laptop, phone, agent_on):
    agent_on(laptop).run("shared")
    laptop.sync(phone)
    agent_on(laptop).run("on the laptop")
    agent_on(phone).run("on the phone")
    laptop.sync(phone)


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_forked_conversation_stops_the_agent_and_nothing_is_written(forked, laptop, model, agent_on, run):
    before = laptop.status(), len(model.requests)
    try:
        outcome = run(agent_on(laptop), "next")
    except ConflictError as error:
        assert "has forked" in str(error)
    else:  # Agno turns some errors into a failed run.
        last = outcome[-1] if isinstance(outcome, list) else outcome
        assert "has forked" in last.content
    assert (laptop.status(), len(model.requests)) == before


def test_a_fork_is_listed_marked_and_resolved_from_the_command_line(forked, laptop, phone, model, agent_on):
    db = StateFuseDb(laptop)
    (listed,) = db.get_sessions(user_id="u1")
    assert listed.metadata["statefuse_disputed"] and not listed.runs
    assert len(db.get_runs()) == 3
    assert db.get_session("s", user_id="u2") is None
    for refused in (
        lambda: db.upsert_session(listed),
        lambda: db.get_runs("s"),
        lambda: db.delete_run(db.get_runs()[0].run_id),
        StateFuseDb(laptop, on_conflict="raise").get_sessions,
    ):
        with pytest.raises(ConflictError):
            refused()

    (kept,) = [each["event_id"] for each in listed.metadata["candidates"] if each["replica_id"] == "phone"]
    command = ["runs", laptop.store.location, "memories", "agno", "s", "--keep", kept]
    subprocess.run([sys.executable, "-m", "statefuse", *command], check=True)
    agent_on(laptop).run("next")
    assert asked(model.requests[-1]) == ["shared", "on the phone", "next"]
    assert "on the laptop" in json.dumps([event.data for event in stream_of(laptop).history()])


@pytest.mark.parametrize("first_turn", [True, False])
def test_a_turn_that_arrives_during_another_makes_a_fork(laptop, phone, model, agent_on, caplog, first_turn):
    if not first_turn:
        agent_on(laptop).run("shared")
        laptop.sync(phone)
    agent_on(phone).run("theirs", session_state={"choice": "theirs"})
    model.script = lambda _: (laptop.sync(phone), "Done.")[1]
    agent_on(laptop).run("ours", session_state={"choice": "ours"})

    assert "has forked" in caplog.text
    for head in stream_of(laptop).heads():
        choice = "ours" if head.replica_id == "laptop" else "theirs"
        stream_of(laptop).fork(choice, at=head)
        session = StateFuseDb(laptop).get_session(choice)
        assert session.session_data["session_state"]["choice"] == choice
        assert [run.input.input_content for run in session.runs] == ["shared", choice][first_turn:]
    assert len(stream_of(laptop).heads()) == 2


def test_a_cached_session_keeps_to_its_own_line(laptop, phone, agent_on):
    (cached := agent_on(laptop, cache_session=True)).run("one")
    cached.run("two")
    laptop.sync(phone)
    agent_on(phone).run("theirs")
    laptop.sync(phone)
    cached.run("three")
    cached.run("four")

    (own,) = [head for head in stream_of(laptop).heads() if head.replica_id == "laptop"]
    stream_of(laptop).resolve(own)
    cached.run("five")
    assert inputs(laptop) == ["one", "two", "three", "four", "five"]


def test_another_user_can_neither_read_nor_add_to_a_session(laptop, model, agent_on):
    agent_on(laptop).run("mine")
    agent_on(laptop, user_id="u2").run("theirs")
    assert asked(model.requests[-1]) == ["theirs"]
    assert inputs(laptop) == ["mine"]


def test_deleting_a_session_erases_it_on_peers_too(laptop, phone, agent_on, tmp_path):
    agent_on(laptop).run("a secret plan")
    laptop.sync(phone)
    assert any(b"a secret plan" in file.read_bytes() for file in tmp_path.glob("laptop.db*"))
    agent_on(laptop).delete_session("s")
    laptop.sync(phone)

    assert StateFuseDb(phone).get_sessions() == [] == stream_of(phone).history()
    assert not any(b"a secret plan" in file.read_bytes() for file in tmp_path.glob("laptop.db*"))
    agent_on(phone).run("afresh")
    assert inputs(phone) == ["afresh"]


def test_a_turn_that_outlives_a_deletion_keeps_its_owner(laptop, phone, agent_on):
    agent_on(laptop).run("old")
    laptop.sync(phone)
    agent_on(laptop).delete_session("s")
    agent_on(phone).run("meanwhile")
    laptop.sync(phone)
    assert inputs(laptop) == ["meanwhile"]
    assert StateFuseDb(laptop).get_session("s").user_id == "u1"


def test_a_path_from_a_peer_opens_no_file_here(laptop, phone, model, agent_on, tmp_path):
    (path := tmp_path / "photo.png").write_bytes(b"local bytes")
    agent_on(laptop).run("look", images=[Image(filepath=path)])
    agent_on(laptop).run("again")
    assert "base64" in json.dumps(model.requests[-1])

    laptop.sync(phone)
    with pytest.warns(NotCarriedWarning, match="by their path"):
        agent_on(phone).run("and here")
    assert "base64" not in json.dumps(model.requests[-1])
    assert asked(model.requests[-1]) == ["look", "again", "and here"]


def test_copies_of_an_agent_share_the_log(laptop, agent_on):
    (agent := agent_on(laptop)).deep_copy().run("one")
    assert len(deepcopy(agent.db).get_runs()) == 1


def test_the_recipe():
    printed = subprocess.check_output([sys.executable, "-m", "integrations.agno.recipe"], text=True)
    assert printed.splitlines() == [
        "Remembered: ['Is allergic to peanuts']",
        "Asked: ['I am allergic to peanuts.', 'What should I cook?']",
        "Input tokens: 400",
    ]
