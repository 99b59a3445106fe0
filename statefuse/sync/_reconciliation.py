"""Finding what a receiver lacks when it has no cursor to go by, through fingerprints of id ranges."""

from collections.abc import Iterator
from hashlib import sha256

from statefuse._collections import chunks
from statefuse.errors import SyncError
from statefuse.log import Backend
from statefuse.ops import ID_BYTES
from statefuse.sync._channel import Channel
from statefuse.sync._messages import (
    MAX_ITEMS,
    PART,
    PLACE,
    RANGE,
    Locate,
    Parts,
    Places,
    Split,
    pack,
    unpack,
    unpack_ranges,
)
from statefuse.sync._sink import Sink

Range = tuple[bytes, bytes]

_EVERYTHING: Range = bytes(ID_BYTES), b"\xff" * ID_BYTES
_STEPS = (16_384, 1_024, 64, 8)
_RANGES_PER_REQUEST = 256
_PAGE = 16_384


def missing_positions(sink: Sink, channel: Channel) -> list[int]:
    """Return the positions in the peer's log of the ops that `sink` lacks, in order."""
    positions: list[int] = []
    for ranges in _differing(sink, channel, [_EVERYTHING], _STEPS):
        places = dict(unpack(PLACE, channel.ask(Locate(pack(RANGE, ranges)), Places).places))
        positions += (places[op_id] for op_id in places.keys() - sink.held(list(places)))
    return sorted(positions)


def _differing(
    sink: Sink, channel: Channel, ranges: list[Range], steps: tuple[int, ...]
) -> Iterator[list[Range]]:
    """Yield, some at a time, the smallest ranges in which the two logs differ."""
    for some in chunks(ranges, _RANGES_PER_REQUEST):
        if not steps:
            yield some
            continue
        parts = unpack_ranges(PART, channel.ask(Split(pack(RANGE, some), steps[0]), Parts).parts)
        if parts and not (some[0][0] <= parts[0][0] and parts[-1][1] <= some[-1][1]):
            raise SyncError(f"{channel.peer} sent ranges that were not asked for")
        differing = [part[:2] for part, same in zip(parts, sink.matches(parts), strict=True) if not same]
        yield from _differing(sink, channel, differing, steps[1:])


def fingerprint(store: Backend, low: bytes, high: bytes) -> bytes:
    """Return the hash of the ids from `low` up to but not at `high`."""
    hasher = sha256()
    for ids in _pages(store, low, high, _PAGE):
        hasher.update(b"".join(ids))
    return hasher.digest()[:16]


def _pages(store: Backend, low: bytes, high: bytes, size: int) -> Iterator[list[bytes]]:
    while ids := store.ids(low, high, size):
        yield ids
        if len(ids) < size:
            return
        low = _after(ids[-1])


def _after(op_id: bytes) -> bytes:
    return (int.from_bytes(op_id, "big") + 1).to_bytes(ID_BYTES, "big")


def split(store: Backend, request: Split) -> Parts:
    """Answer `Split`. Each part runs from its first id to just past its last."""
    parts = []
    for low, high in unpack_ranges(RANGE, request.ranges):
        for ids in _pages(store, low, high, request.step):
            parts.append((ids[0], _after(ids[-1]), sha256(b"".join(ids)).digest()[:16]))
            _check_size(len(parts))
    return Parts(pack(PART, parts))


def locate(store: Backend, request: Locate) -> Places:
    """Answer `Locate`."""
    ids: list[bytes] = []
    for low, high in unpack_ranges(RANGE, request.ranges):
        ids += store.ids(low, high, MAX_ITEMS + 1)
        _check_size(len(ids))
    return Places(pack(PLACE, store.positions(ids).items()))


def _check_size(count: int) -> None:
    if count > MAX_ITEMS:
        raise SyncError("the peer asked for more ranges than fit in a reply")
