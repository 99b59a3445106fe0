"""What the events of a thread hold.

A channel that only grew stores just what it gained. The rest of an event is much like the last one of its
kind on the line, and is deflated with that as the dictionary.
"""

import zlib
from collections.abc import Iterable, Mapping
from typing import TypeVar

import msgspec

from statefuse.errors import CorruptionError, FormatError
from statefuse.ops import DECODE_ERRORS, encode
from statefuse.wording import short

FORMAT = 1
CHECKPOINT, WRITES = "checkpoint", "writes"

# MessagePack starts a list, a map or a text with its length, in up to this many bytes.
_LENGTH_BYTES = 5
_WORTH_SHARING = 32
_WINDOW = 32 * 1024  # Deflate sees no further back, so a larger event is stored as it is.
_STORED, _DEFLATED = b"\0", b"\1"

Typed = tuple[str, bytes]
Key = tuple[str, str]  # A checkpoint's namespace and id.


class Whole(msgspec.Struct, array_like=True, tag=0):
    """A channel's value."""

    encoding: str
    data: bytes


class Grown(msgspec.Struct, array_like=True, tag=1):
    """The value in the parent, with `start` in the place of its first bytes and `end` after its last."""

    start: bytes
    end: bytes


Change = Whole | Grown | None  # None is the value in the parent.


class Saved(msgspec.Struct, array_like=True):
    """A checkpoint. `frame` is all of it but its values, and its metadata."""

    namespace: str
    id: str
    parent_id: str | None
    frame: bytes
    channels: dict[str, Change]


class Write(msgspec.Struct, array_like=True):
    """A task's write to a channel. A negative `index` marks an error, an interrupt or the like."""

    index: int
    channel: str
    encoding: str
    data: bytes


class Writes(msgspec.Struct, array_like=True):
    """What a task wrote after a checkpoint."""

    namespace: str
    checkpoint_id: str
    task_id: str
    task_path: str
    writes: list[Write]


T = TypeVar("T", Saved, Writes)


def packed(item: Saved | Writes, last: bytes) -> tuple[bytes, bytes]:
    """Return an event's attachment, and what is `last` to the next event of its kind."""
    if len(plain := encode(item)) > _WINDOW:
        return bytes([FORMAT]) + _STORED + plain, last
    deflater = zlib.compressobj(level=2, memLevel=4, zdict=last)
    return bytes([FORMAT]) + _DEFLATED + deflater.compress(plain) + deflater.flush(), plain


def unpacked(attachment: bytes | None, shape: type[T], last: bytes, event_id: bytes) -> tuple[T, bytes]:
    """Undo `packed`."""
    if attachment and attachment[0] > FORMAT:
        raise FormatError(f"a checkpoint is in format {attachment[0]}; upgrade statefuse to read it")
    method, plain = (attachment or b"")[1:2], (attachment or b"")[2:]
    try:
        if method == _DEFLATED:
            plain = last = zlib.decompressobj(zdict=last).decompress(plain, _WINDOW + 1)
        return msgspec.msgpack.decode(plain, type=shape), last
    except (zlib.error, *DECODE_ERRORS) as error:
        raise CorruptionError(
            f"the event {short(event_id.hex())} cannot be read as LangGraph's: {error}"
        ) from None


def changes(values: Mapping[str, Typed], parent: Mapping[str, Typed]) -> dict[str, Change]:
    """Return how to store each channel, given those of the parent."""
    return {name: _change(*value, *parent.get(name, ("", b""))) for name, value in values.items()}


def _change(encoding: str, data: bytes, old_encoding: str, old: bytes) -> Change:
    if encoding != old_encoding or len(old) < _WORTH_SHARING:
        return Whole(encoding, data)
    if data == old:
        return None
    kept = memoryview(old)[_LENGTH_BYTES:]
    for at in range(_LENGTH_BYTES, 2 * _LENGTH_BYTES):
        if data.startswith(kept, at):
            return Grown(data[:at], data[at + len(kept) :])
    return Whole(encoding, data)


def applied(whole: Whole, later: Iterable[Grown]) -> Typed:
    """Return a channel's value after some changes, oldest first."""
    data = bytearray(whole.data)
    for each in later:
        data[:_LENGTH_BYTES] = each.start
        data += each.end
    return whole.encoding, bytes(data)
