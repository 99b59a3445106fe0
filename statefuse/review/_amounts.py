"""Values that lie on a line, such as numbers and times, and how they stand to each other."""

from collections.abc import Sequence
from datetime import date, datetime, timezone
from decimal import Decimal
from itertools import combinations
from math import exp
from statistics import median, mode
from typing import Any

from statefuse.materialize import PARSERS

Amounts = tuple[float | None, ...]

_MAX_SIDES = 50  # The work is quadratic in them.
_MAX_LENGTH = 64
_MAX_AMOUNT = 1e100
# Support fades over this share of the usual gap between a conflict's values, so it has no unit.
_REACH = 0.1


def amounts_of(values: Sequence[Any]) -> Amounts:
    """Place values on one line, with None for those that are not on it. Empty unless two places differ."""
    read = list(map(_read, values)) if len(values) <= _MAX_SIDES else []
    if not any(read):
        return ()
    unit = mode(each[0] for each in read if each)
    amounts = tuple(each[1] if each and each[0] == unit else None for each in read)
    return amounts if len(set(amounts) - {None}) > 1 else ()


def heights(amounts: Amounts) -> list[float]:
    """Rank amounts from -1, the lowest, to 1."""
    known = [each for each in amounts if each is not None]
    return [
        0 if own is None else sum((own > each) - (own < each) for each in known) / (len(known) - 1)
        for own in amounts
    ]


def nearby(amounts: Amounts, weights: Sequence[float]) -> list[float]:
    """Return for each amount the weight of the others, as far as they are near it."""
    known = [(place, each) for place, each in enumerate(amounts) if each is not None]
    support = [0.0] * len(amounts)
    gaps = [(one, other, abs(a - b)) for (one, a), (other, b) in combinations(known, 2)]
    if len(gaps) > 1 and (reach := _REACH * median(gap for _, _, gap in gaps)):
        for one, other, gap in gaps:
            nearness = exp(-gap / reach)
            support[one] += nearness * weights[other]
            support[other] += nearness * weights[one]
    return support


def _read(value: Any) -> tuple[str, float] | None:
    """Return a value's unit and amount."""
    text = repr(value) if type(value) in (int, float) else value
    if not isinstance(text, str) or len(text) > _MAX_LENGTH or not any(map(str.isdigit, text)):
        return None
    if isinstance(number := PARSERS["number"](text), Decimal):
        return ("number", float(number)) if abs(float(number)) < _MAX_AMOUNT else None
    match PARSERS["auto"](text):
        case "money", (str(currency), Decimal() as amount):
            return currency, float(amount)
        case "datetime", datetime() as instant:
            return "date", instant.replace(tzinfo=instant.tzinfo or timezone.utc).timestamp()
        case "date", date() as day:
            return "date", (day - date(1970, 1, 1)).total_seconds()
    match PARSERS["time"](text):
        case int(hour), int(minute), int(second):
            return "time", hour * 3600 + minute * 60 + second
    return None
