"""Which claims are active, and which of them clash."""

import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

from statefuse import ConflictError, Memory, ValidationError, ValidityInterval
from statefuse.ops._header import Role
from statefuse.ops.kinds._claim import CLAIM, ClaimBody
from statefuse.ops.kinds._retraction import RETRACTION, RetractionBody
from tests.fold.kit import (
    EU,
    KEY,
    US,
    claim_all,
    commit_op,
    erase,
    ids,
    in_year,
    read,
    replicas,
    the_conflict,
)


def test_offline_rivals_make_one_conflict_with_both_authors():
    a, b = replicas()
    a.add_claim(*KEY, "aisle", confidence=0.99)
    b.add_claim(*KEY, "window", confidence=0.01)
    a.sync(b)

    assert a.conflicts() == b.conflicts()
    assert {(c.replica_id, c.value) for c in the_conflict(a).candidates} == {("a", "aisle"), ("b", "window")}
    assert read(a) == read(b) == ("conflicted", ["aisle", "window"])
    with pytest.raises(ConflictError):
        _ = a.get(*KEY).value


def test_equal_values_corroborate_also_through_a_relay():
    a, b, c = replicas("abc")
    claims = claim_all(a, 3) + claim_all(b, 3)
    a.sync_from(b)
    c.sync_from(a)

    assert read(c) == ("agreed", [3])
    assert set(ids(c.get(*KEY).claims)) == set(claims)
    assert not c.materialize().conflicts


def test_a_key_without_claims_is_unknown(memory):
    assert read(memory) == ("unknown", [])
    assert memory.get(*KEY).value is None


def test_an_update_wins_whatever_its_confidence_and_history_keeps_the_old_value(memory):
    memory.add_claim(*KEY, "Porto", confidence=0.9)
    memory.update_claim(*KEY, "Ghent", confidence=0.1)

    assert read(memory) == ("agreed", ["Ghent"])
    assert [op.record.value for op in memory.history(*KEY)] == ["Porto", "Ghent"]


def test_offline_updates_conflict_with_each_other_and_not_with_the_old_value():
    a, b = replicas()
    a.add_claim(*KEY, "old")
    a.sync(b)
    a.update_claim(*KEY, "red")
    b.update_claim(*KEY, "green")
    a.sync(b)

    assert read(a) == read(b) == ("conflicted", ["red", "green"])


def test_an_update_of_what_the_caller_read_conflicts_with_a_later_update(memory):
    first = memory.add_claim(*KEY, "v1")
    memory.update_claim(*KEY, "v2")
    memory.update_claim(*KEY, "v3", replaces=[first])

    assert read(memory) == ("conflicted", ["v2", "v3"])


def test_an_update_refuses_to_overwrite_a_dispute_unless_it_names_the_claims(memory):
    rivals = claim_all(memory, "red", "green")
    with pytest.raises(ConflictError):
        memory.update_claim(*KEY, "blue")
    assert memory.status().ops == 2

    memory.update_claim(*KEY, "blue", replaces=rivals)
    assert read(memory) == ("agreed", ["blue"])


def test_an_update_replaces_only_claims_of_its_own_context_and_validity(memory):
    memory.add_claim(*KEY, "us", context=US)
    memory.add_claim(*KEY, "eu once", context=EU, validity=ValidityInterval(None, "2020-01-01"))
    since = {"context": EU, "validity": ValidityInterval("2020-01-01")}
    memory.add_claim(*KEY, "eu", **since)
    memory.update_claim(*KEY, "eu now", **since)

    assert memory.materialize().get(*KEY).values == ["us", "eu once", "eu now"]


@pytest.mark.parametrize("remove", [Memory.retract_claim, erase])
def test_a_replaced_claim_stays_replaced_when_its_successor_goes(memory, remove):
    memory.add_claim(*KEY, "old")
    remove(memory, memory.update_claim(*KEY, "new"))

    assert read(memory) == ("unknown", [])
    assert memory.status().claims == 0


def test_a_retracted_value_can_be_claimed_again_only_by_who_saw_the_retraction():
    a, b = replicas()
    a.add_claim(*KEY, "red")
    a.retract_value(*KEY, "red")
    b.add_claim(*KEY, "red")
    a.sync(b)
    assert read(a) == read(b) == ("unknown", [])

    again = b.add_claim(*KEY, "red")
    a.sync(b)
    assert ids(a.get(*KEY).claims) == [again]


def test_a_value_retraction_uses_the_rule_for_what_it_saw_and_is_strict_for_the_rest():
    a, b = replicas()
    a.declare_predicate("shop", "colour", compare="text")
    a.add_claim(*KEY, "RED", context=EU)
    a.retract_value(*KEY, "red")
    _, survivor = claim_all(b, "red", "Red")
    a.sync(b)

    assert ids(a.get(*KEY).claims) == [survivor]


def test_withdrawing_a_value_retraction_frees_only_the_claims_that_it_covered():
    a, b = replicas()
    a.add_claim(*KEY, "red")
    retraction = a.retract_value(*KEY, "red")
    covered = b.add_claim(*KEY, "red")
    a.sync(b)
    a.retract_claim(retraction)

    assert ids(a.get(*KEY).claims) == [covered]


def test_the_retraction_of_a_claim_cannot_be_withdrawn(memory):
    retraction = memory.retract_claim(memory.add_claim(*KEY, "red"))
    with pytest.raises(ValidationError, match="claim_id"):
        memory.retract_claim(retraction)


@pytest.mark.parametrize(
    ("kind", "namespace", "body", "role"),
    [
        (RETRACTION, "other", RetractionBody(), Role.RETRACTS),
        (CLAIM, "other", ClaimBody("door", "colour", "green"), Role.REPLACES),
        (CLAIM, "shop", ClaimBody("wall", "colour", "green"), Role.RETRACTS),
        (RETRACTION, "shop", RetractionBody(), Role.REPLACES),
        (RETRACTION, "shop", RetractionBody(), Role.ERASES),
    ],
)
def test_a_link_from_another_namespace_or_the_wrong_kind_silences_nothing(
    memory, kind, namespace, body, role
):
    commit_op(memory, kind, namespace, body, [(role, memory.add_claim(*KEY, "red"))])

    assert read(memory) == ("agreed", ["red"])


@pytest.mark.parametrize(
    ("one", "other", "status"),
    [
        (EU, US, "multiple"),
        (EU, {}, "conflicted"),
        (EU, {"tier": "free"}, "conflicted"),
        (EU | {"tier": "free"}, EU | {"tier": "paid"}, "multiple"),
        ({"floor": 1}, {"floor": 1.0}, "conflicted"),
        ({"floor": 1}, {"floor": True}, "multiple"),
        ({"city": "Li\u00e8ge"}, {"city": "Lie\u0300ge"}, "conflicted"),
        ({"cit\u00e9": "a"}, {"cite\u0301": "b"}, "multiple"),
        ({"tier": None}, {"tier": "free"}, "multiple"),
    ],
)
def test_claims_clash_when_their_contexts_agree_on_every_shared_dimension(memory, one, other, status):
    memory.add_claim(*KEY, "red", context=one)
    memory.add_claim(*KEY, "green", context=other)

    assert read(memory) == (status, ["red", "green"])


def test_intervals_are_half_open(memory):
    memory.add_claim(*KEY, "red", validity=ValidityInterval("2020-01-01", "2021-01-01"))
    memory.add_claim(*KEY, "green", validity=ValidityInterval("2021-01-01"))

    assert memory.conflicts() == []
    assert read(memory, valid_at="2019-12-31T23:59:59.999999") == ("unknown", [])
    assert read(memory, valid_at="2020-12-31T23:59:59.999999") == ("agreed", ["red"])
    assert read(memory, valid_at="2021-01-01") == ("agreed", ["green"])


def test_a_conflict_in_the_past_is_listed_but_does_not_spoil_the_present(memory):
    memory.add_claim(*KEY, "red", validity=ValidityInterval(None, "2021-01-01T00:00:00.000001"))
    memory.add_claim(*KEY, "green", validity=ValidityInterval("2021-01-01"))

    assert read(memory) == ("agreed", ["green"])
    assert memory.get(*KEY, valid_at="2021-01-01").conflicts == memory.conflicts() != []


def test_an_expired_claim_is_read_only_at_its_own_time():
    memory = Memory(clock=in_year(2026))
    memory.add_claim(*KEY, "red", validity=ValidityInterval("2024-01-01", "2025-06-01"))

    assert read(memory) == ("unknown", [])
    assert read(memory, valid_at="2025-01-01") == ("agreed", ["red"])


def test_a_claim_expires_as_the_clock_moves_without_any_write():
    now = datetime(2026, 1, 1, tzinfo=timezone.utc)
    memory = Memory(clock=lambda: now)
    memory.add_claim(*KEY, "red", validity=ValidityInterval(None, now + timedelta(seconds=1)))
    assert read(memory) == ("agreed", ["red"])

    now += timedelta(seconds=1)
    assert read(memory) == ("unknown", [])


def test_one_evidence_text_under_other_pointers_or_metadata_stays_readable():
    a, b = replicas()
    cited = [(a, "mail://1", {}), (b, "mail://2", {}), (b, "mail://1", {"page": 2})]
    claims = [
        memory.add_claim(*KEY, "red", evidence_ids=[memory.add_evidence(pointer, "Red.", metadata=metadata)])
        for memory, pointer, metadata in cited
    ]
    a.sync(b)

    for memory in a, b:
        found = [(e.pointer, e.content, e.metadata) for claim in claims for e in memory.evidence(claim)]
        assert found == [(pointer, "Red.", metadata) for _, pointer, metadata in cited]


READER = """
import sys
from statefuse import Memory
memory = Memory.open(sys.argv[1])
times = "2026-04-09T23:59:59", "2026-04-10"
print(memory.status().digest, memory.conflicts(status="open")[0].conflict_id)
print([memory.get("shop", "door", "colour", valid_at=time).values for time in times])
"""


@pytest.mark.parametrize(("zone", "hash_seed"), [("JST-9", "1"), ("EST5", "2")])
def test_the_time_zone_and_hash_seed_change_no_answer(tmp_path, zone, hash_seed):
    path = tmp_path / "a.jsonl"
    with Memory.open(path) as memory:
        memory.add_claim(*KEY, "red", validity=ValidityInterval(None, "2026-04-10T09:00+09:00"))
        claim_all(memory, "green", "blue", validity=ValidityInterval("2026-04-09T19:00-05:00"))
        expected = f"{memory.status().digest} {the_conflict(memory).conflict_id}"

    environment = os.environ | {"TZ": zone, "PYTHONHASHSEED": hash_seed}
    output = subprocess.check_output([sys.executable, "-c", READER, path], env=environment, text=True)

    assert output.splitlines() == [expected, "[['red'], ['green', 'blue']]"]


@pytest.mark.parametrize(
    ("kinds", "conflict_class", "subclass"),
    [
        *(((kind, kind), "epistemic", kind) for kind in ("fact", "belief")),
        *(((kind, kind), "normative", kind) for kind in ("instruction", "preference", "policy", "goal")),
        (("fact", "belief"), "epistemic", "mixed"),
        (("fact", "policy"), "normative", "mixed"),
    ],
)
def test_a_conflict_is_classed_by_the_kinds_of_its_claims(memory, kinds, conflict_class, subclass):
    for value, kind in enumerate(kinds):
        memory.add_claim(*KEY, value, kind=kind)

    (conflict,) = memory.conflicts(conflict_class=conflict_class)
    assert (conflict.conflict_class, conflict.conflict_subclass) == (conflict_class, subclass)


def test_a_conflict_id_follows_its_candidates(memory):
    claim_all(memory, "red", "green")
    first = the_conflict(memory).conflict_id
    third = memory.add_claim(*KEY, "blue")
    assert the_conflict(memory).conflict_id != first

    memory.retract_claim(third)
    assert the_conflict(memory).conflict_id == first
