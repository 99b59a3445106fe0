import zlib
from contextlib import suppress
from itertools import count
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statefuse import DataError, Memory
from statefuse.sync._sender import respond
from tests.durability.frames import checksummed, fields_of, frame_of
from tests.durability.garbling import anything, check_usable, edited, edits, integers, write_every_kind
from tests.sync.peers import ids, pull_through
from tests.upkeep.looking import picture

PEER = write_every_kind(Memory())
MOST_REQUESTS = 100
REPLIES = "cursor", "parts", "places", "offer", "stale", "delivery"


@pytest.fixture(autouse=True, scope="module")
def reconcile_even_short_logs():
    with patch("statefuse.sync._receiver._WORTH_RECONCILING", 1):
        yield


def most_of_the_peer():
    (memory := Memory()).sync_from(PEER, max_ops=8)
    (stranger := Memory()).commit_batch(memory.ops())  # With no cursor, it has to reconcile.
    return stranger


@pytest.fixture(scope="module")
def requests():
    """A good request of each type."""
    frames = []
    with patch("statefuse.writes._links.respond", lambda store, f: frames.append(f) or respond(store, f)):
        most_of_the_peer().sync_from(PEER)
    by_type = {fields_of(frame)[1]: frame for frame in frames}
    assert set(by_type) == {"hello", "split", "locate", "browse", "fetch"}
    return list(by_type.values())


def garbled(draw, frame):
    """Change a frame's bytes, or one of its fields so that it still parses."""
    fields = fields_of(frame)
    how = draw(st.sampled_from(["bytes", "type", "value", "value"]))
    if how == "bytes":
        changes = draw(edits)
        return draw(st.sampled_from([checksummed(edited(frame[:-4], changes)), edited(frame, changes)]))
    at = draw(st.sampled_from(range(len(fields))[::-1]))
    if how == "type" or not isinstance(fields[at], bytes):
        fields[at] = draw(anything if how == "type" else integers)
    elif fields[1] == "delivery" and at < 4:
        fields[at] = zlib.compress(edited(zlib.decompress(fields[at]), draw(edits)))
    else:
        value = fields[at]
        fields[at] = draw(st.sampled_from([edited(value, draw(edits)), value * 2, value[::-1], b""]))
    return frame_of(fields, frame)


@given(st.binary(max_size=60) | st.binary(max_size=60).map(checksummed) | anything.map(frame_of))
def test_a_sender_refuses_bytes_that_are_no_request(frame):
    with pytest.raises(DataError):
        respond(PEER.store, frame)


@given(data=st.data())
def test_a_sender_answers_or_refuses_a_garbled_request_and_changes_nothing(requests, data):
    frame = garbled(data.draw, data.draw(st.sampled_from(requests)))
    before = PEER.store.head()
    with suppress(DataError):
        assert fields_of(respond(PEER.store, frame))[1] in REPLIES
    assert PEER.store.head() == before


@given(st.booleans(), st.integers(0, 7), st.data())
def test_a_garbled_reply_lets_nothing_false_in_and_the_next_pull_brings_everything(reconciling, which, data):
    memory = most_of_the_peer() if reconciling else Memory()
    numbers = count()

    def tamper(frame):
        number = next(numbers)
        assert number < MOST_REQUESTS
        return garbled(data.draw, frame) if number == which % (8 if reconciling else 3) else frame

    with suppress(DataError):
        pull_through(memory, PEER, tamper)
    assert ids(memory) <= ids(PEER)
    assert memory.verify().problems == []

    # A reply that parses may be a lie about what the peer holds, which only another peer can mend.
    (other := Memory()).sync_from(PEER)
    memory.sync_from(other)
    assert picture(memory)[:2] == picture(PEER)[:2]
    assert ids(memory) == ids(PEER)
    check_usable(memory)


@given(st.booleans(), st.data())
def test_a_peer_that_garbles_many_replies_cannot_hold_a_pull_for_ever(reconciling, data):
    memory = most_of_the_peer() if reconciling else Memory()
    numbers = count()

    def tamper(frame):
        assert next(numbers) < MOST_REQUESTS
        return garbled(data.draw, frame) if data.draw(st.booleans()) else frame

    with suppress(DataError):
        pull_through(memory, PEER, tamper)
    check_usable(memory)
