import io
import json
import sys
from pathlib import Path

import pytest

from statefuse import Memory, SQLiteStore

ERASE = "erase a.db --reason asked"


@pytest.fixture
def typed(monkeypatch):
    """Make standard input a terminal, on which the given text is typed."""

    def type_in(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)

    return type_in


def seats(cli):
    return cli.json("get a.db trip t1 seat")["values"]


def test_erasing_a_subject_takes_it_out_of_the_files_and_leaves_others(cli, dispute):
    cli("add a.db trip t2 seat middle")
    printed = cli(f"{ERASE} --namespace trip --subject t1")
    assert printed == "Erased 2 claims, 1 evidence record. Peers follow when they sync.\n"
    files = b"".join(path.read_bytes() for path in Path().iterdir())
    assert b"aisle" not in files.lower() and b"middle" in files


def test_claims_are_erased_by_short_id(cli, dispute):
    _, aisle, window = dispute
    cli("add a.db trip t1 seat middle")
    assert cli.json(f"{ERASE} --claim {aisle[-12:]} --claim {window[-8:]}")["claims"] == 2
    assert seats(cli) == ["middle"]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_source_is_erased_by_name_or_short_id(cli, dispute, by_id):
    with Memory.open("a.db") as memory:
        source_id = memory.evidence(dispute[1])[0].source_id
    assert cli.json(f"{ERASE} --source {source_id[-4:]}")["sources"] == 0
    report = cli.json(f"{ERASE} --source", source_id[-12:] if by_id else "chat")
    assert (report["claims"], report["evidence"], report["sources"], seats(cli)) == (1, 1, 1, ["window"])


def test_a_dry_run_counts_without_asking_or_erasing(cli, dispute, typed):
    typed("y\n")
    assert cli(f"{ERASE} --claim {dispute[2]} --dry-run") == "Would erase 1 claim.\n"
    assert seats(cli) == ["aisle", "window"]


def test_when_nothing_matches_it_says_so_and_does_not_ask(cli, dispute, typed):
    assert cli(f"{ERASE} --namespace trap") == "Nothing matched, so nothing was erased.\n"
    typed("")
    assert cli(f"{ERASE} --namespace trap") == "Nothing matched, so nothing was erased.\n"
    assert cli.json("status a.db")["ops"] == 4


def test_on_a_terminal_it_asks_first_and_not_in_the_output(cli, dispute, typed):
    typed("Y\n")
    code, out, err = cli.run(f"{ERASE} --claim {dispute[2]} --json")
    assert (code, json.loads(out)["claims"], seats(cli)) == (0, 1, ["aisle"])
    assert err.startswith("Erase 1 claim, ") and err.endswith("[y/N] ")


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_anything_but_yes_erases_nothing(cli, dispute, typed, answer):
    typed(answer)
    code, out, err = cli.run(f"{ERASE} --namespace trip")
    assert (code, out, seats(cli)) == (1, "", ["aisle", "window"])
    assert "nothing was erased" in err


def test_yes_skips_the_question(cli, dispute, typed):
    typed("n\n")
    cli(f"{ERASE} --namespace trip --yes")
    assert seats(cli) == []


def test_it_fails_for_as_long_as_the_bytes_are_in_the_files(cli, dispute, typed, monkeypatch):
    typed("y\n")
    with monkeypatch.context() as patch:
        patch.setattr(SQLiteStore, "scrub", lambda _: False)
        for outcome in "Erased 2 claims", "Nothing matched":
            code, out, err = cli.run(f"{ERASE} --namespace trip")
            assert code == 1 and out.startswith(outcome) and "still in the store's files" in err
    assert cli.json(f"{ERASE} --namespace trip")["scrubbed"]
