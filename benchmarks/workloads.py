"""The claims that every contender is given."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

NAMESPACE = "bench"
AUTHOR = "agent-a"
BATCH = 1_000

_PREDICATES = ("status", "owner", "city", "colour", "plan")
_WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "iris", "jade", "kelp")


class Fact(NamedTuple):
    """One claim."""

    subject: str
    predicate: str
    value: str
    confidence: float


class Workload(NamedTuple):
    """`ordered` has numbered subjects. `random` has random ones, and 10% of keys get a rival value."""

    name: str
    size: int

    def facts(self) -> Iterator[Fact]:
        """Yield the same `size` claims every time."""
        return islice(self._endless(), self.size)

    def batches(self) -> Iterator[list[Fact]]:
        """Yield the claims, a batch at a time."""
        facts = self.facts()
        while batch := list(islice(facts, BATCH)):
            yield batch

    def sample(self, count: int) -> list[Fact]:
        """Return claims on distinct keys from all over the workload, shuffled."""
        spread = islice(self.facts(), 0, None, max(1, self.size // count) | 1)
        facts = list({fact[:2]: fact for fact in spread}.values())
        random.Random(1).shuffle(facts)
        return facts

    def _endless(self) -> Iterator[Fact]:
        chance = random.Random(0)
        for number in range(10**9):
            subject = f"item-{number:07}" if self.name == "ordered" else f"item-{chance.getrandbits(48):012x}"
            for predicate in _PREDICATES:
                value = f"{chance.choice(_WORDS)} {chance.randrange(1000)}"
                yield Fact(subject, predicate, value, chance.randrange(50, 100) / 100)
                if self.name == "random" and chance.random() < 0.1:
                    yield Fact(subject, predicate, f"not {value}", 0.5)


def new_facts(label: str, count: int) -> list[Fact]:
    """Return claims on keys that no workload has."""
    return [Fact(f"new-{label}-{n // 5}", _PREDICATES[n % 5], f"amber {n}", 0.9) for n in range(count)]
