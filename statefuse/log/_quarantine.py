"""The quarantine: batches that arrived and cannot be admitted, or not yet, each with its reason."""

from collections.abc import Iterator
from itertools import islice, takewhile

import msgspec

from statefuse.errors import CorruptionError
from statefuse.log._backend import Backend
from statefuse.log._notes import QUARANTINE, notes_in
from statefuse.ops import DECODE_ERRORS, Op, TextEnum
from statefuse.values import MAX_BATCH_OPS


class Hold(TextEnum):
    """Why an op is in the quarantine."""

    INVALID = "invalid"  # No copy of it is acceptable.
    UNTRUSTED = "untrusted"  # The trust file does not allow it.
    MISSING = "missing"  # This copy is damaged or has no body, so it is fetched again.
    WAITING = "waiting"  # It is fine, but its batch is not whole.


# Only an upgrade or another trust file lets these in. Their keys sort last, so that a sync can skip them.
REFUSALS = Hold.INVALID, Hold.UNTRUSTED
PENDING, REFUSED = b"\0", b"\1"


class HeldOp(msgspec.Struct, frozen=True, gc=False):
    """An op in the quarantine."""

    op: Op
    hold: Hold
    reason: str
    peer: str


_decode = msgspec.msgpack.Decoder(list[HeldOp]).decode


def missing_ops(store: Backend, peer: str | None = None) -> list[bytes]:
    """Return the ids, up to a batch's worth, of which another copy might be admitted.

    With `peer`, only those that it brought.
    """

    def ids(batch: list[HeldOp]) -> list[bytes]:
        # A batch's size is not hashed, so one that seems short may only have come with the wrong size.
        short = all(each.hold is Hold.WAITING for each in batch)
        return [
            each.op.id for each in batch if (short or each.hold is Hold.MISSING) and peer in (None, each.peer)
        ]

    return list(
        islice(
            (op_id for _, batch in quarantined_batches(store, refused=False) for op_id in ids(batch)),
            MAX_BATCH_OPS,
        )
    )


def quarantined_batch(store: Backend, key: bytes) -> list[HeldOp]:
    """Return the ops under one key."""
    return _unpack(store, store.note(QUARANTINE, key))


def quarantined_batches(store: Backend, *, refused: bool = True) -> Iterator[tuple[bytes, list[HeldOp]]]:
    """Yield (key, ops) for each batch, newest first: those that are pending, then the refused."""
    notes = takewhile(lambda note: refused or note[0] < REFUSED, notes_in(store, QUARANTINE))
    return ((key, _unpack(store, value)) for key, value in notes)


def is_readable(note: bytes) -> bool:
    """Tell whether a note holds a batch."""
    try:
        return bool(_decode(note))
    except DECODE_ERRORS:
        return False


def _unpack(store: Backend, value: bytes | None) -> list[HeldOp]:
    try:
        return _decode(value) if value else []
    except DECODE_ERRORS as error:
        raise CorruptionError(
            f"{store.location}: the quarantine is damaged ({error}); repair the store"
        ) from None
