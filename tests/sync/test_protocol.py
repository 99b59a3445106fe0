"""Frames are the documented ones, and a lost, repeated or broken one does no harm."""

import zlib
from contextlib import suppress
from itertools import count

import pytest

from statefuse import DataError, FormatError, Memory, SyncError
from statefuse.sync._sender import respond
from tests.durability.frames import fields_of, frame_of
from tests.ops.forging import forge
from tests.sync.peers import fill, filled, holding, ids, pull_through


def ask(store, *request):
    return fields_of(respond(store, frame_of([1, *request])))


def run(after, upto):
    return after.to_bytes(8, "big") + upto.to_bytes(8, "big")


def rewriting(name, index, change):
    """Change one field of every reply with a name."""

    def tamper(frame):
        fields = fields_of(frame)
        if fields[1] == name:
            fields[index] = change(fields[index])
        return frame_of(fields, frame)

    return tamper


def test_a_pull_is_hello_browse_and_fetch_in_the_documented_frames():
    store = holding(op := forge())
    assert ask(store, "hello") == [1, "cursor", store.log_id, 1, op.id[8:]]

    unit = (1).to_bytes(4, "big") + (len(op.header) + len(op.body)).to_bytes(8, "big")
    offer = ask(store, "browse", 0, bytes(20), run(0, 2**62), None, 10, 1000)
    assert offer == [1, "offer", op.id, unit, 1, op.id[8:], 1]

    _, name, lengths, content, salts = ask(store, "fetch", op.id)
    sizes = len(op.header) - 20, len(op.body) - 16, 1, -1
    assert (name, salts) == ("delivery", op.body[:16])
    assert zlib.decompress(lengths) == b"".join(size.to_bytes(4, "big", signed=True) for size in sizes)
    assert zlib.decompress(content) == op.header[:-20] + op.body[16:]


@pytest.mark.parametrize("position", [1, 2], ids=["another hash", "past the end"])
def test_a_cursor_from_another_log_is_stale(position):
    assert ask(holding(forge()), "browse", position, bytes(20), run(position, 9), None, 9, 9) == [1, "stale"]


@pytest.mark.parametrize(
    "request_fields",
    [
        ["stale"],
        ["unheard of"],
        ["fetch", b"short"],
        ["fetch", [b"a list"]],
        ["browse", 0, bytes(20), b"", None, 9, 9],
        ["browse", 0, bytes(20), run(2, 3) + run(0, 1), None, 9, 9],
        ["browse", -1, bytes(20), run(0, 1), None, 9, 9],
        ["split", bytes(56), 0],
    ],
)
def test_a_sender_refuses_a_request_that_makes_no_sense(request_fields):
    with pytest.raises(SyncError):
        ask(filled(3).store, *request_fields)


BROKEN_REPLIES = {
    "empty": lambda frame: b"",
    "a web page": lambda frame: b"<html>502</html>",
    "cut short": lambda frame: frame[:-1],
    "the wrong message": lambda frame: frame_of([1, "parts", b""], frame),
    "always stale": lambda frame: frame_of([1, "stale"], frame) if b"offer" in frame[:9] else frame,
    "ids cut short": rewriting("offer", 2, lambda op_ids: op_ids[:-1]),
    "units that do not add up": rewriting("offer", 3, lambda units: units[:-12]),
    "no progress": rewriting("offer", 4, lambda _: 0),
    "an empty delivery": rewriting("delivery", 2, lambda _: zlib.compress(b"")),
    "lengths that inflate": rewriting("delivery", 2, lambda _: zlib.compress(bytes(10**6))),
    "content that is not zlib": rewriting("delivery", 3, lambda content: content[::-1]),
    "a salt too many": rewriting("delivery", 4, lambda salts: salts + bytes(16)),
}


@pytest.mark.parametrize("fault", BROKEN_REPLIES)
def test_a_broken_reply_is_an_error_that_leaves_the_next_pull_whole(fault):
    peer, memory = filled(3), Memory()
    with pytest.raises(SyncError):
        pull_through(memory, peer, BROKEN_REPLIES[fault])
    assert (ids(memory), memory.quarantine()) == (set(), [])
    assert memory.sync_from(peer).applied == 3


def test_a_newer_protocol_asks_for_an_upgrade():
    with pytest.raises(FormatError, match="protocol 2; upgrade"):
        pull_through(Memory(), filled(1), rewriting("cursor", 0, lambda _: 2))


def test_whichever_byte_of_a_reply_is_damaged_the_next_pull_brings_everything():
    peer, replies = filled(2), []
    pull_through(Memory(), peer, lambda frame: replies.append(frame) or frame)
    for reply in replies:
        for at in range(len(reply)):
            memory, damaged = Memory(), reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :]
            with suppress(DataError):
                pull_through(memory, peer, lambda frame, swap={reply: damaged}: swap.get(frame, frame))
            assert set(memory.ops()) <= set(peer.ops())
            memory.sync_from(peer)
            assert set(memory.ops()) == set(peer.ops()), f"byte {at} of {reply[:11]}"


@pytest.mark.parametrize("fault", ["lost", "repeated"])
def test_whichever_reply_of_a_reconciliation_is_lost_or_repeated_the_next_pull_brings_everything(fault):
    peer = filled(250)
    known = list(peer.ops())
    del known[100], known[30]

    for faulty in count(1):
        memory, replies = Memory(), []
        memory.commit_batch(known)

        def tamper(frame, replies=replies, faulty=faulty):
            replies.append(frame)
            if len(replies) != faulty + 1:
                return frame
            if fault == "lost":
                raise ConnectionError
            return replies[-2]

        with suppress(ConnectionError, SyncError):
            pull_through(memory, peer, tamper)
        memory.sync_from(peer)
        assert ids(memory) == ids(peer), f"reply {faulty}"
        if len(replies) <= faulty:
            break
    assert faulty == 8


def test_ops_written_on_the_peer_during_a_reconciliation_arrive():
    peer, memory, numbers = filled(250), Memory(), count()
    memory.commit_batch(list(peer.ops())[1:])

    def write_meanwhile(frame):
        fill(peer, 1, f"late{next(numbers)}-")
        return frame

    pull_through(memory, peer, write_meanwhile)
    memory.sync_from(peer)
    assert ids(memory) == ids(peer)
