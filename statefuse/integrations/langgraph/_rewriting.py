"""Copying a thread, and dropping checkpoints from one.

An event builds on those before it, so none can be taken out of a line. What stays is written again as a new
line, and then the old one is erased.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from statefuse.errors import ValidationError
from statefuse.integrations.langgraph._layout import CHECKPOINT, WRITES, Key, Saved, changes, packed
from statefuse.integrations.langgraph._lines import Line, Lines
from statefuse.ops import Entry
from statefuse.ops.kinds import RunEventBody
from statefuse.runs import Stream, Tree, follow, session_for, topic_of
from statefuse.upkeep import Selection, erase_as
from statefuse.writes import Draft

_PRUNED = "pruned"  # The kind of the events around a line that was written again.


def copy_line(source: Stream, target: Stream) -> None:
    """Write a thread's checkpoints and writes to an empty one, which then owes it nothing."""
    with (session := session_for(target)).transaction() as draft:
        session.caller.require("read", source.namespace)
        if Tree(draft.log(), topic_of(target)).ends():
            raise ValidationError("target_thread_id", f"{target.thread!r:.60} exists; name a new thread")
        _write(draft, target, Lines(Tree(draft.log(), topic_of(source))).only(), (), None)


def drop(stream: Stream, unwanted: Callable[[Line], Collection[Key]]) -> None:
    """Erase some checkpoints with their writes, and the lines that were set aside."""
    stream.erase(dry_run=True)  # It refuses what the erasure would, before anything is written.
    session, topic = session_for(stream), topic_of(stream)
    marker = RunEventBody(stream.agent, stream.thread, 1, _PRUNED)
    with session.transaction() as draft:
        line = Lines(tree := Tree(draft.log(), topic)).only()
        old = {each.id for each in tree.own() if each.content().kind in (CHECKPOINT, WRITES, _PRUNED)}
        if dropped := unwanted(line):
            ends = tree.ends()
            last = _write(draft, stream, line, dropped, follow(draft, topic, marker, None))
            follow(draft, topic, marker, last, ends)  # So the thread is sound even if the erasure fails.
        elif line.tip:
            old -= {each.id for each in tree.line(line.tip)}
    if old:
        selection = Selection(lambda log: {each.id: each for each in log.entries(old)})
        erase_as(session, selection, "the checkpoints were deleted", False, None)


def needed_by(line: Line, keys: Iterable[Key], metadata: Callable[[Key], Mapping[str, Any]]) -> set[Key]:
    """Return some checkpoints, and the earlier ones from whose writes their delta channels are rebuilt."""
    deltas = {
        (key[0], name)
        for key in line.checkpoints
        for name in metadata(key).get("counters_since_delta_snapshot") or ()
    }
    needed = set(keys)
    for key in reversed(line.checkpoints):  # Children first.
        each = line.checkpoints[key]
        if (
            key in needed
            and each.parent
            and any(n not in each.saved.channels for at, n in deltas if at == key[0])
        ):
            needed.add((key[0], each.parent.saved.id))
    return needed


def _write(
    draft: Draft, stream: Stream, line: Line, dropped: Collection[Key], tip: Entry | None
) -> Entry | None:
    last = {CHECKPOINT: b"", WRITES: b""}
    for event, item in line.steps:
        key = item.namespace, item.id if isinstance(item, Saved) else item.checkpoint_id
        if key in dropped:
            continue
        if isinstance(item, Saved) and (item.namespace, item.parent_id) in dropped:
            item = replace(item, channels=changes(line.values(key), {}))
        said: RunEventBody = event.content()
        attachment, last[said.kind] = packed(item, last[said.kind])
        body = RunEventBody(stream.agent, stream.thread, 1, said.kind, said.data, attachment)
        tip = follow(draft, topic_of(stream), body, tip)
    return tip
