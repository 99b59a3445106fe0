"""Graphs for the tests. As a program, it runs one until it is killed: python -m ... STORE EFFECTS"""

import operator
import os
import signal
import sys
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from statefuse import Memory
from statefuse.integrations.langgraph import StateFuseCheckpointer

CONFIG = {"configurable": {"thread_id": "t"}}


class Notes(TypedDict):
    """A list that each step adds to."""

    notes: Annotated[list, operator.add]


def noting(memory, note, **options):
    """Return a graph of one step, which adds `note()`."""
    graph = StateGraph(Notes).add_node("note", lambda _: {"notes": [note()]}).add_edge(START, "note")
    return graph.compile(StateFuseCheckpointer(memory, **options))


def counting(memory, effects, die_at=None):
    """Return a graph of ten steps. Each leaves a line in the file `effects`."""

    def step(state):
        if (number := len(state["notes"])) == die_at:
            while StateFuseCheckpointer(memory).stream("t").seq < 8:  # It may be saving in the background.
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGKILL)
        with Path(effects).open("a") as file:
            print(number, file=file)
        return {"notes": [f"step {number} on {memory.replica_id}"]}

    graph = StateGraph(Notes).add_node("step", step).add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: END if len(state["notes"]) == 10 else "step")
    return graph.compile(StateFuseCheckpointer(memory))


if __name__ == "__main__":
    killed = counting(Memory.open(sys.argv[1], replica_id="a"), sys.argv[2], die_at=6)
    killed.invoke({"notes": []}, CONFIG, durability=sys.argv[3])
