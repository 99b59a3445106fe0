"""`sync`, `clone` and `status` against a real server on loopback."""

import os
import subprocess
import sys

import pytest

from statefuse import Memory

TOKEN = "a-root-token-for-these-tests"


@pytest.fixture
def hub(cli):
    """The process and the URL of a server whose store holds one claim."""
    with Memory.open("hub.db") as memory:
        memory.add_claim("trip", "t1", "seat", "aisle")
    command = [sys.executable, "-m", "statefuse", "serve", "hub.db", "--port", "0"]
    environment = os.environ | {"STATEFUSE_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_a_clone_of_a_server_syncs_with_it_and_shows_its_lag_and_last_error(cli, hub, monkeypatch):
    process, url = hub
    assert cli(f"clone a.db {url} --token {TOKEN}") == f"Cloned 1 op from {url} into a.db.\n"
    monkeypatch.setenv("STATEFUSE_TOKEN", TOKEN)
    cli("add a.db trip t1 meal fish")
    assert cli(f"sync a.db {url} --timeout 30") == f"Received 0 ops from {url} and sent 1.\n"
    assert cli.json("get hub.db trip t1 meal")["values"] == ["fish"]
    cli("add a.db trip t1 drink tea")
    process.kill()
    process.wait()
    assert "is not answering" in cli.fails(1, f"sync a.db {url} --retries 0")
    monkeypatch.setenv("COLUMNS", "300")
    name, _, _, behind, unsent, error = cli("status a.db").splitlines()[-1].split(maxsplit=5)
    assert (name, behind, unsent) == (url, "0", "1") and "is not answering" in error


def test_a_refused_clone_leaves_nothing_behind(cli, hub):
    _, url = hub
    writer = cli("token hub.db issue writer --rights write").strip()
    assert "STATEFUSE_TOKEN" in cli.fails(1, f"clone {url} new/a.db")
    assert "401" in cli.fails(1, f"clone {url} new/a.db --token wrong")
    assert "resume" not in cli.fails(1, f"clone {url} new/a.db --token {writer}")
    assert "--timeout: must be" in cli.fails(2, f"clone {url} new/a.db --timeout 0")
    https = url.replace("http", "https")
    assert "--ca-file: cannot read" in cli.fails(2, f"clone {https} new/a.db --token x --ca-file lost.pem")
    assert not os.path.exists("new")
