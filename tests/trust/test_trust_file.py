"""A trust file decides which ops from elsewhere are admitted."""

import pytest

from statefuse import Memory, ValidationError, repair
from statefuse.stores._opening import open_store
from tests.ops.forging import forge
from tests.sync.peers import bare, holding, holds, ids
from tests.trust.kit import EVERYTHING, KEY, SEAT, Signer, reasons, trust_text, write_trust
from tests.upkeep.looking import traces


@pytest.fixture
def author():
    (signer := Signer()).add_claim(*SEAT, "aisle")
    return signer


def untrusted(signer, why):
    return "untrusted", f"its key {signer.public_key} {why}"


def dispute(memory, namespace):
    claims = [memory.add_claim(namespace, "s", "p", value) for value in (1, 2)]
    return claims, memory.conflicts(namespace=namespace)[0]


ACTS = {
    "claim": ("write", lambda memory, space, claims, _: memory.add_claim(space, "s", "p", 3)),
    "retraction": ("write", lambda memory, space, claims, _: memory.retract_claim(claims[0])),
    "value retraction": ("write", lambda memory, space, claims, _: memory.retract_value(space, "s", "p", 1)),
    "derivation": ("write", lambda memory, _, claims, __: memory.add_derivation("r", claims[:1], claims[1:])),
    "rule": ("write", lambda memory, space, *_: memory.declare_predicate(space, "p", multi_valued=True)),
    "resolution": ("resolve", lambda memory, _, claims, conflict: memory.resolve(conflict, select=claims[0])),
    "erasure": ("erase", lambda memory, _, claims, __: memory.erase(claim_ids=claims[:1])),
}


@pytest.mark.parametrize(("right", "act"), ACTS.values(), ids=ACTS)
def test_each_kind_of_op_needs_its_own_right_in_its_own_namespace(trust, right, act):
    guest = Signer()
    receiver = Memory(trust=write_trust(trust, {guest: EVERYTHING | {right: ["open"]}}))
    disputes = {space: dispute(receiver, space) for space in ("open", "closed")}
    guest.sync_from(receiver)
    before = receiver.history("closed", "s", "p")
    for space, (claims, conflict) in disputes.items():
        act(guest, space, claims, conflict)

    report = receiver.sync_from(guest)
    assert (report.applied, report.quarantined) == (1, 1)
    assert reasons(receiver) == [untrusted(guest, f"may not {right} in 'closed'")]
    assert receiver.history("closed", "s", "p") == before


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({}, "may not write in 'n'"),
        ({"write": []}, "may not write in 'n'"),
        ({"write": ["*", "N", "nn"]}, "may not write in 'n'"),
        ({"write": True, "replica_ids": ["b"]}, "may not write as 'a'"),
        (EVERYTHING | {"revoked": True}, "is revoked"),
        (None, "is not in the trust file"),
    ],
)
def test_what_is_not_granted_waits_until_the_file_grants_it(author, trust, settings, why):
    receiver = Memory(trust=write_trust(trust, {} if settings is None else {author: settings}))
    receiver.sync_from(author)
    assert (receiver.get(*SEAT).status, reasons(receiver)) == ("unknown", [untrusted(author, why)])
    assert (receiver.sync_from(author).quarantined, receiver.retry_quarantine()) == (0, 0)

    write_trust(trust, {author: {"write": ["n"], "replica_ids": ["a", "b"]}})
    assert receiver.retry_quarantine() == 1
    assert (receiver.get(*SEAT).value, receiver.quarantine()) == ("aisle", [])


def test_the_next_sync_with_anyone_admits_what_the_changed_file_allows(author, trust, path):
    with Memory.open(path, trust=write_trust(trust, {})) as receiver:
        receiver.sync_from(author)
    write_trust(trust, {author: EVERYTHING})
    with Memory.open(path) as receiver:
        assert receiver.sync_from(Memory()).applied == 1
        assert receiver.get(*SEAT).value == "aisle"


def test_ops_dropped_from_the_quarantine_come_again_once_their_key_is_trusted(author, trust):
    receiver = Memory(trust=write_trust(trust, {}))
    receiver.sync_from(author)
    assert receiver.drop_quarantine() == 1
    write_trust(trust, {author: EVERYTHING})
    receiver.sync_from(author)
    assert ids(receiver) == ids(author)


def test_unsigned_ops_are_admitted_only_when_the_trust_file_is_given_up(trust):
    receiver = Memory(trust=write_trust(trust, {}))
    receiver.sync_from(holding(forge(), forge(signature=b"\2a later scheme")))
    assert reasons(receiver) == [("untrusted", "it is not signed")] * 2
    receiver.set_trust(None)
    assert receiver.retry_quarantine() == 2


def test_a_replica_does_not_check_its_own_writes(trust):
    memory = Memory(trust=write_trust(trust, {}))
    memory.add_claim(*SEAT, "aisle")
    (peer := Memory()).sync(memory)
    assert memory.sync(peer).quarantined == 0
    assert memory.get(*SEAT).value == "aisle"


def test_one_untrusted_op_holds_back_its_batch_and_no_other(trust):
    author = Signer()
    with author.batch():
        fine, refused = author.add_claim(*SEAT, "aisle"), author.add_claim("closed", "s", "p", 1)
    later = author.add_claim("n", "s", "p", 1)
    receiver = Memory(trust=write_trust(trust, {author: {"write": ["n"]}}))
    receiver.sync_from(author)
    assert (ids(receiver), holds(receiver)) == ({later}, {fine: "waiting", refused: "untrusted"})


def test_a_merge_needs_the_right_to_write_as_well(trust):
    guest = Signer()
    receiver = Memory(trust=write_trust(trust, {guest: {"resolve": True}}))
    _, conflict = dispute(receiver, "n")
    guest.sync_from(receiver)
    guest.resolve(conflict, value=3)
    assert receiver.sync_from(guest).applied == 0
    write_trust(trust, {guest: {"resolve": True, "write": True}})
    receiver.retry_quarantine()
    assert receiver.get("n", "s", "p").value == 3


@pytest.mark.parametrize(("settings", "applied"), [({"write": ["any"]}, 2), ({"resolve": True}, 0)])
def test_sources_and_evidence_need_the_right_to_write_somewhere(trust, settings, applied):
    author = Signer()
    author.add_evidence("chat://1", source_id=author.add_source("tool"))
    assert Memory(trust=write_trust(trust, {author: settings})).sync_from(author).applied == applied


def test_an_untrusted_retraction_cannot_vouch_for_a_claim_without_its_body(author, trust):
    (stranger := Signer()).sync_from(author)
    (claim,) = author.ops()
    retraction = stranger.op(stranger.retract_claim(claim.op_id))
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    receiver.sync_from(holding(bare(claim), retraction))
    assert holds(receiver) == {claim.op_id: "missing", retraction.op_id: "untrusted"}
    receiver.sync_from(author)
    assert receiver.get(*SEAT).value == "aisle"


@pytest.mark.parametrize(("erase", "erased"), [(["n"], False), (["n", "other"], True), (True, True)])
def test_evidence_is_erased_only_with_the_right_in_every_namespace_that_cites_it(trust, erase, erased):
    guest = Signer()
    receiver = Memory(trust=write_trust(trust, {guest: {"erase": erase}}))
    evidence = receiver.add_evidence("chat://1", "text", source_id=receiver.add_source("tool"))
    for namespace in "n", "other":
        receiver.add_claim(namespace, "s", "p", 1, evidence_ids=[evidence])
    guest.sync_from(receiver, namespaces=["n"])
    assert guest.erase(namespace="n").evidence == 1

    receiver.sync_from(guest)
    assert (receiver.op(evidence).body is None) == erased
    refusal = untrusted(guest, "may not erase evidence that other namespaces cite")
    assert (refusal in reasons(receiver)) != erased


def test_a_claim_on_the_same_page_protects_its_evidence_too(trust):
    owner, guest, relay = Signer(), Signer(), Memory()
    receiver = Memory(trust=write_trust(trust, {owner: EVERYTHING, guest: {"erase": ["n"]}}))
    evidence = owner.add_evidence("chat://1", "text")
    owner.add_claim(*SEAT, "aisle", evidence_ids=[evidence])
    for memory in guest, receiver:
        memory.sync_from(owner)
    claim = owner.add_claim("other", "s", "p", 1, evidence_ids=[evidence])
    guest.erase(namespace="n")
    for memory in owner, guest:
        relay.sync_from(memory)

    receiver.sync_from(relay)
    assert [each.content for each in receiver.evidence(claim)] == ["text"]


def test_a_key_may_erase_the_evidence_that_only_its_namespace_cites(trust):
    author = Signer()
    evidence = author.add_evidence("chat://1", "text")
    author.add_claim(*SEAT, "aisle", evidence_ids=[evidence])
    write_trust(trust, {author: {"write": ["n"], "erase": ["n"]}})
    early, late = Memory(trust=trust), Memory(trust=trust)
    early.sync_from(author)
    author.erase(namespace="n")
    for receiver in early, late:
        receiver.sync_from(author)
        assert list(receiver.ops()) == list(author.ops())


@pytest.fixture
def guarded(path, trust):
    """The path of a closed store that trusts nobody."""
    Memory.open(path, trust=write_trust(trust, {})).close()
    return path


def test_the_file_holds_for_whoever_opens_the_store_from_any_folder(author, path, trust, monkeypatch):
    monkeypatch.chdir(write_trust(trust, {}).parent)
    Memory.open(path, trust=trust.name).close()
    monkeypatch.chdir(trust.parent.parent)
    with Memory.open(path) as receiver:
        assert receiver.sync_from(author).quarantined == 1


def test_the_file_holds_for_a_memory_that_was_open_before_it_was_set(author, tmp_path, trust):
    with Memory.open(tmp_path / "a.db") as earlier:
        Memory.open(tmp_path / "a.db", trust=write_trust(trust, {})).close()
        assert earlier.sync_from(author).quarantined == 1


def test_the_file_holds_for_a_peer_that_pushes_by_path(author, guarded):
    report = author.sync(guarded)
    assert (report.sent, report.sent_quarantined) == (0, 1)
    with Memory.open(guarded) as receiver:
        assert (ids(receiver), list(holds(receiver).values())) == (set(), ["untrusted"])


def test_the_file_holds_for_append(author, guarded):
    with open_store(guarded, create=False) as store:
        store.append(*author.ops())
        assert reasons(Memory(store)) == [untrusted(author, "is not in the trust file")]
        assert store.head().position == 0


def test_the_file_holds_for_commit_batch(author, guarded):
    with Memory.open(guarded) as receiver:
        with pytest.raises(ValidationError, match="is not in the trust file"):
            receiver.commit_batch(author.ops())
        assert (ids(receiver), receiver.quarantine()) == (set(), [])


def test_the_file_holds_for_bundles(author, guarded, tmp_path):
    author.create_bundle(tmp_path / "a.bundle")
    with Memory.open(guarded) as receiver:
        report = receiver.apply_bundle(tmp_path / "a.bundle")
        assert (report.applied, report.quarantined) == (0, 1)
        assert receiver.quarantine()[0].peer == "bundle a.bundle"


@pytest.mark.parametrize("key", [None, KEY], ids=["plain", "encrypted"])
def test_a_backup_and_a_repair_keep_the_file_the_quarantine_and_unsigned_own_ops(author, path, trust, key):
    copy = path.with_stem("copy")
    with Memory.open(path, trust=write_trust(trust, {}), key=key) as memory:
        own = memory.add_claim("n", "s", "p", 1)
        memory.sync_from(author)
        memory.backup(copy)
    repair(path, key=key)
    author.add_claim(*SEAT, "window")
    for each in path, copy:
        with Memory.open(each, key=key) as memory:
            assert len(memory.quarantine()) == 1
            memory.sync_from(author)
            assert (ids(memory), len(memory.quarantine())) == ({own}, 2)


PUBLIC = "ed25519:" + "ab" * 32
ENTRY = f'[[keys]]\nkey = "{PUBLIC}"\n'
BAD_FILES = {
    "missing": (None, "cannot read"),
    "not TOML": ("[[keys]\n", "line 1"),
    "misspelt setting": (ENTRY + "revokd = true", "revokd"),
    "misspelt table": ("[[key]]\n", "`key`"),
    "text for a list": (ENTRY + 'write = "n"', r"keys\[0\]\.write"),
    "empty namespace": (ENTRY + 'erase = [""]', "number 1, erase"),
    "short key": ('[[keys]]\nkey = "ed25519:ab"', "64 hexadecimal"),
    "key twice": (ENTRY + ENTRY, "number 2.*twice"),
    "newer": ("version = 2\nlater = 1", "version 2; upgrade"),
    "huge": ("#" * (4 * 2**20 + 1), "larger than 4 MiB"),
}


@pytest.mark.parametrize(("text", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_admits_nothing_names_the_cause_and_loses_nothing(author, trust, text, cause):
    receiver = Memory(trust=write_trust(trust, {author: EVERYTHING}))
    trust.unlink() if text is None else trust.write_text(text)
    for attempt in (
        lambda: Memory(trust=trust),
        lambda: receiver.sync_from(author),
        lambda: receiver.commit_batch(author.ops()),
        lambda: author.sync(receiver),
    ):
        with pytest.raises(ValidationError, match=cause) as caught:
            attempt()
        assert str(trust) in str(caught.value)
    assert ids(receiver) == set()

    write_trust(trust, {author: EVERYTHING})
    assert receiver.sync_from(author).applied == 1


def test_erasure_and_backup_do_not_need_the_trust_file(author, guarded, trust):
    with Memory.open(guarded) as memory:
        memory.sync_from(author)
        trust.unlink()
        claim = memory.add_claim("n", "ana", "phone", "555-0100-0100")
        assert memory.erase(claim_ids=[claim]).scrubbed
        assert traces(guarded, "555-0100-0100") == []
        assert memory.backup(guarded.with_stem("copy")) == 2


SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "decomposed": lambda text: text.replace("é", "e\u0301").encode(),
}


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_the_file_reads_however_an_editor_saved_it(author, trust, encode):
    allowed = author.add_claim("café", "s", "p", 1)
    trust.write_bytes(encode(trust_text({author: {}}) + 'write = ["café"]\n'))
    (receiver := Memory(trust=trust)).sync_from(author)
    assert ids(receiver) == {allowed}
