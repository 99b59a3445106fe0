"""v1_recall/ holds a policy, a store with a label, an extraction and a receipt, and that receipt's pack."""

import shutil
from pathlib import Path

from statefuse import Memory
from statefuse.recall import Recall, ingest

HERE = Path(__file__).with_name("v1_recall")


def test_it_opens_whole(tmp_path):
    with Memory.open(shutil.copy(HERE / "store.jsonl", tmp_path)) as memory:
        recall = Recall(memory, policy=HERE / "policy.yaml")
        assert recall.replay(recall.receipts()[0]).encode() == (HERE / "pack.txt").read_bytes()
        assert recall.search("phone", namespace="n")[0].value == "[redacted]"
        message = "I live in Évora. My phone is +351 912 345 678."
        assert ingest(memory, message, namespace="n", actor_id="u").already_ingested and memory.verify().ok
