import os
from pathlib import Path

import pytest

from statefuse import Memory

KEY = "ab" * 32


@pytest.mark.parametrize("store", ["a.db", "a.jsonl"])
def test_commands_work_on_an_encrypted_store(cli, monkeypatch, store):
    cli("add plain.db n s q other")
    monkeypatch.setenv("STATEFUSE_STORE_KEY", KEY)
    cli(f"add {store} n s p hidden-value")
    for command in "sync {} plain.db --pull", "verify {}", "doctor {}", "repair {}", "compact {}":
        cli(command.format(store))
    cli(f"backup {store} backup.db")
    cli(f"clone {store} clone.jsonl")
    for each in store, "backup.db", "clone.jsonl":
        assert b"hidden-value" not in Path(each).read_bytes()
        with Memory.open(each, key=bytes.fromhex(KEY)) as memory:
            assert [memory.get("n", "s", name).value for name in "pq"] == ["hidden-value", "other"]


def test_a_missing_or_wrong_passphrase_names_the_variables(cli, monkeypatch):
    monkeypatch.setenv("STATEFUSE_STORE_PASSPHRASE", "right")
    cli("add a.db n s p x")
    assert cli.json("get a.db n s p")["values"] == ["x"]
    monkeypatch.setenv("STATEFUSE_STORE_PASSPHRASE", "wrong")
    assert "STATEFUSE_STORE_PASSPHRASE" in cli.fails(1, "status a.db")
    monkeypatch.delenv("STATEFUSE_STORE_PASSPHRASE")
    assert "STATEFUSE_STORE_PASSPHRASE or STATEFUSE_STORE_KEY" in cli.fails(1, "verify a.db")
    code, out, _ = cli.run("doctor a.db")
    assert code == 1 and "STATEFUSE_STORE_KEY" in out


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"KEY": "abc"}, "STATEFUSE_STORE_KEY: must be 64 hexadecimal digits"),
        ({"PASSPHRASE": ""}, "STATEFUSE_STORE_PASSPHRASE: must not be empty"),
        ({"KEY": KEY, "PASSPHRASE": "x"}, "unset one"),
    ],
)
def test_a_bad_secret_creates_no_store(cli, monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(f"STATEFUSE_STORE_{name}", value)
    assert cause in cli.fails(2, "init a.db")
    assert os.listdir() == []


def test_a_failed_first_write_leaves_no_encrypted_store(cli, monkeypatch):
    monkeypatch.setenv("STATEFUSE_STORE_KEY", KEY)
    cli.fails(2, "add a.db n s p x --confidence 7")
    assert os.listdir() == []
