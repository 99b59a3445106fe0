"""One thread of a graph, read from its stream and written to it."""

from collections.abc import Callable
from threading import RLock
from typing import Any

from statefuse.integrations.langgraph._layout import (
    CHECKPOINT,
    WRITES,
    Key,
    Saved,
    Typed,
    Writes,
    changes,
    packed,
)
from statefuse.integrations.langgraph._lines import Line, Lines
from statefuse.materialize._fold import by_id
from statefuse.ops._bodies import RunEventBody
from statefuse.ops._codec import Entry
from statefuse.ops._header import RUN_EVENT
from statefuse.ops._records import preceding
from statefuse.runs import Stream
from statefuse.runs._appending import follow
from statefuse.runs._lines import Tree, seq_of
from statefuse.stores._rows import NEVER
from statefuse.stores._snapshot import Snapshot
from statefuse.writes._draft import Draft


class Thread:
    """A run writes after what it last read or wrote, and not after whatever is last.

    So if another run has gone on meanwhile, here or on a peer, the stream forks and neither hides the other.
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.lock = RLock()
        self._memory = stream._setting.memory
        self._lines: Lines | None = None
        self._generation = 0
        self._ends: list[bytes] | None = None
        self._own: Line | None = None

    def lines(self) -> Lines:
        """Return the lines as they are now. They are read again only if someone else has written."""
        tree = self.stream._tree()
        generation, ends = self._memory.store.head().generation, list(map(by_id, tree.ends()))
        if self._lines is None or (generation, ends) != (self._generation, self._ends):
            self._lines, self._generation, self._ends = Lines(tree), generation, ends
        return self._lines

    def peek(self, namespace: str, checkpoint_id: str | None) -> tuple[Line, Key] | None:
        """Return a checkpoint, by default the latest, with its line."""
        lines = self.lines()
        if checkpoint_id:
            line = lines.through((namespace, checkpoint_id))
            return (line, (namespace, checkpoint_id)) if line else None
        if not namespace:
            line = lines.only()
        elif len(lines.current) > 1 and self._own and namespace in self._own.latest:
            line = self._own
        else:
            line = lines.of_subgraph(namespace)
        return (line, line.latest[namespace]) if line and namespace in line.latest else None

    def find(self, namespace: str, checkpoint_id: str | None) -> tuple[Line, Key] | None:
        """As `peek`, for a run that goes on from there."""
        found = self.peek(namespace, checkpoint_id)
        if not namespace and (found or not checkpoint_id):
            self._own = found[0] if found else self.lines().only()
        # A subgraph is read in the middle of a run, which must stay on its line.
        elif found and not self._has(found[1]) and len(self.lines().current) == 1:
            self._own = found[0]
        return found

    def put(
        self, key: Key, parent_id: str | None, frame: bytes, values: dict[str, Typed], step: object
    ) -> None:
        """Add a checkpoint."""
        parent = key[0], parent_id or ""
        if self._own is None or (parent_id and not self._has(parent)):
            self._own = self._line_for(parent)
        data = {"step": step} if type(step) is int else {}
        self._add(
            self._own,
            CHECKPOINT,
            data,
            lambda line: Saved(*key, parent_id, frame, changes(values, line.values(parent))),
        )
        self._own.remember(key, values)

    def put_writes(self, writes: Writes) -> None:
        """Add what a task wrote. Its checkpoint may be yet to come, as both are saved in the background."""
        key, line = (writes.namespace, writes.checkpoint_id), self._own
        if self._lines and not self._has(key):
            line = self._lines.through(key) or line
        self._add(line or self._line_for(key), WRITES, {}, lambda _: writes)

    def _has(self, key: Key) -> bool:
        return self._own is not None and key in self._own.checkpoints

    def _line_for(self, key: Key) -> Line:
        lines = self.lines()
        return lines.through(key) or self._own or lines.shared(lines.current)

    def _add(
        self, line: Line, kind: str, data: dict[str, Any], make: Callable[[Line], Saved | Writes]
    ) -> None:
        stream = self.stream

        def write(draft: Draft) -> tuple[Line, Entry, Saved | Writes, bytes]:
            own, before, closing = _place(Tree(draft.log(NEVER - 1), stream._topic), line)
            attachment, last = packed(item := make(own), own.last[kind])
            body = RunEventBody(stream.agent, stream.thread, 1, kind, data, attachment)
            return own, follow(draft, stream._topic, body, before, closing), item, last

        self._own, event, item, last = self._memory._writer.run(write)
        # A write by anyone else before this one shows in its links, and one after it in the stream's ends.
        is_current = (
            self._lines and self._lines.current == [self._own] and self._ends == preceding(event.header)
        )
        self._ends = [event.id] if is_current else None
        self._own.add(event, item, last)


def _place(tree: Tree, line: Line) -> tuple[Line, Entry | None, list[Entry]]:
    """Return the line to write on, the event to follow, and the ends to close."""
    ends = tree.ends()
    if list(map(by_id, ends)) == ([line.tip.id] if line.tip else []):
        return line, line.tip, []
    if line.tip and not any(each.body for each in tree.log.entries([line.tip.id])):
        line = Line()  # The thread was deleted meanwhile.
    heads = tree.heads(ends)
    before = next((head for head in heads if _only_bystanders(tree.log, head, line.tip)), line.tip)
    return line, before, ends if heads == [before] else []


def _only_bystanders(log: Snapshot, event: Entry, tip: Entry | None) -> bool:
    """Tell whether all from after `tip` up to an event are not the graph's, such as recorded model calls."""
    while not (tip and event.id == tip.id):
        if not (event.topic and event.header.kind == RUN_EVENT):
            return tip is None
        if event.content().kind in (CHECKPOINT, WRITES) or (tip and seq_of(event) <= seq_of(tip)):
            return False
        if not (earlier := log.entries(preceding(event.header)[:1])):
            return tip is None
        (event,) = earlier
    return True
