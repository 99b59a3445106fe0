"""Showing what a sync brought, and how far each peer is."""

from collections.abc import Sequence

from statefuse.cli._conflict_views import show_conflicts
from statefuse.cli._paging import PAGE
from statefuse.cli._terminal import say, show_table
from statefuse.reads import PeerStatus
from statefuse.wording import counted, recorded
from statefuse.writes import SyncReport


def show_consequences(report: SyncReport) -> None:
    """Print what needs attention after ops have moved."""
    if report.namespaces is not None:
        say(f"Only these namespaces were synced: {', '.join(report.namespaces)}")
    if report.quarantined:
        held = counted(report.quarantined, "op")
        say(f"Quarantined {held} that could not be admitted; `statefuse quarantine` says why.")
    if report.sent_quarantined:
        held = counted(report.sent_quarantined, "op")
        say(f"The peer quarantined {held}; `statefuse quarantine` on its store says why.")
    if report.has_more:
        say("The peer has more; run this again for the next page.")
    if new := report.new_conflicts:
        if len(new) > PAGE:
            say(f"{counted(len(new), 'new conflict')}; `statefuse conflicts` lists them.")
        else:
            say(f"{counted(len(new), 'new conflict')}:")
            say()
            show_conflicts(new)


def show_peers(peers: Sequence[PeerStatus]) -> None:
    """Print a row for each peer."""
    rows = [
        (
            peer.name,
            recorded(peer.last_synced) if peer.last_synced else "never",
            f"{peer.behind:,}" if peer.last_synced else "-",
            "-" if peer.unsent is None else f"{peer.unsent:,}",
            peer.last_error or "",
        )
        for peer in peers
    ]
    show_table(["Peer", "Synced (UTC)", "Behind", "Unsent", "Last error"], rows, whole=0)
    for peer in peers:
        if peer.namespaces is not None:
            say(f"{peer.name} is synced only in: {', '.join(peer.namespaces)}")
