import pytest

from statefuse import Memory
from statefuse.integrations import ProjectionService
from tests.projection.kit import Appending


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "a.db", replica_id="a") as memory:
        yield memory


@pytest.fixture
def index():
    return Appending()


@pytest.fixture
def service(memory, index):
    with ProjectionService(memory, index) as service:
        yield service
