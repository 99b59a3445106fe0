"""The messages of the sync protocol and their frames. No I/O.

A frame is one flat MessagePack array: the protocol version, the message's name, then its fields.
A tag and a CRC-32 follow it. Lists travel as packed bytes, so a frame takes about its own size in memory.
"""

import struct
import zlib
from collections.abc import Iterable
from typing import Annotated, Any, get_args

import msgpack
import msgspec
from msgspec import Meta

from statefuse.errors import FormatError, SyncError, TooLargeError
from statefuse.log import NEVER
from statefuse.ops import ID_BYTES
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS

PROTOCOL = 1
TAG_BYTES = 8
MAX_FRAME_BYTES = 2 * MAX_BATCH_BYTES
MAX_ITEMS = 4 * MAX_BATCH_OPS

Count = Annotated[int, Meta(ge=0, le=NEVER)]
_Key = Annotated[bytes, Meta(max_length=64)]
_Bookmark = Annotated[bytes, Meta(max_length=65_536)]

RUN = struct.Struct(">QQ")  # positions: after, upto
UNIT = struct.Struct(">IQ")  # ops, bytes
RANGE = struct.Struct(f"{ID_BYTES}s{ID_BYTES}s")  # ids: low, high
PART = struct.Struct(f"{ID_BYTES}s{ID_BYTES}s16s")  # low, high, fingerprint
PLACE = struct.Struct(f">{ID_BYTES}sQ")  # id, position
_CRC = struct.Struct(">I")


class Message(msgspec.Struct, frozen=True, array_like=True, tag=str.lower):
    """A request or a reply."""


class Hello(Message, frozen=True):
    """Ask which log this is."""


class Cursor(Message, frozen=True):
    """A point in a log. It answers `Hello` with the end."""

    log_id: bytes
    position: Count
    digest: bytes


class Browse(Message, frozen=True):
    """Ask for one page of the ids in `runs`, if the log's running hash at `position` is `digest`."""

    position: Count
    digest: bytes
    runs: bytes
    namespaces: str | None
    max_ops: Count
    max_bytes: Count


class Offer(Message, frozen=True):
    """A page of ids, cut into `units` that are admitted whole. It covers the runs up to `position`."""

    ids: bytes
    units: bytes
    position: Count
    digest: bytes
    head: Count


class Stale(Message, frozen=True):
    """The log is not the one that the cursor was taken from."""


class Fetch(Message, frozen=True):
    """Ask for ops."""

    ids: bytes


class Delivery(Message, frozen=True):
    """The ops asked for, in that order. It may stop short."""

    lengths: bytes
    content: bytes
    salts: bytes


class Split(Message, frozen=True):
    """Ask for `ranges` of ids cut into parts of `step` ids, each with its fingerprint."""

    ranges: bytes
    step: Annotated[int, Meta(ge=8, le=65_536)]


class Parts(Message, frozen=True):
    """The answer to `Split`."""

    parts: bytes


class Locate(Message, frozen=True):
    """Ask for the ids in `ranges`, each with its position."""

    ranges: bytes


class Places(Message, frozen=True):
    """The answer to `Locate`."""

    places: bytes


class Rights(Message, frozen=True):
    """Ask a server what the token may do."""


class Granted(Message, frozen=True):
    """The answer to `Rights`. `namespaces` is None for all, and `identity` None for a relay.

    `log_id` is None from a server of the first release, which knows no `Exchange`.
    """

    namespaces: str | None
    pull: bool
    push: bool
    identity: str | None
    log_id: bytes | None = None


class Recall(Message, frozen=True):
    """Ask for the bookmark that an earlier `Push` left."""

    key: _Key


class Recalled(Message, frozen=True):
    """The answer to `Recall`, with how many ops the log has."""

    bookmark: bytes | None
    size: Count


class Holds(Message, frozen=True):
    """Ask which of `ids` are held."""

    ids: bytes


class Compare(Message, frozen=True):
    """Ask which of `parts` match."""

    parts: bytes


class Flags(Message, frozen=True):
    """The answer to `Holds` and `Compare`: a byte for each item, 1 for yes."""

    flags: bytes


class Parcel(Message, frozen=True):
    """The start of a message that carries ops: an `Offer` and its `Delivery` in one."""

    ids: bytes
    units: bytes
    lengths: bytes
    content: bytes
    salts: bytes


class Push(Parcel, frozen=True):
    """Ops to take, and the bookmark to commit with them.

    `namespaces` is the filter that they were chosen by. The first release neither sends nor reads it.
    """

    key: _Key
    bookmark: _Bookmark | None
    namespaces: str | None = None


class Settle(Push, frozen=True):
    """Ask for the quarantine to be tried again, with these other copies of its ops."""


class Receipt(Message, frozen=True):
    """The answer to `Push` and `Settle`. `refused` ops were past the token's rights, and were not kept."""

    applied: Count
    quarantined: Count
    refused: Count
    reason: str
    wanted: bytes


class Exchange(Parcel, frozen=True):
    """Push a few ops, and ask for those after a cursor. With an empty `key` it only pulls.

    It is `Stale` unless the cursor is from the server's log, and the bookmark under `key` is `expected`.
    """

    key: _Key
    bookmark: _Bookmark | None
    expected: _Bookmark | None
    namespaces: str | None
    log_id: bytes
    position: Count
    digest: bytes


class News(Parcel, frozen=True):
    """The ops up to a cursor. It answers `Exchange`, with what came of the push, or travels on a stream."""

    log_id: bytes
    position: Count
    digest: bytes
    is_whole: bool = True
    applied: Count = 0
    quarantined: Count = 0


PullRequest = Hello | Browse | Fetch | Split | Locate
PushRequest = Recall | Holds | Compare | Push | Settle
Reply = Cursor | Offer | Stale | Delivery | Parts | Places | Granted | Recalled | Flags | Receipt | News
AnyMessage = Rights | Exchange | PullRequest | PushRequest | Reply

_BY_NAME = {kind.__struct_config__.tag: kind for kind in get_args(AnyMessage)}


def to_frame(message: Message, tag: bytes = bytes(TAG_BYTES)) -> bytes:
    """Encode a message. A reply has its request's tag, so that a late one cannot pass for another's."""
    array = [PROTOCOL, message.__struct_config__.tag, *msgspec.structs.astuple(message)]
    frame: bytes = msgpack.packb(array) + tag
    return frame + _CRC.pack(zlib.crc32(frame))


def tag_of(frame: bytes) -> bytes:
    """Return the tag of a frame."""
    return frame[-TAG_BYTES - _CRC.size : -_CRC.size]


def from_frame(frame: bytes) -> AnyMessage:
    """Decode a message from a peer."""
    if len(frame) > MAX_FRAME_BYTES:
        raise TooLargeError("the peer sent a frame larger than 128 MiB")
    unpacker = msgpack.Unpacker(
        max_buffer_size=MAX_FRAME_BYTES, max_array_len=0, max_map_len=0, max_ext_len=0
    )
    try:
        unpacker.feed((content := memoryview(frame)[: -_CRC.size])[:-TAG_BYTES])
        count, version = unpacker.read_array_header(), unpacker.unpack()
        if type(version) is int and version > PROTOCOL:
            raise FormatError(f"the peer speaks sync protocol {version}; upgrade statefuse")
        if version != PROTOCOL or not 1 < count < 32:
            raise ValueError("it is not a statefuse frame")
        if frame[-_CRC.size :] != _CRC.pack(zlib.crc32(content)):
            raise ValueError("it does not match its checksum")
        fields = [unpacker.unpack() for _ in range(count - 1)]
        if fields[0] not in _BY_NAME:
            raise ValueError(f"there is no message {fields[0]!r:.40}")
        message: AnyMessage = msgspec.convert(fields, _BY_NAME[fields[0]], builtin_types=[bytes])
    except (msgpack.UnpackException, msgspec.ValidationError, ValueError, TypeError) as error:
        raise SyncError(f"the peer sent a malformed message: {error}") from None
    return message


def pack(layout: struct.Struct, items: Iterable[tuple[Any, ...]]) -> bytes:
    """Pack a list of fixed-size items."""
    return b"".join(layout.pack(*item) for item in items)


def unpack(layout: struct.Struct, data: bytes) -> list[Any]:
    """Unpack a list of fixed-size items from a peer."""
    _check_length(layout.size, data)
    return list(layout.iter_unpack(data))


def unpack_ranges(layout: struct.Struct, data: bytes) -> list[Any]:
    """Unpack items that start with two bounds. Ranges that overlap would have a log read many times."""
    items = unpack(layout, data)
    bounds = [bound for item in items for bound in item[:2]]
    if bounds != sorted(bounds):
        raise SyncError("the peer sent ranges that overlap or are out of order")
    return items


def unpack_ids(data: bytes) -> list[bytes]:
    """Unpack a list of ids from a peer."""
    _check_length(ID_BYTES, data)
    return [data[at : at + ID_BYTES] for at in range(0, len(data), ID_BYTES)]


def _check_length(item_bytes: int, data: bytes) -> None:
    if len(data) % item_bytes or len(data) > MAX_ITEMS * item_bytes:
        raise SyncError("the peer sent a list that is cut short or too long")
