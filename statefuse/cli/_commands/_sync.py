"""`sync` and `clone`: exchanging ops with other stores and with servers."""

import re
import shlex
from typing import Annotated

from typer import Argument, Exit, Option

from statefuse.cli._commands._suspects import show_suspects
from statefuse.cli._json import show_json, with_fields
from statefuse.cli._locations import exists, is_database, is_store_of, named
from statefuse.cli._opening import opened, opened_or_created
from statefuse.cli._options import App, AsJson, Namespaces, Store
from statefuse.cli._paging import PAGE
from statefuse.cli._secrets import BUNDLE_PASSPHRASE, passphrase_in, store_secret
from statefuse.cli._sync_views import show_consequences
from statefuse.cli._terminal import complain, progress_bar, say
from statefuse.cli._watching import watch
from statefuse.errors import StateFuseError, SyncError, ValidationError
from statefuse.runs import forked_since
from statefuse.suspects import LIKELY, suspects
from statefuse.sync import Folder, Remote, folder_of, is_url
from statefuse.trust import secret_of
from statefuse.wording import counted, first_few
from statefuse.writes import FolderLink, clean_namespaces, link_to, remember_replica_id

Token = Annotated[
    str | None, Option("--token", metavar="TOKEN", help="For a server. By default STATEFUSE_TOKEN.")
]
Timeout = Annotated[float, Option(metavar="SECONDS", help="How long to wait for a server's next bytes.")]
Retries = Annotated[int, Option(metavar="N", help="How often to ask again if a server is away or busy.")]
CaFile = Annotated[str | None, Option(metavar="FILE", help="Certificates to trust for https.")]

# A URL's query has `=` too, but only after a colon.
_NAMED_PEER = re.compile(r"([^=:/\\]+)=(.+)")


def sync(
    store: Store,
    peers: Annotated[
        list[str],
        Argument(metavar="PEER", help="A store, a server's URL or a folder/. Several with --watch."),
    ],
    pull: Annotated[bool, Option("--pull", help="Only receive; leave the peer as it is.")] = False,
    namespaces: Namespaces = None,
    max_ops: Annotated[int | None, Option(metavar="N", help="Only pull one page, of about N ops.")] = None,
    max_bytes: Annotated[
        int | None, Option(metavar="N", help="Only pull one page, of about N bytes.")
    ] = None,
    watching: Annotated[
        bool, Option("--watch", help="Stay level until stopped. A peer may be NAME=PEER.")
    ] = False,
    with_suspects: Annotated[
        bool,
        Option("--suspects", help="Also report the likely suspects that came."),
    ] = False,
    token: Token = None,
    timeout: Timeout = Remote.timeout,
    retries: Retries = Remote.retries,
    ca_file: CaFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Exchange ops with another store, a server or a folder until the two are level.

    It is safe to repeat or to interrupt. A folder's passphrase comes from STATEFUSE_PASSPHRASE.

    With --watch it prints each key that changes, each new conflict, and when a peer fails or recovers.
    All servers get the same token, and it never gives up on one. On Ctrl-C or SIGTERM it syncs once
    more and exits with 0.

    Example:
      statefuse sync a.db b.db
      statefuse sync a.db shared/
      statefuse sync a.db https://hub.example:8750 --pull --namespace project
      statefuse sync a.db hub=https://hub.example:8750 b.db --watch
    """
    paged = max_ops is not None or max_bytes is not None
    if watching and paged:
        raise ValidationError("watching", "syncs everything, so leave out --max-ops and --max-bytes")
    if watching and with_suspects:
        raise ValidationError("watching", "reports no suspects; run `statefuse suspects` beside it")
    if not watching and len(peers) > 1:
        raise ValidationError("peer", "give just one, or add --watch")
    locations = by_name(peers) if watching else {named(peers[0]): peers[0]}
    reached = {name: peer_at(each, token, timeout, retries, ca_file) for name, each in locations.items()}
    with opened(store, app) as memory:
        for location in locations.values():
            if is_store_of(memory, location):
                raise ValidationError("peer", f"{named(location)} is the store itself; name another")
        if watching:
            watch(memory, reached, namespaces, not pull, as_json)
            return
        ((name, peer),), before = reached.items(), memory.store.head().position
        with progress_bar("Syncing") as progress:
            if pull or paged:
                report = memory.sync_from(
                    peer, max_ops=max_ops, max_bytes=max_bytes, namespaces=namespaces, progress=progress
                )
            else:
                report = memory.sync(peer, namespaces=namespaces, progress=progress)
        forked = [] if as_json else forked_since(memory, before)
        likely = [e for e in suspects(memory, since=before) if e.score >= LIKELY] if with_suspects else []
    if as_json:
        show_json(with_fields(report, new_suspects=likely) if with_suspects else report)
    else:
        sent = "" if pull or paged else f" and sent {report.sent:,}"
        say(f"Received {counted(report.applied, 'op')} from {name}{sent}.")
        show_consequences(report)
        if likely[PAGE:]:
            say(f"{counted(len(likely), 'new suspect')}; `statefuse suspects` lists them.")
        elif likely:
            say(f"{counted(len(likely), 'new suspect')}:")
            say()
            show_suspects(likely)
        if forked:
            streams = counted(len(forked), "run stream")
            say(f"{streams} forked: {first_few(forked)}; see `statefuse runs --forked`.")


def clone(
    source: Annotated[str, Argument(metavar="SOURCE", help="A store, a server's URL or a folder/.")],
    store: Annotated[str, Argument(metavar="STORE", help="The store to create.")],
    namespaces: Namespaces = None,
    replica_id: Annotated[
        str | None, Option("--replica", metavar="NAME", help="The name that the new store writes under.")
    ] = None,
    token: Token = None,
    timeout: Timeout = Remote.timeout,
    retries: Retries = Remote.retries,
    ca_file: CaFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Create a store that holds all that another store or a server does.

    The two may come in either order if just one is a server, or just one exists.

    It refuses a store that exists. If it is cut off, it keeps what has arrived and prints the command
    that resumes it.

    Example:
      statefuse clone https://hub.example:8750 a.db --replica laptop
      statefuse clone a.db b.jsonl --namespace project
    """
    source, store = _in_order(source, store)
    peer, namespaces = peer_at(source, token, timeout, retries, ca_file), clean_namespaces(namespaces)
    with link_to(peer, None, secret_of(**store_secret())) as link:
        if isinstance(link, FolderLink):  # A peer that refuses does so before there is a store.
            link.files.listing(create=False)
    started = False
    try:
        with opened_or_created(store, app, replica_id) as memory, progress_bar("Cloning") as progress:
            started = True
            if replica_id is not None:
                remember_replica_id(memory.store, replica_id)
            report = memory.sync_from(peer, namespaces=namespaces, progress=progress)
    except (StateFuseError, KeyboardInterrupt) as error:
        if not (started and (is_database(store) or exists(store))):
            raise
        options = [word for each in namespaces or () for word in ("--namespace", each)]
        options += ["--ca-file", ca_file] if ca_file else []
        command = shlex.join(["statefuse", "sync", named(store), named(source), "--pull", *options])
        advice = f"What arrived is kept; resume with: {command}"
        if isinstance(error, StateFuseError):
            raise SyncError(f"{error}. {advice}") from error
        complain(f"interrupted. {advice}")
        raise Exit(130) from None
    if as_json:
        show_json(report)
    else:
        say(f"Cloned {counted(report.applied, 'op')} from {named(source)} into {named(store)}.")
        show_consequences(report)


def peer_at(
    location: str, token: str | None, timeout: float, retries: int, ca_file: str | None
) -> str | Remote | Folder:
    if folder_of(location):
        return Folder(location, passphrase=passphrase_in(BUNDLE_PASSPHRASE))
    return Remote(location, token, timeout, retries, ca_file) if is_url(location) else location


def by_name(peers: list[str]) -> dict[str, str]:
    """Read each `NAME=PEER`. A bare peer is its own name."""
    locations: dict[str, str] = {}
    for peer in peers:
        match = _NAMED_PEER.fullmatch(peer)
        name, location = match.groups() if match else (named(peer).rstrip("/"), peer)
        if name in locations:
            raise ValidationError("peer", f"{name} is given twice; give each its own name")
        locations[name] = location
    return locations


def _in_order(first: str, second: str) -> tuple[str, str]:
    """Return the source and the store to create, whichever way round they were given."""
    if is_url(first) and is_url(second):
        raise ValidationError("store", "must be a file or a postgresql:// URL, not a second server")
    if is_url(second) or (not (is_url(first) or folder_of(first) or exists(first)) and exists(second)):
        first, second = second, first
    if exists(second):
        raise ValidationError("store", f"{named(second)} exists; name a new one, or use `statefuse sync`")
    return first, second
