import pytest

from statefuse import Memory, ValidationError, ValidityInterval

A, B = ("crm", "Acme Corporation", "plan"), ("crm", "ACME Corp", "plan")


@pytest.fixture(params=["memory", "a.db", "a.jsonl", "encrypted.db"])
def memory(request, tmp_path):
    key = bytes(32) if request.param == "encrypted.db" else None
    with Memory() if request.param == "memory" else Memory.open(tmp_path / request.param, key=key) as opened:
        yield opened
        assert opened.verify().problems == []


def join(memory):
    return memory.alias("crm", subject=A[1], to=B[1], reason="one company")


def part(memory):
    return memory.unalias("crm", subject=A[1])


def apart(memory):
    return [(memory.get(*key).status, memory.get(*key).values) for key in (A, B)]


def test_joined_names_give_one_answer_and_claims_keep_their_spelling(memory):
    memory.add_claim(*A, "pro")
    memory.add_claim(*B, "basic")
    assert (memory.get(*A).value, memory.conflicts()) == ("pro", [])
    join(memory)

    answer = memory.get(*A)
    assert answer == memory.get(*B)
    assert (answer.key, answer.status, [claim.key for claim in answer.claims]) == (B, "conflicted", [A, B])
    assert memory.conflicts() == memory.conflicts(namespace="crm", subject=A[1]) == answer.conflicts
    assert memory.conflicts(subject=A[1]) == answer.conflicts
    assert list(memory.materialize().active_claims_by_key) == [B]
    assert [op.kind for op in memory.history(*A)] == ["claim", "claim", "alias"]
    assert [(each.name, each.to, each.reason) for each in memory.aliases("crm")] == [
        (A[1], B[1], "one company")
    ]
    assert memory.get(*A, as_of=2).value == "pro"


def test_a_late_write_under_an_old_name_lands_on_the_key(memory):
    memory.add_claim(*B, "basic")
    join(memory)
    assert (memory.get(*B).value, memory.conflicts()) == ("basic", [])
    other = Memory()
    other.add_claim(*A, "pro")

    assert len(memory.sync_from(other).new_conflicts) == 1
    assert (memory.get(*B).values, memory.status().claims) == (["basic", "pro"], 2)


def test_chains_and_cycles_of_subjects_and_predicates_are_one_name(memory):
    for name, to in "ab", "bc", "ca":
        memory.alias("crm", subject=name, to=to)
    memory.alias("crm", predicate="tier", to="plan")
    memory.add_claim("crm", "b", "tier", 1)
    memory.add_claim("crm", "c", "plan", 2)

    assert [(each.key, each.values) for each in memory.conflicts()] == [(("crm", "a", "plan"), [1, 2])]
    assert memory.get("other", "b", "tier").status == "unknown"


@pytest.mark.parametrize("how", ["select", "update", "dated update", "retract value"])
def test_unalias_gives_back_what_was_taken_across_the_names(memory, how):
    kept = memory.add_claim(*A, "pro")
    lost = memory.add_claim(*B, "basic")
    join(memory)
    if how == "select":
        memory.resolve(memory.conflicts()[0], select=kept)
    elif how == "retract value":
        memory.retract_value(*A, "basic")
    else:
        validity = ValidityInterval("2020-01-01") if how == "dated update" else None
        memory.update_claim(*A, "pro", replaces=[kept, lost], validity=validity)
    assert memory.get(*B).value == "pro"
    memory.compact()
    part(memory)

    assert apart(memory) == [("agreed", ["pro"]), ("agreed", ["basic"])]
    assert memory.conflicts() == memory.aliases("crm") == []


def test_a_decision_under_one_name_holds_again_after_a_wrong_merge(memory):
    kept = memory.add_claim(*A, "pro")
    memory.add_claim(*A, "free")
    memory.resolve(memory.conflicts()[0], select=kept)
    other = memory.add_claim(*B, "basic")
    join(memory)
    memory.resolve(memory.conflicts()[0], select=other)
    assert memory.get(*A).value == "basic"
    part(memory)

    assert apart(memory) == [("resolved", ["pro"]), ("agreed", ["basic"])]


def test_an_update_made_apart_from_the_unalias_is_given_back_too(memory):
    memory.add_claim(*B, "basic")
    join(memory)
    other = Memory()
    other.sync(memory)
    other.update_claim(*A, "pro")
    part(memory)
    memory.sync(other)

    assert apart(memory) == apart(other) == [("agreed", ["pro"]), ("agreed", ["basic"])]


def test_same_against_different_leaves_the_names_apart_until_someone_decides(memory):
    other = Memory()
    memory.add_claim(*A, "pro")
    join(memory), join(other), part(other)
    memory.sync(other)
    assert (memory.get(*B).status, memory.aliases("crm")) == ("unknown", [])

    join(memory)
    assert memory.get(*B).value == "pro"


def test_joined_predicates_whose_rules_disagree_are_strict_and_listed(memory):
    memory.declare_predicate("crm", "plan", compare="text")
    memory.add_claim("crm", "a", "plan", "Pro")
    memory.add_claim("crm", "a", "tier", "pro")
    memory.alias("crm", predicate="tier", to="plan")
    assert memory.get("crm", "a", "tier").value == "Pro"
    other = Memory()
    other.declare_predicate("crm", "tier", multi_valued=True)
    memory.sync(other)
    assert (len(memory.conflicts()), len(memory.status().disputed_rules)) == (1, 2)

    memory.declare_predicate("crm", "tier", compare="text")
    assert memory.conflicts() == memory.status().disputed_rules == []


def test_rollback_undoes_and_redoes_a_merge_with_its_update(memory):
    memory.add_claim(*B, "basic")
    join(memory)
    memory.update_claim(*A, "pro")
    merged = memory.tag("merged")

    memory.rollback(1)
    assert apart(memory) == [("unknown", []), ("agreed", ["basic"])]
    memory.rollback(merged)
    assert apart(memory) == [("agreed", ["pro"])] * 2
    length = memory.status().ops
    memory.rollback(merged)
    assert memory.status().ops == length


def test_a_batch_and_a_branch_see_their_own_aliases(memory):
    memory.add_claim(*A, "pro")
    join(branch := memory.branch("trial"))
    assert (branch.get(*B).value, memory.get(*B).value) == ("pro", None)
    with memory.batch():
        join(memory)
        assert memory.get(*B).value == "pro"


def test_repeats_write_nothing_and_slips_are_refused(memory):
    assert join(memory) == join(memory)
    first = memory.unalias("crm", subject=A[1], idempotency_key="k")
    assert memory.unalias("crm", subject=A[1], idempotency_key="k") == first
    for slip in {"subject": "a", "to": "a"}, {"to": "a"}, {"subject": "a", "predicate": "b", "to": "c"}:
        with pytest.raises(ValidationError):
            memory.alias("crm", **slip)
    with pytest.raises(ValidationError, match="has no alias"):
        part(memory)
    assert memory.status().ops == 2
