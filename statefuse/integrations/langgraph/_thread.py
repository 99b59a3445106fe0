"""One thread of a graph, read from its stream and written to it."""

from collections.abc import Callable, Mapping
from itertools import islice
from threading import RLock
from typing import Any

from statefuse.errors import ValidationError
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
from statefuse.integrations.langgraph._lines import ROOT, Line, Lines
from statefuse.log import NEVER, Snapshot
from statefuse.materialize import by_id
from statefuse.ops import Entry
from statefuse.ops.kinds import RUN_EVENT, RunEventBody, preceding
from statefuse.runs import Stream, Tree, follow, seq_of, session_for, topic_of, tree_of
from statefuse.writes import Draft

_RUNS_AT_ONCE = 3


class Thread:
    """A run writes after what it last read or wrote, and not after whatever is last.

    So if another run has gone on meanwhile, here or on a peer, the stream forks and neither hides the other.
    LangGraph does not say which run is calling, so a run is known by the checkpoint that it goes on from.
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.lock = RLock()
        self._session = session_for(stream)
        self._lines: Lines | None = None
        self._generation = 0
        self._ends: list[bytes] | None = None
        self._in_use: list[Line] = []  # Those that runs may be on, the last read or written first.
        self._travelled_to: set[Key] = set()  # Read by their ids, so it is on purpose that a run leaves them.
        self._was_empty = False

    def lines(self) -> Lines:
        """Return the lines as they are now. They are read again only if someone else has written."""
        tree = tree_of(self.stream)
        generation, ends = self._session.store.head().generation, list(map(by_id, tree.ends()))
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
        else:  # A subgraph is read in the middle of a run, which a fork must not stop.
            own = (each for each in self._in_use if namespace in each.latest and len(lines.current) > 1)
            line = next(own, None) or lines.of_subgraph(namespace)
        return (line, line.latest[namespace]) if line and namespace in line.latest else None

    def find(self, namespace: str, checkpoint_id: str | None) -> tuple[Line, Key] | None:
        """As `peek`, for a run that may go on from there."""
        if not (found := self.peek(namespace, checkpoint_id)):
            if not namespace and not checkpoint_id:
                self._was_empty = True
                self._use(self.lines().only())
            return None
        line, key = found
        if checkpoint_id and not namespace and key != line.latest[ROOT]:
            self._travelled_to.add(key)
            self._in_use = [each for each in self._in_use if each.latest.get(ROOT) != key]
        if not namespace or not any(key in each.checkpoints for each in self._in_use):
            self._use(line)
        return found

    def put(
        self,
        key: Key,
        parent_id: str | None,
        frame: bytes,
        values: dict[str, Typed],
        metadata: Mapping[str, Any],
    ) -> None:
        """Add a checkpoint."""
        parent = key[0], parent_id or ""
        line = self._in_use_for(parent) or self._line_for(parent)
        # A copy is made beside the checkpoint that it is of, and so from that one's parent.
        if (
            key not in line.checkpoints
            and metadata.get("source") != "fork"
            and self._is_overtaken(line, parent)
        ):
            line = self.lines().before(line.after_root(parent))
        self._travelled_to.discard(parent)

        def saved_on(line: Line) -> Saved:
            return Saved(*key, parent_id, frame, changes(values, line.values(parent)))

        data = {"step": step} if type(step := metadata.get("step")) is int else {}
        self._add(line, CHECKPOINT, data, saved_on).remember(key, values)

    def put_writes(self, writes: Writes) -> None:
        """Add what a task wrote. Its checkpoint may be yet to come, as both are saved in the background."""
        key = writes.namespace, writes.checkpoint_id
        line = self._in_use_for(key) or next(iter(self._in_use), None) or self._line_for(key)
        self._add(line, WRITES, {}, lambda _: writes)

    def _is_overtaken(self, line: Line, parent: Key) -> bool:
        if parent[0] != ROOT or line.latest.get(ROOT, parent) == parent or parent in self._travelled_to:
            return False
        return parent in line.checkpoints or (self._was_empty and not parent[1])

    def _use(self, line: Line) -> None:
        others = (each for each in self._in_use if each.latest.get(ROOT) != line.latest.get(ROOT))
        self._in_use = [line, *islice(others, _RUNS_AT_ONCE)]

    def _in_use_for(self, key: Key) -> Line | None:
        holding = [each for each in self._in_use if key in each.checkpoints]
        return next((each for each in holding if each.latest[key[0]] == key), holding[0] if holding else None)

    def _line_for(self, key: Key) -> Line:
        line = self.lines().through(key) if key[1] else None
        return line or next(iter(self._in_use), None) or self.lines().shared(self.lines().current)

    def _add(
        self, line: Line, kind: str, data: dict[str, Any], make: Callable[[Line], Saved | Writes]
    ) -> Line:
        stream = self.stream

        def write(draft: Draft) -> tuple[Line, Entry, Saved | Writes, bytes]:
            own, before, closing = _place(Tree(draft.log(NEVER - 1), topic_of(stream)), line)
            attachment, last = packed(item := make(own), own.last[kind])
            body = RunEventBody(stream.agent, stream.thread, 1, kind, data, attachment)
            return own, follow(draft, topic_of(stream), body, before, closing), item, last

        try:
            own, event, item, last = self._session.write(write)
        except ValidationError as error:
            if error.field != "attachment":
                raise
            raise ValidationError(
                "state", f"changes by more than 16 MiB in a step of {stream.thread}"
            ) from None
        # A write by anyone else before this one shows in its links, and one after it in the stream's ends.
        is_current = self._lines and self._lines.current == [own] and self._ends == preceding(event.header)
        self._ends = [event.id] if is_current else None
        own.add(event, item, last)
        if own is not line:
            self._in_use = []
        if self._in_use[:1] != [own]:
            self._use(own)
        return own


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
