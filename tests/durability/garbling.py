"""Strategies for bad input, and what a replica must still be able to do after meeting it."""

from hypothesis import strategies as st

from statefuse import Memory
from tests.upkeep.looking import picture

KEY = "n", "launch", "date"

_EDGES = [-1, 0, 1, 2, 255, 100_001, 2**31, 2**62, 2**63 - 1, 2**63, 2**64 - 1, -(2**63)]
integers = st.sampled_from(_EDGES) | st.integers(0, 40)
texts = st.sampled_from(["", "n", "launch", "date", "\0", "a\x1fb", "e\u0301", "x" * 801]) | st.text(
    max_size=5
)


def nested(leaves, keys=texts):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


scalars = st.none() | st.booleans() | integers | st.floats() | texts
anything = nested(scalars | st.binary(max_size=30), texts | integers)

# Each is (where, how many bytes to cut, what to put there).
edits = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 1, 1, 2, 30, 10**6]), st.binary(max_size=3)),
    min_size=1,
    max_size=3,
)


def edited(data, changes):
    for where, cut, put in changes:
        at = len(data) * (where * 7919 % 10_000) // 10_000  # Small numbers land all over the data too.
        data = data[:at] + put + data[at + cut :]
    return data


def write_every_kind(memory):
    with memory.batch():
        evidence = memory.add_evidence("chat://1", "in April", source_id=memory.add_source("chat"))
        april = memory.add_claim(*KEY, "April", evidence_ids=[evidence])
        may = memory.add_claim(*KEY, "May", context={"region": "eu"})
    memory.resolve(memory.conflicts()[0], select=[may, april])
    memory.declare_predicate("n", "date", compare="date")
    party = memory.add_claim("n", "party", "date", "June")
    memory.add_derivation("follows", [april], [party])
    memory.retract_value(*KEY, "March")
    memory.retract_claim(memory.add_claim(*KEY, "typo"))
    memory.erase(claim_ids=[memory.add_claim("n", "ana", "phone", "555")])
    return memory


def check_usable(memory):
    """Every read works, and so do later ops, whether written here or elsewhere."""
    for key in picture(memory)[0]:
        memory.get(*key)
        memory.history(*key)
    for op in memory.ops():
        assert op.record is not None or op.body is None or memory.status().unknown_ops

    peer = Memory()
    peer.add_claim("later", "peer", "p", 1)
    memory.add_claim("later", "here", "p", 2)
    memory.sync(peer)
    assert memory.get("later", "peer", "p").value == 1
    assert peer.get("later", "here", "p").value == 2
