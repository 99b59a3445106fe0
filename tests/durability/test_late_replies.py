"""A reply that was meant for an earlier request must not be taken for the answer to this one."""

from contextlib import suppress
from unittest.mock import patch

import pytest

from statefuse import Memory, SyncError
from statefuse.sync._sender import respond
from tests.durability.frames import fields_of
from tests.sync.peers import fill, ids, pull_through
from tests.upkeep.looking import traces


def last_reply(name, pull):
    replies = []

    def record(store, frame):
        replies.append(respond(store, frame))
        return replies[-1]

    with patch("statefuse.writes._links.respond", record):
        pull()
    return [frame for frame in replies if fields_of(frame)[1] == name][-1]


def pull_with_late(reply, memory, peer):
    with suppress(SyncError):
        pull_through(
            memory, peer, lambda frame: reply if fields_of(frame)[1] == fields_of(reply)[1] else frame
        )


def test_the_offer_of_a_filtered_pull_does_not_move_the_cursor_of_a_full_one():
    memory, peer = Memory(), Memory()
    fill(peer, 2, namespace="a")
    fill(peer, 2, namespace="b")
    pull_with_late(last_reply("offer", lambda: memory.sync_from(peer, namespaces=["a"])), memory, peer)
    memory.sync_from(peer)
    assert ids(memory) == ids(peer)


@pytest.mark.parametrize("name", ["parts", "places"])
def test_a_reply_from_an_earlier_reconciliation_hides_no_op(name):
    fill(peer := Memory(), 300)
    earlier, memory = Memory(), Memory()
    earlier.commit_batch(list(peer.ops())[1:])
    memory.commit_batch(list(peer.ops())[:-1])
    pull_with_late(last_reply(name, lambda: earlier.sync_from(peer)), memory, peer)
    memory.sync_from(peer)
    assert ids(memory) == ids(peer)


def test_an_old_answer_to_the_very_same_request_hides_no_op():
    fill(peer := Memory(), 300)
    earlier, memory = Memory(), Memory()
    earlier.commit_batch(peer.ops())
    memory.commit_batch(peer.ops())
    parts = last_reply("parts", lambda: earlier.sync_from(peer))
    fill(peer, 1, "new")
    pull_with_late(parts, memory, peer)
    memory.sync_from(peer)
    assert ids(memory) == ids(peer)


def test_a_late_delivery_does_not_put_erased_content_back_in_the_files(tmp_path):
    peer = Memory()
    claim = peer.add_claim("n", "ana", "city", "topsecret-city")
    with Memory.open(path := tmp_path / "a.jsonl") as memory:
        delivery = last_reply("delivery", lambda: memory.sync_from(peer))
        memory.erase(claim_ids=[claim])
        fill(peer, 1)
        pull_with_late(delivery, memory, peer)
        memory.sync_from(peer)
        assert traces(path, "topsecret-city") == []
