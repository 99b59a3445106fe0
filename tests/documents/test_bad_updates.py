"""Nothing that a peer sends makes a document unreadable."""

import subprocess
import sys
from random import Random

import msgspec
import pytest
from pycrdt import Array, Doc, Map, Text, write_var_uint

from statefuse import Memory, ValidationError
from tests.documents.test_documents import append, read
from tests.ops.forging import TIME, forge

NUMBER = write_var_uint
START = NUMBER(5) + NUMBER(0)
DEEP_VALUE = b"\1\1" + START + b"\x08\1\1a\1" + b"\x75\1" * 200_000 + b"\x7e\0"
DEEP_TYPES = b"\1" + NUMBER(50_000) + START + b"\7\1\1a\0"
DEEP_TYPES += b"".join(b"\7\0\5" + NUMBER(clock) + b"\0" for clock in range(49_999)) + b"\0"


def forged(update, time=TIME, **body):
    return forge({"n": "plan", "u": update} | body, kind="document_update", time=time)


@pytest.mark.parametrize(
    "op",
    [
        forged(b""),
        forged(b"\xff" * 300),
        forged(b"\1" + NUMBER(2**31) + START),
        forged("not bytes"),
        forged(b"\0\0", n=""),
        forged(b"\0\0", r={"other": "no such type"}),
        forge(b"not even a body", kind="document_update"),
        forge({"n": "plan", "u": b"\0\0"}, kind="document_update", namespace=None),
    ],
)
def test_a_malformed_update_is_held_and_does_nothing(tmp_path, op):
    with Memory.open(tmp_path / "a.jsonl") as memory:
        append(memory, "one ")
        memory.store.append(op)
        append(memory, "two")
        assert read(memory) == {"text": "one two"} and memory.verify().ok and memory.status().ops == 3
        memory.rollback(1)
        assert read(memory) == {"text": "one "}


@pytest.mark.parametrize("update", [DEEP_VALUE, DEEP_TYPES], ids=["values", "types"])
def test_an_update_that_would_overflow_the_stack_is_left_out(tmp_path, update):
    with Memory.open(path := tmp_path / "a.db") as memory:
        append(memory, "safe")
        memory.store.append(forged(update, r={"a": "array"}))
    script = f"import statefuse; print(statefuse.Memory.open({str(path)!r}).diff(0).documents[0].after)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'text': 'safe'}\n"


def test_an_edit_that_nests_too_deeply_is_refused_when_written():
    memory, value = Memory(), []
    for _ in range(200):
        value = [value]
    with pytest.raises(ValidationError, match="128 levels"), memory.document("n", "plan") as doc:
        doc["a"] = Array([value])
    assert memory.status().ops == 0


@pytest.mark.parametrize("seed", range(10))
def test_garbled_updates_leave_replicas_readable_and_alike(seed):
    draw, (one, other), source = Random(seed), (Memory(), Memory()), Doc(client_id=1)
    source["text"], source["map"] = Text("héllo " * 50), Map({"a": Array([1, "x", Map({"k": [0.5]})])})
    ops = []
    for number in range(30):
        update = bytearray(source.get_update())
        update[draw.choice([draw.randrange(12), -draw.randrange(1, 60)])] = draw.randrange(
            draw.choice([12, 256])
        )
        ops.append(forged(bytes(update), TIME + number, r={"text": "text", "map": "map"}))
    for memory in one, other:
        for op in draw.sample(ops, len(ops)):
            memory.store.append(op)
        append(memory, "mine")
    one.sync(other)
    assert read(one) == read(other) and str(read(one)["text"]).count("mine") == 2


def test_a_relay_cannot_drop_an_update_that_a_later_one_follows():
    author, memory = Memory(), Memory()
    append(author, "one ")
    append(author, "two")
    first, second = author.ops()
    for op in second, msgspec.structs.replace(first, body=None):
        memory.store.append(op)
    assert [each.hold for each in memory.quarantine()] == ["missing"]
    memory.sync_from(author)
    assert read(memory) == {"text": "one two"}
