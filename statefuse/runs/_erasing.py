"""What erasing a stream takes."""

from statefuse.errors import ConflictError
from statefuse.log import Snapshot
from statefuse.ops import Entry, stream_of
from statefuse.ops.kinds import RUN_EVENT
from statefuse.runs._lines import name_of
from statefuse.wording import first_few


def events_to_erase(log: Snapshot, topic: str, *, with_forks: bool) -> dict[bytes, Entry]:
    """Return a stream's events. A fork shares some, so it goes too or else stops the erasure."""
    found: dict[bytes, Entry] = {}
    seen, topics = {topic}, {topic}
    while topics:
        found |= (events := {event.id: event for event in log.ever(topics)})
        later = (each for each in log.linking(events, [RUN_EVENT]) if each.topic)
        topics = {each.topic or "" for each in later if each.header.namespace == stream_of(topic)[0]} - seen
        if topics and not with_forks:
            raise ConflictError(
                f"{first_few(sorted(map(name_of, topics)))} forked from {name_of(topic)} and would lose "
                "those events; erase that first, or both with --with-forks or Stream.erase(with_forks=True)"
            )
        seen |= topics
    return found
