import pytest

from tests.server.conftest import hub, serve

__all__ = ["hub", "serve"]


@pytest.fixture
def anyio_backend():
    return "asyncio"
