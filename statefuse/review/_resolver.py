"""What all resolvers share. They only suggest; nothing here writes."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec

from statefuse.materialize import Conflict
from statefuse.ops.kinds import Resolution
from statefuse.review._cases import Case

# The field of a resolution's metadata that names the resolver which made it.
RESOLVER = "resolver"


class Choice(msgspec.Struct, frozen=True):
    """A resolver's pick: a candidate's id, how likely it is to be right (0 to 1), and why."""

    claim_id: str
    confidence: float
    reason: str


class Resolver(ABC):
    """Picks a candidate or abstains. To write one, set `name` and implement `choose`.

    Attributes:
        name: Recorded in the resolutions that come from its suggestions.
        model: Recorded too, if it uses one.
    """

    name: str
    model: str | None = None

    @abstractmethod
    def choose(self, case: Case) -> Choice | None:
        """Return a `Choice` among the candidates of `case`, which is one conflict, or None to abstain."""

    def why_not(self, case: Case) -> str:
        """Say why `choose` has just abstained on `case`."""
        return "no candidate stands out"


class Abstention(msgspec.Struct, frozen=True):
    """A conflict for which there is no suggestion, and why."""

    conflict: Conflict
    reason: str


class Suggestion(msgspec.Struct, frozen=True):
    """What a resolver would select in a conflict, as the conflict was when it looked."""

    conflict: Conflict
    claim_id: str
    value: Any
    confidence: float
    reason: str
    resolver: str
    model: str | None = None


def is_by_hand(resolution: Resolution) -> bool:
    """Tell whether a resolution is known not to come from a resolver. An erased one does not say."""
    return resolution.reason is not None and RESOLVER not in resolution.metadata
