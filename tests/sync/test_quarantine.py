"""Ops that cannot be admitted wait with their reason, and keep nothing else out."""

import msgpack
import pytest

from statefuse import Memory, ValidationError
from tests.ops.forging import CLAIM_BODY, TIME, forge, forge_batch
from tests.sync.peers import FlakyStore, altered, bare, fill, holding, holds, ids, pages, write_batch

INVALID = CLAIM_BODY | {"v": float("nan")}


def damaged(op):
    return altered(op, body=op.body[:-1] + b"!")


def test_one_invalid_op_among_a_thousand_keeps_out_only_its_batch():
    batches = [
        forge_batch(
            [INVALID if (number, index) == (40, 3) else CLAIM_BODY for index in range(10)],
            time=TIME + 10 * number,
        )
        for number in range(100)
    ]
    memory = Memory()
    report = memory.sync_from(holding(*(op for batch in batches for op in batch)))

    culprit = batches[40][3].op_id
    assert (report.applied, report.quarantined, memory.status().quarantined) == (990, 10, 10)
    assert holds(memory) == {op.op_id: "waiting" for op in batches[40]} | {culprit: "invalid"}
    assert all("nan" in each.reason for each in memory.quarantine())
    assert all(culprit in each.reason for each in memory.quarantine() if each.op_id != culprit)


@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_the_quarantine_survives_a_restart_and_is_not_counted_twice(tmp_path, suffix):
    peer = holding(op := forge(INVALID))
    with Memory.open(tmp_path / f"a{suffix}") as memory:
        memory.sync_from(peer)
        listed = memory.quarantine()
    assert [(each.op_id, each.peer) for each in listed] == [(op.op_id, peer.location)]

    with Memory.open(tmp_path / f"a{suffix}") as memory:
        assert memory.sync_from(peer).quarantined == memory.sync_from(holding(op)).quarantined == 0
        assert memory.retry_quarantine() == 0
        assert memory.quarantine() == listed


def test_a_quarantined_op_is_not_relayed_and_does_not_keep_peers_from_being_level():
    a, b = Memory(), Memory()
    a.sync_from(holding(forge(INVALID), forge()))
    fill(b, 2)
    a.sync(b)
    again = a.sync(b)
    assert (again.applied, again.sent, again.has_more) == (0, 0, False)
    assert a.status().digest == b.status().digest
    assert (len(a.quarantine()), b.quarantine()) == (1, [])


BAD_COPIES = {
    "a changed body": damaged,
    "no body": bare,
    "a changed header": lambda op: altered(op, header=b"\xc1" + op.header[1:]),
    "no header": lambda op: altered(op, header=b"", body=None),
    "a batch size of 0": lambda op: altered(op, batch_size=0),
    "an overstated batch size": lambda op: altered(op, batch_size=7),
    "a batch size past the limit": lambda op: altered(op, batch_size=100_001),
    "an endless signature": lambda op: altered(op, signature=bytes(257)),
}


@pytest.mark.parametrize("fault", BAD_COPIES)
def test_a_bad_copy_never_blocks_a_good_one(fault):
    first, second, third = batch = forge_batch([CLAIM_BODY] * 3)
    memory = Memory()
    memory.sync_from(holding(first, BAD_COPIES[fault](second), third))
    assert ids(memory) == set()
    assert holds(memory).keys() == {op.op_id for op in batch}

    assert memory.sync_from(holding(*batch)).applied == 3
    assert (list(memory.ops()), memory.quarantine()) == (batch, [])


@pytest.mark.parametrize("fault", BAD_COPIES)
def test_a_bad_copy_of_a_held_op_changes_nothing(fault):
    batch, memory = forge_batch([CLAIM_BODY] * 2), Memory()
    memory.commit_batch(batch)
    report = memory.sync_from(holding(*map(BAD_COPIES[fault], batch)))
    assert (report.duplicates, report.quarantined, list(memory.ops())) == (2, 0, batch)


STRAYS = {
    "a copy with a damaged id": lambda op: altered(op, id=op.id[:-1] + bytes([op.id[-1] ^ 1])),
    "an invalid op": lambda op: forge(INVALID, batch=msgpack.unpackb(op.header)[5]),
}


@pytest.mark.parametrize("stray", STRAYS)
def test_a_stray_op_that_names_a_batch_does_not_block_the_batch_while_it_waits(stray):
    dead, live = forge_batch([CLAIM_BODY, CLAIM_BODY | {"v": "May"}])
    retraction = forge({}, kind="retraction", links=[[2, dead.id]])
    memory = Memory()
    memory.sync_from(holding(STRAYS[stray](live)))

    list(pages(memory, holding(bare(dead), live, retraction), max_ops=1))
    assert ids(memory) == {dead.op_id, live.op_id, retraction.op_id}


@pytest.mark.parametrize(
    "fault",
    [{"body": None}, {"body": bytes(20)}, {"header": b"\xc1" * 60}, {"batch_size": 0}, {"batch_size": 7}],
    ids=["no body", "changed body", "unreadable header", "batch size of 0", "overstated batch size"],
)
def test_a_bad_copy_is_fetched_again_from_behind_the_cursor_once_the_peer_has_a_good_one(fault):
    peer, memory = Memory(store := FlakyStore()), Memory()
    batch = write_batch(peer, 3)
    later = fill(peer, 1, "later")
    store.faults[bytes.fromhex(batch[1])] = fault
    memory.sync_from(store)
    assert (ids(memory), holds(memory).keys()) == (set(later), set(batch))

    store.faults.clear()
    report = memory.sync_from(store)
    assert (report.applied, report.duplicates) == (3, 0)
    assert (ids(memory), memory.quarantine()) == (ids(peer), [])


def test_part_of_a_batch_stays_out_of_sight_until_the_rest_comes_from_anywhere():
    batch, memory = forge_batch([CLAIM_BODY] * 3), Memory()
    memory.sync_from(holding(*batch[:2]))
    assert ids(memory) == set()
    assert {each.reason for each in memory.quarantine()} == {"only 2 of the 3 ops of its batch are here"}

    assert memory.sync_from(holding(batch[2])).applied == 3
    assert (len(ids(memory)), memory.quarantine()) == (3, [])


def test_an_understated_batch_size_does_not_keep_the_rest_out_here_or_further_on():
    batch, memory, onward = forge_batch([CLAIM_BODY] * 3), Memory(), Memory()
    memory.sync_from(holding(altered(batch[0], batch_size=1)))
    fill(memory, 1)
    assert memory.sync_from(holding(*batch)).applied == 2

    assert onward.sync_from(memory).applied == 4
    assert memory.quarantine() == onward.quarantine() == []


def test_ops_of_a_batch_that_are_appended_one_by_one_show_together():
    batch, memory = forge_batch([CLAIM_BODY] * 3), Memory()
    counts = [(memory.store.append(op), len(ids(memory))) for op in (batch[2], batch[2], batch[0], batch[1])]
    assert counts == [(True, 0), (False, 0), (True, 0), (True, 3)]


def test_committing_part_of_a_batch_is_the_callers_error():
    memory = Memory()
    with pytest.raises(ValidationError, match="only 1 of the 2"):
        memory.commit_batch([forge(), forge_batch([CLAIM_BODY] * 2)[0]])
    assert (ids(memory), memory.quarantine()) == (set(), [])
