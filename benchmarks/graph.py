"""A LangGraph graph of 200 steps on the checkpointer and on `SqliteSaver`: its time, and the bytes stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph

from benchmarks.report import duration, verdict
from benchmarks.timing import seconds
from statefuse import Memory
from statefuse.integrations.langgraph import StateFuseCheckpointer

_STEPS, _ROUNDS = 200, 15
_CONFIG = {"configurable": {"thread_id": "thread-1"}, "recursion_limit": _STEPS + 10}


class _Count(TypedDict):
    count: int


def _loop(schema: type, node: Callable[[Any], Any], steps_in: Callable[[Any], int]) -> StateGraph:
    graph = StateGraph(schema).add_node("work", node).add_edge(START, "work")
    return graph.add_conditional_edges("work", lambda state: END if steps_in(state) >= _STEPS else "work")


def _count(state: _Count) -> _Count:
    return {"count": state["count"] + 1}


def _chat(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage(f"Reply {len(state['messages'])}. " + "Some words of an answer. " * 8)]}


def _chain() -> StateGraph:
    graph, names = StateGraph(_Count), [f"step{number}" for number in range(_STEPS)]
    for name in names:
        graph.add_node(name, _count)
    for edge in pairwise([START, *names]):
        graph.add_edge(*edge)
    return graph


@contextmanager
def _ours(path: Path) -> Iterator[Any]:
    with Memory.open(path, replica_id="worker-1") as memory:
        yield StateFuseCheckpointer(memory)


@contextmanager
def _theirs(path: Path) -> Iterator[Any]:
    with SqliteSaver.from_conn_string(str(path)) as saver:
        saver.setup()
        yield saver


def measure(folder: Path) -> str:
    """Return the table. The two take turns, each on a new file."""
    graphs = {
        "one node that counts": (_loop(_Count, _count, lambda state: state["count"]), {"count": 0}),
        "200 nodes that count": (_chain(), {"count": 0}),
        "one node that adds a message": (
            _loop(MessagesState, _chat, lambda s: len(s["messages"])),
            {"messages": []},
        ),
    }
    lines = ["| Graph | Durability | Time (target ≤ 1.5×) | Bytes (target < 1×) |", "|---|---|---|---|"]
    for name, (graph, start) in graphs.items():
        for durability in "async", "sync":
            lines.append(f"| {name} | {durability} | {_compared(folder, graph, start, durability)} |")
    return "\n".join(lines)


def _compared(*arguments: Any) -> str:
    rounds = [(*_run(_ours, *arguments), *_run(_theirs, *arguments)) for _ in range(_ROUNDS)]
    time, size, their_time, their_size = map(median, zip(*rounds, strict=True))
    times, sizes = time / their_time, size / their_size
    return (
        f"{times:.2f}× ({duration(time)} / {duration(their_time)}){verdict(times, 1.5)} | "
        f"{sizes:.2f}× ({size / 1e3:,.0f} kB / {their_size / 1e3:,.0f} kB){verdict(size + 1, their_size)}"
    )


def _run(saver: Any, folder: Path, graph: StateGraph, start: Any, durability: Any) -> tuple[float, int]:
    with saver(path := folder / "graph.db") as checkpointer:
        compiled = graph.compile(checkpointer)
        took = seconds(lambda: compiled.invoke(start, _CONFIG, durability=durability))
        assert compiled.get_state(_CONFIG).metadata["step"] == _STEPS
    files = list(folder.glob(f"{path.name}*"))
    size = sum(file.stat().st_size for file in files)
    for file in files:
        file.unlink()
    return took, size
