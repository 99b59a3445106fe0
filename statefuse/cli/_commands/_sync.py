"""`sync`: exchanging ops with another store."""

from typing import Annotated

from typer import Argument, Option

from statefuse import SyncReport
from statefuse.cli._conflict_views import PAGE, show_conflicts
from statefuse.cli._json import show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, Store
from statefuse.cli._terminal import progress_bar, say
from statefuse.cli._wording import counted


def sync(
    store: Store,
    peer: Annotated[str, Argument(metavar="PEER", help="The other store.")],
    pull: Annotated[bool, Option("--pull", help="Only receive; leave the peer as it is.")] = False,
    namespaces: Annotated[
        list[str] | None, Option("--namespace", metavar="NAME", help="Only this namespace. Repeatable.")
    ] = None,
    max_ops: Annotated[int | None, Option(metavar="N", help="Only pull one page, of about N ops.")] = None,
    max_bytes: Annotated[
        int | None, Option(metavar="N", help="Only pull one page, of about N bytes.")
    ] = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Exchange ops with another store until the two are level.

    It is safe to repeat or to interrupt.

    Example:
      statefuse sync a.db b.db
      statefuse sync a.db b.db --pull --namespace project
    """
    one_way = pull or max_ops is not None or max_bytes is not None
    with opened(store, app) as memory, progress_bar("Syncing") as progress:
        if one_way:
            report = memory.sync_from(
                peer, max_ops=max_ops, max_bytes=max_bytes, namespaces=namespaces, progress=progress
            )
        else:
            report = memory.sync(peer, namespaces=namespaces, progress=progress)
    if as_json:
        show_json(report)
    else:
        _show_report(report, peer, one_way)


def _show_report(report: SyncReport, peer: str, one_way: bool) -> None:
    sent = "" if one_way else f" and sent {report.sent:,}"
    say(f"Received {counted(report.applied, 'op')} from {peer}{sent}.")
    if report.quarantined:
        say(f"Quarantined {counted(report.quarantined, 'op')} that could not be admitted.")
    if report.has_more:
        say("The peer has more; run this again for the next page.")
    if new := report.new_conflicts:
        if len(new) > PAGE:
            say(f"{counted(len(new), 'new conflict')}; `statefuse conflicts` lists them.")
        else:
            say(f"{counted(len(new), 'new conflict')}:")
            say()
            show_conflicts(new)
