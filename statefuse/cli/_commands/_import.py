"""`import`: claims from files and outside sources, once or kept in step."""

import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

from typer import Argument, Option

from statefuse import formats
from statefuse.cli._application import load_application
from statefuse.cli._json import show_json
from statefuse.cli._loading import load_named, their_code
from statefuse.cli._locations import exists, is_database
from statefuse.cli._opening import opened_or_created
from statefuse.cli._options import App, AsJson, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import complain, progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.wording import brief, counted, spelled

Format = Annotated[
    Literal[
        "csv",
        "tsv",
        "json",
        "jsonl",
        "xlsx",
        "markdown",
        "mem0",
        "mcp",
        "letta",
        "langgraph",
        "git",
        "python",
    ]
    | None,
    Option(
        metavar="NAME",
        help="If its shape is no guide: csv, tsv, json, jsonl, xlsx, markdown, mem0, mcp, letta or "
        "langgraph. With git, FILE is a repository; with python, it is MODULE:NAME of some records.",
    ),
]
_CHANGES_SHOWN = 20


def import_(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="A file, a folder, or the URL of a database.")],
    namespace: Annotated[str | None, Option(metavar="NAME", help="For rows that do not name one.")] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Who the file is from, for rows that do not say.")
    ] = None,
    snapshot: Annotated[
        str | None, Option(metavar="NAME", help="Take it as the present state of the source of this name.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    force: Annotated[bool, Option("--force", help="Even if that retracts most of the snapshot.")] = False,
    watch: Annotated[bool, Option("--watch", help="Keep the snapshot in step until Ctrl-C.")] = False,
    interval: Annotated[float, Option(metavar="SECONDS", help="How often --watch looks.")] = 2.0,
    format: Format = None,
    query: Annotated[str | None, Option(metavar="SQL", help="Read this from the database at FILE.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="The sheet, or the list inside JSON.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="By default it is detected.")] = None,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="By default it is detected.")] = None,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="FIELD=COLUMN", help="Where a field is. Repeatable.")
    ] = None,
    subject_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Read a wide table: each other column is a predicate.")
    ] = None,
    source_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of a wide table that names the source.")
    ] = None,
    skip_columns: Annotated[
        list[str] | None, Option("--skip-column", metavar="COLUMN", help="Leave it out. Repeatable.")
    ] = None,
    day_first: Annotated[bool, Option("--day-first", help="04/03/2026 is in March.")] = False,
    month_first: Annotated[bool, Option("--month-first", help="04/03/2026 is in April.")] = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Add the claims in a file, a folder or a database.

    It reads CSV, JSON, Excel and Markdown, and what Mem0, LangGraph, Letta and the MCP memory server
    save. A bad row stops the import before anything is written, and importing a file again adds
    nothing. With --snapshot, a changed row replaces its claim and a missing one retracts it. The
    store is created if it is not there.

    Example:
      statefuse import a.db claims.csv --namespace flights
      statefuse import a.db wide.csv --namespace flights --subject-column flight
      statefuse import a.db claims.csv --namespace crm --snapshot crm --dry-run
    """
    if day_first and month_first:
        raise ValidationError("day_first", "cannot go with --month-first")
    if (watch or force) and snapshot is None:
        raise ValidationError("snapshot", f"must be named for --{'watch' if watch else 'force'}")
    options: dict[str, Any] = {
        "namespace": namespace,
        "source": source,
        "snapshot": snapshot,
        "columns": _mapping(columns or []),
        "subject_column": subject_column,
        "source_column": source_column,
        "skip_columns": skip_columns or (),
        "day_first": day_first if day_first or month_first else None,
        "dry_run": dry_run,
        "force": force,
    }
    of_files = {"table": table, "encoding": encoding, "delimiter": delimiter}
    origin = _origin(file, format, query)
    if isinstance(origin, str):
        options |= of_files | {"format": format}
    elif given := [name for name, value in of_files.items() if value is not None]:
        raise ValidationError(given[0], "is only for files")
    # A dry run must not leave a new store behind.
    is_new = dry_run and not exists(store.partition("#")[0])
    with (
        Memory(**load_application(app))
        if is_new
        else opened_or_created(store, app, replica_id, signing_key) as memory
    ):
        if watch:
            _keep_in_step(formats.watch(memory, origin, interval=interval, **options), as_json)
            return
        run: Any = formats.import_file if isinstance(origin, str) else formats.import_records
        with progress_bar("Importing") as progress:
            report = run(memory, origin, progress=progress, **options)
    if as_json:
        show_json(report)
    else:
        _show(report, is_snapshot=snapshot is not None, dry_run=dry_run)


def _mapping(pairs: list[str]) -> dict[str, str]:
    mapping = {field: column for field, _, column in (pair.partition("=") for pair in pairs) if column}
    if len(mapping) < len(pairs):
        raise ValidationError("columns", "must be like subject=Customer, and name each field once")
    return mapping


def _origin(file: str, format: str | None, query: str | None) -> str | Iterable[Mapping[str, Any]]:
    if query is not None:
        if format is not None:
            raise ValidationError("format", "cannot go with --query")
        return formats.SqlQuery(file, query)
    if format == "git":
        return formats.GitLog(file)
    if format == "python":
        return _Theirs(file)
    if is_database(file) and format in (None, "langgraph"):
        return formats.LangGraphItems(file)
    if "://" in file:
        raise ValidationError("query", "must be given for a database that is not LangGraph's")
    return file


class _Theirs:
    """Records in the user's own module, or a function there that returns them."""

    def __init__(self, spec: str) -> None:
        self._spec, self._found = spec, load_named(spec, "file", "myapp.crm:records")

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        with their_code(self._spec, "file"):
            yield from self._found() if callable(self._found) else self._found


def _keep_in_step(reports: Iterable[formats.ImportReport], as_json: bool) -> None:
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):  # The next import completes one that is cut short.
            for report in reports:
                if as_json:
                    show_json(report, one_line=True)
                else:
                    _show(report, is_snapshot=True, dry_run=False)
                sys.stdout.flush()
    finally:
        signal.signal(signal.SIGTERM, usual)


def _show(report: formats.ImportReport, *, is_snapshot: bool, dry_run: bool) -> None:
    rows = counted(report.rows, "row") + (f" ({report.format})" if report.format else "")
    say(f"{'Would import' if dry_run else 'Imported'} {counted(report.claims, 'claim')} from {rows}.")
    if is_snapshot:
        counts = report.claims - report.replaced, report.replaced, report.retracted, report.already_imported
        say("{:,} added, {:,} replaced, {:,} retracted, {:,} unchanged.".format(*counts))
    elif report.already_imported:
        say(f"Skipped {counted(report.already_imported, 'claim')} imported before.")
        say("If this file has the same rows but comes from elsewhere, add --source NAME.")
    if report.held_back:
        say(f"Held back {counted(report.held_back, 'record')} retracted, overwritten or erased here.")
    if report.skipped_empty:
        say(f"Skipped {counted(report.skipped_empty, 'empty value')}.")
    if report.skipped:
        say(f"Left out: {', '.join(f'{what} ({count:,})' for what, count in report.skipped.items())}.")
    if ignored := report.ignored_columns:
        say(f"Ignored {counted(len(ignored), 'column')}: {', '.join(ignored)}.")
    if report.encoding != "utf-8":
        say(f"Read the text as {report.encoding}.")
    if shown := report.changes[:_CHANGES_SHOWN]:
        show_table(["Change", "Key", "From", "To"], [_cells(each) for each in shown])
        if more := report.claims + report.retracted - len(shown):
            say(f"And {more:,} more; --json lists up to 1,000.")
    for warning in report.warnings:
        complain(f"warning: {warning}")


def _cells(change: formats.RecordChange) -> list[str]:
    values = ("" if each is None else brief(spelled(each)) for each in (change.previous, change.value))
    return [change.action, str(change.key), *values]
