"""Real replicas, and beside them the model's record of every call made on them."""

from collections import Counter
from datetime import datetime, timedelta, timezone
from itertools import count
from pathlib import Path

import pytest

from statefuse import Conflict, ConflictError, InMemoryStore, Memory, ValidationError, ValidityInterval
from statefuse.ops import Role, entry_of
from tests.model.facts import (
    POINTS,
    Alias,
    Claim,
    Derivation,
    Dispute,
    Fact,
    Resolution,
    Retraction,
    Rule,
    Supersession,
    ValueRetraction,
)
from tests.model.naive import Model

START = datetime(2024, 1, 1, tzinfo=timezone.utc)
SKEWS = [timedelta(0), timedelta(days=-400), timedelta(days=27_000), timedelta(seconds=-7.5)]
PARTS = {1: "subject", 2: "predicate"}


def instant(day):
    return None if day is None else START + timedelta(days=day)


class Cluster:
    def __init__(self, stores: list[str], folder: Path | None, reached: Counter):
        self.facts: dict[str, Fact] = {}
        self.reached = reached
        self.ticks = count()
        self.replicas = [Replica(self, number, store, folder) for number, store in enumerate(stores)]

    def level(self):
        hub, *others = self.replicas
        for other in others * 2:
            hub.memory.sync(other.memory)
        for replica in self.replicas:
            replica.note_arrivals()
            assert replica.held == self.facts.keys()

    def close(self):
        for replica in self.replicas:
            replica.memory.close()


class Replica:
    """Each write works out from the model what the call must mean, makes it, and records that meaning."""

    def __init__(self, cluster: Cluster, number: int, store: str, folder: Path | None):
        self.cluster = cluster
        self.name = f"replica-{number}"
        self.path = None if store == "memory" else folder / f"{self.name}.{store}"
        self.skew = SKEWS[number]
        self.held: set[str] = set()
        self.conflicts_read: list[Conflict] = []
        self.memory = self._open(InMemoryStore())

    def _open(self, store):
        options = {"replica_id": self.name, "clock": self._now}
        return Memory.open(self.path, **options) if self.path else Memory(store, **options)

    def _now(self):
        return START + self.skew + timedelta(seconds=next(self.cluster.ticks))

    def restart(self):
        if self.path:
            self.memory.close()
        self.memory = self._open(self.memory.store)

    def model(self):
        return Model([fact for fact in self.cluster.facts.values() if fact.id in self.held])

    def record(self, fact):
        assert fact.id not in self.cluster.facts
        self.cluster.facts[fact.id] = fact
        self.held.add(fact.id)

    def note_arrivals(self):
        now = {op.op_id for op in self.memory.ops()}
        assert self.held <= now <= self.cluster.facts.keys()
        self.held = now

    def pull(self, sender, max_ops=None):
        before = len(self.held)
        report = self.memory.sync_from(sender.memory, max_ops=max_ops)
        self.note_arrivals()
        assert (report.applied, report.quarantined) == (len(self.held) - before, 0)
        assert report.has_more or self.held >= sender.held

    def _claim(self, claim_id, key, value, context, days, kind="fact", replaces=()):
        model = self.model()
        saw = {each.id for each in model.held(ValueRetraction) if model.home(each.key) == model.home(key)}
        return Claim(claim_id, key, value, context, days, kind, set(replaces), saw)

    def add(self, key, value, context, days, kind="fact"):
        claim_id = self.memory.add_claim(*key, value, kind=kind, **scope(context, days))
        self.record(self._claim(claim_id, key, value, context, days, kind))

    def update(self, key, value, context, days):
        model = self.model()
        same = [claim for claim in model.claims(key) if (claim.context, claim.days) == (context, days)]
        holding = [] if days[0] is None else model.claims(key, days[0])
        if any(claim.context == context and claim.days != days for claim in holding):
            return  # It would write parts of claims, which tests/api/test_updates.py checks day by day.
        if model.in_dispute(same):
            with pytest.raises(ConflictError):
                self.memory.update_claim(*key, value, **scope(context, days))
            return
        claim_id = self.memory.update_claim(*key, value, **scope(context, days))
        self.record(self._claim(claim_id, key, value, context, days, replaces=self._ended(key, same)))

    def _ended(self, key, claims):
        """Return those of some claims that a write on `key` ends for good, and record the others' fate."""
        others = {claim.id for claim in claims if claim.key != key}
        for op in self.memory.ops() if others else ():
            if op.kind == "supersession" and op.op_id not in self.held:
                others.remove(claim_id := op.record.retracts[0])
                spellings = {key, self.cluster.facts[claim_id].key}
                self.record(Supersession(op.op_id, claim_id, self._aliases_under(op.op_id, spellings)))
                self.cluster.reached["superseded"] += 1
        assert not others
        return {claim.id for claim in claims if claim.key == key}

    def _under(self, op_id):
        return frozenset(map(bytes.hex, entry_of(self.memory.op(op_id)).header.targets(Role.UNDER)))

    def _aliases_under(self, op_id, spellings):
        """The writer may choose among aliases, but must name enough to join the spellings."""
        named = Model([each for each in self.model().aliases if each.id in self._under(op_id)])
        assert len(set(map(named.home, spellings))) == 1
        return self._under(op_id)

    def alias(self, namespace, part, name, to):
        said = Alias("", namespace, part, name, to, True, set())
        said.id = self.memory.alias(namespace, **{PARTS[part]: name}, to=to)
        if said.id not in self.held:
            self._said(said)

    def unalias(self, alias: Alias):
        self.memory.unalias(alias.namespace, **{PARTS[alias.part]: alias.name})
        live = [each for each in self.model().live(Alias) if each.same and each.pair[:2] == alias.pair[:2]]
        others = {name for each in live if alias.name in each.pair[2] for name in each.pair[2]} - {alias.name}
        new = {op.record.to: op.op_id for op in self.memory.ops() if op.op_id not in self.held}
        assert new.keys() == others
        for to, op_id in new.items():
            self._said(Alias(op_id, alias.namespace, alias.part, alias.name, to, False, set()))

    def _said(self, alias: Alias):
        alias.ends = {each.id for each in self.model().live(Alias) if each.pair == alias.pair}
        self.record(alias)

    def dispute(self, claims: list[Claim]):
        ids = [claim.id for claim in claims]
        if len(set(map(self.model().side, claims))) < 2:
            with pytest.raises(ValidationError):
                self.memory.dispute(ids)
        elif (dispute_id := self.memory.dispute(ids)) not in self.held:
            self.record(Dispute(dispute_id, set(ids)))

    def replace(self, old: Claim, value):
        claim_id = self.memory.update_claim(
            *old.key, value, replaces=[old.id], **scope(old.context, old.days)
        )
        self.record(self._claim(claim_id, old.key, value, old.context, old.days, replaces=[old.id]))

    def retract(self, target: Claim | ValueRetraction):
        self.record(Retraction(self.memory.retract_claim(target.id), {target.id}))

    def retract_value(self, key, value):
        model = self.model()
        side = model.home(key), model.compared(key, value)
        seen = [claim for claim in model.live(Claim) if model.side(claim) == side]
        op_id = self.memory.retract_value(*key, value)
        self.record(ValueRetraction(op_id, key, value, self._ended(key, seen)))

    def derive(self, inputs: list[Claim], output: Claim):
        input_ids = [claim.id for claim in inputs]
        self.record(
            Derivation(self.memory.add_derivation("rule", input_ids, [output.id]), input_ids, [output.id])
        )

    def declare(self, key, multi_valued, compare):
        namespace, _, predicate = key
        model = self.model()
        rule = {"multi_valued": multi_valued, "compare": compare}
        if predicate is None:
            rule_id = self.memory.declare_namespace(namespace, **rule)
        else:
            rule_id = self.memory.declare_predicate(namespace, predicate, **rule)
        if model.declared(namespace, predicate) == {(multi_valued, compare)}:
            assert rule_id in {rule.id for rule in model.rules}
            return
        earlier = {rule.id for rule in model.rules_of(namespace, predicate)}
        self.record(Rule(rule_id, namespace, predicate, multi_valued, compare, earlier))

    def read_conflicts(self):
        """List the conflicts in an order that does not depend on random ids, and keep them for later."""
        order = list(self.cluster.facts)
        conflicts = sorted(
            self.memory.materialize().conflicts,
            key=lambda each: (
                sorted(order.index(claim.claim_id) for claim in each.candidates),
                each.reason is None,
            ),
        )
        self.conflicts_read += conflicts
        return conflicts

    def candidates(self, conflict):
        return [self.cluster.facts[claim.claim_id] for claim in conflict.candidates]

    def _court(self, conflict):
        return self.model().court(self.candidates(conflict)[0].key if conflict.reason is None else None)

    def is_parted(self, conflict):
        """Tell whether a conflict was across names that are no longer one, and check that it is refused."""
        homes = {self.model().home(claim.key) for claim in self.candidates(conflict)}
        if is_parted := conflict.reason is None and len(homes) > 1:
            with pytest.raises(ValidationError, match="no longer one"):
                self.memory.resolve(conflict, outcome="preserve")
        return is_parted

    def select(self, conflict, selected: list[Claim]):
        court, candidates = self._court(conflict), self.candidates(conflict)
        kept = court.selection(candidates, selected)
        ids = [claim.id for claim in selected]
        if court.leaves_a_clash(candidates, kept):
            with pytest.raises(ValidationError, match=r"^select: "):
                self.memory.resolve(conflict, select=ids)
            self.cluster.reached["selection refused"] += 1
            return
        self._resolved(self.memory.resolve(conflict, select=ids), conflict, "select", kept)

    def merge(self, conflict, value, where=None):
        """Merge into `value`, at the (context, days) given as `where` or else the candidates' own."""
        court, candidates = self._court(conflict), self.candidates(conflict)
        first = candidates[0]
        options = scope(*where) if where else {}
        merged = self._claim("", first.key, value, *(where or (first.context, first.days)), first.kind)
        kept = court.selection(candidates, [merged])
        needs_scope = not where and any(
            (c.context, c.days) != (first.context, first.days) for c in candidates
        )
        if needs_scope or court.leaves_a_clash(candidates, kept):
            with pytest.raises(ValidationError):
                self.memory.resolve(conflict, value=value, **options)
            self.cluster.reached["merge refused"] += 1
            return
        resolution_id = self.memory.resolve(conflict, value=value, **options)
        new = {op.kind: op.op_id for op in self.memory.ops() if op.op_id not in self.held}
        merged.id = new["claim"]
        self.record(merged)
        self.record(Derivation(new["derivation"], [], [merged.id]))
        self._resolved(resolution_id, conflict, "merge", kept)

    def mark(self, conflict, outcome):
        """Preserve, abstain or reopen."""
        kept = self.candidates(conflict) if outcome == "preserve" else []
        self._resolved(self.memory.resolve(conflict, outcome=outcome), conflict, outcome, kept)

    def _resolved(self, resolution_id, conflict, outcome, kept):
        kept_ids = [claim.id for claim in kept]
        names = {claim.claim_id for claim in conflict.candidates} | set(kept_ids)
        rejected = names - set(kept_ids) if outcome in ("select", "merge") else set()
        replaced = {
            seen.resolution_id
            for seen in conflict.resolutions
            if outcome != "abstain" or self.cluster.facts[seen.resolution_id].outcome == "abstain"
        }
        fact = Resolution(resolution_id, outcome, names, kept_ids, rejected, replaced)
        if conflict.reason is not None:
            fact.disputes = self._under(resolution_id)
            assert fact.disputes >= {each.id for each in self.model().live(Dispute) if each.names <= names}
        elif len(spellings := {claim.key for claim in self.candidates(conflict)}) > 1:
            fact.aliases, fact.hides, fact.ends = (
                self._aliases_under(resolution_id, spellings),
                replaced,
                set(),
            )
        else:
            for _ in range(len(earlier := self.model().held(Resolution))):
                fact.ends |= {each for r in earlier if r.id in fact.ends for each in r.hides}
        self.record(fact)
        self._retired(fact)
        self.cluster.reached[outcome] += 1
        written = self.memory.op(resolution_id).record
        assert (written.outcome, set(written.rejected)) == (outcome, rejected)
        assert written.kept == kept_ids

    def _retired(self, resolution):
        """Record the retraction that may come with a decision. It must change no reading."""
        for op in self.memory.ops():
            if op.kind == "retraction" and op.op_id not in self.held:
                ends = {each.hex() for each in entry_of(op).header.targets(Role.RETRACTS)}
                assert ends <= resolution.rejected
                keys = {claim.key for claim in self.model().active}
                before = readings(self.model(), keys)
                self.record(Retraction(op.op_id, ends))
                assert readings(self.model(), keys) == before
                self.cluster.reached["retired"] += 1


def readings(model, keys):
    found = (model.read(key, *point) for key in sorted(keys) for point in [(None, {}), *POINTS])
    return [(each.status, each.values) for each in found]


def scope(context, days):
    return {"context": context, "validity": ValidityInterval(*map(instant, days))}
