"""Holding an import's checked claims until its last row has been read."""

import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import msgspec

from statefuse.formats._parsing import ParsedClaim
from statefuse.formats._rows import MAX_ROW_SIZE, TOO_LARGE

# So that a digest does not depend on the order of a JSON object's keys.
canonical_bytes = msgspec.msgpack.Encoder(order="sorted").encode

_SIZE = struct.Struct(">I")
_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(tuple[ParsedClaim, str])


class StagedClaim(NamedTuple):
    """A claim, its number among those staged, about how many bytes it takes, and where it was."""

    ordinal: int
    size: int
    claim: ParsedClaim
    pointer: str


class Stage:
    """Claims in a scratch file. What is written is then what was checked, even if the source changes."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self.count = 0
        self._scratch = scratch

    def add(self, claim: ParsedClaim, pointer: str) -> None:
        """Keep a claim, or raise `ValueError` if it is too large."""
        packed = _ENCODER.encode((claim, pointer))
        size = len(packed) + len(pointer.encode()) * (len(claim.citations) - 1)
        if size > MAX_ROW_SIZE:
            raise ValueError(TOO_LARGE)
        self._scratch.write(_SIZE.pack(len(packed)) + packed)
        self.count += 1

    def __iter__(self) -> Iterator[StagedClaim]:
        self._scratch.seek(0)
        for ordinal in range(self.count):
            (size,) = _SIZE.unpack(self._scratch.read(_SIZE.size))
            claim, pointer = _DECODER.decode(self._scratch.read(size))
            size += len(pointer.encode()) * (len(claim.citations) - 1)
            yield StagedClaim(ordinal, size, claim, pointer)
