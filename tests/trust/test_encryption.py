"""An encrypted store shows no content in its files, and otherwise behaves as a plain one."""

import sqlite3
from contextlib import closing

import msgpack
import pytest

from statefuse import (
    CorruptionError,
    EncryptionError,
    JsonlStore,
    Memory,
    SQLiteStore,
    ValidationError,
    doctor,
    repair,
)
from statefuse.testing import OpStoreContract
from tests.ops.forging import forge
from tests.stored.make_v1 import write_everything
from tests.sync.peers import holding, ids, write_batch
from tests.trust.kit import KEY, SEAT, says
from tests.upkeep.damage import change_lines, copy_of, run_sql
from tests.upkeep.looking import traces

OTHER_KEY = bytes(32)
FIELDS = "subject predicate value rival pointer content actor label context reason rule held key"
SECRET = {field: f"hidden-{field}-text" for field in FIELDS.split()}


class TestEncryptedJsonlStore(OpStoreContract):
    durable = True

    def open_store(self, folder):
        return JsonlStore(folder / "log.jsonl", key=KEY)


class TestEncryptedSQLiteStore(OpStoreContract):
    durable = several_writers = True

    def open_store(self, folder):
        return SQLiteStore(folder / "log.db", key=KEY)


def write_secrets(memory):
    topic = "n", SECRET["subject"], SECRET["predicate"]
    source = memory.add_source("tool", actor_id=SECRET["actor"])
    evidence = memory.add_evidence(SECRET["pointer"], SECRET["content"], source_id=source)
    extras = {"labels": [SECRET["label"]], "context": {"where": SECRET["context"]}}
    memory.add_claim(*topic, SECRET["value"], evidence_ids=[evidence], **extras)
    memory.add_claim(*topic, SECRET["rival"], idempotency_key=SECRET["key"])
    memory.resolve(memory.conflicts()[0], outcome="abstain", reason=SECRET["reason"])
    memory.declare_predicate("n", SECRET["rule"], compare="text")
    memory.sync_from(holding(forge({"s": SECRET["held"], "p": "p", "v": float("nan")})))
    write_batch(memory, 120)  # Enough for a checkpoint.
    assert (memory.status().conflicts, memory.status().quarantined) == (1, 1)


def test_the_search_for_content_finds_it_in_a_plain_store(path):
    with Memory.open(path) as memory:
        write_secrets(memory)
    assert {marker for _, marker in traces(path, *SECRET.values())} == {*SECRET.values()} - {SECRET["key"]}


@pytest.mark.parametrize("secret", [{"key": KEY}, {"passphrase": "hidden-passphrase"}], ids=["key", "phrase"])
def test_no_content_is_readable_in_any_file(path, secret):
    def readable():
        return traces(path, "hidden-passphrase", *SECRET.values())

    with Memory.open(path, **secret) as memory:
        write_secrets(memory)
        assert readable() == []
        memory.erase(namespace="n", subject="s1")
        memory.status()
        assert readable() == []
        for suffix in ".db", ".jsonl":
            memory.backup(path.with_name(f"{path.name}-copy{suffix}"))
    assert readable() == []
    repair(path, **secret)
    assert readable() == []
    assert KEY not in path.read_bytes()


def test_equal_subjects_and_predicates_do_not_look_alike_across_keys_or_stores(tmp_path):
    hashes = []
    for name in "a.db", "b.db":
        with Memory.open(tmp_path / name, key=KEY) as memory:
            memory.add_claim("n", "same", "same", 1)
            memory.add_claim("m", "same", "same", 1)
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            topics = connection.execute("SELECT topic FROM statefuse_ops")
            hashes += [part for (topic,) in topics for part in topic.split("\x1f")[1:]]
    assert len(set(hashes)) == 8


@pytest.mark.parametrize(
    ("made", "given", "message"),
    [
        ({"key": KEY}, {"key": OTHER_KEY}, "the key is wrong"),
        ({"passphrase": "one"}, {"passphrase": "One"}, "the passphrase is wrong"),
        ({"key": KEY}, {}, "is encrypted; give its key or passphrase"),
        ({"key": KEY}, {"passphrase": "one"}, "with a key, not a passphrase"),
        ({"passphrase": "one"}, {"key": KEY}, "with a passphrase, not a key"),
        ({}, {"key": KEY}, "is not encrypted"),
    ],
)
def test_a_wrong_missing_or_needless_key_is_named_and_changes_nothing(path, made, given, message):
    with Memory.open(path, **made) as memory:
        memory.add_claim(*SEAT, "aisle")
    before = path.read_bytes()
    for attempt in lambda: Memory.open(path, **given), lambda: repair(path, force=True, **given):
        with pytest.raises(EncryptionError, match=message) as caught:
            attempt()
        assert path.name in str(caught.value)
    assert path.read_bytes() == before
    with Memory.open(path, **made) as memory:
        assert memory.get(*SEAT).value == "aisle"


def test_a_store_is_encrypted_before_its_first_write(path):
    Memory.open(path, key=KEY).close()
    with pytest.raises(EncryptionError):
        Memory.open(path)


@pytest.mark.parametrize(
    "secret",
    [{"key": b""}, {"key": KEY[1:]}, {"key": "k" * 32}, {"passphrase": ""}, {"key": KEY, "passphrase": "p"}],
)
def test_a_malformed_secret_makes_no_store(path, secret):
    with pytest.raises(ValidationError, match=next(iter(secret))):
        Memory.open(path, **secret)
    assert not path.exists()


def test_a_passphrase_is_stretched_at_full_cost_and_compares_in_nfc(tmp_path, real_cost):
    Memory.open(path := tmp_path / "a.db", passphrase="caf\u00e9").close()
    Memory.open(path, passphrase="cafe\u0301").close()
    with closing(sqlite3.connect(path)) as connection:
        ((record,),) = connection.execute("SELECT value FROM statefuse_notes WHERE space = 'encryption'")
    assert msgpack.unpackb(record)[:2] == [1, 17]


@pytest.fixture
def plain(path):
    """Write a history to an encrypted store at `path`, and give a plain replica of it."""
    with Memory.open(path, key=KEY) as memory:
        memory.store._skip_syncs()
        write_everything(memory)
        with memory.batch():
            for index in range(120):
                memory.add_claim("nm"[index % 2], f"s{index // 12}", f"p{index // 4}", index)
        replica = copy_of(memory)
        assert says(memory) == says(replica)
    return replica


def test_reads_give_what_a_plain_store_gives_in_the_same_order(path, plain):
    with Memory.open(path, key=KEY) as memory:
        assert says(memory) == says(plain)
        for query in {}, {"namespace": "m"}, {"subject": "s3"}, {"namespace": "n", "subject": "dispute"}:
            assert memory.conflicts(**query) == plain.conflicts(**query) != []
        assert memory.conflicts(offset=7, limit=5) == plain.conflicts()[7:12]
        assert memory.history("n", "order", "price") == plain.history("n", "order", "price")
        assert memory.written("k") == plain.written("k")
        assert memory.verify().problems == []
    assert {finding.level for finding in doctor(path, key=KEY)} == {"ok"}


def test_a_rule_reaches_the_keys_of_every_subject(path, plain):
    plain.declare_predicate("n", "p4", multi_valued=True)
    plain.retract_value("m", "s0", "p0", 1)
    with Memory.open(path, key=KEY) as memory:
        memory.status()
        memory.sync_from(plain)
        assert memory.get("n", "s1", "p4").status == "multiple"
        assert says(memory) == says(plain)


def test_sqlite_saves_a_checkpoint_and_carries_it_on(tmp_path):
    def saved():
        with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
            return connection.execute("SELECT * FROM statefuse_checkpoints").fetchall()

    with Memory.open(tmp_path / "a.db", key=KEY) as memory:
        write_secrets(memory)
    first = saved()
    with Memory.open(tmp_path / "a.db", key=KEY) as memory:
        (conflict,) = memory.conflicts()
        assert saved() == first != []  # A rebuild would have sealed it anew.
        memory.retract_claim(conflict.candidates[0].claim_id)
        write_batch(memory, 120, "later")
    with Memory.open(tmp_path / "a.db", key=KEY) as memory:
        assert saved() != first
        assert (memory.conflicts(), memory.verify().problems) == ([], [])


@pytest.mark.parametrize(
    "selection", [{"namespace": "n", "subject": "launch"}, {"namespace": "m"}, {"source": "ana"}], ids=str
)
def test_erasure_removes_what_it_removes_from_a_plain_store(path, plain, selection):
    expected = plain.erase(**selection, dry_run=True)
    with Memory.open(path, key=KEY) as memory:
        report = memory.erase(**selection)
    assert (report.claims, report.evidence, report.scrubbed) == (expected.claims, expected.evidence, True)
    assert report.claims > 0
    with Memory.open(path, key=KEY) as memory:
        plain.sync_from(memory)
        assert list(memory.ops()) == list(plain.ops())
        assert (says(memory), memory.verify().problems) == (says(plain), [])


def test_compaction_drops_bodies_and_changes_no_answer(path, plain):
    with Memory.open(path, key=KEY) as memory:
        old = memory.add_claim(*SEAT, "window")
        memory.update_claim(*SEAT, "middle", replaces=[old])
        before = says(memory)
        memory.compact()
    with Memory.open(path, key=KEY) as memory:
        assert (memory.op(old).body, says(memory), memory.verify().problems) == (None, before, [])


@pytest.mark.parametrize("name", ["copy.db", "copy.jsonl"])
@pytest.mark.parametrize("secret", [{}, {"passphrase": "new"}], ids=["same key", "new passphrase"])
def test_a_backup_is_encrypted_alike_or_under_a_new_secret(path, plain, name, secret):
    with Memory.open(path, key=KEY) as memory:
        memory.backup(path.with_name(name), **secret)
    with Memory.open(path.with_name(name), **secret or {"key": KEY}) as copy:
        assert (says(copy), copy.verify().problems) == (says(plain), [])


def test_a_backup_encrypts_a_plain_store(path):
    write_secrets(memory := Memory())
    memory.backup(path, key=KEY)
    assert traces(path, *SECRET.values()) == []
    with Memory.open(path, key=KEY) as copy:
        assert (says(copy), copy.quarantine()) == (says(memory), memory.quarantine())


@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "same key"])
def test_a_peer_at_a_path_is_opened_with_our_key_if_it_needs_one(path, key):
    with Memory.open(other := path.with_stem("other"), key=key) as peer:
        peer.add_claim(*SEAT, "window")
    with Memory.open(path, key=KEY) as memory:
        memory.add_claim(*SEAT, "aisle")
        report = memory.sync(other)
    assert (report.applied, report.sent, len(report.new_conflicts)) == (1, 1, 1)
    with pytest.raises(EncryptionError, match="give its key"):
        Memory().sync_from(path)


def test_a_second_opener_sees_later_writes_and_erasures(path):
    with Memory.open(path, key=KEY) as writer, Memory.open(path, key=KEY) as reader:
        claim = writer.add_claim(*SEAT, "aisle")
        assert reader.get(*SEAT).value == "aisle"
        writer.erase(claim_ids=[claim])
        assert reader.get(*SEAT).status == "unknown"


def damage(path, commit):
    """Spoil the ciphertext of one commit. Number 0 is the line that starts a JSONL file."""
    if path.suffix == ".db":
        run_sql(path, f"UPDATE statefuse_ops SET body = zeroblob(length(body)) WHERE position = {commit}")
    else:
        change_lines(
            path,
            lambda lines: [*lines[:commit], lines[commit][:-20] + b'AAAA"}\n', *lines[commit + 1 :]],
        )


@pytest.fixture
def three_ops(path):
    with Memory.open(path, key=KEY, replica_id="a") as memory:
        memory.add_claim("n", "s", "p", 1)
        memory.add_claim(*SEAT, "aisle")
        memory.add_claim("n", "t", "p", 1)
        return copy_of(memory)


def test_damaged_ciphertext_is_reported_and_repaired_from_a_peer(path, three_ops):
    damage(path, 2)
    with pytest.raises(CorruptionError, match="repair"), Memory.open(path, key=KEY) as memory:
        memory.get(*SEAT)
    with pytest.raises(CorruptionError, match="could not be recovered"):
        repair(path, key=KEY)

    report = repair(path, [three_ops], key=KEY)
    assert (report.ops, report.refetched, report.lost) == (3, 1, [])
    with Memory.open(path, key=KEY) as memory:
        assert (says(memory), memory.replica_id, memory.verify().problems) == (says(three_ops), "a", [])


@pytest.mark.parametrize("path", ["store.jsonl"], indirect=True)
def test_a_damaged_first_line_does_not_lose_the_key(path, three_ops):
    damage(path, 0)
    repair(path, [three_ops], key=KEY)
    with Memory.open(path, key=KEY) as memory:
        assert ids(memory) == ids(three_ops)


@pytest.mark.parametrize("path", ["store.db"], indirect=True)
def test_verify_finds_a_body_that_was_moved_to_another_row(path, three_ops):
    first = "SELECT body FROM statefuse_ops WHERE position = 1"
    run_sql(path, f"UPDATE statefuse_ops SET body = ({first}) WHERE position = 2")
    with Memory.open(path, key=KEY) as memory:
        assert "does not decrypt" in memory.verify().problems[0]


@pytest.mark.parametrize("path", ["store.jsonl"], indirect=True)
def test_a_plain_line_cannot_be_added_to_an_encrypted_file(path, three_ops):
    three_ops.backup(other := path.with_stem("other"))
    change_lines(path, lambda lines: [*lines, other.read_bytes()])
    with pytest.raises(CorruptionError, match="line 5 is not encrypted"):
        Memory.open(path, key=KEY)
