"""`materialize` and `conflicts`."""

import pytest

from statefuse import ClaimKey, Memory, ValidityInterval
from tests.fold.kit import EU, KEY, US, claim_all, erase, ids, the_conflict


@pytest.fixture(params=[None, "a.db", "a.jsonl"])
def memory(request, tmp_path):
    with Memory.open(tmp_path / request.param) if request.param else Memory() as memory:
        yield memory


def test_a_state_first_read_after_later_writes_shows_none_of_them(memory):
    red, green = claim_all(memory, "red", "green")
    conflict, digest, state = the_conflict(memory), memory.status().digest, memory.materialize()
    memory.resolve(conflict, select=red)
    memory.retract_claim(green)
    memory.declare_predicate("shop", "colour", multi_valued=True)
    claim_all(memory, 1, 2, key=("shop", "door", "size"))
    assert memory.status().digest != digest

    assert (state.position, state.digest, list(state.conflicts)) == (2, digest, [conflict])
    assert {key: ids(claims) for key, claims in state.active_claims_by_key.items()} == {KEY: [red, green]}
    assert state.get(*KEY).status == "conflicted"


def test_a_state_does_not_show_erased_content_and_stays_readable(memory):
    red, green = claim_all(memory, "red", "green")
    state = memory.materialize()
    erase(memory, green)

    assert ids(state.active_claims_by_key[KEY]) == [red]
    assert (len(state.conflicts), list(state.conflicts)) == (0, [])


def test_active_claims_are_a_read_only_mapping_in_key_order(memory):
    keys = [ClaimKey("a", "b", "z"), ClaimKey("a", "b c", "a"), ClaimKey("a b", "a", "a")]
    for key in reversed(keys):
        memory.add_claim(*key, 1)
    memory.retract_claim(memory.add_claim(*KEY, "red"))
    memory.declare_predicate("a", "z", compare="text")
    mapping = memory.materialize().active_claims_by_key

    assert (list(mapping), len(mapping)) == (keys, 3)
    assert [claims[0].key for claims in mapping.values()] == keys
    assert [key in mapping for key in (keys[0], KEY, "a", ("a", "", "z"))] == [True, False, False, False]
    with pytest.raises(TypeError):
        mapping[KEY] = []


def test_a_state_covers_all_times_and_contexts_unless_narrowed(memory):
    old = claim_all(memory, "red", "green", context=EU, validity=ValidityInterval(None, "2020-01-01"))
    new = claim_all(memory, "blue", validity=ValidityInterval("2020-01-01"))

    for where, claims, conflicts in [
        ({}, old + new, 1),
        ({"valid_at": "2019-01-01"}, old, 1),
        ({"valid_at": "2021-01-01"}, new, 0),
        ({"context": US}, new, 0),
    ]:
        state = memory.materialize(**where)
        assert (ids(state.active_claims_by_key[KEY]), len(state.conflicts)) == (claims, conflicts)


def test_conflicts_are_filtered(memory):
    source = memory.add_source("tool", actor_id="scanner")
    evidence = memory.add_evidence("scan://1", source_id=source)
    claim_all(memory, 1, 2, key=("lab", "door", "a"), evidence_ids=[evidence])
    claim_all(memory, 1, 2, key=("lab", "door_1", "b"), kind="goal")
    claim_all(memory, 1, 2, key=("lab_1", "door", "c"))
    claim_all(memory, 1, 2, key=("lab_1", "wall", "d"))
    *_, third, fourth = memory.conflicts()
    memory.resolve(third, outcome="abstain")
    memory.resolve(fourth, outcome="preserve")

    for filters, predicates in [
        ({}, "abc"),
        ({"namespace": "lab"}, "ab"),
        ({"namespace": "la"}, ""),
        ({"subject": "door"}, "ac"),
        ({"namespace": "lab", "subject": "door"}, "a"),
        ({"status": "resolved"}, "d"),
        ({"status": ["deferred", "resolved"]}, "cd"),
        ({"status": []}, ""),
        ({"conflict_class": "normative"}, "b"),
        ({"source": source}, "a"),
        ({"source": "scanner"}, "a"),
        ({"source": "scanner", "offset": 1}, ""),
        ({"source": "nobody"}, ""),
        ({"subject": "door", "offset": 1, "limit": 5}, "c"),
        ({"limit": 0}, ""),
    ]:
        assert "".join(each.key.predicate for each in memory.conflicts(**filters)) == predicates, filters


def test_pages_of_conflicts_add_up_to_the_whole_list(memory):
    with memory.batch():
        for number in range(270):
            for context in EU, US:
                claim_all(memory, 1, 2, key=("shop", f"door-{number:03}", "size"), context=context)
    whole, lazy = memory.conflicts(), memory.materialize().conflicts

    assert [each.key.subject for each in whole] == [f"door-{number // 2:03}" for number in range(540)]
    assert [each for at in range(0, 700, 125) for each in memory.conflicts(offset=at, limit=125)] == whole
    assert (len(lazy), lazy[-1], lazy[499:503], lazy[5:5]) == (540, whole[-1], whole[499:503], [])
    with pytest.raises(IndexError):
        lazy[540]
