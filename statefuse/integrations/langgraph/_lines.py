"""The checkpoints and writes of a thread, along each line of its stream."""

from collections.abc import Sequence
from typing import Any

import msgspec

from statefuse.errors import ConflictError, CorruptionError, DataError
from statefuse.integrations.langgraph._layout import (
    CHECKPOINT,
    WRITES,
    Grown,
    Key,
    Saved,
    Typed,
    Whole,
    Write,
    Writes,
    applied,
    unpacked,
)
from statefuse.ops import Entry
from statefuse.ops.kinds import preceding
from statefuse.runs import Tree, name_of, seq_of
from statefuse.wording import first_few, short

ROOT = ""  # The namespace of the graph itself.

_SUBGRAPHS = 7


class Checkpoint(msgspec.Struct, eq=False):
    """A checkpoint, its parent as the line had it then, and the id of the event before it."""

    saved: Saved
    parent: "Checkpoint | None"
    follows: list[bytes]


class Line:
    """A thread as one line of events has it. It goes by their order, as ids follow each machine's clock."""

    def __init__(self, events: Sequence[Entry] = ()) -> None:
        self.tip: Entry | None = None
        self.checkpoints: dict[Key, Checkpoint] = {}
        self.latest: dict[str, Key] = {}
        self.steps: list[tuple[Entry, Saved | Writes]] = []
        self.last = {CHECKPOINT: b"", WRITES: b""}
        self._writes: dict[Key, dict[tuple[str, int], tuple[str, Write]]] = {}
        self._recent: dict[Checkpoint, dict[str, Typed]] = {}
        for event in events:
            if (body := event.content()).kind in self.last:
                if preceding(events[0].header):
                    raise DataError(
                        f"the thread {name_of(event.topic or '')} went on from checkpoints that were deleted "
                        "meanwhile; delete the thread again"
                    )
                shape: Any = Saved if body.kind == CHECKPOINT else Writes
                self.add(event, *unpacked(body.attachment, shape, self.last[body.kind], event.id))
            self.tip = event

    def add(self, event: Entry, item: Saved | Writes, last: bytes) -> None:
        """Take in the event after the tip."""
        self.tip, self.last[CHECKPOINT if isinstance(item, Saved) else WRITES] = event, last
        self.steps.append((event, item))
        if isinstance(item, Saved):
            if (key := (item.namespace, item.id)) not in self.checkpoints:
                self.latest[item.namespace] = key
            parent = self.checkpoints.get((item.namespace, item.parent_id or ""))
            self.checkpoints[key] = Checkpoint(item, parent, preceding(event.header)[:1])
            return
        held = self._writes.setdefault((item.namespace, item.checkpoint_id), {})
        for write in item.writes:  # LangGraph's rule for a task that runs again.
            if write.index < 0 or (item.task_id, write.index) not in held:
                held[item.task_id, write.index] = item.task_path, write

    def after_root(self, key: Key) -> Checkpoint:
        """Return the graph's next checkpoint after one, or if the line lacks that its first."""
        keys = [each for each in self.checkpoints if each[0] == ROOT]
        return self.checkpoints[keys[keys.index(key) + 1 if key in self.checkpoints else 0]]

    def writes(self, key: Key) -> list[tuple[str, Write]]:
        """Return each write after a checkpoint with its task, in the order in which they are applied."""
        held = self._writes.get(key, {})
        return [(slot[0], held[slot][1]) for slot in sorted(held, key=lambda slot: (held[slot][0], *slot))]

    def values(self, key: Key) -> dict[str, Typed]:
        """Return the channels of a checkpoint, or none if the line lacks it."""
        if (found := self.checkpoints.get(key)) is None:
            return {}
        return self._recent.get(found) or {name: _value(found, name) for name in found.saved.channels}

    def remember(self, key: Key, values: dict[str, Typed]) -> None:
        """Keep a checkpoint's channels for its child. Subgraphs take turns, so a few are kept."""
        found = self.checkpoints[key]
        others = [(each, kept) for each, kept in self._recent.items() if each is not found.parent]
        self._recent = dict([*others[-_SUBGRAPHS:], (found, values)])


def _value(checkpoint: Checkpoint, name: str) -> Typed:
    later: list[Grown] = []
    each: Checkpoint | None = checkpoint
    while each and name in each.saved.channels:
        if isinstance(change := each.saved.channels[name], Whole):
            return applied(change, reversed(later))
        later += [change] if change else []
        each = each.parent
    raise CorruptionError(f"the checkpoint {checkpoint.saved.id!r:.60} builds on one that is not there")


def _rival_heads(tree: Tree) -> list[Entry]:
    """Leave out the lines that add nothing of the graph's to another, such as a peer's note on a step."""
    if len(heads := tree.heads()) < 2:
        return heads
    lasts = [(tree.last_of((CHECKPOINT, WRITES), head), head) for head in heads]
    rivals: list[Entry] = []
    covered: set[bytes] = set()
    for last, head in sorted(lasts, key=lambda each: -seq_of(each[0]) if each[0] else 0):
        if not rivals or (last and last.id not in covered):
            rivals.append(head)
            covered.update(event.id for event in tree.line(head))
    return [head for head in heads if head in rivals]


class Lines:
    """All the lines of a thread at one position of the log."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.current = [Line(tree.line(head)) for head in _rival_heads(tree)] or [Line()]
        self._aside: list[Line] | None = None

    @property
    def aside(self) -> list[Line]:
        """The lines that a resolution has set aside."""
        if self._aside is None:
            self._aside = [Line(self._tree.line(tip)) for tip in self._tree.set_aside()]
        return self._aside

    def only(self) -> Line:
        """Return the one current line."""
        if len(self.current) > 1:
            raise self._forked(self.current, ROOT)
        return self.current[0]

    def through(self, key: Key) -> Line | None:
        """Return the line of a checkpoint. Where several have it, that is the part which they share."""
        found = [each for each in self.current if key in each.checkpoints]
        found = found or [each for each in self.aside if key in each.checkpoints]
        if found and key not in (line := self.shared(found)).checkpoints:
            raise self._forked(found, key[0])
        return line if found else None

    def of_subgraph(self, namespace: str) -> Line | None:
        """Return the line that has the latest checkpoint of a subgraph."""
        found = [each for each in self.current if namespace in each.latest]
        if len({each.latest[namespace] for each in found}) > 1:
            raise self._forked(found, namespace)
        return self.through(found[0].latest[namespace]) if found else None

    def newest_first(self) -> list[tuple[Line, Key]]:
        """Return each checkpoint of the current lines."""
        found = {key: line for line in self.current for key in line.checkpoints}
        return [(line, key) for key, line in reversed(found.items())]

    def before(self, checkpoint: Checkpoint) -> Line:
        """Return the line as it was before a checkpoint."""
        found = [each for each in self._tree.log.entries(checkpoint.follows) if each.topic]
        return Line(self._tree.line(found[0]) if found else [])

    def shared(self, lines: Sequence[Line]) -> Line:
        """Return the part that some lines have in common."""
        return lines[0] if len(lines) == 1 else Line(self._tree.shared([e.tip for e in lines if e.tip]))

    def _forked(self, lines: Sequence[Line], namespace: str) -> ConflictError:
        ends = [
            f"event {short(line.tip.id.hex())} by {line.tip.header.replica_id} "
            f"(checkpoint_id {line.latest.get(namespace, ('', 'none'))[1]:.40})"
            for line in lines
            if line.tip
        ]
        return ConflictError(
            f"the thread {name_of(self._tree.topic)} went on in {len(ends)} places, up to {first_few(ends)}; "
            "keep one with checkpointer.stream(thread_id).resolve(EVENT), or `statefuse runs --keep EVENT`"
        )
