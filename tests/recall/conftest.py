import pytest

from statefuse import Memory
from tests.endpoint import endpoint
from tests.services import postgres_url

__all__ = ["endpoint", "postgres_url"]


@pytest.fixture(params=["memory", "jsonl", "db", "encrypted.db", "postgres"])
def memory(request, tmp_path):
    """A memory on each kind of store."""
    kind, options = request.param, {"replica_id": "a"}
    place = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / f"a.{kind}"
    options |= {"key": bytes(32)} if kind == "encrypted.db" else {}
    with Memory(**options) if kind == "memory" else Memory.open(place, **options) as memory:
        yield memory
