"""Staying level with named peers."""

import logging
import random
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread, current_thread
from time import monotonic
from typing import Any

from statefuse.errors import StateFuseError, ValidationError
from statefuse.live._subscription import POLL_SECONDS
from statefuse.log import secret_behind
from statefuse.sync import HttpTransport
from statefuse.values import clean_name
from statefuse.writes import Options, PeerLink, ServerLink, Syncer, Writer, address_of, peer_store, remote_of

logger = logging.getLogger("statefuse")

_FIRST_PAUSE = 0.1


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
    """One thread that syncs with one peer, and for a server a second that listens to its event tail."""

    _GRACE_SECONDS = 5

    def __init__(
        self, syncer: Syncer, name: str, peer: object, token: str | None, options: Options, interval: float
    ) -> None:
        self._syncer, self._name, self._peer, self._options, self._interval = (
            syncer,
            name,
            peer,
            options,
            interval,
        )
        remote = remote_of(peer, token)
        # It does its own retrying, so that each failure shows in `status` at once.
        self._transports = [HttpTransport(replace(remote, retries=0)) for _ in range(2)] if remote else []
        self._address = self._transports[0].location if remote else address_of(peer)
        self._woken, self._stopping = Event(), Event()
        self._peer_changed = False
        jobs = [self._follow, self._listen] if remote else [self._follow]
        self._threads = [Thread(target=job, name=f"statefuse-sync-{name}", daemon=True) for job in jobs]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def poke(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()

    def join(self) -> None:
        if current_thread() in self._threads:  # A subscriber closed it, from within a sync.
            return
        self._threads[0].join(self._GRACE_SECONDS if self._transports else None)
        for transport in self._transports:
            transport.stop()
        for thread in self._threads:
            thread.join(self._GRACE_SECONDS)

    def _follow(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            last = self._stopping.is_set()
            try:
                with self._syncer.recording(self._name, self._address), self._connected() as link:
                    while True:
                        last = self._stopping.is_set()
                        self._peer_changed = False
                        position = self._syncer.store.head().position
                        report = self._syncer.exchange(link, self._options, self._name)
                        pause = _FIRST_PAUSE
                        if last:
                            return
                        self._wait(link, position + report.applied)
            except StateFuseError as error:
                logger.log(
                    logging.WARNING if pause == _FIRST_PAUSE else logging.DEBUG, "%s: %s", self._name, error
                )
            except Exception:  # A thread that died would stop the sync with nobody told.
                logger.exception("background sync with %s failed", self._name)
            if last:
                return
            self._stopping.wait(min(pause, self._interval) * random.uniform(0.5, 1))
            pause = min(2 * pause, 30)

    @contextmanager
    def _connected(self) -> Iterator[PeerLink]:
        with ExitStack() as stack:
            if self._transports:
                stack.callback(self._transports[0].close)
                yield ServerLink(self._transports[0])
            else:
                yield PeerLink(stack.enter_context(peer_store(self._peer, secret_behind(self._syncer.store))))

    def _wait(self, link: PeerLink, position: int) -> None:
        """Return when either side has changed since the last sync, or the interval is over."""
        deadline = monotonic() + self._interval
        while not (
            self._stopping.is_set() or self._peer_changed or link.has_grown() or monotonic() > deadline
        ):
            if self._options.push and self._syncer.store.head().position != position:
                return
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()

    def _listen(self) -> None:
        pause = _FIRST_PAUSE
        while not self._stopping.is_set():
            with suppress(StateFuseError):  # The other thread reports what is wrong.
                for _ in self._transports[1].changes():
                    self._peer_changed, pause = True, _FIRST_PAUSE
                    self._woken.set()
            self._stopping.wait(pause)
            pause = min(2 * pause, max(self._interval, _FIRST_PAUSE))
