"""Importing a file: read and check all of it, then write."""

from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import TextIO

import msgspec

from statefuse.errors import StoreError, UsageError
from statefuse.formats._arguments import (
    FilePath,
    Progress,
    check_progress,
    choose_format,
    clean_path,
    printable,
)
from statefuse.formats._json import read_json
from statefuse.formats._layout import Layout
from statefuse.formats._loading import Loader
from statefuse.formats._parsing import Parser
from statefuse.formats._staging import Stage
from statefuse.formats._tables import clean_delimiter, read_table
from statefuse.formats._text import check_encoding, open_text
from statefuse.memory import Memory
from statefuse.ops._keys import clean_name

_STAGE_IN_MEMORY = 32 << 20


class ImportReport(msgspec.Struct, frozen=True):
    """What an import did.

    Attributes:
        rows: The data rows or JSON objects that were read.
        claims: The claims that were added.
        already_imported: The claims that an earlier import of the same content had added.
        skipped_empty: The empty values, which make no claim.
        ignored_columns: The columns that are not fields of a claim, less those in `skip_columns`.
        encoding: The encoding in which the text was read.
        warnings: What the caller should check, such as an encoding that was a guess.
    """

    rows: int
    claims: int
    already_imported: int
    skipped_empty: int
    ignored_columns: list[str]
    encoding: str = "utf-8"
    warnings: list[str] = []


def import_file(
    memory: Memory,
    path: FilePath,
    *,
    namespace: str | None = None,
    source: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    subject_column: str | None = None,
    source_column: str | None = None,
    skip_columns: Iterable[str] = (),
    progress: Progress | None = None,
) -> ImportReport:
    """Add the claims in a CSV, TSV, JSON or JSON Lines file, each citing its line as evidence.

    A fault anywhere in the file writes nothing. Importing the same content again adds only what an
    interrupted import left out.

    Args:
        namespace: For the rows that do not name their own.
        source: For the rows that do not name their own. The same rows under another are a new import.
        format: `csv`, `tsv`, `json` or `jsonl`. By default from the ending, or else the content.
        encoding, delimiter: By default they are detected.
        subject_column: Read a wide table, in which each other column is a predicate.
        source_column: The column of a wide table that names each row's source.
        skip_columns: Columns to leave out.
        progress: Called while writing, with the claims done and the number of claims.

    Raises:
        FormatError: The file cannot be imported. It is a `RowError` if the fault has a line.
        ValidationError: An argument is wrong, or neither a row nor `namespace` gives a namespace.
        UsageError: The file is missing or cannot be read.
    """
    location = clean_path(path, "path", memory)
    file, format = printable(location), choose_format(format, location)
    delimiter = clean_delimiter(delimiter)
    check_encoding(encoding)
    check_progress(progress)
    layout = Layout(subject_column, source_column, skip_columns)
    namespace = None if namespace is None else clean_name(namespace, "namespace")
    source = None if source is None else clean_name(source, "source")
    parser = Parser(file, layout, namespace, source)
    warnings: list[str] = []
    with SpooledTemporaryFile(_STAGE_IN_MEMORY) as scratch:
        stage = Stage(scratch, file, source)
        try:
            with open_text(location, file, encoding, warnings.append) as text:
                encoding = text.encoding
                is_table = format in ("csv", "tsv") if format else not _starts_as_json(text)
                if is_table:
                    rows = read_table(text, file, delimiter, layout.required)
                else:
                    rows = read_json(text, file, may_be_empty=format == "jsonl")
                for row, claim in parser.parse(rows, is_table=is_table):
                    stage.add(row, claim)
        except OSError as error:
            if error.filename == str(location):
                raise UsageError(f"cannot read {file}: {error.strerror}; check the path") from error
            raise StoreError(f"cannot import {file}: {error.strerror or error}") from error
        added = Loader(memory, stage, printable(location.name)).run(progress)
    ignored = list(parser.ignored_columns)
    return ImportReport(
        parser.rows, added, stage.count - added, parser.skipped_empty, ignored, encoding, warnings
    )


def _starts_as_json(text: TextIO) -> bool:
    start = text.tell()
    first = text.read(4096).lstrip()[:1]
    text.seek(start)
    return first in ("[", "{")
