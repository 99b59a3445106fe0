import pytest

from statefuse import Memory
from statefuse.access._screen import Screen
from tests.policy.kit import POLICY

KEY = "n", "door", "code"


def shown(memory):
    return str([record for _, record in Screen(memory.store, POLICY, "bot").history(memory.history(*KEY))])


@pytest.mark.parametrize("label", ["secret", "pii"])
@pytest.mark.parametrize(
    ("spelling", "compacts"), [("hunter2", False), ("Hunter2", False), ("hunter2", True)]
)
def test_retracting_a_replaced_value_does_not_show_it(label, spelling, compacts):
    (memory := Memory()).add_claim(*KEY, "hunter2", labels=[label])
    memory.update_claim(*KEY, "new")
    if compacts:
        memory.compact()
    memory.retract_claim(memory.retract_value(*KEY, spelling), reason="hunter2 was right")
    assert "hunter2" not in shown(memory).lower()


def test_retracting_a_readable_value_still_shows_why():
    (memory := Memory()).add_claim(*KEY, "1234")
    memory.update_claim(*KEY, "hunter2", labels=["secret"])
    memory.retract_value(*KEY, "1234", reason="guessed")
    assert "guessed" in shown(memory)
