"""A worksheet's cells, in forms that a spreadsheet neither runs nor converts."""

import re
from typing import NamedTuple

from statefuse.formats import escape, is_plain, unescape
from statefuse.wording import clipped, escaped, spelled

FORMAT = 1
CHOICE, NEW_VALUE, REASON, VALUE, ID = "choice", "new value", "reason", "value", "id"

_LONGEST = 4_000  # Excel cuts a cell at 32,767 characters, and an escape can take six for one.
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet may take for a number, a date or a truth value, and a reader for one of ours.
_CONVERTED = re.compile(
    rf"""[\W\d_] | (true|false|null)\Z | ({_MONTHS})[a-z]*\W*\d[\W\d]*\Z""", re.VERBOSE | re.IGNORECASE
)
_ID = re.compile(rf"sf{FORMAT}-([0-9a-f]{{32}})-([0-9a-f]{{8}})-([0-9a-f]{{12}})")
_ID_FORMAT = re.compile(r"sf(\d{1,6})-")


class RowId(NamedTuple):
    """All that applying needs from a row but the choice, so that rows can be sorted and deleted."""

    conflict_id: str
    version: str
    short_claim_id: str

    def __str__(self) -> str:
        return f"sf{FORMAT}-{'-'.join(self)}"


def read_id(cell: str) -> RowId | None:
    """Return the id in a cell, unless it is damaged."""
    return RowId(*match.groups()) if (match := _ID.fullmatch(cell.lower())) else None


def is_newer(cell: str) -> bool:
    """Tell whether an id is from a later format."""
    return bool((match := _ID_FORMAT.match(cell.lower())) and int(match[1]) > FORMAT)


def value_cell(value: object) -> str:
    """Return a value or a name. Text is in quotes if it could pass for anything else."""
    if isinstance(value, str):
        return escape(_line(value)) if not value or _CONVERTED.match(value) else text_cell(value)
    return escape(value) if len(spelled(value)) <= _LONGEST else text_cell(spelled(value))


def read_name(cell: str) -> str:
    """Return the name that `value_cell` wrote."""
    try:
        return str(unescape(cell)) if cell.startswith('"') else cell
    except ValueError:
        return cell


def text_cell(text: str) -> str:
    """Return prose as one line, in quotes if it would be run."""
    line = _line(text)
    return line if not line or is_plain(line) else escape(line)


def _line(text: str) -> str:
    return clipped(escaped(text[: _LONGEST + 1]), _LONGEST)
