"""The local model, on SQLite and on PostgreSQL with and without pgvector."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg
import pytest

from integrations.processes import postgres
from statefuse import Memory, ModelError
from statefuse.recall import LocalEmbedder, Recall

EMBEDDER = LocalEmbedder()
FACTS = {"allergy": "peanuts", "car": "a blue estate", "pet": "a labrador", "order": "ZX-4471"}


@pytest.fixture(scope="module")
def server():
    installed = Path(__file__).resolve().parents[2] / ".venv-integrations/hybrid-servers"
    with (
        TemporaryDirectory(prefix="statefuse-hybrid-") as folder,
        postgres(installed, Path(folder), "me") as url,
    ):
        yield url


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture(params=["sqlite", "postgres", "pgvector"])
def place(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "a.db")
    server, name = request.getfixturevalue("server"), f"{request.param}_{uuid4().hex}"
    sql(server, f"CREATE DATABASE {name}")
    url = f"{server.rpartition('/')[0]}/{name}"
    if request.param == "pgvector":
        sql(url, "CREATE EXTENSION vector")
    return url


@pytest.fixture
def memory(place):
    with Memory.open(place) as memory:
        for predicate, value in FACTS.items():
            memory.add_claim("n", "user", predicate, value)
        memory.add_claim("other", "user", "dog", "a dog")
        yield memory


def best(memory, query, embedder=EMBEDDER):
    return [
        each.key.predicate for each in Recall(memory, embedder=embedder).search(query, namespace="n", limit=1)
    ]


def test_meaning_finds_what_words_do_not_and_words_still_count(memory):
    questions = {"Which foods are dangerous?": "allergy", "Is there a dog?": "pet", "vehicle": "car"}
    assert [best(memory, each, None) for each in questions] == [[]] * 3
    assert [best(memory, each)[0] for each in questions] == list(questions.values())
    assert best(memory, "zx 4471") == ["order"]


def test_vectors_follow_updates_and_go_with_an_erasure(memory, place):
    def tables():
        found = sql(place, "SELECT tablename FROM pg_tables WHERE tablename LIKE 'statefuse_search%vectors'")
        return [name for (name,) in found]

    assert best(memory, "a journey by rail") != ["order"]
    memory.update_claim("n", "user", "order", "train tickets")
    assert best(memory, "a journey by rail") == ["order"]
    if is_postgres := place.startswith("postgresql:"):
        assert tables() == [f"statefuse_search_{'pg' * ('/pgvector_' in place)}vectors"]
    memory.erase(claim_ids=[memory.get("n", "user", "order").claims[0].claim_id])
    assert not is_postgres or tables() == []
    assert best(memory, "a journey by rail") != ["order"]


def test_the_command_line_takes_it(memory, place):
    command = [sys.executable, "-m", "statefuse", "search", place, "vehicle", "--namespace", "n"]
    printed = subprocess.check_output([*command, "--embedder", "local", "--json"])
    assert json.loads(printed)[0]["values"] == [FACTS["car"]]


def test_a_long_text_is_cut_and_a_folder_without_a_model_is_named(tmp_path):
    assert [len(each) for each in EMBEDDER(["word " * 5_000, ""])] == [384, 384]
    with pytest.raises(ModelError, match="cannot be loaded"):
        LocalEmbedder(tmp_path)(["text"])


def test_the_recipe_runs():
    assert b"peanuts" in subprocess.check_output([sys.executable, "-m", "integrations.hybrid.recipe"])
