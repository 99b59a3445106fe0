"""Move a graph between replicas, and let two agents disagree: python -m integrations.langgraph.recipe"""

import os
from typing import Any, TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from statefuse import Memory
from statefuse.integrations.langgraph import StateFuseCheckpointer, StateFuseStore

USER = ("users", "u-17")


class Trip(TypedDict, total=False):
    """The graph's state."""

    side: str
    outcome: str


def note_preference(trip: Trip) -> None:
    get_store().put(USER, "seat", {"side": trip["side"]})


def book(trip: Trip) -> Trip:
    return {"outcome": f"booked an {trip['side']} seat" if interrupt("Book it?") else "not booked"}


def agent_on(memory: Memory) -> Any:
    graph = StateGraph(Trip).add_sequence([note_preference, book]).add_edge(START, "note_preference")
    return graph.compile(checkpointer=StateFuseCheckpointer(memory), store=StateFuseStore(memory))


def main() -> None:
    os.environ["LANGSMITH_TRACING"] = "false"
    laptop, server = Memory(replica_id="laptop"), Memory(replica_id="server")
    first, second = ({"configurable": {"thread_id": name}} for name in ("trip-1", "trip-2"))

    agent_on(laptop).invoke({"side": "aisle"}, first)
    print("Waiting for approval on the laptop.")
    agent_on(server).invoke({"side": "window"}, second)

    server.sync(laptop)
    print("On the server:", agent_on(server).invoke(Command(resume=True), first)["outcome"])

    store = StateFuseStore(server)
    candidates = store.get(USER, "seat").value["candidates"]
    print("In dispute:", [each["value"]["side"] for each in candidates])
    server.resolve(server.conflicts()[0], select=candidates[1]["claim_id"], reason="asked the traveller")
    print("Resolved:", store.get(USER, "seat").value)


if __name__ == "__main__":
    main()
