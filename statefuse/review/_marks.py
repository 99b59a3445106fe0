"""Reading what someone filled in on a worksheet, however their spreadsheet saved it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from statefuse.errors import FormatError, UsageError
from statefuse.formats import InputRow, field_name, open_text, printable, read_table
from statefuse.ops import ClaimKey
from statefuse.review._cells import CHOICE, ID, NEW_VALUE, REASON, VALUE, is_newer, read_name

# An unticked checkbox is saved as FALSE.
_UNMARKED = {"", "no", "n", "false", "0", "-"}


class Mark(NamedTuple):
    """A row on which something is filled in. `row` counts as a spreadsheet does. `key` is only to show."""

    row: int
    key: ClaimKey | None
    id: str
    value: str
    choice: str
    new_value: str
    reason: str


def read_marks(path: Path, encoding: str | None) -> list[Mark]:
    """Return the rows that have a choice, a new value or a reason."""
    file = printable(path)
    try:
        with open_text(path, file, encoding) as text:
            return list(_marks(read_table(text, file, None, (ID, CHOICE)), file))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}; check the path") from error


def _marks(rows: Iterator[InputRow], file: str) -> Iterator[Mark]:
    places: list[int | None] = []
    breaks_in_cells = 0
    for row in rows:
        places = places or [_place(row, name, file) for name in (ID, VALUE, CHOICE, NEW_VALUE, REASON)]
        row_id, value, choice, *typed = ("" if at is None else row.cells[at].strip() for at in places)
        if is_newer(row_id):
            raise FormatError(f"{file} is a worksheet of a newer format; upgrade statefuse to apply it")
        choice = " ".join(choice.casefold().split())
        choice = "" if choice in _UNMARKED else choice
        if choice or any(typed):
            yield Mark(row.line - breaks_in_cells, _key(row), row_id, value, choice, *typed)
        breaks_in_cells += sum(cell.count("\n") for cell in row.cells)


def _key(row: InputRow) -> ClaimKey | None:
    cells = dict(zip(map(field_name, row.columns), row.cells, strict=False))
    parts = [read_name(cells.get(part, "").strip()) for part in ClaimKey._fields]
    return ClaimKey._make(parts) if all(parts) else None


def _place(row: InputRow, name: str, file: str) -> int | None:
    found = [at for at, column in enumerate(row.columns) if field_name(column) == field_name(name)]
    if len(found) > 1:
        raise FormatError(f"{file} has {len(found)} columns called {name!r}; rename those that were added")
    return found[0] if found else None
