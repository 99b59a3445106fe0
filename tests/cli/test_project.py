import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from examples.sqlite_adapter import SQLiteAdapter

ADAPTERS = """
from examples.sqlite_adapter import SQLiteAdapter
from tests.projection.kit import AsyncAppending, failing

def plain():
    return SQLiteAdapter("index.db")

async def down():
    adapter = AsyncAppending()
    adapter.inner.fault = failing("put")
    return adapter

number = 5
"""
PROJECT = "project a.db --namespace trip --adapter indexes:plain"


@pytest.fixture(autouse=True)
def adapters(cli, dispute, tmp_path):
    (tmp_path / "indexes.py").write_text(ADAPTERS)
    yield
    sys.modules.pop("indexes", None)


def test_projecting_searching_verifying_and_rebuilding(cli):
    assert cli(PROJECT) == "1 created, 0 updated, 0 deleted, 0 unchanged.\n"
    assert cli(PROJECT, "--search", "seat").startswith('- "t1" "seat": DISPUTED')
    assert cli.json(PROJECT, "--search", "seat", "--limit", "1")["conflicts"][0]["values"] == [
        "aisle",
        "window",
    ]
    assert cli(PROJECT, "--search", "zebra") == "Nothing was found.\n"
    index = SQLiteAdapter("index.db")
    index.delete("trip", list(index.stored("trip")))
    assert cli.run(PROJECT, "--verify", "--dry-run") == (
        1,
        "1 missing, 0 drifted, 0 orphaned, 0 unchanged.\n",
        "",
    )
    assert cli.json(PROJECT, "--verify")["created"] == 1
    assert cli(PROJECT, "--rebuild", "--references", "r") == "1 created, 0 updated, 1 deleted, 0 unchanged.\n"
    assert Path("r").exists()


def test_a_failure_is_named_and_exits_with_1(cli):
    code, _, err = cli.run("project a.db --namespace trip --adapter indexes:down")
    assert code == 1 and "put of trip/t1/seat: AsyncAppending raised ConnectionError" in err


def test_wrong_usage(cli):
    assert "just one of" in cli.fails(2, PROJECT, "--verify", "--watch")
    assert "takes one" in cli.fails(2, PROJECT, "--namespace", "other")
    assert "goes with --verify" in cli.fails(2, PROJECT, "--dry-run")
    assert "must be an adapter" in cli.fails(2, PROJECT, "--adapter", "indexes:number")
    assert "--adapter: there is no module" in cli.fails(2, PROJECT, "--adapter", "nowhere:x")
    assert "--namespace: must not be empty" in cli.fails(
        2, PROJECT.replace("--namespace trip", ""), "--watch", "--json", "--namespace", ""
    )


def test_watching_follows_until_a_signal(cli):
    command = [sys.executable, "-m", "statefuse", *PROJECT.split(), "--watch", "--json"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        assert json.loads(child.stdout.readline())["created"] == 1
        cli("add a.db trip t1 meal vegan")
        child.send_signal(signal.SIGTERM)
        assert json.loads(child.stdout.read())["unchanged"] == 1
    assert child.returncode == 0
