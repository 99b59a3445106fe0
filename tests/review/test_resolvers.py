"""The resolvers that look at one conflict, and what holds for all."""

from datetime import datetime, timezone

import pytest

from statefuse import Memory, ValidationError, ValidityInterval, make_conflict
from statefuse.review import Choice, Resolver, SourceKey, suggest
from tests.review.votes import Voting


@pytest.fixture
def memory():
    return Voting(replica_id="a")


def values(*arguments, **options):
    return [each.value for each in suggest(*arguments, **options)]


class Fixed(Resolver):
    name = "fixed"

    def __init__(self, pick):
        self.choose = pick

    def choose(self, case): ...


def test_a_suggestion_names_its_conflict_and_writes_nothing(memory):
    ids = memory.vote("s", x="red", y="green", z="green")
    digest = memory.materialize().digest
    (each,) = suggest(memory, "majority")
    assert (each.conflict, each.claim_id, each.value) == (memory.conflicts()[0], ids["y"], "green")
    assert (each.confidence, each.reason, each.resolver) == (0.5, "given by 2 of 3 sources", "majority")
    assert memory.materialize().digest == digest


def test_majority_counts_a_source_once_and_values_as_the_rule_compares_them(memory):
    memory.declare_predicate("n", "p", compare="time")
    for _ in range(5):
        memory.vote("s", loud="8:00")
    memory.vote("s", x="7:10 p.m.", y="19:10")
    assert values(memory, "majority") == ["7:10 p.m."]
    memory.vote("s", z="8:00")
    assert values(memory, "majority") == []
    memory.vote("s", z="9:00")  # Its one vote is now split.
    assert values(memory, "majority") == ["7:10 p.m."]


def test_a_source_is_its_type_system_and_actor_or_else_the_replica(memory):
    for system, uri in ("crm", "one"), ("crm", "two"), ("erp", "one"):
        source = memory.add_source("tool", system=system, actor_id="x", uri=uri)
        memory.add_claim("n", "s", "p", 1, evidence_ids=[memory.add_evidence("e", source_id=source)])
    memory.add_claim("n", "s", "p", 2, evidence_ids=[memory.add_evidence("no source")])
    cases = []
    assert suggest(memory, Fixed(cases.append)) == []
    assert [side.sources for side in cases[0].sides] == [
        [SourceKey("tool", "crm", "x"), SourceKey("tool", "erp", "x")],
        [SourceKey("replica", None, "a")],
    ]


def test_latest_takes_the_last_written_and_abstains_on_one_instant(memory):
    memory.vote("s", x="old", y="new")
    assert values(memory, "latest") == ["new"]
    one, other = (Memory(clock=lambda: datetime(2026, 1, 1, tzinfo=timezone.utc)) for _ in "ab")
    one.add_claim("n", "s", "p", 1)
    other.add_claim("n", "s", "p", 2)
    one.sync(other)
    assert values(one, "latest") == []


@pytest.mark.parametrize(
    ("given", "expected"), [([0.2, 0.9, None], [1]), ([0.0, None], [0]), ([0.9, 0.9], []), ([None, None], [])]
)
def test_confidence_takes_the_sole_highest(memory, given, expected):
    for value, confidence in enumerate(given):
        memory.add_claim("n", "s", "p", value, confidence=confidence)
    assert values(memory, "confidence") == expected


def test_priority_takes_the_first_source_that_spoke(memory):
    memory.vote("1", x="x", y="y", z="z")
    memory.vote("2", x="x", z="z")
    memory.vote("3", x="x", w="w")
    assert values(memory, "priority", order=["y", "site//z"]) == ["y", "z"]
    assert values(memory, "priority", order=["site", "y"]) == []


@pytest.mark.parametrize("resolver", ["latest", "majority", "reliability"])
def test_no_suggestion_overrules_a_person(memory, resolver):
    memory.pick(memory.vote("s", x="red", y="green", z="green")["x"])
    memory.vote("s", u="green", v="green", w="green")
    assert memory.conflicts()[0].status == "reopened"
    assert "green" not in values(memory, resolver)


def test_a_pick_that_would_leave_a_dispute_is_left_out(memory):
    for value, year in enumerate([2001, 2002, 2003]):
        memory.add_claim(
            "n", "s", "p", value, validity=ValidityInterval(f"{year}-01-01", f"{year + 2}-01-01")
        )
    memory.add_claim("n", "s", "p", 3, validity=ValidityInterval("2004-06-01"))
    assert values(memory, "latest") == []
    memory.add_claim("n", "s", "p", "always")
    assert values(memory, "latest") == ["always"]


def test_a_detectors_conflict_is_left_to_people():
    memory = Memory(
        conflict_detectors=[lambda s: [make_conflict(c) for c in s.active_claims_by_key.values()]]
    )
    memory.add_claim("n", "s", "p", 1)
    assert len(memory.conflicts()) == 1 and values(memory, "latest") == []


def test_filters_and_progress(memory):
    for namespace, subject in ("n", "1"), ("n", "2"), ("m", "3"):
        memory.vote(subject, namespace=namespace, x=0, y=subject)
    seen = []
    assert values(memory, "latest", namespace="n", progress=lambda *each: seen.append(each)) == ["1", "2"]
    assert values(memory, "latest", limit=1) == ["3"]
    assert values(memory, "latest", conflicts=memory.conflicts()[::-1], limit=2) == ["2", "1"]
    assert values(memory, "latest", conflicts=memory.conflicts(), namespace="m") == ["3"]
    assert seen == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("field", "resolver", "options"),
    [
        ("resolver", "oracle", {}),
        ("resolver", ["latest"], {}),
        ("order", "priority", {}),
        ("order", "priority", {"order": "x"}),
        ("order", "reliability", {"order": ["x"]}),
        ("namespace", "reliability", {"namespace": ""}),
        ("conflicts", "latest", {"conflicts": ["abcd"]}),
        ("limit", "latest", {"limit": -1}),
        ("resolver", Fixed(lambda case: Choice("not a candidate", 1, "")), {}),
        ("resolver", Fixed(lambda case: Choice(case.conflict.candidates[0].claim_id, 90, "")), {}),
    ],
)
def test_a_bad_argument_names_itself(memory, field, resolver, options):
    memory.vote("s", x=1, y=2)
    with pytest.raises(ValidationError) as raised:
        suggest(memory, resolver, **options)
    assert raised.value.field == field
