"""Random writes of every kind.

To add a kind of op, write a function with `@write(weight)` that makes one. Put `author.secret()` in its text,
and name the ops whose erasure must take that text along. The ledger finds the rest in the op itself.
"""

from contextlib import suppress

from statefuse import CompactedError, ValidationError, ValidityInterval
from statefuse.policy import add_labels
from statefuse.runs import Runs
from statefuse.session import session_of
from statefuse.writes import dismiss

NAMESPACES = "work", "home"
SUBJECTS = "ana", "bo", "cy"
_PREDICATES = "city", "role"
_VALUES = "red", "Red", "green", 1, 2
_SCOPES = {}, {}, {}, {"context": {"region": "eu"}}, {"validity": ValidityInterval("2031-01-01", None)}
_WRITES = {}


def write(weight):
    """Add a write to those that are drawn. It takes an `Author`, and returns the id that it got, if any."""

    def register(function):
        _WRITES[function] = weight
        return function

    return register


class Author:
    """Makes one write on a replica. `returned` collects the ids that its calls gave back."""

    def __init__(self, replica, ledger, random):
        self.returned = set()
        self.memory = replica.memory
        self.random = random
        self.ledger = ledger
        self._replica = replica

    def single(self):
        (chosen,) = self.random.choices(list(_WRITES), list(_WRITES.values()))
        self.returned |= {chosen(self)} - {None}

    def batch(self):
        with self.memory.batch():
            evidence = [self._evidence()] * self.random.randrange(2)
            for _ in range(self.random.randint(2, 5)):
                self.returned.add(self.claim(self.memory.add_claim, self.key(), evidence_ids=evidence))
            self.single()

    def roll_back(self):
        to = max(0, len(self._replica.held) - self.random.randint(1, 12))
        with suppress(CompactedError):
            self.memory.rollback(to, reason=self.secret())

    def _evidence(self):
        actor = self.random.choice(["informant", "bystander"])
        source_id = self.memory.add_source("chat", actor_id=actor, uri=self.secret())
        evidence_id = self.memory.add_evidence("chat://1", self.secret(), source_id=source_id)
        self.returned |= {source_id, evidence_id}
        return evidence_id

    def claim(self, call, key, **options):
        scope = self.random.choice(_SCOPES)
        return call(*key, self.value(), metadata={"note": self.secret()}, **scope, **options)

    def secret(self, about=()):
        """Return new text, which must go when its op is erased, or one of `about` in the same namespace."""
        text = f"secret-{self.random.getrandbits(64):016x}"
        self.ledger.about[text] = set(about)
        return text

    def held(self, kind, count=1):
        """Return up to `count` ids of one kind that the replica holds."""
        ids = [op_id for op_id, header in self.ledger.headers.items() if header.kind == kind]
        return self.some([op_id for op_id in ids if op_id in self._replica.held], count)

    def some(self, items, count):
        return self.random.sample(items, min(count, len(items)))

    def key(self):
        namespaces = self._replica.follows or NAMESPACES
        return tuple(map(self.random.choice, (namespaces, SUBJECTS, _PREDICATES)))

    def names(self, namespace, subject):
        """Return the subjects that are one with `subject` on the replica."""
        pairs = [{each.name, each.to} for each in self.memory.aliases(namespace) if each.kind == "subject"]
        found = {subject}
        for pair in pairs * 2:
            found |= pair if pair & found else set()
        return found

    def value(self):
        return self.random.choice(_VALUES)


@write(6)
def _claim(author):
    return author.claim(author.memory.add_claim, author.key())


@write(4)
def _cite_again(author):
    return author.claim(author.memory.add_claim, author.key(), evidence_ids=author.held("evidence", 2))


@write(5)
def _update(author):
    for old in author.held("claim"):
        if key := author.ledger.keys.get(old):
            key = key._replace(subject=author.random.choice(sorted(author.names(*key[:2]))))
            return author.claim(author.memory.update_claim, key, replaces=[old])
    return None


@write(2)
def _retract(author):
    ids = author.held("claim")
    return author.memory.retract_claim(ids[0], reason=author.secret(ids)) if ids else None


@write(1)
def _retract_value(author):
    op_id = author.memory.retract_value(*author.key(), author.value(), reason=(secret := author.secret()))
    author.ledger.about[secret].update(author.memory.op(op_id).record.retracts)
    return op_id


@write(1)
def _derive(author):
    if len(ids := author.held("claim", 2)) < 2:
        return None
    return author.memory.add_derivation("rule", ids[:1], ids[1:], explanation=author.secret(ids))


@write(0.5)
def _declare(author):
    namespace, _, predicate = author.key()
    rule = author.random.choice([{}, {"compare": "text"}, {"multi_valued": True}])
    if author.random.random() < 0.4:
        return author.memory.declare_namespace(namespace, **rule)
    return author.memory.declare_predicate(namespace, predicate, **rule)


@write(2)
def _alias(author):
    part, names = author.random.choice([("subject", SUBJECTS)] * 3 + [("predicate", _PREDICATES)])
    name, to = author.random.sample(names, 2)
    return author.memory.alias(author.key()[0], **{part: name}, to=to, reason=author.secret())


@write(1)
def _unalias(author):
    for alias in author.some(author.memory.aliases(author.key()[0]), 1):
        return author.memory.unalias(alias.namespace, **{alias.kind: alias.name}, reason=author.secret())
    return None


@write(4)
def _dispute(author):
    ids = author.held("claim", 2)
    with suppress(ValidationError):  # They may be of two namespaces, or no longer active.
        return author.memory.dispute(ids, reason=author.secret(ids))
    return None


@write(0.5)
def _dismiss(author):
    ids = author.held("claim", 2)
    with suppress(ValidationError):
        return session_of(author.memory).write(dismiss, ids, author.secret(ids))
    return None


@write(5)
def _resolve(author):
    for conflict in author.some(list(author.memory.materialize().conflicts), 1):
        candidates = [claim.claim_id for claim in conflict.candidates]
        choice = author.random.choice(
            [
                {"select": author.random.choice(candidates)},
                {"select": author.some(candidates, len(candidates))},
                {"value": author.value()},
                {"outcome": author.random.choice(["preserve", "abstain", "reopen"])},
            ]
        )
        with suppress(ValidationError):  # The choice would leave a dispute.
            return author.memory.resolve(conflict, **choice, reason=author.secret(candidates))
    return None


@write(1)
def _label(author):
    ids = author.held(author.random.choice(["claim", "evidence"]))
    add_labels(author.memory, ids, ["checked"], actor_id="reviewer", reason=author.secret(ids))


@write(0.5)
def _run_event(author):
    stream = Runs(author.memory).stream(author.key()[0], "bot", f"{author.random.getrandbits(32)}")
    return stream.append("message", {"text": author.secret()}).event_id
