"""Sources: who or what evidence came from."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import field

from statefuse.ops.kinds._kind import Body, Micros, StoredOp, origin
from statefuse.values import check_name, to_optional_datetime
from statefuse.wording import brief

SOURCE = "source"


class SourceBody(Body, frozen=True):
    """Who or what something came from."""

    source_type: str = field(name="t")
    actor_id: str | None = field(name="a", default=None)
    system: str | None = field(name="y", default=None)
    uri: str | None = field(name="u", default=None)
    session_id: str | None = field(name="s", default=None)
    message_id: str | None = field(name="i", default=None)
    timestamp: Micros | None = field(name="w", default=None)
    metadata: dict[str, Any] | None = field(name="m", default=None)

    def check(self) -> None:
        check_name(self.source_type, "source_type")
        Body.check(self)


class Source(msgspec.Struct, frozen=True):
    """Who or what evidence came from."""

    source_id: str
    source_type: str
    actor_id: str | None
    system: str | None
    uri: str | None
    session_id: str | None
    message_id: str | None
    timestamp: datetime | None
    metadata: dict[str, Any]
    replica_id: str
    recorded_at: datetime


def read_source(op: StoredOp) -> Source:
    body: SourceBody = op.content()
    names = body.source_type, body.actor_id, body.system, body.uri, body.session_id, body.message_id
    return Source(op.id.hex(), *names, to_optional_datetime(body.timestamp), body.metadata or {}, *origin(op))


def show_source(source: Source) -> list[str]:
    return [f"source: {brief(source.actor_id or source.source_type)}"]
