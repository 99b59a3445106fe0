import json
import os
from pathlib import Path

import pytest

from statefuse import Memory

ROWS = "subject,predicate,value,note\ns,zip,01234,x\ns,zip,=1+1,x\ns,city,,x\n"


def test_import_reports_what_it_did_and_adds_nothing_twice(cli):
    Path("rows.csv").write_text(ROWS)
    assert cli("import a.db rows.csv --namespace n --replica loader").splitlines() == [
        "Imported 2 claims from 3 rows.",
        "Skipped 1 empty value.",
        "Ignored 1 column: note.",
    ]
    again = cli.json("import a.db rows.csv --namespace n")
    assert (again["claims"], again["already_imported"]) == (0, 2)
    claims = cli.json("get a.db n s zip")["claims"]
    assert [(each["value"], each["replica_id"]) for each in claims] == [
        ("01234", "loader"),
        ("=1+1", "loader"),
    ]


def test_import_reads_a_wide_table_as_it_is_told(cli):
    Path("wide.dat").write_text("row|site|flight|gate\n1|air|F1|Ж1\n", encoding="koi8-r")
    cli(
        "import a.db wide.dat --namespace n --format csv --encoding koi8-r --delimiter | "
        "--subject-column flight --source-column site --skip-column row"
    )
    (row,) = cli.json("export a.db")
    assert [row[name] for name in ("subject", "predicate", "value", "source")] == ["F1", "gate", "Ж1", "air"]


def test_a_bad_row_is_named_and_leaves_no_store(cli):
    Path("rows.csv").write_text(ROWS + ",zip,1,x\n")
    assert "rows.csv, line 5" in cli.fails(1, "import new/a.db rows.csv --namespace n")
    assert os.listdir() == ["rows.csv"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.json", "out.jsonl"])
def test_an_export_imports_back(cli, dispute, name):
    cli("add a.db other s p x")
    assert cli(f"export a.db {name} --namespace trip") == f"Exported 2 claims to {name}.\n"
    assert cli.json(f"import b.db {name}")["claims"] == 2
    assert cli.json("get b.db trip t1 seat")["values"] == ["aisle", "window"]


def test_export_without_a_file_prints_only_the_data(cli, dispute):
    assert cli("export a.db").splitlines()[1].startswith("trip,t1,seat,aisle,")
    lines = cli("export a.db - --format jsonl").splitlines()
    assert [json.loads(line)["value"] for line in lines] == ["aisle", "window"]


@pytest.mark.parametrize("target", ["a.db", "./sub/../a.db", "a.db-wal", "soft.csv", "hard.csv", "b.jsonl"])
def test_export_refuses_to_overwrite_a_store(cli, dispute, target):
    cli("add b.jsonl n s p x")
    os.mkdir("sub")
    os.symlink("a.db", "soft.csv")
    os.link("a.db", "hard.csv")
    assert "store" in cli.fails(2, f"export a.db {target} --format csv --force")
    for store, ops in ("a.db", 4), ("b.jsonl", 1):
        with Memory.open(store, create=False) as memory:
            assert memory.status().ops == ops


def test_the_same_rows_from_elsewhere_are_imported_under_a_source(cli):
    for name in "north.csv", "south.csv":
        Path(name).write_text("subject,predicate,value\ns,p,1\n")
    cli("import a.db north.csv --namespace n")
    assert "--source NAME" in cli("import a.db south.csv --namespace n")
    assert cli.json("import a.db south.csv --namespace n --source south")["claims"] == 1
    assert [row["source"] for row in cli.json("export a.db")] == [None, "south"]


def test_export_overwrites_a_file_only_by_force(cli, dispute):
    Path("out.csv").write_text("mine")
    assert "--force" in cli.fails(2, "export a.db out.csv")
    assert Path("out.csv").read_text() == "mine"
    cli("export a.db out.csv --force")
    assert "aisle" in Path("out.csv").read_text()


@pytest.mark.parametrize("file", ["-", "out.csv"])
def test_export_warns_of_a_namespace_with_no_claims(cli, dispute, file):
    code, _, err = cli.run(f"export a.db {file} --namespace trips")
    assert code == 0 and "warning: the namespace trips has no active claims" in err
