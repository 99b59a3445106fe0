"""One store's connections, and hearing of other stores' commits."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from statefuse import Memory, StoreError, ValidationError
from statefuse.stores._postgres import PostgresStore
from statefuse.stores._waiting import heads
from tests.postgres.kit import KEY, backends_of, cut_off, schema_of
from tests.server.kit import eventually


def test_a_stalled_write_and_those_behind_it_hold_up_no_read(memory):
    memory.add_claim(*KEY, "April")
    with ThreadPoolExecutor(9) as threads:
        with memory.store.transaction():
            memory.add_claim(*KEY, "May")
            writes = [threads.submit(memory.add_claim, "n", "s", "p", number) for number in range(8)]
            assert threads.submit(memory.get, *KEY).result(60).values == ["April"]
        assert len({each.result() for each in writes}) == 8
    assert (memory.get(*KEY).values, memory.verify().problems) == (["April", "May"], [])


def test_a_slow_read_holds_up_no_write_and_keeps_its_snapshot(memory, admin):
    store = memory.store
    with ThreadPoolExecutor(1) as threads, store._reading():
        threads.submit(memory.add_claim, *KEY, "April").result(60)
        assert store.head().position == 0
    assert len(backends_of(store)) == 2
    cut_off(admin, store)
    with ThreadPoolExecutor(1) as threads, store._reading():
        assert threads.submit(store.head).result(60).position == 1


def test_threads_share_no_more_connections_than_the_url_allows_and_closing_ends_them(postgres_url):
    with PostgresStore(f"{postgres_url}&pool_size=2") as store, ThreadPoolExecutor(6) as threads:
        used = set(
            threads.map(lambda _: store._run("SELECT pg_backend_pid(), pg_sleep(0.01)")[0][0], range(12))
        )
        assert used == set(backends_of(store)) and len(used) <= 2
    assert backends_of(store) == []
    with pytest.raises(StoreError, match="closed"):
        store.head()


@pytest.mark.parametrize("size", ["0", "-1", "many", "", "1000", "1&pool_size=2"])
def test_a_bad_pool_size_is_refused(postgres_url, size):
    with pytest.raises(ValidationError, match="pool_size"):
        PostgresStore(f"{postgres_url}&pool_size={size}")


@pytest.mark.parametrize("way", ["direct", "pooler", "no triggers"])
def test_commits_and_erasures_elsewhere_are_noticed(way, postgres_url, memory, admin, request):
    url, stop = postgres_url, Event()
    if way == "pooler":
        url = f"{request.getfixturevalue('pgbouncer')}&dbname=single&schema={schema_of(url)}"
    elif way == "no triggers":
        admin.execute("DROP FUNCTION statefuse_notify CASCADE")
    with PostgresStore(url) as store, ThreadPoolExecutor(1) as threads:
        moves = heads(store, stop)
        try:
            assert next(moves).position == 0
            waiting = threads.submit(next, moves)
            memory.add_claim(*KEY, "April")
            assert waiting.result(60).position == 1
            admin.execute("UPDATE statefuse_log SET generation = 1")
            assert threads.submit(next, moves).result(60).generation == 1
        finally:
            stop.set()
        assert list(moves) == []


def test_a_direct_connection_is_not_polled(postgres_url, memory, monkeypatch):
    looks, seen, stop = [], [], Event()
    with PostgresStore(postgres_url) as store, ThreadPoolExecutor(1) as threads:
        head = store.head
        monkeypatch.setattr(store, "head", lambda: looks.append(1) or head())
        monkeypatch.setattr(stop, "wait", lambda _: pytest.fail("it polled"))
        following = threads.submit(lambda: [seen.append(each.position) for each in heads(store, stop)])
        try:
            eventually(lambda: seen)
            memory.add_claim(*KEY, "April")
            eventually(lambda: len(seen) == 2 or following.done())
        finally:
            stop.set()
        following.result()
    assert (seen, len(looks)) == ([0, 1], 2)


def test_a_server_streams_what_others_write_also_after_it_loses_its_listening_connection(
    serve, postgres_url, memory, admin
):
    name = schema_of(postgres_url)
    listeners = "FROM pg_stat_activity WHERE application_name = %s AND starts_with(query, 'LISTEN')"
    with Memory.open(f"{postgres_url}&application_name={name}") as served, serve(served).tail() as events:
        for subject in "first", "second":
            eventually(lambda: admin.execute(f"SELECT 1 {listeners}", [name]).fetchone())
            memory.add_claim("n", subject, "p", 1)
            assert subject in str(next(events))
            admin.execute(f"SELECT pg_terminate_backend(pid, 60000) {listeners}", [name])
