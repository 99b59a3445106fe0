from unittest.mock import patch

import pytest

from statefuse import Memory


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk():
    with patch("os.fsync"):
        yield


@pytest.fixture(params=[".db", ".jsonl"])
def path(request, tmp_path):
    return tmp_path / f"store{request.param}"


@pytest.fixture
def memory(path):
    with Memory.open(path, replica_id="a") as opened:
        opened.store._skip_syncs()
        yield opened
