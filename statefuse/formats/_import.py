"""Importing a file, a folder or records: read and check all of it, then write."""

from collections.abc import Callable, Iterable, Mapping
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.formats._arguments import FilePath, check_progress, clean_path, printable
from statefuse.formats._layout import Layout
from statefuse.formats._loading import Addition, body_of, run_steps
from statefuse.formats._parsing import ParsedClaim, Parser, Sink, Table
from statefuse.formats._reading import FileReader, clean_format, record_rows
from statefuse.formats._report import ImportReport
from statefuse.formats._snapshot import SnapshotImport
from statefuse.formats._staging import Stage
from statefuse.formats._tables import clean_delimiter
from statefuse.formats._text import check_encoding
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.values import Progress, optional_name, read_as
from statefuse.writes import vetted

_STAGE_IN_MEMORY = 32 << 20


def import_file(
    memory: Memory,
    path: FilePath,
    *,
    namespace: str | None = None,
    source: str | None = None,
    snapshot: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    table: str | None = None,
    columns: Mapping[str, str] | None = None,
    subject_column: str | None = None,
    source_column: str | None = None,
    skip_columns: Iterable[str] = (),
    day_first: bool | None = None,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Add the claims in a file or a folder, each citing its place there as evidence.

    It reads CSV, TSV, JSON, Excel and Markdown, and what Mem0, LangGraph, Letta and the MCP memory server
    save. A fault anywhere writes nothing. Importing the same content again adds only what an interrupted
    import left out.

    Args:
        path: The file or the folder.
        namespace: For the rows that do not name their own.
        source: For the rows that do not name their own. The same rows under another are a new import.
        snapshot: A name for the outside source, of which the file is then the present state. A changed record
            replaces its earlier claim, a missing one retracts it, and an unchanged one writes nothing.
        format: `csv`, `tsv`, `json`, `jsonl`, `xlsx`, `markdown`, `mem0`, `mcp`, `letta` or `langgraph`. By
            default from the ending and the content.
        encoding, delimiter: By default they are detected.
        table: The sheet of a workbook, or the key of the list inside a JSON object, that has the records.
        columns: The column that holds each field, such as `{"subject": "Customer"}`.
        subject_column: Read a wide table, in which each other column is a predicate.
        source_column: The column of a wide table that names each row's source.
        skip_columns: Columns to leave out.
        day_first: Whether `04/03/2026` is in March. By default the file's other dates must show it.
        dry_run: Write nothing, and report what would change.
        force: Retract what is missing, even if that is most of the snapshot.
        progress: Called while writing, with the claims done and the number of claims.

    Raises:
        FormatError: The file cannot be imported. It is a `RowError` if the fault has a line.
        MassRetractionError: The file lacks more than half of the snapshot, and `force` is not given.
        ValidationError: An argument is wrong, or neither a row nor `namespace` gives a namespace.
        UsageError: The file is missing or cannot be read.
    """
    session_of(memory)
    location = clean_path(path, "path", memory)
    check_encoding(encoding)
    layout = Layout(subject_column, source_column, skip_columns, columns)
    reader = FileReader(
        layout, clean_format(format), encoding, clean_delimiter(delimiter), optional_name(table, "table")
    )

    def read(parser: Parser) -> None:
        reader.read(location, parser, memory.store.location, may_be_empty=snapshot is not None)
        if parser.rows:
            layout.check_named(printable(location))

    report = _run(memory, read, namespace, source, snapshot, day_first, dry_run, force, progress)
    return msgspec.structs.replace(
        report,
        encoding=", ".join(reader.encodings) or "utf-8",
        format=", ".join(reader.formats) or None,
        warnings=reader.warnings + report.warnings,
    )


def import_records(
    memory: Memory,
    records: Iterable[Mapping[str, Any]],
    *,
    namespace: str | None = None,
    source: str | None = None,
    snapshot: str | None = None,
    columns: Mapping[str, str] | None = None,
    subject_column: str | None = None,
    source_column: str | None = None,
    skip_columns: Iterable[str] = (),
    day_first: bool | None = None,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Add claims from any iterable of dicts, such as a `SqlQuery`. The options are as for `import_file`.

    All records are read before any is written. If the iterable raises, so does this, and nothing changes.

    Args:
        records: Each has the fields of a row: `subject`, `predicate`, `value` and so on. It may also have a
            stable `id`, a `pointer` for its evidence, and `multi_valued` if it is one of a list.

    Raises:
        RowError: A record is bad. Its `line` is the record's number.
        MassRetractionError: The records lack more than half of the snapshot, and `force` is not given.
        ValidationError: An argument is wrong.
    """
    session_of(memory)
    if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
        raise ValidationError("records", f"must be an iterable of dicts, not {type(records).__name__}")
    layout = Layout(subject_column, source_column, skip_columns, columns, of_records=True)

    def read(parser: Parser) -> None:
        parser.parse(
            Table("the records", snapshot or source or "records", record_rows(records, "the records"), layout)
        )
        if parser.rows:
            layout.check_named("the input")

    return _run(memory, read, namespace, source, snapshot, day_first, dry_run, force, progress)


def _run(
    memory: Memory,
    read: Callable[[Parser], None],
    namespace: str | None,
    source: str | None,
    snapshot: str | None,
    day_first: bool | None,
    dry_run: bool,
    force: bool,
    progress: Progress | None,
) -> ImportReport:
    namespace, source = optional_name(namespace, "namespace"), optional_name(source, "source")
    snapshot = optional_name(snapshot, "snapshot")
    check_progress(progress)
    for field, flag in (
        ("dry_run", dry_run),
        ("force", force),
        ("day_first", day_first is not None and day_first),
    ):
        if not isinstance(flag, bool):
            raise ValidationError(field, "must be True or False")
    if snapshot:  # Its state is read from committed rows.
        session_of(memory).writer.refuse_in_batch("a snapshot")
    with SpooledTemporaryFile(_STAGE_IN_MEMORY) as scratch:
        log, stage = session_of(memory).view(pending=True).log, Stage(scratch)
        job = SnapshotImport(log, stage, namespace, snapshot) if snapshot else Addition(log, stage, source)
        read(parser := Parser(_vetting(memory, job.take), namespace, source or snapshot, day_first))
        warnings = job.plan(force=force, dry_run=dry_run)
        if not dry_run:
            run_steps(memory, parser.multi_valued, job.steps(), job.total, progress)
    return ImportReport(
        rows=parser.rows,
        skipped_empty=parser.skipped_empty,
        ignored_columns=list(parser.ignored_columns),
        skipped=dict(+parser.skipped),
        warnings=warnings,
        **job.outcome(),
    )


def _vetting(memory: Memory, take: Sink) -> Sink:
    """Try each claim against the guards and its schema, so that a refusal comes before any write."""
    draft = session_of(memory).writer.reading()

    def vet(claim: ParsedClaim, pointer: str) -> None:
        schemas = draft.schemas(claim.namespace).get(claim.predicate)
        if schemas and isinstance(claim.value, str):
            claim.value = read_as(schemas, claim.value)
        if schemas or draft.guards:
            vetted(draft, claim.namespace, body_of(claim))
        take(claim, pointer)

    return vet
