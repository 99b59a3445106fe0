"""v1_references/ holds a store and its references, after its namespace `n` was projected."""

import shutil
from pathlib import Path

from statefuse import Memory
from statefuse.integrations import Item, ProjectionService
from tests.projection.kit import Appending, counts

ITEM = Item("b67e7d6e1306f04db56a798e53297803", '["launch", "deadline", ""]', "launch deadline: 2026-04-10")


def test_a_projection_goes_on_from_references_of_format_1(tmp_path):
    shutil.copytree(Path(__file__).with_name("v1_references"), tmp_path, dirs_exist_ok=True)
    index = Appending()
    index.put("n", [ITEM])
    with Memory.open(tmp_path / "a.jsonl") as memory, ProjectionService(memory, index) as service:
        assert counts(service.synchronize("n")) == (0, 0, 0, 1, 0)
        memory.retract_value("n", "launch", "deadline", "2026-04-10")
        assert counts(service.synchronize("n")) == (0, 0, 1, 0, 0)
    assert (index.texts(), index.calls) == ([], ["put", "delete"])
