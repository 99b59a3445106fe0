"""Small inputs that promise a great deal of work or memory."""

import struct
import tracemalloc
import zlib
from contextlib import contextmanager, suppress
from hashlib import sha256
from unittest.mock import patch

import msgpack
import pytest

from statefuse import DataError, Memory, Op, SyncError
from statefuse.sync._messages import MAX_FRAME_BYTES, Fetch, Locate, Split, to_frame
from statefuse.sync._sender import respond
from tests.durability.frames import checksummed, fields_of, frame_of
from tests.durability.garbling import check_usable
from tests.ops.forging import TIME, forge
from tests.sync.peers import filled, holding, holds, pull_through

MB = 2**20
HUGE = {
    "array": b"\xdd\xff\xff\xff\xff",
    "map": b"\xdf\xff\xff\xff\xff",
    "text": b"\xdb\xff\xff\xff\xff",
    "bytes": b"\xc6\xff\xff\xff\xff",
    "extension": b"\xc9\xff\xff\xff\xff\x01",
    "arrays in arrays": b"\xdc\xff\xff" * 400 + bytes(70_000),
    "deep arrays": b"\x91" * 100_000 + b"\x00",
    "deep maps": b"\x81\xa1k" * 100_000 + b"\x00",
}


@contextmanager
def within(limit):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit, f"{peak / MB:.0f} MiB at the peak"


def with_header(header):
    return Op(TIME.to_bytes(8, "big") + sha256(header).digest()[:20], header, None)


def replacing(field, value):
    """Return a tamperer that sets one field of each delivery."""

    def tamper(frame):
        fields = fields_of(frame)
        if fields[1] == "delivery":
            fields[field] = value
        return frame_of(fields, frame)

    return tamper


@pytest.mark.parametrize("shape", HUGE)
def test_a_frame_that_declares_a_huge_field_is_refused_at_both_ends(shape):
    frame, peer = checksummed(b"\x93\x01\xa5fetch" + HUGE[shape] + bytes(8)), filled(1)
    with within(4 * MB):
        with pytest.raises(SyncError):
            respond(peer.store, frame)
        with pytest.raises(SyncError):
            pull_through(Memory(), peer, lambda _: frame)


@pytest.mark.parametrize("shape", HUGE)
@pytest.mark.parametrize("place", ["header", "body", "value", "unknown field"])
def test_an_op_that_declares_a_huge_field_is_quarantined(place, shape):
    op = {
        "header": with_header(b"\x9a\x01" + HUGE[shape] + bytes(8)),
        "body": forge(HUGE[shape]),
        "value": forge(b"\x83\xa1s\xa1s\xa1p\xa1p\xa1v" + HUGE[shape] + bytes(8)),
        "unknown field": forge(b"\x84\xa1s\xa1s\xa1p\xa1p\xa1v\x01\xa1?" + HUGE[shape] + bytes(8)),
    }[place]
    memory, peer = Memory(), holding(op)
    with within(14 * MB):
        memory.sync_from(peer)
    assert holds(memory) == {op.op_id: "invalid"}
    check_usable(memory)


def test_a_header_past_the_size_limit_is_refused_without_being_decoded():
    links = 4 * MB
    start = msgpack.packb([1, "claim", "n", "r", TIME, b"", None, None, [], b""])[:-3]
    op = with_header(start + b"\xdd" + links.to_bytes(4, "big") + b"\x92\x01\xc4\x00" * links + b"\xc4\x00")
    memory = Memory()
    with within(3 * len(op.header)), pytest.raises(ValueError, match="16 MiB"):
        memory.commit_batch([op])


@pytest.fixture(scope="module")
def bomb():
    """A gibibyte of zeros in about a mebibyte."""
    packer = zlib.compressobj(9)
    first, block = (packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 1023


@pytest.mark.parametrize(
    ("field", "limit"), [(2, 8 * MB), (3, 2.2 * MAX_FRAME_BYTES)], ids=["table", "content"]
)
def test_a_compression_bomb_is_stopped_at_the_limit(bomb, field, limit):
    memory, peer = Memory(), filled(3)
    with within(limit), pytest.raises(SyncError, match="inflates past the limit"):
        pull_through(memory, peer, replacing(field, bomb))
    assert memory.sync_from(peer).applied == 3


@pytest.mark.parametrize("lengths", [(2**32 - 1, -1, 1, -1), (1, 2**31 - 1, 1, -1), (1, 1, 1, 2**31 - 1)])
def test_a_delivery_that_declares_huge_ops_is_refused(lengths):
    memory, peer = Memory(), filled(3)
    with within(4 * MB), pytest.raises(SyncError):
        pull_through(memory, peer, replacing(2, zlib.compress(struct.pack(">IiIi", *lengths) * 3)))
    assert memory.sync_from(peer).applied == 3


def test_asking_for_one_large_op_many_times_gets_a_bounded_reply():
    peer = Memory()
    op_id = bytes.fromhex(peer.add_claim("n", "s", "p", "x" * MB))
    with within(2 * MAX_FRAME_BYTES), suppress(SyncError):
        respond(peer.store, to_frame(Fetch(op_id * 10_000)))


@pytest.mark.parametrize("ask", [Locate, lambda ranges: Split(ranges, 65_536)], ids=["locate", "split"])
def test_asking_for_one_range_many_times_does_not_read_the_log_each_time(ask):
    store, everything = filled(10).store, bytes(28) + b"\xff" * 28
    with patch.object(store, "ids", wraps=store.ids) as reads, suppress(SyncError):
        respond(store, to_frame(ask(everything * 1000)))
    assert reads.call_count < 10


@pytest.mark.parametrize("field", ["says", "unknown"])
def test_deep_nesting_in_a_checksummed_line_is_an_error_that_names_the_line(tmp_path, field):
    path = tmp_path / "deep.jsonl"
    rest = b'"log":"00","commit":1,"arrived":0,"digest":"","ops":[{"%s":%s}]}' % (field.encode(), b"[" * MB)
    path.write_bytes(b'{"statefuse":1,"sum":"%s",%s\n' % (sha256(rest).hexdigest()[:32].encode(), rest))
    with within(14 * MB), pytest.raises(DataError, match="line 1 is malformed"):
        Memory.open(path)
