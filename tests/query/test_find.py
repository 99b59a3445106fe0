"""`find`, and the lists of names."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from statefuse import AccessError, ConflictError, Memory, NameCount, PredicateRegistry, ValidationError
from statefuse import ValidityInterval as During
from statefuse.policy import Policy, add_labels
from statefuse.query import _finding, _index
from statefuse.recall import Recall
from statefuse.session import restricted, session_of, with_session
from statefuse.sync import Access


def subjects(answers):
    return [answer.key.subject for answer in answers]


def fill(memory, count=12):
    with memory.batch():
        for number in range(count):
            memory.add_claim("crm", f"c{number:02}", "plan", "pro" if number % 2 else "free")
            memory.add_claim("crm", f"c{number:02}", "seats", number)


def test_it_answers_by_subject_predicate_and_value_on_every_store(memory):
    fill(memory)
    memory.add_claim("other", "c01", "plan", "pro")

    assert memory.find("crm", subject="c03") == [memory.get("crm", "c03", p) for p in ("plan", "seats")]
    assert subjects(memory.find("crm", predicate="plan", value="pro")) == [
        f"c{n:02}" for n in range(1, 12, 2)
    ]
    assert subjects(memory.find("crm", value=4.0)) == ["c04"]
    assert memory.namespaces() == [NameCount("crm", 24, 0), NameCount("other", 1, 0)]
    assert memory.subjects("crm", prefix="c1") == [NameCount("c10", 2, 0), NameCount("c11", 2, 0)]
    assert [each.name for each in memory.subjects("crm", after="c03", limit=2)] == ["c04", "c05"]
    assert memory.predicates("crm") == [NameCount("plan", 12, 0), NameCount("seats", 12, 0)]


def test_erased_names_leave_the_index_and_a_search_does_not_spoil_it(memory):
    fill(memory, 4)
    assert len(memory.find("crm")) == 8
    assert len(Recall(memory).search("pro", namespace="crm")) == 2
    assert len(memory.find("crm")) == 8
    memory.erase(namespace="crm", subject="c01")

    assert subjects(memory.find("crm", predicate="plan", value="pro")) == ["c03"]
    assert [each.name for each in memory.subjects("crm")] == ["c00", "c02", "c03"]


def test_no_file_keeps_an_erased_subject(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("crm", "Quillfeather", "plan", "pro")
        fill(memory)
        assert len(memory.find("crm")) == 25
        memory.erase(namespace="crm", subject="Quillfeather")
    assert not [path for path in tmp_path.iterdir() if b"Quillfeather" in path.read_bytes()]


def test_another_process_folds_only_what_it_returns(tmp_path, monkeypatch):
    with Memory.open(tmp_path / "a.db") as memory:
        fill(memory)
        memory.namespaces()
    folded = []
    monkeypatch.setattr(_index, "folds", None)
    monkeypatch.setattr(_finding, "_has_match", lambda _, fold, __: not folded.append(fold))
    with Memory.open(tmp_path / "a.db") as memory:
        assert subjects(memory.find("crm", predicate="seats", value=7)) == ["c07"]
        assert memory.namespaces() == [NameCount("crm", 24, 0)]
    assert len(folded) == 1


def test_a_rejected_or_expired_value_never_matches_and_a_dispute_stays_one():
    memory = Memory()
    memory.add_claim("crm", "lapsed", "plan", "pro", validity=During(None, "2020-01-01"))
    for subject in "decided", "open":
        kept = memory.add_claim("crm", subject, "plan", "free")
        memory.add_claim("crm", subject, "plan", "pro")
        if subject == "decided":
            memory.resolve(memory.conflicts()[0], select=kept)

    (found,) = memory.find("crm", predicate="plan", value="pro")
    assert (found.key.subject, found.status, found.values) == ("open", "conflicted", ["free", "pro"])
    assert subjects(memory.find("crm", value="pro", valid_at="2019-01-01")) == ["lapsed", "open"]
    assert subjects(memory.find("crm", status="resolved")) == ["decided"]
    assert memory.subjects("crm") == [NameCount("decided", 1, 0), NameCount("open", 1, 1)]


def test_source_label_and_since_must_hold_of_the_claim_with_the_value():
    memory = Memory()
    evidence = memory.add_evidence("mail", source_id=memory.add_source("tool", actor_id="billing"))
    memory.add_claim("crm", "a", "plan", "pro", evidence_ids=[evidence], labels=["pii"])
    late = memory.op(memory.add_claim("crm", "a", "plan", "free")).recorded_at

    for terms in {"source": "billing"}, {"label": "pii"}:
        assert [len(memory.find("crm", value=each, **terms)) for each in ("pro", "free")] == [1, 0]
    assert [len(memory.find("crm", value=each, since=late)) for each in ("pro", "free")] == [0, 1]


def test_pages_neither_skip_nor_repeat_while_others_write():
    fill(memory := Memory())
    wanted, seen = [answer.key for answer in memory.find("crm")], []
    while page := memory.find("crm", limit=5, after=seen[-1] if seen else None):
        seen += [answer.key for answer in page]
        memory.add_claim("crm", f"a{len(seen)}", "plan", "pro")
    assert seen == wanted


@pytest.mark.parametrize("token", [None, "v1"])
def test_a_registry_has_an_index_of_its_own(tmp_path, token):
    registry = PredicateRegistry()
    registry.register("plan", normalize=lambda value: value[0])
    with Memory.open(tmp_path / "a.db") as memory:
        fill(memory)
        assert memory.find("crm", predicate="plan", value="p") == []
    with Memory.open(
        tmp_path / "a.db", predicate_registry=registry, materialization_config_token=token
    ) as memory:
        assert len(memory.find("crm", predicate="plan", value="p")) == 6


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_get_through_rules_aliases_disputes_and_the_past(seed):
    chance, memory, claims = random.Random(seed), Memory(), []
    values = ["1", 1, 1.0, "Pro", "pro", "2026-04-10", "10 April 2026", ["a", 1], {"a": True}, None]
    keys = [("n", subject, predicate) for subject in "abcde" for predicate in "pqr"]
    steps = [
        *[lambda: claims.append(memory.add_claim(*chance.choice(keys), chance.choice(values)))] * 5,
        lambda: memory.update_claim(*chance.choice(keys), chance.choice(values)),
        lambda: memory.retract_claim(chance.choice(claims)),
        lambda: memory.declare_predicate(
            "n", chance.choice("pq"), compare=chance.choice([None, "text", "date"])
        ),
        lambda: memory.declare_namespace("n", compare=chance.choice([None, "auto"])),
        lambda: memory.alias("n", subject=chance.choice("abc"), to=chance.choice("bcd")),
        lambda: memory.alias("n", predicate="p", to="q"),
        lambda: memory.unalias("n", **chance.choice([{"subject": "b"}, {"predicate": "p"}])),
        lambda: memory.dispute(chance.choices(claims, k=2)),
        lambda: memory.resolve(each := chance.choice(memory.conflicts()), select=each.candidates[0]),
    ]
    for _ in range(70):
        with suppress(ValidationError, ConflictError, IndexError):
            chance.choice(steps)()
        at = chance.choice([None, chance.randint(0, memory.store.head().position)])
        answers = {each.key: each for each in (memory.get(*key, as_of=at) for key in keys) if each.values}
        assert memory.find("n", as_of=at) == [answers[key] for key in sorted(answers)]
        assert {each.key for each in memory.find("n", status="conflicted", as_of=at)} == {
            key for key, answer in answers.items() if answer.status == "conflicted"
        }
        predicate, value = chance.choice("pqr"), chance.choice(values)
        terms = {"predicate": predicate, "value": value, "as_of": at}
        by_subject = {each.key for subject in "abcde" for each in memory.find("n", subject=subject, **terms)}
        assert [each.key for each in memory.find("n", **terms)] == sorted(by_subject)
        held = Counter(
            key.subject for key in {each.key for each in (memory.get(*k) for k in keys) if each.claims}
        )
        conflicts = Counter(each.key.subject for each in memory.conflicts())
        assert memory.subjects("n", limit=3) == [
            NameCount(s, held[s], conflicts[s]) for s in sorted(held)[:3]
        ]


def test_a_policy_hides_values_from_filters_and_denied_keys_from_counts():
    memory = Memory()
    memory.add_claim("vault", "root", "pin", "1234", labels=["secret"])
    late = memory.add_claim("crm", "hidden", "plan", "pro")
    memory.add_claim("crm", "c00", "email", "a@example.com", labels=["pii"])
    fill(memory, 2)
    memory.namespaces()
    add_labels(memory, [late], ["secret"], actor_id="dpo")
    guest = restricted(
        memory, Policy("rules: [{labels: secret, action: deny}, {labels: pii, action: redact}]"), "guest"
    )

    for _ in range(2):  # With the label past the index, and then in it.
        assert guest.namespaces() == [NameCount("crm", 5, 0)]
        assert [each.name for each in guest.subjects("crm")] == ["c00", "c01"]
        assert subjects(guest.find("crm", predicate="plan", value="pro")) == ["c01"]
        assert guest.find("crm", predicate="email")[0].values == ["[redacted]"]
        for terms in {"value": "a@example.com"}, {"value": "[redacted]"}, {"label": "pii"}:
            assert guest.find("crm", predicate="email", **terms) == []
        fill(memory, 2)
    assert _finding.near_keys(session_of(guest).view(), guest.get("crm", "hiden", "plan").key) == []
    with pytest.raises(AccessError):
        guest.find("crm", source="billing")


def test_a_token_sees_only_its_namespaces():
    fill(memory := Memory())
    memory.add_claim("hr", "ida", "pay", 1)
    limited = with_session(
        memory, session_of(memory).acting(Access("t", "bot", frozenset({"hr"}), frozenset({"read"}), False))
    )

    assert limited.namespaces() == [NameCount("hr", 1, 0)]
    for call in limited.find, limited.subjects, limited.predicates, limited.rules:
        with pytest.raises(AccessError):
            call("crm")


@pytest.mark.parametrize(
    "bad",
    [{"status": "unknown"}, {"limit": -1}, {"after": "c01"}, {"after": ("hr", "a", "b")}, {"since": "soon"}],
)
def test_a_bad_filter_is_named(bad):
    with pytest.raises(ValidationError, match=f"^{next(iter(bad))}"):
        Memory().find("crm", **bad)
