import pytest

from statefuse import Memory


@pytest.fixture
def memory():
    return Memory(replica_id="a")
