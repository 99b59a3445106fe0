"""`verify`, `repair` and `doctor`: finding damage, and mending it."""

import re
from typing import Annotated

from typer import Argument, Exit, Option

import statefuse
from statefuse.cli._json import show_json
from statefuse.cli._locations import named
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, Store
from statefuse.cli._secrets import STORE_HINT, store_secret
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import DataError
from statefuse.upkeep import Finding, VerificationReport
from statefuse.wording import counted


def verify(store: Store, app: App = None, as_json: AsJson = False) -> None:
    """Check every op, the running hash and the indexes.

    It exits with 1 if it finds a problem. Writes may go on meanwhile.

    Example:
      statefuse verify a.db
    """
    try:
        with progress_bar("Verifying") as progress, opened(store, app) as memory:
            report = memory.verify(progress=progress)
    except DataError as error:  # It is too damaged to open.
        report = VerificationReport(ok=False, ops=0, problems=[str(error)])
    if as_json:
        show_json(report)
    elif report.ok:
        say(f"Checked {counted(report.ops, 'op')} and found no problems.")
        for warning in report.warnings:
            say(f"Warning: {warning}.")
    else:
        say(f"{named(store)} did not verify:")
        for problem in report.problems:
            say(f"  {problem}")
        say("To mend damage from a peer or a backup: statefuse repair STORE --from PEER")
    if not report.ok:
        raise Exit(1)


def repair(
    store: Store,
    peers: Annotated[
        list[str] | None,
        Option("--from", metavar="PEER", help="A peer or a backup to refetch ops from. Repeatable."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Go on even if ops are lost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild a damaged store, refetching ops from peers.

    Nothing else may have the store open. If an op cannot be had, nothing changes without --force.

    With it, the damaged file is kept beside the store, and a claim that a lost op had retracted is
    active again.

    Example:
      statefuse repair a.db --from b.db --from backup.db
    """
    with progress_bar("Repairing") as progress:
        report = statefuse.repair(store, peers or (), force=force, progress=progress, **store_secret())
    if as_json:
        show_json(report)
        return
    say(f"Rebuilt {store} with {counted(report.ops, 'op')}, {report.refetched:,} of them refetched.")
    if report.lost:
        say("Not shown to be recovered, so claims that were retracted or erased there may be back:")
        for place in report.lost:
            say(f"  {place}")
        say(f"The damaged file is kept as {report.damaged_copy}.")


def doctor(
    store: Annotated[str | None, Argument(metavar="STORE", help="Look at this store too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report on the installation, and on a store.

    It exits with 1 on an error, but not on a warning. To check each op, use verify.

    Example:
      statefuse doctor
      statefuse doctor a.db
    """
    with progress_bar("Examining"):
        findings = list(map(_with_hint, statefuse.doctor(store, **store_secret())))
    if as_json:
        show_json(findings)
    else:
        show_table(["Check", "Level", "Detail"], [(f.check, f.level, f.detail) for f in findings], whole=2)
    if any(finding.level == "error" for finding in findings):
        raise Exit(1)


def _with_hint(finding: Finding) -> Finding:
    if finding.level == "error" and re.search(r"\bencrypted\b|(key|passphrase) is wrong", finding.detail):
        return Finding(finding.check, finding.level, f"{finding.detail} {STORE_HINT}")
    return finding
