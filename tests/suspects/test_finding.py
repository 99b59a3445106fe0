"""What is suspected with no model, and what is not."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statefuse import Memory, ValidationError, ValidityInterval, review
from statefuse.suspects import doubts, merge_clashes
from tests.suspects.stores import likely, respelled, said, two, values


@pytest.mark.parametrize(
    "names",
    [
        ("Nordwind GmbH", "nordwind"),
        ("Café Müller", "cafe-muller"),
        ("order 1,204", "Order-1204"),
        ("Ida", "Ida Berg"),
        ("Berg, Ida", "Ida Berg"),
        ("Jonathan Smith", "Jonathon Smith"),
        ("Kestrel", "Kestrell"),
        ("World Health Organization", "W.H.O."),
        ("東京タワー", "東京 タワー"),
        ("3F2504E0-4F89-41D3-9A0C-0305E82C3301", "3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
    ],
)
def test_two_spellings_of_a_subject_are_suspected(names):
    [suspect] = likely(two((names[0], "tier", 1), (names[1], "owner", 2)))
    assert (suspect.kind, set(suspect.names), values(suspect)) == ("subject", set(names), {1, 2})


@pytest.mark.parametrize(
    "names",
    [
        ("ticket 311", "ticket 312"),
        ("order 17", "customer 17"),
        ("order-000000000001", "order-000000000002"),
        ("v1.10", "v11.0"),
        ("Louis XIV", "Louis XVI"),
        ("C++", "C#"),
        ("UTC+5", "UTC-5"),
        ("floor -1", "floor 1"),
        ("Ida Berg", "Tomas Berg"),
        ("Warehouse East", "Warehouse West"),
        ("/users/ida", "/users/ida/drafts"),
        ("!!!", "???"),
    ],
)
def test_look_alike_subjects_that_are_different_things_are_not(names):
    assert likely(two((names[0], "tier", 1), (names[1], "tier", 2))) == []


def test_a_name_that_could_be_either_of_two_is_likely_neither():
    memory = two(("Ida Berg", "tier", 1), ("Ida", "tier", 1))
    assert likely(memory)
    said(memory, "sales", "Ida Holm", "tier", 1)
    assert likely(memory) == []


def test_a_respelling_of_one_name_does_not_hide_its_likeness_to_another():
    memory = two(("Project Osprey", "job_title", "lead"), ("osprey", "title", "chief"))
    said(memory, "support", "project_osprey", "jobTitle", "lead")
    pairs = [set(each.names) for each in likely(memory)]
    assert {"Project Osprey", "osprey"} in pairs and {"job_title", "title"} in pairs


def test_one_source_using_both_names_counts_against_and_a_shared_address_for():
    def score(source, value):
        said(memory := Memory(), "sales", "Ida", "contact", "ida@example.org")
        said(memory, source, "Ida Berg", "contact", value)
        return review.suspects(memory, kind="subject")[0].score

    assert (
        score("sales", "b@example.org")
        < score("billing", "b@example.org")
        < score("billing", "IDA@example.org")
    )


@pytest.mark.parametrize(
    ("first", "second", "is_found"),
    [
        (("dueDate", "2031-01-05"), ("due_date", "2031-02-05"), True),
        (("employee_count", 40), ("employees", 55), True),
        (("dept", "legal"), ("dept_name", "sales"), True),
        (("dueDate", "2031-01-05"), ("due_date", "5 January 2031"), False),
        (("price", 4), ("max_price", 9), False),
        (("tier", "gold"), ("tier_price", 90), False),
        (("revenue_2030", 4), ("revenue_2031", 9), False),
        (("home_city", "Oslo"), ("work_city", "Bergen"), False),
    ],
)
def test_values_that_differ_under_look_alike_predicates_contradict(first, second, is_found):
    found = likely(two(("Nordwind", *first), ("Nordwind", *second)), "contradiction")
    assert list(map(values, found)) == [{first[1], second[1]}] * is_found


def test_predicates_that_keep_giving_the_same_value_are_suspected_unless_one_source_gives_both():
    for source, expected in ("billing", [{"town", "city"}]), ("sales", []):
        memory = Memory()
        for subject, place in ("Ida", "Oslo"), ("Tomas", "Riga"), ("Wen", "Lima"):
            said(memory, "sales", subject, "town", place)
            said(memory, source, subject, "city", place)
        assert [set(each.names) for each in likely(memory)] == expected


def test_claims_that_could_not_clash_on_one_key_do_not_on_look_alike_ones():
    memory = Memory()
    said(memory, "sales", "Nordwind", "tier", "gold", validity=ValidityInterval(None, "2030-01-01"))
    said(memory, "billing", "nordwind", "tier", "silver", validity=ValidityInterval("2030-01-01", None))
    said(memory, "sales", "Nordwind", "price", 1, context={"region": "eu"})
    said(memory, "billing", "nordwind", "price", 2, context={"region": "us"})
    two(("Nordwind", "tag", "new"), ("nordwind", "tag", "large"), memory)
    assert list(map(values, likely(memory, "contradiction"))) == [{"new", "large"}]
    memory.declare_predicate("crm", "tag", multi_valued=True)
    assert likely(memory, "contradiction") == []


@pytest.mark.parametrize(
    ("first", "second", "is_found"),
    [
        ("Ida lives in Oslo", "Ida lives in Riga", True),
        ("Lives in a flat on floor 3", "Lives in a flat on floor 8", True),
        ("The user eats meat", "The user doesn't eat meat", True),
        ("The author of Emma is Jane Austen", "The author of Emma is Mark Twain", True),
        ("The author of Emma is Jane Austen", "The author of Ulysses is James Joyce", False),
        ("Ida lives in Oslo", "Tomas lives in Riga", False),
        ("Ida likes to visit Oslo", "Ida likes to visit Riga", False),
        ("Ida lives in Oslo", "Ida lives in Oslo, Norway", False),
        ("Ida lives in Oslo", "ida lives in oslo.", False),
    ],
)
@pytest.mark.parametrize(
    "keys",
    [
        [("u1", "0b1e7c52-9d3a-4c11-8f00-5a6b7c8d9e0f"), ("u1", "a3c95d10-27e4-4b6f-9c3d-1f2e3d4c5b6a")],
        [("memory-1", "text"), ("memory-2", "text")],
        [("u1", "notes"), ("u1", "notes")],
    ],
    ids=["random predicates", "numbered subjects", "one key"],
)
def test_sentences_that_differ_in_one_place_contradict(keys, first, second, is_found):
    (memory := Memory()).declare_predicate("crm", "notes", multi_valued=True)
    found = likely(two((*keys[0], first), (*keys[1], second), memory))
    assert list(map(values, found)) == [{first, second}] * is_found


@pytest.mark.parametrize(
    ("form", "fills", "found"),
    [
        ("User has visited {}.", ("Chile", "Nepal"), 0),
        ("User is allergic to {}.", ("pollen", "latex"), 0),
        ("User met with {} about hiring", ("Ida", "Tomas"), 0),
        ("User owns {} flats in town", ("2", "3"), 1),
        ("The learning rate is {}", ("0.1", "0.3"), 1),
    ],
)
def test_one_of_many_things_does_not_rule_out_another(form, fills, found):
    assert (
        len(likely(two(*[("u1", f"note-{n}", form.format(fill)) for n, fill in enumerate(fills)]))) == found
    )


def test_sentences_kept_for_different_users_are_not_compared():
    assert likely(two(("u1", "note-1", "Lives in Oslo"), ("u2", "note-2", "Lives in Riga"))) == []


def test_suspects_come_best_first_are_filtered_and_write_nothing():
    memory = two(("Ida", "tier", 1), ("Ida Berg", "tier", 2), respelled())
    memory.add_claim("other", "NORDWIND", "tier", "tin")
    before, found = len(list(memory.ops())), review.suspects(memory)
    assert [each.kind for each in found] == ["subject", "contradiction"] * 2
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    assert review.suspects(memory, limit=1) == found[:1] and review.suspects(memory, limit=0) == []
    assert review.suspects(memory, subject="Ida") == found[2:]
    assert review.suspects(memory, kind="contradiction", namespace="crm") == found[1::2]
    assert review.suspects(memory, namespace="other") == []
    assert len(list(memory.ops())) == before and memory.get("crm", "nordwind", "tier").status == "agreed"


@pytest.mark.parametrize(
    "wrong",
    [
        {"kind": "alias"},
        {"limit": -1},
        {"namespace": ""},
        {"judge": "local"},
        {"embedder": 3},
        {"progress": 1},
    ],
)
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(ValidationError) as raised:
        review.suspects(respelled(), **wrong)
    assert raised.value.field in wrong


def test_a_doubt_names_the_rival_of_each_claim_that_agrees():
    memory = respelled()
    said(memory, "support", "nordwind", "tier", "silver")
    claims = memory.get("crm", "nordwind", "tier").claims
    found = doubts(memory, claims)
    assert [[each.rival.value for each in found[claim.claim_id]] for claim in claims] == [["gold"], ["gold"]]
    memory.retract_value("crm", "Nordwind GmbH", "tier", "gold")
    assert doubts(memory, claims) == {}


def test_a_merge_is_previewed_as_it_turns_out():
    memory = two(("Nordwind GmbH", "city", "Kiel"), ("nordwind", "city", "Kiel"), respelled())
    [(ours, theirs)] = merge_clashes(memory, "crm", "subject", ["nordwind", "Nordwind GmbH"])
    assert (ours.value, theirs.value, memory.conflicts()) == ("silver", "gold", [])
    memory.alias("crm", subject="nordwind", to="Nordwind GmbH")
    assert [each.key.predicate for each in memory.conflicts()] == ["tier"]


def crowded(size):
    """More keys than are ever surveyed afresh."""
    chance, memory = random.Random(0), Memory(replica_id="bulk")
    with memory.batch():
        for _ in range(size):
            memory.add_claim("crm", "".join(chance.choices("bcdfghjklmnpqrstvwxz", k=12)), "tier", "tin")
    return memory


def test_following_the_log_finds_what_a_fresh_pass_does():
    memory = crowded(600)
    steps = [
        lambda: respelled(memory),
        lambda: two(("Kestrel", "employees", 4), ("Kestrel", "employee_count", 9), memory),
        lambda: two(("u1", "note-1", "Ida lives in Oslo"), ("u1", "note-2", "Ida lives in Riga"), memory),
        lambda: said(memory, "sales", "u1", "note-3", "Ida lives in Lima"),
        lambda: memory.update_claim("crm", "nordwind", "tier", "bronze"),
        lambda: review.dismiss(memory, likely(memory, "contradiction", subject="u1")[:1]),
        lambda: memory.alias("crm", subject="nordwind", to="Nordwind GmbH"),
        lambda: memory.unalias("crm", subject="nordwind"),
        lambda: review.confirm(memory, likely(memory, "contradiction", subject="Kestrel")),
        lambda: memory.retract_value("crm", "Kestrel", "employees", 4),
        lambda: memory.erase(namespace="crm", subject="u1"),
    ]
    sizes = []
    review.suspects(memory)
    for step in steps:
        step()
        (fresh := Memory()).sync(memory)
        assert review.suspects(memory) == review.suspects(fresh)
        sizes.append(len(likely(memory)))
    assert sizes == [2, 4, 5, 7, 7, 6, 4, 4, 3, 2, 0]


def test_a_later_pass_looks_only_at_what_changed_even_if_one_was_interrupted():
    memory, totals = crowded(600), []
    with pytest.raises(ZeroDivisionError):
        review.suspects(memory, progress=lambda done, total: 1 / 0)
    review.suspects(memory, progress=lambda done, total: totals.append(total))
    assert len(likely(respelled(memory), progress=lambda done, total: totals.append(total))) == 2
    assert totals[-1] * 50 < totals[0]


PIECES = [
    "Ida",
    "ida",
    " ",
    " is ",
    "the",
    "_",
    "1",
    ",",
    "(",
    "é",
    "東京",
    "²",
    "Inc",
    "+",
    "n't",
    "note",
    "/",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).filter(str.strip)
VALUES = TEXTS | st.sampled_from([None, True, 1.5, "", [], {}, ["a"], {"content": {"text": "Ida is in"}}])


@settings(max_examples=60)
@given(st.lists(st.tuples(TEXTS, TEXTS, VALUES), max_size=6))
def test_any_claims_give_the_same_suspects_on_every_replica_and_all_can_be_confirmed(claims):
    memory, other = Memory(), Memory()
    for subject, predicate, value in claims:
        memory.add_claim("crm", subject, predicate, value)
        memory.add_claim("crm", subject.upper(), predicate, "Ida is in the office")
    other.sync(memory)
    models = {"embedder": lambda texts: [[len(each), 9] for each in texts], "judge": lambda p: [0.9] * len(p)}
    assert review.suspects(memory, **models) == review.suspects(other, **models)
    found = review.suspects(memory)
    assert found == review.suspects(other)
    if run_id := review.confirm(memory, found).run_id:
        review.undo(memory, run_id)
    assert review.suspects(memory) == found
