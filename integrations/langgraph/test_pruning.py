from typing import Annotated, TypedDict

import pytest
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph

from integrations.langgraph.graphs import CONFIG, noting
from statefuse import ConflictError, DataError, Memory, StoreError, ValidationError
from statefuse.integrations.langgraph import StateFuseCheckpointer, _rewriting

NOTE = "a note that is long enough to be stored as a change"
EMPTY = {"notes": []}


def run(graph, *run_ids, config=CONFIG):
    return [graph.invoke(EMPTY, config | {"metadata": {"run_id": each}})["notes"] for each in run_ids][-1]


def test_a_pruned_thread_goes_on_here_and_on_a_peer_and_keeps_other_events(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        graph, stream = noting(memory, lambda: NOTE), StateFuseCheckpointer(memory).stream("t")
        run(graph, "1", "2")
        old = [each.attachment for each in stream.history()]
        stream.append("feedback", {"stars": 5})
        (peer := Memory()).sync(memory)
        graph.checkpointer.prune(["t"])
        assert not any(each in file.read_bytes() for each in old for file in tmp_path.iterdir())
        ops = memory.status().ops
        graph.checkpointer.prune(["t"])
        assert memory.status().ops == ops
        peer.sync(memory)
        for each in graph, noting(peer, lambda: NOTE):
            assert len(list(each.get_state_history(CONFIG))) == 1
            assert run(each, "3") == [NOTE] * 3
        assert [each.data for each in stream.history() if each.kind == "feedback"] == [{"stars": 5}]
        assert memory.verify().ok


def test_a_prune_whose_erasure_fails_leaves_a_sound_thread_and_can_be_repeated(monkeypatch):
    def fail(*_):
        raise StoreError("the disk is full")

    run(graph := noting(Memory(), lambda: NOTE), "1", "2")
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(_rewriting, "erase_as", fail)
        graph.checkpointer.prune(["t"])
    assert graph.get_state(CONFIG).values["notes"] == [NOTE] * 2
    graph.checkpointer.prune(["t"])
    assert [each.kind for each in graph.checkpointer.stream("t").history()].count("checkpoint") == 1


def test_a_peer_that_went_on_meanwhile_is_reported_and_the_pruned_line_can_be_kept():
    run(graph := noting(a := Memory(replica_id="a"), lambda: NOTE), "1")
    (b := Memory()).sync(a)
    run(noting(b, lambda: NOTE), "2")
    graph.checkpointer.prune(["t"])
    a.sync(b)
    with pytest.raises(DataError, match="deleted meanwhile"):
        graph.get_state(CONFIG)
    stream = graph.checkpointer.stream("t")
    stream.resolve(next(each for each in stream.heads() if each.kind == "pruned"))
    assert run(graph, "3") == [NOTE] * 2


def test_a_delta_channel_keeps_the_checkpoints_that_it_is_rebuilt_from():
    channel = DeltaChannel(
        lambda held, writes: [*held, *(e for w in writes for e in w)], snapshot_frequency=7
    )

    class Log(TypedDict):
        notes: Annotated[list, channel]

    graph = StateGraph(Log).add_node("note", lambda _: {"notes": [NOTE]}).add_edge(START, "note")
    graph = graph.compile(StateFuseCheckpointer(Memory()))
    run(graph, *"12345")
    with pytest.raises(ConflictError, match="DeltaChannel"):
        graph.checkpointer.delete_for_runs(["1"])
    graph.checkpointer.prune(["t"])
    assert 1 < len(list(graph.get_state_history(CONFIG))) < 15
    assert run(graph, "6") == [NOTE] * 6


def test_deleting_the_last_run_goes_back_to_the_one_before():
    run(graph := noting(Memory(), lambda: NOTE), "1", "2")
    graph.checkpointer.delete_for_runs(["2"])
    assert run(graph, "3") == [NOTE] * 2
    graph.checkpointer.delete_for_runs(["1", "3"])
    assert run(graph, "4") == [NOTE]


def test_a_copy_outlives_its_source_and_overwrites_nothing():
    run(graph := noting(Memory(), lambda: NOTE), "1", "2")
    graph.checkpointer.copy_thread("t", "copy")
    with pytest.raises(ValidationError, match="exists"):
        graph.checkpointer.copy_thread("t", "copy")
    with pytest.raises(ValidationError, match="list of ids"):
        graph.checkpointer.prune("t")
    graph.checkpointer.prune(["t"], strategy="delete")
    assert run(graph, "3", config={"configurable": {"thread_id": "copy"}}) == [NOTE] * 3
