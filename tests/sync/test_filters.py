"""A replica that follows some namespaces gets them, what they cite, and nothing else."""

from itertools import permutations

import pytest

from statefuse import Memory, ValidationError
from tests.sync.peers import erasure, fill, ids, pages


def cited_claim(memory, namespace):
    source = memory.add_source("tool", actor_id=namespace)
    evidence = memory.add_evidence(f"mail://{namespace}", f"about {namespace}", source_id=source)
    return source, evidence, memory.add_claim(namespace, "s", "p", 1, evidence_ids=[evidence])


def test_widening_the_filter_backfills_and_a_third_namespace_never_arrives():
    hub, memory = Memory(), Memory()
    a, b, _ = (cited_claim(hub, namespace) for namespace in "abc")
    memory.sync_from(hub, namespaces=["a"])
    assert ids(memory) == {*a}

    report = memory.sync_from(hub, namespaces=["b", "a"])
    assert (report.applied, ids(memory)) == (3, {*a, *b})
    again = memory.sync_from(hub, namespaces=["a", "b", "a"])
    assert (again.applied, again.duplicates) == (0, 0)


def test_a_filtered_pull_does_not_move_the_cursor_of_a_full_one():
    hub, memory = Memory(), Memory()
    cited_claim(hub, "b")
    cited_claim(hub, "a")
    memory.sync_from(hub, namespaces=["a"])
    memory.sync_from(hub)
    assert memory.status().digest == hub.status().digest


def test_namespaces_match_whole_and_exactly():
    hub, names = Memory(), ["lab_1", "lab-1", "lab_10", "lab%", "*", "a.b c"]
    written = {name: fill(hub, 1, namespace=name) for name in names}
    for name in names:
        (memory := Memory()).sync_from(hub, namespaces=[name])
        assert ids(memory) == set(written[name])


def test_an_empty_filter_pulls_nothing_and_a_bare_name_is_refused():
    cited_claim(hub := Memory(), "a")
    assert Memory().sync_from(hub, namespaces=[]).applied == 0
    with pytest.raises(ValidationError, match="namespaces"):
        Memory().sync_from(hub, namespaces="a")


def test_a_batch_is_whole_per_namespace_and_can_be_relayed_in_parts():
    hub, memory, onward = Memory(), Memory(), Memory()
    with hub.batch():
        a = {*cited_claim(hub, "a"), *fill(hub, 2, namespace="a")}
        cited_claim(hub, "b")
    assert memory.sync_from(hub, namespaces=["a"], max_ops=1).applied == 5
    onward.sync_from(memory)
    assert ids(memory) == ids(onward) == a

    memory.sync_from(hub)
    onward.sync_from(memory)
    assert (onward.status().digest, onward.quarantine()) == (hub.status().digest, [])


def test_evidence_from_before_the_cursor_travels_once_a_followed_claim_cites_it():
    hub, memory = Memory(), Memory()
    source, evidence, _ = cited_claim(hub, "b")
    assert memory.sync_from(hub, namespaces=["a"]).applied == 0

    claim = hub.add_claim("a", "s", "p", 1, evidence_ids=[evidence])
    memory.sync_from(hub, namespaces=["a"])
    assert ids(memory) == {source, evidence, claim}
    assert [each.content for each in memory.evidence(claim)] == ["about b"]


def test_sources_and_evidence_travel_in_whatever_order_they_reached_the_peer():
    writer = Memory()
    wanted, unwanted = cited_claim(writer, "a"), cited_claim(writer, "b")
    for order in permutations(range(3)):
        hub, memory = Memory(), Memory()
        for index in order:
            hub.commit_batch([writer.op(wanted[index]), writer.op(unwanted[index])])
            memory.sync_from(hub, namespaces=["a"])
        assert ids(memory) == {*wanted}


@pytest.mark.parametrize("erased", [0, 1], ids=["source", "evidence"])
def test_the_erasure_of_what_is_cited_travels_in_whatever_order_it_reached_the_peer(erased):
    writer = Memory()
    cited = cited_claim(writer, "a")
    ops = [*writer.ops(), erasure(None, cited[erased])]
    for order in permutations(ops):
        hub, following, newcomer = Memory(), Memory(), Memory()
        for op in order:
            hub.commit_batch([op])
            following.sync_from(hub, namespaces=["a"])
        list(pages(newcomer, hub, namespaces=["a"], max_ops=1))
        assert set(following.ops()) == set(newcomer.ops()) == set(hub.ops())
        assert following.op(cited[erased]).body is None


def test_the_erasure_of_evidence_that_is_not_followed_stays_behind():
    hub, memory = Memory(), Memory()
    wanted = cited_claim(hub, "a")
    _, evidence, claim = cited_claim(hub, "b")
    hub.commit_batch([erasure(None, evidence), erasure("b", claim)])
    memory.sync_from(hub, namespaces=["a"])
    assert ids(memory) == {*wanted}


def test_a_derivation_does_not_bring_its_inputs_from_another_namespace():
    hub, memory = Memory(), Memory()
    *_, secret = cited_claim(hub, "b")
    (output,) = fill(hub, 1, namespace="a")
    derivation = hub.add_derivation("sum", [secret], [output])
    memory.sync_from(hub, namespaces=["a"])
    assert ids(memory) == {output, derivation}


def test_a_two_way_sync_filters_both_ways():
    left, right = Memory(), Memory()
    shared = {*cited_claim(left, "a"), *cited_claim(right, "a")}
    left_only, right_only = cited_claim(left, "b"), cited_claim(right, "c")
    left.sync(right, namespaces=["a"])
    assert (ids(left), ids(right)) == ({*shared, *left_only}, {*shared, *right_only})
