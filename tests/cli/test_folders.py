from pathlib import Path


def test_sync_and_clone_through_a_folder_with_a_passphrase(cli, monkeypatch):
    monkeypatch.setattr("statefuse.trust._cipher.SCRYPT_COST", 4)
    cli("add a.db trip t1 seat aisle")
    cli("add a.db work t1 desk left")
    monkeypatch.setenv("STATEFUSE_PASSPHRASE", "a long phrase")
    assert cli("sync a.db shared/") == "Received 0 ops from shared/ and sent 2.\n"
    assert cli.json("clone shared b.db --namespace trip")["applied"] == 1
    monkeypatch.delenv("STATEFUSE_PASSPHRASE")
    for command in "sync b.db shared", "clone shared/ c.db":
        assert "comes from STATEFUSE_PASSPHRASE" in cli.fails(1, command)
    assert "no folder" in cli.fails(1, "clone sharde/ c.db")
    assert not Path("c.db").exists()
