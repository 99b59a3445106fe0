"""Reading the sheets of an Excel workbook, as the text that a person would save as CSV."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from statefuse.errors import FormatError, StateFuseError

_MAX_UNPACKED = 2 << 30
_ZEROS = re.compile("0{2,}")


class Sheet(NamedTuple):
    """A sheet's name, whether it is hidden, and the number and cells of each of its rows."""

    name: str
    is_hidden: bool
    rows: Iterator[tuple[int, list[str]]]


@contextmanager
def open_workbook(path: Path, file: str) -> Iterator[list[Sheet]]:
    """Yield the sheets. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook

    with path.open("rb") as raw, warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", module="openpyxl"
        )  # About styles and charts that it would not save.
        with _damage(file):
            if sum(each.file_size for each in ZipFile(raw).infolist()) > _MAX_UNPACKED:
                raise FormatError(f"{file} unpacks to more than 2 GiB; save the sheet as CSV")
            book = load_workbook(raw, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield [
                Sheet(each.title, each.sheet_state != "visible", _rows(each, file))
                for each in book.worksheets
            ]


def _rows(sheet: Any, file: str) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    with _damage(file):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, list(map(_text, row))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "\r").replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer() and abs(value) < 1e15):
        zeros = _ZEROS.fullmatch(cell.number_format or "")
        return f"{int(value):0{len(zeros[0]) if zeros else 1}}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)  # Excel shows 15 digits.


@contextmanager
def _damage(file: str) -> Iterator[None]:
    try:
        yield
    except StateFuseError:
        raise
    except Exception as error:  # openpyxl raises whatever the zip and XML readers do.
        problem = f"is not an .xlsx workbook that can be read ({error!s:.100})"
        raise FormatError(f"{file} {problem}; unpack it, or save the sheet as CSV") from error
