"""Where claims apply, and where they clash.

Nothing here lists pairs: a key with thousands of rivals must fold in near-linear time.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from statefuse._collections import grouped
from statefuse.ops import Entry
from statefuse.values import EARLIEST, LATEST, canonical

T = TypeVar("T")

Context = frozenset[tuple[Hashable, Hashable]]
EVERYWHERE: Context = frozenset()
BEGINNING, END = EARLIEST - 1, LATEST + 1


class Span(msgspec.Struct, frozen=True, eq=False, gc=False):
    """A claim's value over a context and a half-open interval: all of the claim, or a part."""

    claim: Entry
    value: Hashable
    context: Context
    start: int
    end: int

    def during(self, start: int, end: int) -> "Span":
        """Return the part of the span in an interval within its own."""
        return Span(self.claim, self.value, self.context, start, end)


def context_of(dimensions: dict[str, Any] | None) -> Context:
    """Return a context in the form that spans compare."""
    if not dimensions:
        return EVERYWHERE
    return frozenset({canonical(name): canonical(value) for name, value in dimensions.items()}.items())


def agree(one: Context, other: Context) -> bool:
    """Tell whether two contexts agree on every dimension that they share."""
    both = one | other
    return len(both) == len(dict(both))


def narrow(spans: Sequence[Span], time: int | None, context: Context) -> Sequence[Span]:
    """Return the parts of `spans` that apply at `time` (None is any) and in `context`."""
    if time is not None:
        spans = [span.during(time, time + 1) for span in spans if span.start <= time < span.end]
    if context:
        spans = [
            Span(span.claim, span.value, span.context | context, span.start, span.end)
            for span in spans
            if agree(span.context, context)
        ]
    return spans


def agreeing(
    left: Sequence[T], right: Sequence[T], context: Callable[[T], Context]
) -> Iterator[tuple[list[T], list[T]]]:
    """Yield blocks in which each item from `left` agrees in context with each one from `right`."""
    values_per_dimension = Counter(name for name, _ in set().union(*map(context, [*left, *right])))
    telling = {name for name, count in values_per_dimension.items() if count > 1}
    if not telling:
        yield list(left), list(right)
        return

    def by_dimensions(items: Sequence[T]) -> dict[frozenset[Hashable], list[T]]:
        return grouped(items, lambda item: frozenset(name for name, _ in context(item) if name in telling))

    def by_values(items: list[T], names: frozenset[Hashable]) -> dict[Context, list[T]]:
        return grouped(items, lambda item: project(context(item), names))

    right_groups = by_dimensions(right)
    for left_names, lefts in by_dimensions(left).items():
        for right_names, rights in right_groups.items():
            shared = left_names & right_names
            partners = by_values(rights, shared)
            for values, block in by_values(lefts, shared).items():
                if values in partners:
                    yield block, partners[values]


def project(context: Context, names: frozenset[Hashable]) -> Context:
    """Return `context` with only the dimensions in `names`."""
    return frozenset(pair for pair in context if pair[0] in names)


def clashes(left: Sequence[Span], right: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """Yield clashes between `left` and `right`: not all, but enough to connect what all would."""
    for block in agreeing(left, right, lambda span: span.context):
        yield from _sweep(*block)


def first_clash(left: Sequence[Span], right: Sequence[Span]) -> tuple[Span, Span] | None:
    """Return one clash between `left` and `right`, if there is any."""
    return next(clashes(left, right), None) if left and right else None


def rivals_of(left: Sequence[Span], right: Sequence[Span]) -> set[bytes]:
    """Return the claims in `right` that clash with one in `left`."""
    in_right = {span.claim.id for span in right}
    return {span.claim.id for pair in clashes(left, right) for span in pair} & in_right


def _sweep(left: list[Span], right: list[Span]) -> Iterator[tuple[Span, Span]]:
    arrivals = [(span, 0) for span in left] + [(span, 1) for span in right]
    arrivals.sort(key=lambda arrival: arrival[0].start)
    begun: list[defaultdict[Hashable, list[Span]]] = [defaultdict(list), defaultdict(list)]
    for span, side in arrivals:
        others = begun[1 - side]
        values = [value for value in others if value != span.value]
        rivals = [rival for value in values for rival in others.pop(value) if rival.end > span.start]
        for rival in rivals:
            yield span, rival
        # The rivals are connected now, so two that last longest with different values stand for all.
        for _ in range(2):
            if rivals:
                longest = max(rivals, key=lambda rival: rival.end)
                others[longest.value].append(longest)
                rivals = [rival for rival in rivals if rival.value != longest.value]
        begun[side][span.value].append(span)


class Cover:
    """A union of intervals."""

    def __init__(self) -> None:
        self._bounds: list[int] = []  # start, end, start, end, ...

    def add(self, span: Span) -> None:
        """Cover the interval of `span`."""
        low, high = bisect_left(self._bounds, span.start), bisect_right(self._bounds, span.end)
        self._bounds[low:high] = [span.start] * (low % 2 == 0) + [span.end] * (high % 2 == 0)

    def outside(self, span: Span) -> list[Span]:
        """Return the parts of `span` that are not covered."""
        low, high = bisect_right(self._bounds, span.start), bisect_left(self._bounds, span.end)
        bounds = [span.start] * (low % 2 == 0) + self._bounds[low:high] + [span.end] * (high % 2 == 0)
        return [span.during(start, end) for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
