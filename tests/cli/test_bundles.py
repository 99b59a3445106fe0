from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def stores(cli):
    cli("add a.db trip t1 seat aisle")
    cli("add a.db home door colour red")
    cli("add b.db trip t1 seat window")


def test_a_bundle_carries_ops_once(cli):
    assert cli("bundle create a.db all.bundle") == "Wrote 2 ops to all.bundle, not encrypted.\n"
    assert cli("bundle apply b.db all.bundle").startswith("Received 2 ops from all.bundle.\n1 new conflict:")
    assert cli("bundle apply b.db all.bundle") == "Received 0 ops from all.bundle, and had 2 already.\n"


def test_a_bundle_holds_only_a_namespace_since_an_earlier_one(cli):
    cli("bundle create a.db first --namespace home")
    cli("add a.db home roof colour grey")
    cli("add a.db trip t2 seat aisle")
    assert cli.json("bundle create a.db second --namespace home --since first")["ops"] == 1
    cli("bundle apply b.db second")
    assert [row["value"] for row in cli.json("export b.db")] == ["grey", "window"]
    assert "--since: was made" in cli.fails(2, "bundle create a.db third --since first")
    assert "only create" in cli.fails(2, "bundle apply b.db first --namespace home")


def test_a_cut_bundle_changes_nothing(cli):
    cli("bundle create a.db cut")
    Path("cut").write_bytes(Path("cut").read_bytes()[:-5])
    cli.fails(1, "bundle apply b.db cut")
    assert cli.json("status b.db")["ops"] == 1


def test_an_encrypted_bundle_needs_its_passphrase(cli, monkeypatch):
    monkeypatch.setenv("STATEFUSE_PASSPHRASE", "right")
    assert cli.json("bundle create a.db sealed")["encrypted"] is True
    assert cli.json("bundle apply b.db sealed")["applied"] == 2
    monkeypatch.delenv("STATEFUSE_PASSPHRASE")
    error = cli.fails(1, "bundle apply b.db sealed")
    assert "STATEFUSE_PASSPHRASE" in error and "STATEFUSE_STORE" not in error
    monkeypatch.setenv("STATEFUSE_PASSPHRASE", "")
    assert "STATEFUSE_PASSPHRASE: must not be empty" in cli.fails(2, "bundle create a.db open")
