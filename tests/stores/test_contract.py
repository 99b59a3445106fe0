"""The stores that ship pass the contract, and broken ones do not."""

import re
import subprocess
import sys

import pytest

from statefuse import InMemoryStore, JsonlStore, SQLiteStore
from statefuse.stores import OpStore
from statefuse.testing import OpStoreContract
from tests.stores import broken_stores


class TestInMemoryStore(OpStoreContract):
    def open_store(self, folder):
        return InMemoryStore()


class TestJsonlStore(OpStoreContract):
    durable = True

    def open_store(self, folder):
        return JsonlStore(folder / "log.jsonl")


class TestSQLiteStore(OpStoreContract):
    durable = several_writers = True

    def open_store(self, folder):
        return SQLiteStore(folder / "log.db")


@pytest.fixture(scope="module")
def failures(pytestconfig):
    """Run the contract's checks on the broken stores, as their author would."""
    nodes = [
        f"{broken_stores.__file__}::Test_{name}::{check}" for name, check in broken_stores.CHECKS.items()
    ]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", *nodes]
    output = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True).stdout
    return set(re.findall(r"^FAILED .*::Test_(\w+)::", output, re.MULTILINE))


def test_the_contract_catches_a_fault_in_every_abstract_method(failures):
    assert failures == broken_stores.CHECKS.keys() >= OpStore.__abstractmethods__


def test_importing_the_contract_without_pytest_names_the_extra():
    code = "import sys; sys.modules['pytest'] = None; import statefuse.testing"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert child.stderr.endswith("pip install '.[testing]'\n")
