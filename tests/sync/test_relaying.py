"""Ops travel on through any replica, in any order, whatever they are and whenever they were written."""

from datetime import datetime, timedelta, timezone

import pytest

from statefuse import Memory
from tests.ops.forging import forge
from tests.sync.peers import fill, holding, ids

KEY = "n", "office", "city"
NOON = datetime(2026, 4, 10, 12, tzinfo=timezone.utc)


def test_a_two_way_sync_levels_both_and_reports_each_direction():
    a, b = Memory(), Memory()
    fill(a, 2, "a")
    fill(b, 3, "b")
    report = a.sync(b)
    assert (report.applied, report.sent, report.duplicates, report.has_more) == (3, 2, 0, False)
    assert a.status().digest == b.status().digest


def test_a_pull_leaves_the_peer_as_it_was(tmp_path):
    with Memory.open(path := tmp_path / "a.jsonl") as peer:
        fill(peer, 2)
        before = path.read_bytes()
        fill(memory := Memory(), 1)
        assert memory.sync_from(path).applied == 2
    assert path.read_bytes() == before


def test_a_sync_with_itself_changes_nothing():
    written = fill(memory := Memory(), 2)
    report = memory.sync(memory)
    assert (report.applied, report.sent, ids(memory)) == (0, 0, set(written))


def test_a_report_lists_only_the_conflicts_that_are_new():
    a, b = Memory(), Memory()
    for memory, value in (a, "Porto"), (b, "Ghent"):
        memory.add_claim(*KEY, value)
    (conflict,) = a.sync_from(b).new_conflicts
    assert sorted(conflict.values) == ["Ghent", "Porto"]
    fill(b, 1)
    assert a.sync_from(b).new_conflicts == []


@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_a_third_version_before_the_second_ends_as_if_in_order(tmp_path, suffix):
    writer = Memory()
    for city in "Porto", "Ghent", "Graz":
        writer.update_claim(*KEY, city)
    first, second, third = writer.ops()

    with Memory.open(tmp_path / f"a{suffix}") as memory:
        memory.sync_from(holding(first, third))
        assert sorted(memory.get(*KEY).values) == ["Graz", "Porto"]
    with Memory.open(tmp_path / f"a{suffix}") as memory:
        assert len(memory.conflicts()) == 1
        memory.sync_from(holding(second))
        assert (memory.get(*KEY).value, memory.status()) == ("Graz", writer.status())
        assert memory.history(*KEY) == [first, second, third]


def test_an_unknown_kind_is_stored_counted_and_relayed_through_every_store(tmp_path):
    claim = forge()
    ops = [
        claim,
        forge(b"\xc1 not MessagePack", kind="later", links=[[1, claim.id], [2, claim.id], [9, claim.id]]),
        forge(b"", kind="newer", namespace=None, signature=b""),
    ]
    peer = holding(*ops)
    for path in tmp_path / "a.db", tmp_path / "b.jsonl":
        with Memory.open(path) as relay:
            relay.sync_from(peer)
        peer = path

    (memory := Memory()).sync_from(peer)
    status = memory.status()
    assert list(memory.ops()) == ops
    assert (status.unknown_ops, status.ops_by_kind) == (2, {"claim": 1, "later": 1, "newer": 1})
    assert memory.get("n", "launch", "date").value == "April"


def test_a_far_future_op_is_accepted_and_does_not_drag_the_clock():
    future, memory = Memory(clock=lambda: NOON.replace(year=2099)), Memory(clock=lambda: NOON)
    future.add_claim(*KEY, "Porto")
    assert memory.sync_from(future).applied == 1

    update = memory.update_claim(*KEY, "Ghent")
    assert memory.op(update).recorded_at == NOON
    future.sync_from(memory)
    assert memory.get(*KEY).value == future.get(*KEY).value == "Ghent"


def test_a_write_is_stamped_after_an_op_from_a_clock_that_is_slightly_ahead():
    ahead, memory = Memory(clock=lambda: NOON + timedelta(seconds=30)), Memory(clock=lambda: NOON)
    theirs = ahead.add_claim(*KEY, "Porto")
    memory.sync_from(ahead)
    assert memory.add_claim(*KEY, "Ghent") > theirs
