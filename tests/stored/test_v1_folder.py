"""v1_folder/ holds a plain folder and one under the passphrase `stored`, of folder format 1."""

from pathlib import Path

import pytest

from statefuse import Folder, Memory


@pytest.mark.parametrize(("name", "passphrase"), [("plain", None), ("encrypted", "stored")])
def test_a_folder_of_format_1_is_read(name, passphrase):
    memory = Memory()
    report = memory.sync_from(Folder(Path(__file__).with_name("v1_folder") / name, passphrase=passphrase))
    assert (report.applied, report.quarantined) == (3, 0)
    assert memory.get("n", "office", "city").value == "Zürich"
    assert memory.get("n", "gone", "city").status == "unknown"
