"""Taking a frame apart, and putting one together with a checksum that fits."""

import zlib

import msgpack


def fields_of(frame):
    return msgpack.unpackb(frame[:-4])


def checksummed(content):
    return content + zlib.crc32(content).to_bytes(4, "big")


def frame_of(fields):
    return checksummed(msgpack.packb(fields))
