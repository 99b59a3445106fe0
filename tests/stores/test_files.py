"""Opening files that are not, or no longer, a store of this version."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from statefuse import CorruptionError, FormatError, Memory, StoreError, StoreNotFoundError, ValidationError

suffixes = pytest.mark.parametrize("suffix", [".db", ".jsonl"])
KEY = "n", "office", "city"
FOREIGN = {
    "CSV": b"subject,predicate,value\noffice,city,Porto\n",
    "JSON Lines": b'{"subject":"office","value":"Porto"}\n',
    "one line with no newline": b'{"subject":"office","value":"Porto"}',
    "indented JSON": b'{\n  "subject": "office"\n}\n',
    "binary": bytes(range(256)) * 8,
}


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@suffixes
@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_refused_and_left_alone(tmp_path, suffix, kind):
    (path := tmp_path / f"a{suffix}").write_bytes(FOREIGN[kind])
    with pytest.raises(FormatError, match="not a statefuse store"):
        Memory.open(path)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: FOREIGN[kind]}


def test_another_programs_database_is_refused_and_left_alone(tmp_path):
    run_sql(path := tmp_path / "a.db", "CREATE TABLE songs (title)")
    before = path.read_bytes()
    with pytest.raises(FormatError, match="another program's database"):
        Memory.open(path)
    assert path.read_bytes() == before


def test_a_database_in_a_newer_format_asks_for_an_upgrade(tmp_path):
    run_sql(path := tmp_path / "a.db", "CREATE TABLE statefuse_log AS SELECT 3 AS format")
    with pytest.raises(FormatError, match="format 3; upgrade"):
        Memory.open(path)


def test_a_value_edited_in_the_database_is_an_error_and_not_an_answer(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory:
        body = memory.op(memory.add_claim(*KEY, "Porto")).body
    run_sql(path, f"UPDATE statefuse_ops SET body = x'{body.replace(b'Porto', b'Ghent').hex()}'")
    with Memory.open(path) as memory, pytest.raises(CorruptionError, match="op 1 is damaged"):
        memory.get(*KEY)


def test_a_database_that_was_cut_short_is_an_error(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory:
        memory.add_claim(*KEY, "Porto")
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(CorruptionError, match="damaged"), Memory.open(path) as memory:
        memory.get(*KEY)


@suffixes
def test_a_missing_store_is_created_only_if_that_is_allowed(tmp_path, suffix):
    path = tmp_path / "new folder" / f"é?#{suffix}"
    with pytest.raises(StoreNotFoundError):
        Memory.open(path, create=False)
    assert list(tmp_path.iterdir()) == []
    Memory.open(path).close()
    with Memory.open(path, create=False) as memory:
        assert memory.status().ops == 0


@suffixes
def test_a_folder_is_not_a_store(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").mkdir()
    with pytest.raises(StoreError, match="is a folder"):
        Memory.open(path)


def test_an_unknown_ending_names_the_known_ones(tmp_path):
    with pytest.raises(ValidationError, match=r"\.db .*\.jsonl"):
        Memory.open(tmp_path / "a.json")


def test_sqlalchemy_is_loaded_only_for_a_sql_store(tmp_path):
    code = "import sys, statefuse; statefuse.Memory.open('a.jsonl'); print('sqlalchemy' in sys.modules)"
    child = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert child.stdout == "False\n", child.stderr


def test_awkward_values_keep_their_ids_through_every_store_and_a_second_pass_moves_nothing(tmp_path):
    values = [(1, "two", (3.0,)), "a\0b", "🚀", {"e\u0301": -0.0}]
    first, last = Memory(), Memory()
    for index, value in enumerate(values):
        first.add_claim("n", f"s{index}", "p", value, confidence=1)

    moved = []
    for _ in range(2):
        with Memory.open(tmp_path / "a.db") as sqlite, Memory.open(tmp_path / "b.jsonl") as jsonl:
            ring = [first, sqlite, jsonl, last, first]
            moved.append([ring[at + 1].sync_from(ring[at]).applied for at in range(4)])
            assert all(list(each.ops()) == list(first.ops()) for each in ring)
    assert moved == [[4, 4, 4, 0], [0, 0, 0, 0]]
    assert [op.record.value for op in last.ops()] == [[1, "two", [3.0]], *values[1:]]
