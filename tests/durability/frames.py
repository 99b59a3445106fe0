"""Taking a frame apart, and putting one together with a checksum that fits."""

import zlib

import msgpack

NO_TAG = bytes(8)


def fields_of(frame):
    assert frame == checksummed(frame[:-4])
    return msgpack.unpackb(frame[:-12])


def checksummed(content):
    return content + zlib.crc32(content).to_bytes(4, "big")


def frame_of(fields, like=None):
    """Build a frame, with the tag of the one that it stands in for."""
    return checksummed(msgpack.packb(fields) + (like[-12:-4] if like else NO_TAG))
