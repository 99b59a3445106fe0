"""Random writes of every kind, each noted in the ledger."""

from contextlib import suppress

from statefuse import ValidationError, ValidityInterval

NAMESPACES = "work", "home"
SUBJECTS = "ana", "bo", "cy"
_PREDICATES = "city", "role"
_VALUES = "red", "Red", "green", 1, 2
_SCOPES = {}, {}, {}, {"context": {"region": "eu"}}, {"validity": ValidityInterval("2031-01-01", None)}


class Author:
    """Makes one write on a replica. `returned` collects the ids that its calls gave back."""

    def __init__(self, replica, ledger, random):
        self.returned = set()
        self._replica = replica
        self._memory = replica.memory
        self._ledger = ledger
        self._random = random

    def single(self):
        weights = {
            self._claim: 8,
            self._update: 5,
            self._retract: 2,
            self._retract_value: 1,
            self._derive: 1,
            self._declare: 0.5,
            self._resolve: 5,
        }
        self._random.choices(list(weights), list(weights.values()))[0]()

    def batch(self):
        with self._memory.batch():
            evidence = [self._evidence()] * self._random.randrange(2)
            for _ in range(self._random.randint(2, 5)):
                self._claim(evidence_ids=evidence)
            self.single()

    def erase(self):
        namespace, subject, _ = self._key()
        by_id = self._some_claims(2)
        keys = self._ledger.keys
        readable = {op.op_id for op in self._memory.ops() if op.body is not None and op.op_id in keys}
        selection, claims = self._random.choices(
            [
                ({"claim_ids": by_id}, by_id),
                ({"namespace": namespace, "subject": subject}, self._under(namespace, subject)),
                ({"namespace": namespace}, self._under(namespace)),
                ({"source": "informant"}, []),
            ],
            [5, 3, 1, 1],
        )[0]
        report = self._memory.erase(**selection, reason="asked to")
        self.returned.update(report.erasure_ids)
        listed = {each for op_id in report.erasure_ids for each in self._memory.op(op_id).record.erases}
        assert report.scrubbed
        assert listed >= readable.intersection(claims)

    def _claim(self, write=None, **options):
        key, value, marker = options.pop("key", None) or self._key(), self._value(), self._marker()
        write = write or self._memory.add_claim
        claim_id = write(*key, value, metadata={"note": marker}, **self._random.choice(_SCOPES), **options)
        self._note(claim_id, marker)

    def _update(self):
        for old in self._some_claims(1):
            self._claim(self._memory.update_claim, key=self._ledger.keys[old], replaces=[old])

    def _retract(self):
        for claim_id in self._some_claims(1):
            op_id = self._memory.retract_claim(claim_id, reason=(marker := self._marker()))
            self._note(op_id, marker, [claim_id])

    def _retract_value(self):
        key, value, marker = self._key(), self._value(), self._marker()
        op_id = self._memory.retract_value(*key, value, reason=marker)
        retracted = self._memory.op(op_id).record.retracts
        self._note(op_id, marker, retracted)

    def _derive(self):
        if len(claims := self._some_claims(2)) == 2:
            marker = self._marker()
            op_id = self._memory.add_derivation("rule", claims[:1], claims[1:], explanation=marker)
            self._note(op_id, marker, claims[1:])

    def _declare(self):
        namespace, _, predicate = self._key()
        rule = self._random.choice([{}, {"compare": "text"}, {"multi_valued": True}])
        self.returned.add(self._memory.declare_predicate(namespace, predicate, **rule))

    def _resolve(self):
        for conflict in self._some(list(self._memory.materialize().conflicts), 1):
            candidates = [claim.claim_id for claim in conflict.candidates]
            choice = self._random.choice(
                [
                    {"select": self._random.choice(candidates)},
                    {"select": self._some(candidates, len(candidates))},
                    {"value": self._value()},
                    {"outcome": self._random.choice(["preserve", "abstain", "reopen"])},
                ]
            )
            with suppress(ValidationError):  # The choice would leave a dispute.
                op_id = self._memory.resolve(conflict, **choice, reason=(marker := self._marker()))
                self._note(op_id, marker, candidates)

    def _evidence(self):
        actor = self._random.choice(["informant", "bystander"])
        source_id = self._memory.add_source("chat", actor_id=actor, uri=(marker := self._marker()))
        self._note(source_id, marker)
        evidence_id = self._memory.add_evidence("chat://1", marker := self._marker(), source_id=source_id)
        self._note(evidence_id, marker)
        return evidence_id

    def _note(self, op_id, marker, quotes=()):
        self.returned.add(op_id)
        self._ledger.markers[op_id] = marker
        self._ledger.quotes[op_id] = set(quotes)

    def _under(self, *prefix):
        return [op_id for op_id, key in self._ledger.keys.items() if key[: len(prefix)] == prefix]

    def _some_claims(self, count):
        return self._some([op_id for op_id in self._ledger.keys if op_id in self._replica.held], count)

    def _some(self, items, count):
        return self._random.sample(items, min(count, len(items)))

    def _key(self):
        return tuple(map(self._random.choice, (NAMESPACES, SUBJECTS, _PREDICATES)))

    def _value(self):
        return self._random.choice(_VALUES)

    def _marker(self):
        return f"secret-{self._random.getrandbits(64):016x}"
