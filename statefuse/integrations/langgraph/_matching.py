"""LangGraph's filters on items, and its conditions on namespaces."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.values import canonical, clean_value

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_ABSENT = object()


def matches(value: object, wanted: object) -> bool:
    """Tell whether a value fits a filter. One with another type in a field just does not."""
    if not isinstance(wanted, Mapping):
        return _compares(value, "$eq", wanted)
    if any(str(name).startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(
        matches(value.get(name, _ABSENT), part) for name, part in wanted.items()
    )


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name not in ("$eq", "$ne", *_ORDERS):
        raise ValidationError("filter", f"{name!r:.40} is not one of $eq, $ne, {', '.join(_ORDERS)}")
    if value is _ABSENT:  # As NULL in SQL.
        return name == "$eq" and operand is None
    if name not in _ORDERS:  # `==` takes True for 1, and `canonical` one spelling of an accent for another.
        operand = clean_value(operand, "filter")
        return (value == operand and canonical(value) == canonical(operand)) == (name == "$eq")
    if isinstance(value, str) and _is_number(operand):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode(value, type=int | float)
    are_alike = all(map(_is_number, (value, operand))) or (
        isinstance(value, str) and isinstance(operand, str)
    )
    return are_alike and bool(_ORDERS[name](value, operand))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def meets(labels: tuple[str, ...], condition: Any) -> bool:
    """Tell whether a namespace has a prefix or a suffix, in which `*` is any label."""
    size = len(condition.path)
    part = labels[:size] if condition.match_type == "prefix" else labels[len(labels) - size :]
    return size <= len(labels) and all(
        each in ("*", label) for each, label in zip(condition.path, part, strict=True)
    )
