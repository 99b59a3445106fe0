import json
import re
import sys

import pytest

from statefuse import Memory

UNSAFE = "\x1b]0;title\x07\x1b[2J\r\x9b\x7f\u202e\u2066\u2028"
KEY = "n", "[bold]s[/] :smile: \u202e", "p"


def is_safe(text):
    return not set(text) & {*"\x1b\x07\r\x9b\x7f\u202e\u2066\u2028"}


@pytest.fixture
def conflict(cli):
    with Memory.open("a.db", replica_id="[red]a\u202e") as memory:
        source = memory.add_source("[/x]", actor_id=UNSAFE, uri=UNSAFE)
        evidence = memory.add_evidence(UNSAFE, UNSAFE, source_id=source)
        memory.add_claim(*KEY, UNSAFE, evidence_ids=[evidence], context={UNSAFE: UNSAFE})
        memory.add_claim(*KEY, "[/red]")
        memory.resolve(found := memory.conflicts()[0], outcome="abstain", reason=UNSAFE, actor_id=UNSAFE)
    return found.conflict_id


def test_stored_text_is_neither_markup_nor_a_command_to_the_terminal(cli, conflict, monkeypatch):
    monkeypatch.delenv("COLUMNS")
    views = [("get a.db", *KEY), ("history a.db", *KEY), ("conflicts a.db",), ("conflicts a.db", conflict)]
    for view in views:
        printed = cli(*view)
        assert is_safe(printed) and '"[/red]"' in printed and r"\u202e" in printed
    assert r"n/[bold]s[/] :smile: \u202e/p" in cli("conflicts a.db")
    assert r"[red]a\u202e" in cli("status a.db")


def test_json_is_safe_to_show_and_still_exact(cli, conflict):
    printed = cli("get a.db", *KEY, "--json")
    assert is_safe(printed)
    assert json.loads(printed)["values"] == [UNSAFE, "[/red]"]


def test_error_lines_are_escaped(cli, conflict):
    assert is_safe(cli.fails(1, "update a.db", *KEY, "x"))
    assert is_safe(cli.fails(1, "status", f"{UNSAFE}\n.db"))
    assert is_safe(cli.fails(2, "status a.db", f"{UNSAFE}\n"))


@pytest.mark.parametrize("format", ["csv", "json"])
def test_export_is_escaped_on_a_terminal(cli, conflict, monkeypatch, format):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    printed = cli("export a.db --format", format)
    assert is_safe(printed) and "[/red]" in printed


@pytest.mark.parametrize("columns", [60, 80])
def test_tables_fit_the_terminal_and_keep_ids_whole(cli, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    key = "n", "subject" * 20, "p"
    with Memory.open("a.db", replica_id="replica" * 10) as memory:
        first = memory.add_claim(*key, "old")
        ids = [
            memory.update_claim(*key, "x" * 5000, confidence=0.5, context={"c" * 50: "d"}, replaces=[first])
        ]
        ids += [memory.add_claim(*key, f"{number} " * 99) for number in range(6)]
        conflict = memory.conflicts()[0].conflict_id
    for view, shown in (
        (("get a.db", *key), ids),
        (("history a.db", *key), ids),
        (("conflicts a.db",), [conflict]),
    ):
        printed = cli(*view)
        table = next(part for part in printed.split("\n\n") if re.match(r"(Claim|Op|Conflict)  ", part))
        assert max(map(len, table.splitlines())) <= columns
        assert all(f"\n{each[-12:]}  " in table for each in shown)
    assert "and 4 more" in printed
    assert f"{first[-12:]}" in cli("history a.db", *key).split("replaces")[1]
    assert "x" * 5000 in cli("conflicts a.db", conflict)
