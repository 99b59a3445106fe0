from contextlib import suppress

import msgpack
from hypothesis import given
from hypothesis import strategies as st

from statefuse import Memory, StateFuseError
from tests.durability.garbling import anything, check_usable, edited, edits, integers, texts, write_every_kind
from tests.ops.forging import TIME, forge
from tests.sync.peers import altered, holding, ids
from tests.upkeep.looking import picture

GOOD = list(write_every_kind(Memory()).ops())
WHOLE = [op for op in GOOD if op.body is not None]
HEADER = "format", "kind", "namespace", "replica_id", "time", "batch", "idempotency", "outcome", "links"

header_changes = {
    "kind": st.sampled_from([*sorted({op.kind for op in GOOD}), "later"]),
    "namespace": st.none() | texts,
    "time": integers.filter(lambda time: time >= 0),
    "batch": st.sampled_from([TIME.to_bytes(8, "big") * 2, b"\xff" * 16, b"x"]),
    "outcome": st.sampled_from([None, "select", "merge", "preserve", "abstain", "reopen", "veto"]),
    "idempotency": st.binary(max_size=21),
    "batch_size": st.integers(0, 3),
}


def parts_of(op):
    """Return the content and the header of a good op, as it would be outside its batch."""
    header = dict(zip(HEADER, msgpack.unpackb(op.header), strict=False)) | {"batch": b"", "time": TIME}
    return msgpack.unpackb(op.body[16:]), header | {"salt": bytes(16)}


@st.composite
def ill_formed(draw):
    """An op that is hashed correctly, with something wrong in its header or its body."""
    content, header = parts_of(draw(st.sampled_from(WHOLE)))
    fault = draw(st.sampled_from(["header value", "header type", "body field", "body bytes", "body"]))
    if fault == "header value":
        field = draw(st.sampled_from(list(header_changes)))
        header[field] = draw(header_changes[field])
    elif fault == "header type":
        header[draw(st.sampled_from([name for name in HEADER if name != "time"]))] = draw(anything)
    elif fault == "body field":
        content[draw(st.sampled_from([*content, *"spvckxfulmra"]))] = draw(anything)
    elif fault == "body bytes":
        content = edited(msgpack.packb(content), draw(edits))
    else:
        content = msgpack.packb(draw(anything))
    return forge(content, **header)


@st.composite
def oddly_linked(draw):
    """Valid ops that link to any others in any role, as no replica of ours would."""
    ops = []
    for _ in range(draw(st.integers(1, 4))):
        content, header = parts_of(draw(st.sampled_from(WHOLE)))
        targets = st.sampled_from([op.id for op in GOOD + ops * 4])
        header["links"] = draw(st.lists(st.tuples(st.integers(0, 10), targets), max_size=5))
        if header["kind"] == "resolution":
            header["outcome"] = draw(st.sampled_from(["select", "merge", "preserve", "abstain", "reopen"]))
        ops.append(forge(content, **header))
    return list({op.id: op for op in ops}.values())


def replica():
    memory = Memory()
    memory.commit_batch(GOOD)
    return memory


@given(st.sampled_from(WHOLE), st.sampled_from(["id", "header", "body"]), edits)
def test_an_op_with_changed_bytes_is_refused_and_a_good_copy_still_arrives(op, field, changes):
    damaged = altered(op, **{field: edited(getattr(op, field), changes)})
    memory = Memory()
    with suppress(StateFuseError):
        memory.store.append(damaged)
    assert damaged == op or (ids(memory), memory.quarantine()) == (set(), [])
    if field != "id":
        memory.sync_from(holding(damaged))
    memory.sync_from(holding(*GOOD))
    assert picture(memory) == picture(replica())


@given(ill_formed())
def test_an_ill_formed_op_is_admitted_or_quarantined_and_later_ops_arrive(op):
    memory = replica()
    after = forge(namespace="after")
    memory.sync_from(holding(op, after))
    assert after.op_id in ids(memory)
    assert (op.op_id in ids(memory)) != (op.op_id in {each.op_id for each in memory.quarantine()})
    check_usable(memory)
    assert memory.verify().problems == []


@given(ill_formed())
def test_a_commit_and_a_sync_agree_on_which_ops_are_valid(op):
    committed, synced = replica(), replica()
    with suppress(StateFuseError):
        committed.commit_batch([op])
    synced.sync_from(holding(op))
    assert ids(committed) == ids(synced)


@given(oddly_linked(), st.randoms(use_true_random=False))
def test_any_links_give_the_same_answers_in_any_order_and_survive_upkeep(ops, random):
    memory, other = replica(), Memory()
    memory.commit_batch(ops)
    for op in random.sample(GOOD + ops, len(GOOD + ops)):
        other.sync_from(
            holding(*[each for each in GOOD if each.batch_size > 1 and op.batch_size > 1] or [op])
        )
        other.status()
    assert picture(other) == picture(memory)
    memory.compact()
    assert picture(memory) == picture(other)
    check_usable(memory)
    memory.erase(namespace="n", subject="launch")
    assert memory.verify().problems == other.verify().problems == []
