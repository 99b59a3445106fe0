"""Telling what a file or a folder holds, and giving each part of it to the reader of its format."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, TextIO
from uuid import UUID

from statefuse.errors import DataError, FormatError, StoreError, UsageError, ValidationError
from statefuse.formats._arguments import FORMATS, printable
from statefuse.formats._connectors import LangGraphItems
from statefuse.formats._errors import MissingHeaderError, RowError
from statefuse.formats._json import read_json
from statefuse.formats._layout import Layout
from statefuse.formats._memories import READERS, shape_of
from statefuse.formats._parsing import Parser, Table
from statefuse.formats._rows import InputRow, listed, row_of
from statefuse.formats._tables import read_cells, read_table
from statefuse.formats._text import SQLITE, ZIP, is_store, open_text, start_of
from statefuse.formats._workbooks import open_workbook
from statefuse.values import glimpse

IMPORT_FORMATS = (*FORMATS, "xlsx", "markdown", *READERS, "langgraph")
_ENDINGS = {name: name for name in (*FORMATS, "xlsx", "markdown")}
_ENDINGS |= {"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "md": "markdown", "af": "letta"}
_DATABASE_ENDINGS = ".db", ".sqlite", ".sqlite3"
_WRAPPER_DEPTH = 4


def clean_format(format: object) -> str | None:
    """Return the format that a caller means."""
    name = _ENDINGS.get(format.lower(), format.lower()) if isinstance(format, str) else None
    if format is not None and name not in IMPORT_FORMATS:
        raise ValidationError("format", f"must be one of {', '.join(IMPORT_FORMATS)}, not {glimpse(format)}")
    return name


def files_in(folder: Path, format: str | None, store: str, skipped: Counter[str]) -> Iterator[Path]:
    """Yield the files below a folder whose ending is known, or is that of `format`, in order.

    Hidden files, links to folders and the memory's own `store` are passed over.
    """

    def refuse(error: OSError) -> None:
        raise error

    wanted = ("json", "jsonl", format) if format in READERS else (format,) if format else _ENDINGS.values()
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if _ending(path) in wanted and os.path.realpath(path) != os.path.realpath(store):
                yield path
            else:
                skipped["other files"] += 1


def record_rows(records: Iterable[object], file: str) -> Iterator[InputRow]:
    """Yield records as rows, numbered from 1, with what databases give for times and amounts as text."""
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping) or not all(isinstance(key, str) for key in record):
            raise RowError(file, number, f"a record must be a dict with text keys, not {glimpse(record, 60)}")
        yield InputRow(number, tuple(record), list(map(_as_json, record.values())))


def _as_json(cell: object) -> object:
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell) if isinstance(cell, Decimal | UUID) else cell


class FileReader:
    """Reads the files of one import. It notes the encodings and formats that it met."""

    def __init__(
        self,
        layout: Layout,
        format: str | None,
        encoding: str | None,
        delimiter: str | None,
        table: str | None,
    ) -> None:
        if layout.is_custom and format not in (None, "xlsx", *FORMATS):
            raise ValidationError("format", f"{format} has no columns to name; leave out one or the other")
        self.encodings: dict[str, None] = {}
        self.formats: dict[str, None] = {}
        self.warnings: list[str] = []
        self._layout, self._format, self._table = layout, format, table
        self._encoding, self._delimiter = encoding, delimiter
        self._records = Layout(of_records=True)

    def read(self, path: Path, parser: Parser, store: str, *, may_be_empty: bool) -> None:
        """Give a parser all that is in a file or a folder."""
        self._parser, self._may_be_empty = parser, may_be_empty
        try:
            if not path.is_dir():
                self._read_file(path, printable(path.name), in_folder=False)
                return
            for each in files_in(path, self._format, store, parser.skipped):
                if each.is_file() and is_store(each):
                    parser.skipped["other files"] += 1
                else:
                    self._read_file(each, printable(each.relative_to(path).as_posix()), in_folder=True)
            if not parser.rows and not may_be_empty:
                raise UsageError(f"the folder {printable(path)} has no records; check the path")
        except OSError as error:
            if error.filename and Path(error.filename).is_relative_to(path):
                raise UsageError(
                    f"cannot read {printable(error.filename)}: {error.strerror}; check the path"
                ) from error
            raise StoreError(f"cannot import {printable(path)}: {error.strerror or error}") from error

    def _read_file(self, path: Path, name: str, *, in_folder: bool) -> None:
        file, format = printable(path), self._format or _ending(path)
        # Opening a database as a plain file would drop the locks that this process has on it.
        is_database = format == "langgraph" or (not format and path.suffix.lower() in _DATABASE_ENDINGS)
        before, start = path.stat(), SQLITE if is_database else start_of(path, file)

        def parse(rows: Iterable[InputRow], format: str | None = None, *, is_text: bool = False) -> None:
            self.formats.update({format: None} if format else {})
            self._parser.parse(
                Table(file, name, rows, self._records if format else self._layout, is_text, format)
            )

        if start.startswith(SQLITE):
            parse(_langgraph_rows(path, file), "langgraph")
            return
        if format == "xlsx" or start.startswith(ZIP):
            self._read_workbook(path, file, name)
        elif start or not (self._may_be_empty or in_folder):
            with open_text(path, file, self._encoding, self.warnings.append) as text:
                self.encodings[text.encoding] = None
                if format == "markdown":
                    from statefuse.formats._markdown import read_markdown

                    stem = os.path.splitext(name)[0]
                    parse(read_markdown(text.read(), stem, self._parser.skipped, in_folder=in_folder), format)
                elif format in ("csv", "tsv") or not (format or _starts_as_json(text)):
                    parse(read_table(text, file, self._delimiter, self._layout.required), is_text=True)
                else:
                    self._read_json(
                        read_json(text, file, may_be_empty=format == "jsonl"), file, format, parse
                    )
        if (before.st_size, before.st_mtime_ns) != ((after := path.stat()).st_size, after.st_mtime_ns):
            raise FormatError(f"{file} changed while it was read; import it again")

    def _read_json(
        self, rows: Iterator[InputRow], file: str, format: str | None, parse: Callable[..., None]
    ) -> None:
        if (first := next(rows, None)) is None:
            return
        rows, fits = chain([first], rows), self._layout.fits(first.columns)
        if format not in READERS:
            is_plain = fits or self._format or self._layout.is_custom or self._table
            format = None if is_plain else shape_of(first.fields)
        if format:
            parse(self._memory_rows(rows, file, format), format)
        else:
            parse(rows if fits and not self._table else self._unwrapped(rows, file))

    def _memory_rows(self, rows: Iterable[InputRow], file: str, format: str) -> Iterator[InputRow]:
        for row in rows:
            try:
                for record in READERS[format](row.fields, self._parser.skipped):
                    yield row_of(record, row.line)
            except ValueError as error:
                raise RowError(file, row.line, f"is not as {format} writes it: {error}") from None

    def _unwrapped(self, rows: Iterable[InputRow], file: str) -> Iterator[InputRow]:
        """Yield the records of the one list inside each object."""
        for row in rows:
            lists = dict(_lists_in(row.fields, "", _WRAPPER_DEPTH))
            if self._table:
                chosen = [key for key in lists if self._table in (key, key.rpartition(".")[2])]
                if not chosen:
                    raise ValidationError(
                        "table", f"{file} has no list {self._table!r}; it has {listed((*lists,))}"
                    )
            else:
                chosen = [key for key, items in lists.items() if any(map(self._is_record, items))]
            if len(chosen) > 1:
                raise RowError(file, row.line, f"has records in {listed((*chosen,))}; choose with --table")
            if not chosen and (not lists or any(lists.values())):
                yield row  # The parser says what it lacks.
            for key, items in lists.items():
                if key not in chosen:
                    self._parser.skipped[key] += len(items)
                    continue
                for index, item in enumerate(items):
                    if not isinstance(item, dict):
                        raise RowError(file, row.line, f"{key}[{index}] is not an object")
                    yield row_of(item, row.line, f"{key}[{index}]")

    def _is_record(self, item: object) -> bool:
        return isinstance(item, dict) and self._layout.fits(item)

    def _read_workbook(self, path: Path, file: str, name: str) -> None:
        """Read each sheet that has the needed columns, or just the one that was named."""
        self.formats["xlsx"] = None
        with open_workbook(path, file) as sheets:
            chosen = [
                each for each in sheets if (each.name == self._table if self._table else not each.is_hidden)
            ]
            if not chosen:
                names = listed(tuple(each.name for each in sheets))
                raise ValidationError("table", f"{file} has no sheet {self._table!r}; it has {names}")
            refusals = []
            for sheet in chosen:
                where = f"{file}, sheet {printable(sheet.name)}"
                try:
                    rows = read_cells(sheet.rows, where, self._layout.required)
                except MissingHeaderError as error:
                    refusals.append(error)
                else:
                    self._parser.parse(
                        Table(where, f"{name}#{printable(sheet.name)}", rows, self._layout, True)
                    )
            if len(refusals) == len(chosen):
                raise refusals[0]
            self._parser.skipped["sheets"] += len(sheets) - len(chosen) + len(refusals)


def _ending(path: Path) -> str | None:
    return _ENDINGS.get(path.suffix[1:].lower())


def _starts_as_json(text: TextIO) -> bool:
    start = text.tell()
    first = text.read(4096).lstrip()[:1]
    text.seek(start)
    return first in ("[", "{")


def _lists_in(fields: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, content in fields.items():
        if isinstance(content, list):
            yield prefix + key, content
        elif isinstance(content, dict) and depth > 1:
            yield from _lists_in(content, f"{prefix}{key}.", depth - 1)


def _langgraph_rows(path: Path, file: str) -> Iterator[InputRow]:
    try:
        yield from record_rows(LangGraphItems(path), file)
    except DataError as error:
        remedy = "if it is a statefuse store, sync with it; for another database, give a query"
        raise FormatError(f"{error}, so it is not read as a LangGraph store; {remedy}") from error
