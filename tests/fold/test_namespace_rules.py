import pytest

from statefuse import Memory


def agree(one, other, compare="auto"):
    memory = Memory()
    memory.declare_namespace("n", compare=compare)
    memory.add_claim("n", "s", "p", one)
    memory.add_claim("n", "s", "p", other)
    return memory.get("n", "s", "p").status == "agreed"


@pytest.mark.parametrize(
    "pair",
    [
        ("Enterprise", " enterprise."),
        ("Net 30", "net-30"),
        ("1,200", 1200.0),
        ("0.5", 0.5),
        ("2026-04-10", "April 10th, 2026"),
        ("2026-04-10T09:00Z", "2026-04-10T11:00+02:00"),
        (True, "Yes"),
        ("Ana@Example.org", "mailto:ana@example.org"),
        ("+44 (0)20 7946 0958", "+442079460958"),
        ("(415) 555-0100", "415.555.0100"),
        ("+1 212 555 0147", "212-555-0147"),
        ("$1,200.00", "1200 USD"),
        ("€1.5m", "EUR 1,500,000"),
        (["A", {"k": "1"}], ["a", {"k": 1}]),
    ],
)
def test_auto_reads_two_spellings_of_one_thing_as_equal(pair):
    assert agree(*pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("Net 30", "Net 60"),
        ("007", "7"),
        ("1.10", "1.1"),
        ("1e3", "1000"),
        ("10²", "102"),
        ("1-2", "12"),
        ("10.20.100.200", "102.0.100.200"),
        ("-5 degrees", "5 degrees"),
        ("A-", "A"),
        ("C++", "C"),
        (1, True),
        (0, None),
        ("2026-04-10T09:00", "2026-04-10T10:00"),
        ("a-b@example.org", "a_b@example.org"),
        ("+52 212 555 0147", "212-555-0147"),
        ("$5", "€5"),
        ("$5", "5"),
        ("+1 415 555 0100", "+1 415 555 0101"),
    ],
)
def test_auto_never_drops_a_digit_or_a_sign(pair):
    assert not agree(*pair)


@pytest.mark.parametrize(
    ("compare", "one", "same", "other"),
    [
        ("boolean", "no", False, "true"),
        ("email", "A@b.org", "<a@B.org>", "a@c.org"),
        ("phone", "912 345 678", "912345678", "+351 912 345 678"),
        ("money", "£3k", "3,000 GBP", "$3k"),
    ],
)
def test_each_reading_is_a_comparison_of_its_own(compare, one, same, other):
    assert agree(one, same, compare) and not agree(one, other, compare)


def test_a_predicates_own_rule_comes_first_and_a_rollback_takes_either_back():
    memory = Memory()
    memory.add_claim("n", "s", "p", "Pro")
    memory.add_claim("n", "s", "p", "pro")
    counts = [len(memory.conflicts())]
    for step in (
        lambda: memory.declare_namespace("n", compare="auto"),
        lambda: memory.declare_predicate("n", "p", compare="number"),
        lambda: memory.rollback(3),
        lambda: memory.rollback(2),
    ):
        step()
        counts.append(len(memory.conflicts()))

    assert counts == [1, 0, 1, 0, 1]
