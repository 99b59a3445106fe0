"""Folding calls into tokens, latency, errors and cost."""

from collections.abc import Iterable
from math import fsum

import msgspec

from statefuse._collections import grouped
from statefuse.ops.kinds import RunEvent
from statefuse.runs._kinds import CALLED, EXTRAS, MODEL_CALL, TOKENS, TOOL_CALL, field_of
from statefuse.runs._prices import Price, PriceList

_UNNAMED = "unknown"


class Totals(msgspec.Struct, frozen=True):
    """The sums over some calls.

    Attributes:
        input_tokens: All input. `cached_input_tokens` and `cache_write_tokens` are parts of it.
        latency_ms: The sum, also of calls that overlapped.
        cost: Of the calls whose cost is known, or None if there are none.
        calls_without_price: Calls left out of `cost`, or whose web searches are, as they have no price.
        calls_without_usage: Model calls that did not report their tokens, or marked them as `partial`.
    """

    calls: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    latency_ms: float = 0.0
    cost: float | None = None
    calls_without_price: int = 0
    calls_without_usage: int = 0


class Usage(msgspec.Struct, frozen=True):
    """What some runs used, in all and by name."""

    total: Totals
    by_model: dict[str, Totals]
    by_tool: dict[str, Totals]


def called_in(event: RunEvent) -> str:
    """Return the name of the model or tool of a call."""
    name = event.data.get(CALLED[event.kind])
    return name if isinstance(name, str) and name else _UNNAMED


def totals_of(event: RunEvent, prices: PriceList) -> Totals:
    """Return the figures of one call."""
    price, is_model = prices.find(event.kind, called_in(event)), event.kind == MODEL_CALL
    tokens = [field_of(event.data, name) if is_model else None for name in TOKENS]
    lacks_usage = is_model and None in tokens[:2]
    spent, produced, read, written = (count or 0 for count in tokens)
    for_an_hour, searches = ((is_model and field_of(event.data, name)) or 0 for name in EXTRAS)
    for_an_hour = min(for_an_hour, written)
    billed = max(spent - read - written, 0), produced, read, written - for_an_hour, for_an_hour
    is_known = price is not None and not (lacks_usage and price.input is not None)
    return Totals(
        1,
        int(field_of(event.data, "error") is not None),
        spent,
        produced,
        read,
        written,
        float(field_of(event.data, "latency_ms") or 0),
        _cost(price, billed, searches) if price and is_known else None,
        int(price is None or (searches > 0 and price.input is not None and price.per_web_search is None)),
        int(lacks_usage or (is_model and event.data.get("partial") is True)),
    )


def _cost(price: Price, tokens: tuple[int, ...], searches: int) -> float:
    base = price.input or 0
    hourly = 2 * base if price.cache_write_1h is None else price.cache_write_1h
    rates = base, price.output, price.cached_input, price.cache_write, hourly
    by_token = (count * (base if rate is None else rate) for count, rate in zip(tokens, rates, strict=True))
    return fsum(by_token) / 1e6 + (price.per_call or 0) + searches * (price.per_web_search or 0)


def added(parts: list[Totals]) -> Totals:
    """Return the sum. It does not depend on the order, so replicas agree on it."""
    costs = [part.cost for part in parts if part.cost is not None]
    counts = [name for name in Totals.__struct_fields__ if name not in ("latency_ms", "cost")]
    return Totals(
        latency_ms=fsum(part.latency_ms for part in parts),
        cost=round(fsum(costs), 12) if costs else None,
        **{name: sum(getattr(part, name) for part in parts) for name in counts},
    )


def usage_of(events: Iterable[RunEvent], prices: PriceList) -> Usage:
    """Sum the calls among some events."""
    calls = [(each.kind, called_in(each), totals_of(each, prices)) for each in events if each.kind in CALLED]
    by_kind: dict[str, dict[str, Totals]] = {MODEL_CALL: {}, TOOL_CALL: {}}
    for (kind, name), alike in sorted(grouped(calls, lambda call: call[:2]).items()):
        by_kind[kind][name] = added([totals for *_, totals in alike])
    return Usage(added([totals for *_, totals in calls]), by_kind[MODEL_CALL], by_kind[TOOL_CALL])
