"""v1_worksheet/ holds a store, and its worksheet as LibreOffice saved it with choices filled in."""

import shutil
from pathlib import Path

from statefuse import Memory
from statefuse.review import apply_worksheet


def test_a_worksheet_of_format_1_applies(tmp_path):
    shutil.copytree(Path(__file__).with_name("v1_worksheet"), tmp_path, dirs_exist_ok=True)
    with Memory.open(tmp_path / "a.jsonl") as memory:
        report = apply_worksheet(memory, tmp_path / "sheet.csv")
        assert (report.applied, report.skipped) == (3, [])
        assert memory.get("n", "007", "code").value == "=1+1"
        assert memory.get("n", "launch", "deadline").value == "2026-04-20"
        assert memory.get("n", "office", "city").value == "Zürich"
