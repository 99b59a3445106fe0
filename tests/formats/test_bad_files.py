"""A bad file is refused in one line that says where and why, and nothing is written."""

import pickle
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statefuse import FormatError, Memory
from statefuse.formats import RowError, import_file

TABLE = 'subject,predicate,value\na,p,"two\nlines"\n'
OBJECT = '{"subject": "a", "predicate": "p", "value": 1}\n'


def with_cell(column, cell):
    return f"subject;predicate;value;{column}\na;p;1;\na;p;1;{cell}\n"


def with_value(text):
    return OBJECT + OBJECT.replace("1}", text + "}")


TABLES = {
    "no subject": (TABLE + ",p,1\n", 4, "subject: must not be empty"),
    "control character": (TABLE + "a,p\x07,1\n", 4, "predicate: has the control character"),
    "long subject": (TABLE + "a" * 801 + ",p,1\n", 4, "longer than 800 bytes"),
    "short row": (TABLE + "a,p\n", 4, "only 2 of 3 cells"),
    "unquoted comma": (TABLE + "a,p,Paris, France\n", 4, "4 cells where the header has 3"),
    "shifted cells": ("subject,predicate,value,source\na,p,Paris, France,\nb,p,1,x\n", 2, "5 cells"),
    "open quote": (TABLE + 'a,p,"x\nb,p,1\n', 4, "quote is not closed"),
    "quote closed by a later row": (TABLE + 'a,p,"x\nb,p,"y"\n', 4, "quote is not closed"),
    "nul": (TABLE + "a,p,1\0\n", 4, "NUL"),
    "late nul": (TABLE + "\n" * 5000 + "a,p,1\0\n", 5004, "NUL"),
    "missing column": ("Title\nsubject,predicate,val\n", 2, "no column 'value'"),
    "column twice": ("subject,predicate,value,Value\na,p,1,2\n", 2, "both column 3 and column 4"),
    "data above the header": ("a,p,1\n" + TABLE, 1, "header is on line 2"),
    "ambiguous date": (with_cell("valid_from", "01/02/2024"), 3, "'01/02/2024' could have the day or"),
    "impossible date": (with_cell("valid_until", "2024-02-30"), 3, "is not a time"),
    "backward interval": (with_cell("valid_from;valid_until", "2025-01-01;2024-01-01"), 3, "must be later"),
    "confidence of 80": (with_cell("confidence", "80"), 3, "from 0 to 1"),
    "confidence of NaN": (with_cell("confidence", "NaN"), 3, "from 0 to 1"),
    "unknown kind": (with_cell("kind", "rumour"), 3, "not 'rumour'"),
    "context as prose": (with_cell("context", "in Europe"), 3, "skip the column"),
    "damaged escape": (with_cell("source;statefuse_exact", "crm;source"), 3, "out of statefuse_exact"),
}
OBJECTS = {
    "NaN": (with_value("NaN"), 2, "value: has nan"),
    "overflow": (with_value("1e999"), 2, "value: has inf"),
    "huge integer": (with_value("9" * 5000), 2, "beyond 64 bits"),
    "lone surrogate": (with_value(r'"\ud800"'), 2, "surrogate"),
    "key twice": (with_value('1, "value": 2'), 2, "'value' twice"),
    "inner key twice": (with_value('{"a": 1, "a": 2}'), 2, "'a' twice"),
    "deep": (with_value("[" * 65 + "]" * 65), 2, "deeper than 64"),
    "very deep": (with_value("[" * 200_000), 2, "deeper than 64"),
    "cut line": (OBJECT + OBJECT[:16] + "\n" + OBJECT, 2, "not valid JSON"),
    "cut list": (f"[{OBJECT},{OBJECT}", 3, "found the end of the file"),
    "text after the list": (f"[{OBJECT}] oops", 2, "found 'oops'"),
    "not an object": (OBJECT + "[1]", 2, "expected an object"),
    "wrapped list of other things": (
        '{"claims": [{"a": 1}]}',
        1,
        "subject: is missing; the fields are 'claims'",
    ),
    "subject is true": (OBJECT.replace('"a"', "true"), 1, "subject: must be text"),
    "uneven lists": (with_value('1, "source": ["a", "b"], "evidence": ["c"]'), 2, "equally many"),
    "all on one line": (OBJECT.strip() * 2 + "{}", 1, "item 3: subject"),
}
CASES = [
    pytest.param(file, *case, id=name)
    for file, cases in (("bad.csv", TABLES), ("bad.json", OBJECTS))
    for name, case in cases.items()
]


@pytest.mark.parametrize(("file", "content", "line", "cause"), CASES)
def test_a_bad_row_is_named_and_nothing_is_written(load, memory, file, content, line, cause):
    with pytest.raises(RowError) as caught:
        load(content, file)
    message = str(caught.value)
    assert caught.value.line == line
    assert f"{file}, line {line}: " in message
    assert cause in message
    assert "\n" not in message
    assert not list(memory.ops())


@pytest.mark.parametrize(
    ("file", "start", "filler"),
    [
        ("a.csv", TABLE + "a,p,", "x"),
        ("a.csv", TABLE + 'a,p,"', "x" * 999 + "\n"),
        ("a.csv", TABLE + "a,p,", "é"),
        ("a.json", OBJECT * 3 + '{"value": "', "x"),
    ],
    ids=["one line", "open quote", "in bytes", "json"],
)
def test_a_row_past_the_limit_is_refused(load, file, start, filler):
    with pytest.raises(RowError, match="line 4: the row is larger than 16 MB"):
        load(start + filler * (17_000_000 // len(filler.encode())), file)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("a.csv", "", "no header"),
        ("a.json", " \n", "is empty"),
        ("a.xlsx", b"PK\x03\x04\x14\0", "save the sheet as CSV"),
        ("a.csv", b"\x1f\x8b\x08", "unpack it"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "is not text"),
        ("a.csv", (TABLE + "a,p,1").encode("utf-16")[:-1], "is not text"),
        ("a.db", b"SQLite format 3\0", "sync with it"),
        ("a.jsonl", '{"statefuse":1,"sum":', "sync with it"),
    ],
)
def test_another_kind_of_file_is_recognised(load, file, content, cause):
    with pytest.raises(FormatError, match=cause):
        load(content, file)


@pytest.mark.parametrize(("header", "cause"), [("name,,age", "no name"), ("name,age,age", "both column")])
def test_each_column_of_a_wide_table_needs_its_own_name(load, header, cause):
    with pytest.raises(RowError, match=cause):
        load(f"{header}\nAda,1,2\n", subject_column="name")


def test_a_row_error_can_cross_processes():
    assert str(pickle.loads(pickle.dumps(RowError("a.csv", 2, "why")))) == "a.csv, line 2: why"


@settings(derandomize=True)
@given(
    st.sampled_from([TABLE, with_cell("confidence;valid_from;labels", "0,5;2026-01-01;a"), f"[{OBJECT}]"]),
    st.sampled_from(["utf-8", "utf-16"]),
    st.integers(0, 100),
    st.binary(max_size=4) | st.text('",;\n\r\t[]{}\\').map(str.encode),
)
def test_damage_raises_only_format_errors(tmp_path_factory, content, encoding, at, damage):
    path, saved = tmp_path_factory.getbasetemp() / "damaged", content.encode(encoding)
    path.write_bytes(saved[:at] + damage + saved[at + 1 :])
    with suppress(FormatError):
        import_file(Memory(), path, namespace="n")
