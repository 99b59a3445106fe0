"""`quarantine`: the ops that arrived and were not admitted."""

from typing import Annotated, Literal

from typer import Argument, Option

from statefuse.cli._json import QuarantineReport, show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, Store
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.reads import QuarantinedOp
from statefuse.wording import counted, short


def quarantine(
    store: Store,
    action: Annotated[
        Literal["list", "retry", "drop"], Argument(metavar="ACTION", help="list, retry or drop.")
    ] = "list",
    ids: Annotated[list[str] | None, Argument(metavar="IDS", help="The ops to drop.")] = None,
    everything: Annotated[bool, Option("--all", help="Drop every op in the quarantine.")] = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List, retry or drop the ops that were not admitted.

    A retry tries them all again, as after an upgrade. An op is dropped with the rest of its batch.

    Example:
      statefuse quarantine a.db
      statefuse quarantine a.db retry
      statefuse quarantine a.db drop 3f9c2a71d0be
      statefuse quarantine a.db drop --all
    """
    if action != "drop" and (ids or everything):
        raise ValidationError(action, "covers the whole quarantine; only drop takes ids or --all")
    if action == "drop" and bool(ids) == everything:
        raise ValidationError(action, "give either the ids of ops or --all")
    with opened(store, app) as memory, progress_bar("Going through the quarantine"):
        admitted = memory.retry_quarantine() if action == "retry" else 0
        dropped = memory.drop_quarantine(None if everything else ids) if action == "drop" else 0
        held = memory.quarantine()
    if as_json:
        show_json(held if action == "list" else QuarantineReport(admitted, dropped, len(held)))
    elif action == "list":
        _show_held(held)
    else:
        done = "Admitted" if action == "retry" else "Dropped"
        say(f"{done} {counted(admitted + dropped, 'op')}, leaving {len(held):,} in the quarantine.")


def _show_held(held: list[QuarantinedOp]) -> None:
    if not held:
        say("The quarantine is empty.")
        return
    rows = [(short(op.op_id), op.hold.value, op.peer, op.reason) for op in held]
    show_table(["Op", "Hold", "Peer", "Reason"], rows, whole=2)
