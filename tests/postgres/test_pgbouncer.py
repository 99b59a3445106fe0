"""Through PgBouncer in transaction mode, where clients share the server's connections."""

from urllib.parse import quote

import pytest

from statefuse import Memory, StoreLockedError
from statefuse.recall import Recall
from statefuse.stores._postgres import PostgresStore
from statefuse.testing import OpStoreContract
from tests.postgres.kit import KEY, schema_of
from tests.postgres.test_upkeep import MARKER

LEFT_BEHIND = """
    SELECT name FROM pg_settings WHERE source = 'session'
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture
def pooled(pgbouncer, postgres_url):
    """Give the URL of the test's log, or with an ending that of another, in one of PgBouncer's pools."""
    return lambda pool, ending="": f"{pgbouncer}&dbname={pool}&schema={schema_of(postgres_url)}{ending}"


@pytest.fixture
def neighbour(pgbouncer):
    """Another program, which shares the one connection of the pool `single`."""
    import psycopg

    with psycopg.connect(pgbouncer, dbname="single", autocommit=True, prepare_threshold=None) as connection:
        yield connection
        connection.execute("RESET ALL")


class TestThroughPgBouncer(OpStoreContract):
    durable = True
    several_writers = True

    @pytest.fixture(autouse=True)
    def _pool(self, pooled):
        self.url = pooled("several")

    def open_store(self, folder):
        return PostgresStore(f"{self.url}_{folder.name}")


def test_two_logs_on_one_server_connection_stay_apart(pooled, postgres_url):
    endings = "_a", "_b%'"
    a, b = (Memory(PostgresStore(pooled("single", quote(ending)))) for ending in endings)
    with a, b:
        for number in range(8):  # The driver would prepare a statement at its sixth use.
            a.update_claim(*KEY, f"April {number}")
            b.update_claim(*KEY, f"May {number}")
            assert (a.get(*KEY).value, b.get(*KEY).value) == (f"April {number}", f"May {number}")
        assert [len(Recall(each).search("April", namespace="project")) for each in (a, b)] == [1, 0]
    for ending, value in zip(endings, ["April 7", "May 7"], strict=True):
        with Memory(PostgresStore(postgres_url + quote(ending), create=False)) as direct:
            assert (direct.get(*KEY).values, direct.verify().problems) == ([value], [])


def test_nothing_is_left_for_the_pools_other_clients(pooled, neighbour):
    before = neighbour.execute(LEFT_BEHIND).fetchall()
    with Memory(PostgresStore(pooled("single"))) as memory:
        claims = [memory.add_claim(*KEY, number) for number in range(8)]
        Recall(memory).search("deadline", namespace="project")
        assert memory.erase(claim_ids=claims).scrubbed
        assert neighbour.execute(LEFT_BEHIND).fetchall() == before


def test_what_another_client_left_changes_neither_the_log_nor_durability(pooled, neighbour, memory):
    with Memory(PostgresStore(pooled("single", "_ours"))) as ours:
        neighbour.execute(f"SET search_path = {schema_of(pooled('single'))}; SET synchronous_commit = off")
        neighbour.execute("SET default_transaction_isolation = serializable")
        with ours.store.transaction():
            ours.add_claim(*KEY, "April")
            names = "synchronous_commit", "lock_timeout", "transaction_isolation"
            settings = [ours.store._run(f"SHOW {name}")[0][0] for name in names]
        assert settings == ["on", "1min", "read committed"]
        assert (ours.get(*KEY).value, memory.status().ops) == ("April", 0)


def test_a_pooled_writer_and_a_direct_one_take_turns(pooled, memory):
    with PostgresStore(pooled("several")) as store:
        for first, second in (store, memory.store), (memory.store, store):
            with first.transaction(), pytest.raises(StoreLockedError), second.transaction(wait=False):
                pass


def test_erased_text_leaves_the_tables_file(pooled, memory, admin):
    def is_in_file():
        admin.execute("CHECKPOINT")
        sql = "SELECT position(%s IN pg_read_binary_file(pg_relation_filepath('statefuse_ops'))) > 0"
        return admin.execute(sql, [MARKER.encode()]).fetchone()[0]

    with Memory(PostgresStore(pooled("several"))) as through:
        claim = through.add_claim(*KEY, MARKER)
        assert is_in_file()
        assert through.erase(claim_ids=[claim]).scrubbed and not is_in_file()
