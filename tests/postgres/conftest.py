from contextlib import ExitStack
from uuid import uuid4

import pytest

from statefuse import Memory
from statefuse.stores._postgres import PostgresStore
from tests.postgres.kit import connect, execute
from tests.server.conftest import serve  # noqa: F401
from tests.services import pgbouncer, postgres_server, postgres_url, scrub_patiently, with_query  # noqa: F401


@pytest.fixture
def memory(postgres_url):  # noqa: F811
    with Memory(PostgresStore(postgres_url)) as memory:
        yield memory


@pytest.fixture
def admin(postgres_url):  # noqa: F811
    """A plain connection, with the test's schema on its search path."""
    with connect(postgres_url) as connection:
        yield connection


@pytest.fixture
def new_database(monkeypatch):
    """Make a database with the given options, and return its URL."""
    server = postgres_server()
    scrub_patiently(monkeypatch)
    with ExitStack() as stack:

        def new_database(options=""):
            name = f"test_{uuid4().hex[:12]}"
            execute(server, f"CREATE DATABASE {name} TEMPLATE template0 {options}")
            stack.callback(execute, server, f"DROP DATABASE {name} WITH (FORCE)")
            return with_query(server, f"dbname={name}")

        yield new_database


@pytest.fixture
def role(postgres_url, admin):  # noqa: F811
    """The name and URL of a role that has no rights yet."""
    name, password = f"test_{uuid4().hex[:12]}", uuid4().hex
    admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
    yield name, with_query(postgres_url, f"user={name}&password={password}")
    admin.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")
