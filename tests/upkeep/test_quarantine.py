from unittest.mock import patch

import pytest

from statefuse import Memory, UsageError, ValidationError
from tests.ops.forging import CLAIM_BODY, TIME, forge, forge_batch
from tests.sync.peers import bare, holding, holds, ids, plant

INVALID = CLAIM_BODY | {"c": 2.0}


def test_a_retry_admits_what_an_earlier_version_refused(memory):
    op, invalid = forge(), forge(INVALID)
    with patch("statefuse.ops._codec.MAX_OP_BYTES", 50):
        memory.sync_from(holding(op))
    assert holds(memory) == {op.op_id: "invalid"}
    assert memory.retry_quarantine() == 1
    assert memory.get("n", "launch", "date").value == "April"

    memory.sync_from(holding(invalid))
    assert memory.retry_quarantine() == 0
    assert holds(memory) == {invalid.op_id: "invalid"}


def test_dropping_an_op_drops_its_batch_for_good_and_leaves_the_others(path, memory):
    batch, other = forge_batch([CLAIM_BODY, INVALID]), forge(INVALID, time=TIME + 9)
    memory.sync_from(peer := holding(*batch, other))
    assert memory.drop_quarantine([batch[0].op_id[-8:]]) == 2
    memory.close()
    with Memory.open(path) as reopened:
        reopened.sync_from(peer)
        assert holds(reopened) == {other.op_id: "invalid"}
        assert reopened.drop_quarantine() == 1
        assert (reopened.status().quarantined, reopened.drop_quarantine(), ids(reopened)) == (0, 0, set())


def test_a_dropped_op_that_was_only_missing_is_looked_for_again(memory):
    op = forge()
    memory.sync_from(peer := holding(bare(op)))
    assert memory.drop_quarantine() == 1
    memory.sync_from(plant(peer, forge(time=TIME + 1)))
    assert holds(memory) == {op.op_id: "missing"}


@pytest.mark.parametrize("op_ids", ["abcd", ["ffff" * 14], [TIME.to_bytes(8, "big").hex()], [None]])
def test_a_drop_that_names_no_single_op_drops_nothing(memory, op_ids):
    memory.sync_from(holding(forge(INVALID), forge(INVALID)))
    with pytest.raises(ValidationError, match="op_ids"):
        memory.drop_quarantine(op_ids)
    assert memory.drop_quarantine([]) == 0
    assert len(memory.quarantine()) == 2


@pytest.mark.parametrize("call", ["retry_quarantine", "drop_quarantine", "compact", "erase"])
def test_upkeep_cannot_be_part_of_a_batch(call):
    memory = Memory()
    with memory.batch(), pytest.raises(UsageError, match="batch"):
        getattr(memory, call)()
