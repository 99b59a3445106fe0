"""An erasure or a compaction takes out of the indexes just what it touches, and all of that."""

import sqlite3
from contextlib import closing
from random import Random
from unittest.mock import patch

import pytest

from statefuse import Memory
from statefuse.log import Checkpoint
from statefuse.query import _index
from statefuse.reads import _index as conflict_index
from statefuse.recall import Recall
from tests.recall.kit import WORDS, churn, found, said
from tests.upkeep.looking import picture, traces


def letters(texts):
    return [[float(text.count(each)) + 0.1 for each in "aeioqr"] for text in texts]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(conflict_index, "SAVE_EVERY", 1)
    monkeypatch.setattr(_index, "_LAG", 1)
    return tmp_path / "a.db"


def opened(path):
    (memory := Memory.open(path)).store._skip_syncs()
    return memory


def views(memory, query):
    searches = (Recall(memory, embedder=each).search(query, namespace="n") for each in (None, letters))
    return (
        picture(memory)[:2],
        memory.status().claims,
        memory.subjects("n"),
        [[a.key for a in s] for s in searches],
    )


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT count(*) FROM statefuse_search_{table}").fetchone()[0]


@pytest.mark.parametrize("how", ["here", "another process", "a peer"])
def test_only_the_erased_keys_leave_the_indexes_and_their_words_leave_the_file(path, how):
    with opened(path) as memory:
        for subject in "stays", "zebediah":
            said(memory, subject, "pet", f"{subject}quokka", f"{subject}wombat")
            memory.add_claim("n", subject, "pet", "cat")
        views(memory, "cat")
        if how == "a peer":
            (peer := Memory()).sync(memory)
            peer.erase(namespace="n", subject="zebediah")
            memory.sync(peer)
        else:
            with opened(path) as other:
                assert (memory if how == "here" else other).erase(namespace="n", subject="zebediah").scrubbed
        assert traces(path, "zebediah") == []
        assert (rows(path, "keys"), rows(path, "vectors")) == (1, 1)
        assert [*Checkpoint(memory.store, b"").load()[1]] == ["n\x1fstays\x1fpet"]
        with patch.object(memory.store, "_drop_search_tables", side_effect=AssertionError):
            assert found(memory, "cat") == ["stays"]
        assert memory.get("n", "zebediah", "pet").status == "unknown" and memory.verify().ok


def test_a_key_is_taken_out_under_a_name_that_it_no_longer_has(path):
    with opened(path) as memory:
        memory.add_claim("n", "robert", "pet", "cat")
        claim = memory.add_claim("n", "bob", "pet", "secretquokka")
        memory.alias("n", subject="bob", to="robert")
        views(memory, "cat")
        memory.unalias("n", subject="bob")
        assert memory.erase(claim_ids=[claim]).scrubbed
        assert traces(path, "secretquokka") == [] and found(memory, "cat") == ["robert"]


@pytest.mark.parametrize("seed", range(3))
def test_mended_views_are_as_new_ones(path, seed):
    chance = Random(seed)
    with opened(path) as memory, opened(path) as other:
        for step, _ in enumerate(churn(memory, seed, 45)):
            claims = [op for op in memory.ops() if op.kind == "claim" and op.body]
            if step % 3 or not claims:
                continue
            claim = chance.choice(claims).record
            chance.choice(
                [
                    lambda c: other.erase(claim_ids=[c.claim_id]),
                    lambda c: other.erase(namespace="n", subject=c.key.subject),
                    lambda c: other.retract_value(*c.key, c.value),
                    lambda c: other.alias("n", subject=c.key.subject, to="anyone"),
                    lambda _: other.compact(),
                ]
            )(claim)
            if chance.random() < 0.6:
                (new := Memory()).sync_from(memory)
                query = " ".join(chance.sample(WORDS, 3))
                assert views(memory, query) == views(new, query)
        assert memory.verify().ok


@pytest.mark.parametrize(
    "work", [{"namespace": "n", "subject": "s"}, {"namespace": "n"}, {"source": "ana"}, None]
)
def test_the_work_does_not_grow_with_the_store(tmp_path, work):
    def steps(size):
        with opened(tmp_path / f"{size}.db") as memory:
            with memory.batch():
                for number in range(size):
                    memory.add_claim("other", f"s{number}", "p", "word")
            said(memory, "s", "p", "one", "quote", by="ana")
            memory.update_claim("n", "s", "p", "two")
            found(memory, "word")
            memory.store._connection.raw().set_progress_handler(lambda: counted.append(1), 10)
            counted = []
            assert (memory.erase(**work) if work else memory.compact()).claims
            found(memory, "two")
            return len(counted)

    assert steps(1_000) < 1.2 * steps(100)
