import subprocess
import sys
from pathlib import Path

import pytest

from examples.sqlite_adapter import SQLiteAdapter
from statefuse.testing import AdapterContract
from tests.projection.kit import Appending, AsyncAppending


class TestTheExample(AdapterContract):
    @pytest.fixture
    def adapter(self, tmp_path):
        return SQLiteAdapter(str(tmp_path / "index.db"))


class TestAnIndexThatCannotOverwrite(AdapterContract):
    @pytest.fixture
    def adapter(self):
        return Appending()


class TestAnAsyncIndex(AdapterContract):
    @pytest.fixture
    def adapter(self):
        return AsyncAppending()


BROKEN = """
import pytest
from statefuse.testing import AdapterContract
from tests.projection.kit import Appending

class Broken(Appending):
    {fault}

class TestBroken(AdapterContract):
    @pytest.fixture
    def adapter(self):
        return Broken()
"""


@pytest.mark.parametrize(
    "fault",
    [
        "def stored(self, *a): return dict(list(super().stored(*a).items())[:100])",
        "def shelf(self, namespace): return super().shelf(namespace.replace('-', '_'))",
        "def delete(self, namespace, ids): [self.shelf(namespace).pop(each) for each in ids]",
        "def search(self, *a): return super().search(*a)[::-1]",
    ],
)
def test_the_contract_fails_a_broken_adapter(tmp_path, fault):
    (tmp_path / "test_broken.py").write_text(BROKEN.format(fault=fault))
    command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", tmp_path / "test_broken.py"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert "1 failed" in result.stdout
