"""A subscriber hears of each change once, wherever it came from."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event, Thread

import pytest

from statefuse import Change, ClaimKey, Memory, ValidationError
from tests.live.kit import DEADLINE, SEAT, keys, until
from tests.sync.peers import fill, filled, write_batch


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


@pytest.fixture
def changes(memory):
    memory.subscribe((heard := []).append)
    return heard


def test_a_write_is_reported_before_it_returns_and_earlier_ones_are_not(memory):
    fill(memory, 2)
    memory.subscribe((changes := []).append)
    memory.add_claim(*SEAT, "aisle")
    assert changes == [Change(3, [ClaimKey(*SEAT)], [], {})]


def test_a_conflict_is_new_once_and_again_when_it_reopens(memory, changes):
    memory.add_claim(*SEAT, "aisle")
    window = memory.add_claim(*SEAT, "window")
    memory.resolve(memory.conflicts()[0], select=window)
    memory.add_claim(*SEAT, "middle")
    assert keys(changes) == [SEAT] * 4
    statuses = [[each.status for each in change.new_conflicts] for change in changes]
    assert statuses == [[], ["open"], [], ["reopened"]]


@pytest.mark.parametrize(
    "act",
    [
        lambda memory, claim: memory.retract_claim(claim),
        lambda memory, claim: memory.retract_value(*SEAT, "aisle"),
        lambda memory, claim: memory.update_claim(*SEAT, "middle", replaces=[claim]),
        lambda memory, claim: memory.declare_predicate("n", "side", multi_valued=True),
    ],
    ids=["retraction", "value retraction", "update", "rule"],
)
def test_whatever_changes_an_answer_reports_its_key(memory, changes, act):
    claim = memory.add_claim(*SEAT, "aisle")
    memory.add_claim(*SEAT, "window")
    memory.add_claim("n", "seat", "row", 7)
    changes.clear()
    act(memory, claim)
    assert keys(changes) == [SEAT]


def test_an_erasure_is_reported_by_id(memory, changes):
    claim = memory.add_claim(*SEAT, "aisle")
    memory.erase(claim_ids=[claim])
    assert changes[1:] == [Change(2, [], [], {"n": [claim]})]


def test_a_batch_is_one_change_and_what_changes_no_key_is_none(memory, changes):
    memory.add_evidence("chat://1")
    with memory.batch(commit=False):
        memory.add_claim(*SEAT, "aisle")
    with pytest.raises(ZeroDivisionError), memory.batch():
        memory.add_claim(*SEAT, "aisle")
        raise ZeroDivisionError
    write_batch(memory, 2)
    assert (len(changes), keys(changes)) == (1, [("n", "s0", "p"), ("n", "s1", "p")])


@pytest.mark.parametrize("way", ["sync", "bundle", "commit_batch"])
def test_ops_from_a_peer_are_reported_before_the_call_returns(memory, changes, way, tmp_path):
    memory.add_claim(*SEAT, "aisle")
    (peer := Memory()).add_claim(*SEAT, "window")
    peer.create_bundle(tmp_path / "a.bundle")
    {
        "sync": lambda: memory.sync(peer),
        "bundle": lambda: memory.apply_bundle(tmp_path / "a.bundle"),
        "commit_batch": lambda: memory.commit_batch(peer.ops()),
    }[way]()
    assert changes[1:] == [Change(2, [ClaimKey(*SEAT)], memory.conflicts(), {})]


def test_a_push_by_a_peer_is_reported(memory, changes):
    filled(1).sync(memory)
    assert keys(until(lambda: changes)) == [("n", "s0", "p")]


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_a_write_by_another_process_is_reported(tmp_path, name):
    code = f"import sys, statefuse; statefuse.Memory.open(sys.argv[1]).add_claim(*{SEAT}, 'aisle')"
    with Memory.open(tmp_path / name) as memory:
        memory.subscribe((changes := []).append)
        subprocess.run([sys.executable, "-c", code, tmp_path / name], check=True)
        assert keys(until(lambda: changes)) == [SEAT]


def test_writes_from_many_threads_are_each_reported_once_and_in_order(memory, changes):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: fill(memory, 25, name), "abcd"))
    positions = [change.position for change in changes]
    assert len(keys(changes)) == len(set(keys(changes))) == 100
    assert positions == sorted(set(positions))


def test_a_callback_may_write_and_hears_of_that_after_it_returns(memory):
    calls = []

    def settle(change):
        calls.append(("start", change.position))
        for conflict in change.new_conflicts:
            memory.resolve(conflict, value="middle")
        calls.append(("end", change.position))

    memory.add_claim(*SEAT, "aisle")
    memory.subscribe(settle)
    memory.add_claim(*SEAT, "window")
    assert memory.get(*SEAT).value == "middle"
    assert calls == [("start", 2), ("end", 2), ("start", 5), ("end", 5)]


def test_two_callbacks_that_write_at_once_do_not_wait_for_each_other():
    memory, both, written = Memory(), Barrier(2), []  # No `with`: closing would hang too.

    def note(change):
        if ClaimKey(*SEAT) in change.keys:
            both.wait(DEADLINE)
            written.append(memory.add_claim("n", "seat", "seen", True))

    memory.subscribe(note)
    memory.subscribe(note)
    Memory(memory.store).add_claim(*SEAT, "aisle")  # As another process would.
    until(lambda: len(written) == 2)
    memory.close()


def test_a_callback_that_raises_is_logged_and_harms_nothing(memory, caplog):
    memory.subscribe(lambda change: 1 / 0)
    memory.subscribe((changes := []).append)
    fill(memory, 2)
    assert (memory.status().ops, len(changes)) == (2, 2)
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError] * 2


def test_nothing_is_reported_after_closing_which_may_be_repeated(memory):
    with memory.subscribe((changes := []).append) as subscription:
        memory.add_claim(*SEAT, "aisle")
    memory.add_claim(*SEAT, "window")
    subscription.close()
    assert len(changes) == 1


def test_a_callback_may_close_its_own_subscription(memory):
    changes = []
    subscription = memory.subscribe(lambda change: (changes.append(change), subscription.close()))
    fill(memory, 2)
    assert len(changes) == 1


def test_closing_waits_for_a_call_that_is_under_way(memory):
    entered, release, order = Event(), Event(), []

    def slow(change):
        entered.set()
        release.wait(DEADLINE)
        order.append("called")

    subscription = memory.subscribe(slow)
    filled(1).sync(memory)
    assert entered.wait(DEADLINE)
    (closer := Thread(target=lambda: (subscription.close(), order.append("closed")))).start()
    until(subscription._closed.is_set)
    release.set()
    closer.join(DEADLINE)
    assert order == ["called", "closed"]


def test_a_callback_must_be_a_plain_function(memory):
    async def never_awaited(change):
        pass

    for callback in None, never_awaited:
        with pytest.raises(ValidationError, match="callback"):
            memory.subscribe(callback)
