import asyncio
import shutil
from random import Random

import pytest
from pycrdt import Array, Doc, Map, Text, XmlElement, XmlFragment, XmlText

from statefuse import AsyncMemory, Memory, SigningKey, UsageError, ValidationError
from statefuse.documents import _loading
from statefuse.documents._yjs import content_of
from tests.history.life import edit


def append(memory, words, name="plan"):
    with memory.document("n", name) as doc:
        text = doc.get("text", type=Text)
        text += words


def read(memory, **options):
    with memory.document("n", "plan", **options) as doc:
        return content_of(doc)


def test_a_block_is_one_op_or_none():
    memory = Memory()
    with memory.document("n", "plan") as doc:
        assert type(doc) is Doc
        doc["text"], doc["tasks"] = Text("Plan"), Array([Map({"done": False})])
        doc["tasks"][0]["done"] = True
    with pytest.raises(KeyError), memory.document("n", "plan") as doc:
        doc["text"].clear()
        raise KeyError
    assert read(memory) == {"tasks": [{"done": True}], "text": "Plan"}
    (op,) = memory.ops()
    assert (op.kind, op.record.name, memory.status().claims) == ("document_update", "plan", 0)
    assert not memory.materialize().active_claims_by_key


def test_edits_join_a_batch_and_tell_subscribers():
    memory, changes = Memory(), []
    with memory.subscribe(changes.append):
        with memory.batch(commit=False):
            append(memory, "never")
        with memory.batch():
            append(memory, "one ")
            append(memory, "two")
    assert read(memory) == {"text": "one two"}
    assert [(each.documents, each.keys) for each in changes] == [({"n": ["plan"]}, [])]


def test_copies_of_one_store_edit_apart_and_merge(tmp_path):
    with Memory.open(tmp_path / "a.db", replica_id="a") as memory:
        append(memory, "start")
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    with Memory.open(tmp_path / "a.db") as one, Memory.open(tmp_path / "b.db") as other:
        append(one, " one")
        append(other, " two")
        one.sync(other)
        assert read(one) == read(other) and sorted(read(one)["text"].split()) == ["one", "start", "two"]
        assert one.documents() == other.documents() and one.documents()[0].version.count(",") == 1


@pytest.mark.parametrize("seed", range(20))
def test_documents_converge_whatever_the_order_and_whatever_is_cached(seed, monkeypatch):
    monkeypatch.setattr(_loading, "_SAVE_EVERY", 2)
    draw, replicas = Random(seed), [Memory() for _ in range(3)]
    for _ in range(40):
        with draw.choice(replicas).document("n", "plan") as doc:
            edit(doc, draw)
        one, other = draw.sample(replicas, 2)
        one.sync_from(other, max_ops=draw.randint(1, 3))
    for other in replicas[1:] * 2:
        replicas[0].sync(other)
    shuffled, plain = Memory(), Doc()
    for op in draw.sample(ops := list(replicas[0].ops()), len(ops)):
        shuffled.store.append(op)
        read(shuffled)
    for op in ops:
        plain.apply_update(op.record.update)
    expected = read(shuffled)
    assert [read(each) for each in replicas] == [expected] * 3
    assert str(plain.get("text", type=Text)) == expected.get("text", "")


def test_opening_reads_only_the_updates_since_the_last_save(tmp_path, monkeypatch):
    with Memory.open(tmp_path / "a.db") as memory:
        for _ in range(100):
            append(memory, "x")
        assert read(memory, as_of=10) == {"text": "x" * 10}
    seen, sound_updates = [], _loading.sound_updates
    monkeypatch.setattr(_loading, "sound_updates", lambda *a: seen.extend(a[0]) or sound_updates(*a))
    with Memory.open(tmp_path / "a.db") as memory:
        assert read(memory) == {"text": "x" * 100} and len(seen) == 4


@pytest.mark.parametrize("name", ["a.db", "a.jsonl"])
def test_documents_are_signed_sealed_and_erased_like_other_ops(tmp_path, name):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    key = SigningKey.generate()
    with Memory.open(tmp_path / f"sealed-{name}", key=bytes(32), signing_key=key) as sealed:
        for _ in range(40):
            append(sealed, "MARKER", "MARKER")
        append(sealed, "stays")
        assert len(sealed.signed_by(key.public_key)) == 41 and b"MARKER" not in on_disk()
        with Memory.open(tmp_path / name) as memory:
            memory.sync_from(sealed)
            append(memory, "!", "MARKER")
            memory.cite_document("n", "MARKER", "MARKER, quoted")
            assert b"MARKER" in on_disk()
            assert memory.erase(namespace="n", subject="MARKER").other_ops == 41
            assert b"MARKER" not in on_disk()
            sealed.sync_from(memory)
            assert [each.name for each in sealed.documents() + memory.documents(as_of=41)] == ["plan"] * 2
            assert sealed.verify().ok and memory.verify().ok and sealed.compact().claims == 0


def test_a_claim_cites_a_version_that_any_replica_can_open():
    memory, peer = Memory(), Memory()
    append(peer, "unseen ")
    append(memory, "Ship in May.")
    claim = memory.add_claim(
        "n", "launch", "month", "May", evidence_ids=[memory.cite_document("n", "plan", "May")]
    )
    append(memory, " Or June.")
    peer.sync_from(memory, namespaces=["n"])
    (evidence,) = peer.evidence(claim)
    assert evidence.pointer.startswith("document:n/plan@") and evidence.content == "May"
    assert read(peer, version=evidence.pointer) == {"text": "Ship in May."}
    with pytest.raises(UsageError, match="cannot be edited"), peer.document("n", "plan", as_of=1) as doc:
        doc["text"].clear()
    with pytest.raises(ValidationError, match="no document"):
        memory.cite_document("n", "other")
    with pytest.raises(ValidationError, match="not here yet"):
        read(memory, version=peer.documents(as_of=1)[0].version)


def test_a_rollback_restores_formatting_embeds_xml_and_any_script():
    memory = Memory()
    with memory.document("n", "plan") as doc:
        doc["text"] = text = Text("héllo 🙂 世界")
        text.format(0, 3, {"bold": True})
        text.insert_embed(3, {"image": "a.png"}, {"width": 2})
        text.insert_embed(0, Map({"note": Text("nested")}))
        doc["page"] = XmlFragment([XmlElement("p", {"class": "a"}, [XmlText("first")]), XmlElement("hr")])
        doc["map"] = Map({"list": Array([1, b"\0", None, {"a": [0.5]}]), "sub": Doc(guid="g"), "n": 1})
    before = read(memory)
    with memory.document("n", "plan") as doc:
        del doc["text"][0:9]
        doc["text"].insert(0, "né", {"italic": True})
        (paragraph := doc["page"].children[0]).attributes["class"] = "b"
        paragraph.children[0].insert(0, "not ")
        del doc["page"].children[1]
        doc["map"]["n"] = Text("one")
    changed = read(memory)
    with memory.document("n", "plan") as doc:
        for name in "text", "map":
            doc[name].clear()
        del doc["page"].children[0]
    for position, expected in (2, changed), (1, before), (0, {}), (1, before):
        memory.rollback(position)
        assert read(memory) == expected


def test_a_rollback_of_one_author_keeps_the_others_edits_between():
    memory, rogue = Memory(replica_id="a"), Memory(replica_id="b")
    append(memory, "Keep this.")
    for author, words in (rogue, " Bad one."), (memory, " Good."), (rogue, " Bad two."), (memory, " Fine."):
        memory.sync(rogue)
        append(author, words)
    with rogue.document("n", "plan") as doc:
        del doc["text"][0:5]
    memory.sync(rogue)
    memory.rollback(0, author="b")
    assert read(memory) == {"text": "Keep this. Good. Fine."}


def test_async_code_edits_documents():
    async def main():
        memory = AsyncMemory()
        for words in "one ", "two":
            async with memory.batch(), memory.document("n", "plan") as doc:
                text = doc.get("text", type=Text)
                text += words
        assert read(memory.memory) == {"text": "one two"}

    asyncio.run(main())
