"""A value worked out from the log up to a position, kept as a checkpoint so that it is worked out once."""

from typing import TypeVar
from zlib import crc32

import msgspec

from statefuse.log._backend import Backend
from statefuse.log._snapshot import digest_at
from statefuse.ops import DECODE_ERRORS, encode

T = TypeVar("T")

_decode = msgspec.msgpack.Decoder(tuple[int, bytes, msgspec.Raw]).decode


def load_derived(store: Backend, slot: str, shape: type[T]) -> tuple[int, T] | None:
    """Return the position and the value, unless it is absent, damaged or of another log."""
    try:
        saved = memoryview(store.checkpoint(slot, head_only=True).get("", b""))
        if saved[:4] != crc32(saved[4:]).to_bytes(4, "big"):
            return None
        position, digest, value = _decode(saved[4:])
        return (
            (position, msgspec.msgpack.decode(value, type=shape))
            if digest == digest_at(store, position)
            else None
        )
    except (TypeError, *DECODE_ERRORS):
        return None


def save_derived(store: Backend, slot: str, position: int, generation: int, value: object) -> None:
    """Save a value, if that can be done without waiting. Put a version in the slot's name."""
    data = encode([position, digest_at(store, position), value])
    store.save_checkpoint(slot, {"": crc32(data).to_bytes(4, "big") + data}, generation, None)
