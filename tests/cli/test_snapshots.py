import json
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from threading import Timer

ROWS = "Customer,predicate,object,valid_from\nAcme,plan,{},04/03/2026\nBolt,plan,free,\n"
IMPORT = "import a.db crm.csv --namespace n --snapshot crm --column subject=Customer --day-first"


def test_a_snapshot_is_previewed_applied_and_guarded(cli):
    Path("crm.csv").write_text(ROWS.format("pro"))
    assert cli(f"{IMPORT} --dry-run").startswith("Would import 2 claims")
    assert not Path("a.db").exists()
    cli(IMPORT)
    Path("crm.csv").write_text(ROWS.format("max"))
    assert cli(f"{IMPORT} --dry-run").splitlines()[-1].split() == ["replace", "n/Acme/plan", '"pro"', '"max"']
    assert cli(IMPORT).splitlines()[1] == "0 added, 1 replaced, 0 retracted, 1 unchanged."
    Path("crm.csv").write_text("")
    assert "--force" in cli.fails(1, IMPORT)
    assert cli.json(f"{IMPORT} --force")["retracted"] == 2


def test_a_guess_and_a_changed_file_are_warned_of(cli):
    for value, warning in ("é", "read as cp1252, which is a guess"), ("e", "all its rows are added again"):
        Path("a.csv").write_text(f"subject,predicate,value\ns,p,caf{value}\n", "cp1252")
        code, _, err = cli.run("import a.db a.csv --namespace n")
        assert code == 0 and warning in err


def test_a_query_and_records_in_a_module_are_imported(cli):
    sqlite3.connect("crm.db").close()
    query = "SELECT 's' AS subject, 'p' AS predicate, 1 AS value"
    assert cli.json("import a.db sqlite:///crm.db --namespace n --query", query)["claims"] == 1
    Path("my_records.py").write_text(
        "def records():\n    yield {'subject': 's', 'predicate': 'q', 'value': 2}\n"
    )
    assert cli.json("import a.db my_records:records --format python --namespace n")["claims"] == 1
    assert "cannot read the log" in cli.fails(1, "import a.db nowhere --format git --namespace n")


def test_options_that_do_not_go_together_are_refused(cli):
    for options in (
        "--watch",
        "--force",
        "--day-first --month-first",
        "--column subject",
        "--query x --table t",
    ):
        cli.fails(2, f"import a.db a.csv {options}")


def test_watch_follows_a_folder_until_it_is_stopped(tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "a.md").write_text("City: Porto\n")
    options = "import a.db notes --namespace n --snapshot s --watch --interval 0.05 --json"
    with subprocess.Popen(
        [sys.executable, "-m", "statefuse", *options.split()], cwd=tmp_path, stdout=subprocess.PIPE
    ) as watch:
        watchdog = Timer(60, watch.kill)
        watchdog.start()
        try:
            assert json.loads(watch.stdout.readline())["claims"] == 1
            (tmp_path / "new").write_text("City: Antwerp\n")
            (tmp_path / "new").replace(notes / "a.md")
            assert json.loads(watch.stdout.readline())["replaced"] == 1
            watch.send_signal(signal.SIGTERM)
            assert watch.wait() == 0
        finally:
            watchdog.cancel()
            watch.kill()
