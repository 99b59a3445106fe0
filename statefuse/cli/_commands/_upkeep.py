"""`backup` and `compact`: looking after a store's file."""

from typing import Annotated

import msgspec
from typer import Argument, Option

from statefuse.cli._json import BackupReport, CompactionDetail, show_json
from statefuse.cli._locations import is_database, real_path
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, DryRun, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import complain, progress_bar, say
from statefuse.stores import beside
from statefuse.wording import counted, size_text


def backup(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="A new .db or .jsonl file.")],
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Copy a store to a new file, while writes go on.

    Each op is checked as it is copied, and no file is overwritten.

    The copy opens like any store, and is encrypted if the store is.

    Example:
      statefuse backup a.db backup.db
    """
    with progress_bar("Backing up") as progress, opened(store, app) as memory:
        ops = memory.backup(file, progress=progress)
    if as_json:
        show_json(BackupReport(file, ops))
    else:
        say(f"Copied {counted(ops, 'op')} to {file}.")


def compact(
    store: Store,
    before: Annotated[
        str | None, Option(metavar="TIME", help="Only claims that were dead here by then, in ISO 8601.")
    ] = None,
    evidence: Annotated[
        bool, Option("--evidence", help="Also erase, here and on peers, evidence that no claim left cites.")
    ] = False,
    dry_run: DryRun = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Drop the bodies of dead claims, to give space back.

    Answers stay as they were, and without --evidence so does the digest. History no longer shows replaced or
    retracted values.

    Example:
      statefuse compact a.db --dry-run
      statefuse compact a.db --before 2026-01-01
    """
    with progress_bar("Compacting") as progress, opened(store, app, replica_id, signing_key) as memory:
        size = _size_on_disk(store)
        report = memory.compact(before=before, evidence=evidence, dry_run=dry_run, progress=progress)
    detail = CompactionDetail(
        **msgspec.structs.asdict(report),
        size_before=size,
        size_after=size if dry_run else _size_on_disk(store),
    )
    if as_json:
        show_json(detail)
    else:
        _show_compaction(detail, store, dry_run)
    if not dry_run and not report.scrubbed:
        complain("warning: the space is not given back yet; that is done at the next open or sync")


def _size_on_disk(store: str) -> int | None:
    if is_database(store):
        return None
    files = (beside(real_path(store), suffix) for suffix in ("", "-wal"))
    return sum(file.stat().st_size for file in files if file.exists())


def _show_compaction(detail: CompactionDetail, store: str, dry_run: bool) -> None:
    counts = (detail.claims, "dead claim"), (detail.evidence, "evidence record")
    if what := " and ".join(counted(count, noun) for count, noun in counts if count):
        done = "Would drop" if dry_run else "Dropped"
        say(f"{done} {size_text(detail.bytes_dropped)} from {what}.")
    else:
        say("There is nothing to compact.")
    if detail.kept:
        say(f"Derivations and resolutions still need {counted(detail.kept, 'dead claim')}.")
    if detail.size_before is None or detail.size_after is None:
        return
    before, after = size_text(detail.size_before), size_text(detail.size_after)
    say(f"{store} is {before}." if dry_run else f"{store} was {before} and is now {after}.")
