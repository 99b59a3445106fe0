"""The laws of rewinding, branching and rolling back, on seeded random histories."""

import os
from random import Random

import pytest

from statefuse import CompactedError, Memory
from tests.history.life import KEYS, act, answers, documents, gist

seeded = pytest.mark.parametrize("seed", range(1_000 if os.environ.get("STATEFUSE_SOAK") else 30))


def live(draw, replicas, steps):
    for _ in range(steps):
        act(draw.choice(replicas), draw)
        if len(replicas) > 1 and draw.random() < 0.3:
            one, other = draw.sample(replicas, 2)
            one.sync_from(other)


def pair():
    return Memory(replica_id="a"), Memory(replica_id="b")


def everything(memory, **point):
    state = memory.materialize(**point)
    status = memory.status(**point)
    return (
        answers(memory, **point),
        memory.conflicts(**point),
        dict(state.active_claims_by_key),
        (state.digest, status.claims, status.conflicts_by_status),
        documents(memory, **point),
        memory.documents(**point),
        [memory.history(*key, **point) for key in KEYS],
    )


@seeded
def test_a_read_as_of_any_position_equals_a_fresh_replica_fed_that_prefix(seed):
    draw, (memory, peer) = Random(seed), pair()
    live(draw, [memory, peer], 25)
    memory.rollback(draw.randint(0, memory.status().ops))
    live(draw, [memory, peer], 10)
    ops, fresh = list(memory.ops()), Memory()
    for position in range(len(ops) + 1):
        # No replica shows part of a batch, so the prefix stops before one that it would cut.
        batches = [op._header().batch for op in ops[max(position - 1, 0) : position + 1]]
        if not (position and len(batches) == 2 and batches[0] == batches[1] != b""):
            fresh.commit_batch(ops[:position])
        assert everything(memory, as_of=position) == everything(fresh)


@seeded
def test_after_a_compaction_the_past_is_right_or_says_that_it_is_gone(seed):
    draw, memory = Random(seed), Memory()
    live(draw, [memory], 40)
    reads = [(key, position) for key in KEYS for position in range(memory.status().ops + 1)]
    before = [memory.get(*key, as_of=position) for key, position in reads]
    memory.compact()
    for (key, position), answer in zip(reads, before, strict=True):
        try:
            assert memory.get(*key, as_of=position) == answer
        except CompactedError:
            assert position < memory.status().ops


@seeded
def test_a_rollback_restores_the_tagged_answers_on_every_replica(seed):
    draw, (memory, peer) = Random(seed), pair()
    tagged = {}
    for name in "first", "second", "third", "fourth":
        live(draw, [memory, peer], 15)
        memory.tag(name)
        tagged[name] = gist(memory)
        live(draw, [memory, peer], 15)
        memory.sync(peer)
        memory.rollback(target := draw.choice(list(tagged)), reason="derailed")
        memory.sync(peer)
        assert gist(memory) == gist(peer) == tagged[target] == gist(memory, as_of=target)
        again = memory.rollback(target)
        assert again.before == again.after
    assert memory.verify().ok and peer.verify().ok


@seeded
def test_a_rollback_of_one_namespace_leaves_the_other(seed):
    draw, memory = Random(seed), Memory()
    live(draw, [memory], 20)
    memory.tag("t")
    live(draw, [memory], 20)
    other, preview = gist(memory, "m"), memory.rollback("t", namespace="n", dry_run=True)
    assert memory.status().ops == preview.before
    done = memory.rollback("t", namespace="n")
    assert (gist(memory, "n"), gist(memory, "m")) == (gist(memory, "n", as_of="t"), other)
    assert (done.after, done.documents, len(done.answers)) == (
        preview.after,
        preview.documents,
        len(preview.answers),
    )


@seeded
def test_a_rollback_of_one_author_is_as_if_it_had_not_been_heard(seed):
    draw, (memory, rogue) = Random(seed), pair()
    live(draw, [memory, rogue], 20)
    memory.sync(rogue)
    memory.tag("t")
    live(draw, [memory], 10)
    expected = gist(memory)
    rogue.sync_from(memory)
    live(draw, [rogue], 20)
    memory.sync(rogue)
    memory.rollback("t", author="b")
    assert gist(memory) == expected


@seeded
def test_a_diff_accounts_for_every_change(seed):
    draw, memory = Random(seed), Memory()
    live(draw, [memory], 40)
    before, after = sorted(draw.sample(range(memory.status().ops + 1), 2))
    diff, (old, new) = (
        memory.diff(before, after),
        (memory.materialize(as_of=each) for each in (before, after)),
    )
    had, has = ({c for claims in state.active_claims_by_key.values() for c in claims} for state in (old, new))
    assert (set(diff.added), set(diff.replaced + diff.retracted)) == (has - had, had - has)
    pairs = {key: [(a.status, set(a.values)) for a in (old.get(*key), new.get(*key))] for key in KEYS}
    assert {each.key for each in diff.answers} == {key for key, (was, now) in pairs.items() if was != now}
    was, now = (documents(memory, as_of=each) for each in (before, after))
    assert {each.namespace: each.after for each in diff.documents} == {
        n: now[n] for n in now if now[n] != was[n]
    }


@pytest.mark.parametrize("seed", range(6))
def test_a_branch_is_like_a_copy_of_the_prefix_whatever_its_parent_does(reopen, seed):
    draw, memory, copy, peer = Random(seed), reopen(), Memory(), Memory(replica_id="peer")
    live(draw, [memory], 30)
    copy.sync_from(memory)
    memory.tag("fork")
    live(draw, [memory], 10)
    for _ in range(3):
        branch = memory.branch("trial", at="fork")
        live(draw, [memory], 8)
        memory.compact()
        parent = everything(memory)
        live(draw, [peer], 3)
        branch.sync_from(peer)
        live(draw, [branch], 10)
        branch.rollback(branch.status().ops - 3)
        copy.sync_from(branch)
        # Compaction has dropped some of the history that the branch shares.
        assert everything(branch)[:-1] == everything(copy)[:-1] and everything(memory) == parent
        assert branch.verify().ok
        memory.compact()
        memory = reopen()
    memory.sync_from(memory.branch("trial"))
    copy.sync_from(memory)
    assert everything(memory)[:-1] == everything(copy)[:-1]
