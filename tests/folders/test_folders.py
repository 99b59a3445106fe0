import random
import shutil
from threading import Event

import pytest
from msgspec.structs import replace

from statefuse import (
    EncryptionError,
    Folder,
    FormatError,
    Memory,
    SigningKey,
    StateFuseError,
    StoreNotFoundError,
    ValidationError,
)
from statefuse.sync import FolderFiles


@pytest.fixture(autouse=True)
def cheap(monkeypatch):
    monkeypatch.setattr("statefuse.trust._cipher.SCRYPT_COST", 4)
    monkeypatch.setattr("statefuse.sync._folder_sync.PACK_FILES", 4)


@pytest.fixture
def shared(tmp_path):
    (folder := tmp_path / "shared").mkdir()
    return folder


def files(folder):
    return sorted(folder.glob("*.ops"))


def content(folder):
    """All the bodies in a folder's files."""
    reader = FolderFiles(Folder(folder))
    pages = [page for each in reader.listing(create=False).whole.items() for page in reader.read(*each)[1]]
    return b"".join(op.body or b"" for units, _ in pages for unit in units for op in unit)


def pulled(peer, **options):
    memory = Memory()
    memory.sync_from(peer, **options)
    assert memory.quarantine() == []
    return memory


def digest(memory):
    return memory.status().digest


def write(memory, peer, *subjects, namespace="n", **options):
    for subject in subjects:
        memory.add_claim(namespace, subject, "p", 1)
        report = memory.sync(peer, **options)
    return report


@pytest.mark.parametrize("kind", ["{}/new/", "file://{}/new", "memory://{}/new"])
def test_two_replicas_meet_in_a_folder_and_write_nothing_back(kind, tmp_path):
    peer, a, b = kind.format(tmp_path), Memory(), Memory()
    a.add_claim("n", "s", "p", 1)
    b.add_claim("n", "s", "p", 2)
    reports = [a.sync(peer), b.sync(peer), a.sync_from(peer), a.sync(peer)]
    assert [(r.applied, r.sent, len(r.new_conflicts)) for r in reports] == [
        (0, 1, 0),
        (1, 1, 1),
        (1, 0, 1),
        (0, 0, 0),
    ]
    assert digest(a) == digest(b)


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
@pytest.mark.parametrize("namespaces", [None, ["n"]])
def test_an_idle_sync_only_lists_and_one_claim_writes_little(name, namespaces, shared, tmp_path, monkeypatch):
    with Memory.open(tmp_path / name) as memory:
        with memory.batch():
            for number in range(300):
                memory.add_claim("n" if number % 3 else "other", f"s{number}", "p", number)
        memory.sync(shared, namespaces=namespaces)
    monkeypatch.setattr(FolderFiles, "read", lambda *_: pytest.fail("it read a file"))
    with Memory.open(tmp_path / name) as memory:
        report = write(memory, shared, "new", namespaces=namespaces)
        assert report.sent == 1 and report.bytes_sent < 600
        monkeypatch.setattr(memory.store, "write", lambda *_: pytest.fail("it wrote to the store"))
        assert memory.sync(shared, namespaces=namespaces).bytes_sent == 0
        monkeypatch.undo()


@pytest.mark.parametrize("damage", [lambda data: data[:50], lambda data: b"", lambda data: bytes(len(data))])
def test_a_file_that_is_not_whole_waits(damage, shared, caplog):
    write(a := Memory(), shared, "one", "two")
    data = (first := files(shared)[0]).read_bytes()
    first.write_bytes(damage(data))
    assert (b := pulled(shared)).status().ops == 1
    assert first.stem in caplog.text
    first.write_bytes(data)
    assert (b.sync(shared).sent, digest(b)) == (0, digest(a))


def test_copies_placeholders_and_names_in_capitals(shared):
    write(a := Memory(), shared, "one", "two", "three")
    one, two, three = files(shared)
    shutil.copy(one, shared / f"{one.stem} (conflicted copy 2026-01-01).ops")
    (shared / f"._{one.name}").write_bytes(b"resource fork")
    two.rename(shared / two.name.upper())
    three.unlink()
    (shared / f".{three.name}.icloud").write_bytes(b"placeholder")
    assert pulled(shared).status().ops == 2
    assert a.sync(shared).sent == 0
    a.erase(namespace="n", subject="one")
    a.sync(shared)
    assert b"one" not in content(shared) and b"two" in content(shared)


@pytest.mark.parametrize("namespaces", [None, ["n"]])
def test_what_a_folder_loses_is_written_again(namespaces, shared):
    write(a := Memory(), shared, "one", "two", "three", namespaces=namespaces)
    files(shared)[0].unlink()
    files(shared)[0].write_bytes(b"cut")
    assert a.sync(shared, namespaces=namespaces).sent == 2
    assert digest(pulled(shared)) == digest(a)


def test_an_unsigned_copy_does_not_keep_the_signed_one_out_and_the_trust_file_holds(shared, tmp_path):
    key = SigningKey.generate()
    trust = tmp_path / "trust.toml"
    trust.write_text(f'[[keys]]\nname = "a"\nkey = "{key.public_key}"\nwrite = true\n')
    (a := Memory(signing_key=key)).add_claim("n", "s", "p", 1)
    FolderFiles(Folder(shared)).add([([[replace(op, signature=None) for op in a.ops()]], None)], b"")
    write(Memory(), shared, "stranger")
    assert a.sync(shared).sent == 1
    report = (b := Memory(trust=trust)).sync(shared)
    assert (report.applied, report.quarantined, report.sent) == (1, 1, 0)
    write(b, shared, "packs")
    assert len(files(shared)) == 1 and pulled(shared).status().ops == 3


def test_a_passphrase(shared):
    write(a := Memory(), Folder(shared, passphrase="right"), "one")
    assert digest(pulled(Folder(shared, passphrase="right"))) == digest(a)
    before = files(shared)
    for memory in a, Memory():
        memory.add_claim("n", "two", "p", 1)
        for peer, cause in (shared, "give its passphrase"), (Folder(shared, passphrase="no"), "is wrong"):
            with pytest.raises(EncryptionError, match=cause):
                memory.sync(peer)
    assert files(shared) == before


def test_a_plain_folder_refuses_a_passphrase(shared):
    write(Memory(), shared, "one")
    with pytest.raises(EncryptionError, match="has plain files"):
        Memory().sync(Folder(shared, passphrase="right"))


def test_two_writers_start_an_encrypted_folder_at_once(shared, tmp_path):
    write(a := Memory(), Folder(shared, passphrase="x"), "one")
    write(b := Memory(), Folder(tmp_path / "other", passphrase="x"), "two")
    shutil.copytree(tmp_path / "other", shared, dirs_exist_ok=True)
    for memory in a, b:
        assert memory.sync(Folder(shared, passphrase="x")).applied == 1


def cite(memory, namespace, subject, evidence):
    return memory.add_claim(namespace, subject, "p", 1, evidence_ids=[evidence])


def test_a_filter_takes_the_evidence_that_it_cites_from_any_file(shared):
    a, b = Memory(), Memory()
    evidence = a.add_evidence("doc://1", "seen", source_id=a.add_source("tool"))
    cite(a, "other", "s", a.add_evidence("doc://2"))
    a.sync(shared)
    assert b.sync(shared, namespaces=["n"]).applied == 0
    cite(a, "n", "s", evidence)
    a.sync(shared)
    assert b.sync(shared, namespaces=["n"]).applied == 3
    assert digest(b) == digest(pulled(a, namespaces=["n"])) == digest(pulled(shared, namespaces=["n"]))
    cite(b, "n", "t", evidence)
    b.add_claim("private", "s", "p", 1)
    assert b.sync(shared, namespaces=["n"]).sent == 1


@pytest.mark.parametrize("namespaces", [None, ["n"]])
def test_an_erasure_reaches_the_files_of_others_and_those_that_come_back(namespaces, shared, tmp_path):
    a, b = Memory(), Memory()
    cite(a, "n", "secret-subject", a.add_evidence("doc://1", "secret-text"))
    write(a, shared, "stays")
    shutil.copytree(shared, tmp_path / "old")
    b.sync(shared, namespaces=namespaces)
    b.erase(namespace="n", subject="secret-subject")
    for _ in range(2):
        assert b"secret" in content(shared)
        b.sync(shared, namespaces=namespaces)
        assert b"secret" not in content(shared) and b"stays" in content(shared)
        assert a.sync(shared).sent == 0
        assert digest(a) == digest(b) == digest(pulled(shared))
        shutil.copytree(tmp_path / "old", shared, dirs_exist_ok=True)


def test_an_erasure_under_a_filter_spares_the_evidence_of_other_namespaces(shared):
    a, b = Memory(), Memory()
    cite(a, "n", "secret", evidence := a.add_evidence("doc://1", "needed"))
    a.sync(shared)
    b.sync(shared, namespaces=["n"])
    b.erase(namespace="n", subject="secret")
    cite(a, "other", "s", evidence)
    a.sync(shared)
    b.sync(shared, namespaces=["n"])
    a.sync(shared)
    assert b"secret" not in content(shared)
    assert [each.op(evidence).record.content for each in (a, pulled(shared))] == ["needed"] * 2


def test_a_pack_that_is_made_while_another_replica_reads(shared):
    write(a := Memory(), shared, "one", "two", "three")
    b = pulled(shared, progress=lambda done, total: (done, total) == (1, 3) and write(a, shared, "four"))
    assert len(files(shared)) == 1 and digest(b) == digest(a)


def test_pages(shared):
    write(Memory(), shared, "one", "two")
    b = Memory()
    assert [b.sync_from(shared, max_ops=1).has_more for _ in range(2)] == [True, False]
    assert b.status().ops == 2


@pytest.mark.parametrize("seed", range(6))
def test_replicas_agree_however_files_travel_between_their_folders(seed, tmp_path):
    chance, memories = random.Random(seed), [Memory() for _ in range(3)]
    folders, written, erased = [Folder(tmp_path / str(n)) for n in range(3)], [], set()
    for memory, folder in zip(memories, folders, strict=True):
        memory.sync(folder)
    for step in range(40):
        n, to = chance.sample(range(3), 2)
        written.append(subject := f"subject-{step:02}")
        write(memories[n], folders[n], subject)
        if chance.random() < 0.15:
            erased.add(subject)
            memories[n].erase(namespace="n", subject=subject)
        for file in files(tmp_path / str(n)):
            if chance.random() < 0.3:
                size = chance.choice([None, None, 99])
                (tmp_path / str(to) / file.name).write_bytes(file.read_bytes()[:size])
    for memory in memories * 2:
        memory.sync(folders[0])
    assert len({digest(each) for each in [*memories, pulled(folders[0])]}) == 1
    held = content(tmp_path / "0")
    assert {subject for subject in written if subject.encode() not in held} == erased


def test_background_sync(shared):
    a, b, arrived = Memory(), Memory(), Event()
    with a.background_sync({"s": shared}, interval=0.05), b.subscribe(lambda _: arrived.set()):  # noqa: SIM117
        with b.background_sync({"s": shared}, interval=0.05):
            a.add_claim("n", "s", "p", 1)
            assert arrived.wait(60)
    assert [(peer.name, peer.unsent, peer.last_error) for peer in a.status().peers] == [("s", 0, None)]


@pytest.mark.parametrize(
    "peer", ["b.db", "b.db/", "b", "b.bd", "stores", "stores/", "notes", "no/such/", "postgress://x/db"]
)
def test_a_mistyped_store_does_not_become_a_folder(peer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Memory.open("stores/b.db").close()
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "plan.md").touch()
    before = set(tmp_path.rglob("*"))
    with pytest.raises((ValidationError, StoreNotFoundError)):
        write(Memory(), peer, "one")
    assert set(tmp_path.rglob("*")) == before


def test_a_pull_makes_no_folder_and_a_file_is_none(tmp_path):
    with pytest.raises(StoreNotFoundError):
        Memory().sync_from(f"{tmp_path}/new/")
    (tmp_path / "file").touch()
    with pytest.raises(StateFuseError):
        write(Memory(), f"{tmp_path}/file/", "one")


def test_a_newer_format_is_refused(shared):
    (shared / "statefuse-v2-anything.ops").touch()
    with pytest.raises(FormatError, match="folder format 2; upgrade"):
        write(Memory(), shared, "one")
    assert len(files(shared)) == 1


def test_a_password_in_a_url_is_not_shown():
    assert repr(Folder("sftp://ana:p@ss@host/memory/", passphrase="x")) == "Folder('sftp://host/memory')"
