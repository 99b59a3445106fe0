import sys
from pathlib import Path

import pytest

APP = """
from types import SimpleNamespace
from statefuse import Memory, PredicateRegistry, make_conflict

registry = PredicateRegistry()
registry.register("seat", multi_valued=True)

def detector(state):
    for claims in state.active_claims_by_key.values():
        yield make_conflict(claims, subclass="full", reason="the plane is full")

def broken(state):
    raise KeyError("price")

detectors = [detector]
mapping = dict(predicate_registry=registry, conflict_detectors=detectors, materialization_config_token="1")
holder = SimpleNamespace(**mapping)
factory = lambda: holder
misspelt = {"predicate_registry": registry, "detectors": detectors}
number, memory = 3, Memory()

class Settings:
    predicate_registry = registry
"""


@pytest.fixture(autouse=True)
def application(cli, dispute):
    Path("myapp.py").write_text(APP)
    yield
    sys.modules.pop("myapp", None)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("registry", []),
        ("Settings", []),
        ("detector", ["epistemic", "execution"]),
        ("detectors", ["epistemic", "execution"]),
        ("mapping", ["execution"]),
        ("holder", ["execution"]),
        ("factory", ["execution"]),
    ],
)
def test_app_loads_rules_and_detectors_before_or_after_the_command(cli, name, classes):
    for command in f"--app myapp:{name} conflicts a.db", f"conflicts a.db --app myapp:{name}":
        assert [each["conflict_class"] for each in cli.json(command)] == classes


def test_a_detectors_conflict_is_shown_and_resolved(cli):
    assert "full: the plane is full" in cli("conflicts a.db --app myapp:holder")
    conflict = cli.json("conflicts a.db --app myapp:holder")[0]["conflict_id"]
    assert "Reason    the plane is full" in cli(f"conflicts a.db {conflict} --app myapp:holder")
    cli(f"resolve a.db {conflict} --outcome preserve --app myapp:holder")
    assert cli.json("status a.db --app myapp:holder")["conflicts"] == 0


@pytest.mark.parametrize(
    ("app", "message"),
    [
        ("myapp", "like myapp.rules:registry"),
        ("myapp.py:registry", "like myapp.rules:registry"),
        ("nowhere.rules:registry", "there is no module nowhere.rules"),
        ("myapp:nothing", "myapp has no nothing"),
        ("myapp:number", "must be a PredicateRegistry"),
        ("myapp:memory", "must be a PredicateRegistry"),
        ("myapp:misspelt", "conflict_detectors"),
    ],
)
def test_a_wrong_app_is_wrong_usage(cli, app, message):
    assert message in cli.fails(2, "status a.db --app", app)


@pytest.mark.parametrize("code", ["import a_missing_dependency", "1 / 0", "raise SystemExit(0)", "def"])
def test_an_app_that_fails_to_load_is_one_line(cli, code):
    Path("myapp.py").write_text(code)
    assert "loading myapp:registry raised" in cli.fails(1, "status a.db --app myapp:registry")


def test_what_an_app_prints_while_loading_stays_out_of_the_json(cli):
    Path("myapp.py").write_text(APP + "print('hello')")
    assert cli.run("conflicts a.db --app myapp:registry --json") == (0, "[]\n", "hello\n")


def test_a_broken_detector_fails_a_read_and_only_warns_in_a_sync(cli):
    assert "the detector broken raised KeyError" in cli.fails(1, "conflicts a.db --app myapp:broken")
    cli("init b.db")
    code, out, err = cli.run("sync b.db a.db --app myapp:broken")
    assert code == 0 and out.startswith("Received 4 ops")
    assert err.startswith("statefuse: warning: ") and "KeyError" in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("module", "holder"),
    [("typo_in_dict", "dict"), ("typo_in_object", "__import__('types').SimpleNamespace")],
)
def test_a_mistyped_setting_is_named(cli, dispute, tmp_path, module, holder):
    (tmp_path / f"{module}.py").write_text(f"app = {holder}(predicate_registry=None, conflict_detector=[])")
    error = cli.fails(2, f"status a.db --app {module}:app")
    assert "'conflict_detector'" in error and "did you mean conflict_detectors?" in error
