"""What a suspect is."""

from hashlib import sha256
from math import exp, log
from typing import Literal, NamedTuple, get_args

import msgspec

from statefuse.ops.kinds import Claim

SuspectKind = Literal["subject", "predicate", "contradiction", "withdrawn"]
KINDS: tuple[SuspectKind, ...] = get_args(SuspectKind)

LIKELY = 0.5
LISTED = 0.25  # The least score that is worth a person's time.


class Suspect(msgspec.Struct, frozen=True):
    """A guess for a reviewer to confirm or dismiss. It changes no answer.

    Attributes:
        suspect_id: The same on every replica, for as long as the names or the claims are.
        kind: `subject` or `predicate`: the two `names` are one. `contradiction`: the two `claims` cannot
            both hold. `withdrawn`: the claim is an edit of one that another writer retracted.
        names: Two subjects or predicates, the second being the one to go by. Otherwise each claim's
            subject and predicate, with a slash between.
        claims: For two names, a few claims under each.
        score: An estimate of the chance that it is right, from 0 to 1.
    """

    suspect_id: str
    kind: SuspectKind
    namespace: str
    names: list[str]
    claims: list[Claim]
    reason: str
    score: float


class Doubt(NamedTuple):
    """A likely suspect about a claim, and the claim that it may contradict. A withdrawn edit has no rival."""

    suspect: Suspect
    rival: Claim | None


class RawSuspect(NamedTuple):
    """A suspect before its claims are read. `values` is the part of the reason that rests on values."""

    kind: SuspectKind
    names: tuple[str, ...]
    claims: tuple[bytes, ...]
    score: float
    reason: str
    values: str = ""

    @property
    def about(self) -> tuple[object, ...]:
        """What is the same in two findings of one thing."""
        return self.kind, *(sorted(self.names) if self.names else self.claims)

    def suspect(self, namespace: str, claims: list[Claim]) -> Suspect:
        """Return it with some of its claims. What their values say is told only with all of them."""
        names = list(self.names) or [f"{claim.key.subject}/{claim.key.predicate}" for claim in claims]
        reason = (
            f"{self.reason}; {self.values}" if self.values and claims[len(self.claims) - 1 :] else self.reason
        )
        digest = sha256(msgspec.msgpack.encode([namespace, self.about])).hexdigest()[:12]
        return Suspect(digest, self.kind, namespace, names, claims, reason, round(self.score, 2))


def chance(log_odds: float) -> float:
    """Turn log odds into a probability."""
    return 1 / (1 + exp(-log_odds))


def log_odds(probability: float) -> float:
    """Turn a probability into log odds. Nothing counts as certain."""
    bounded = min(max(probability, 0.01), 0.99)
    return log(bounded / (1 - bounded))
