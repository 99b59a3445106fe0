"""Staying level with named peers."""

import logging
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain
from threading import Event, Lock, Thread, current_thread
from time import monotonic
from typing import Any

from statefuse._retrying import retrying
from statefuse.errors import StateFuseError, ValidationError
from statefuse.log import secret_behind
from statefuse.stores import Watch
from statefuse.sync import HttpTransport
from statefuse.values import clean_name
from statefuse.writes import (
    FolderLink,
    Options,
    PeerLink,
    ServerLink,
    Syncer,
    Writer,
    address_of,
    link_to,
    remote_of,
)

logger = logging.getLogger("statefuse")

_LONGEST_PAUSE = 30
_REOPEN_SECONDS = 0.5


class BackgroundSync:
    """What `Memory.background_sync` returns. Close it, or use it in a `with`."""

    def __init__(
        self,
        syncer: Syncer,
        writer: Writer,
        workers: list[Any],
        peers: Mapping[str, object],
        token: str | None,
        options: Options,
        interval: float,
    ) -> None:
        if not isinstance(peers, Mapping) or not peers:
            raise ValidationError("peers", "must be a dict from a name to each peer")
        if not isinstance(interval, int | float) or not 0 < interval < 10**6:
            raise ValidationError("interval", "must be a number of seconds above 0")
        self._writer = writer
        self._workers = workers
        self._followers = [
            _Follower(syncer, clean_name(name, "peers"), peer, token, options, interval)
            for name, peer in peers.items()
        ]
        workers.append(self)
        for follower in self._followers:
            writer.listeners.append(follower.poke)
            follower.start()

    def close(self) -> None:
        """Stop, after one last sync with each peer, for which a server gets five seconds."""
        with suppress(ValueError):
            self._workers.remove(self)
            for follower in self._followers:
                self._writer.listeners.remove(follower.poke)
                follower.stop()
        for follower in self._followers:
            follower.join()

    def __enter__(self) -> "BackgroundSync":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Follower:
    """One thread that syncs with one peer, and for a server a second that takes ops from its stream."""

    _GRACE_SECONDS = 5

    def __init__(
        self, syncer: Syncer, name: str, peer: object, token: str | None, options: Options, interval: float
    ) -> None:
        self._syncer, self._name, self._peer = syncer, name, peer
        self._options, self._interval = options, interval
        remote = remote_of(peer, token)
        # It does its own retrying, so that each failure shows in `status` at once.
        self._transport = HttpTransport(replace(remote, retries=0), stoppable=True) if remote else None
        self._address = self._transport.location if self._transport else address_of(peer)
        self._link: PeerLink | FolderLink | None = None
        self._opened = ExitStack()
        self._woken, self._stopping = Event(), Event()
        self._retrying = retrying(self._stopping, min(interval, _LONGEST_PAUSE))
        self._turn = Lock()  # A sync and the stream's ops take turns.
        self._is_due = True  # The peer may have ops that no stream will bring.
        self._level = 0  # Where this log ends if it has nothing to push.
        self._is_streaming = self._is_failing = self._is_last = False
        jobs = [self._follow, self._listen] if remote else [self._follow]
        self._threads = [Thread(target=job, name=f"statefuse-sync-{name}", daemon=True) for job in jobs]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def poke(self) -> None:
        if current_thread() not in self._threads:  # They look for themselves.
            self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def join(self) -> None:
        if current_thread() in self._threads:  # A subscriber closed it, from within a sync.
            return
        self._threads[0].join(self._GRACE_SECONDS if self._transport else None)
        self._hang_up()
        for thread in self._threads:
            thread.join(self._GRACE_SECONDS)

    def _hang_up(self) -> None:
        if self._transport:
            self._transport.stop()

    def _ask_for_sync(self) -> None:
        self._is_due = True
        self._woken.set()

    def _has_written(self) -> bool:
        return self._options.push and self._syncer.store.head().position != self._level

    def _wake_if_written(self) -> None:
        if self._has_written():
            self._woken.set()

    def _follow(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._hang_up)
            stack.enter_context(self._opened)
            if self._options.push:
                stack.enter_context(
                    closing(Watch(self._syncer.store, self._wake_if_written, lambda _: self.poke()))
                )
            while not self._is_last:
                with suppress(Exception):  # A sync has reported it, or the next will meet it.
                    self._retrying(self._sync)
                    self._wait()

    def _sync(self) -> None:
        self._is_last = self._stopping.is_set()
        try:
            with self._turn, self._syncer.recording(self._name, self._address):
                self._link = self._link or self._connect()
                self._is_due = False
                position = self._syncer.store.head().position
                self._level = position + self._syncer.exchange(self._link, self._options, self._name).applied
        except Exception as error:
            self._is_due, self._link = True, None
            if isinstance(error, StateFuseError):
                logger.log(
                    logging.DEBUG if self._is_failing else logging.WARNING, "%s: %s", self._name, error
                )
            else:
                logger.exception("background sync with %s failed", self._name)
            self._is_failing = True
            self._opened.close()
            raise
        self._is_failing = False

    def _connect(self) -> PeerLink | FolderLink:
        link: PeerLink | FolderLink
        if self._transport:
            link = ServerLink(self._transport)
        else:
            link = self._opened.enter_context(link_to(self._peer, None, secret_behind(self._syncer.store)))
        self._opened.enter_context(link.watching(self._ask_for_sync))
        return link

    def _wait(self) -> None:
        """Return when either side has changed, or an interval has passed with no stream."""
        deadline = monotonic() + self._interval
        while True:
            self._woken.clear()
            with self._turn:
                has_written = self._has_written()
            if has_written or self._is_due or self._stopping.is_set():
                return
            if not self._woken.wait(deadline - monotonic()) or monotonic() > deadline:
                if not self._is_streaming:
                    return
                self._take(None)
                deadline = monotonic() + self._interval

    def _take(self, frame: bytes | None) -> None:
        with self._turn:
            applied = None
            try:
                if isinstance(self._link, ServerLink) and not self._is_due:
                    applied = self._syncer.take(self._link, self._options, self._name, frame)
            finally:
                self._level += applied or 0
                if applied is None:
                    self._ask_for_sync()
        self._wake_if_written()

    def _listen(self) -> None:
        while not self._stopping.is_set():
            with suppress(Exception):  # The other thread meets what is wrong, and reports it.
                for name, data in self._retrying.copy()(self._open_stream):
                    if name == "ops":
                        self._take(b64decode(data))
                    elif name == "following":
                        self._is_streaming = True
                    else:
                        self._ask_for_sync()
            self._is_streaming = False
            self._ask_for_sync()
            self._stopping.wait(_REOPEN_SECONDS)

    def _open_stream(self) -> Iterator[tuple[str, str]]:
        assert self._transport
        events = self._transport.events(self._options.namespaces)
        return chain([next(events)], events)
