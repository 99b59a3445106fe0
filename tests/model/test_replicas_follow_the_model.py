"""Random histories on several replicas, checked against the naive model after every step."""

import random
import sys
from collections import Counter
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest
from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from statefuse.reads import _index
from tests.model import checks
from tests.model.cluster import Cluster
from tests.model.draws import ALWAYS, KEYS, any_key, claims, decide, decisions, kinds, numbers, pick, values
from tests.model.facts import Alias, Claim, ValueRetraction

STATUSES = {
    *(f"conflict {status}" for status in ("open", "resolved", "contested", "deferred", "reopened")),
    *(f"answer {status}" for status in ("unknown", "agreed", "resolved", "multiple", "conflicted")),
}
OUTCOMES = {"select", "merge", "preserve", "abstain", "reopen"}
REFUSALS = {"selection refused", "merge refused"}
EXTRA_ROUNDS = 5


class Disputes(RuleBasedStateMachine):
    """One key that is in dispute from the start, and many decisions on it."""

    stores = ("memory", "memory", "memory")
    keys = KEYS[:1]
    must_reach = STATUSES | OUTCOMES | REFUSALS

    def __init__(self, reached):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.reached = reached
        self.cluster = Cluster(self.stores, Path(self.folder.name), reached)
        self.random = random.Random(0)

    def replica(self, number):
        return pick(self.cluster.replicas, number)

    def check(self, replica, reads=None):
        model = replica.model()
        reads = reads or [(None, {}), *self.random.sample(checks.READS, 3)]
        checks.check_answers(replica.memory, model, self.keys, reads, self.reached)
        checks.check_conflicts(replica.memory, model, self.keys, self.reached)

    def changed(self, replica):
        self.check(replica)

    @initialize(
        first=st.lists(claims, min_size=1, max_size=4),
        opening=st.tuples(decisions, decisions, decisions),
        seed=numbers,
    )
    def begin(self, first, opening, seed):
        self.random.seed(seed)
        for number, (value, scope) in enumerate([("green", ({}, ALWAYS))][: seed % 2] + first):
            self.replica(number).add(KEYS[0], value, *scope)
        self.cluster.level()
        # Hypothesis leaves out some rules in each run, so every run starts with decisions made apart.
        for who, decision in enumerate(opening):
            self.resolve(who, 0, decision)

    @rule(who=numbers, key=any_key, claim=claims, kind=kinds)
    def add(self, who, key, claim, kind):
        replica = self.replica(who)
        replica.add(self.known(key), claim[0], *claim[1], kind)
        self.changed(replica)

    def known(self, key):
        return key if key in self.keys else self.keys[0]

    @rule(who=numbers, key=any_key, claim=claims)
    def update(self, who, key, claim):
        replica = self.replica(who)
        replica.update(self.known(key), claim[0], *claim[1])
        self.changed(replica)

    @rule(who=numbers, which=numbers)
    def retract(self, who, which):
        replica = self.replica(who)
        if active := replica.model().active:
            replica.retract(pick(active, which))
            self.changed(replica)

    @rule(who=numbers, which=numbers, decision=decisions)
    def resolve(self, who, which, decision):
        replica = self.replica(who)
        if conflicts := replica.read_conflicts():
            decide(replica, pick(conflicts, which), decision)
            self.changed(replica)

    @rule(who=numbers, which=numbers, decision=decisions)
    def resolve_what_was_read_earlier(self, who, which, decision):
        replica = self.replica(who)
        replica.read_conflicts()
        if replica.conflicts_read:
            decide(replica, pick(replica.conflicts_read, which), decision)
            self.changed(replica)

    @rule(who=numbers, which=numbers, first=decisions, second=decisions)
    def resolve_on_two_replicas_at_once(self, who, which, first, second):
        one, other = self.replica(who), self.replica(who + 1)
        other.pull(one)
        for replica, decision in (one, first), (other, second):
            if conflicts := replica.read_conflicts():
                decide(replica, pick(conflicts, which), decision)
        one.pull(other)
        self.changed(one)

    @rule(who=numbers, offset=st.integers(1, 2), max_ops=st.none() | st.integers(1, 4), twice=st.booleans())
    def pull(self, who, offset, max_ops, twice):
        replica = self.replica(who)
        for _ in range(1 + twice):
            replica.pull(self.replica(who + offset), max_ops)
        self.changed(replica)

    def teardown(self):
        try:
            if sys.exc_info() == (None, None, None):  # Otherwise a step has failed already.
                self.finish()
        finally:
            note("\n".join(map(repr, self.cluster.facts.values())))
            self.cluster.close()
            self.folder.cleanup()

    def finish(self):
        self.cluster.level()
        assert [problem for each in self.cluster.replicas for problem in each.memory.verify().problems] == []
        first, *others = self.cluster.replicas
        self.check(first, checks.READS)
        ops = list(first.memory.ops())
        copies = [checks.rebuilt(ops), checks.rebuilt_one_by_one(self.random.sample(ops, len(ops)))]
        reads = self.random.sample(checks.READS, 4)
        expected = checks.everything(first.memory, self.keys, reads)
        for memory in [other.memory for other in others] + copies:
            assert checks.everything(memory, self.keys, reads) == expected
        for conflict in first.memory.conflicts():
            checks.check_one_call_settles(first.memory, conflict)


class Abandoned(Exception):
    pass


class Everything(Disputes):
    """Every kind of write, on several keys, with ops out of order and replicas that restart."""

    stores = ("memory", "memory", "memory", "memory")
    keys = KEYS
    must_reach = STATUSES - {"conflict deferred"} | {"unsupported"}

    def __init__(self, reached):
        super().__init__(reached)
        self.pinned = []

    def changed(self, replica):
        # Not always, so that the index also has to catch up with several ops at once.
        if self.random.random() < 0.6:
            self.check(replica)

    @rule(who=numbers, which=numbers, value=values)
    def replace(self, who, which, value):
        replica = self.replica(who)
        if held := replica.model().held(Claim):
            replica.replace(pick(held, which), value)
            self.changed(replica)

    @rule(who=numbers, key=any_key, value=values, claimed_by=st.none() | numbers)
    def retract_value(self, who, key, value, claimed_by):
        replica = self.replica(who)
        replica.retract_value(key, value)
        if claimed_by is not None:
            self.replica(claimed_by).add(key, value, {}, ALWAYS)
        self.changed(replica)

    @rule(who=numbers, which=numbers)
    def withdraw_a_value_retraction(self, who, which):
        replica = self.replica(who)
        if held := replica.model().held(ValueRetraction):
            replica.retract(pick(held, which))
            self.changed(replica)

    @rule(who=numbers, links=st.lists(st.lists(numbers, min_size=2, max_size=3), min_size=1, max_size=3))
    def derive(self, who, links):
        replica = self.replica(who)
        held = replica.model().held(Claim)
        for link in links if held else ():
            output, *inputs = dict.fromkeys(pick(held, number) for number in link)
            if inputs and len({claim.key[0] for claim in (output, *inputs)}) == 1:
                replica.derive(inputs, output)
        self.changed(replica)

    @rule(
        who=numbers,
        key=any_key,
        multi=st.sampled_from([False, False, True]),
        compare=st.sampled_from([None, "text"]),
    )
    def declare(self, who, key, multi, compare):
        replica = self.replica(who)
        replica.declare(key, multi, compare)
        self.changed(replica)

    @rule(
        who=numbers,
        writes=st.lists(st.tuples(st.sampled_from("aur"), any_key, claims), max_size=4),
        commit=st.booleans(),
    )
    def batch(self, who, writes, commit):
        replica = self.replica(who)
        before = set(replica.held)
        with suppress(Abandoned), replica.memory.batch():
            for verb, key, (value, scope) in writes:
                if verb == "r":
                    replica.retract_value(key, value)
                else:
                    (replica.add if verb == "a" else replica.update)(key, value, *scope)
            if not commit:
                for abandoned in replica.held - before:
                    del self.cluster.facts[abandoned]
                replica.held = before
                raise Abandoned
        self.changed(replica)

    @rule(who=numbers, sender=numbers, which=numbers)
    def deliver_out_of_order(self, who, sender, which):
        replica = self.replica(who)
        ops = [op for op in self.replica(sender).memory.ops() if op.batch_size == 1]
        if missing := [op for op in ops if op.op_id not in replica.held]:
            assert replica.memory.store.append(pick(missing[::-1], which))
            replica.note_arrivals()
            self.changed(replica)

    @rule(who=numbers, read=st.sampled_from(checks.READS))
    def pin(self, who, read):
        replica = self.replica(who)
        where = {"valid_at": checks.instant(read[0]), "context": read[1]}
        expected = checks.picture(checks.rebuilt(replica.memory.ops()).materialize(**where), self.keys)
        self.pinned.append((replica, replica.memory.materialize(**where), expected))

    @rule(who=numbers)
    def restart(self, who):
        replica = self.replica(who)
        self.check_pinned()
        self.pinned = [each for each in self.pinned if each[0] is not replica]
        replica.restart()
        self.check(replica)

    def check_pinned(self):
        for _, state, expected in self.pinned:
            assert checks.picture(state, self.keys) == expected

    def finish(self):
        super().finish()
        self.check_pinned()


class Joins(Disputes):
    """Keys that aliases and disputes join, with ops out of order."""

    keys = (*KEYS[:2], ("shop", "gate", "colour"), ("shop", "door", "hue"))
    must_reach = frozenset(
        {"across names", "superseded", "dispute open", "dispute resolved", "dispute reopened"}
    )

    deliver_out_of_order = Everything.deliver_out_of_order

    def known(self, _):
        return self.random.choice(self.keys)

    @initialize(first=st.lists(values, min_size=3, max_size=3), seed=numbers)
    def begin(self, first, seed):
        self.random.seed(repr((first, seed)))
        for key, value in zip(self.keys, ["green", *first], strict=True):
            self.replica(0).add(key, value, {}, ALWAYS)
        self.dispute(0, [seed, seed + 1])
        self.alias(0, seed)
        self.cluster.level()
        for who in range(seed % 4):
            self.resolve(who, self.random.randrange(2), ("select", [self.random.randrange(3)]))

    @rule(who=numbers, which=numbers)
    def alias(self, who, which):
        pairs = [(1, *pair) for pair in permutations(["door", "wall", "gate"], 2)] + [
            (2, "hue", "colour")
        ] * 2
        self.replica(who).alias("shop", *pick(pairs, which))
        self.changed(self.replica(who))

    @rule(who=numbers, which=numbers)
    def unalias(self, who, which):
        replica = self.replica(who)
        if said := [each for each in replica.model().live(Alias) if each.same]:
            replica.unalias(pick(said, which))
            self.changed(replica)

    @rule(who=numbers, which=st.lists(numbers, min_size=2, max_size=3, unique=True))
    def dispute(self, who, which):
        replica = self.replica(who)
        if active := replica.model().active:
            replica.dispute(list(dict.fromkeys(pick(active, each) for each in which)))
            self.changed(replica)

    @rule(who=numbers, value=values)
    def retract_value(self, who, value):
        self.replica(who).retract_value(self.known(None), value)
        self.changed(self.replica(who))

    @rule(who=numbers, predicate=st.sampled_from([None, None, "colour", "hue"]), rule=numbers)
    def declare(self, who, predicate, rule):
        self.replica(who).declare(("shop", "", predicate), rule % 4 == 3, "text" if rule % 2 == 0 else None)
        self.changed(self.replica(who))


class MixedStores(Everything):
    stores = ("db", "jsonl", "memory")


@pytest.mark.parametrize(
    ("machine", "share", "steps"),
    [(Disputes, 0.4, 14), (Everything, 0.25, 30), (MixedStores, 0.15, 30), (Joins, 0.2, 20)],
)
def test_replicas_converge_on_what_the_model_says(machine, share, steps, monkeypatch):
    monkeypatch.setattr(_index, "SAVE_EVERY", 2)
    monkeypatch.setattr("statefuse.memory.SAVE_EVERY", 2)
    reached = Counter()
    budget = settings(max_examples=int(settings().max_examples * share), stateful_step_count=steps)

    run_state_machine_as_test(lambda: machine(reached), settings=budget)
    # Hypothesis draws on the constants in the source, so any edit can steer a run past a rare state.
    for number in range(EXTRA_ROUNDS):
        if machine.must_reach <= set(+reached):
            break
        run_state_machine_as_test(hypothesis.seed(number)(lambda: machine(reached)), settings=budget)

    assert machine.must_reach - set(+reached) == set()
