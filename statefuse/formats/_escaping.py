"""Cells that plain text cannot carry, or that a spreadsheet would run.

Such a cell is written as JSON, and its column is named in the row's `statefuse_exact` cell. Only
exports have that column, so nothing that a person types is ever taken for an escape.
"""

import json
import re
from typing import Any

from statefuse.formats._json import parse_json

EXACT = "statefuse_exact"

_FORMULA = r"""[\s"\u200b-\u200f\u2060\ufeff]* [=+\-@＝＋－＠﹦﹢﹣﹫−]"""
_UNSAFE = re.compile(
    rf"""\A\s | \s\Z | \A\Z | [\0-\x08\x0b-\x1f]
       | (?: \A | [;\t\n] ) {_FORMULA}  # A spreadsheet set to another delimiter starts cells at these too.
    """,
    re.VERBOSE,
)
_SEMICOLON_BEFORE_FORMULA = re.compile(rf";(?={_FORMULA})", re.VERBOSE)


def is_plain(value: object) -> bool:
    """Tell whether a value is text that is safe in a cell and comes back from one unchanged."""
    return isinstance(value, str) and not _UNSAFE.search(value)


def escape(value: object) -> str:
    """Return a value as JSON in which no spreadsheet sees a formula."""
    text = _SEMICOLON_BEFORE_FORMULA.sub(r"\\u003b", json.dumps(value, ensure_ascii=False))
    return "'" + text if text.startswith("-") else text


def unescape(cell: str) -> Any:
    """Undo `escape`, or raise `ValueError`."""
    # A spreadsheet that saves the file again writes its own spelling of true and false.
    return parse_json(cell.lower() if cell in ("TRUE", "FALSE") else cell.removeprefix("'"))
