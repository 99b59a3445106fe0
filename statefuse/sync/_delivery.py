"""Packing ops for the wire and for bundles. No I/O."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import islice
from typing import TypeVar

from statefuse.errors import SyncError, TooLargeError
from statefuse.ops import HASH_BYTES, SALT_BYTES, Op
from statefuse.sync._filtering import joined, names_in
from statefuse.sync._messages import MAX_FRAME_BYTES, UNIT, Delivery, Parcel, Push, pack, unpack, unpack_ids

P = TypeVar("P", bound=Push)

_LENGTHS = struct.Struct(">IiIi")  # header, body, batch size, signature; -1 is none


def push_of(
    kind: type[P],
    units: Sequence[Sequence[Op]],
    bookmark: tuple[bytes, bytes] | None,
    namespaces: Iterable[str] | None = None,
) -> P:
    """Pack units of ops, with a (key, bookmark) and the filter that chose them."""
    key, mark = bookmark or (b"", None)
    return kind(*parcel_of(units), key, mark, joined(namespaces))


def parcel_of(units: Sequence[Sequence[Op]]) -> tuple[bytes, bytes, bytes, bytes, bytes]:
    """Return the fields of a `Parcel`."""
    ops = [op for unit in units for op in unit]
    delivery, sizes = deliver(ops), pack(UNIT, ((len(unit), 0) for unit in units))
    return b"".join(op.id for op in ops), sizes, delivery.lengths, delivery.content, delivery.salts


def filter_of(push: Push) -> list[str] | None:
    """Return the namespaces that a push was limited to."""
    return names_in(push.namespaces)


def open_push(push: Parcel, limit: int = MAX_FRAME_BYTES) -> list[list[Op]]:
    """Unpack the units of a parcel, whose content may inflate to `limit` bytes."""
    ids, counts = unpack_ids(push.ids), [count for count, _ in unpack(UNIT, push.units)]
    ops = open_delivery(Delivery(push.lengths, push.content, push.salts), ids, limit) if ids else []
    if not len(ops) == len(ids) == sum(counts):
        raise SyncError("the peer sent a push whose parts do not add up")
    rest = iter(ops)
    return [list(islice(rest, count)) for count in counts if count]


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


def open_delivery(delivery: Delivery, ids: Sequence[bytes], limit: int = MAX_FRAME_BYTES) -> list[Op]:
    """Unpack the ops delivered for the first of `ids`. One that the peer does not hold has no header."""
    table = _inflate(delivery.lengths, len(ids) * _LENGTHS.size)
    if len(table) % _LENGTHS.size:
        raise SyncError("the peer sent a list that is cut short")
    lengths = _LENGTHS.iter_unpack(table)
    content, salts = _inflate(delivery.content, limit), delivery.salts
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
    if len(inflated) > limit:
        raise TooLargeError("the peer sent a delivery that inflates past the limit")
    if not stream.eof:
        raise SyncError("the peer sent a delivery that is cut short")
    return inflated
