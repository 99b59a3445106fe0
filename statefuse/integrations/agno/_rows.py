"""Rows, as Agno's own databases hand them out: filtering, sorting, paging, and what changed between two."""

import json
from collections.abc import Iterable
from typing import Any

from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.integrations._keyed import report_not_carried
from statefuse.wording import spelled

with needing("agno"):
    from agno.db.utils import json_serializer

Row = dict[str, Any]
Path = list[str]


def as_json(row: Row, field: str) -> Row:
    """Return a row as Agno's own databases would store it."""
    try:
        plain: Row = json.loads(json_serializer(row), parse_constant=_no_number)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValidationError(field, f"cannot be stored as JSON: {error}") from None
    return plain


def _no_number(name: str) -> None:
    report_not_carried(f"the number {name} in an Agno session, and stores null")


def has(row: Row, **wanted: object) -> bool:
    """Tell whether a row has all the wanted values. None stands for any."""
    return all(value is None or row.get(name) == value for name, value in wanted.items())


def in_order(rows: Iterable[Row], sort_by: str | None, sort_order: str | None) -> list[Row]:
    """Sort as Agno does: descending unless told `asc`, and not at all by a column that there is not."""

    def rank(row: Row) -> tuple[int, Any]:
        value = row.get(sort_by or "")
        if value is None or isinstance(value, int | float):
            return (0, 0) if value is None else (1, value)
        return 2, value if isinstance(value, str) else spelled(value)

    return sorted(rows, key=rank, reverse=sort_order != "asc")


def page_of(rows: list[Row], limit: int | None, page: int | None) -> list[Row]:
    """Return a page. They count from 1."""
    if page is not None and (limit is None or page < 1):
        raise ValidationError("page", "must be 1 or more, and needs a limit")
    return rows if limit is None or limit < 0 else rows[((page or 1) - 1) * limit :][:limit]


def difference(old: Row, new: Row) -> tuple[Row, list[Path]]:
    """Return the fields that differ, at any depth of objects, and the paths of those that are gone."""
    changes, removed = {}, [[name] for name in old if name not in new]
    for name, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(name), dict):
            inner, gone = difference(old[name], value)
            changes.update({name: inner} if inner else {})
            removed += [[name, *path] for path in gone]
        elif name not in old or spelled(old[name]) != spelled(value):  # In Python, True equals 1.
            changes[name] = value
    return changes, removed


def changed(old: Row, changes: Row, removed: list[Path]) -> Row:
    """Apply a `difference`, leaving `old` as it is."""
    row = dict(old)
    for name, value in changes.items():
        is_nested = isinstance(value, dict) and isinstance(row.get(name), dict)
        row[name] = changed(row[name], value, []) if is_nested else value
    for name, *rest in filter(None, removed):
        if not rest:
            row.pop(name, None)
        elif isinstance(row.get(name), dict):
            row[name] = changed(row[name], {}, [rest])
    return row
