"""Declared rules, and rules written in Python."""

import pytest

from statefuse import Memory, PredicateRegistry
from tests.fold.kit import KEY, claim_all, read, replicas, the_conflict

EQUAL = {
    "text": [("New  York", " new york\n"), ("STRASSE", "Straße"), ("ﬁn", "FIN"), (1, 1.0)],
    "number": [(1000, "1,000"), ("1e3", 1000.0), ("0.10", 0.1), ("-0", 0), ("+5", " 5 "), ("n/a", "n/a")],
    "date": [
        *(("2026-04-10", day) for day in ("2026/4/10", "10 April 2026", "Apr 10, 2026", "20260410")),
        ("2026-04-10", "2026-04-10T23:30-05:00"),
    ],
    "time": [
        ("7:10 p.m.", "19:10"),
        ("Dec 2 7:10pm (estimated)", "19:10"),
        ("12:05 am", "00:05"),
        ("12:05 pm", "12:05"),
    ],
    "datetime": [("2026-04-10T09:00+09:00", "2026-04-09T19:00-05:00"), ("2026-04-10", "2026-04-10T00:00Z")],
    "word_set": [("Knuth, Donald E.", "donald knuth"), (["Ann Lee", "Bo Wu"], "Wu, Bo; Lee, Ann 1999")],
}
DIFFERENT = {
    "text": [("resume", "résumé"), ("1", 1), ("a b", "ab"), (["A"], ["a"])],
    "number": [(1, True), ("1,5", 15), ("1.000", 1000), (2**63 - 1, 2**63 - 2), ("n/a", "N/A"), ("5 kg", 5)],
    "date": [
        ("04/10/2026", "2026-04-10"),
        ("04/10/2026", "2026-10-04"),
        ("2026-02-30", "2026-03-02"),
        ("soon", "later"),
    ],
    "time": [("7:10 a.m.", "7:10 p.m."), ("19:10", "19:11"), ("25:00", "1:00"), ("late", "early")],
    "datetime": [("2026-04-10T09:00+09:00", "2026-04-10T09:00"), ("soon", "later")],
    "word_set": [("Ann Lee", "Ann Lee Wu"), ("1", "2"), ("a", "b")],
}


def cases(table):
    return [(compare, *pair) for compare, pairs in table.items() for pair in pairs]


@pytest.mark.parametrize(("compare", "first", "second"), cases(EQUAL))
def test_values_equal_under_a_rule_agree_as_the_oldest_spells_them(memory, compare, first, second):
    claim_all(memory, first, second)
    memory.declare_predicate("shop", "colour", compare=compare)

    assert read(memory) == ("agreed", [first])


@pytest.mark.parametrize(("compare", "first", "second"), cases(DIFFERENT))
def test_values_that_differ_under_a_rule_conflict(memory, compare, first, second):
    claim_all(memory, first, second)
    memory.declare_predicate("shop", "colour", compare=compare)

    assert read(memory) == ("conflicted", [first, second])


def test_the_winner_spells_the_value(memory):
    memory.declare_predicate("shop", "colour", compare="text")
    _, winner, _ = claim_all(memory, "red", "RED", "green")
    memory.resolve(the_conflict(memory), select=winner)

    assert read(memory) == ("resolved", ["RED"])


def test_a_rule_reaches_peers_and_holds_for_one_predicate_in_one_namespace():
    a, b = replicas()
    others = [("home", "door", "colour"), ("shop", "door", "size")]
    for key in KEY, *others:
        claim_all(b, "red", "green", key=key)
    assert len(b.conflicts()) == 3
    a.declare_predicate("shop", "colour", multi_valued=True)
    b.sync_from(a)

    assert read(b) == ("multiple", ["red", "green"])
    assert [conflict.key for conflict in b.conflicts()] == others


def test_a_later_rule_replaces_the_whole_earlier_one(memory):
    claim_all(memory, "red", "RED")
    memory.declare_predicate("shop", "colour", compare="text")
    memory.declare_predicate("shop", "colour", multi_valued=True)
    assert read(memory) == ("multiple", ["red", "RED"])

    memory.declare_predicate("shop", "colour")
    assert the_conflict(memory).status == "open"


def test_declaring_the_rule_in_force_writes_nothing(memory):
    assert len({memory.declare_predicate("shop", "colour", compare="text") for _ in range(2)}) == 1
    assert memory.status().ops == 1


def test_concurrent_rules_that_agree_hold():
    a, b = replicas()
    for memory, value in (a, "red"), (b, "RED"):
        memory.declare_predicate("shop", "colour", compare="text")
        memory.add_claim(*KEY, value)
    a.sync(b)

    assert (read(a), a.status().disputed_rules) == (("agreed", ["red"]), [])


def test_concurrent_rules_that_disagree_fall_back_to_strict_until_declared_again():
    a, b = replicas()
    claim_all(a, "red", "RED")
    rules = [
        a.declare_predicate("shop", "colour", compare="text"),
        b.declare_predicate("shop", "colour", multi_valued=True),
    ]
    a.sync(b)
    for memory in a, b:
        assert read(memory) == ("conflicted", ["red", "RED"])
        assert [rule.rule_id for rule in memory.status().disputed_rules] == rules

    a.declare_predicate("shop", "colour", compare="text")
    a.sync(b)
    assert (read(b), b.materialize().disputed_rules) == (("agreed", ["red"]), [])


def registry_of(**rule):
    registry = PredicateRegistry()
    registry.register("colour", **rule)
    return registry


def test_a_registry_overrides_declared_rules_only_where_it_is_given(memory):
    memory.declare_predicate("shop", "colour", multi_valued=True)
    claim_all(memory, "dark red", "light red")
    own = Memory(memory.store, predicate_registry=registry_of(normalize=lambda value: value.split()[-1]))

    assert read(own) == ("agreed", ["dark red"])
    assert read(memory) == ("multiple", ["dark red", "light red"])


def test_a_registered_rule_for_a_namespace_comes_before_one_for_all():
    registry = registry_of(namespace="shop", compare="text")
    registry.register("colour", multi_valued=True)
    memory, home = Memory(predicate_registry=registry), ("home", "door", "colour")
    claim_all(memory, "red", "RED")
    claim_all(memory, "red", "RED", key=home)

    assert (memory.get(*KEY).status, memory.get(*home).status) == ("agreed", "multiple")


def test_a_value_that_normalize_cannot_handle_compares_as_it_is():
    memory = Memory(predicate_registry=registry_of(normalize=str.lower))
    claim_all(memory, "red", "RED", 7, 7.0, 8)

    assert read(memory) == ("conflicted", ["red", 7, 8])


def test_normalize_cannot_change_a_stored_value():
    memory = Memory(predicate_registry=registry_of(normalize=list.pop))
    claim_all(memory, [1, 9], [2, 9])

    assert read(memory) == ("agreed", [[1, 9]])


def test_registering_at_run_time_changes_the_next_read_but_not_a_pinned_state():
    registry = PredicateRegistry()
    memory = Memory(predicate_registry=registry)
    claim_all(memory, "red", "RED")
    pinned = memory.materialize()
    assert memory.get(*KEY).status == "conflicted"

    registry.register("colour", normalize=str.lower)

    assert (read(memory), memory.conflicts(), memory.status().conflicts) == (("agreed", ["red"]), [], 0)
    assert [conflict.values for conflict in pinned.conflicts] == [["red", "RED"]]
