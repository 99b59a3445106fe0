"""Pages are bounded by count and bytes, and never split a batch."""

import os

import pytest

from statefuse import Memory, ValidationError
from tests.sync.peers import fill, filled, ids, pages, write_batch


def test_pages_are_cut_by_count_and_only_the_last_has_no_more():
    reports = list(pages(Memory(), filled(25), max_ops=10))
    assert [(each.applied, each.has_more) for each in reports] == [(10, True), (10, True), (5, False)]


def test_a_page_that_ends_at_the_end_of_the_log_has_no_more():
    assert [each.applied for each in pages(Memory(), filled(20), max_ops=10)] == [10, 10]


def test_pages_of_large_ops_are_cut_by_bytes():
    peer, memory = Memory(), Memory()
    for index in range(200):
        peer.add_claim("n", f"s{index}", "p", os.urandom(25_000).hex())
    reports = list(pages(memory, peer, max_bytes=1_000_000))
    assert [each.applied for each in reports] == [19] * 10 + [10]
    assert max(each.bytes_received for each in reports) < 1_000_000
    assert ids(memory) == ids(peer)


def test_an_op_larger_than_the_page_travels_alone():
    assert [each.applied for each in pages(Memory(), filled(3), max_bytes=1)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [({"max_ops": 5}, [8, 1200, 1]), ({"max_ops": 1}, [4, 4, 1200, 1]), ({"max_bytes": 1}, [4, 4, 1200, 1])],
)
def test_a_batch_is_never_split_also_when_relayed(limits, expected):
    writer, relay = Memory(), Memory()
    for number, size in enumerate([4, 4, 1200, 1]):
        write_batch(writer, size, f"b{number}-")
    assert [each.applied for each in pages(relay, writer, **limits)] == expected
    assert [each.applied for each in pages(Memory(), relay, **limits)] == expected


def test_with_no_limit_everything_comes_and_progress_is_told_after_each_page():
    peer, told = Memory(), []
    for number in range(6):
        write_batch(peer, 1000, f"b{number}-")
    report = Memory().sync_from(peer, progress=lambda *done: told.append(done))
    assert (report.applied, report.has_more) == (6000, False)
    assert told == [(5000, 6000), (6000, 6000)]


def test_ops_written_between_pages_are_not_skipped():
    peer, memory = filled(10), Memory()
    for number, _ in enumerate(pages(memory, peer, max_ops=4)):
        fill(peer, number < 2, f"late{number}-")
    assert (len(ids(memory)), ids(memory)) == (12, ids(peer))


def test_held_ops_cost_only_their_ids_and_the_rest_is_compressed():
    writer, relay, memory = Memory(), Memory(), Memory()
    for index in range(20):
        writer.add_claim("n", f"s{index}", "p", os.urandom(5_000).hex())
    relay.sync_from(writer)
    assert 100_000 < memory.sync_from(writer).bytes_received < 140_000

    report = memory.sync_from(relay)
    assert (report.applied, report.duplicates) == (0, 20)
    assert report.bytes_received < 1_000


@pytest.mark.parametrize("field", ["max_ops", "max_bytes"])
@pytest.mark.parametrize("limit", [0, -1, 1.5, True, "10"])
def test_a_limit_must_be_a_positive_whole_number(field, limit):
    with pytest.raises(ValidationError, match=field):
        Memory().sync_from(Memory(), **{field: limit})
