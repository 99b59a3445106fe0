"""Sync between replicas, and its report."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from statefuse.errors import AccessError, ValidationError
from statefuse.log import Notes, secret_behind
from statefuse.materialize import Conflict
from statefuse.ops import Clock
from statefuse.reads import Configuration, contact_notes, record_contact
from statefuse.stores import OpStore, StorePath
from statefuse.sync import (
    Bundle,
    Channel,
    Check,
    Exchanger,
    FolderSync,
    Pull,
    RemoteSink,
    Transfer,
    apply_bundles,
    opened,
)
from statefuse.trust import Secret
from statefuse.values import Progress
from statefuse.wording import first_few
from statefuse.writes._links import FolderLink, PeerLink, ServerLink, channel_to, link_to, remote_of
from statefuse.writes._writer import Writer

logger = logging.getLogger("statefuse")

# Two busy replicas are never level for long, so the exchange has to stop somewhere.
_MAX_ROUNDS = 10


class SyncReport(msgspec.Struct, frozen=True):
    """What a sync did.

    Attributes:
        applied: Ops added here.
        duplicates: Ops offered that were already here.
        quarantined: Ops put in the quarantine here.
        sent: Ops added on the peer, by `Memory.sync`, and `sent_quarantined` those put in its quarantine.
        bytes_received, bytes_sent: The frames on the wire, both ids and ops.
        has_more: The peer has ops past the page that was pulled.
        new_conflicts: The conflicts that need review here now, and did not before. From 5,000 on they
            are kept packed, in a `collections.UserList`.
        namespaces: The only ones that were synced, by the caller's choice or the token's limit.
    """

    applied: int
    duplicates: int
    quarantined: int
    sent: int
    sent_quarantined: int
    bytes_received: int
    bytes_sent: int
    has_more: bool
    new_conflicts: list[Conflict]
    namespaces: list[str] | None = None


class Options(msgspec.Struct, frozen=True):
    """How to sync with a peer. With a limit, one page is pulled."""

    push: bool
    namespaces: list[str] | None = None
    max_ops: int | None = None
    max_bytes: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.progress is not None and not callable(self.progress):
            raise ValidationError("progress", "must be a function of (done, total)")
        for field, limit in ("max_ops", self.max_ops), ("max_bytes", self.max_bytes):
            if limit is not None and (type(limit) is not int or not 0 < limit < 2**62):
                raise ValidationError(field, "must be a whole number of at least 1")


class Syncer:
    """The syncs of one `Memory`."""

    def __init__(self, store: OpStore, clock: Clock, configuration: Configuration, writer: Writer) -> None:
        self.store = store
        self._clock = clock
        self._configuration = configuration
        self._writer = writer

    def sync(self, peer: object, token: str | None, options: Options) -> SyncReport:
        """Sync once with a peer. A server's outcome is kept for `status`."""
        self._writer.refuse_in_batch("a sync")
        remote = remote_of(peer, token)
        address = remote.url.rstrip("/") if remote else None
        start = self.store.head().position
        with self.recording(address, address or ""), link_to(peer, token, secret_behind(self.store)) as link:
            report = self.exchange(link, options, address)
        return self._with_conflicts(report, start)

    @contextmanager
    def recording(self, name: str | None, address: str) -> Iterator[None]:
        """Note an error in the block as the named peer's last."""
        try:
            yield
        except Exception as error:
            if name is not None:
                record_contact(self.store, name, address, error=str(error) or type(error).__name__)
            raise

    def exchange(self, link: PeerLink | FolderLink, options: Options, name: str | None) -> SyncReport:
        """Get level with a peer, in one request if it can. The report lists no conflicts."""
        if isinstance(link, FolderLink):
            return self._exchange_files(link, options, name)
        if not isinstance(link, ServerLink):
            return self._in_steps(link, options, name, None)
        channel, exchanger = link.channel, self._exchanger(link, options, name)
        received, sent = channel.bytes_received, channel.bytes_sent
        try:
            is_level = not (options.max_ops or options.max_bytes) and exchanger.exchange(push=options.push)
            if exchanger.identity is not None:
                self._writer.adopt(exchanger.identity)
        finally:
            self._writer.committed(exchanger.sink.applied)
        if is_level:
            rest = SyncReport(0, exchanger.duplicates, 0, 0, 0, 0, 0, False, [], exchanger.namespaces)
            if options.progress:
                options.progress(moved := exchanger.sink.applied + exchanger.sent, moved)
        else:
            link.allow(exchanger.granted)
            rest = self._in_steps(link, options, name, exchanger)
        return msgspec.structs.replace(
            rest,
            applied=rest.applied + exchanger.sink.applied,
            quarantined=rest.quarantined + exchanger.sink.quarantined(complete=True),
            sent=rest.sent + exchanger.sent,
            sent_quarantined=rest.sent_quarantined + exchanger.sent_quarantined,
            bytes_received=channel.bytes_received - received,
            bytes_sent=channel.bytes_sent - sent,
        )

    def take(self, link: ServerLink, options: Options, name: str, frame: bytes | None) -> int | None:
        """Take a stream's frame, or none. Return the ops applied, or None if a sync must follow."""
        exchanger = self._exchanger(link, options, name)
        try:
            return exchanger.sink.applied if exchanger.take(frame) else None
        finally:
            self._writer.committed(exchanger.sink.applied)

    def _exchanger(self, link: ServerLink, options: Options, name: str | None) -> Exchanger:
        store, now, address = self.store, self._clock.now, link.channel.peer

        def status(namespaces: list[str] | None, pushed: int) -> Notes:
            changes = {"synced": now(), "error": None, "namespaces": namespaces, "behind": 0}
            changes |= {"pushed": pushed} if options.push else {}
            return contact_notes(store, name or address, address, **changes)

        return Exchanger(store, link.channel, link.token_id, options.namespaces, now, status)

    def _in_steps(
        self, link: PeerLink, options: Options, name: str | None, exchanger: Exchanger | None
    ) -> SyncReport:
        """Pull, and then push and pull again until a round moves nothing."""
        namespaces = link.namespaces if options.namespaces is None else options.namespaces
        if link.identity is not None:
            self._writer.adopt(link.identity)
        own = channel_to(self.store)
        received, sent = link.channel.bytes_received, link.channel.bytes_sent
        pulls: list[Transfer] = []
        pushes: list[Transfer] = []
        try:
            for _ in range(_MAX_ROUNDS):
                if link.may_pull or not options.push:
                    pulls.append(
                        Pull(self.store, link.channel, self._clock.now, namespaces, options.progress)
                    )
                    pulls[-1].run(options.max_ops, options.max_bytes)
                if not options.push:
                    break
                pushes.append(self._push(link, own, namespaces, options.progress))
                if not pushes[-1].applied:
                    break
        finally:
            self._writer.committed(sum(pull.applied for pull in pulls))
        if name is not None:
            changes = {"behind": pulls[-1].head - pulls[-1].position} if pulls else {}
            changes |= {"pushed": pushes[-1].position} if pushes else {}
            record_contact(
                self.store,
                name,
                link.channel.peer,
                exchanger.remembering(pulls, pushes) if exchanger else None,
                synced=self._clock.now(),
                error=None,
                namespaces=namespaces,
                **changes,
            )
        # A push to a store goes over no line of the link's, so the frames read from here stand for it.
        local = 0 if isinstance(link, ServerLink) else 1
        return SyncReport(
            sum(pull.applied for pull in pulls),
            sum(pull.duplicates for pull in pulls[:1]),  # Later rounds are offered what was just sent.
            sum(pull.quarantined for pull in pulls),
            sum(push.applied for push in pushes),
            sum(push.quarantined for push in pushes),
            link.channel.bytes_received - received + local * own.bytes_sent,
            link.channel.bytes_sent - sent + local * own.bytes_received,
            any(pull.has_more for pull in pulls[-1:]),
            [],
            namespaces,
        )

    def _exchange_files(self, link: FolderLink, options: Options, name: str | None) -> SyncReport:
        namespaces, place = options.namespaces, link.files.location
        sync = FolderSync(self.store, link.files, self._clock.now, namespaces, options.progress)
        try:
            sync.pull(options.max_ops, options.max_bytes, create=options.push)
            if options.push:
                sync.push()
        finally:
            self._writer.committed(sync.applied)
        if sync.waiting - link.waiting:
            logger.warning("%s has files that are not whole yet: %s", place, first_few(sorted(sync.waiting)))
        link.waiting = sync.waiting
        if name is not None:
            changes = {"namespaces": namespaces} | ({"pushed": sync.pushed} if options.push else {})
            record_contact(self.store, name, place, None, synced=self._clock.now(), error=None, **changes)
        counts = sync.applied, sync.duplicates, sync.quarantined, sync.sent, 0
        return SyncReport(*counts, sync.bytes_received, sync.bytes_sent, sync.has_more, [], namespaces)

    def _push(
        self, link: PeerLink, own: Channel, namespaces: list[str] | None, progress: Progress | None
    ) -> Transfer:
        if not link.may_push:
            raise AccessError(
                f"the token for {link.channel.peer} may only read, so nothing was sent; pull instead"
            )
        sink = link.sink(self._clock.now, namespaces)
        push = Transfer(sink, own, namespaces, progress)
        push.run(None, None)
        if isinstance(sink, RemoteSink) and sink.refused:
            whose = f" (it writes as {link.identity!r})" if link.identity else ""
            raise AccessError(
                f"{link.channel.peer} refused {sink.refused} ops and took all others: {sink.reason}{whose}; "
                "sync once with a token that allows them"
            )
        return push

    def apply_bundle(self, path: StorePath, secret: Secret | None, progress: Progress | None) -> SyncReport:
        """Take the ops of the bundle at a path."""
        self._writer.refuse_in_batch("apply_bundle")
        with opened(path) as bundle:
            return self.apply_bundles([bundle], secret, progress, None)

    def apply_bundles(
        self, bundles: Sequence[Bundle], secret: Secret | None, progress: Progress | None, check: Check | None
    ) -> SyncReport:
        """Take the ops of some bundles, or none if one is refused. The caller has no batch open."""
        start = self.store.head().position
        applied, duplicates, quarantined, size = apply_bundles(
            self.store, bundles, secret, self._clock.now, progress, check
        )
        self._writer.committed(applied)
        return self._with_conflicts(
            SyncReport(applied, duplicates, quarantined, 0, 0, size, 0, False, []), start
        )

    def _with_conflicts(self, report: SyncReport, start: int) -> SyncReport:
        if not report.applied:
            return report
        reader = self._configuration.reader()
        new = reader.new_conflicts(reader.changes(start, self.store.head().position))
        return msgspec.structs.replace(report, new_conflicts=new)
