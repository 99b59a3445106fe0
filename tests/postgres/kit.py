"""Reaching a test's log from outside the store."""

import time

from statefuse.stores._postgres import _parse

KEY = "project", "launch", "deadline"


def schema_of(url):
    return _parse(url).schema


def connect(url):
    import psycopg

    address = _parse(url)
    connection = psycopg.connect(autocommit=True, **address.parameters)
    connection.execute(f"SET search_path = {address.schema}")
    return connection


def execute(url, sql):
    with connect(url) as connection:
        connection.execute(sql)


def backend_of(store):
    return store._connection.info.backend_pid


def cut_off(admin, store):
    """End the store's connection from the server's side, as a restart does."""
    assert admin.execute("SELECT pg_terminate_backend(%s, 60000)", [backend_of(store)]).fetchone() == (True,)


def wait_until_blocked(admin, store):
    deadline = time.monotonic() + 60
    while not admin.execute("SELECT pg_blocking_pids(%s)", [backend_of(store)]).fetchone()[0]:
        assert time.monotonic() < deadline, "the writer never waited for its turn"
        time.sleep(0.01)
