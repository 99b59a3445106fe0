"""The first release itself, in a process of its own, meets replicas of today."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from statefuse import Memory
from tests.server.kit import ROOT, Running
from tests.services import unpack_first_release

A, B = ("crm", "Acme Corporation", "plan"), ("crm", "ACME Corp", "plan")

PEER = f"""
import json, sys
import statefuse
from statefuse import Memory
from tests.server.kit import Running

def state(memory):
    return memory.status().digest, [memory.get(*key).values for key in {A, B}]

for line in sys.stdin:
    try:
        result = eval(line)
    except statefuse.StateFuseError as error:
        result = f"{{type(error).__name__}}: {{error}}"
    print(json.dumps(result, default=repr), flush=True)
"""


def state(memory):
    return [memory.status().digest, [memory.get(*key).values for key in (A, B)]]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A function that has the release evaluate an expression."""
    unpack_first_release(folder := tmp_path_factory.mktemp("release"), "tests/server/kit.py")
    (folder / "tests" / "__init__.py").touch()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
    with subprocess.Popen(
        [sys.executable, "-c", PEER], env=os.environ | {"PYTHONPATH": str(folder)}, **options
    ) as peer:

        def ask(expression):
            print(expression, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        try:
            assert Path(ask("statefuse.__file__")).resolve().is_relative_to(folder.resolve())
            yield ask
        finally:
            peer.kill()


@pytest.fixture(params=["it calls", "it serves", "bundles"])
def pair(request, old, tmp_path):
    """A replica of today, and a function that syncs it both ways with the release's `memory`."""
    new = Memory(replica_id="new")
    old("(memory := Memory(replica_id='old'))")
    if request.param == "it calls":
        server = Running(new)
        yield new, lambda: old(f"memory.sync({server.url!r}, token={ROOT!r})")
        server.stop()
    elif request.param == "it serves":
        url = old("(server := Running(memory)).url")
        yield new, lambda: new.sync(url, token=ROOT)
        old("server.stop()")
    else:
        file = str(tmp_path / "a.bundle")

        def exchange():
            new.create_bundle(file)
            old(f"memory.apply_bundle({file!r}), memory.create_bundle({file!r})")
            new.apply_bundle(file)

        yield new, exchange


def test_it_stays_level_until_an_alias_and_then_never_has_the_same_digest(old, pair):
    new, sync = pair
    old(f"memory.add_claim(*{A}, 'pro')")
    new.declare_predicate("crm", "plan", compare="text")
    new.add_claim(*B, "trial")
    new.update_claim(*B, "basic")
    new.retract_value(*B, "trial")
    sync()
    assert old("state(memory)") == state(new) == [new.status().digest, [["pro"], ["basic"]]]

    new.alias("crm", subject=A[1], to=B[1])
    new.resolve(new.conflicts()[0], select=new.conflicts()[0].candidates[0])
    new.add_claim("crm", "later", "plan", "from new")
    old("memory.add_claim('crm', 'later', 'seats', 'from old')")
    sync()

    digest, values = old("state(memory)")
    assert (values, state(new)[1]) == ([["pro"], ["basic"]], [["pro"], ["pro"]])
    assert digest != new.status().digest
    assert old("memory.status().quarantined, memory.get('crm', 'later', 'plan').value") == [2, "from new"]
    assert new.get("crm", "later", "seats").value == "from old"


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_it_opens_a_store_until_that_has_an_op_of_format_2(old, tmp_path, name):
    opening = f"[state(memory := Memory.open({str(tmp_path / name)!r})), memory.close()][0]"
    with Memory.open(tmp_path / name) as new:
        new.add_claim(*A, "pro")
        expected = state(new)
    assert old(opening) == expected

    with Memory.open(tmp_path / name) as new:
        new.alias("crm", subject=A[1], to=B[1])
    refusal = old(opening)
    assert refusal.startswith("FormatError") and "upgrade statefuse" in refusal
    with Memory.open(tmp_path / name) as new:
        assert new.get(*B).value == "pro"
