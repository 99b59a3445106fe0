import os
from pathlib import Path

import pytest

from statefuse import SigningKey


@pytest.fixture
def key(cli):
    """The public key of statefuse.key, which trust.toml allows as `keygen` suggests."""
    printed = cli("keygen")
    Path("trust.toml").write_text(printed[printed.index("[[keys]]") :])
    public = SigningKey.load("statefuse.key").public_key
    assert public in printed.splitlines()
    return public


def test_keygen_never_overwrites(cli, key):
    assert "name a new file" in cli.fails(1, "keygen")
    assert SigningKey.load("statefuse.key").public_key == key
    assert cli.json("keygen b.key")["public_key"] == SigningKey.load("b.key").public_key


def test_every_command_that_writes_signs(cli, key, monkeypatch):
    monkeypatch.setenv("STATEFUSE_SIGNING_KEY", "statefuse.key")
    Path("rows.csv").write_text("subject,predicate,value\ns,p,2\n")
    cli("add a.db n s p 1 --source chat")
    cli("import a.db rows.csv --namespace n")
    cli("resolve a.db --value 3", cli.json("conflicts a.db")[0]["conflict_id"])
    for command in "update a.db n s p 4", "retract a.db n s p 9", "declare a.db n q --multi-valued":
        cli(command)
    cli(f"undo-signed-by a.db {key} --reason test")
    cli("erase a.db --namespace n --reason asked --yes")
    assert len(cli.json(f"signed-by a.db {key}")) == cli.json("status a.db")["ops"] > 10


def test_a_bad_signing_key_is_named_as_it_was_given_and_stops_only_writes(cli, monkeypatch):
    assert "--signing-key: " in cli.fails(2, "add a.db n s p x --signing-key lost.key")
    assert os.listdir() == []
    cli("init a.db")
    monkeypatch.setenv("STATEFUSE_SIGNING_KEY", "lost.key")
    assert "STATEFUSE_SIGNING_KEY: " in cli.fails(2, "add a.db n s p x")
    cli("get a.db n s p")


def test_a_trust_file_keeps_out_unsigned_ops_until_it_is_off(cli, key):
    cli("add a.db n s signed x --signing-key statefuse.key")
    cli("add a.db n s unsigned x")
    cli("init b.db")
    assert cli("trust b.db") == "No trust file: anyone may write.\n"
    cli("trust b.db trust.toml")
    assert "sent 1.\nThe peer quarantined 1 op;" in cli("sync a.db b.db")
    assert cli.json("trust b.db") == {"file": os.path.abspath("trust.toml"), "admitted": 0, "remaining": 1}
    assert "one or the other" in cli.fails(2, "trust b.db trust.toml --off")
    assert cli.json("trust b.db --off") == {"file": None, "admitted": 1, "remaining": 0}


def test_setting_a_trust_file_admits_what_it_allows(cli, key):
    Path("nobody.toml").write_text("")
    cli("add a.db n s p x --signing-key statefuse.key")
    cli("init b.db")
    cli("trust b.db nobody.toml")
    assert "Quarantined 1 op" in cli("sync b.db a.db --pull")
    assert "missing.toml" in cli.fails(2, "trust b.db missing.toml")
    assert cli("trust b.db trust.toml").endswith("Admitted 1 op from the quarantine.\n")


def test_what_a_key_wrote_is_listed_and_undone(cli, key):
    honest = cli.id("add a.db n s p honest")
    assert cli(f"signed-by a.db {key}") == "That key signed no op in this store.\n"
    forged = cli.id("update a.db n s p forged --signing-key statefuse.key")
    row = cli(f"signed-by a.db {key}").splitlines()[1]
    assert row.startswith(forged[-12:]) and "n/s/p" in row
    undo = f"undo-signed-by a.db {key} --reason stolen"
    assert cli(undo, "--dry-run").splitlines()[:2] == [
        "Would retract 1 claim.",
        f"The key ended 1 claim by others: {honest[-12:]}.",
    ]
    assert cli.json("get a.db n s p")["values"] == ["forged"]
    assert cli(undo).startswith("Retracted 1 claim.")
    assert cli.json("get a.db n s p")["values"] == []
    assert "64 hexadecimal digits" in cli.fails(2, "signed-by a.db statefuse.key")
