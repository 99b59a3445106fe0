import pytest

from statefuse import Memory
from tests.server.kit import Running, command
from tests.services import postgres_url

__all__ = ["postgres_url"]


@pytest.fixture
def serve():
    """Starts servers in threads, and stops them after the test."""
    started = []

    def start(memory=None, **options):
        started.append(Running(Memory(replica_id="hub") if memory is None else memory, **options))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def hub(serve):
    return serve()


@pytest.fixture
def spawn():
    """Starts Python processes, and kills those that are left after the test."""
    started = []

    def start(*arguments, **options):
        started.append(command(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
