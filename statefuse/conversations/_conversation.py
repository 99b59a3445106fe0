"""`Conversation`: the messages of a thread, as the events of a run stream."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from statefuse.access import PolicySource
from statefuse.conversations._files import read_file, write_file
from statefuse.conversations._messages import Message, Part, plain
from statefuse.errors import AccessError, ConflictError, FormatError
from statefuse.formats import FilePath, clean_path, name_for
from statefuse.log import NEVER
from statefuse.memory import Memory
from statefuse.ops import Entry, stream_topic
from statefuse.ops.kinds import RunEvent, RunEventBody, run_event_of
from statefuse.runs import MESSAGE, Last, Placing, Runs, Tree, append, follow
from statefuse.session import restricted, session_of
from statefuse.upkeep import ErasureReport
from statefuse.writes import Draft

NAMESPACE, AGENT = "runs", "conversation"
FORMAT = 1
TRUNCATION = "truncation"

_START = b""  # In the place of an event's id: before the first.

Event = tuple[str, dict[str, Any]]


class Conversation:
    """The messages of one thread, whichever frameworks wrote them.

    If replicas add to it while apart, both lines are kept, and reading raises `ConflictError` until
    `stream.resolve` keeps one. So does a reply that is written after a peer's unread message has arrived.

    Args:
        thread: The conversation's name.
        namespace: That of the stream, whose agent is `conversation`.
        policy, caller: A `Policy` or its path, and whom it is applied to. Messages have no labels, so a
            caller from whom it hides anything reads only threads that are all its own.

    Attributes:
        stream: Its `Stream`, to list and resolve the lines of a fork, or to fork it on purpose.
    """

    def __init__(
        self,
        memory: Memory,
        thread: str,
        *,
        namespace: str = NAMESPACE,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._memory = restricted(memory, policy, caller)
        self._session = session_of(self._memory)
        self.stream = Runs(self._memory).stream(namespace, AGENT, name_for(thread, "thread"))
        self._topic = stream_topic(self.stream.namespace, AGENT, self.stream.thread)
        self._placing = Placing(None, None, Last())
        self._seen: bytes | None = None  # The last event read, or written since.

    def __deepcopy__(self, _: object) -> "Conversation":
        return self  # A copy of an agent uses the same log.

    def messages(self, *, at: str | RunEvent | None = None) -> list[Message]:
        """List the messages, oldest first: all, or up to the event `at`, which also picks a fork's line.

        Raises:
            ConflictError: It has forked.
            AccessError: A policy restricts the caller, and another wrote to the thread.
            FormatError: A later version of statefuse wrote to it.
        """
        events = self.stream.events(as_of=at)
        messages = self._fold(events)
        if at is None:
            self._seen = bytes.fromhex(events[-1].event_id) if events else _START
        return messages

    def append(self, messages: Iterable[Message]) -> None:
        """Add `messages`, all or none. On a forked conversation they go on this replica's own line."""
        if events := [(MESSAGE, plain(each)) for each in messages]:
            is_reply = events[0][1]["role"] in ("assistant", "tool")
            with self._session.transaction() as draft:
                self._write(draft, events, self._overtaken(draft) if is_reply else None)

    def rewrite(self, change: Callable[[list[Message]], Iterable[Message]]) -> None:
        """Put what `change` makes of the messages in their place. Those that go stay in the stream's history.

        Raises:
            ConflictError: It has forked.
        """
        with self._session.transaction() as draft:
            if (line := (own := self._overtaken(draft))) is None:
                tree = self._tree(draft)
                line = tree.line(head) if (head := tree.head()) else []
            old = self._fold(map(run_event_of, line))
            new = list(map(plain, change(list(old))))
            pairs = enumerate(zip(old, new, strict=False))
            kept = next((at for at, (a, b) in pairs if plain(a) != b), min(len(old), len(new)))
            cut = [(TRUNCATION, {"drop": len(old) - kept})] if kept < len(old) else []
            self._write(draft, [*cut, *((MESSAGE, each) for each in new[kept:])], own)

    def clear(self) -> None:
        """Start again with no messages. They stay in the stream's history; `erase` removes them."""
        self._seen = None
        self.rewrite(lambda _: [])

    def erase(self, *, reason: str = "") -> ErasureReport:
        """Remove the messages of all lines for good, here and on peers as they sync."""
        self._check_readable(self.stream.history())
        self._seen = None
        return self.stream.erase(reason=reason)

    def export_json(
        self, path: FilePath, *, at: str | RunEvent | None = None, include_credentials: bool = False
    ) -> int:
        """Write the messages to a JSON file at `path`, and return how many there are.

        Args:
            at: As for `messages`.
            include_credentials: Write API tokens and keys too. By default they are masked.
        """
        messages = self._fold(self.stream.events(as_of=at))
        write_file(clean_path(path, "path", self._memory), messages, include_credentials)
        return len(messages)

    def import_json(self, path: FilePath) -> int:
        """Add the messages at `path`, an export or a list of OpenTelemetry's. Return how many were new.

        Raises:
            ConflictError: The thread has messages, and they are not the first of the file.
            FormatError: The file holds something else. Nothing was written.
        """
        given = read_file(clean_path(path, "path", self._memory))
        known = 0

        def extended(old: list[Message]) -> list[Message]:
            nonlocal known
            known = min(len(old), len(given))
            if [replace(each, id=None) for each in old[:known]] != given[:known]:
                raise ConflictError(f"the thread {self.stream.thread} has other messages; name a new thread")
            return old + given[known:]

        self._seen = None
        self.rewrite(extended)
        return len(given) - known

    def _tree(self, draft: Draft) -> Tree:
        self._session.caller.require("read", self.stream.namespace)
        return Tree(draft.log(NEVER - 1), self._topic)

    def _overtaken(self, draft: Draft) -> list[Entry] | None:
        """Return the line that this reader knows, if a peer has since added to it or set it aside."""
        if self._seen is None:
            return None
        if len(heads := (tree := self._tree(draft)).heads()) != 1 or heads[0].id == self._seen:
            return None
        line = tree.line(heads[0])
        if self._seen not in (ids := [_START, *(each.id for each in line)]):
            return next((tree.line(each) for each in tree.own() if each.id == self._seen), None)
        for at, event in list(enumerate(line))[ids.index(self._seen) :]:
            if event.header.replica_id != draft.replica_id and event.content().kind in (MESSAGE, TRUNCATION):
                return line[:at]
        return None

    def _write(self, draft: Draft, events: list[Event], line: list[Entry] | None) -> None:
        caller = self._session.caller
        stamp = {"format": FORMAT} | ({"caller": caller.name} if caller.policy else {})
        for kind, data in events:
            body = RunEventBody(AGENT, self.stream.thread, 1, kind, stamp | data)
            if line is None:
                line = [append(draft, self._topic, body, self._placing, None)]
            else:
                line = [follow(draft, self._topic, body, line[-1] if line else None)]
        if events and line:
            self._placing.last.id = line[-1].id
            self._seen = None if self._seen is None else line[-1].id

    def _fold(self, events: Iterable[RunEvent]) -> list[Message]:
        messages: list[Message] = []
        for event in self._check_readable(events):
            if type(version := event.data.get("format")) is int and version > FORMAT:
                raise FormatError(f"the conversation {event.thread} has format {version}; upgrade statefuse")
            if event.kind == MESSAGE:
                messages.append(_message_of(event))
            elif type(count := event.data.get("drop")) is int and count > 0:
                del messages[-count:]
        return messages

    def _check_readable(self, events: Iterable[RunEvent]) -> list[RunEvent]:
        caller, ours = self._session.caller, [each for each in events if each.kind in (MESSAGE, TRUNCATION)]
        if caller.screen().hides and any(each.data.get("caller") != caller.name for each in ours):
            raise AccessError(
                f"the policy restricts what {caller.name} reads, and cannot screen what others wrote in "
                f"the conversation {self.stream.thread}"
            )
        return ours


def _message_of(event: RunEvent) -> Message:
    try:
        return msgspec.convert(event.data | {"id": event.event_id}, Message)
    except msgspec.ValidationError:  # No event may make a conversation unreadable.
        return Message("unknown", [Part("malformed", event.data)], id=event.event_id)
