"""LangGraph's filters on items, and its conditions on namespaces."""

import operator
from collections.abc import Mapping
from typing import Any

from statefuse.errors import ValidationError
from statefuse.ops._values import canonical

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches(value: object, wanted: object) -> bool:
    """Tell whether a value fits a filter. One with another type in a field just does not."""
    if not isinstance(wanted, Mapping):
        return canonical(value) == canonical(wanted)
    if any(str(name).startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(matches(value.get(name), part) for name, part in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return (canonical(value) == canonical(operand)) == (name == "$eq")
    if name not in _ORDERS:
        raise ValidationError("filter", f"{name!r:.40} is not one of $eq, $ne, {', '.join(_ORDERS)}")
    try:
        return bool(_ORDERS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return isinstance(value, str) and isinstance(operand, str) and bool(_ORDERS[name](value, operand))


def meets(labels: tuple[str, ...], condition: Any) -> bool:
    """Tell whether a namespace has a prefix or a suffix, in which `*` is any label."""
    size = len(condition.path)
    part = labels[:size] if condition.match_type == "prefix" else labels[len(labels) - size :]
    return size <= len(labels) and all(
        each in ("*", label) for each, label in zip(condition.path, part, strict=True)
    )
