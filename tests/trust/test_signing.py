"""Every op is signed, the signature goes wherever the op goes, and a false one is kept out."""

import os

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from statefuse import Memory, SigningKey, UsageError, ValidationError
from tests.stored.make_v1 import write_everything
from tests.sync.peers import altered, holding, holds, write_batch
from tests.trust.kit import EVERYTHING, KEY, SEAT, Signer, reasons, write_trust
from tests.upkeep.damage import run_sql

FALSE = "missing", "the signature does not match the op"


@pytest.fixture(scope="module")
def author():
    write_everything(signer := Signer())
    return signer


def assert_all_signed(memory, author):
    """Check each op as docs/reference/format.md says, with no help from the library."""
    public = bytes.fromhex(author.public_key.removeprefix("ed25519:"))
    assert list(memory.ops()) == list(author.ops())
    for op in memory.ops():
        assert op.signature[:33] == b"\1" + public
        message = b"statefuse op\0" + op.id + op.batch_size.to_bytes(4, "big")
        Ed25519PublicKey.from_public_bytes(public).verify(op.signature[33:], message)
    assert memory.verify().problems == []


def test_every_kind_of_op_is_signed_and_stays_so_without_its_body(author):
    kinds = "source evidence claim retraction derivation resolution predicate_rule erasure"
    assert {op.kind for op in author.ops()} == set(kinds.split())
    assert sum(op.body is None for op in author.ops()) == 2  # One is compacted, and one erased.
    assert_all_signed(author, author)


@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "encrypted"])
def test_signatures_survive_a_relay_on_any_store(author, path, trust, key):
    with Memory.open(path, key=key, signing_key=SigningKey.generate()) as relay:
        relay.sync_from(author)
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    with Memory.open(path, key=key) as relay:
        receiver.sync_from(relay)
    assert_all_signed(receiver, author)


def test_signatures_survive_a_bundle(author, tmp_path, trust):
    author.create_bundle(tmp_path / "all.bundle")
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    receiver.apply_bundle(tmp_path / "all.bundle")
    assert_all_signed(receiver, author)


def test_signatures_survive_a_backup(author, path):
    author.backup(path)
    with Memory.open(path) as copy:
        assert_all_signed(copy, author)


def test_signatures_survive_the_rewriting_of_a_file(path):
    author = Signer()
    with Memory.open(path, signing_key=author.key) as memory:
        write_everything(memory)
        author.sync_from(memory)
    with Memory.open(path) as memory:
        assert_all_signed(memory, author)


def test_one_namespace_of_a_signed_batch_travels_alone(trust):
    author = Signer()
    with author.batch():
        evidence = author.add_evidence("chat://1")
        wanted = [author.add_claim("n", subject, "p", 1, evidence_ids=[evidence]) for subject in "ab"]
        author.add_evidence("chat://2")
        author.add_claim("other", "s", "p", 1)
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    receiver.sync_from(author, namespaces=["n"])
    assert {op.op_id for op in receiver.signed_by(author.public_key)} == {evidence, *wanted}


def test_drafted_ops_are_signed_for_the_final_size_of_their_batch():
    author = Signer()
    with author.batch(commit=False) as draft:
        author.add_claim(*SEAT, "aisle")
        assert len(draft.ops) == 1
        author.add_claim(*SEAT, "window")
    (receiver := Memory()).commit_batch(draft.ops)
    assert receiver.signed_by(author.public_key) == draft.ops


def test_a_memory_without_a_key_signs_nothing():
    memory = Memory()
    assert memory.op(memory.add_claim(*SEAT, "aisle")).signature is None


def test_a_signature_altered_at_any_byte_is_not_trusted(trust):
    author = Signer()
    op = author.op(author.add_claim(*SEAT, "aisle"))
    write_trust(trust, {author: EVERYTHING})
    for at in range(len(op.signature)):
        (signature := bytearray(op.signature))[at] ^= 2
        report = Memory(trust=trust).sync_from(holding(altered(op, signature=bytes(signature))))
        assert (report.applied, report.quarantined) == (0, 1), at


FORGERIES = {
    "from another op": lambda op, other: other.signature,
    "under another key": lambda op, other: b"\1" + os.urandom(32) + op.signature[33:],
    "cut short": lambda op, other: op.signature[:-1],
    "no key": lambda op, other: b"\1",
    "too long": lambda op, other: op.signature + b"\0",
}


@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES)
def test_a_false_signature_is_kept_out_with_no_trust_file_and_does_not_block_the_true_one(forge):
    author, receiver = Signer(), Memory()
    op, other = (author.op(author.add_claim(*SEAT, value)) for value in ("aisle", "window"))
    forged = altered(op, signature=forge(op, other))
    with pytest.raises(ValidationError, match="signature"):
        receiver.commit_batch([forged])
    assert receiver.sync_from(holding(forged)).applied == 0
    assert reasons(receiver) == [FALSE]

    receiver.sync_from(author)
    assert (list(receiver.ops()), receiver.quarantine()) == ([op, other], [])


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_relay_cannot_change_the_size_of_a_signed_batch(size):
    author, receiver = Signer(), Memory()
    write_batch(author, 3)
    receiver.sync_from(holding(*(altered(op, batch_size=size) for op in list(author.ops())[:size])))
    assert (receiver.status().ops, set(reasons(receiver))) == (0, {FALSE})


def test_a_stripped_signature_does_not_block_the_signed_copy(trust):
    author = Signer()
    op = author.op(author.add_claim(*SEAT, "aisle"))
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    receiver.sync_from(holding(altered(op, signature=None)))
    assert holds(receiver) == {op.op_id: "untrusted"}
    receiver.sync_from(author)
    assert (list(receiver.ops()), receiver.quarantine()) == ([op], [])


def test_verify_finds_a_signature_that_was_swapped_in_the_file(tmp_path):
    with Memory.open(path := tmp_path / "a.db", signing_key=SigningKey.generate()) as memory:
        write_batch(memory, 2)
    first = "SELECT signature FROM statefuse_ops WHERE position = 1"
    run_sql(path, f"UPDATE statefuse_ops SET signature = ({first})")
    with Memory.open(path) as memory:
        (problem,) = memory.verify().problems
    assert problem.startswith("op 2 ") and FALSE[1] in problem


def test_a_saved_key_is_private_and_signs_by_its_path(tmp_path):
    (key := SigningKey.generate()).save(file := tmp_path / "a.key")
    memory = Memory(signing_key=file)
    claim = memory.add_claim(*SEAT, "aisle")
    assert [op.op_id for op in memory.signed_by(key.public_key)] == [claim]
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600
    assert repr(key) == f"<SigningKey {key.public_key}>"


def test_saving_a_key_never_overwrites(tmp_path):
    (first := SigningKey.generate()).save(file := tmp_path / "a.key")
    with pytest.raises(UsageError, match="name a new file"):
        SigningKey.generate().save(file)
    assert SigningKey.load(file).public_key == first.public_key


@pytest.mark.parametrize("content", [None, b"", b"ed25519:00", bytes(range(256))])
def test_a_file_that_is_no_key_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.key").write_bytes(content)
    with pytest.raises(ValidationError, match=r"signing_key.*a\.key"):
        Memory(signing_key=tmp_path / "a.key")
