import pytest

from statefuse import Memory


@pytest.fixture(params=["memory", "jsonl", "db"])
def memory(request, tmp_path):
    """A memory on each kind of store."""
    with Memory() if request.param == "memory" else Memory.open(tmp_path / f"a.{request.param}") as memory:
        yield memory
