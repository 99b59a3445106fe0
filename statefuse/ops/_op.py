"""The op as callers hold it and as it travels."""

from datetime import datetime

import msgspec

from statefuse.errors import StateFuseError
from statefuse.ops._codec import Entry, authenticate, id_time, verify
from statefuse.ops._header import Header
from statefuse.ops._records import Record, record_of
from statefuse.ops._times import to_datetime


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
