import pytest

from statefuse.trust import _cipher


@pytest.fixture(autouse=True)
def cheap_passphrases(request, monkeypatch):
    if "real_cost" not in request.fixturenames:
        monkeypatch.setattr(_cipher, "SCRYPT_COST", 4)


@pytest.fixture
def real_cost():
    """Keep passphrases as slow to try as they are for users."""


@pytest.fixture(params=["store.db", "store.jsonl"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.fixture
def trust(tmp_path):
    return tmp_path / "trust.toml"
