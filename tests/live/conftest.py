import pytest

from tests.live.kit import our_threads, until


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = our_threads()
    yield
    until(lambda: our_threads() <= before)
