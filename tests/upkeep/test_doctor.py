from datetime import datetime
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from statefuse import Memory, ValidationError, __version__, doctor
from tests.ops.forging import forge
from tests.sync.peers import holding
from tests.upkeep.damage import CITY, build, replace_bytes


def troubles(path):
    return {each.check: (each.level, each.detail) for each in doctor(path) if each.level != "ok"}


def test_with_no_store_it_reports_the_versions():
    versions, *extras = doctor()
    assert (versions.check, versions.level) == ("versions", "ok")
    assert f"statefuse {__version__}" in versions.detail
    assert all(each.check.startswith(("framework ", "extra ")) for each in extras)


def test_extras_are_listed_as_installed_or_with_how_to_install_them():
    requirements = ["msgspec", 'pytest>=8; extra == "here"', "no-such-package; extra == 'absent'"]
    with patch("importlib.metadata.requires", return_value=requirements):
        details = {each.check: each.detail for each in doctor()}
    assert details["extra here"] == f"pytest {pytest.__version__}"
    assert "pip install '.[absent]'" in details["extra absent"]


def test_an_installed_framework_is_listed_with_its_adapter_and_is_not_imported(tmp_path, monkeypatch):
    (info := tmp_path / "openai_agents-9.1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: openai-agents\nVersion: 9.1\n")
    (tmp_path / "agents.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    details = {each.check: each.detail for each in doctor()}
    wanted = "9.1; adapter statefuse.integrations.openai_agents, extra [openai-agents]"
    assert details["framework openai-agents"] == wanted


def test_a_sound_store_is_counted_while_a_writer_has_it_open(path, memory):
    memory.add_claim(*CITY, "Porto")
    memory.add_claim(*CITY, "Ghent")
    details = {each.check: each.detail for each in doctor(path)}
    assert details["store"].startswith("2 ops, 2 active claims, 1 conflicts")
    assert troubles(path) == {}


def test_each_trouble_is_a_warning_of_its_own(path, memory):
    other = Memory(clock=lambda: datetime(2099, 1, 1))
    other.declare_predicate("n", "city", compare="text")
    memory.declare_predicate("n", "city", multi_valued=True)
    memory.sync_from(other)
    memory.sync_from(holding(forge({"s": ""}), forge(kind="later")))
    with patch("statefuse.upkeep._doctor.disk_usage", return_value=SimpleNamespace(free=0)):
        found = troubles(path)
    assert {check: level for check, (level, _) in found.items()} == dict.fromkeys(
        ["quarantine", "op kinds", "rules", "clocks", "disk"], "warning"
    )
    assert "n/city" in found["rules"][1]
    assert "2099-01-01" in found["clocks"][1]


def test_a_damaged_store_is_an_error_that_points_to_repair(path):
    replace_bytes(build(path).path, b"Ghent", b"Paris")
    level, detail = troubles(path)["store"]
    assert (level, "statefuse repair" in detail) == ("error", True)


def test_a_missing_store_is_an_error_and_is_not_created(path):
    assert troubles(path)["store"][0] == "error"
    assert not path.exists()
    with pytest.raises(ValidationError):
        doctor(path.with_suffix(".txt"))
