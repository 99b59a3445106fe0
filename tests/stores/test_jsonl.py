"""A JSONL store that is cut, edited, followed, or saved by another program."""

import json
import os
from base64 import b64decode
from codecs import BOM_UTF8
from hashlib import sha256

import pytest

from statefuse import CorruptionError, FormatError, Memory, StoreLockedError

KEY = "n", "office", "city"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.jsonl"


@pytest.fixture
def lines(path):
    """A claim, its retraction, another claim, and a batch of two."""
    with Memory.open(path, replica_id="a") as memory:
        memory.retract_claim(memory.add_claim(*KEY, "Porto"), reason="moved")
        memory.add_claim(*KEY, "Ghent")
        with memory.batch():
            memory.add_claim("n", "office", "floor", 3)
            memory.add_claim("n", "office", "name", "图书馆🚀")
    return path.read_bytes().splitlines(keepends=True)


def count(path):
    with Memory.open(path) as memory:
        return len(list(memory.ops()))


def test_each_commit_is_one_readable_checksummed_line(path, lines):
    with Memory.open(path) as memory:
        memory.add_claim(*KEY, "line\nbreaks\r\x85\u2028\u2029")
        ops = list(memory.ops())

    text = path.read_text("utf-8").splitlines()
    envelopes = list(map(json.loads, text))
    assert [each["commit"] for each in envelopes] == [1, 2, 3, 4, 5]
    for line, envelope in zip(text, envelopes, strict=True):
        assert envelope["sum"] == sha256(line.split(",", 2)[2].encode()).hexdigest()[:32]
    stored = [op for each in envelopes for op in each["ops"]]
    assert [(b64decode(op["header"]), b64decode(op["body"])) for op in stored] == [
        (op.header, op.body) for op in ops
    ]
    assert '"value":"图书馆🚀"' in text[3]


def test_a_cut_at_any_byte_of_the_last_line_keeps_earlier_batches_and_the_next_write(
    path, lines, monkeypatch
):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # A thousand of them would take most of the time.
    *earlier, last = lines
    for length in range(len(last)):
        path.write_bytes(b"".join(earlier) + last[:length])
        survivors = 5 if length == len(last) - 1 else 3
        with Memory.open(path) as memory:
            assert memory.store.head().position == survivors
            memory.add_claim("n", "after", "cut", length)
        with Memory.open(path) as memory:
            assert memory.store.head().position == survivors + 1
            assert (memory.get(*KEY).value, memory.get("n", "after", "cut").value) == ("Ghent", length)


@pytest.mark.parametrize("length", [1, 13, 30, 200])
@pytest.mark.parametrize("padding", [b"", bytes(50)], ids=["cut", "cut and filled with zeros"])
def test_a_cut_in_the_only_line_leaves_an_empty_store(path, lines, length, padding):
    path.write_bytes(lines[0][:length] + padding)
    with Memory.open(path) as memory:
        memory.add_claim(*KEY, "Graz")
    assert count(path) == 1


def test_a_batch_that_was_cut_can_be_retried_whole(path, lines):
    with Memory.open(path) as memory:
        batch = list(memory.ops())[3:]
    path.write_bytes(b"".join(lines)[:-300])
    with Memory.open(path) as memory:
        assert memory.commit_batch(batch) == 2
    assert count(path) == 5


def test_damage_to_any_byte_of_a_retraction_is_an_error_that_names_the_line(path, lines):
    first, retraction, *rest = lines
    for at in range(len(retraction)):
        damaged = retraction[:at] + bytes([retraction[at] ^ 1]) + retraction[at + 1 :]
        path.write_bytes(b"".join([first, damaged, *rest]))
        with pytest.raises(CorruptionError, match=r"a\.jsonl: line 2 .*repair"):
            Memory.open(path)


@pytest.mark.parametrize(("number", "old"), [(1, b"Porto"), (3, b"Ghent"), (4, b"floor")])
@pytest.mark.parametrize("last_newline", [True, False])
def test_an_edited_value_is_an_error_and_the_file_is_left_alone(path, lines, number, old, last_newline):
    edited = b"".join(lines).replace(old, b"Graz")
    path.write_bytes(edited := edited if last_newline else edited.rstrip())
    with pytest.raises(CorruptionError, match=f"line {number} "):
        Memory.open(path)
    assert path.read_bytes() == edited


@pytest.mark.parametrize(
    ("order", "number"),
    [([1, 2, 3], 1), ([0, 2, 3], 2), ([0, 2, 1, 3], 2), ([0, 1, 1, 2, 3], 3), ([0, 1, 2, 3, 0], 5)],
    ids=["first deleted", "retraction deleted", "swapped", "doubled", "first pasted at the end"],
)
def test_a_line_that_was_deleted_or_moved_is_an_error(path, lines, order, number):
    path.write_bytes(b"".join(lines[index] for index in order))
    with pytest.raises(CorruptionError, match=f"line {number} is out of sequence"):
        Memory.open(path)


def test_lines_spliced_from_a_copy_that_went_its_own_way_are_an_error(path, lines):
    path.write_bytes(b"".join(lines[:2]))
    with Memory.open(path) as memory:
        memory.add_claim(*KEY, "Graz")
    path.write_bytes(path.read_bytes() + lines[3])
    with pytest.raises(CorruptionError, match=r"line 4 .*running hash"):
        Memory.open(path)


SAVED_AS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: BOM_UTF8 + data,
    "BOM, CRLF and no last newline": lambda data: BOM_UTF8 + data.replace(b"\n", b"\r\n").rstrip(),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_a_file_as_an_editor_saves_it_can_be_read_and_written(path, lines, style):
    path.write_bytes(SAVED_AS[style](b"".join(lines)))
    with Memory.open(path) as reader, Memory.open(path) as writer:
        assert reader.get(*KEY).value == "Ghent"
        writer.update_claim(*KEY, "Graz")
        assert reader.get(*KEY).value == "Graz"
    assert count(path) == 6


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_a_line_in_a_newer_format_asks_for_an_upgrade(path, lines, ending):
    path.write_bytes(b"".join(lines) + b'{"statefuse":3,"anything":"else"}' + ending)
    with pytest.raises(FormatError, match="line 5 is in JSONL format 3; upgrade"):
        Memory.open(path)


def test_a_second_writer_is_pointed_to_sqlite_and_may_write_once_the_first_closes(path):
    with Memory.open(path) as second:
        with Memory.open(path) as first:
            first.add_claim(*KEY, "Porto")
            with pytest.raises(StoreLockedError, match="SQLite"):
                second.update_claim(*KEY, "Ghent")
            assert second.get(*KEY).value == "Porto"
        second.update_claim(*KEY, "Ghent")
        assert second.get(*KEY).value == "Ghent"


def test_a_reader_leaves_no_file_behind(path, lines):
    path.with_name("a.jsonl.lock").unlink(missing_ok=True)
    with Memory.open(path) as memory:
        memory.status()
    assert list(path.parent.iterdir()) == [path]


def test_a_reader_sees_a_batch_only_once_its_line_is_whole(path, lines):
    data, seen = b"".join(lines), []
    path.write_bytes(b"")
    with Memory.open(path) as reader, path.open("ab", buffering=0) as file:
        for at in range(len(data)):
            file.write(data[at : at + 1])
            seen.append(reader.store.head().position)
        assert reader.get(*KEY).value == "Ghent"
    assert seen == sorted(seen)
    assert set(seen) == {0, 1, 2, 3, 5}


def test_a_reader_follows_a_writer_that_overwrites_a_cut_line(path, lines):
    path.write_bytes(b"".join(lines)[:-20])
    with Memory.open(path) as reader, Memory.open(path) as writer:
        assert reader.get(*KEY).value == "Ghent"
        writer.update_claim(*KEY, "Graz")
        assert reader.get(*KEY).value == "Graz"


@pytest.mark.parametrize("writes", [0, 8], ids=["shorter", "longer"])
def test_a_reader_notices_that_the_file_was_restored(path, lines, writes):
    with Memory.open(path) as reader:
        assert (reader.get(*KEY).value, reader.status().claims) == ("Ghent", 3)
        path.write_bytes(lines[0])
        with Memory.open(path) as writer:
            for index in range(writes):
                writer.add_claim("n", f"s{index}", "p", 1)
        assert (reader.get(*KEY).value, reader.status().claims) == ("Porto", 1 + writes)


def test_a_reader_that_meets_damage_keeps_failing_until_it_is_mended(path, lines):
    with Memory.open(path) as reader:
        assert reader.get(*KEY).value == "Ghent"
        path.write_bytes(b"".join(lines).replace(b"moved", b"?"))
        for _ in range(2):
            with pytest.raises(CorruptionError, match="line 2"):
                reader.get(*KEY)
        path.write_bytes(b"".join(lines))
        assert reader.get(*KEY).value == "Ghent"


@pytest.mark.parametrize("damage", [b"", b"\xff not JSON", b'["default",true,{"":"AAAA"}]\n'])
def test_a_damaged_checkpoint_file_changes_no_answer(path, damage):
    with Memory.open(path) as memory:
        with memory.batch():
            for index in range(120):
                memory.add_claim("n", f"s{index // 2}", "p", index)
        status = memory.status()
    sidecar = path.with_name("a.jsonl.checkpoint")
    assert sidecar.exists()
    sidecar.write_bytes(damage)
    with Memory.open(path) as memory:
        assert (memory.status(), status.conflicts) == (status, 60)
