"""Fixtures for the servers that some tests need. Import them in a folder's conftest.py."""

import os
from uuid import uuid4

import pytest


def postgres_server():
    """Return the URL of the test server. Without one the test is skipped, or in CI fails."""
    if url := os.environ.get("STATEFUSE_TEST_POSTGRES"):
        return url
    reason = "needs a PostgreSQL server: export STATEFUSE_TEST_POSTGRES=$(.ci/postgres start)"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def with_query(url, query):
    return f"{url}{'&' if '?' in url else '?'}{query}"


@pytest.fixture
def postgres_url():
    """The URL of a log that does not exist yet, in a schema of its own.

    Text can be added to the end for more logs. All their schemas are dropped after the test.
    """
    server, schema = postgres_server(), f"test_{uuid4().hex[:12]}"
    yield with_query(server, f"schema={schema}")

    import psycopg

    with psycopg.connect(server, autocommit=True, options="-c lock_timeout=30s") as connection:
        made = "SELECT quote_ident(nspname) FROM pg_namespace WHERE starts_with(nspname, %s)"
        for (name,) in connection.execute(made, [schema]).fetchall():
            connection.execute(f"DROP SCHEMA {name} CASCADE")
