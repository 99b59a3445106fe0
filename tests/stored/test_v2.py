import shutil

import pytest

from statefuse import Memory
from tests.stored.make_v2 import FOLDER


@pytest.mark.parametrize("name", ["store.db", "store.jsonl"])
def test_a_store_with_ops_of_format_2_opens_whole(tmp_path, name):
    def answers(subject):
        return [memory.get("crm", subject, each).value for each in ("terms", "plan", "seats", "tier")]

    with Memory.open(shutil.copy(FOLDER / name, tmp_path)) as memory:
        kinds = {"alias", "dismissal", "dispute", "namespace_rule", "supersession", "withdrawal"}
        assert kinds <= memory.status().ops_by_kind.keys() and memory.verify().ok
        assert answers("acme") == answers("Acme Inc") == ["Net 30", "pro", 7, None]

        memory.unalias("crm", subject="Acme Inc")
        assert answers("Acme Inc") == ["net-30", "trial", 5, None]
