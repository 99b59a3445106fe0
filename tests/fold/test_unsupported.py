"""Derived claims whose grounds have fallen."""

import pytest

from statefuse import Memory
from tests.fold.kit import KEY, claim_all, erase, read, restore, the_conflict


class Graph:
    """Claims named by single letters. `"ab>c"` derives c from a and b."""

    def __init__(self, memory, *derivations):
        self.memory = memory
        names = sorted(set("".join(derivations)) - {">"})
        self.ids = {name: memory.add_claim("shop", name, "holds", True) for name in names}
        for derivation in derivations:
            memory.add_derivation(
                "rule", *([self.ids[name] for name in side] for side in derivation.split(">"))
            )

    def unsupported(self):
        return "".join(
            n for n, i in self.ids.items() if self.memory.get("shop", n, "holds").unsupported == [i]
        )


@pytest.mark.parametrize(
    ("derivations", "retracted", "unsupported"),
    [
        (["a>b", "b>c", "c>de"], "a", "bcde"),
        (["a>b", "b>c", "c>d"], "c", "d"),
        (["ab>c"], "b", "c"),
        (["a>c", "b>c", "c>d"], "a", ""),
        (["a>c", "b>c", "c>d"], "ab", "cd"),
        (["a>b", "b>a"], "", ""),
        (["a>b", "b>c", "c>b"], "a", "bc"),
        (["a>b", "b>c", "c>b", "d>c"], "a", ""),
        (["a>b", "b>b"], "a", "b"),
    ],
)
def test_a_claim_is_unsupported_when_every_derivation_has_lost_its_grounds(
    memory, derivations, retracted, unsupported
):
    graph = Graph(memory, *derivations)
    assert graph.unsupported() == ""
    for name in retracted:
        memory.retract_claim(graph.ids[name])

    assert graph.unsupported() == unsupported


@pytest.mark.parametrize(
    "remove",
    [erase, lambda memory, claim_id: memory.update_claim("shop", "a", "holds", False, replaces=[claim_id])],
)
def test_an_erased_or_replaced_input_has_fallen_and_the_output_stays_active(memory, remove):
    graph = Graph(memory, "a>b")
    remove(memory, graph.ids["a"])

    assert graph.unsupported() == "b"
    assert read(memory, ("shop", "b", "holds")) == ("agreed", [True])


def test_a_disputed_input_stands_until_it_is_rejected_and_again_on_reopening(memory):
    graph = Graph(memory, "a>b")
    rival = memory.add_claim("shop", "a", "holds", False)
    assert graph.unsupported() == ""

    memory.resolve(the_conflict(memory), select=rival)
    assert graph.unsupported() == "b"

    memory.resolve(the_conflict(memory), outcome="reopen")
    assert graph.unsupported() == ""


def test_a_restored_claim_stands_for_the_old_one_as_input_and_as_output(memory):
    graph = Graph(memory, "a>b")
    for claim_id in graph.ids.values():
        memory.retract_claim(claim_id)
    graph.ids["b"] = restore(memory, graph.ids["b"])
    assert graph.unsupported() == "b"

    restore(memory, graph.ids["a"])
    assert graph.unsupported() == ""


def test_an_input_in_another_namespace_counts_as_standing_until_it_arrives(memory):
    ground, derived = memory.add_claim("lab", "paint", "mix", 1), memory.add_claim(*KEY, "red")
    memory.add_derivation("rule", [ground], [derived])
    memory.retract_claim(ground)
    follower = Memory()
    follower.sync_from(memory, namespaces=["shop"])
    assert follower.get(*KEY).unsupported == []

    follower.sync_from(memory)
    assert follower.get(*KEY).unsupported == [derived]


def test_a_merged_claim_stays_supported_when_its_candidates_go(memory):
    candidates = claim_all(memory, "red", "yellow")
    memory.resolve(the_conflict(memory), value="orange")
    for claim_id in candidates:
        memory.retract_claim(claim_id)

    assert (read(memory), memory.get(*KEY).unsupported) == (("agreed", ["orange"]), [])


def test_a_chain_deeper_than_the_call_stack_is_followed(memory):
    with memory.batch():
        chain = [memory.add_claim("shop", f"step-{number}", "holds", True) for number in range(1_500)]
        for number in range(1_499):
            memory.add_derivation("next", [chain[number]], [chain[number + 1]])
    memory.retract_claim(chain[0])

    assert memory.get("shop", "step-1499", "holds").unsupported == [chain[-1]]
