"""Each Agno session is the run stream `agno/SESSION_ID`. This reads its lines, and adds to the right one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from statefuse.errors import ConflictError, DataError, ValidationError
from statefuse.formats import name_for
from statefuse.integrations._keyed import text_of
from statefuse.integrations.agno._events import LAYOUT, RUN, SESSION, SessionState, check_row, fold
from statefuse.integrations.agno._rows import Row, difference
from statefuse.memory import Memory
from statefuse.ops import Entry, stream_of, stream_topic
from statefuse.ops.kinds import RunEventBody, run_event_of
from statefuse.runs import MARKERS, Runs, Tree, clean_event, follow, seq_of
from statefuse.session import session_of
from statefuse.values import clean_name
from statefuse.writes import Draft

logger = logging.getLogger("statefuse")

AGENT = "agno"

# Every event of a session repeats these, so that a line which outlives an erasure keeps its owner.
_IDENTITY = "session_type", "user_id", "created_at"
_NAMED = "session_id", "run_id"  # By the stream and the event.


class Conversations:
    """The sessions of a namespace."""

    def __init__(self, memory: Memory, namespace: str) -> None:
        self._memory, self._namespace = memory, clean_name(namespace, "namespace")

    def lines(self, session_id: str) -> list[SessionState]:
        """Return the session on each of its lines. With more than one, it has forked."""
        tree = Tree(session_of(self._memory).writer.log(), self._topic(session_id))
        return [_line(tree, head, self._memory.replica_id) for head in tree.heads()]

    def everything(self) -> Iterator[list[SessionState]]:
        """Yield the lines of each session. One that cannot be read is logged, and keeps no other back."""
        for stream in Runs(self._memory).streams(namespace=self._namespace, agent=AGENT):
            try:
                yield self.lines(text_of(stream.thread))
            except (DataError, ValidationError) as error:
                logger.warning("left out: %s", error)

    def forked(self, session_id: str) -> ConflictError:
        """Return the error for a read that needs one line."""
        tree = Tree(session_of(self._memory).writer.log(), self._topic(session_id))
        return tree.forked(tree.heads())

    def erase(self, session_id: str) -> None:
        """Erase a session's stream, here and on peers."""
        Runs(self._memory).stream(*stream_of(self._topic(session_id))).erase(reason="session deleted")

    def exists(self, session_id: str) -> bool:
        """Tell whether a session has events, readable or not."""
        return bool(Tree(session_of(self._memory).writer.log(), self._topic(session_id)).ends())

    @contextmanager
    def writing(self) -> Iterator[Callable[[str], "Writing"]]:
        """Yield a function that opens a session for writing. All that is written commits together."""
        with session_of(self._memory).transaction() as draft:
            yield lambda session_id: Writing(draft, self._topic(session_id))

    def _topic(self, session_id: str) -> str:
        return stream_topic(self._namespace, AGENT, name_for(session_id, "session_id"))


class Writing:
    """Adding to one line of a session: `line`, which is this replica's own unless `go_on_from` moves it.

    Agno logs a failed write and carries on, so a fork is never a reason to refuse one.
    """

    line: SessionState
    _last: Entry | None

    def __init__(self, draft: Draft, topic: str) -> None:
        self._draft, self._tree = draft, Tree(draft.log(), topic)
        self._heads = self._tree.heads()
        self.events = sorted(map(run_event_of, self._tree.own()), key=lambda event: event.seq)
        self.lines = [_line(self._tree, head, draft.replica_id) for head in self._heads]
        own = [head for head in self._heads if head.header.replica_id == draft.replica_id]
        if len(self._heads) > 1 and not own:
            self.go_on_from(
                next((event.id.hex() for event in reversed(self._tree.shared(self._heads))), None)
            )
        else:
            self._stand_at(max(own or self._heads, key=lambda head: head.header.time, default=None))

    @property
    def last_id(self) -> str | None:
        """The id of the event that the next one will follow."""
        return self._last.id.hex() if self._last else None

    def go_on_from(self, event_id: str | None) -> None:
        """Write after the event that the writer last read, and what this replica has added to it since.

        So a peer's turn that arrived meanwhile makes a fork, as if it had arrived later.
        """
        entries = {entry.id.hex(): entry for entry in self._tree.own()}
        seen = {event_id if event_id in entries else None}
        for event in self.events:
            is_known = event.replica_id == self._draft.replica_id or event.kind in MARKERS
            if is_known and (event.follows if event.follows in entries else None) in seen:
                seen.add(event.event_id)
        reached = [entries[each] for each in entries if each in seen]
        self._stand_at(max(reached, key=lambda each: (each in self._heads, seq_of(each)), default=None))

    def put_session(self, row: Row) -> None:
        """Store the session's row."""
        self._put(SESSION, self.line.row, row, {})
        self.line.row = row

    def put_run(self, row: Row) -> None:
        """Store the row of a run."""
        self._put(RUN, self.line.runs.get(row["run_id"], {}), row, {"run_id": row["run_id"]})
        self.line.runs[row["run_id"]] = row

    def add(self, kind: str, data: Row) -> None:
        """Add an event to the line."""
        topic = self._tree.topic
        if self._heads and self._last not in self._heads:
            logger.warning("the Agno session %s has forked, as a peer wrote to it too", stream_of(topic)[2])
        body = RunEventBody(*stream_of(topic)[1:], 1, *clean_event(kind, data))
        self._last = follow(self._draft, topic, body, self._last)
        self._heads = [self._last]
        self.events.append(run_event_of(self._last))

    def _put(self, kind: str, old: Row, new: Row, fields: Row) -> None:
        try:
            check_row(kind, new)
        except msgspec.ValidationError as error:
            raise ValidationError("session" if kind == SESSION else "run", str(error)) from None
        changes, removed = difference(_stored(old), _stored(new))
        changes |= {name: new[name] for name in _IDENTITY if kind == SESSION and new[name] is not None}
        self.add(kind, {"layout": LAYOUT, **fields, "changes": changes, "removed": removed})

    def _stand_at(self, event: Entry | None) -> None:
        self._last = event
        if event and event in self._heads:
            self.line = self.lines[self._heads.index(event)]
        else:
            self.line = _line(self._tree, event, self._draft.replica_id) if event else SessionState()


def _line(tree: Tree, head: Entry, replica_id: str) -> SessionState:
    return fold(map(run_event_of, tree.line(head)), replica_id)


def _stored(row: Row) -> Row:
    return {name: value for name, value in row.items() if value is not None and name not in _NAMED}
