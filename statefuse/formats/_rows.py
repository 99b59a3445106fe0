"""What the readers of every format give, and the limit on it."""

import re
from typing import Any, NamedTuple

# Far enough below the 16 MiB of an op to leave room for the op's header.
MAX_ROW_SIZE = 16_000_000
TOO_LARGE = "the row is larger than 16 MB"


class Row(NamedTuple):
    """A table's row or a JSON object.

    Attributes:
        line: Where it starts.
        item: Its number in the file, if it starts on the same line as the row before it.
    """

    line: int
    columns: tuple[str, ...]
    cells: list[Any]
    item: int | None = None


def field_name(column: str) -> str:
    """Return the form in which column names are compared: `Valid From` and `validFrom` are `validfrom`."""
    return re.sub(r"[\s_\-\ufeff]+", "", column.casefold())


def is_blank(cell: object) -> bool:
    """Tell whether a cell says nothing."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def listed(columns: tuple[str, ...]) -> str:
    """Return column names for a message."""
    return f"{', '.join(map(repr, columns)):.200}" or "none"
