"""v1_runs/ holds prices, a store with run streams, and copies by a release that did not know its kinds."""

import shutil
from pathlib import Path

import pytest

from statefuse import Memory
from statefuse.policy import labels
from statefuse.recall import ingest
from statefuse.runs import Runs

HERE = Path(__file__).with_name("v1_runs")


@pytest.mark.parametrize(
    ("name", "key"),
    [("store.jsonl", None), ("relayed.db", None), ("relayed-encrypted.db", bytes(32))],
    ids=["jsonl", "db", "encrypted"],
)
def test_it_opens_whole(tmp_path, name, key):
    with Memory.open(shutil.copy(HERE / name, tmp_path), key=key) as memory:
        runs = Runs(memory, prices=HERE / "prices.yaml")
        stream = runs.stream("n", "bot", "t")
        assert [each.kind for each in stream.events()] == ["message", "model_call", "state", "resolution"]
        assert stream.state() == {"messages": [{"text": "hi"}], "by": "a"}
        assert (len(stream.history()), stream.events()[1].attachment) == (5, b"\0\1")
        assert runs.stream("n", "bot", "u").state() == {"messages": [{"text": "hi"}]}
        assert runs.usage().total.cost == 0.0021

        with memory.document("n", "plan") as doc:
            assert str(doc["text"]) == "Book."
        assert labels(memory, memory.get("n", "s", "p").claims[0].claim_id) == ["pii"]
        assert ingest(memory, "I live in Porto.", namespace="n", actor_id="u").already_ingested
        assert (memory.verify().problems, memory.status().unknown_ops) == ([], 0)
