"""`Stream`: the facade over one run's events."""

from collections.abc import Mapping
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.ops import Entry, stream_topic
from statefuse.ops.kinds import RunEvent, RunEventBody, run_event_of
from statefuse.runs import _appending
from statefuse.runs._appending import Last, Placing, find_event
from statefuse.runs._erasing import events_to_erase
from statefuse.runs._kinds import clean_event
from statefuse.runs._lines import Tree, name_of, seq_of
from statefuse.runs._prices import PriceList
from statefuse.runs._reducers import Reducer, State, fold
from statefuse.runs._usage import Usage, usage_of
from statefuse.session import ReadView, Session, session_of
from statefuse.upkeep import ErasureReport, Selection, erase_as
from statefuse.values import clean_name, clean_text, glimpse
from statefuse.wording import clipped, spelled

Step = int | str | RunEvent

_QUOTED = 2_000


class Setting(msgspec.Struct, frozen=True):
    """What the streams of one `Runs` share. With a `position`, they are of the past."""

    memory: Memory
    position: int | None
    reducers: dict[str, Reducer]
    prices: PriceList

    def view(self) -> ReadView:
        """Return what to read through."""
        return session_of(self.memory).view(self.position, pending=True, whole=False)


class Stream:
    """The events of one agent in one thread. `Runs.stream` makes one. It is safe to use from several threads.

    A step is a `seq`, or an event or its id. Appends that replicas made apart are all kept, and then the
    stream is forked: a read that needs one line raises `ConflictError`, unless its step is an event.
    """

    def __init__(self, setting: Setting, namespace: object, agent: object, thread: object) -> None:
        self.namespace = clean_name(namespace, "namespace")
        self.agent = clean_name(agent, "agent")
        self.thread = clean_name(thread, "thread")
        self._setting = setting
        self._topic = stream_topic(self.namespace, self.agent, self.thread)
        self._last = Last()

    def __repr__(self) -> str:
        return f"<Stream {name_of(self._topic)}>"

    def append(
        self,
        kind: str,
        data: Mapping[str, Any] | None = None,
        *,
        attachment: bytes | None = None,
        expected_seq: int | None = None,
        after: str | RunEvent | None = None,
        idempotency_key: str | None = None,
    ) -> RunEvent:
        """Add an event. It is durable when this returns, unless it is in a batch.

        Args:
            kind: `message`, `state`, `model_call`, `tool_call`, or your own.
            data: A JSON object.
            attachment: Bytes to keep with it.
            expected_seq: Raise `ConflictError` unless this is the stream's `seq`.
            after: The head to follow. By default, on a forked stream, this replica's own.
        """
        if not isinstance(attachment, bytes | None):
            raise ValidationError("attachment", f"must be bytes, not {type(attachment).__name__}")
        body = RunEventBody(self.agent, self.thread, 1, *clean_event(kind, data), attachment)
        placing = Placing(after, expected_seq, self._last)
        return run_event_of(
            session_of(self._writable()).write(_appending.append, self._topic, body, placing, idempotency_key)
        )

    @property
    def seq(self) -> int:
        """The `seq` of the last event, or 0."""
        return seq_of(head) if (head := self._tree().head()) else 0

    def heads(self) -> list[RunEvent]:
        """List the last event of each line. With more than one, the stream is forked."""
        return list(map(run_event_of, self._tree().heads()))

    def events(self, *, as_of: Step | None = None) -> list[RunEvent]:
        """List the events in order, with those from before a `fork`.

        Args:
            as_of: Only up to this step: a `seq`, or an event or its id.

        Raises:
            ConflictError: The stream has forked, and `as_of` does not pick a line.
        """
        return list(map(run_event_of, self._line(as_of)))

    def history(self) -> list[RunEvent]:
        """List the stream's own events on all lines, also those that were set aside, by `seq`."""
        return sorted(map(run_event_of, self._tree().own()), key=lambda each: (each.seq, each.event_id))

    def state(self, *, as_of: Step | None = None) -> State:
        """Fold the events into a state, by the registered reducers. It reads as `events` does."""
        return fold(map(run_event_of, self._line(as_of)), self._setting.reducers)

    def usage(self, *, as_of: Step | None = None) -> Usage:
        """Sum the stream's own calls: on all lines, as all were paid for, or on the line up to a step."""
        events = self._tree().own() if as_of is None else self._line(as_of)
        return usage_of((run_event_of(e) for e in events if e.topic == self._topic), self._setting.prices)

    def fork(self, thread: str, *, at: Step | None = None, agent: str | None = None) -> "Stream":
        """Start a new stream that shares this one's events, to try another way from there.

        Args:
            thread, agent: Those of the new stream. The agent is by default this one's.
            at: The last step that they share, by default the latest.
        """
        forked = Stream(self._setting, self.namespace, self.agent if agent is None else agent, thread)
        session_of(self._writable()).write(_appending.fork, self._event(at, "at"), forked._topic)
        return forked

    def resolve(self, keep: str | RunEvent, *, reason: str = "", actor_id: str | None = None) -> RunEvent:
        """Settle a forked stream by going on with one line. The others stay in `history`.

        Args:
            keep: One of `heads`, or its id. A head that was set aside earlier goes back to that line.
        """
        given = {"reason": reason, "actor_id": actor_id}
        data = {name: clean_text(text, name) for name, text in given.items() if text not in ("", None)}
        return run_event_of(session_of(self._writable()).write(_appending.resolve, self._topic, keep, data))

    def cite(self, step: Step, content: str | None = None, *, source_id: str | None = None) -> str:
        """Record an event as evidence for claims, and return the evidence's id.

        Args:
            step: The event, by default the last.
            content, source_id: As for `Memory.add_evidence`. The content is by default the event's data.
        """
        event = self._event(step, "step")
        quoted = clipped(spelled(event.content().data), _QUOTED) if content is None else content
        return session_of(self._writable()).write(_appending.cite, event, quoted, source_id)

    def erase(self, *, reason: str = "", with_forks: bool = False, dry_run: bool = False) -> ErasureReport:
        """Remove the events that this replica holds, and the evidence that cites them, here and on peers.

        Raises:
            ConflictError: Another stream forked from this one, and `with_forks` does not say to erase it too.
        """
        session = session_of(self._writable())
        session.writer.refuse_in_batch("erase")
        session.caller.require("erase", self.namespace)
        selection = Selection(lambda log: events_to_erase(log, self._topic, with_forks=with_forks))
        return erase_as(session, selection, reason, dry_run, None)

    def _tree(self) -> Tree:
        view = self._setting.view()
        view.caller.require("read", self.namespace)
        return Tree(view.log, self._topic)

    def _writable(self) -> Memory:
        if self._setting.position is not None:
            raise ValidationError("as_of", "gives runs of the past, which cannot be written to")
        return self._setting.memory

    def _event(self, step: object, field: str) -> Entry:
        if not (line := self._line(step, field)):
            raise ValidationError(field, f"the stream {name_of(self._topic)} has no event there")
        return line[-1]

    def _line(self, step: object, field: str = "as_of") -> list[Entry]:
        tree = self._tree()
        if step is None:
            return tree.line(head) if (head := tree.head()) else []
        if isinstance(step, str | RunEvent):
            reach = {each.id: each for each in tree.own() + tree.inherited()}
            return tree.line(
                find_event([*reach.values()], step, field, f"the events of {name_of(tree.topic)}")
            )
        heads = tree.heads()
        last = max(map(seq_of, heads), default=0)
        if type(step) is not int or not 0 <= step <= last:
            raise ValidationError(field, f"must be an event, or a step from 0 to {last}, not {glimpse(step)}")
        line = tree.shared(heads) if heads else []
        if len(heads) > 1 and step > (seq_of(line[-1]) if line else 0):
            raise tree.forked(heads)
        earlier = [event for event in line if seq_of(event) <= step]
        return tree.line(earlier[-1]) if earlier else []


def topic_of(stream: Stream) -> str:
    """Return the topic of a stream's events."""
    return stream._topic


def tree_of(stream: Stream) -> Tree:
    """Return all of a stream's lines, as they are now."""
    return stream._tree()


def events_until(stream: Stream, step: Step | None, field: str) -> list[RunEvent]:
    """Do as `Stream.events`, but let an error name the caller's own argument."""
    return list(map(run_event_of, stream._line(step, field)))


def session_for(stream: Stream) -> Session:
    """Return the session that writes to a stream. One of the past has none, and raises `ValidationError`."""
    return session_of(stream._writable())
