"""`export`: claims into a data file."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal, TextIO

from typer import Argument, Option

from statefuse.cli._json import ExportReport, show_json
from statefuse.cli._locations import real_path
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    CallerName,
    IncludeCredentials,
    PolicyFile,
    Store,
)
from statefuse.cli._terminal import complain, progress_bar, say
from statefuse.errors import ValidationError
from statefuse.formats import export_claims
from statefuse.stores import files_of
from statefuse.wording import counted, escaped, escaped_json

Format = Annotated[
    Literal["csv", "tsv", "json", "jsonl"] | None,
    Option(help="The format, if the file's ending is no guide."),
]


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

    With no file it writes UTF-8 to standard output: CSV, or JSON with --json.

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
