"""Reaching a test's log from outside the store."""

import time

from statefuse.stores._postgres_url import parse_url

KEY = "project", "launch", "deadline"


def schema_of(url):
    return parse_url(url).schema


def connect(url):
    import psycopg

    address = parse_url(url)
    connection = psycopg.connect(autocommit=True, **address.parameters)
    connection.execute(f"SET search_path = {address.schema}")
    return connection


def execute(url, sql):
    with connect(url) as connection:
        connection.execute(sql)


def backends_of(store):
    connections = [slot.session.connection for slot in store._pool.slots if slot.session]
    return [each.info.backend_pid for each in connections if not each.closed]


def cut_off(admin, store):
    """End the store's connections from the server's side, as a restart does."""
    sql = "SELECT bool_and(pg_terminate_backend(pid, 60000)) FROM unnest(%s::int[]) AS pid"
    assert admin.execute(sql, [backends_of(store)]).fetchone() == (True,)


def wait_until_blocked(admin, store):
    sql = "SELECT 1 FROM unnest(%s::int[]) AS pid WHERE pg_blocking_pids(pid) <> '{}'"
    deadline = time.monotonic() + 60
    while not admin.execute(sql, [backends_of(store)]).fetchone():
        assert time.monotonic() < deadline, "the writer never waited for its turn"
        time.sleep(0.01)
