import asyncio
import os
import pickle
import shutil
import signal
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from threading import Barrier
from typing import Annotated, TypedDict

import msgspec
import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from integrations.langgraph.graphs import CONFIG, Notes, counting, noting
from statefuse import ConflictError, CorruptionError, DataError, FormatError, Memory, ValidationError
from statefuse.integrations.langgraph import StateFuseCheckpointer

pytestmark = pytest.mark.usefixtures("loopback_only")

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
EMPTY = {"notes": []}


def notes(graph, config=CONFIG):
    return graph.get_state(config).values.get("notes")


@pytest.mark.parametrize("ending", ["db", "jsonl"])
def test_it_passes_all_conformance_tests(tmp_path, ending):
    @checkpointer_test(name="statefuse")
    async def factory():
        with Memory.open(tmp_path / f"{os.urandom(8).hex()}.{ending}") as memory:
            yield StateFuseCheckpointer(memory)

    report = asyncio.run(validate(factory))
    assert [failure for each in report.results.values() for failure in each.failures] == []
    assert report.passed_all_base()
    assert all(report.results[each].tests_passed for each in ("copy_thread", "prune", "delete_for_runs"))
    assert sum(each.tests_passed for each in report.results.values()) >= 81


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_a_killed_graph_resumes_on_another_replica(tmp_path, durability):
    first, effects = tmp_path / "a.db", tmp_path / "effects"
    command = [sys.executable, "-m", "integrations.langgraph.graphs", first, effects, durability]
    assert subprocess.run(command, cwd=ROOT).returncode == -signal.SIGKILL

    with Memory.open(tmp_path / "b.jsonl", replica_id="b") as memory:
        memory.sync(first)
        done = counting(memory, effects).invoke(None, CONFIG)["notes"]
        assert memory.verify().ok
    saved = sum(each.endswith("on a") for each in done)
    assert done == [f"step {number} on {'a' if number < saved else 'b'}" for number in range(10)]
    assert effects.read_text().split() == list(map(str, [*range(6), *range(saved, 10)]))
    assert saved >= (
        6 if durability == "sync" else 1
    )  # The other saves in the background, so a kill may redo steps.


def everything(checkpointer):
    """A graph with a fan-out, a subgraph and an interrupt in it."""
    inner = (
        StateGraph(Notes).add_node("ask", lambda _: {"notes": [interrupt("sure?")]}).add_edge(START, "ask")
    )
    graph = StateGraph(Notes).add_node("each", lambda number: {"notes": [f"part {number} " * 9]})
    graph.add_node("inner", inner.compile()).add_edge("each", "inner")
    graph.add_conditional_edges(START, lambda _: [Send("each", number) for number in range(5)])
    return graph.compile(checkpointer)


def story(graph):
    """Run, resume, edit and travel back, and return all that could be seen."""
    seen = [graph.invoke(EMPTY, CONFIG)["notes"], graph.get_state(CONFIG, subgraphs=True).tasks[0].state.next]
    seen.append(asyncio.run(graph.ainvoke(Command(resume="yes"), CONFIG)))
    graph.update_state(CONFIG, {"notes": ["edited"]})
    waiting = next(each for each in graph.get_state_history(CONFIG) if each.next == ("inner",))
    graph.invoke(None, graph.update_state(waiting.config, {"notes": ["again"]}, "each"))
    seen.append(graph.invoke(Command(resume="no"), CONFIG))
    history = graph.get_state_history(CONFIG)
    return seen + [
        (each.values, each.next, each.metadata["source"], each.metadata["step"]) for each in history
    ]


def test_a_graph_does_the_same_as_on_langgraph_s_own_saver():
    ours = story(everything(checkpointer := StateFuseCheckpointer(Memory())))
    assert ours == story(everything(InMemorySaver()))
    assert ours[3]["notes"][-1] == "no"
    assert len(checkpointer.stream("t").heads()) == 1


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_turn_after_turn_never_forks(durability):
    graph = everything(checkpointer := StateFuseCheckpointer(Memory()))
    for turn in range(4):
        graph.invoke(EMPTY, CONFIG, durability=durability)
        checkpointer.stream("t").append("note")
        assert graph.invoke(Command(resume=str(turn)), CONFIG, durability=durability)["notes"][-1] == str(
            turn
        )
    assert len(checkpointer.stream("t").heads()) == 1


def test_an_interrupt_in_a_subgraph_is_answered_on_another_replica():
    everything(StateFuseCheckpointer(here := Memory())).invoke(EMPTY, CONFIG)
    (there := Memory()).sync(here)
    assert (
        everything(StateFuseCheckpointer(there)).invoke(Command(resume="yes"), CONFIG)["notes"][-1] == "yes"
    )
    here.sync(there)
    assert notes(everything(StateFuseCheckpointer(here)))[-1] == "yes"


def test_values_that_grow_shrink_and_change_come_back_as_they_were():
    chance, memory = Random(9), Memory()
    saver, config, value, expected = StateFuseCheckpointer(memory), CONFIG, [], []
    for step in range(300):
        grown = [*value, "x" * chance.randrange(40)]
        value = chance.choices([grown, value, value[1:], value[:-1], [step, *value]], [20, 3, 1, 1, 1])[0]
        values = {
            "list": value,
            "text": "".join(map(str, value)),
            "map": dict(enumerate(value)),
            "none": None,
        }
        values = {name: each for name, each in values.items() if chance.random() > 0.05}
        config = saver.put(config, empty_checkpoint() | {"channel_values": values}, {"step": step}, {})
        expected.append(values)
    cold = StateFuseCheckpointer(memory)
    assert [each.checkpoint["channel_values"] for each in cold.list(CONFIG)] == expected[::-1]


def test_a_growing_list_is_not_stored_again_at_each_step():
    graph = noting(memory := Memory(), lambda: os.urandom(500).hex())
    for _ in range(50):
        graph.invoke(EMPTY, CONFIG)
    assert sum(len(op.body) for op in memory.ops()) < 50 * 4000


def test_the_latest_checkpoint_is_the_last_one_and_not_that_of_the_fastest_clock():
    saver = StateFuseCheckpointer(Memory())
    ahead = saver.put(CONFIG, empty_checkpoint() | {"id": "f" * 8}, {}, {})
    behind = saver.put(ahead, empty_checkpoint(), {}, {})
    assert saver.get_tuple(CONFIG).config == behind
    assert [each.config for each in saver.list(CONFIG, before=behind)] == [ahead]


@pytest.fixture
def forked():
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    graphs = noting(a, lambda: "a"), noting(b, lambda: "b")
    graphs[0].invoke(EMPTY, CONFIG)
    b.sync(a)
    for graph in graphs:
        graph.invoke(EMPTY, CONFIG)
    ends = [graph.get_state(CONFIG).config for graph in graphs]
    a.sync(b)
    return a, b, graphs, ends


def test_a_thread_that_went_on_in_two_places_raises_until_one_is_kept(forked):
    a, b, graphs, ends = forked
    for graph in graphs:
        with pytest.raises(ConflictError, match=ends[1]["configurable"]["checkpoint_id"]):
            graph.invoke(EMPTY, CONFIG)
        assert [notes(graph, end) for end in ends] == [["a", "a"], ["a", "b"]]
        with pytest.raises(ConflictError):
            next(graph.get_state_history(CONFIG))

    stream = graphs[0].checkpointer.stream("t")
    stream.resolve(next(head for head in stream.heads() if head.replica_id == "b"))
    assert graphs[0].invoke(EMPTY, CONFIG)["notes"] == ["a", "b", "a"]
    a.sync(b)
    assert (notes(graphs[1]), notes(graphs[1], ends[0])) == (["a", "b", "a"], ["a", "a"])
    assert len(list(graphs[1].get_state_history(CONFIG))) == 9


def test_going_on_with_a_line_that_was_set_aside_forks_the_thread_again(forked):
    _, _, (graph, _), ends = forked
    stream = graph.checkpointer.stream("t")
    stream.resolve(next(head for head in stream.heads() if head.replica_id == "a"))
    assert graph.invoke(EMPTY, ends[1])["notes"] == ["a", "b", "a"]
    assert len(stream.heads()) == 2


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("is_watched", [False, True])
def test_a_peer_s_steps_that_arrive_in_the_middle_of_a_run_make_a_fork(is_watched, durability):
    a, b = Memory(), Memory()
    noting(a, lambda: "first").invoke(EMPTY, CONFIG)

    def meanwhile():
        b.sync(a)
        noting(b, lambda: "b").invoke(EMPTY, CONFIG)
        a.sync(b)
        with suppress(ConflictError):
            assert not is_watched or notes(graph)[-1] == "b"
        return "a"

    graph = noting(a, meanwhile)
    assert graph.invoke(EMPTY, CONFIG, durability=durability)["notes"] == ["first", "a"]
    with pytest.raises(ConflictError):
        notes(graph)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("past", [[], ["first"]])
def test_two_runs_at_once_through_one_checkpointer_make_a_fork(durability, past):
    both, memory = Barrier(2), Memory()
    for note in past:
        noting(memory, note.lower).invoke(EMPTY, CONFIG)
    graph = noting(memory, lambda: both.wait(60) * 0)
    with ThreadPoolExecutor(2) as pool:
        done = list(pool.map(lambda who: graph.invoke({"notes": [who]}, CONFIG, durability=durability), "AB"))
    with pytest.raises(ConflictError):
        notes(graph)
    kept = []
    for head in (stream := graph.checkpointer.stream("t")).heads():
        stream.resolve(head)
        kept.append(notes(noting(memory, str)))
    assert sorted(kept, key=str) == sorted((each["notes"] for each in done), key=str)


def test_lines_with_only_other_events_do_not_stop_the_graph():
    def note():
        with a.batch():
            stream.append("note")
            with ThreadPoolExecutor() as pool:  # As a save in the background would.
                pool.submit(stream.append, "other").result()
        return "a"

    a, b = Memory(), Memory()
    graph, stream = noting(a, note), StateFuseCheckpointer(a).stream("t")
    for _ in range(3):
        graph.invoke(EMPTY, CONFIG)
        b.sync_from(a)
        StateFuseCheckpointer(b).stream("t").append("feedback")
    a.sync(b)
    assert notes(graph) == notes(noting(b, str)) == ["a"] * 3
    assert len(stream.heads()) > 1


def test_a_thread_forks_into_another_and_is_then_not_deleted_from_under_it():
    (graph := noting(Memory(), lambda: "x" * 50)).invoke(EMPTY, CONFIG)
    graph.checkpointer.stream("t").fork("u")
    assert len(graph.invoke(EMPTY, other := {"configurable": {"thread_id": "u"}})["notes"]) == 2
    with pytest.raises(ConflictError, match="runs/langgraph/u forked from"):
        graph.checkpointer.delete_thread("t")
    assert (len(notes(graph)), len(notes(graph, other))) == (1, 2)


def test_a_copy_of_an_earlier_checkpoint_does_not_fork():
    (graph := noting(Memory(), lambda: 1)).invoke(EMPTY, CONFIG)
    graph.invoke(None, graph.update_state(list(graph.get_state_history(CONFIG))[1].config, None, "__copy__"))
    for earlier in list(graph.get_state_history(CONFIG)):
        graph.invoke(None, earlier.config)
        graph.invoke(EMPTY, earlier.config, durability="exit")
    assert len(graph.checkpointer.stream("t").heads()) == 1


def test_two_workers_that_take_turns_and_record_calls_do_not_fork(tmp_path):
    with Memory.open(tmp_path / "a.db") as one, Memory.open(tmp_path / "a.db") as two:
        stream = StateFuseCheckpointer(one).stream("t")
        graphs = [noting(each, lambda: stream.append("tool_call", {"tool": "x"}).kind) for each in (one, two)]
        for graph in graphs * 3:
            graph.invoke(EMPTY, CONFIG)
        assert len(notes(graphs[0])) == stream.usage().total.calls == 6


def test_travelling_back_to_where_another_worker_took_over_does_not_fork():
    one, two = noting(memory := Memory(), lambda: 1), noting(memory, lambda: 2)
    one.invoke(EMPTY, CONFIG)
    handed_over = one.get_state(CONFIG).config
    two.invoke(EMPTY, CONFIG)
    assert notes(one) == [1, 2]
    one.invoke(EMPTY, handed_over)
    assert notes(two) == [1, 1]


def test_many_threads_run_at_once():
    graph = noting(Memory(), lambda: 1)
    configs = [{"configurable": {"thread_id": name}} for name in [*range(200), "", "a\n/%41", "e\u0301", "é"]]
    with ThreadPoolExecutor(8) as pool:
        for _ in range(2):
            list(pool.map(lambda config: graph.invoke(EMPTY, config), configs))
    assert [notes(graph, config) for config in configs] == [[1, 1]] * len(configs)
    listed = {each.config["configurable"]["thread_id"] for each in graph.checkpointer.list(None)}
    assert listed == {str(each["configurable"]["thread_id"]) for each in configs}


def test_a_delta_channel_is_rebuilt_from_the_writes_of_its_own_line():
    class Log(TypedDict):
        notes: Annotated[list, DeltaChannel(lambda held, writes: [*held, *(e for w in writes for e in w)])]

    def build(memory):
        graph = StateGraph(Log).add_node("note", lambda _: {"notes": [memory.replica_id]})
        return graph.add_edge(START, "note").compile(StateFuseCheckpointer(memory), interrupt_before=["note"])

    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    build(a).invoke({"notes": ["start"]}, CONFIG)
    b.sync(a)
    for memory in a, b:
        build(memory).invoke(None, CONFIG)
    ends = [build(memory).get_state(CONFIG).config for memory in (a, b)]
    a.sync(b)
    assert [notes(build(a), end) for end in ends] == [["start", "a"], ["start", "b"]]


def test_deleting_a_thread_erases_it_and_one_that_built_on_it_says_so(tmp_path):
    with Memory.open(tmp_path / "a.db") as a:
        graph, other = noting(a, lambda: "a" * 99), noting(b := Memory(), lambda: "b")
        graph.invoke(EMPTY, CONFIG)
        b.sync(a)
        other.invoke(EMPTY, CONFIG)
        stored = [event.attachment for event in graph.checkpointer.stream("t").history()]
        graph.checkpointer.delete_thread("t")
        assert notes(graph) is None
        assert not any(each in file.read_bytes() for each in stored for file in tmp_path.iterdir())
        a.sync(b)
        with pytest.raises(DataError, match="delete the thread again"):
            notes(other)
        other.checkpointer.delete_thread("t")
        assert other.invoke(EMPTY, CONFIG)["notes"] == ["b"]


def test_a_thread_that_is_deleted_in_the_middle_of_a_run_still_ends_whole():
    def delete():
        graph.checkpointer.delete_thread("t")
        return "last"

    noting(memory := Memory(), lambda: "x" * 100).invoke(EMPTY, CONFIG)
    (graph := noting(memory, delete)).invoke(EMPTY, CONFIG, durability="sync")
    assert notes(noting(memory, str)) == ["x" * 100, "last"]


@dataclass
class Plan:
    goal: str


def test_own_classes_are_built_only_if_they_are_allowed():
    noting(memory := Memory(), lambda: Plan("ship")).invoke(EMPTY, CONFIG)
    with pytest.raises(ValidationError, match=r"allowed_types: lacks .*Plan"):
        notes(noting(memory, str))
    assert notes(noting(memory, str, allowed_types=[Plan])) == [Plan("ship")]
    strict = StateFuseCheckpointer(memory).with_allowlist([(Plan.__module__, "Plan")])
    assert strict.get(CONFIG)["channel_values"]["notes"] == [Plan("ship")]
    with pytest.raises(ValidationError, match="never pickled"):
        noting(Memory(), object).invoke(EMPTY, CONFIG)


def saved_with(encoding, data, version=1):
    frame = msgspec.msgpack.encode([{"v": 4, "channel_versions": {}, "versions_seen": {}}, {}])
    return bytes([version, 0]) + msgspec.msgpack.encode(
        ["", "c1", None, frame, {"notes": [0, encoding, data]}]
    )


def test_what_a_peer_sends_is_never_run(tmp_path):
    proof = tmp_path / "ran"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(proof),)

    def calling(code):
        return msgspec.msgpack.encode(
            msgspec.msgpack.Ext(code, msgspec.msgpack.encode(["os", "mkdir", str(proof)]))
        )

    cases = [
        (saved_with("pickle", pickle.dumps(Payload())), FormatError),
        (saved_with("json", b"{}"), FormatError),
        (saved_with("msgpack", calling(0)), ValidationError),
        (saved_with("msgpack", b"\xc1"), CorruptionError),
        (saved_with("null", b"", version=2), FormatError),
        (b"\1\0not a checkpoint", CorruptionError),
        (b"\1\1" + zlib.compress(saved_with("bytes", bytes(10**8))[2:]), CorruptionError),
        (None, CorruptionError),
    ]
    for attachment, error in cases:
        StateFuseCheckpointer(peer := Memory()).stream("t").append("checkpoint", attachment=attachment)
        (memory := Memory()).sync(peer)
        with pytest.raises(error):
            StateFuseCheckpointer(memory).get_tuple(CONFIG)
        assert noting(memory, str).invoke(EMPTY, {"configurable": {"thread_id": "other"}})["notes"] == [""]
    assert not proof.exists()
    InMemorySaver().serde.loads_typed(("msgpack", calling(0)))
    assert proof.exists()  # So the bytes do what this test fears, where they are trusted.


def test_a_stored_thread_of_format_1_resumes(tmp_path):
    with Memory.open(shutil.copy(HERE / "stored-v1.jsonl", tmp_path)) as memory:
        done = everything(StateFuseCheckpointer(memory)).invoke(Command(resume="yes"), CONFIG)["notes"]
    assert (done[0], done[-1]) == ("part 0 " * 9, "yes")


def test_the_recipe_runs():
    printed = subprocess.check_output(
        [sys.executable, "-m", "integrations.langgraph.recipe"], cwd=ROOT, text=True
    )
    assert printed.splitlines() == [
        "Waiting for approval on the laptop.",
        "On the server: booked an aisle seat",
        "In dispute: ['aisle', 'window']",
        "Resolved: {'side': 'window'}",
    ]
