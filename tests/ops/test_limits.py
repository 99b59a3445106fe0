"""What a local write would refuse goes to the quarantine when a peer sends it, and stops nothing."""

import subprocess
import sys

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statefuse import Memory, ValidationError
from tests.ops.forging import CLAIM_BODY, TIME, forge, forge_batch
from tests.sync.peers import holding, holds, ids

MIB = 1024 * 1024


def claim(**fields):
    return forge(CLAIM_BODY | fields)


def raw_value(encoded):
    return forge(msgpack.packb(CLAIM_BODY | {"v": None})[:-1] + encoded)


def nested(depth):
    return raw_value(b"\x91" * depth + b"\x01")


def shared(kind, content):
    return forge(content, kind=kind, namespace=None)


REFUSED = {
    "NaN": (claim(v=float("nan")), "value"),
    "infinity in a context": (claim(x={"k": float("inf")}), "context"),
    "bytes in metadata": (claim(m={"k": b"raw"}), "metadata"),
    "an extension type": (claim(v=msgpack.ExtType(5, b"x")), "value"),
    "a timestamp": (claim(v=msgpack.Timestamp(1)), "value"),
    "a number as dict key": (claim(v={1: 2}), "dict key"),
    "a list as dict key": (raw_value(b"\x81\x91\x01\x02"), "dict key"),
    "a dict as dict key": (raw_value(b"\x81\x80\x02"), "claim"),
    "a lone surrogate": (raw_value(b"\xa3\xed\xa0\x80"), "malformed"),
    "65 levels": (nested(65), "64 levels"),
    "100,000 levels": (nested(100_000), "malformed"),
    "confidence above 1": (claim(c=1.5), "malformed"),
    "confidence NaN": (claim(c=float("nan")), "malformed"),
    "an empty subject": (claim(s=""), "subject"),
    "a control character": (claim(p="a\x1fb"), "predicate"),
    "a subject outside NFC": (claim(s="e\u0301"), "NFC"),
    "801 bytes of subject": (claim(s="é" * 400 + "x"), "800 bytes"),
    "an empty interval": (claim(f=5, u=5), "valid_until"),
    "validity past 9999": (claim(u=2**62), "malformed"),
    "no value": (forge({"s": "a", "p": "b"}), "malformed"),
    "bytes after the body": (raw_value(b"\x01\x01"), "malformed"),
    "no namespace": (forge(namespace=None), "namespace"),
    "evidence in a namespace": (forge({"p": "x"}, kind="evidence"), "namespace"),
    "an empty pointer": (shared("evidence", {"p": ""}), "pointer"),
    "an empty label of evidence": (shared("evidence", {"p": "x", "l": [""]}), "labels"),
    "an empty source type": (shared("source", {"t": ""}), "source_type"),
    "an empty rule id": (forge({"r": ""}, kind="derivation"), "rule_id"),
    "half a retracted key": (forge({"s": "launch"}, kind="retraction"), "predicate"),
    "an empty author": (forge(replica_id=""), "replica_id"),
    "an empty kind": (forge(kind=""), "kind"),
    "an outcome on a claim": (forge(outcome="select"), "outcome"),
    "an unknown outcome": (forge({"c": "x"}, kind="resolution", outcome="toss"), "outcome"),
    "a short link": (forge(links=[[1, b"short"]]), "links"),
    "a short idempotency hash": (forge(idempotency=b"short"), "idempotency"),
    "a time past 9999": (forge(time=2**63 - 1), "9999"),
    "a batch from after the op": (forge(batch=(TIME + 1).to_bytes(8, "big") + bytes(8)), "batch"),
    "a mistyped header": (forge(links="none"), "malformed"),
    "a newer format": (forge(format=3), "upgrade"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_invalid_op_is_quarantined_with_its_reason_and_later_ops_arrive(case):
    (op, reason), later, memory = REFUSED[case], claim(v="later"), Memory()
    report = memory.sync_from(holding(op, later))

    assert (report.applied, report.quarantined) == (1, 1)
    (held,) = memory.quarantine()
    assert (held.op_id, held.hold) == (op.op_id, "invalid")
    assert reason in held.reason
    assert memory.get("n", "launch", "date").value == "later"
    with pytest.raises(ValidationError):
        memory.commit_batch([op])


ACCEPTED = {
    "64 levels": nested(64),
    "800 bytes of subject": claim(s="é" * 400),
    "the widest integers": claim(v=[-(2**63), 2**64 - 1]),
    "a whole confidence": claim(c=1),
    "an unknown field": claim(later=[1, 2]),
    "an unknown role": forge(links=[[99, bytes(28)]]),
    "a link to an op that is not here": forge(links=[[1, bytes(28)], [6, b"\1" * 28]]),
    "the first instant": forge(time=0),
    "the last instant": forge(time=253_402_300_799_999_999),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_an_op_at_the_edge_is_accepted_and_readable(case, tmp_path):
    op = ACCEPTED[case]
    with Memory.open(tmp_path / "a.jsonl") as memory:
        assert memory.sync_from(holding(op)).applied == 1
        assert memory.get(*op.record.key).claims == [op.record]


def test_an_op_may_have_16_mib_and_not_a_byte_more():
    sample = claim(v="x" * MIB)
    room = 17 * MIB - len(sample.header) - len(sample.body)
    largest, too_large, memory = claim(v="x" * room), claim(v="x" * (room + 1)), Memory()
    memory.sync_from(holding(too_large, largest))
    assert ids(memory) == {largest.op_id}
    assert [each.reason for each in memory.quarantine()] == ["op: is larger than 16 MiB"]


def test_a_batch_of_more_than_64_mib_stays_out_whole():
    batch, later, memory = forge_batch([CLAIM_BODY | {"v": "x" * 13 * MIB}] * 5), claim(), Memory()
    memory.sync_from(holding(*batch, later))
    assert ids(memory) == {later.op_id}
    assert holds(memory).keys() == {op.op_id for op in batch}


HUGE_LENGTHS = """
import resource
from hashlib import sha256
from statefuse import Memory, Op
from tests.ops.forging import forge
from tests.sync.peers import holding

resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
in_body = forge(b"\\x83\\xa1s\\xa1a\\xa1p\\xa1b\\xa1v\\xdd\\xff\\xff\\xff\\xff")
whole = forge()
header = whole.header[:-23] + b"\\xdd\\xff\\xff\\xff\\xff" + whole.header[-22:]
in_header = Op(whole.id[:8] + sha256(header).digest()[:20], header, whole.body)
report = Memory().sync_from(holding(in_body, in_header, forge()))
print(report.applied, report.quarantined)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_short_op_that_announces_billions_of_items_takes_no_memory_for_them(pytestconfig):
    command = [sys.executable, "-c", HUGE_LENGTHS]
    child = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=60)
    assert child.stdout == "1 2\n", child.stderr


KINDS = ["claim", "retraction", "derivation", "resolution", "predicate_rule", "erasure", "later"]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | st.sampled_from(["", "date", b"x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["k", 1]), inner),
    max_leaves=3,
)
BODIES = {"resolution": {"c": "x"}, "derivation": {"r": "sum"}}


@given(st.data())
def test_no_mix_of_kinds_links_and_fields_makes_a_replica_unreadable(data):
    ops = [claim(v="April"), claim(v="May")]
    for kind in data.draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=5)):
        links = data.draw(st.lists(st.tuples(st.integers(1, 10), st.integers(0, len(ops) - 1)), max_size=4))
        noise = data.draw(st.dictionaries(st.sampled_from("acfkmnrsuvx"), ANYTHING, max_size=1))
        outcomes = ["select", "merge", "preserve", "abstain", "reopen"] if kind == "resolution" else [None]
        ops.append(
            forge(
                BODIES.get(kind, CLAIM_BODY) | noise,
                salt=bytes([len(ops)]) * 16,
                kind=kind,
                outcome=data.draw(st.sampled_from(outcomes)),
                links=[(role, ops[index].id) for role, index in links],
            )
        )
    seen = []
    for order in ops, ops[::-1]:
        (memory := Memory()).sync_from(holding(*order))
        assert ids(memory) | holds(memory).keys() == {op.op_id for op in ops}
        history = [op.record for op in memory.history("n", "launch", "date")]
        seen.append((memory.get("n", "launch", "date"), memory.conflicts(), memory.status(), history))
    assert seen[0] == seen[1]
