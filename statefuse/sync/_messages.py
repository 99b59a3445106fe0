"""The messages of the sync protocol and their frames. No I/O.

A frame is one flat MessagePack array: the protocol version, the message's name, then its
fields; a CRC-32 follows it. Lists travel as packed bytes, so a frame takes about its own size in memory.
"""

import struct
import zlib
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import chain
from typing import Annotated, Any

import msgpack
import msgspec
from msgspec import Meta

from statefuse.errors import FormatError, SyncError
from statefuse.ops._header import HASH_BYTES, ID_BYTES, SALT_BYTES
from statefuse.ops._limits import MAX_BATCH_BYTES, MAX_BATCH_OPS
from statefuse.ops._op import Op
from statefuse.stores._rows import NEVER

PROTOCOL = 1
MAX_FRAME_BYTES = 2 * MAX_BATCH_BYTES
MAX_ITEMS = 4 * MAX_BATCH_OPS

Count = Annotated[int, Meta(ge=0, le=NEVER)]

ID = struct.Struct(f"{ID_BYTES}s")
RUN = struct.Struct(">QQ")  # positions: after, upto
UNIT = struct.Struct(">IQ")  # ops, bytes
RANGE = struct.Struct(f"{ID_BYTES}s{ID_BYTES}s")  # ids: low, high
PART = struct.Struct(f"{ID_BYTES}s{ID_BYTES}s16s")  # low, high, fingerprint
PLACE = struct.Struct(f">{ID_BYTES}sQ")  # id, position
_CRC = struct.Struct(">I")
_LENGTHS = struct.Struct(">IiIi")  # header, body, batch size, signature; -1 is none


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


AnyMessage = Hello | Cursor | Browse | Offer | Stale | Fetch | Delivery | Split | Parts | Locate | Places


def to_frame(message: Message) -> bytes:
    """Encode a message."""
    frame: bytes = msgpack.packb([PROTOCOL, message.__struct_config__.tag, *msgspec.structs.astuple(message)])
    return frame + _CRC.pack(zlib.crc32(frame))


def from_frame(frame: bytes) -> AnyMessage:
    """Decode a message from a peer."""
    if len(frame) > MAX_FRAME_BYTES:
        raise SyncError("the peer sent a frame larger than 128 MiB")
    unpacker = msgpack.Unpacker(
        max_buffer_size=MAX_FRAME_BYTES, max_array_len=0, max_map_len=0, max_ext_len=0
    )
    try:
        unpacker.feed(content := memoryview(frame)[: -_CRC.size])
        count, version = unpacker.read_array_header(), unpacker.unpack()
        if type(version) is int and version > PROTOCOL:
            raise FormatError(f"the peer speaks sync protocol {version}; upgrade statefuse")
        if version != PROTOCOL or not 1 < count < 32:
            raise ValueError("it is not a statefuse frame")
        if frame[-_CRC.size :] != _CRC.pack(zlib.crc32(content)):
            raise ValueError("it does not match its checksum")
        fields = [unpacker.unpack() for _ in range(count - 1)]
        message: AnyMessage = msgspec.convert(fields, AnyMessage, builtin_types=[bytes])
    except (msgpack.UnpackException, msgspec.ValidationError, ValueError) as error:
        raise SyncError(f"the peer sent a malformed message: {error}") from None
    return message


def pack(layout: struct.Struct, items: Iterable[tuple[Any, ...]]) -> bytes:
    """Pack a list of fixed-size items."""
    return b"".join(layout.pack(*item) for item in items)


def unpack(layout: struct.Struct, data: bytes) -> list[Any]:
    """Unpack a list of fixed-size items from a peer."""
    if len(data) % layout.size or len(data) > MAX_ITEMS * layout.size:
        raise SyncError("the peer sent a list that is cut short or too long")
    return list(layout.iter_unpack(data))


def unpack_ids(data: bytes) -> list[bytes]:
    """Unpack a list of ids from a peer."""
    return list(chain.from_iterable(unpack(ID, data)))


def deliver(ops: Iterable[Op | None]) -> Delivery:
    """Pack ops, with None for one that is not held.

    A header travels without the digest of a body that comes with it. Salts do not compress, so
    they travel apart.
    """
    lengths: list[int] = []
    content: list[bytes] = []
    salts: list[bytes] = []
    for op in ops:
        if op is None:
            lengths += 0, -1, 1, -1
            continue
        if op.body is None:
            content.append(op.header)
            lengths += len(op.header), -1, op.batch_size, -1
        else:
            header, body = op.header[:-HASH_BYTES], op.body[SALT_BYTES:]
            salts.append(op.body[:SALT_BYTES].ljust(SALT_BYTES))
            content += header, body
            lengths += len(header), len(body), op.batch_size, -1
        if op.signature is not None:
            content.append(op.signature)
            lengths[-1] = len(op.signature)
    table = struct.pack(f">{len(lengths)}i", *lengths)
    return Delivery(zlib.compress(table, 1), zlib.compress(b"".join(content), 1), b"".join(salts))


def open_delivery(delivery: Delivery, ids: Sequence[bytes]) -> list[Op]:
    """Unpack the ops delivered for the first of `ids`. One that the peer does not hold has no header."""
    lengths = unpack(_LENGTHS, _inflate(delivery.lengths, len(ids) * _LENGTHS.size))
    content, salts = _inflate(delivery.content, MAX_FRAME_BYTES), delivery.salts
    ops = []
    at = salt_at = 0
    for op_id, (header_size, body_size, batch_size, signature_size) in zip(ids, lengths, strict=False):
        header = content[at : (at := at + header_size)]
        body = signature = None
        if body_size >= 0:
            body = salts[salt_at : (salt_at := salt_at + SALT_BYTES)] + content[at : (at := at + body_size)]
            header += sha256(body).digest()[:HASH_BYTES]
        if signature_size >= 0:
            signature = content[at : (at := at + signature_size)]
        ops.append(Op(op_id, header, body, batch_size, signature))
    if not ops or at != len(content) or salt_at != len(salts):
        raise SyncError("the peer sent a delivery whose parts do not add up")
    return ops


def _inflate(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        inflated = stream.decompress(data, limit + 1)
    except zlib.error as error:
        raise SyncError(f"the peer sent a damaged delivery: {error}") from None
    if len(inflated) > limit or not stream.eof:
        raise SyncError("the peer sent a delivery that is cut short or inflates past the limit")
    return inflated
