"""The line to a peer of any kind: another store, or a server."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from statefuse.errors import EncryptionError, ValidationError
from statefuse.stores import OpStore, Watch, open_store
from statefuse.sync import (
    Channel,
    Folder,
    FolderFiles,
    Granted,
    HttpTransport,
    Remote,
    RemoteSink,
    Sink,
    StoreSink,
    folder_of,
    is_url,
    names_in,
    respond,
)
from statefuse.trust import Secret
from statefuse.values import clean_name


def channel_to(store: OpStore) -> Channel:
    """Return a line to a store that is at hand."""
    return Channel(partial(respond, store), store.location)


class PeerLink:
    """A peer that is a store, and so allows everything. `channel` pulls from it."""

    namespaces: list[str] | None = None
    identity: str | None = None  # The only replica id that may be pushed.
    may_pull = may_push = True

    def __init__(self, store: OpStore) -> None:
        self._store = store
        self.channel = channel_to(store)

    def sink(self, now: Callable[[], int], namespaces: list[str] | None) -> Sink:
        """Return the sink for one push."""
        return StoreSink(self._store, now, namespaces)

    def watching(self, wake: Callable[[], object]) -> AbstractContextManager[object]:
        """Call `wake` during the block when the peer may have changed, if that is cheap to know."""
        return closing(Watch(self._store, wake, lambda _: wake()))


class ServerLink(PeerLink):
    """A peer that is a server, which says what the token allows."""

    def __init__(self, transport: HttpTransport) -> None:
        self.channel = Channel(transport, transport.location)
        self.token_id = transport.token_id

    def allow(self, granted: Granted) -> None:
        """Take the server's word for what the token may do."""
        self.namespaces = names_in(granted.namespaces)
        self.may_pull, self.may_push = granted.pull, granted.push
        self.identity = granted.identity

    def sink(self, now: Callable[[], int], namespaces: list[str] | None) -> Sink:
        return RemoteSink(self.channel, namespaces)

    def watching(self, wake: Callable[[], object]) -> AbstractContextManager[object]:
        return nullcontext()


class FolderLink:
    """A peer that is a folder. It answers no requests, so it has no channel."""

    def __init__(self, folder: Folder) -> None:
        self.files = FolderFiles(folder)
        self.waiting: set[str] = set()  # The files that were last reported as not whole.

    def watching(self, wake: Callable[[], object]) -> AbstractContextManager[object]:
        """As `PeerLink.watching`."""
        return self.files.watching(wake)


def remote_of(peer: object, token: str | None) -> Remote | None:
    """Return the server that a peer is, or None if it is a store."""
    if isinstance(peer, Remote):
        return peer if token is None else replace(peer, token=token)
    return Remote(str(peer), token) if is_url(peer) else None


@contextmanager
def link_to(peer: object, token: str | None, secret: Secret | None) -> Iterator[PeerLink | FolderLink]:
    """Yield the line to a peer, and close what was opened for it."""
    if remote := remote_of(peer, token):
        yield ServerLink(HttpTransport(remote))
    elif folder := folder_of(peer):
        yield FolderLink(folder)
    else:
        with peer_store(peer, secret) as store:
            yield PeerLink(store)


@contextmanager
def peer_store(peer: object, secret: Secret | None) -> Iterator[OpStore]:
    """Yield the store of a peer. One at a path is opened, with our own `secret` if it needs one."""
    if isinstance(store := getattr(peer, "store", peer), OpStore):
        yield store
        return
    path = _path_of(peer)
    try:
        store = open_store(path, create=False)
    except EncryptionError:
        if secret is None:
            raise
        store = open_store(path, create=False, **secret.options)
    with store:
        yield store


def address_of(peer: object) -> str:
    """Name a peer that is not a server, without opening it and without its password."""
    if isinstance(store := getattr(peer, "store", peer), OpStore):
        return store.location
    if folder := folder_of(peer):
        return folder.location
    scheme, is_database, _ = _path_of(peer).partition("://")
    return f"a {scheme} database" if is_database else scheme


def _path_of(peer: object) -> str:
    if not isinstance(peer, str | os.PathLike):
        raise ValidationError(
            "peer", f"must be a Memory, a store, a path or a URL, not {type(peer).__name__}"
        )
    return os.fsdecode(peer)


def clean_namespaces(namespaces: object) -> list[str] | None:
    """Check a caller's filter."""
    if namespaces is not None and (isinstance(namespaces, str) or not isinstance(namespaces, Iterable)):
        raise ValidationError("namespaces", "must be a list of namespaces")
    return None if namespaces is None else [clean_name(each, "namespaces") for each in namespaces]
