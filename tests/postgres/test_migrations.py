"""Numbered changes to the schema, on both SQL stores."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from statefuse import FormatError, Memory, StateFuseError
from statefuse.stores import _migrations
from statefuse.stores._migrations import MIGRATIONS, Migration
from tests.postgres.kit import KEY, schema_of
from tests.postgres.make_v1 import DUMP

COUNTER = "CREATE TABLE statefuse_runs (run INTEGER)", "INSERT INTO statefuse_runs VALUES (1)"


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    place = tmp_path / "a.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    with Memory.open(place) as memory:
        memory.add_claim(*KEY, "April")
    return place


def later_release(monkeypatch, statements, raising=0):
    step = Migration(
        dict.fromkeys(["sqlite", "postgresql+psycopg"], statements), MIGRATIONS[-1].format + 2 * raising
    )
    monkeypatch.setattr(_migrations, "MIGRATIONS", [*MIGRATIONS, step])


@pytest.mark.parametrize("raising", [0, 1])
def test_servers_that_start_together_take_a_step_once(place, monkeypatch, raising):
    later_release(monkeypatch, COUNTER, raising)
    together = Barrier(4)

    def start(_):
        together.wait()
        with Memory.open(place) as memory:
            return memory.get(*KEY).value, memory.store._run("SELECT run FROM statefuse_runs")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [("April", [(1,)])] * 4


def test_an_earlier_release_opens_the_store_until_a_step_raises_the_format(place, monkeypatch):
    with monkeypatch.context() as patch:
        later_release(patch, COUNTER)
        Memory.open(place).close()
    with Memory.open(place) as memory:
        assert memory.get(*KEY).value == "April"
    with monkeypatch.context() as patch:
        later_release(patch, COUNTER, raising=1)
        Memory.open(place).close()
    with pytest.raises(FormatError, match="upgrade statefuse"):
        Memory.open(place)


def test_a_step_that_fails_changes_nothing(place, monkeypatch):
    with monkeypatch.context() as patch:
        later_release(patch, [*COUNTER, "NOT SQL"], raising=1)
        with pytest.raises(StateFuseError, match="syntax"):
            Memory.open(place)
    with Memory.open(place) as memory, pytest.raises(StateFuseError, match="statefuse_runs"):
        memory.store._run("SELECT run FROM statefuse_runs")


def test_a_log_of_the_first_release_serves_any_role_and_is_migrated_by_its_owner(postgres_url, admin, role):
    name, url = role
    admin.execute(f"CREATE SCHEMA {schema_of(url)}; {DUMP.read_text(encoding='utf-8')}")
    admin.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {name}")
    with Memory.open(url) as guest:
        guest.add_claim(*KEY, "April")
    assert admin.execute("SELECT to_regclass('statefuse_migrations')").fetchone() == (None,)
    with Memory.open(postgres_url) as owner:
        assert owner.get(*KEY).value == "April"
    assert admin.execute("SELECT number, format FROM statefuse_migrations, statefuse_log").fetchone() == (
        1,
        1,
    )
