"""`bundle`: ops in a file, for where no connection reaches."""

from typing import Annotated, Literal

from typer import Argument, Option

from statefuse.cli._json import BundleReport, show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, Namespaces, Store
from statefuse.cli._secrets import BUNDLE_HINT, BUNDLE_PASSPHRASE, passphrase_in
from statefuse.cli._sync_views import show_consequences
from statefuse.cli._terminal import progress_bar, say
from statefuse.errors import EncryptionError, UsageError, ValidationError
from statefuse.memory import Memory
from statefuse.wording import counted


def bundle(
    action: Annotated[Literal["create", "apply"], Argument(metavar="ACTION", help="create or apply.")],
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="The bundle.")],
    namespaces: Namespaces = None,
    since: Annotated[
        str | None, Option(metavar="EARLIER", help="Leave out what this bundle of the same store covered.")
    ] = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Write a store's ops to one file, or take them from one.

    The file is encrypted if STATEFUSE_PASSPHRASE is set. One that was cut or altered changes nothing.

    Applying one twice adds nothing, and create overwrites only a bundle. An encrypted store gives a
    plain bundle unless that variable is set.

    Example:
      statefuse bundle create a.db monday.bundle --namespace project
      statefuse bundle create a.db tuesday.bundle --namespace project --since monday.bundle
      statefuse bundle apply b.db monday.bundle
    """
    if action == "apply" and (namespaces or since is not None):
        raise ValidationError(action, "takes the whole bundle; only create takes --namespace or --since")
    passphrase = passphrase_in(BUNDLE_PASSPHRASE)
    with opened(store, app) as memory:
        try:
            if action == "create":
                _create(memory, file, namespaces, since, passphrase, as_json)
            else:
                _apply(memory, file, passphrase, as_json)
        except EncryptionError as error:  # The store is open, so this is about a bundle.
            raise UsageError(f"{error} {BUNDLE_HINT}") from error


def _create(
    memory: Memory,
    file: str,
    namespaces: list[str] | None,
    since: str | None,
    passphrase: str | None,
    as_json: bool,
) -> None:
    with progress_bar("Bundling") as progress:
        ops = memory.create_bundle(
            file, namespaces=namespaces, since=since, passphrase=passphrase, progress=progress
        )
    if as_json:
        show_json(BundleReport(file, ops, passphrase is not None))
    else:
        say(f"Wrote {counted(ops, 'op')} to {file}, {'encrypted' if passphrase else 'not encrypted'}.")


def _apply(memory: Memory, file: str, passphrase: str | None, as_json: bool) -> None:
    with progress_bar("Applying") as progress:
        report = memory.apply_bundle(file, passphrase=passphrase, progress=progress)
    if as_json:
        show_json(report)
    else:
        known = f", and had {report.duplicates:,} already" if report.duplicates else ""
        say(f"Received {counted(report.applied, 'op')} from {file}{known}.")
        show_consequences(report)
