"""An op's bytes are the documented ones, and its id proves them."""

from datetime import datetime, timedelta, timezone
from hashlib import sha256

import msgpack
import pytest

from statefuse import CorruptionError, DataError, Memory, OpCollisionError, ValidationError
from statefuse.ops._op import entry_of
from tests.ops.forging import CLAIM_BODY, TIME, forge
from tests.sync.peers import altered, bare, holding

NOON = datetime(2026, 4, 10, 12, tzinfo=timezone.utc)
NOON_MICROS = 1_775_822_400_000_000


def flips(data):
    return (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))


def test_a_write_gives_the_bytes_that_the_format_describes():
    memory = Memory(replica_id="a", clock=lambda: NOON)
    evidence = memory.add_evidence("mail://1")
    claim = memory.add_claim("n", "launch", "date", "April", evidence_ids=[evidence], idempotency_key="k")

    op = memory.op(claim)
    assert op == forge(
        salt=op.body[:16],
        replica_id="a",
        time=NOON_MICROS + 1,
        idempotency=sha256(b"k").digest()[:20],
        links=[[6, bytes.fromhex(evidence)]],
    )


def test_the_header_holds_no_subject_predicate_or_value():
    memory = Memory()
    op = memory.op(memory.add_claim("n", "secret subject", "secret predicate", "secret value"))
    assert b"secret" not in op.header


def test_the_salt_keeps_equal_claims_from_sharing_a_digest():
    ops = []
    for _ in range(2):
        memory = Memory(replica_id="a", clock=lambda: NOON)
        ops.append(memory.op(memory.add_claim("n", "s", "p", "v")))
    assert ops[0].body[16:] == ops[1].body[16:]
    assert ops[0].header[-20:] != ops[1].header[-20:]
    assert ops[0].id != ops[1].id


def test_ids_sort_in_the_order_of_writing_while_the_clock_runs_backwards():
    times = (NOON - timedelta(hours=hours) for hours in range(1000))
    memory = Memory(clock=lambda: next(times))
    written = [memory.add_claim("n", "s", "p", index) for index in range(10)]
    assert written == sorted(set(written))


def test_a_batch_has_one_id_consecutive_times_and_a_size_per_namespace():
    memory = Memory(clock=lambda: NOON)
    with memory.batch():
        memory.add_evidence("mail://1")
        for namespace in "aab":
            memory.add_claim(namespace, "s", "p", 1)

    headers = [msgpack.unpackb(op.header) for op in memory.ops()]
    (batch,) = {header[5] for header in headers}
    assert (len(batch), batch[:8]) == (16, NOON_MICROS.to_bytes(8, "big"))
    assert [header[4] - NOON_MICROS for header in headers] == [0, 1, 2, 3]
    assert [op.batch_size for op in memory.ops()] == [1, 2, 2, 1]


@pytest.mark.parametrize("part", ["id", "header", "body"])
def test_a_change_to_any_byte_is_noticed(part):
    op = forge(links=[[5, bytes(28)]])
    assert entry_of(op).id == op.id
    for changed in flips(getattr(op, part)):
        with pytest.raises(CorruptionError):
            entry_of(altered(op, **{part: changed}))


@pytest.mark.parametrize("part", ["id", "header", "body"])
def test_bytes_cut_off_or_added_are_noticed(part):
    op = forge()
    whole = getattr(op, part)
    for changed in b"", whole[:-1], whole[1:], whole + b"\0":
        with pytest.raises(DataError):
            entry_of(altered(op, **{part: changed}))


def test_id_links_and_signature_outlive_the_body():
    op = bare(forge(links=[[1, bytes(28)]], signature=b"signed"))
    entry = entry_of(op)
    assert (entry.id, entry.header.links, entry.signature) == (op.id, ((1, bytes(28)),), b"signed")
    assert (op.kind, op.namespace, op.replica_id, op.record) == ("claim", "n", "forger", None)


@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_an_op_in_another_encoding_of_the_same_fields_is_kept_byte_for_byte(tmp_path, suffix):
    wide = b"\xde\x00\x03" + msgpack.packb(CLAIM_BODY)[1:]  # A 16-bit map length where 4 bits would do.
    op = forge(wide, signature=b"signed")
    with Memory.open(tmp_path / f"a{suffix}") as memory:
        memory.sync_from(holding(op))

    onward = Memory()
    onward.sync_from(tmp_path / f"a{suffix}")
    assert list(onward.ops()) == [op]
    assert onward.get("n", "launch", "date").value == "April"


def test_a_known_id_with_other_content_commits_nothing():
    memory, op = Memory(), forge()
    assert memory.commit_batch([op]) == 1
    assert memory.commit_batch([op]) == 0
    with pytest.raises(OpCollisionError):
        memory.commit_batch([forge(time=TIME + 1), altered(op, body=op.body[:-1] + b"!")])
    assert list(memory.ops()) == [op]


def test_a_tampered_op_that_is_not_known_is_refused():
    memory, op = Memory(), forge()
    with pytest.raises(ValidationError, match="does not match its digest"):
        memory.store.append(altered(op, body=op.body[:-1] + b"!"))
    assert (list(memory.ops()), memory.quarantine()) == ([], [])


def test_the_digest_is_the_hash_of_the_count_and_the_sum_of_the_ids_hashes():
    ops = [forge(time=TIME + index) for index in range(20)]
    total = sum(int.from_bytes(op.id[8:], "big") for op in ops) % 2**160
    expected = sha256((20).to_bytes(8, "big") + total.to_bytes(20, "big")).hexdigest()
    for order in ops, ops[::-1]:
        (memory := Memory()).commit_batch(order)
        assert memory.status().digest == expected
