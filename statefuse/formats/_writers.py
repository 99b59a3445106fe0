"""Writing records in each format."""

import csv
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TextIO

from statefuse.formats._escaping import EXACT, escape, is_plain
from statefuse.formats._records import COLUMNS
from statefuse.formats._rows import is_blank

Records = Iterable[dict[str, Any]]

# Import reads these as JSON or numbers without being told.
_NEVER_TEXT = "confidence", "context", "labels", "metadata"


def _write_table(stream: TextIO, records: Records, delimiter: str) -> None:
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    writer.writerow([*COLUMNS, EXACT])
    for record in records:
        present = _present(record)
        escaped = {column: escape(cell) for column, cell in present.items() if not is_plain(cell)}
        cells = present | escaped
        exact = " ".join(column for column in escaped if column not in _NEVER_TEXT)
        writer.writerow([*(cells.get(column, "") for column in COLUMNS), exact])


def _write_json(stream: TextIO, records: Records) -> None:
    stream.write("[")
    for index, record in enumerate(records):
        stream.write((",\n" if index else "\n") + _json_line(record))
    stream.write("\n]\n")


def _write_json_lines(stream: TextIO, records: Records) -> None:
    for record in records:
        stream.write(_json_line(record) + "\n")


def _json_line(record: dict[str, Any]) -> str:
    # Import skips what is blank, unless it is told that this is meant.
    exact = " ".join(column for column, cell in _present(record).items() if is_blank(cell))
    return json.dumps(record | {EXACT: exact} if exact else record, ensure_ascii=False)


def _present(record: dict[str, Any]) -> dict[str, Any]:
    return {column: cell for column, cell in record.items() if cell is not None or column == "value"}


WRITERS: dict[str, Callable[[TextIO, Records], None]] = {
    "csv": partial(_write_table, delimiter=","),
    "tsv": partial(_write_table, delimiter="\t"),
    "json": _write_json,
    "jsonl": _write_json_lines,
}
