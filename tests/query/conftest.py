import pytest

from statefuse.query import _finding, _index
from tests.recall.conftest import memory, postgres_url

__all__ = ["memory", "postgres_url"]


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    """So that a few claims take the index through several steps and pages."""
    monkeypatch.setattr(_index, "_LAG", 3)
    monkeypatch.setattr(_index, "_STEP", 7)
    monkeypatch.setattr(_finding, "_PAGE", 4)
