"""URLs, schemas, rights and settings."""

import socket
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import quote

import pytest

from statefuse import FormatError, Memory, StateFuseError, StoreError, StoreNotFoundError, ValidationError
from statefuse.stores._postgres import PostgresStore
from tests.postgres.kit import KEY, connect, schema_of

SECRET = "hunter2"


@pytest.fixture
def closed_port():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def shown(error):
    return "".join(traceback.format_exception(error)) + repr(error)


def test_a_missing_driver_names_the_extra(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StateFuseError, match=r"pip install '\.\[postgres\]'"):
        PostgresStore(f"postgresql://127.0.0.1:{closed_port}/db")


def test_an_absent_log_is_not_found_and_not_made(postgres_url, admin):
    with pytest.raises(StoreNotFoundError, match="statefuse init"):
        PostgresStore(postgres_url, create=False)
    assert admin.execute("SELECT current_schema()").fetchone() == (None,)


def test_an_absent_database_is_not_found(postgres_url):
    with pytest.raises(StoreNotFoundError, match="no such database"):
        PostgresStore(f"{postgres_url}&dbname={schema_of(postgres_url)}")


def test_first_opens_at_the_same_moment_make_one_log(postgres_url):
    together = Barrier(8)

    def log_id(_):
        together.wait()
        with PostgresStore(postgres_url) as store:
            return store.log_id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(log_id, range(8)))) == 1


def test_any_text_names_a_schema_of_its_own(postgres_url, admin):
    endings = ["a", "A", '"; SELECT 1; --', "'%s\\", "a, public", "图+&=?"]
    for ending in endings:
        with Memory(PostgresStore(postgres_url + quote(ending))) as memory:
            memory.add_claim(*KEY, ending)
            assert memory.get(*KEY).values == [ending]
            assert schema_of(memory.store.location) == schema_of(postgres_url) + ending
    sql = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, %s)"
    made = {name for (name,) in admin.execute(sql, [schema_of(postgres_url)])}
    assert made == {schema_of(postgres_url) + ending for ending in endings}


@pytest.mark.parametrize("name", ["", "x" * 64, "é" * 32, "a%00", "%ff", "$user", "pg_temp", "a&schema=b"])
def test_a_schema_name_that_the_server_would_misread_is_refused(name, closed_port):
    with pytest.raises(ValidationError) as caught:
        PostgresStore(f"postgresql://127.0.0.1:{closed_port}/db?schema={name}")
    assert caught.value.field == "schema"


def test_the_default_schema_is_public(new_database):
    with PostgresStore(url := new_database()) as store, connect(url) as admin:
        assert admin.execute("SELECT log_id FROM public.statefuse_log").fetchall() == [(store.log_id,)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused(new_database, encoding):
    with pytest.raises(StoreError, match=f"encoding is {encoding}.*UTF8"):
        PostgresStore(new_database(f"ENCODING '{encoding}' LOCALE_PROVIDER libc LOCALE 'C'"))


def test_a_newer_format_is_refused(postgres_url, memory, admin):
    admin.execute("UPDATE statefuse_log SET format = 99")
    with pytest.raises(FormatError, match="upgrade statefuse"):
        PostgresStore(postgres_url)


@pytest.mark.parametrize(
    ("template", "kind"),
    [
        ("postgresql://ana:{secret}@{server}/db", StoreError),
        ("postgres://{server}/db?password={secret}&sslpassword={secret}", StoreError),
        ("postgresql://{server}/db?pass%77ord={secret}", StoreError),
        ("postgresql://ana:a@{secret}@{server}/db", ValidationError),
        ("postgresql://ana:1/{secret}@{server}/db", ValidationError),
        ("postgresql://ana:1?{secret}@{server}/db", ValidationError),
        ("postgresql://ana:%zz{secret}@{server}/db", ValidationError),
        ("postgresql://127.0.0.1:{secret}/db", ValidationError),
        ("postgresql://{server}/db?password=a&{secret}", ValidationError),
        ("mysql://ana:{secret}@{server}/db", ValidationError),
    ],
)
def test_no_error_shows_the_password(template, kind, closed_port):
    with pytest.raises(kind) as caught:
        PostgresStore(template.format(secret=SECRET, server=f"127.0.0.1:{closed_port}"))
    assert SECRET not in shown(caught.value)


def test_a_wrong_password_is_refused_with_a_remedy(postgres_url):
    with pytest.raises(StoreError, match=r"authentication failed.*check") as caught:
        PostgresStore(f"{postgres_url}&password={SECRET}")
    assert SECRET not in shown(caught.value)


def test_the_location_has_no_password_and_names_the_same_log(memory, admin, monkeypatch):
    password = admin.info.password
    assert password not in memory.store.location + repr(memory.store) + repr(memory) + str(vars(memory.store))
    monkeypatch.setenv("PGPASSWORD", password)
    with PostgresStore(memory.store.location, create=False) as again:
        assert (again.log_id, again.location) == (memory.store.log_id, memory.store.location)


def test_a_server_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(StoreError, match="timeout"):
        PostgresStore(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=2")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-c synchronous_commit=off -c lock_timeout=0", ("on", "1min")),
        ("-c synchronous_commit=remote_apply -c lock_timeout=2s", ("remote_apply", "2s")),
    ],
)
def test_commits_are_synchronous_and_lock_waits_end(postgres_url, options, expected):
    with PostgresStore(f"{postgres_url}&options={quote(options)}") as store:
        sql = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')"
        assert store._run(sql) == [expected]


def test_a_role_needs_only_a_schema_of_its_own(role, admin):
    name, url = role
    with pytest.raises(StoreError, match=r"permission denied.*grant"):
        PostgresStore(url)
    admin.execute(f"CREATE SCHEMA {schema_of(url)} AUTHORIZATION {name}")
    with Memory(PostgresStore(url)) as memory:
        assert memory.erase(claim_ids=[memory.add_claim(*KEY, "April")]).scrubbed


def test_a_role_that_may_only_read_gets_answers_and_cannot_write(memory, role, admin):
    name, url = role
    with memory.batch():
        for value in range(150):  # Enough for a reader to want to save a checkpoint.
            memory.add_claim(*KEY, value)
    admin.execute(f"GRANT pg_read_all_data TO {name}")
    with Memory(PostgresStore(url, create=False)) as reader:
        assert len(reader.conflicts()[0].values) == 150
        with pytest.raises(StoreError, match="permission denied"):
            reader.add_claim(*KEY, "May")
        assert reader.status().ops == 150
