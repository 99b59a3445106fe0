"""Worksheets: what they show, what a spreadsheet may do to them, and what applying commits."""

import csv
import re

import pytest

from statefuse import FormatError, Memory, UsageError, ValidationError
from statefuse.review import apply_worksheet, export_worksheet, sources
from tests.policy.kit import TOKEN
from tests.review.sheets import fill, read, write
from tests.review.votes import Voting


@pytest.fixture
def memory():
    memory = Voting(replica_id="here")
    for subject in "abcde":
        memory.vote(subject, one="red", two="red", three="blue")
    return memory


@pytest.fixture
def sheet(memory, tmp_path):
    export_worksheet(memory, path := tmp_path / "sheet.csv")
    return path


def answers(memory):
    return {s: (memory.get("n", s, "p").status, memory.get("n", s, "p").values) for s in "abcd"}


def fill_each_kind(sheet):
    fill(sheet, "a", "blue", choice="X", reason="vu à l'écran;\nsûr")
    fill(sheet, "b", "red", new_value="grün")
    fill(sheet, "c", "blue", choice="all")
    fill(sheet, "d", "red", choice="Later")


DECIDED = {
    "a": ("resolved", ["blue"]),
    "b": ("resolved", ["grün"]),
    "c": ("multiple", ["red", "blue"]),
    "d": ("conflicted", ["red", "blue"]),
}


def test_agreeing_claims_are_one_row_with_their_sources_evidence_and_suggestion(tmp_path):
    memory = Voting()
    memory.vote("s", **{f"site{n}": "red" for n in range(40)})
    memory.add_claim("n", "s", "p", "blue", evidence_ids=[memory.add_evidence("mail://1", "It is blue.")])
    memory.vote("s", namespace="other", one=1, two=2)
    path = tmp_path / "sheet.csv"
    assert export_worksheet(memory, path, namespace="n") == 1
    red, blue = read(path)
    assert re.fullmatch(r"40 sources: site.*, and 35 more", red["sources"])
    assert re.fullmatch(r"\d+%", red["suggested"]) and "39 more sources agree" in red["notes"]
    assert (blue["value"], blue["suggested"], blue["evidence"]) == ("blue", "", '"It is blue." (mail://1)')


def test_a_side_whose_credential_was_withheld_can_be_chosen(tmp_path):
    (memory := Voting()).vote("s", one=f"key {TOKEN}", two="none")
    export_worksheet(memory, path := tmp_path / "sheet.csv")
    fill(path, "s", "key [credential withheld]", choice="x")
    assert apply_worksheet(memory, path).skipped == []
    assert memory.get("n", "s", "p").value == f"key {TOKEN}"


def test_each_kind_of_choice_is_committed_as_a_persons_review(memory, sheet):
    fill_each_kind(sheet)
    before = memory.status().digest
    assert apply_worksheet(memory, sheet, dry_run=True).applied == 4
    assert memory.status().digest == before
    report = apply_worksheet(memory, sheet, actor_id="ada")
    assert (report.applied, report.skipped, answers(memory)) == (4, [], DECIDED)
    (resolution,) = memory.get("n", "a", "p").conflicts[0].resolutions
    assert (resolution.actor_id, resolution.reason) == ("ada", "vu à l'écran;\nsûr")
    assert [(c.key.subject, c.status) for c in memory.conflicts()] == [("d", "deferred"), ("e", "open")]
    assert [(each.right, each.reviewed) for each in sources(memory) if each.source.name == "three"] == [
        (1, 2)
    ]
    export_worksheet(memory, sheet, overwrite=True, limit=1)
    assert {row["subject"] for row in read(sheet)} == {"e"}


def test_applying_twice_writes_nothing_and_another_choice_is_not_taken_for_the_same(memory, sheet):
    fill_each_kind(sheet)
    apply_worksheet(memory, sheet)
    before = memory.status().digest
    assert [each.reason for each in apply_worksheet(memory, sheet).skipped] == ["it was applied before"] * 4
    fill(sheet, "a", "blue", choice="")
    fill(sheet, "a", "red", choice="x")
    (other,) = (each for each in apply_worksheet(memory, sheet).skipped if "before" not in each.reason)
    assert other.key.subject == "a" and "decided since" in other.reason
    assert memory.status().digest == before


def test_rows_whose_conflict_changed_are_reported_and_the_rest_applied(memory, sheet):
    rows = {subject: fill(sheet, subject, "blue", choice="x") for subject in "abc"}
    memory.vote("a", four="green")
    memory.pick(memory.get("n", "b", "p").claims[0].claim_id)
    report = apply_worksheet(memory, sheet)
    reasons = {each.row: each.reason for each in report.skipped}
    assert "has changed" in reasons[rows["a"]] and "now resolved" in reasons[rows["b"]]
    assert (report.applied, answers(memory)["b"][1], answers(memory)["c"][1]) == (1, ["red"], ["blue"])


@pytest.mark.parametrize(
    ("change", "saving"),
    [
        (list, {"encoding": "utf-8-sig"}),
        (list, {"encoding": "utf-16", "delimiter": "\t"}),
        (list, {"encoding": "cp1252", "delimiter": ";"}),
        (list, {"lineterminator": "\r", "quoting": csv.QUOTE_ALL}),
        (lambda rows: [{"mine": "?"} | dict(reversed(row.items())) for row in rows], {}),
        (lambda rows: sorted(rows, key=lambda row: row["value"]), {}),
        (lambda rows: [row for row in rows if row["choice"] or row["new value"]], {}),
        (lambda rows: [{f" {k.upper()} ": f"\xa0{v} " for k, v in row.items()} for row in rows], {}),
        (lambda rows: [{k: row[k] for k in ("id", "choice", "new value")} for row in rows], {}),
        (lambda rows: [row | {"choice": row["choice"] or "FALSE"} for row in rows] * 2, {}),
    ],
)
def test_a_file_that_was_saved_again_applies_as_the_clean_one(memory, sheet, change, saving):
    fill_each_kind(sheet)
    write(sheet, change(read(sheet)), **saving)
    report = apply_worksheet(memory, sheet)
    assert (report.applied, report.skipped, answers(memory)) == (4, [], DECIDED)


@pytest.mark.parametrize(
    ("red", "blue", "cause"),
    [
        ({"choice": "maybe"}, {}, "'maybe' is not a choice"),
        ({"choice": "x"}, {"choice": "x"}, "more than one value"),
        ({"choice": "2"}, {}, "no 1"),
        ({"choice": "x"}, {"choice": "later"}, "more than one decision"),
        ({"choice": "x", "new_value": "pink"}, {}, "more than one decision"),
        ({"reason": "this one"}, {}, "no choice"),
        ({"choice": "x", "value": "pink"}, {}, "value was changed"),
        ({"choice": "x", "id": "1.2E+31"}, {}, "id is missing or damaged"),
        ({"new_value": "#NAME?"}, {}, "rewritten"),
        ({"new_value": "9,78E+12"}, {}, "rewritten"),
    ],
)
def test_an_unclear_choice_is_reported_with_its_row_in_the_spreadsheet(memory, sheet, red, blue, cause):
    first, last = read(sheet)[0]["subject"], read(sheet)[-1]["subject"]
    fill(sheet, first, "red", choice="x", reason="three\nwhole\nlines")
    row = fill(sheet, last, "red", **red)
    fill(sheet, last, "blue", **blue)
    report = apply_worksheet(memory, sheet)
    assert (report.applied, [each.row for each in report.skipped]) == (1, [row])
    assert cause in report.skipped[0].reason
    assert memory.get("n", last, "p").status == "conflicted"


@pytest.mark.parametrize(
    ("values", "typed", "expected"),
    [
        ([1, 2], "12.5", 12.5),
        ([True, False], "TRUE", True),
        ([1, 2], "“007”", "007"),
        (["1", 2], "007", "007"),
        ([1, 2], "1,5", None),
        ([1, 2], "NaN", None),
        (["2026-04-10", "2026-05-01"], "2026-04-20", "2026-04-20"),
        (["2026-04-10", "2026-05-01"], "4/20/26", None),
        (["2026-04-10", "2026-05-01"], "Apr 20, 2026", None),
        (["2026-04-10", "2026-05-01"], "46132", None),
        (["2026-04-10", "2026-05-01"], '"week 17"', "week 17"),
    ],
)
def test_a_new_value_has_the_type_of_its_rivals_or_is_refused(tmp_path, values, typed, expected):
    memory, path = Voting(), tmp_path / "sheet.csv"
    memory.vote("s", one=values[0], two=values[1])
    export_worksheet(memory, path)
    write(path, [read(path)[0] | {"new value": typed}])
    assert len(apply_worksheet(memory, path).skipped) == (expected is None)
    assert repr(memory.get("n", "s", "p").values) == repr(values if expected is None else [expected])


def test_sides_are_ranked_where_one_pick_would_leave_a_dispute(tmp_path):
    memory, path = Memory(), tmp_path / "sheet.csv"
    for value, context in ("closed", {"region": "eu"}), ("open", None), ("busy", None):
        memory.add_claim("n", "s", "p", value, context=context)
    export_worksheet(memory, path)
    row = fill(path, "s", "closed", choice="1")
    assert read(path)[row - 2]["notes"] == "only region=eu"
    assert [each.row for each in apply_worksheet(memory, path).skipped] == [row]
    fill(path, "s", "open", choice="2")
    assert apply_worksheet(memory, path).applied == 1
    assert [memory.get("n", "s", "p", context={"region": r}).value for r in ("eu", "us")] == [
        "closed",
        "open",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "=1+1",
        "-2+3",
        "\t@SUM(A1)",
        'a;"=1',
        "a\n=1",
        "007",
        "1e5",
        "March 1",
        "TRUE",
        "会议\0",
        "é",
        "",
        "w" * 40_000,
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_no_cell_is_run_or_converted_and_the_claim_itself_is_chosen(tmp_path, text):
    memory, path = Memory(), tmp_path / "sheet.csv"
    evidence = memory.add_evidence(text or "-", text, source_id=memory.add_source("t", actor_id=text))
    memory.add_claim("=n", "007", "1-2", text, evidence_ids=[evidence])
    memory.add_claim("=n", "007", "1-2", -5)
    export_worksheet(memory, path)
    rows = read(path)
    for delimiter in ",;\t":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip()[:1] in tuple("=+-@") or len(cell) > 32_767]
    assert (rows[0]["subject"], rows[0]["predicate"]) == ('"007"', '"1-2"')
    assert rows[0]["value"] not in ("007", "1e5", "March 1", "TRUE", "")
    write(path, [rows[0] | {"choice": "x"}], "cp1252")
    assert apply_worksheet(memory, path).skipped == []
    assert memory.get("=n", "007", "1-2").value == text


def test_a_file_is_replaced_only_when_asked_and_a_store_never(memory, sheet, tmp_path):
    fill(sheet, "a", "red", choice="x")
    filled = sheet.read_bytes()
    with pytest.raises(ValidationError, match="someone's work"):
        export_worksheet(memory, sheet)
    assert sheet.read_bytes() == filled
    Memory.open(tmp_path / "other.db").close()
    with Memory.open(tmp_path / "a.db") as stored:
        for name in "a.db", "a.db-wal", "other.db":
            with pytest.raises(ValidationError, match="store"):
                export_worksheet(stored, tmp_path / name, overwrite=True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "sf2-".join(text.rsplit("sf1-", 1)), "newer format"),
        (lambda text: text.replace("choice", "pick", 1), "no column 'choice'"),
        (lambda text: text.replace("notes", "Choice", 1), "2 columns called 'choice'"),
        (lambda text: text[: text.rindex("source")], "cells"),
    ],
)
def test_a_file_that_cannot_be_read_whole_writes_nothing(memory, sheet, spoil, cause):
    fill_each_kind(sheet)
    sheet.write_text(spoil(sheet.read_text("utf-8")), "utf-8")
    with pytest.raises(FormatError, match=cause):
        apply_worksheet(memory, sheet)
    assert len(memory.conflicts(status="open")) == 5
    with pytest.raises(UsageError, match="check the path"):
        apply_worksheet(memory, sheet.with_name("missing.csv"))


@pytest.mark.parametrize(
    ("rival", "typed", "applied"),
    [("3:10 p.m.", "0.645833333", 0), ("3:10 p.m.", "15:30", 1), ("n/a", "soon", 1)],
)
def test_a_new_value_must_be_readable_by_the_rule_if_a_rival_is(tmp_path, rival, typed, applied):
    memory, path = Voting(), tmp_path / "sheet.csv"
    memory.declare_predicate("n", "p", compare="time")
    memory.vote("s", one="late", two=rival)
    export_worksheet(memory, path)
    fill(path, "s", "late", new_value=typed)
    report = apply_worksheet(memory, path)
    assert report.applied == applied
    assert applied or report.skipped[0].reason.endswith(
        "cannot read '0.645833333'; write it like \"3:10 p.m.\""
    )


def test_a_row_whose_conflict_is_gone_is_reported_with_its_key(tmp_path):
    memory, path = Voting(), tmp_path / "sheet.csv"
    memory.vote("007", one="red", two="blue")
    export_worksheet(memory, path)
    fill(path, '"007"', "red", choice="x")
    memory.vote("007", three="green")
    assert [each.key for each in apply_worksheet(memory, path).skipped] == [("n", "007", "p")]


@pytest.mark.parametrize("name", ["out.xlsx", "out.XLS", "out.ods"])
def test_csv_is_not_written_under_a_workbooks_name(memory, tmp_path, name):
    with pytest.raises(ValidationError, match="a worksheet is CSV"):
        export_worksheet(memory, tmp_path / name)
    assert not (tmp_path / name).exists()
