"""Cutting a stream's tree of events into stretches that can each be drawn as one list."""

from typing import Literal, NamedTuple

from statefuse._collections import grouped
from statefuse.materialize import by_id
from statefuse.ops import Entry
from statefuse.ops.kinds import preceding
from statefuse.runs import Tree, seq_of

Status = Literal["inherited", "shared", "line", "set-aside"]


class Branch(NamedTuple):
    """Events that follow one another with no fork between. `parent` is the index of the branch before."""

    events: list[Entry]
    parent: int | None
    status: Status


def branches_of(tree: Tree) -> list[Branch]:
    """Return each branch before those that part from it. The order is the same on every replica."""
    events = {event.id: event for event in tree.own() + tree.inherited()}
    before = {op_id: next(iter(preceding(event.header)), None) for op_id, event in events.items()}
    ordered = sorted(events.values(), key=lambda event: (seq_of(event), event.header.time, event.id))
    after = grouped(ordered, lambda event: before[event.id] if before[event.id] in events else None)
    heads = set(map(by_id, tree.heads()))
    standing: set[bytes] = set()  # All that leads to a head.
    for head in heads:
        at: bytes | None = head
        while at is not None and at in events and at not in standing:
            standing.add(at)
            at = before[at]

    def status_of(last: Entry) -> Status:
        if last.topic != tree.topic:
            return "inherited"
        return "line" if last.id in heads else "shared" if last.id in standing else "set-aside"

    branches: list[Branch] = []
    waiting: list[tuple[Entry, int | None]] = [(root, None) for root in reversed(after.get(None, []))]
    while waiting:
        first, parent = waiting.pop()
        chain = [first]
        while len(following := after.get(chain[-1].id, [])) == 1 and following[0].topic == first.topic:
            chain += following
        # What was set aside comes first, so that the list ends where the run goes on.
        waiting += ((e, len(branches)) for e in sorted(following, key=lambda e: e.id in standing)[::-1])
        branches.append(Branch(chain, parent, status_of(chain[-1])))
    return branches
