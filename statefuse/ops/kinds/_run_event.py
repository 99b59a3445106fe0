"""Run events: the steps of an agent's run."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from statefuse.ops._header import Header, Role
from statefuse.ops._topics import stream_topic
from statefuse.ops.kinds._kind import Body, StoredOp
from statefuse.values import check_name, clean_value, to_datetime

RUN_EVENT = "run_event"


class RunEventBody(Body, frozen=True):
    """One step of a run. Its first link is to the event that it follows, and any others close lines."""

    agent: str = field(name="a")
    thread: str = field(name="t")
    seq: Annotated[int, Meta(ge=1, le=2**53)] = field(name="n")
    kind: str = field(name="k")
    data: dict[str, Any] = field(name="d", default={})
    attachment: bytes | None = field(name="b", default=None)

    def check(self) -> None:
        for name in ("agent", "thread", "kind"):
            check_name(getattr(self, name), name)
        clean_value(self.data, "data")

    def topic(self, namespace: str) -> str:
        return stream_topic(namespace, self.agent, self.thread)


class RunEvent(msgspec.Struct, frozen=True):
    """One step of a run stream.

    Attributes:
        seq: Its place in its line, from 1.
        follows: The event before it. For a `fork` that is in another stream.
        closes: The ends of the other lines that it sets aside, as a `resolution` does.
    """

    event_id: str
    namespace: str
    agent: str
    thread: str
    seq: int
    kind: str
    data: dict[str, Any]
    attachment: bytes | None
    follows: str | None
    closes: list[str]
    replica_id: str
    recorded_at: datetime


def run_event_of(op: StoredOp) -> RunEvent:
    """Return the record of a run event that is readable."""
    header = op.header
    body: RunEventBody = op.content()
    before = [target.hex() for target in preceding(header)]
    return RunEvent(
        op.id.hex(),
        header.namespace or "",
        body.agent,
        body.thread,
        body.seq,
        body.kind,
        body.data,
        body.attachment,
        before[0] if before else None,
        before[1:],
        header.replica_id,
        to_datetime(header.time),
    )


def preceding(event: Header) -> list[bytes]:
    """Return the event that a run event follows, and then those that it closes."""
    return [target for role, target in event.links if role in (Role.REPLACES, Role.SAW)]


def show_run_event(event: RunEvent) -> list[str]:
    return [f"step {event.seq}: {event.kind}"]
