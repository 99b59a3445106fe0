"""What the server holds: awkward data, erasure, verification, compaction and backup."""

from random import Random

import pytest

from statefuse import CorruptionError, Memory, StateFuseError
from statefuse.stores import _postgres
from statefuse.stores._postgres import PostgresStore
from tests.postgres.kit import KEY, connect

MARKER = "MARKER-7f3a9c"


def noise(seed, length):
    """Return text that the server cannot compress."""
    return "".join(map(chr, Random(seed).choices(range(0x21, 0x7F), k=length)))


def files_with_marker(admin):
    """Search every file of the database, its catalogs and statistics too."""
    admin.execute("CHECKPOINT")
    sql = """
        SELECT pg_filenode_relation(0, split_part(file, '_', 1)::oid)::text
        FROM pg_database, pg_ls_dir('base/' || oid) AS file
        WHERE datname = current_database()
            AND position(%s IN pg_read_binary_file('base/' || oid || '/' || file)) > 0
    """
    return {name for (name,) in admin.execute(sql, [MARKER.encode()])}


def test_ops_keep_their_ids_through_every_kind_of_store(memory, tmp_path):
    with Memory.open(tmp_path / "a.db") as sqlite, Memory.open(tmp_path / "b.jsonl") as jsonl:
        for replica in memory, sqlite, jsonl:
            for index, value in enumerate([(1, 2.5), "a\0b", "🚀", "\\x00\t\\N\n"]):
                replica.add_claim("lab%", "\\N 🚀 %s", str(index), value, confidence=1)
        ring = [(sqlite, jsonl), (memory, sqlite), (jsonl, memory), (sqlite, jsonl)]
        assert [to.sync_from(peer).applied for to, peer in ring] == [4, 8, 8, 4]
        assert [to.sync_from(peer).applied for to, peer in ring] == [0] * 4
        held = [{op.id: op for op in replica.ops()} for replica in (memory, sqlite, jsonl)]
        assert held[0] == held[1] == held[2]
        assert memory.status().digest == sqlite.status().digest == jsonl.status().digest
    assert memory.get("lab%", "\\N 🚀 %s", "1").value == "a\0b"


def test_the_longest_key_fits_every_index(memory):
    key = [noise(seed, 800) for seed in range(3)]
    with memory.batch():
        for value in range(120):
            memory.add_claim(*key, value)
    memory.retract_value(*key, 0)
    memory.declare_predicate(key[0], key[2], compare="number")
    assert len(memory.conflicts()[0].values) == 119
    assert "\x1f".join(key) in memory.store.checkpoint("default")


def test_erased_text_is_in_no_file_of_the_database(new_database):
    url = new_database()
    with Memory(PostgresStore(url)) as memory, connect(url) as admin:
        with memory.batch():
            memory.add_claim(*KEY, "April")
            for value in [*range(120), MARKER, noise(1, 500) + MARKER + noise(2, 20_000)]:
                memory.add_claim("people", MARKER, "phone", value)
        memory.conflicts()
        (stale := Memory()).sync_from(memory)
        admin.execute("ANALYZE")
        before = files_with_marker(admin)
        assert before > {"statefuse_ops", "statefuse_by_topic", "statefuse_checkpoints"}
        assert any(name.startswith("pg_toast.") for name in before)

        assert memory.erase(namespace="people", subject=MARKER).scrubbed
        memory.sync_from(stale)
        assert files_with_marker(admin) == set()
        assert (memory.get(*KEY).value, memory.verify().problems) == ("April", [])


def test_an_encrypted_log_shows_the_server_no_text_and_needs_its_key(new_database):
    url, key = new_database(), bytes(range(32))
    longest = [noise(seed, 800) for seed in range(3)]
    with Memory(PostgresStore(url, key=key)) as memory, connect(url) as admin:
        with memory.batch():
            memory.add_claim(*longest, "a\0b")
            for value in [*range(120), MARKER]:
                memory.add_claim("people", MARKER, "phone", value)
        assert len(memory.conflicts()) == 1
        assert files_with_marker(admin) == set()
    with Memory(PostgresStore(url, key=key)) as memory:
        assert MARKER in memory.get("people", MARKER, "phone").values
        assert (memory.get(*longest).value, memory.verify().problems) == ("a\0b", [])
    for wrong in None, bytes(32):
        with pytest.raises(StateFuseError, match="key"):
            PostgresStore(url, key=wrong)


def test_a_scrub_is_owed_while_an_old_snapshot_can_see_the_text(new_database, monkeypatch):
    url = new_database()
    with Memory(PostgresStore(url)) as memory, connect(url) as admin:
        claim = memory.add_claim(*KEY, MARKER)
        with admin.transaction(), monkeypatch.context() as patch:
            patch.setattr(_postgres, "_SCRUB_WAIT_SECONDS", 0.1)
            admin.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            assert not memory.erase(claim_ids=[claim]).scrubbed
            assert memory.get(*KEY).claims == []
        assert files_with_marker(admin) == {"statefuse_ops"}
        Memory(PostgresStore(url)).close()
        assert files_with_marker(admin) == set()


def test_a_scrub_is_owed_until_the_owner_of_the_tables_comes(memory, role, admin):
    name, url = role
    admin.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {name}")
    with Memory(PostgresStore(url)) as guest:
        assert not guest.erase(claim_ids=[guest.add_claim(*KEY, "April")]).scrubbed
        assert memory.store.scrub()
        assert guest.store.scrub()


def test_verify_names_a_row_that_was_changed(memory, admin):
    memory.add_claim(*KEY, "April")
    may = memory.add_claim(*KEY, "May")
    assert memory.verify().ok
    admin.execute("UPDATE statefuse_ops SET body = body || '!'::bytea WHERE position = 2")
    (problem,) = memory.verify().problems
    assert problem.startswith(f"op 2 ({may}) is damaged")


def test_a_dropped_table_is_damage(memory, admin):
    admin.execute("DROP TABLE statefuse_ops")
    with pytest.raises(CorruptionError, match="restore the log"):
        memory.get(*KEY)


def test_compaction_gives_space_back_and_keeps_the_answers(memory, admin):
    def size():
        return admin.execute("SELECT pg_total_relation_size('statefuse_ops')").fetchone()[0]

    for seed in range(10):
        memory.update_claim(*KEY, noise(seed, 50_000))
    before, digest = size(), memory.status().digest
    report = memory.compact()
    assert (report.claims, report.scrubbed) == (9, True)
    assert before - size() > 400_000
    assert (memory.get(*KEY).value, memory.status().digest) == (noise(9, 50_000), digest)
    assert memory.verify().problems == []


@pytest.mark.parametrize("name", ["copy.db", "copy.jsonl"])
def test_a_backup_is_a_file_with_the_same_ops(memory, tmp_path, name):
    memory.add_claim(*KEY, "April")
    memory.update_claim(*KEY, "May")
    assert memory.backup(tmp_path / name) == 2
    with Memory.open(tmp_path / name) as copy:
        assert (list(copy.ops()), copy.verify().problems) == (list(memory.ops()), [])
