"""Reading CSV and TSV: finding the header and the delimiter, then the rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, TextIO

from statefuse.errors import ValidationError
from statefuse.formats._errors import MissingHeaderError, RowError
from statefuse.formats._rows import MAX_ROW_SIZE, TOO_LARGE, InputRow, field_name, field_names, listed
from statefuse.values import glimpse

_DELIMITERS = ",;\t|"
_HEAD_LINES = 50
_HEAD_SIZE = 1 << 20
_EXCEL_SEPARATOR = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)
# A cell that opens with a quote, and goes on to what only quotes can hold: a quote, a tab or a line break.
_NEEDS_ITS_QUOTES = re.compile(r'(?:^|\t)"[^"\t\n]*(?:""|\t|$)')

_Rows = Iterator[tuple[int, list[str]]]


class _Header(NamedTuple):
    line: int
    columns: tuple[str, ...]
    delimiter: str
    is_spaced: bool


def clean_delimiter(delimiter: object) -> str | None:
    """Return the one character that a caller means."""
    if delimiter in ("tab", r"\t"):  # A tab is hard to type in a shell.
        return "\t"
    if delimiter is None or (isinstance(delimiter, str) and re.fullmatch(r'[^"\r\n\0]', delimiter)):
        return delimiter
    raise ValidationError(
        "delimiter", f"must be one character, such as ';', or 'tab', not {glimpse(delimiter)}"
    )


def read_table(
    text: TextIO, file: str, delimiter: str | None, required: tuple[str, ...]
) -> Iterator[InputRow]:
    """Yield the rows below the first line that has the `required` columns, each as wide as that line."""
    head = _take_head(_lines(text))
    if head and (stated := _EXCEL_SEPARATOR.fullmatch(head[0])):
        delimiter = delimiter or stated[1]
    header = _find_header(_candidates(head, delimiter or _DELIMITERS), file, required)
    above = ((line, _names([each], header.delimiter)) for line, each in enumerate(head[: header.line - 1], 1))
    _refuse_data_above(header, above, file)
    head = head[header.line - 1 :]
    is_quoted = header.delimiter != "\t" or _uses_quoting(head, text)
    yield from _body(_split(chain(head, _lines(text)), file, header, is_quoted), file, header, required)


def read_cells(rows: _Rows, file: str, required: tuple[str, ...]) -> Iterator[InputRow]:
    """As `read_table`, for a sheet's numbered rows. Raises `MissingHeaderError` before it returns."""
    head = list(islice(rows, _HEAD_LINES))
    candidates = [_Header(line, _trimmed(cells), "", False) for line, cells in head]
    header = _find_header(candidates, file, required)
    _refuse_data_above(header, ((each.line, each.columns) for each in candidates[: header.line - 1]), file)
    width = len(header.columns)
    padded = (
        (line, [*cells[: max(width, len(_trimmed(cells)))], *[""] * (width - len(cells))])
        for line, cells in chain(head[header.line - 1 :], rows)
    )
    return _body(padded, file, header, required)


def _body(rows: _Rows, file: str, header: _Header, required: tuple[str, ...]) -> Iterator[InputRow]:
    wanted = list(map(field_name, required))
    names = field_names(header.columns, wanted)
    places = [names.index(name) for name in wanted]
    names = list(map(field_name, header.columns))
    wanted = [names[place] for place in places]
    for line, cells in _evened(rows, file, header, 1 + max(places)):
        if not _is_a_header(cells, names, wanted):
            yield InputRow(line, header.columns, cells)
        elif list(map(field_name, cells)) != names:  # Files that were joined end to end repeat their header.
            problem = f"is a header with other columns, or another order, than line {header.line}"
            raise RowError(file, line, f"{problem}; import each part as its own file")


def _lines(text: TextIO) -> Iterator[str]:
    return iter(lambda: text.readline(MAX_ROW_SIZE + 1), "")


def _is_a_header(cells: list[str], names: list[str], wanted: list[str]) -> bool:
    """Tell whether a row has the `wanted` column names, and is mostly column names."""
    if wanted[0] not in field_name("".join(cells)):  # This spares most rows the rest.
        return False
    filled = [field_name(cell) for cell in cells if cell.strip()]
    known = set(filled).intersection(names)
    return (
        known.issuperset(wanted) and len(known) > 1 and (len(known) > len(filled) / 2 or known >= {*filled})
    )


def _uses_quoting(head: list[str], rest: TextIO) -> bool:
    """Tell whether the quotes in a tab-separated file are syntax. In plain TSV they are text."""
    start, is_like_excel = rest.tell(), True
    try:
        for line in chain(head, _lines(rest)):
            if '"' in line and _NEEDS_ITS_QUOTES.search(line):
                return True
            if is_like_excel and ('"' in line or "," in line):  # It quotes just the cells that have a comma.
                is_like_excel = all(cell.startswith('"') == ("," in cell) for cell in line.split("\t"))
        return is_like_excel or any(cell.lstrip().startswith('"') for cell in head[0].split("\t"))
    finally:
        rest.seek(start)


def _evened(rows: _Rows, file: str, header: _Header, needed: int) -> _Rows:
    """Pad or trim the rows below the header: some programs drop a row's empty end, and others add one."""
    width, usual = len(header.columns), len(next(rows)[1])

    def too_long(line: int, count: int) -> RowError:
        fix = header.delimiter and f"put quotes around a cell that holds {header.delimiter!r}, or "
        fix += "give every column a name"
        return RowError(file, line, f"has {count} cells where the header has {width}; {fix}")

    suspect, has_usual_rows = None, False
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if len(cells) == width and not suspect:
            has_usual_rows = True
            yield line, cells
            continue
        if len(cells) < needed:
            raise RowError(file, line, f"has only {len(cells)} of {width} cells; fill in or remove the row")
        if any(map(str.strip, cells[width:])):
            raise too_long(line, len(cells))
        # An unquoted delimiter can push an empty last cell off the end. Then only some rows are long.
        if len(cells) <= usual:
            has_usual_rows = True
        elif needed < width and cells[width - 1].strip():
            suspect = suspect or too_long(line, len(cells))
        if suspect and has_usual_rows:
            raise suspect
        yield line, cells[:width] + [""] * (width - len(cells))


def _take_head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == _HEAD_LINES or size > _HEAD_SIZE:
            break
    return head


def _candidates(head: list[str], delimiters: str) -> Iterator[_Header]:
    for index, line in enumerate(head):
        for delimiter in delimiters:
            parts = line.rstrip().split(delimiter)
            is_spaced = len(parts) > 1 and all(part.startswith(" ") for part in parts[1:])
            yield _Header(index + 1, _names(head[index:], delimiter), delimiter, is_spaced)


def _find_header(candidates: Iterable[_Header], file: str, required: tuple[str, ...]) -> _Header:
    wanted = set(map(field_name, required))
    closest: tuple[tuple[int, int], int, tuple[str, ...]] = (0, 0), 0, ()
    for each in candidates:
        found = len(wanted.intersection(field_names(each.columns, wanted)))
        filled = sum(map(bool, each.columns))
        if found == len(wanted) and filled > 1:
            return each
        if (score := (found, min(filled, 3))) > closest[0]:
            closest = score, each.line, each.columns
    _, line, columns = closest
    if not line:
        raise MissingHeaderError(file, 1, f"has no header; it needs one with {listed(required)}")
    missing = tuple(column for column in required if field_name(column) not in field_names(columns, wanted))
    problem = f"the header has no column {listed(missing)}" if missing else "the header has no other column"
    fix = "map its columns with --column, or name a wide table's --subject-column" * ("value" in required)
    raise MissingHeaderError(file, line, f"{problem}; it has {listed(columns)}; {fix or 'check the names'}")


def _names(lines: list[str], delimiter: str) -> tuple[str, ...]:
    """Read the first row leniently, as it may be a title."""
    try:
        return _trimmed(next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    except (csv.Error, ValueError):
        return ()


def _trimmed(cells: list[str]) -> tuple[str, ...]:
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def _refuse_data_above(header: _Header, above: Iterable[tuple[int, tuple[str, ...]]], file: str) -> None:
    """A title is passed over, but rows must not be, as when a sheet was sorted along with its header."""
    full = max(3, sum(map(bool, header.columns)))
    for line, cells in above:
        if sum(map(bool, cells)) >= full and not cells[0].startswith("#"):
            problem = f"looks like data, but the header is on line {header.line}; move or remove it"
            raise RowError(file, line, problem)


def _split(lines: Iterable[str], file: str, header: _Header, is_quoted: bool) -> _Rows:
    """Yield the first line and the cells of each row, from the header on."""
    start, size = header.line, 0
    taken: list[str] = []

    def feed() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            if size > MAX_ROW_SIZE:
                raise RowError(file, start, TOO_LARGE + ("; is a quote not closed?" if taken else ""))
            if "\0" in line:
                raise RowError(file, start, "has a NUL byte; remove it")
            if size > csv.field_size_limit():  # The limit is the whole process's, so raise it only at need.
                csv.field_size_limit(MAX_ROW_SIZE)
            taken.append(line)
            yield line

    reader = csv.reader(
        feed(),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=header.is_spaced,
        strict=True,
    )
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if header.delimiter != "\t" or len(taken) > 1:
                problem = 'a quote is not closed at the end of its cell; inside quotes, write " as ""'
                raise RowError(file, start, problem) from None
            cells = taken[0].rstrip("\n").split("\t")  # Plain TSV has no quoting: "Weird Al" Yankovic.
        yield start, cells
        start, size = start + len(taken), 0
        taken.clear()
