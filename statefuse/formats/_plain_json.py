"""Records as the command line and the HTTP API show them in JSON."""

from collections import UserList
from datetime import datetime
from typing import Any

import msgspec

from statefuse.ops import Op


class OpEntry(msgspec.Struct, frozen=True):
    """An op and what it says. `record` is null if its body is gone or its kind is unknown."""

    op_id: str
    kind: str
    namespace: str | None
    replica_id: str
    recorded_at: datetime
    record: Any


def op_entry(op: Op) -> OpEntry:
    """Read an op's bytes."""
    return OpEntry(op.op_id, op.kind, op.namespace, op.replica_id, op.recorded_at, op.record)


def plain(item: object) -> object:
    """Return records ready for `msgspec.json`. A key becomes an object, and an op an `OpEntry`."""
    if isinstance(item, Op):
        item = op_entry(item)
    if isinstance(item, msgspec.Struct):
        return {name: plain(getattr(item, name)) for name in item.__struct_fields__}
    if isinstance(item, list | UserList):
        return list(map(plain, item))
    return item._asdict() if hasattr(item, "_asdict") else item
