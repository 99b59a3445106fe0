"""The model's own record of what each call meant, and the small universe that the calls come from."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

Key = tuple[str, str, str]
Point = tuple[int, dict[str, str]]

# Claims start and end on day 1 or 2 only, and none uses "other", so these points are all that differ.
DAYS = (0, 1, 2)
POINTS: list[Point] = [
    (day, {"region": region, "tier": tier})
    for day, region, tier in product(DAYS, ("eu", "us", "other"), ("free", "paid", "other"))
]


@dataclass(eq=False)
class Claim:
    id: str
    key: Key
    value: object
    context: dict[str, str]
    days: tuple[int | None, int | None]
    kind: str = "fact"
    ends: set[str] = field(default_factory=set)
    saw: set[str] = field(default_factory=set)

    def applies(self, day: int | None, context: dict[str, str]) -> bool:
        start, end = self.days
        in_time = day is None or ((start is None or start <= day) and (end is None or day < end))
        return in_time and all(context.get(name, value) == value for name, value in self.context.items())

    @cached_property
    def points(self) -> set[int]:
        return {number for number, point in enumerate(POINTS) if self.applies(*point)}


@dataclass(eq=False)
class Retraction:
    id: str
    ends: set[str]


@dataclass(eq=False)
class ValueRetraction:
    id: str
    key: Key
    value: object
    ends: set[str]


@dataclass(eq=False)
class Derivation:
    id: str
    inputs: list[str]
    outputs: list[str]
    ends: frozenset[str] = frozenset()


@dataclass(eq=False)
class Rule:
    id: str
    namespace: str
    predicate: str | None  # None for the namespace's rule.
    multi_valued: bool
    compare: str | None
    ends: set[str]


@dataclass(eq=False)
class Resolution:
    id: str
    outcome: str
    names: set[str]
    kept: list[str]
    rejected: set[str]
    ends: set[str]
    aliases: frozenset[str] = frozenset()  # It holds only while their names are one.
    hides: frozenset[str] = frozenset()  # The resolutions that it stands in for while it does.
    disputes: frozenset[str] = frozenset()  # Those that it decides, if it is no key's own.


@dataclass(eq=False)
class Alias:
    id: str
    namespace: str
    part: int  # The place in a key of what it names.
    name: str
    to: str
    same: bool
    ends: set[str]

    @property
    def pair(self):
        return self.namespace, self.part, frozenset([self.name, self.to])


@dataclass(eq=False)
class Supersession:
    id: str
    claim: str
    aliases: frozenset[str]
    ends: frozenset[str] = frozenset()


@dataclass(eq=False)
class Dispute:
    id: str
    names: set[str]
    ends: frozenset[str] = frozenset()


Fact = Claim | Retraction | ValueRetraction | Derivation | Rule | Resolution | Alias | Supersession | Dispute
