"""What the readers of every format give, and the limit on it."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

# Far enough below the 16 MiB of an op to leave room for the op's header.
MAX_ROW_SIZE = 16_000_000
TOO_LARGE = "the row is larger than 16 MB"

_IGNORED_IN_NAMES = re.compile(r"[\s_\-\ufeff]+")


class InputRow(NamedTuple):
    """A table's row or a JSON object.

    Attributes:
        line: Where it starts.
        item: Its number in the file, if it starts on the same line as the row before it.
        path: What finds it in the file, where that is not its line.
    """

    line: int
    columns: tuple[str, ...]
    cells: list[Any]
    item: int | None = None
    path: str | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """The cells by their columns."""
        return dict(zip(self.columns, self.cells, strict=True))


def row_of(fields: dict[str, Any], line: int, path: str | None = None) -> InputRow:
    """Return a record as a row."""
    return InputRow(line, tuple(fields), list(fields.values()), None, path)


def field_name(column: str) -> str:
    """Return the form in which column names are compared: `Valid From` and `validFrom` are `validfrom`."""
    return _IGNORED_IN_NAMES.sub("", column.casefold())


def field_names(columns: Iterable[str], wanted: Collection[str]) -> list[str]:
    """Return each column's `field_name`. Where a value is `wanted` and there is none, `object` is it."""
    names = list(map(field_name, columns))
    if "value" in wanted and "value" not in names and "object" not in wanted:
        return ["value" if name == "object" else name for name in names]
    return names


def is_blank(cell: object) -> bool:
    """Tell whether a cell says nothing."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def listed(columns: tuple[str, ...]) -> str:
    """Return column names for a message."""
    return f"{', '.join(map(repr, columns)):.200}" or "none"
