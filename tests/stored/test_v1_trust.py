"""Encrypted stores, bundles, signatures and trust files of version 1 open for ever.

The files in v1_trust/ come from make_v1_trust.py. If a test here fails, mend the library and not the files.
"""

import shutil

import pytest

from statefuse import FormatError, Memory, Op, ValidationError
from statefuse.stores._envelope import seal, unseal
from tests.stored.make_v1_trust import FOLDER, PASSPHRASE, SECRETS, SIGNING_KEY
from tests.upkeep.damage import change_lines, replace_bytes, run_sql

DIGEST = "88dbb9707939c1a2825a06ff64c35b3e2bc21d0157faaee3c89efadf9ce74b3e"
PUBLIC_KEY = "ed25519:29acbae141bccaf0b22e1a94d34d0bc7361e526d0bfe12c89794bc9322966dd7"
BUNDLES = {"plain.bundle": None, "encrypted.bundle": PASSPHRASE}
SEAT = "n", "seat", "side"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "copy")


def assert_holds_the_history(memory):
    status, answer = memory.status(), memory.get(*SEAT)
    assert (status.digest, status.ops, status.claims) == (DIGEST, 6, 2)
    assert (answer.status, answer.value) == ("resolved", "window")
    assert [each.content for each in memory.evidence(answer.claims[1])] == ["A window, please."]
    assert memory.get("other", "ana", "phone").status == "unknown"
    assert (len(memory.signed_by(PUBLIC_KEY)), memory.verify().problems) == (6, [])


@pytest.mark.parametrize("name", SECRETS)
def test_an_encrypted_store_opens_and_takes_new_writes(folder, name):
    with Memory.open(folder / name, create=False, **SECRETS[name]) as memory:
        assert_holds_the_history(memory)
        memory.update_claim(*SEAT, "middle")
    with Memory.open(folder / name, **SECRETS[name]) as memory:
        assert (memory.replica_id, memory.get(*SEAT).value) == ("a", "middle")


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_applies(name):
    (memory := Memory()).apply_bundle(FOLDER / name, passphrase=BUNDLES[name])
    assert_holds_the_history(memory)


def test_a_signed_op_is_trusted():
    op_id, header, body, signature = map(
        bytes.fromhex, (FOLDER / "signed-op.txt").read_text().split("\n")[1:5]
    )
    memory = Memory(trust=FOLDER / "trust.toml")
    memory.commit_batch([op := Op(op_id, header, body, 1, signature)])
    assert (memory.get(*SEAT).value, memory.signed_by(PUBLIC_KEY)) == ("aisle", [op])


def test_a_trust_file_grants_what_it_granted():
    memory = Memory(trust=FOLDER / "trust.toml")
    memory.apply_bundle(FOLDER / "plain.bundle")
    (renamed := Memory(replica_id="b", signing_key=SIGNING_KEY)).add_claim(*SEAT, "middle")
    memory.sync_from(renamed)
    assert memory.get(*SEAT).value == "window"
    assert {each.reason for each in memory.quarantine() if each.hold == "untrusted"} == {
        f"its key {PUBLIC_KEY} may not erase in 'other'",
        f"its key {PUBLIC_KEY} may not write as 'b'",
    }


def test_a_newer_trust_file_asks_for_an_upgrade(folder):
    replace_bytes(folder / "trust.toml", b"version = 1", b"version = 2")
    with pytest.raises(ValidationError, match="version 2; upgrade statefuse"):
        Memory(trust=folder / "trust.toml")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("plain.bundle", b"bundle\n\1", b"bundle\n\2"), ("encrypted.bundle", b"\x94\1\x08", b"\x94\2\x08")],
    ids=["bundle format", "encryption format"],
)
def test_a_newer_bundle_asks_for_an_upgrade(folder, name, old, new):
    replace_bytes(folder / name, old, new)
    with pytest.raises(FormatError, match="upgrade statefuse"):
        Memory().apply_bundle(folder / name, passphrase=BUNDLES[name])


def with_newer_encryption(line):
    envelope = unseal(line.strip())
    envelope.key = b"\x92\2\xc0"
    return seal(envelope)


@pytest.mark.parametrize("name", SECRETS)
def test_a_store_with_newer_encryption_asks_for_an_upgrade(folder, name):
    if name.endswith(".db"):
        run_sql(folder / name, "UPDATE statefuse_notes SET value = x'9202c0' WHERE space = 'encryption'")
    else:
        change_lines(folder / name, lambda lines: map(with_newer_encryption, lines))
    with pytest.raises(FormatError, match="encrypted in a newer format; upgrade statefuse"):
        Memory.open(folder / name, **SECRETS[name])
