import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import Stemmer

from statefuse import Memory, ModelError, ValidationError, ValidityInterval
from statefuse.language import _terms
from statefuse.log._snapshot import Snapshot, topics_under
from statefuse.ops._topics import topic_key, topic_prefix
from statefuse.reads import Rulebook
from statefuse.recall import Recall, _database
from statefuse.recall._profiles import profiles_at
from statefuse.recall._scoring import Weights, query_of
from tests.recall.kit import churn, found, phrase, said


def test_a_key_is_found_by_its_name_its_value_and_its_evidence(memory):
    said(memory, "launch", "dueDate", "tenth of April", "The board signed off on shipping.")
    said(memory, "office", "city", {"name": "Porto", "floors": [3]}, "We moved.")
    for query in "launch", "when is it due?", "april", "Who signs?":
        assert found(memory, query) == ["launch"]
    assert found(memory, "porto") == found(memory, "3") == ["office"]
    assert found(memory, "nothing like it") == found(memory, "") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们周五在图书馆开会", "开会"),
        ("我们周五在图书馆开会", "馆"),
        ("東京タワーに行く", "タワー"),
        ("서울에서 만나요", "서울"),
        ("Café São João", "cafe sao"),
        ("cafe", "CAFE\u0301"),
        ("Straße Łódź", "strasse lodz"),
        ("Москва", "МОСКВА"),
        ("flight AA-100", 'aa-100 "'),
        ("O'Brien", "o'brien'"),
        ("near and far", "NEAR( AND * -far ^ : {"),
        ("ＡＢＣ", "abc"),
    ],
)
def test_accents_scripts_and_punctuation_are_no_obstacle(memory, text, query):
    memory.add_claim("n", "wanted", "p", text)
    memory.add_claim("n", "other", "p", "something else")
    assert found(memory, query) == ["wanted"]


FORMS = {
    "arabic": ("قرأت الكتاب", "كتاب"),
    "armenian": ("քաղաքներ", "քաղաք"),
    "basque": ("etxeak", "etxe"),
    "catalan": ("ciutats", "ciutat"),
    "czech": ("na hradech", "hrad"),
    "danish": ("hestene", "hest"),
    "dutch": ("twee huizen", "huis"),
    "esperanto": ("birdojn", "birdo"),
    "estonian": ("raamatutes", "raamat"),
    "finnish": ("taloissa", "talo"),
    "french": ("les chevaux", "cheval"),
    "german": ("in Häusern", "Haus"),
    "german, spelled out": ("Müller", "Mueller"),
    "greek": ("της Αθήνας", "ΑΘΗΝΑ"),
    "hindi": ("किताबें", "किताब"),
    "hungarian": ("kertekben", "kert"),
    "indonesian": ("membaca", "baca"),
    "irish": ("ar an mbád", "bád"),
    "italian": ("due gatti", "gatto"),
    "lithuanian": ("Vilniuje", "Vilnius"),
    "nepali": ("घरमा", "घर"),
    "norwegian": ("guttene", "gutt"),
    "persian": ("دانشگاه\u200cها", "دانشگاه"),
    "polish": ("książki", "ksiazka"),
    "portuguese": ("informações", "informação"),
    "romanian": ("copilul", "copil"),
    "russian": ("Анна живёт в Москве", "Москва"),
    "russian, without dots": ("ёлки", "елка"),
    "russian, among english": ("the office in Казани", "where is Казань"),
    "serbian": ("у Београду", "Beograd"),
    "spanish": ("Ana compró flores", "flor"),
    "spanish, with a title": ("oye canciones de The Who", "canción"),
    "swedish": ("flickorna", "flicka"),
    "tamil": ("புத்தகங்கள்", "புத்தகம்"),
    "turkish": ("okullarda", "okul"),
    "yiddish": ("קינדער", "קינד"),
}


@pytest.mark.parametrize("turn", [1, -1])
def test_a_word_is_found_in_another_form_in_any_language(memory, turn):
    with memory.batch():
        for number, pair in enumerate(FORMS.values()):
            memory.add_claim("n", str(number), "p", pair[::turn][0])
    best = {language: found(memory, pair[::turn][1])[:1] for language, pair in FORMS.items()}
    assert best == {language: [str(number)] for number, language in enumerate(FORMS)}


def test_every_language_of_the_stemmer_is_used():
    used = {"english", *" ".join(_terms._LANGUAGES.values()).split()}
    assert used == set(Stemmer.algorithms()) - {"porter", "dutch_porter"}


def test_the_word_itself_comes_before_a_look_alike_and_english_text_has_none(memory):
    for subject, text in ("a", "planet"), ("b", "plans"), ("c", "the red planet"):
        memory.add_claim("n", subject, "p", text)
    assert (found(memory, "plan"), found(memory, "What is the plan?")) == (["b", "a"], ["b"])


def test_a_query_of_many_words_with_many_stems_is_answered(memory):
    text = " ".join(f"{first}{second}ntamentosinak" for first in "bcdfghjklmnprstv" for second in "aeiouy")
    memory.add_claim("n", "s", "p", text)
    assert found(memory, text) == ["s"]


def test_an_index_of_an_earlier_version_is_built_again(tmp_path, monkeypatch):
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("n", "s", "p", "flores")
        with monkeypatch.context() as earlier:
            earlier.setattr(_database, "VERSION", 1)
            earlier.setattr(_terms, "_any_language", _terms._english)
            assert (found(memory, "flores"), found(memory, "flor")) == (["s"], [])
        assert found(memory, "flor") == ["s"]


def test_a_hit_shows_the_live_state(memory):
    first = memory.add_claim("n", "seat", "side", "aisle")
    assert found(memory, "aisle") == ["seat"]
    memory.add_claim("n", "seat", "side", "window")
    (answer,) = Recall(memory).search("aisle", namespace="n")
    assert (answer.status, answer.values) == ("conflicted", ["aisle", "window"])
    memory.retract_claim(first)
    assert (found(memory, "aisle"), found(memory, "window")) == ([], ["seat"])


def test_an_expired_value_finds_nothing_until_it_is_asked_for(memory):
    memory.add_claim("n", "office", "city", "Porto", validity=ValidityInterval(None, "2020-01-01"))
    memory.add_claim("n", "office", "city", "Ghent", validity=ValidityInterval("2020-01-01"))
    assert (found(memory, "porto"), found(memory, "porto", valid_at="2019-01-01")) == ([], ["office"])


def test_no_namespace_reads_another(memory):
    names = ["lab_1", "lab-1", "lab_10", "lab%", "*", "a.b c"]
    for name in names:
        memory.add_claim(name, f"in {name}", "p", "shared word")
    assert [found(memory, "shared", name) for name in names] == [[f"in {name}"] for name in names]


def by_brute_force(memory, text):
    log, query = Snapshot(memory.store, memory.store.head().position), query_of(text)
    profiles = profiles_at(log, Rulebook(memory.store, {}), topics_under(memory.store, topic_prefix("n")))
    counts = {term: sum(term in query.found_in(each) for each in profiles) for term in query.telling}
    return [topic_key(hit.topic) for hit in Weights(query, counts, len(profiles)).ranked(profiles)]


def test_the_index_gives_what_scoring_every_key_would_then_and_later(memory):
    recall, asked = Recall(memory), []
    for chance in churn(memory, 1, 80):
        query, limit = phrase(chance, 4), chance.randint(1, 6)
        answers = recall.search(query, namespace="n", limit=limit)
        assert [each.key for each in answers] == by_brute_force(memory, query)[:limit]
        asked.append((query, limit, memory.store.head().position, answers))
    for query, limit, position, answers in asked[::4]:
        assert recall.search(query, namespace="n", limit=limit, as_of=position) == answers


def test_evidence_that_arrives_after_its_claim_is_indexed():
    origin, memory = Memory(), Memory()
    said(origin, "launch", "date", "April", "signed by the board")
    *support, claim = origin.ops()
    memory.commit_batch([claim])
    assert found(memory, "board") == []
    memory.commit_batch(support)
    assert found(memory, "board") == ["launch"]


def test_erased_text_leaves_no_trace_in_any_file(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        said(memory, "zebrafinch", "note", "quokkaxyz", "about wombatxyz")
        memory.add_claim("n", "kept", "p", "plain")
        recall = Recall(memory, embedder=letters)
        assert recall.context("quokkaxyz", namespace="n").text
        assert b"wombatxyz" in b"".join(each.read_bytes() for each in tmp_path.iterdir())
        memory.erase(namespace="n", subject="zebrafinch")
        assert (found(memory, "quokkaxyz"), found(memory, "plain")) == ([], ["kept"])
        held = b"".join(each.read_bytes() for each in tmp_path.iterdir())
        assert [word for word in (b"zebrafinch", b"quokkaxyz", b"wombatxyz") if word in held] == []


def test_an_erasure_from_a_peer_reaches_the_index(memory):
    memory.add_claim("n", "gone", "p", "quokka")
    assert found(memory, "quokka") == ["gone"]
    (peer := Memory()).sync(memory)
    peer.erase(namespace="n")
    memory.sync(peer)
    assert found(memory, "quokka") == []


def test_the_index_of_an_encrypted_store_reaches_no_file(tmp_path):
    with Memory.open(tmp_path / "a.db", key=bytes(32)) as memory:
        memory.add_claim("n", "s", "p", "quokkaxyz")
        assert Recall(memory, embedder=letters).search("quokkaxyz", namespace="n")
        held = b"".join(each.read_bytes() for each in tmp_path.iterdir())
    assert b"quokkaxyz" not in held and b"statefuse_search" not in held


def test_the_index_is_kept_and_only_new_ops_are_read(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("n", "s", "p", "one")
        found(memory, "one")
    with Memory.open(tmp_path / "a.db") as memory:
        steps = []
        assert found(memory, "one", progress=lambda *step: steps.append(step)) == ["s"] and steps == []
        memory.add_claim("n", "t", "p", "two")
        assert found(memory, "two", progress=lambda *step: steps.append(step)) == ["t"] and steps == [(2, 2)]
        assert memory.verify().ok


@pytest.mark.parametrize("table", ["cursors", "keys", "terms", "sizes"])
def test_a_damaged_index_is_built_again(tmp_path, table, caplog):
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("n", "s", "p", "one")
        found(memory, "one")
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            database.execute(f"DROP TABLE statefuse_search_{table}")
        assert found(memory, "one") == ["s"] and not caplog.records


def test_a_branch_is_searched_apart(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("n", "old", "p", "word")
        (branch := memory.branch("trial")).add_claim("n", "new", "p", "word")
        assert (found(branch, "word"), found(memory, "word")) == (["new", "old"], ["old"])


def test_threads_that_write_and_search_each_find_their_own(memory):
    def work(number):
        memory.add_claim("n", f"s{number}", "p", f"word{number}")
        return found(memory, f"word{number}")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(30))) == [[f"s{number}"] for number in range(30)]


def letters(texts):
    return [[text.count(letter) for letter in "qxz"] for text in texts]


def test_a_key_is_found_by_meaning_behind_many_nearer_ones_that_have_expired(memory):
    with memory.batch():
        for number in range(120):
            memory.add_claim("n", f"old {number}", "p", "zzz", validity=ValidityInterval(None, "2001-01-01"))
        memory.add_claim("n", "current", "p", "zzzx")
    answers = Recall(memory, embedder=letters).search("z", namespace="n")
    assert [answer.key.subject for answer in answers] == ["current"]


def test_with_an_embedder_a_key_is_found_without_a_shared_word_and_embedded_once(memory):
    seen = []
    recall = Recall(memory, embedder=lambda texts: seen.extend(texts) or letters(texts))
    memory.add_claim("n", "a", "p", "zzz")
    gone = memory.add_claim("n", "b", "p", "xxx")
    memory.add_claim("other", "c", "p", "zzz")
    assert [each.key.subject for each in recall.search("z", namespace="n")] == ["a"]
    assert [each.key.subject for each in recall.search("x", namespace="n")] == ["b"]
    memory.retract_claim(gone)
    assert recall.search("x", namespace="n") == [] and seen.count("a p: zzz") == 1


@pytest.mark.parametrize(
    "embedder",
    [lambda _: [], lambda _: 1 / 0, lambda texts: [[float("nan")] for _ in texts], lambda _: [["a"]]],
)
def test_a_faulty_embedder_is_named(embedder):
    (memory := Memory()).add_claim("n", "s", "p", 1)
    with pytest.raises(ModelError, match="embedder"):
        Recall(memory, embedder=embedder).search("s", namespace="n")


@pytest.mark.parametrize(
    "wrong", [{"query": None}, {"query": "a" * 10_001}, {"query": "\ud800"}, {"namespace": ""}, {"limit": 0}]
)
def test_a_bad_argument_is_named(wrong):
    with pytest.raises(ValidationError) as raised:
        Recall(Memory()).search(**{"query": "a", "namespace": "n"} | wrong)
    assert [raised.value.field] == list(wrong)
