import pytest
from pycrdt import Array, Map, Text

from statefuse import Memory, ValidationError
from tests.documents.test_documents import append, read


def clear(memory):
    with memory.document("n", "plan") as doc:
        doc["text"].clear()


def pair(text):
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    append(a, text)
    b.sync(a)
    a.tag("t"), b.tag("t")
    return a, b


@pytest.mark.parametrize("text", ["Café ouvert", "会議です", "a🙂 b"])
def test_an_edit_inside_a_character_is_refused_and_not_lost_in_silence(text):
    memory, _ = pair(text)
    inside = next(at for at, byte in enumerate(text.encode()) if byte >> 6 == 2)
    with pytest.raises(ValidationError, match="inside a character"), memory.document("n", "plan") as doc:
        doc["text"].insert(inside, "!")
        doc.get("tasks", type=Array).append("important")
    assert memory.status().ops == 1


def test_rolling_one_author_back_twice_brings_the_text_back_once():
    a, b = pair("hello world")
    clear(b)
    a.sync(b)
    append(a, "!")
    a.tag("damaged")
    for _ in range(3):
        a.rollback("t", author="b")
        assert read(a) == {"text": "hello world!"}
    a.rollback("damaged")
    assert read(a) == {"text": "!"}
    a.rollback("t", author="b")
    assert read(a) == {"text": "hello world!"}


def test_two_replicas_that_roll_back_the_same_damage_do_not_double_the_text():
    a, b = pair("keep this")
    clear(a)
    a.sync(b)
    a.rollback("t"), b.rollback("t")
    a.sync(b)
    append(b, "!")
    a.sync(b)
    assert read(a) == read(b) == {"text": "keep this!"}


def test_a_write_to_a_map_that_the_rollback_never_saw_survives():
    for _ in range(20):
        a, b = Memory(replica_id="a"), Memory(replica_id="b")
        with a.document("n", "plan") as doc:
            doc["m"] = Map({"s": "old"})
        a.tag("t")
        for memory, value in (a, "bad"), (b, "peer"):
            b.sync_from(a)
            with memory.document("n", "plan") as doc:
                doc["m"]["s"] = value
        a.rollback("t")
        a.sync(b)
        assert read(a) == {"m": {"s": "peer"}}


def test_an_erasure_reaches_the_copy_in_a_rollback_that_it_never_saw():
    a, b = pair("MARKER")
    clear(a)
    a.sync(b)
    a.rollback("t")
    b.erase(namespace="n", subject="plan")
    a.sync(b)
    assert not any(b"MARKER" in (op.body or b"") for memory in (a, b) for op in memory.ops())
    with a.document("n", "plan") as doc:
        assert str(doc.get("text", type=Text)) == ""
