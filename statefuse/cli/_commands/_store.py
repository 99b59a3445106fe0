"""`init` and `status`: a store as a whole."""

from collections.abc import Mapping
from typing import Annotated

from typer import Option

from statefuse.cli._json import InitReport, show_json
from statefuse.cli._locations import exists, named
from statefuse.cli._opening import opened_as_of, opened_or_created
from statefuse.cli._options import App, AsJson, AsOf, Store
from statefuse.cli._sync_views import show_peers
from statefuse.cli._terminal import say, show_fields
from statefuse.ops.kinds import rule_text
from statefuse.writes import remember_replica_id


def init(
    store: Store,
    replica_id: Annotated[
        str | None, Option("--replica", metavar="NAME", help="The name that the store writes under.")
    ] = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Create an empty store.

    A store that is already there keeps all that it holds, and --replica renames it.

    Example:
      statefuse init a.db --replica agent-a
    """
    created = not exists(store)
    with opened_or_created(store, app, replica_id) as memory:
        if replica_id is not None:
            remember_replica_id(memory.store, replica_id)
        report = InitReport(memory.store.location, memory.replica_id, created)
    if as_json:
        show_json(report)
    else:
        outcome = f"Created {named(store)}" if created else f"{named(store)} is already a store"
        say(f"{outcome}." + (f" It writes as {report.replica_id}." if replica_id else ""))


def status(store: Store, as_of: AsOf = None, app: App = None, as_json: AsJson = False) -> None:
    """Count the ops, claims and conflicts, and show the digest and the peers.

    Stores that hold the same ops have the same digest.

    For each server and each watched peer it shows the last good sync, the ops that the peer had then
    and that were not pulled (Behind), those added here since the last push (Unsent), and the last
    error.

    Example:
      statefuse status a.db
    """
    with opened_as_of(store, app, as_of) as memory:
        figures, replica_id = memory.status(), memory.replica_id
    if as_json:
        show_json(figures)
        return
    show_fields(
        [
            ("Replica", replica_id),
            ("Ops", f"{figures.ops:,}{_breakdown(figures.ops_by_kind)}"),
            ("Claims", f"{figures.claims:,} active"),
            ("Conflicts", f"{figures.conflicts:,} to review{_breakdown(figures.conflicts_by_status)}"),
            ("Unknown ops", f"{figures.unknown_ops:,}, from a later version" if figures.unknown_ops else ""),
            ("Quarantined", f"{figures.quarantined:,}" if figures.quarantined else ""),
            *(("Disputed rule", f"{rule_text(r)} ({r.replica_id})") for r in figures.disputed_rules),
            ("Digest", figures.digest),
        ]
    )
    if figures.disputed_rules:
        say("Predicates whose rules are disputed compare strictly until you `statefuse declare` them again.")
    if figures.peers:
        say()
        show_peers(figures.peers)


def _breakdown(counts: Mapping[str, int]) -> str:
    parts = [f"{name} {count:,}" for name, count in sorted(counts.items()) if count]
    return f" ({', '.join(parts)})" if parts else ""
