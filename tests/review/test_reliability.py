"""Learning which sources to believe."""

import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from benchmarks.review import GoldSet, latest_score
from statefuse import Memory
from statefuse.errors import AccessError
from statefuse.review import _ledger, apply_suggestions, estimate_for, queue, sources, suggest
from statefuse.session import session_of, with_session
from statefuse.sync import Access
from tests.review.votes import Voting

DATA = Path(os.environ.get("STATEFUSE_DATA") or Path(__file__).parents[3] / "shared" / "data")


def outvoted(memory, count=30, **options):
    """Make conflicts in which `truth` is alone against three. Return the ids of its claims."""
    return [
        memory.vote(f"{at:02}", truth="right", x="no", y="no", z="no", **options)["truth"]
        for at in range(count)
    ]


def picks(memory, **options):
    return {each.value for each in suggest(memory, **options)}


def record(memory, name):
    return next(each for each in sources(memory) if each.source.name == name)


def test_a_few_reviews_outweigh_agreement_and_are_explained():
    ids = outvoted(memory := Voting())
    assert picks(memory) == {"no"}
    for claim_id in ids[:6]:
        memory.pick(claim_id)
    memory.resolve(memory.conflicts()[0], value="neither")
    assert picks(memory) == {"right"}
    assert suggest(memory)[0].reason == (
        "truth was right in 6 of 7 reviewed conflicts. Against it: x was right in 0 of 7 reviewed conflicts, "
        "and 2 more sources agree"
    )
    assert {each.name for each in record(memory, "x").echoes} == {"y", "z"}
    assert [(each.source.name, each.right, each.reviewed, each.conflicts) for each in sources(memory)] == [
        ("truth", 6, 7, 30),
        *((name, 0, 7, 30) for name in "xyz"),
    ]


def test_a_resolvers_decisions_teach_nothing():
    outvoted(memory := Voting())
    before = sources(memory)
    apply_suggestions(memory, suggest(memory, "priority", order=["truth"], limit=20), actor_id="a person")
    assert sources(memory) == before


def test_a_review_counts_until_it_is_undone_and_not_against_a_later_rival():
    (claim_id,) = outvoted(memory := Voting(), 1)
    memory.pick(claim_id)
    memory.vote("00", late="other")
    assert (record(memory, "truth").right, record(memory, "late").reviewed) == (1, 0)
    memory.resolve(memory.conflicts()[0], outcome="reopen")
    assert record(memory, "truth").reviewed == 0
    memory.resolve(memory.conflicts()[0], outcome="preserve")
    assert {each.reviewed for each in sources(memory)} == {0}


def test_a_source_can_be_good_at_one_predicate_and_bad_at_another():
    memory = Voting()
    for predicate, expert in ("gate", "airport"), ("fare", "airline"):
        ids = [memory.vote(f"{at}", predicate, airport="airport", airline="airline") for at in range(6)]
        for each in ids[:5]:
            memory.pick(each[expert])
    assert {s.conflict.key.predicate: s.value for s in suggest(memory)} == {
        "gate": "airport",
        "fare": "airline",
    }
    assert {p: each.right for p, each in record(memory, "airport").by_predicate.items()} == {
        "fare": 0,
        "gate": 5,
    }


def test_copies_of_a_poor_source_do_not_outvote_independent_ones():
    memory, draw = Voting(), Random(1)
    for at in range(120):
        good = {name: 0 if draw.random() < 0.8 else draw.randrange(1, 9) for name in "abcde"}
        poor = 0 if draw.random() < 0.4 else draw.randrange(1, 9)
        memory.vote(f"{at}", **good, **{f"copy{n}": poor for n in range(4)})
    right = {
        name: [each.value for each in suggest(memory, name)].count(0) for name in ("majority", "reliability")
    }
    assert right["reliability"] >= max(right["majority"] + 15, 0.95 * len(memory.conflicts()))
    assert {each.name for each in record(memory, "copy0").echoes} == {"copy1", "copy2", "copy3"}
    assert record(memory, "a").echoes == []
    assert any("4 echo each other, and count for less" in each.reason for each in suggest(memory))


def test_undisputed_agreement_earns_trust_and_repeating_oneself_does_not():
    memory = Voting()
    memory.vote("disputed", known="a", stranger="b")
    for at in range(5):
        memory.vote(f"alone {at}", stranger="same")
        memory.vote(f"alone {at}", stranger="same")
    assert picks(memory) == set()
    ids = [memory.vote(f"agreed {at}", known="same", witness="same")["witness"] for at in range(5)]
    assert picks(memory) == {"a"}
    assert [each.source.name for each in sources(memory)] == ["known", "stranger"]
    for claim_id in ids:
        memory.retract_claim(claim_id)
    assert picks(memory) == set()


@pytest.mark.parametrize(
    "values",
    [
        (1000, 1001, 1002.5, 5000),
        ("1,000", "1001", "1002.5", "5000"),
        ("7:10 p.m.", "19:11", "7:13pm", "22:00"),
        ("2026-04-10", "April 11, 2026", "2026-04-13", "2027-01-01"),
        ("2026-04-10T10:00Z", "2026-04-10T12:01+02:00", "2026-04-10T10:03Z", "2026-04-10T18:00Z"),
        ("$100", "101 dollars", "$103", "$2k"),
    ],
)
def test_near_amounts_support_each_other(values):
    memory = Voting()
    memory.vote("s", **dict(zip("abcd", values, strict=True)), e="unknown")
    assert picks(memory) == {values[1]}


@pytest.mark.parametrize("values", [("$100", "€101", "£500"), ("1e999", "2e999", "3"), (True, "room 2", [3])])
def test_values_on_no_common_line_lend_no_support(values):
    memory = Voting()
    memory.vote("s", **dict(zip("abc", values, strict=True)))
    assert picks(memory) == set()


@pytest.mark.parametrize(("error", "word"), [(7, "high"), (-7, "low")])
def test_it_learns_which_way_many_sources_err_but_not_from_one(error, word):
    for wrong, expected in ("habit", set()), ("stranger {}", {100}):
        memory = Voting()
        for at in range(40):
            memory.vote(f"{at}", a=at, b=at, **{wrong.format(at): at + error})
        memory.vote("tied", one=100, other=100 + error)
        found = suggest(memory, conflicts=memory.get("n", "tied", "p").conflicts)
        assert {each.value for each in found} == expected
    assert found[0].reason.endswith(f"tend to be too {word}")


def test_it_abstains_with_nothing_to_go_on_and_distrusts_what_the_rule_cannot_read():
    memory = Voting()
    memory.vote("s", x="7:10", y="ask the airline")
    assert picks(memory) == set()
    memory.vote("s", z="ask the airline")
    memory.declare_predicate("n", "p", compare="time")
    assert picks(memory) == {"7:10"}


def test_a_namespace_learns_only_from_itself():
    memory = Voting()
    outvoted(memory, 3)
    for claim_id in outvoted(memory, 10, namespace="other"):
        memory.pick(claim_id)
    assert (picks(memory), picks(memory, namespace="n")) == ({"right"}, {"no"})
    assert {each.reviewed for each in sources(memory, namespace="n")} == {0}


def test_a_limited_token_learns_nothing_from_other_namespaces():
    memory = Voting()
    outvoted(memory, 3)
    alone = verdicts(memory)
    memory.vote("agreed", namespace="other", truth=1, secret=1)
    for claim_id in outvoted(memory, 10, namespace="other"):
        memory.pick(claim_id)
    access = Access("token", "guest", frozenset({"n"}), frozenset({"read"}), relay=False)
    limited = with_session(memory, session_of(memory).acting(access))
    assert picks(memory) == {"right"} and verdicts(limited) == alone
    with pytest.raises(AccessError):
        sources(limited, namespace="other")


def test_agreement_under_two_names_counts_once_they_are_joined():
    memory = Voting()
    memory.vote("disputed", known="a", stranger="b")
    memory.vote("Bob", known="same")
    memory.vote("Robert", witness="same")
    assert picks(memory) == set()
    memory.alias("n", subject="Bob", to="Robert")
    assert picks(memory) == {"a"}


def test_the_queue_starts_with_what_teaches_most_and_spreads_out():
    memory = Voting()
    memory.vote("alone", p=1, q=2)
    for at in range(10):
        memory.vote(f"first {at}", a=1, b=2)
        memory.vote(f"second {at}", c=1, d=2)
    memory.pick(memory.vote("done", r=1, s=2)["r"])
    ordered = [conflict.key.subject for conflict in queue(memory)]
    assert sorted(ordered) == [conflict.key.subject for conflict in memory.conflicts()]
    assert sorted(ordered[:4]) == ["first 0", "first 1", "second 0", "second 1"]
    assert queue(memory, limit=3) == queue(memory)[:3]


def test_after_a_review_only_its_key_is_read_again(monkeypatch):
    ids = outvoted(memory := Voting())
    sources(memory)
    read, poll_of = [], _ledger.poll_of
    monkeypatch.setattr(
        _ledger, "poll_of", lambda case: read.append(case.conflict.key.subject) or poll_of(case)
    )
    memory.pick(ids[7])
    assert record(memory, "truth").right == 1 and read == ["07"]


@pytest.mark.parametrize("decision", ["select", "value", "preserve", "reopen"])
def test_no_decision_makes_it_fit_agreement_again(decision):
    ids = outvoted(memory := Voting(), 5)
    memory.pick(ids[0])
    before = estimate_for(memory, None)
    conflict = memory.get("n", "00", "p").conflicts[0] if decision == "reopen" else memory.conflicts()[0]
    options = {"select": {"select": ids[1]}, "value": {"value": "neither"}}
    memory.resolve(conflict, **options.get(decision, {"outcome": decision}))
    after = estimate_for(memory, None)
    assert after is not before and after.agreement is before.agreement
    assert {each.reviewed for each in before.records.by_source.values()} == {1}
    (fresh := Memory()).sync_from(memory)
    assert verdicts(fresh) == verdicts(memory)


def test_evidence_that_comes_after_its_claim_is_counted():
    author, memory = Memory(replica_id="author"), Memory()
    evidence = author.add_evidence("e", source_id=author.add_source("site", actor_id="x"))
    for value in 1, 2:
        author.add_claim("n", "s", "p", value, evidence_ids=[evidence])
    for ops, name in (list(author.ops())[2:], "author"), (author.ops(), "x"):
        memory.commit_batch(ops)
        assert [each.source.name for each in sources(memory)] == [name]


def verdicts(memory):
    suggested = [(each.claim_id, each.confidence, each.reason) for each in suggest(memory)]
    return suggested, sources(memory), [each.conflict_id for each in queue(memory)]


@pytest.mark.parametrize("seed", range(4))
def test_the_same_ops_give_the_same_suggestions_in_any_order_and_process(tmp_path, seed):
    draw, (one, other) = Random(seed), (Voting(), Voting())
    for _ in range(80):
        memory = draw.choice([one, other])
        votes = {name: draw.randrange(3) for name in draw.sample("abcdefg", 3)}
        claim_id = next(iter(memory.vote(f"{draw.randrange(25)}", draw.choice("pq"), **votes).values()))
        match draw.randrange(8):
            case 0 if conflicts := memory.conflicts():
                memory.resolve(conflicts[0], select=draw.choice(conflicts[0].candidates))
            case 1:
                memory.retract_claim(claim_id)
            case 2:
                memory.erase(claim_ids=[claim_id])
            case 3:
                one.sync(other)
        sources(one)  # It follows the log step by step, and the others read it at once.
    one.sync(other)
    other.backup(tmp_path / "copy.db")
    script = f"import sys, {__name__} as t; print(t.verdicts(t.Memory.open(sys.argv[1])))"
    environment = os.environ | {"PYTHONHASHSEED": str(seed)}
    command = [sys.executable, "-c", script, tmp_path / "copy.db"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment, text=True)
    assert printed.strip() == str(verdicts(one)) and suggest(one)


@pytest.mark.skipif(
    not (DATA / "flights").is_dir(), reason="STATEFUSE_DATA does not name the public data sets"
)
def test_ten_reviews_settle_the_flights_and_latest_knows_the_updated_facts():
    flights = GoldSet(DATA / "flights", "time")
    assert flights.score("reliability", [])[0] >= 0.8
    share, trials = flights.score("reliability", queue(flights.memory, limit=10))
    sure = [right for confidence, right in trials if confidence >= 0.9]
    assert share >= 0.94 and sum(sure) >= 0.9 * len(sure) > 100
    assert latest_score(DATA / "fact-updates") == (275, 282)
