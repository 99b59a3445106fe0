"""`Memory`: the one object that applications use. Opening and syncing are here, and the rest in its bases."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from statefuse.errors import StateFuseError, ValidationError
from statefuse.history import HistoryCalls
from statefuse.live import BackgroundSync, Subscription
from statefuse.materialize import PredicateRegistry
from statefuse.memory._upkeep import UpkeepCalls
from statefuse.memory._writing import WriteCalls
from statefuse.ops import Clock
from statefuse.query import QueryCalls
from statefuse.reads import (
    SAVE_EVERY,
    Change,
    Configuration,
    Detector,
    Guard,
)
from statefuse.session import Session, whole_log
from statefuse.stores import (
    InMemoryStore,
    OpStore,
    StorePath,
    finish_erasures,
    open_store,
)
from statefuse.sync import Folder, Remote, create_bundle
from statefuse.trust import SigningKey, secret_of, signing_key_of
from statefuse.values import (
    Progress,
)
from statefuse.writes import (
    Options,
    SyncReport,
    Writer,
    clean_namespaces,
)


class Memory(WriteCalls, QueryCalls, HistoryCalls, UpkeepCalls):
    """One replica of a shared memory: write claims to it, read answers from it, and sync it with others.

    `Memory()` lives in the process, and `Memory.open` keeps one in a file or a database. It is safe to use
    from several threads, and refuses writes after a fork. A write returns the id of its op, and is durable
    by then unless it is in a `batch`.

    Any call raises `ValidationError` for a bad argument, `StoreError` if the storage fails, and
    `AccessError` past a token's rights or a policy, and then has written nothing. Each read builds its own
    objects, so changing them changes nothing stored.

    These arguments mean the same throughout statefuse:

    - `memory`: The `Memory` to work on.
    - `namespace`, `subject`, `predicate`: A key's area of memory, its thing, and that thing's property.
      Where one is optional, it narrows the call to that name.
    - `valid_at`: The time for which to read, by default now. A time is ISO 8601 text, a `date` or a
      `datetime`, and is UTC if it has no zone.
    - `context`: Where a claim applies, or where to read, such as `{"region": "eu"}`.
    - `as_of`: Read what this replica knew at a point: a position in its log, a time of arrival or a tag.
      It raises `CompactedError` if that needs content which a compaction has dropped.
    - `limit`, `offset`: The most results to return, and how many to skip first.
    - `idempotency_key`: Makes a write safe to retry. The same key again returns the first id, or with
      other content raises `OpCollisionError`.
    - `reason`, `actor_id`: Why, and who, for whoever reads the history.
    - `metadata`: A JSON object of your own, to keep with the record.
    - `dry_run`: Report what would happen, and change nothing.
    - `progress`: A function that is called with the work done and the work in all.
    - `policy`, `caller`: A `Policy` or its path, and whom it is applied to, by default the replica id.

    Args:
        store: Where the log is kept; by default in memory.
        replica_id: The author of this replica's ops. By default, the first that wrote to the store;
            somebody else's copy of a file takes a new one.
        predicate_registry: Predicate rules written in Python.
        conflict_detectors: Pure functions from a `State` to conflicts from `make_conflict`.
        materialization_config_token: A name for this version of the registry's functions. A
            registry's conflict index is saved in the store only if it has one.
        clock: Returns the time as a `datetime`.
        signing_key: A `SigningKey`, or the path of one, with which to sign every op.
        trust: As for `set_trust`. Leaving it out keeps the store's.
        guards: Functions that see each `ProposedClaim` of this replica's, and may change or refuse it.
    """

    def __init__(
        self,
        store: OpStore | None = None,
        *,
        replica_id: str | None = None,
        predicate_registry: PredicateRegistry | None = None,
        conflict_detectors: Iterable[Detector] | None = None,
        materialization_config_token: str | None = None,
        clock: Callable[[], datetime] | None = None,
        signing_key: SigningKey | StorePath | None = None,
        trust: StorePath | None = None,
        guards: Iterable[Guard] | None = None,
    ) -> None:
        if not isinstance(store, OpStore | None):
            raise ValidationError("store", "must be a store; for a path, use Memory.open")
        store = InMemoryStore() if store is None else store
        own_clock = Clock(clock)
        config = Configuration(
            store, predicate_registry, conflict_detectors, materialization_config_token, guards
        )
        writer = Writer(store, replica_id, own_clock, config, signing_key_of(signing_key))
        self._session = Session(store, own_clock, writer)
        if trust is not None:
            self.set_trust(trust)
        finish_erasures(store)  # In case a crash came between an erasure and the rewriting of the files.

    @classmethod
    def open(
        cls,
        path: StorePath,
        *,
        create: bool = True,
        key: bytes | None = None,
        passphrase: str | None = None,
        **options: Any,
    ) -> "Memory":
        """Open the memory in a file or a database, creating it if need be.

        Args:
            path: A `.db` file (SQLite), a `.jsonl` file (text), or a `postgresql://` URL.
            create: False refuses a store that is not there.
            key, passphrase: 32 random bytes, or text. Either opens an encrypted store, or encrypts a new one.
            options: The keywords of `Memory`, such as `replica_id`.

        Raises:
            StoreNotFoundError: There is none, and `create` is False.
            EncryptionError: The key or passphrase is wrong or missing.
        """
        if options:  # A bad one must not leave a new, empty store behind.
            cls(**options)
        store = open_store(path, create=create, key=key, passphrase=passphrase)
        try:
            return cls(store, **options)
        except BaseException:
            store.close()
            raise

    def close(self) -> None:
        """End subscriptions and background syncs, save the conflict index, and close the store."""
        for worker in tuple(self._session.workers):
            worker.close()
        reader = self._session.reader
        try:
            if self._session.writer.ops_written >= SAVE_EVERY and reader.checkpoint:
                with suppress(StateFuseError):  # The index only saves work later.
                    reader.view()
        finally:
            self._session.store.close()

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Memory {self.replica_id!r} on {self._session.store.location}>"

    @property
    def store(self) -> OpStore:
        """The store that holds the log."""
        return self._session.store

    @property
    def replica_id(self) -> str:
        """The author of this replica's ops."""
        return self._session.writer.replica_id

    @property
    def materialization_config_token(self) -> str | None:
        """The name of this version of the registry. Setting it drops the caches."""
        return self._session.writer.configuration.token

    @materialization_config_token.setter
    def materialization_config_token(self, token: str | None) -> None:
        self._session.writer.configuration.set_token(token)

    @whole_log
    def sync_from(
        self,
        peer: "Peer",
        *,
        max_ops: int | None = None,
        max_bytes: int | None = None,
        namespaces: Iterable[str] | None = None,
        token: str | None = None,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Copy to this replica the ops that a peer has and it lacks. The peer is not changed.

        Args:
            peer: A `Memory`, a store, a path, a URL, a `Remote`, a folder such as `"shared/"`, or a `Folder`.
            max_ops, max_bytes: Pull just one page of about this size. A batch is never split.
            namespaces: Pull only these, with the sources and evidence that they cite.
            token: For a server; by default `STATEFUSE_TOKEN`.
            progress: Called after each page with the ops looked at and the number to look at.

        Raises:
            StoreNotFoundError: There is no store at the peer's path.
            AccessError: A server refused the token.
            SyncError: The peer could not be reached, or broke the protocol. The pages that arrived are kept.
        """
        return self._session.syncer.sync(
            peer, token, Options(False, clean_namespaces(namespaces), max_ops, max_bytes, progress)
        )

    @whole_log
    def sync(
        self,
        peer: "Peer",
        *,
        namespaces: Iterable[str] | None = None,
        token: str | None = None,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Pull from a peer and push to it, until both hold the same ops. It is safe to repeat or interrupt.

        Args:
            peer, namespaces, token: As for `sync_from`, whose errors it raises too.

        Raises:
            AccessError: A server refused ops that are past the token's rights. All others have moved.
        """
        return self._session.syncer.sync(
            peer, token, Options(True, clean_namespaces(namespaces), progress=progress)
        )

    @whole_log
    def background_sync(
        self,
        peers: "Mapping[str, Peer]",
        *,
        namespaces: Iterable[str] | None = None,
        token: str | None = None,
        push: bool = True,
        interval: float = 5.0,
    ) -> BackgroundSync:
        """Keep syncing with peers in the background, through outages, until the result is closed.

        Use it in a `with`. A change on either side crosses at once, and `status().peers` shows each peer's
        lag and last error.

        Args:
            peers: A name of your choice for each peer, and the peer as for `sync_from`.
            namespaces, token: As for `sync_from`.
            push: False only pulls.
            interval: Unless a server streams its ops, a sync also runs after this many seconds.
        """
        options = Options(push, clean_namespaces(namespaces))
        return BackgroundSync(
            self._session.syncer, self._session.writer, self._session.workers, peers, token, options, interval
        )

    @whole_log
    def subscribe(self, callback: Callable[[Change], object]) -> Subscription:
        """Call `callback` with each `Change` from now on, one at a time, until the result is closed.

        It hears of this memory's writes and syncs before they return, and of other processes'
        from a thread of its own. If it raises, that is logged.
        """
        return Subscription(
            self._session.store,
            self._session.writer.configuration,
            self._session.writer,
            self._session.workers,
            callback,
        )

    @whole_log
    def create_bundle(
        self,
        path: StorePath,
        *,
        namespaces: Iterable[str] | None = None,
        since: StorePath | None = None,
        passphrase: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Write ops to one compressed file, for a replica that no network reaches. Return how many.

        Args:
            path: The file to write. Only an earlier bundle is overwritten.
            namespaces: Only these, with the sources and evidence that they cite.
            since: An earlier bundle of this store and these namespaces, whose ops are left out.
            passphrase: Encrypts the bundle. Without one it is plain, even that of an encrypted store.
        """
        return create_bundle(
            self._session.store,
            path,
            clean_namespaces(namespaces),
            since,
            secret_of(None, passphrase),
            progress,
        )

    @whole_log
    def apply_bundle(
        self, path: StorePath, *, passphrase: str | None = None, progress: Progress | None = None
    ) -> SyncReport:
        """Add the ops of the bundle at `path`, as a sync would. An error changes nothing.

        Raises:
            CorruptionError: The bundle was cut short or altered.
            FormatError: The file is not a bundle, or is of a newer format.
            EncryptionError: The `passphrase` is wrong or missing.
        """
        return self._session.syncer.apply_bundle(path, secret_of(None, passphrase), progress)


Peer = Memory | OpStore | Remote | Folder | StorePath


__all__ = ["Memory", "Peer"]
