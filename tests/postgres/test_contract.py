import pytest

from statefuse.stores._postgres import PostgresStore
from statefuse.testing import OpStoreContract


class TestPostgresStore(OpStoreContract):
    durable = True
    several_writers = True

    @pytest.fixture(autouse=True)
    def _server(self, postgres_url):
        self.url = postgres_url

    def open_store(self, folder):
        return PostgresStore(f"{self.url}_{folder.name}")
