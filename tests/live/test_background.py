"""Background sync keeps stores level, through outages, and ends cleanly."""

from threading import Event

import pytest

from statefuse import InMemoryStore, Memory, StoreError, ValidationError
from tests.live.kit import DEADLINE, SEAT, keys, our_threads, until
from tests.sync.peers import fill, filled, ids
from tests.trust.kit import EVERYTHING, Signer, write_trust

NEVER = 1000  # An interval that no test waits out.


class Unplugged(InMemoryStore):
    """Fails with `error` while that is set."""

    error = None

    def head(self):
        if self.error:
            raise self.error
        return super().head()


def peers(memory):
    return {peer.name: peer for peer in memory.status().peers}


def error_of(memory, name):
    return getattr(peers(memory).get(name), "last_error", None)


def test_a_write_on_either_side_crosses_without_waiting_for_the_interval():
    memory, peer = filled(1), filled(1)
    with memory.background_sync({"peer": peer}, interval=NEVER):
        until(lambda: len(ids(peer)) == len(ids(memory)) == 2)
        pushed = memory.add_claim(*SEAT, "aisle")
        until(lambda: pushed in ids(peer))
        pulled = peer.add_claim(*SEAT, "window")
        until(lambda: pulled in ids(memory))
    assert memory.status().digest == peer.status().digest


def test_ops_are_relayed_between_peers_and_subscribers_hear_of_them():
    left, right = Memory(), Memory()
    with Memory() as hub:
        hub.subscribe((changes := []).append)
        hub.background_sync({"left": left, "right": right}, interval=NEVER)
        claim = left.add_claim(*SEAT, "aisle")
        until(lambda: claim in ids(right))
    assert keys(changes) == [SEAT]


def test_two_memories_that_follow_each_other_lose_nothing():
    a, b = Memory(), Memory()
    with a.background_sync({"b": b}, interval=NEVER), b.background_sync({"a": a}, interval=NEVER):
        written = {op_id for index in range(50) for op_id in fill((a, b)[index % 2], 1, f"k{index}")}
    assert ids(a) == ids(b) == written


def test_namespaces_limit_both_directions():
    memory, peer = Memory(), Memory()
    shared = {each.add_claim(*SEAT, "aisle") for each in (memory, peer)}
    for each in memory, peer:
        each.add_claim("private", "s", "p", 1)
    memory.background_sync({"peer": peer}, namespaces=["n"]).close()
    assert ids(memory) & ids(peer) == shared


def test_without_push_the_peer_is_only_read():
    memory, peer = filled(1), filled(2)
    memory.background_sync({"peer": peer}, push=False).close()
    assert (len(ids(memory)), len(ids(peer)), peers(memory)["peer"].unsent) == (3, 2, None)


@pytest.mark.parametrize("error", [StoreError("the disk is away"), RuntimeError("the disk is away")])
def test_an_outage_shows_in_status_spares_other_peers_and_mends_itself(error):
    memory, flaky, steady = Memory(), Memory(store := Unplugged()), Memory()
    with memory.background_sync({"flaky": flaky, "steady": steady}, interval=NEVER):
        until(lambda: len(peers(memory)) == 2)
        store.error = error
        assert "the disk is away" in until(lambda: error_of(memory, "flaky"))
        written = set(fill(memory, 3))
        until(lambda: peers(memory)["steady"].unsent == 0)
        assert (ids(steady), peers(memory)["flaky"].unsent) == (written, 3)

        store.error = None
        until(lambda: error_of(memory, "flaky") is None)
        assert (ids(flaky), peers(memory)["flaky"].unsent) == (written, 0)


@pytest.mark.parametrize("name", ["peer.db", "peer.jsonl"])
def test_a_path_that_is_missing_is_followed_once_it_is_there(tmp_path, name):
    path, memory = tmp_path / name, filled(1)
    with memory.background_sync({"peer": path}, interval=NEVER):
        assert name in until(lambda: error_of(memory, "peer"))
        assert (peers(memory)["peer"].last_synced, path.exists()) == (None, False)
        filled(2).backup(path)
        until(lambda: peers(memory)["peer"].last_synced)
    status = peers(memory)["peer"]
    assert (status.address, status.behind, status.unsent, status.last_error) == (str(path), 0, 0, None)
    with Memory.open(path) as peer:
        assert (ids(peer), len(ids(peer))) == (ids(memory), 3)


def test_a_broken_trust_file_is_an_outage_like_any_other(tmp_path):
    (author := Signer()).add_claim(*SEAT, "aisle")
    memory = Memory(trust=(trust := write_trust(tmp_path / "trust.toml", {})))
    trust.unlink()
    with memory.background_sync({"author": author}, interval=0.05):
        assert "trust.toml" in until(lambda: error_of(memory, "author"))
        write_trust(trust, {author: EVERYTHING})
        until(lambda: ids(memory) == ids(author))


def test_closing_the_memory_syncs_a_last_time_and_keeps_the_status(tmp_path):
    peer, before = Memory(), our_threads()
    with Memory.open(tmp_path / "a.db") as memory:
        memory.background_sync({"peer": peer}, interval=NEVER)
        until(lambda: peers(memory))
        written = set(fill(memory, 3))
    assert (ids(peer), our_threads() - before) == (written, set())
    with Memory.open(tmp_path / "a.db") as memory:
        assert peers(memory)["peer"].unsent == 0
        fill(memory, 2)
        assert peers(memory)["peer"].unsent == 2


def test_closing_just_after_an_outage_still_sends_what_was_written():
    memory, peer = filled(1), Memory(store := Unplugged())
    store.error = StoreError("the disk is away")
    with memory.background_sync({"peer": peer}, interval=NEVER):
        until(lambda: error_of(memory, "peer"))
        store.error = None
    assert ids(peer) == ids(memory)


def test_closing_during_an_outage_leaves_no_thread_and_may_be_repeated(tmp_path):
    memory, before = Memory(), our_threads()
    with memory.background_sync({"gone": tmp_path / "gone.db"}, interval=NEVER) as syncing:
        until(lambda: error_of(memory, "gone"))
    assert our_threads() <= before
    syncing.close()


@pytest.mark.parametrize("woken_by", ["the sync", "another writer"])
def test_a_subscriber_may_close_a_sync_that_still_has_ops_to_pull(woken_by):
    memory, one, two, closed = Memory(), Memory(), Memory(), Event()  # No `with`: it would hang too.
    syncing = memory.background_sync({"one": one, "two": two}, interval=NEVER)

    def stop(change):
        if not closed.is_set():
            two.add_claim(*SEAT, "aisle")
            syncing.close()
            closed.set()

    memory.subscribe(stop)
    fill(one if woken_by == "the sync" else Memory(memory.store), 1)
    assert closed.wait(DEADLINE)
    until(lambda: memory.get(*SEAT).values == ["aisle"])
    memory.close()


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"peers": {}}, "peers"),
        ({"peers": ["a.db"]}, "peers"),
        ({"peers": {"": "a.db"}}, "peers"),
        ({"peers": {"fine": Memory(), "bad": 7}}, "peer"),
        ({"peers": {"a": "a.db"}, "interval": 0}, "interval"),
        ({"peers": {"a": "a.db"}, "namespaces": "n"}, "namespaces"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, field):
    with pytest.raises(ValidationError, match=field):
        Memory().background_sync(**arguments)
