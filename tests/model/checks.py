"""What must hold of a replica at any moment."""

from collections import Counter
from itertools import product

from statefuse import InMemoryStore, Memory
from tests.model.cluster import instant
from tests.model.facts import DAYS
from tests.model.naive import Model

READ_CONTEXTS = [
    {},
    {"region": "eu"},
    {"region": "us"},
    {"region": "other"},
    {"tier": "free"},
    {"region": "eu", "tier": "free"},
    {"region": "us", "tier": "paid"},
]
READS = list(product((None, *DAYS), READ_CONTEXTS))


def ask(memory, key, day, context):
    if day is None:
        return memory.materialize(context=context).get(*key)
    return memory.get(*key, valid_at=instant(day), context=context)


def candidate_ids(conflict):
    return frozenset(claim.claim_id for claim in conflict.candidates)


def name_of(conflict):
    return candidate_ids(conflict), conflict.reason is not None


def check_conflicts(memory, model: Model, keys, reached):
    groups = {(group.ids, group.court.is_dispute): group for key in keys for group in model.conflicts(key)}
    conflicts = list(memory.materialize().conflicts)
    assert Counter((name_of(c), c.status.value) for c in conflicts) == Counter(
        (ids, group.status) for ids, group in groups.items()
    )
    for conflict in conflicts:
        group = groups[name_of(conflict)]
        kinds = {claim.kind for claim in group.claims}
        assert {r.resolution_id for r in conflict.resolutions} == {r.id for r in group.resolutions}
        assert conflict.conflict_class == ("epistemic" if kinds <= {"fact", "belief"} else "normative")
        assert conflict.conflict_subclass == (kinds.pop() if len(kinds) == 1 else "mixed")
        assert conflict.key == min(model.home(claim.key) for claim in group.claims)
        if group.court.is_dispute:
            assert len(conflict.values) == len(set(map(model.side, group.claims)))
            reached[f"dispute {group.status}"] += 1
        else:
            assert_same_values(model, conflict.key, conflict.values, set(map(model.value, group.claims)))
            reached["across names"] += len({claim.key for claim in group.claims}) > 1
        reached[f"conflict {group.status}"] += 1
    assert memory.conflicts() == [conflict for conflict in conflicts if conflict.status != "resolved"]

    status = memory.status()
    statuses = Counter(group.status for group in groups.values())
    assert (status.ops, status.claims) == (len(model.facts), len(model.active))
    assert +Counter(status.conflicts_by_status) == statuses
    assert status.conflicts == statuses.total() - statuses["resolved"]
    assert {rule.rule_id for rule in status.disputed_rules} == model.disputed_rules()


def check_answers(memory, model: Model, keys, reads, reached):
    listed = memory.conflicts()
    unsupported = model.unsupported()
    for key, (day, context) in product(keys, reads):
        answer, expected = ask(memory, key, day, context), model.read(key, day, context)
        ids = sorted(claim.id for claim in expected.claims)
        where = f"{key} on day {day} in {context}"
        assert [claim.claim_id for claim in answer.claims] == ids, where
        assert (answer.key, answer.status) == (model.home(key), expected.status), where
        assert_same_values(model, key, answer.values, expected.values, where)
        assert set(answer.unsupported) == unsupported.intersection(ids), where
        assert {(candidate_ids(c), c.status.value) for c in answer.conflicts} == {
            (group.ids, group.status) for group in expected.conflicts
        }, where
        if answer.status == "conflicted":
            assert answer.conflicts and all(conflict in listed for conflict in answer.conflicts), where
        reached[f"answer {expected.status}"] += 1
        reached["unsupported"] += len(answer.unsupported)


def assert_same_values(model, key, values, expected, where=""):
    assert Counter(model.compared(key, value) for value in values) == Counter(expected), where


def picture(state, keys):
    """Return all that a state shows, as plain data."""
    answers = [state.get(*key) for key in keys]
    conflicts = list(state.conflicts)
    return state.digest, dict(state.active_claims_by_key.items()), len(state.conflicts), conflicts, answers


def everything(memory, keys, reads):
    answers = [ask(memory, key, *read) for key, read in product(keys, reads)]
    return memory.status(), memory.conflicts(), picture(memory.materialize(), keys), answers


def rebuilt(ops):
    memory = Memory()
    memory.commit_batch(ops)
    return memory


def rebuilt_one_by_one(ops):
    """Append in the order given, reading in between so that the state is kept incrementally."""
    memory = Memory(InMemoryStore())
    for op in ops:
        memory.store.append(op)
        memory.status()
    return memory


def check_one_call_settles(memory, conflict):
    """On copies: preserving, or ranking all the candidates, settles the conflict."""
    ids = candidate_ids(conflict)
    calls = [{"outcome": "preserve"}, {"select": sorted(ids)}]
    for call in calls:
        copy = rebuilt(memory.ops())
        copy.resolve(conflict, **call)
        left = [each for each in copy.conflicts() if candidate_ids(each) & ids]
        if "dispute" in memory.status().ops_by_kind:  # Its claims may be in other conflicts too.
            left = [each for each in left if each.conflict_id == conflict.conflict_id]
        assert not left, call
