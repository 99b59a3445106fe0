"""Holding a file's checked claims until the last row has been read."""

import struct
from collections.abc import Iterator
from hashlib import sha256
from typing import IO, NamedTuple

import msgspec

from statefuse.formats._errors import RowError
from statefuse.formats._parsing import ParsedClaim
from statefuse.formats._rows import MAX_ROW_SIZE, TOO_LARGE, Row

_HEAD = struct.Struct(">QQI")
_ENCODER = msgspec.msgpack.Encoder()
# So that the digest does not depend on the order of a JSON object's keys.
_SORTING_ENCODER = msgspec.msgpack.Encoder(order="sorted")
_DECODER = msgspec.msgpack.Decoder(ParsedClaim)


class StagedClaim(NamedTuple):
    """A claim, its number among the file's, where it was, and about how many bytes it takes."""

    ordinal: int
    place: str
    size: int
    claim: ParsedClaim


class Stage:
    """Claims in a scratch file. What is written is then what was checked, even if the file changes."""

    def __init__(self, scratch: IO[bytes], file: str, source: str | None) -> None:
        self.count = 0
        self._scratch = scratch
        self._file = file
        self._hash = sha256(b"" if source is None else _ENCODER.encode(source))

    @property
    def digest(self) -> str:
        """A hash of the default source and the claims in order. The file's name and layout are not in it."""
        return self._hash.hexdigest()

    def add(self, row: Row, claim: ParsedClaim) -> None:
        """Keep a claim."""
        packed = _ENCODER.encode(claim)
        if len(packed) > MAX_ROW_SIZE:
            raise RowError(self._file, row.line, TOO_LARGE)
        self._hash.update(_SORTING_ENCODER.encode(claim))
        self._scratch.write(_HEAD.pack(row.line, row.item or 0, len(packed)) + packed)
        self.count += 1

    def __iter__(self) -> Iterator[StagedClaim]:
        self._scratch.seek(0)
        for ordinal in range(self.count):
            line, item, size = _HEAD.unpack(self._scratch.read(_HEAD.size))
            place = f"{line} (item {item})" if item else str(line)
            yield StagedClaim(ordinal, place, size, _DECODER.decode(self._scratch.read(size)))
