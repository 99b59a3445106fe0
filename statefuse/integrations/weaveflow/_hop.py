"""A hop while it runs, and the claims that it meets."""

from contextvars import ContextVar
from typing import Any

import msgspec

# The version of what the adapter stores, and its name in a claim's metadata and an event's data.
LAYOUT = 1
LAYOUT_FIELD = "weaveflow_layout"


class Hop(msgspec.Struct, kw_only=True):
    """One call of an agent, or one conversion between two. Claims are named by their ids.

    Attributes:
        number: Its place in the run, in the order of starting.
        is_composite: It is a `Pipeline` or a `Parallel`, whose work is done by the hops inside it.
        given: The claim of its input.
        ends: The outputs of the hops inside it that no other took as its input.
        failures: What the hops inside it raised.
        overwritten: The claims that those it `remembered` replaced.
    """

    name: str
    number: int
    parent: "Hop | None"
    is_composite: bool
    input: dict[str, Any]
    given: str
    ends: set[str] = set()
    failures: list[BaseException] = []
    recalled: set[str] = set()
    remembered: set[str] = set()
    overwritten: set[str] = set()

    def grounds(self) -> set[str]:
        """Return the claims that its outputs follow from.

        Not those that it overwrote, or counting up would leave the count unsupported at once.
        """
        return (self.ends or {self.given}) | (self.recalled - self.remembered - self.overwritten)

    def only_passes_on(self, error: BaseException) -> bool:
        """Tell whether an error is that of a hop inside it. Weaveflow may have wrapped it."""
        return any(each is error or each is error.__cause__ for each in self.failures)


current_hop: ContextVar[Hop | None] = ContextVar("statefuse_weaveflow_hop", default=None)
