import json
import os
import subprocess
from pathlib import Path

import pytest
from pycrdt import Array, Map, Text

from statefuse import Memory

HERE = Path(__file__).parent
MODULES = HERE.parents[1] / ".venv-integrations" / "yjs-servers" / "node_modules"


@pytest.fixture
def javascript(tmp_path):
    if not MODULES.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Yjs: run integrations/run yjs")

    def load(updates):
        for number, update in enumerate(updates):
            (tmp_path / f"{number}").write_bytes(update)
        command = ["node", HERE / "recipe.cjs", *map(str, range(len(updates)))]
        return json.loads(
            subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"NODE_PATH": MODULES})
        )

    return load


def test_updates_load_in_javascript_in_any_order_and_its_edits_come_back(javascript, tmp_path):
    one, other = Memory(replica_id="a"), Memory(replica_id="b")
    with one.document("n", "plan") as doc:
        doc["text"], doc["tasks"] = (
            Text("Plan 世界 🙂. " * 30),
            Array([Map({"title": "book", "done": False})]),
        )
    other.sync(one)
    with other.document("n", "plan") as doc:
        doc["tasks"][0]["done"] = True
    one.tag("t")
    with one.document("n", "plan") as doc:
        del doc["text"][0:5]
        doc["tasks"].append("wrong")
    one.rollback("t")
    one.sync(other)
    expected = {"text": "Plan 世界 🙂. " * 30, "tasks": [{"title": "book", "done": True}]}
    updates = [op.record.update for op in one.ops()]
    assert len(updates) == 4 and javascript(updates) == javascript(updates[::-1]) == expected

    with one.document("n", "plan") as doc:
        doc.apply_update((tmp_path / "reply.yjs").read_bytes())
    other.sync(one)
    with other.document("n", "plan") as doc:
        assert str(doc["text"]) == "From JavaScript 🙂 " + expected["text"]
        assert javascript([doc.get_update()])["text"] == str(doc["text"])
