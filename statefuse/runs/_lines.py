"""The shape of a stream. Each event follows one other, so events form a tree, and a line is a path in it.

An event replaces the one that it follows. So the ends of a stream are its live ops, found by one lookup.
"""

from collections.abc import Collection, Iterator, Sequence

from statefuse.errors import ConflictError, DataError
from statefuse.log import Snapshot
from statefuse.materialize import by_id
from statefuse.ops import Entry, is_stream, stream_of
from statefuse.ops.kinds import RUN_EVENT, preceding
from statefuse.runs._kinds import MARKERS
from statefuse.session import SessionHolder, session_of
from statefuse.wording import first_few, short


def name_of(topic: str) -> str:
    """Return a stream's name, for messages."""
    return "/".join(stream_of(topic))


def seq_of(event: Entry) -> int:
    """Return an event's place in its line."""
    seq: int = event.content().seq
    return seq


def forked_since(memory: SessionHolder, position: int) -> list[str]:
    """Name the streams that have gained events since a position, and are forked."""
    view = session_of(memory).view()
    written = view.changes(position).written if view.log.store.topics("", 1, RUN_EVENT) else ()
    return [name_of(each) for each in filter(is_stream, written) if len(Tree(view.log, each).heads()) > 1]


class Tree:
    """A stream at one position of the log. It reads the events only when it has to."""

    def __init__(self, log: Snapshot, topic: str) -> None:
        self.log, self.topic = log, topic
        self._namespace = stream_of(topic)[0]
        self._events: dict[bytes, Entry] = {}
        self._loaded: set[str] = set()

    def own(self) -> list[Entry]:
        """Return the events of all its lines, less those that it shares with a stream that it forked from."""
        self._load(self.topic)
        return [event for event in self._events.values() if event.topic == self.topic]

    def inherited(self) -> list[Entry]:
        """Return the events that it shares with the streams that it forked from."""
        own = set(map(by_id, self.own()))
        roots = [event for event in self.own() if own.isdisjoint(preceding(event.header)[:1])]
        return [each for root in roots for each in self._back_from(root) if each.id not in own]

    def ends(self) -> list[Entry]:
        """Return the events that nothing follows or closes, by id."""
        if not (found := self.log.live([self.topic])):  # Empty, or ended by an op that is no event of it.
            passed = {each for event in self.own() for each in preceding(event.header)}
            found = [event for event in self.own() if event.id not in passed]
        return sorted(found, key=by_id)

    def heads(self, ends: Sequence[Entry] | None = None) -> list[Entry]:
        """Return the ends that differ. With more than one, the stream is forked.

        A marker adds nothing to a line that has all of its work. So two replicas may resolve alike, and
        one may resolve while the agent on the kept line goes on.
        """
        heads = list(self.ends() if ends is None else ends)
        markers = [end for end in heads if end.content().kind in MARKERS] if len(heads) > 1 else []
        for marker in reversed(markers):
            if any(self._covers(other, marker) for other in heads if other is not marker):
                heads.remove(marker)
        return heads

    def _covers(self, end: Entry, marker: Entry) -> bool:
        for event in self._back_from(marker):
            if event.topic != self.topic:  # Two forks agree only if they start at the same event.
                return event is next((e for e in self._back_from(end) if e.topic != self.topic), None)
            if event.content().kind not in MARKERS:
                return self.leads_to(event, end)
        return False

    def head(self) -> Entry | None:
        """Return the one head, or None if the stream is empty."""
        if len(heads := self.heads()) > 1:
            raise self.forked(heads)
        return heads[0] if heads else None

    def forked(self, heads: Sequence[Entry]) -> ConflictError:
        """Return the error for a call that needs one line."""
        lines = [f"{short(head.id.hex())} by {head.header.replica_id}" for head in heads]
        return ConflictError(
            f"the stream {name_of(self.topic)} has forked, and ends at {first_few(lines)}; "
            "name one of those events, or resolve the fork"
        )

    def line(self, end: Entry) -> list[Entry]:
        """Return the events up to one, oldest first. Where they are erased, it starts after them."""
        line = list(self._back_from(end))
        if (lacking := preceding(line[-1].header)[:1]) and not self.log.entries(lacking):
            raise DataError(
                f"step {seq_of(line[-1])} of {name_of(self.topic)} follows the event "
                f"{short(lacking[0].hex())}, which has not arrived; sync again, and see the quarantine"
            )
        return line[::-1]

    def shared(self, heads: Sequence[Entry]) -> list[Entry]:
        """Return the events that come before the lines part, oldest first."""
        first, *others = (list(self._back_from(head)) for head in heads)
        common = set(map(by_id, first)).intersection(*(map(by_id, line) for line in others))
        return [event for event in reversed(first) if event.id in common]

    def last_of(self, kinds: Collection[str], end: Entry) -> Entry | None:
        """Return the last event of some kinds on the line up to one."""
        return next((each for each in self._back_from(end) if each.content().kind in kinds), None)

    def set_aside(self) -> list[Entry]:
        """Return the ends of the lines that are closed, by id."""
        passed = {each for event in self.own() for each in preceding(event.header)[:1]}
        return sorted((each for each in self.own() if each.id not in passed and not each.live), key=by_id)

    def leads_to(self, event: Entry, end: Entry) -> bool:
        """Tell whether an event is on the line up to another."""
        return any(each.id == event.id for each in self._back_from(end))

    def _back_from(self, end: Entry) -> Iterator[Entry]:
        self._load(self.topic)
        event: Entry | None = end
        while event:
            yield event
            event = self._before(event)

    def _before(self, event: Entry) -> Entry | None:
        if not (wanted := preceding(event.header)[:1]):
            return None
        for found in () if wanted[0] in self._events else self.log.entries(wanted):
            # Never into another namespace, which the reader may have no right to.
            if found.topic and (found.header.kind, found.header.namespace) == (RUN_EVENT, self._namespace):
                self._load(found.topic)
        return self._events.get(wanted[0])

    def _load(self, topic: str) -> None:
        if topic not in self._loaded:
            self._events |= {event.id: event for event in self.log.ever([topic])}
            self._loaded.add(topic)
