"""The log as a list, newest first."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from statefuse.log import Backend, Snapshot, header_of
from statefuse.ops import Op, op_of
from statefuse.values import to_datetime


class LogEntry(msgspec.Struct, frozen=True):
    """An op, with where and when it arrived in this replica's log."""

    position: int
    arrived_at: datetime
    op: Op


def newest_first(store: Backend, upto: int, namespace: str | None, author: str | None) -> Iterator[LogEntry]:
    """Yield the ops up to a position, of one namespace and author or of all."""
    log, size = Snapshot(store), 16
    while upto > 0:
        headers = ((each, header_of(store, each)) for each in store.outline(max(upto - size, 0), upto)[::-1])
        for outline, header in headers:
            if namespace in (None, header.namespace) and author in (None, header.replica_id):
                for row in store.rows([outline.id]):
                    yield LogEntry(row.position, to_datetime(row.arrived), op_of(log.decode([row])[0]))
        upto, size = upto - size, min(4 * size, 2_000)
