"""A bundle carries ops whole, or is refused and changes nothing."""

import os
import shutil
import tracemalloc

import pytest

from statefuse import (
    CorruptionError,
    EncryptionError,
    FormatError,
    Memory,
    StateFuseError,
    UsageError,
    ValidationError,
)
from statefuse.sync import _receiver
from statefuse.trust import _cipher
from tests.ops.forging import forge
from tests.stored.make_v1 import write_everything
from tests.sync.peers import fill, filled, holding, holds, ids, write_batch
from tests.trust.kit import KEY, SEAT, says
from tests.upkeep.looking import traces

either = pytest.mark.parametrize("passphrase", [None, "sesame"], ids=["plain", "encrypted"])


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(_cipher, "SCRYPT_COST", 2)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(_receiver, "PAGE_OPS", 1)


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "first.bundle"


@pytest.fixture
def later(tmp_path):
    return tmp_path / "later.bundle"


def applied(bundle, **options):
    (memory := Memory()).apply_bundle(bundle, **options)
    return memory


@either
@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_a_bundle_carries_everything_and_twice_adds_nothing(bundle, tmp_path, name, passphrase):
    write_everything(author := Memory())
    count = author.create_bundle(bundle, passphrase=passphrase)
    with Memory.open(tmp_path / name) as receiver:
        first, second = (receiver.apply_bundle(bundle, passphrase=passphrase) for _ in range(2))
        assert list(receiver.ops()) == list(author.ops())
        assert says(receiver) == says(author)
    assert count == author.status().ops
    assert (first.applied, first.duplicates, first.bytes_received) == (count, 0, bundle.stat().st_size)
    assert first.new_conflicts == author.conflicts()
    assert (second.applied, second.duplicates, second.quarantined, second.new_conflicts) == (0, count, 0, [])


def test_an_op_without_its_body_meets_what_ended_it_on_a_later_page(bundle, small_pages):
    write_everything(author := Memory())
    author.create_bundle(bundle)
    report = (receiver := Memory()).apply_bundle(bundle)
    assert (report.applied, report.quarantined, says(receiver)) == (author.status().ops, 0, says(author))


def test_a_bundle_of_a_namespace_has_only_that_and_what_it_cites(bundle):
    author = Memory()
    source = author.add_source("tool")
    cited, other = (author.add_evidence(pointer, source_id=source) for pointer in ("a", "b"))
    with author.batch():
        claim = author.add_claim(*SEAT, "aisle", evidence_ids=[cited])
        author.add_claim("other", "s", "p", 1, evidence_ids=[other])
    assert author.create_bundle(bundle, namespaces=["n"]) == 3
    assert ids(applied(bundle)) == {source, cited, claim}


@either
def test_each_bundle_of_a_chain_has_just_what_came_since(tmp_path, passphrase):
    author, receiver, previous = Memory(), Memory(), None
    for number, count in enumerate([0, 3, 0, 2, 0, 0, 1]):
        new, path = fill(author, count), tmp_path / f"{number}.bundle"
        assert author.create_bundle(path, since=previous, passphrase=passphrase) == count
        assert ids(applied(path, passphrase=passphrase)) == set(new)
        receiver.apply_bundle(previous := path, passphrase=passphrase)
    assert says(receiver) == says(author)


def test_bundles_apply_in_any_order_and_a_later_one_erases(bundle, later):
    author = Memory()
    claim = author.add_claim(*SEAT, "aisle")
    author.create_bundle(bundle)
    author.erase(claim_ids=[claim])
    author.create_bundle(later, since=bundle)
    for first, second in (bundle, later), (later, bundle):
        (receiver := applied(first)).apply_bundle(second)
        assert set(receiver.ops()) == set(author.ops())
        assert receiver.op(claim).body is None


def test_a_later_bundle_of_a_namespace_brings_older_evidence_that_is_newly_cited(bundle, later):
    author = Memory()
    evidence = author.add_evidence("chat://1")
    author.add_claim("n", "s", "p", 1)
    author.create_bundle(bundle, namespaces=["n"])
    claim = author.add_claim(*SEAT, "aisle", evidence_ids=[evidence])
    author.create_bundle(later, namespaces=["n"], since=bundle)
    assert ids(applied(later)) == {evidence, claim}


def test_a_bundle_may_replace_the_one_that_it_follows(bundle):
    (author := filled(2)).create_bundle(bundle)
    new = fill(author, 1)
    author.create_bundle(bundle, since=bundle)
    assert ids(applied(bundle)) == set(new)


def test_since_must_be_of_this_store_and_these_namespaces(bundle, later):
    (author := filled(2)).create_bundle(bundle, namespaces=["n"])
    for memory, namespaces in (author, None), (author, ["n", "m"]), (filled(2), ["n"]):
        with pytest.raises(ValidationError, match="since"):
            memory.create_bundle(later, since=bundle, namespaces=namespaces)
    assert list(bundle.parent.iterdir()) == [bundle]


def test_a_store_that_was_rolled_back_leaves_nothing_out(bundle, later, tmp_path):
    with Memory.open(path := tmp_path / "a.db") as author:
        fill(author, 1)
    shutil.copy(path, tmp_path / "old.db")
    with Memory.open(path) as author:
        fill(author, 2)
        author.create_bundle(bundle)
    shutil.copy(tmp_path / "old.db", path)
    with Memory.open(path) as author:
        fill(author, 3)
        author.create_bundle(later, since=bundle)
        assert ids(applied(later)) == ids(author)


def assert_all_refused(contents, bundle, passphrase):
    receiver = Memory()
    accepted = []
    for label, content in contents:
        bundle.write_bytes(content)
        try:
            receiver.apply_bundle(bundle, passphrase=passphrase)
        except StateFuseError as error:
            assert bundle.name in str(error), label
        else:
            accepted.append(label)
    assert (accepted, ids(receiver), receiver.quarantine()) == ([], set(), [])


@pytest.fixture
def content(bundle, passphrase, small_pages):
    """The bytes of a bundle with two ops, each in a record of its own."""
    filled(2).create_bundle(bundle, passphrase=passphrase)
    assert len(ids(applied(bundle, passphrase=passphrase))) == 2
    return bundle.read_bytes()


@either
def test_a_bundle_cut_at_any_length_or_added_to_is_refused(bundle, content, passphrase):
    cuts = [(length, content[:length]) for length in range(len(content))]
    assert_all_refused([*cuts, ("byte", content + b"\0"), ("twice", content * 2)], bundle, passphrase)


@either
def test_a_bundle_altered_at_any_byte_is_refused(bundle, content, passphrase):
    flips = [(at, byte ^ mask) for at, byte in enumerate(content) for mask in (1, 128)]
    # No hash covers the format's number, or the type of the key's record.
    flips += [(at, byte) for at in (17, 18) for byte in range(256) if byte != content[at]]
    changed = (((at, byte), content[:at] + bytes([byte]) + content[at + 1 :]) for at, byte in flips)
    assert_all_refused(changed, bundle, passphrase)


def test_a_bundle_that_is_swapped_while_it_is_applied_stops_there(bundle, later, monkeypatch):
    monkeypatch.setattr(_receiver, "PAGE_BYTES", 1)
    for path in bundle, later:
        author = Memory()
        for index in range(4):
            author.add_claim("n", f"s{index}", "p", os.urandom(600_000).hex())
        author.create_bundle(path)
    receiver = Memory()
    with pytest.raises(CorruptionError):
        receiver.apply_bundle(bundle, progress=lambda *_: shutil.copyfile(later, bundle))
    assert ids(receiver).isdisjoint(ids(author))


@pytest.mark.parametrize(
    ("made", "given", "message"),
    [("one", "two", "passphrase is wrong"), ("one", None, "is encrypted"), (None, "one", "is not encrypted")],
)
def test_a_wrong_missing_or_needless_passphrase_is_named(bundle, made, given, message):
    filled(1).create_bundle(bundle, passphrase=made)
    with pytest.raises(EncryptionError, match=message):
        applied(bundle, passphrase=given)


def test_an_encrypted_bundle_shows_neither_content_nor_ids(bundle, later):
    author = Memory(replica_id="hidden-replica")
    op = author.op(author.add_claim("hidden-namespace", "hidden-subject", "p", "hidden-value"))
    author.create_bundle(bundle, passphrase="sesame")
    author.create_bundle(later)
    assert traces(bundle, "hidden-replica", "hidden-namespace", "hidden-subject", "hidden-value") == []
    assert (op.id in bundle.read_bytes(), op.id in later.read_bytes()) == (False, True)


def test_a_bundle_of_an_encrypted_store_has_only_the_passphrase_that_it_is_given(bundle, tmp_path):
    with Memory.open(tmp_path / "a.db", key=KEY) as author:
        author.add_claim(*SEAT, "aisle")
        author.create_bundle(bundle)
    assert applied(bundle).get(*SEAT).value == "aisle"


def test_a_bundle_is_compressed(bundle):
    write_batch(author := Memory(), 500)
    author.create_bundle(bundle)
    assert bundle.stat().st_size < 0.6 * sum(len(op.id + op.header + op.body) for op in author.ops())


def test_an_invalid_op_in_a_bundle_is_quarantined_and_the_rest_is_taken(bundle):
    bad, good = forge({"s": "s", "p": "p", "v": float("nan")}), forge()
    Memory(holding(bad, good)).create_bundle(bundle)
    receiver = applied(bundle)
    assert (ids(receiver), holds(receiver)) == ({good.op_id}, {bad.op_id: "invalid"})


def test_a_file_that_is_no_bundle_is_neither_applied_nor_overwritten(bundle):
    with pytest.raises(UsageError, match="there is no bundle"):
        applied(bundle)
    bundle.write_text("notes")
    with pytest.raises(FormatError, match="not a statefuse bundle"):
        applied(bundle)
    with pytest.raises(ValidationError, match="is not a bundle"):
        filled(1).create_bundle(bundle)
    assert bundle.read_text() == "notes"


def test_an_interrupted_bundle_leaves_the_earlier_file(bundle, small_pages):
    def interrupt(done, total):
        raise KeyboardInterrupt

    filled(1).create_bundle(bundle)
    before = bundle.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        filled(3).create_bundle(bundle, progress=interrupt)
    assert (bundle.read_bytes(), list(bundle.parent.iterdir())) == (before, [bundle])


def test_progress_runs_to_the_total(bundle, small_pages):
    made, taken = [], []
    filled(3).create_bundle(bundle, progress=lambda *step: made.append(step))
    applied(bundle, progress=lambda *step: taken.append(step))
    assert made == sorted(set(taken)) == [(1, 3), (2, 3), (3, 3)]


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_bundle_is_streamed_both_ways(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(_receiver, "PAGE_BYTES", 200_000)
    size, author = 24_000_000, Memory()
    for index in range(240):
        author.add_evidence(f"file://{index}", os.urandom(size // 480).hex())
    assert peak_bytes(lambda: author.create_bundle(bundle, passphrase="sesame")) < size / 3
    with Memory.open(tmp_path / "a.db") as receiver:
        assert peak_bytes(lambda: receiver.apply_bundle(bundle, passphrase="sesame")) < size / 3
        assert ids(receiver) == ids(author)
