"""The op as callers hold it and as it travels."""

from datetime import datetime

import msgspec

from statefuse.errors import StateFuseError
from statefuse.ops._codec import Entry, authenticate, id_time, verify
from statefuse.ops._header import Header
from statefuse.ops._topics import topic_text
from statefuse.ops.kinds import Record, kind_of
from statefuse.values import to_datetime


class Op(msgspec.Struct, frozen=True, gc=False):
    """One immutable entry of the log, as bytes. The properties read them.

    Attributes:
        id: The time and the header's hash. `op_id` is the same as text.
        header: What the id is the hash of.
        body: The salted content, or None once it is erased or compacted.
        batch_size: How many ops its batch has in its namespace.
        signature: Travels beside the op, if its author signed it.
    """

    id: bytes
    header: bytes
    body: bytes | None
    batch_size: int = 1
    signature: bytes | None = None

    @property
    def op_id(self) -> str:
        """The id, as writes return it."""
        return self.id.hex()

    @property
    def kind(self) -> str:
        """`claim`, `evidence`, `resolution` and so on. It may be one from a later version."""
        return self._header().kind

    @property
    def namespace(self) -> str | None:
        """The namespace. Sources and evidence have none."""
        return self._header().namespace

    @property
    def replica_id(self) -> str:
        """The replica that wrote the op."""
        return self._header().replica_id

    @property
    def recorded_at(self) -> datetime:
        """When the op was written, by its author's clock."""
        return to_datetime(id_time(self.id))

    @property
    def record(self) -> Record | None:
        """What the op says, such as a `Claim`. None if the body is gone or the kind is unknown."""
        return record_of(entry_of(self))

    def _header(self) -> Header:
        return authenticate(self.id, self.header, None)

    def __repr__(self) -> str:
        try:
            return f"Op({self.record or f'{self.kind} {self.op_id}'})"
        except StateFuseError as error:
            return f"Op({self.op_id}: {error})"


def op_of(entry: Entry) -> Op:
    """Return an entry's bytes."""
    return Op(entry.id, entry.header_bytes, entry.body, entry.batch_size, entry.signature)


def entry_of(op: Op) -> Entry:
    """Verify and decode an op. Raises as `verify` does."""
    return verify(op.id, op.header, op.body, op.batch_size, op.signature)


def record_of(entry: Entry) -> Record | None:
    """Return what an op says, or None if its body is gone or its kind is unknown."""
    kind = kind_of(entry.header.kind)
    return kind.read(entry) if entry.is_readable() or (kind.in_header and entry.body is None) else None


def described(kind: str, record: Record | None) -> list[str]:
    """Say what an op did, in a few short lines, from as much of its record as may be shown."""
    return [] if record is None else kind_of(kind).show(record)


def description_of(op: Op) -> list[str]:
    """Say what an op did, also if it has no record."""
    return described(op.kind, op.record) or [f"{op.kind} (content dropped)" if op.body is None else op.kind]


def subject_of(op: Op) -> str:
    """Say what an op is about, as far as it tells."""
    topic = entry_of(op).topic
    return (op.namespace or "") if topic is None else topic_text(topic)
