"""v1_history/ holds stores with a tag, a document, a rollback, and a branch with a branch of its own."""

import shutil
from pathlib import Path

import msgspec
import pytest

from statefuse import FormatError, Memory
from statefuse.stores import Commit

KEY = "n", "office", "city"


@pytest.fixture(params=["store.db", "store.jsonl"])
def memory(request, tmp_path):
    with Memory.open(shutil.copy(Path(__file__).with_name("v1_history") / request.param, tmp_path)) as memory:
        yield memory


def plan(memory, **point):
    with memory.document("n", "plan", **point) as doc:
        return str(doc["text"])


def test_it_opens_whole(memory):
    branch = memory.branch("trial")
    assert [each.get(*KEY).values for each in (memory, branch, branch.branch("inner"))] == [
        ["Porto"],
        ["Oslo"],
        ["Bern"],
    ]
    assert (memory.get(*KEY, as_of="derailed").value, memory.conflicts()) == ("Atlantis", [])
    assert (plan(memory), plan(memory, as_of="derailed"), plan(branch)) == ("Stay.", "Stay. Or not.", "Stay.")
    assert memory.verify().ok and branch.verify().ok and memory.sync_from(branch).applied == 1


@pytest.mark.parametrize(("space", "read"), [("tag", Memory.tags), ("branch", Memory.branches)])
def test_a_newer_record_is_refused(memory, space, read):
    with memory.store.transaction():
        memory.store.write(Commit(notes={(space, b"later"): msgspec.msgpack.encode({"version": 2})}))
    with pytest.raises(FormatError, match="upgrade statefuse"):
        read(memory)
