import pytest

from statefuse import Memory


@pytest.fixture(params=["a.db", "a.jsonl", "sealed.db"])
def reopen(request, tmp_path):
    """Opens the same store each time it is called."""
    opened = []

    def open_it():
        for each in opened:
            each.close()
        key = {"key": bytes(32)} if request.param == "sealed.db" else {}
        opened[:] = [Memory.open(tmp_path / request.param, replica_id="a", **key)]
        return opened[0]

    yield open_it
    for each in opened:
        each.close()
