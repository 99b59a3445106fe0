"""A log that was stored in format 1 opens for ever. If a test here fails, mend the library and not v1.sql."""

import pytest

from statefuse import Memory
from statefuse.stores._postgres import PostgresStore
from tests.postgres.kit import schema_of
from tests.postgres.make_v1 import DUMP
from tests.stored.make_v1 import peer

# The dump holds the same ops as the files, so the same checks apply.
from tests.stored.test_v1 import (  # noqa: F401
    test_every_field_reads_as_it_was_written,
    test_the_answers_are_the_same,
    test_the_conflicts_are_the_same,
    test_the_ops_and_the_digest_are_the_same,
)


@pytest.fixture
def memory(postgres_url, admin):
    admin.execute(f"CREATE SCHEMA {schema_of(postgres_url)}; {DUMP.read_text(encoding='utf-8')}")
    with Memory(PostgresStore(postgres_url, create=False)) as memory:
        yield memory


def test_an_old_log_keeps_its_notes_and_takes_new_writes(memory):
    report = memory.sync_from(peer())
    assert (memory.replica_id, report.applied, report.duplicates) == ("a", 0, 0)
    assert [each.hold for each in memory.quarantine()] == ["invalid"]
    memory.update_claim("n", "office", "city", "Graz")
    assert (memory.get("n", "office", "city").value, memory.status().ops) == ("Graz", 42)
