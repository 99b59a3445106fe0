"""`import` and `export`: claims in data files."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal, TextIO

from typer import Argument, Option

from statefuse import ValidationError
from statefuse.cli._json import ExportReport, show_json
from statefuse.cli._locations import real_path
from statefuse.cli._opening import opened, opened_or_created
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    CallerName,
    IncludeCredentials,
    PolicyFile,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._terminal import complain, progress_bar, say
from statefuse.formats import ImportReport, export_claims, import_file
from statefuse.stores._files import files_of
from statefuse.wording._invisible import escaped, escaped_json
from statefuse.wording._phrases import counted

Format = Annotated[
    Literal["csv", "tsv", "json", "jsonl"] | None,
    Option(help="The format, if the file's ending is no guide."),
]


def import_(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="A CSV, TSV, JSON or JSON Lines file.")],
    namespace: Annotated[str | None, Option(metavar="NAME", help="For rows that do not name one.")] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Who the file is from, for rows that do not say.")
    ] = None,
    format: Format = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="By default it is detected.")] = None,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="By default it is detected.")] = None,
    subject_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Read a wide table: each other column is a predicate.")
    ] = None,
    source_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of a wide table that names the source.")
    ] = None,
    skip_columns: Annotated[
        list[str] | None, Option("--skip-column", metavar="COLUMN", help="Leave it out. Repeatable.")
    ] = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Add the claims in a data file.

    Rows have a subject, a predicate and a value. A bad row stops the import before anything is
    written, and importing a file again adds nothing. The store is created if it is not there.

    Example:
      statefuse import a.db claims.csv --namespace flights
      statefuse import a.db wide.csv --namespace flights --subject-column flight
    """
    with (
        opened_or_created(store, app, replica_id, signing_key) as memory,
        progress_bar("Importing") as progress,
    ):
        report = import_file(
            memory,
            file,
            namespace=namespace,
            source=source,
            format=format,
            encoding=encoding,
            delimiter=delimiter,
            subject_column=subject_column,
            source_column=source_column,
            skip_columns=skip_columns or (),
            progress=progress,
        )
    if as_json:
        show_json(report)
    else:
        _show_import(report)


def export(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="Where to write; - is standard output.")] = "-",
    format: Format = None,
    namespace: Annotated[str | None, Option(metavar="NAME", help="Only this namespace.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite the file if it exists.")] = False,
    as_of: AsOf = None,
    policy: PolicyFile = None,
    caller: CallerName = None,
    include_credentials: IncludeCredentials = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Write the active claims to a data file.

    Rival claims are all written, and resolutions are not. To copy a whole store, use sync.

    Example:
      statefuse export a.db claims.csv
      statefuse export a.db --format jsonl --namespace project
    """
    with opened(store, app) as memory:
        write = partial(
            export_claims,
            memory,
            namespace=namespace,
            as_of=as_of,
            policy=policy,
            caller=caller,
            include_credentials=include_credentials,
        )
        if file == "-":
            format = format or ("json" if as_json else "csv")
            with _standard_output(is_json=format.startswith("json")) as stream:
                count = write(stream, format=format)
        else:
            _refuse_own_files(store, file)
            if real_path(file).is_file() and not force:
                raise ValidationError("file", f"{file} exists; name a new file, or add --force")
            with progress_bar("Exporting") as progress:
                count = write(file, format=format, progress=progress)
    if namespace is not None and not count:
        complain(f"warning: the namespace {namespace} has no active claims; check its name")
    if file == "-":
        return
    if as_json:
        show_json(ExportReport(file, count))
    else:
        say(f"Exported {counted(count, 'claim')} to {file}.")


def _show_import(report: ImportReport) -> None:
    say(f"Imported {counted(report.claims, 'claim')} from {counted(report.rows, 'row')}.")
    if report.already_imported:
        say(f"Skipped {counted(report.already_imported, 'claim')} imported before.")
        say("If this file has the same rows but comes from elsewhere, add --source NAME.")
    if report.skipped_empty:
        say(f"Skipped {counted(report.skipped_empty, 'empty value')}.")
    if ignored := report.ignored_columns:
        say(f"Ignored {counted(len(ignored), 'column')}: {', '.join(ignored)}.")
    if report.encoding != "utf-8":
        say(f"Read the text as {report.encoding}.")
    for warning in report.warnings:
        complain(f"warning: {warning}")


def _refuse_own_files(store: str, file: str) -> None:
    if real_path(file) in files_of(real_path(store)):
        raise ValidationError("file", f"{file} belongs to the store itself; export to another file")


@contextmanager
def _standard_output(*, is_json: bool) -> Iterator[TextIO]:
    """Yield a stream that gives a pipe exact UTF-8, and a terminal nothing that it would act on."""
    if sys.stdout.isatty():
        yield (shown := io.StringIO())
        text = shown.getvalue().replace("\r\n", "\n")
        sys.stdout.write(escaped_json(text) if is_json else escaped(text, keep="\n\t"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    yield sys.stdout
