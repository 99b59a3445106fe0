import csv

import pytest

from statefuse import Memory, review
from statefuse.integrations._keyed import Delete, KeyedMemory


@pytest.fixture
def memory():
    memory = Memory()
    memory.a, memory.b = (
        memory.add_claim("n", "ana", "single", True),
        memory.add_claim("n", "ana", "wed", True),
    )
    return memory


def test_a_worksheet_has_a_row_for_each_key_of_a_dispute_even_with_one_value(memory, tmp_path):
    memory.dispute([memory.a, memory.b])
    review.export_worksheet(memory, sheet := tmp_path / "sheet.csv")
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert [row["predicate"] for row in rows] == ["single", "wed"]

    with sheet.open("w", newline="", encoding="utf-8") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows([rows[0], rows[1] | {"choice": "x"}])
    review.apply_worksheet(memory, sheet)
    assert [memory.get("n", "ana", each).value for each in ("single", "wed")] == [None, True]


def test_why_shows_what_holds_under_an_alias_or_a_dispute_only_while_it_does(memory):
    def roles(claim):
        return [edge.role for edge in review.why(memory, claim).edges]

    memory.alias("n", predicate="single", to="wed")
    other = memory.update_claim("n", "ana", "wed", False)
    assert roles(memory.a) == ["ended under another name by"]
    memory.unalias("n", predicate="single")
    assert roles(memory.a) == []
    memory.dispute([memory.a, other])
    assert roles(memory.a) == ["disputed in"]


def test_an_adapter_marks_a_rival_on_another_key_and_lists_joined_keys_once(memory):
    claims = KeyedMemory(memory, "n", "mark")
    memory.dispute([memory.a, memory.b])
    assert [each.get("key") for each in claims.read("ana", "wed").value["candidates"]] == [
        None,
        ["n", "ana", "single"],
    ]

    memory.alias("n", predicate="single", to="wed")
    memory.alias("n", subject="anna", to="ana")
    assert [held.key for held in claims.scan("anna")] == [("n", "anna", "wed")]
    claims.write([Delete("anna", "wed")])
    assert list(claims.scan()) == []
