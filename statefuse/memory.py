"""`Memory`: the one object that applications write to, read from and sync."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import Any

from statefuse.errors import StateFuseError, ValidationError
from statefuse.history import HistoryCalls
from statefuse.live import BackgroundSync, Subscription
from statefuse.log import Snapshot, set_trust
from statefuse.materialize import Answer, Conflict, PredicateRegistry, context_of
from statefuse.ops import Clock, Op, Role, clean_topic, op_of, parse_id
from statefuse.ops.kinds import Alias, Claim, ClaimKind, Comparison, Evidence
from statefuse.query import QueryCalls
from statefuse.reads import (
    SAVE_EVERY,
    Change,
    Configuration,
    Detector,
    Guard,
    QuarantinedOp,
    State,
    Status,
    build_query,
    check_page,
    expand_id,
    quarantined,
)
from statefuse.session import Point, Session, whole_log
from statefuse.stores import (
    InMemoryStore,
    OpStore,
    StorePath,
    commit_ops,
    finish_erasures,
    open_store,
    settle,
)
from statefuse.sync import Folder, Remote, create_bundle
from statefuse.trust import SigningKey, secret_of, signing_key_of
from statefuse.upkeep import (
    CompactionReport,
    ErasureReport,
    UndoReport,
    VerificationReport,
    backup,
    compact,
    drop_quarantined,
    erase_as,
    past_retention,
    selection_of,
    signed_by,
    undo_signed_by,
    verify,
)
from statefuse.values import (
    Duration,
    Progress,
    Time,
    ValidityInterval,
    clean_mapping,
    clean_name,
    duration_micros,
    to_optional_micros,
)
from statefuse.writes import (
    Batch,
    Choice,
    Options,
    SyncReport,
    Unset,
    Writer,
    add_claim,
    add_derivation,
    add_evidence,
    add_source,
    alias,
    claim_body,
    clean_namespaces,
    declare_namespace,
    declare_predicate,
    dispute,
    named_part,
    resolve,
    retract_claim,
    retract_value,
    target_of,
    unalias,
    update_claim,
)

Json = Mapping[str, Any]


class Memory(HistoryCalls, QueryCalls):
    """One replica of a shared memory. It is safe to use from several threads.

    A write is durable when it returns, unless it is in a batch. Where it takes an `idempotency_key`,
    a retry with that returns the first id, and other content raises `OpCollisionError`; `document`,
    `cite_document` and `rollback` take none. A bad argument raises `ValidationError` and writes nothing.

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
        """Open a store: SQLite for `.db`, text for `.jsonl`, or a `postgresql://` URL.

        With a `key` of 32 bytes or a `passphrase`, a new store is encrypted. `options` are as for `Memory`.

        Raises:
            StoreNotFoundError: There is none, and `create` is False.
            EncryptionError: The key or passphrase is wrong or missing.
        """
        cls(**options)  # A bad option must not leave a new, empty store behind.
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

    def add_source(
        self,
        source_type: str,
        *,
        actor_id: str | None = None,
        system: str | None = None,
        uri: str | None = None,
        session_id: str | None = None,
        message_id: str | None = None,
        timestamp: Time | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Record who or what evidence comes from, such as a `user_message` or a `tool`."""
        names = {
            "actor_id": actor_id,
            "system": system,
            "uri": uri,
            "session_id": session_id,
            "message_id": message_id,
        }
        return self._session.write(add_source, source_type, names, timestamp, metadata, idempotency_key)

    def add_evidence(
        self,
        pointer: str,
        content: str | None = None,
        *,
        source_id: str | None = None,
        labels: Iterable[str] | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Record something that was seen: where it is, and its text for a reviewer to read."""
        return self._session.write(
            add_evidence, pointer, content, source_id, labels, metadata, idempotency_key
        )

    def add_claim(
        self,
        namespace: str,
        subject: str,
        predicate: str,
        value: Any,
        *,
        confidence: float | None = None,
        evidence_ids: Iterable[str] | None = None,
        kind: ClaimKind = "fact",
        context: Json | None = None,
        validity: ValidityInterval | None = None,
        ttl: Duration | None = None,
        labels: Iterable[str] | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """State that a key has a value. It stands beside the key's other claims, and may conflict.

        Args:
            value: JSON, or a model, dataclass, date, decimal, UUID or enum, which is kept as JSON.
            context, validity: Where and when the claim applies.
            ttl: Make it valid from now for this long: a `timedelta`, seconds, or text such as `8h`.
            confidence: It is for reviewers, and never picks a winner.

        Raises:
            ValidationError: The value breaks the predicate's schema, or a guard refuses the claim.
        """
        body = claim_body(subject, predicate, value, confidence, kind, context, validity, labels, metadata)
        return self._session.write(add_claim, namespace, body, evidence_ids, idempotency_key, ttl)

    def update_claim(
        self,
        namespace: str,
        subject: str,
        predicate: str,
        value: Any,
        *,
        replaces: Iterable[str] | None = None,
        confidence: float | None = None,
        evidence_ids: Iterable[str] | None = None,
        kind: ClaimKind = "fact",
        context: Json | None = None,
        validity: ValidityInterval | None = None,
        ttl: Duration | None = None,
        labels: Iterable[str] | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Add a claim that replaces others: by default, the key's of the same context and validity.

        It takes over their labels. With a `valid_from` or a `ttl` it replaces those that hold at its start,
        and their values stay the answer before that, and after its end.

        Raises:
            ConflictError: `replaces` is left out and those claims are in dispute.
        """
        body = claim_body(subject, predicate, value, confidence, kind, context, validity, labels, metadata)
        return self._session.write(
            update_claim, namespace, body, evidence_ids, replaces, idempotency_key, ttl
        )

    def retract_claim(self, claim_id: str, *, reason: str = "", idempotency_key: str | None = None) -> str:
        """Take a claim back for good. Given the id of a value retraction, withdraw that."""
        return self._session.write(retract_claim, claim_id, reason, idempotency_key)

    def retract_value(
        self,
        namespace: str,
        subject: str,
        predicate: str,
        value: Any,
        *,
        reason: str = "",
        idempotency_key: str | None = None,
    ) -> str:
        """Take back a key's claims of a value, also those to come from replicas that had not seen this."""
        return self._session.write(
            retract_value, namespace, subject, predicate, value, reason, idempotency_key
        )

    def add_derivation(
        self,
        rule_id: str,
        input_claim_ids: Iterable[str],
        output_claim_ids: Iterable[str],
        *,
        explanation: str = "",
        idempotency_key: str | None = None,
    ) -> str:
        """Record that claims follow from others, so that they show as unsupported when an input falls."""
        arguments = rule_id, input_claim_ids, output_claim_ids, explanation, idempotency_key
        return self._session.write(add_derivation, *arguments)

    def declare_predicate(
        self,
        namespace: str,
        predicate: str,
        *,
        multi_valued: bool = False,
        compare: Comparison | None = None,
        schema: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Set the whole rule for a predicate, on every peer. Declaring the rule in force writes nothing.

        Args:
            multi_valued: Let different values stand together.
            compare: Which values count as equal; by default only the very same. `word_set` ignores
                digits, so under it `Net 30` equals `Net 60`. `auto` never drops one.
            schema: A JSON Schema that local writes must fit. Given alone, it leaves the namespace's rule.
        """
        return self._session.write(
            declare_predicate, namespace, predicate, multi_valued, compare, idempotency_key, schema
        )

    def declare_namespace(
        self,
        namespace: str,
        *,
        multi_valued: bool = False,
        compare: Comparison | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Set the rule for a namespace's predicates that have none, as `declare_predicate` does for one."""
        return self._session.write(declare_namespace, namespace, multi_valued, compare, idempotency_key)

    def alias(
        self,
        namespace: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        to: str,
        reason: str = "",
        idempotency_key: str | None = None,
    ) -> str:
        """Make two names one, on every peer: their claims meet on one key, and may then conflict.

        Args:
            subject, predicate: The name to join; give one of them.
            to: The name that answers go by. Claims keep their own spelling.
        """
        return self._session.write(
            alias, namespace, *named_part(subject, predicate), to, reason, idempotency_key
        )

    def unalias(
        self,
        namespace: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        reason: str = "",
        idempotency_key: str | None = None,
    ) -> str:
        """Part a name from its aliases. Each gets back what a decision or update across them took from it.

        Raises:
            ValidationError: The name has no alias.
        """
        with self._session.transaction() as draft:
            return unalias(draft, namespace, *named_part(subject, predicate), reason, idempotency_key)

    def aliases(self, namespace: str, *, as_of: Point | None = None) -> list[Alias]:
        """List the aliases in force in a namespace, now or at an earlier point."""
        return self._session.view(as_of, pending=True).aliases(clean_name(namespace, "namespace"))

    def dispute(
        self, claims: Iterable[Claim | str], *, reason: str = "", idempotency_key: str | None = None
    ) -> str:
        """Make claims clash, whatever their keys. Their answers are `conflicted` until `resolve` decides.

        Args:
            claims: Two or more active claims of one namespace, or their ids.
        """
        return self._session.write(dispute, claims, reason, idempotency_key)

    def resolve(
        self,
        conflict: Conflict | str,
        *,
        select: str | Claim | Sequence[str | Claim] | None = None,
        value: Any = Unset.UNSET,
        outcome: str | None = None,
        context: Json | None = None,
        validity: ValidityInterval | None = None,
        reason: str = "",
        actor_id: str | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Decide a conflict as it was read. Claims and resolutions that came later are not touched.

        Args:
            conflict: The conflict, or its id to read it now.
            select: The candidate to keep, or a ranked list. It must leave no dispute among them.
            value: A new value to claim and select, with `context` and `validity` if the candidates' differ.
            outcome: `preserve` lets all stand, `abstain` puts it off, and `reopen` undoes its resolutions.
        """
        choice = Choice(
            select, value, outcome, context, validity, reason, actor_id, metadata, idempotency_key
        )
        target = target_of(self._session.writer.reading(), conflict, idempotency_key, self.conflict)
        self._session.caller.require("resolve", target.namespace)
        self._session.caller.require_readable(map(bytes.fromhex, target.candidate_ids))
        with self._session.transaction() as draft:
            return resolve(draft, target, choice)

    def batch(self, *, commit: bool = True) -> AbstractContextManager[Batch]:
        """Make this thread's writes in the block commit together, or not at all if it raises.

        Inside the block, writes, `get`, `history` and `op` see the writes before them; nothing else
        does. With `commit=False` nothing is stored, and the batch's `ops` can go to `commit_batch`.
        """
        return self._session.writer.batch(commit)

    @whole_log
    def commit_batch(self, ops: Iterable[Op]) -> int:
        """Add ready-made ops, all or none, and return how many were new.

        Raises:
            OpCollisionError: An id is held with other content.
            ValidationError: An op is not valid, or its batch is not whole.
        """
        self._session.writer.refuse_in_batch("commit_batch")
        return self._session.writer.committed(commit_ops(self._session.store, ops, self._session.clock.now()))

    def get(
        self,
        namespace: str,
        subject: str,
        predicate: str,
        *,
        valid_at: Time | None = None,
        context: Json | None = None,
        as_of: Point | None = None,
    ) -> Answer:
        """Read a key from the claims that apply at `valid_at` (by default now) and in `context`.

        `as_of` reads what this replica knew at a position of its log, a time of arrival or a tag.

        Raises:
            CompactedError: That needs a claim whose content a compaction has dropped.
        """
        return self._session.get(clean_topic(namespace, subject, predicate), valid_at, context, as_of)

    @whole_log
    def materialize(
        self, *, valid_at: Time | None = None, context: Json | None = None, as_of: Point | None = None
    ) -> State:
        """Return a read-only view of what is committed, at `valid_at` (default: all times) and `context`."""
        where = context_of(clean_mapping(context, "context"))
        return State(
            self._session.reader.view(
                to_optional_micros(valid_at, "valid_at"), where, self._session.position(as_of)
            )
        )

    def conflicts(
        self,
        *,
        namespace: str | None = None,
        subject: str | None = None,
        status: str | Iterable[str] | None = None,
        conflict_class: str | None = None,
        source: str | None = None,
        predicate: str | None = None,
        since: Time | None = None,
        valid_at: Time | None = None,
        expired: bool = True,
        limit: int | None = None,
        offset: int = 0,
        as_of: Point | None = None,
    ) -> list[Conflict]:
        """List conflicts by key, then those of detectors.

        Args:
            status: One or several. By default, all but `resolved`.
            source: The id or the `actor_id` of a source behind one of the candidates.
            since: Only those with a candidate that was recorded at or after this time.
            valid_at: Only those whose claims clash at this time.
            expired: False leaves out those that lie wholly in the past.
        """
        times = since, valid_at, None if expired else self._session.clock.now()
        query = build_query(namespace, subject, status, conflict_class, source, predicate, *times)
        check_page(offset, limit)
        with self._session.view(
            as_of, *filter(None, [query.namespace, query.namespace and query.subject])
        ) as view:
            return list(view.conflicts(query, offset, limit))

    def conflict(self, conflict_id: str) -> Conflict:
        """Return the conflict with an id, or with a unique start or end of one."""
        with self._session.view() as view:
            return view.conflict(conflict_id)

    def history(
        self, namespace: str, subject: str, predicate: str, *, as_of: Point | None = None
    ) -> list[Op]:
        """List a key's claims and every op about them, oldest first. An op follows those that it links to."""
        with self._session.view(as_of, pending=True, whole=False) as view:
            shown = view.history(clean_topic(namespace, subject, predicate))
        # An op is its bytes, so one that the policy would redact is left out.
        return [op for op, record in shown if not view.screen.hides or record == op.record]

    def evidence(self, claim: Claim | str) -> list[Evidence]:
        """List the evidence that a claim cites, less any that is erased or has not arrived."""
        with self._session.view(pending=True) as view:
            return view.evidence(
                parse_id(claim.claim_id if isinstance(claim, Claim) else claim, "claim"), "claim"
            )

    def op(self, op_id: str) -> Op:
        """Return the op with an id, or with a unique start or end of one."""
        view = self._session.view(pending=True)
        entry = view.entry(expand_id(self._session.store, op_id), "op_id")
        if view.screen.hides:  # An op is its bytes, which cannot be redacted.
            view.caller.require_readable([entry.id, *entry.header.targets(Role.QUOTES)])
        return op_of(entry)

    def written(self, idempotency_key: str) -> str | None:
        """Return the id of the op that was written with an idempotency key, if this replica holds one."""
        draft = self._session.writer.reading()
        earlier = draft.written_with(draft.key_hash(idempotency_key))
        return earlier[0].id.hex() if earlier else None

    @whole_log
    def ops(self) -> Iterator[Op]:
        """Iterate over the log, in the order in which ops arrived here."""
        return map(op_of, Snapshot(self._session.store, self._session.store.head().position).scan())

    def status(self, *, as_of: Point | None = None) -> Status:
        """Count the ops, claims and conflicts."""
        with self._session.view(as_of) as view:
            return view.status()

    @whole_log
    def quarantine(self) -> list[QuarantinedOp]:
        """List the ops that arrived and were not admitted, each with the reason."""
        return quarantined(self._session.store)

    @whole_log
    def retry_quarantine(self) -> int:
        """Try the quarantine again, as after an upgrade, and return how many ops were admitted."""
        self._session.writer.refuse_in_batch("retry_quarantine")
        return self._session.writer.committed(
            settle(self._session.store, self._session.clock.now(), thorough=True)
        )

    @whole_log
    def drop_quarantine(self, op_ids: Iterable[str] | None = None) -> int:
        """Discard the quarantined batches that hold `op_ids`, by default all. Return how many ops went."""
        self._session.writer.refuse_in_batch("drop_quarantine")
        return drop_quarantined(self._session.store, op_ids)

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
        """Pull what `peer` has and this replica lacks.

        Args:
            peer: A `Memory`, a store, a path, a URL, a `Remote`, a folder such as `"shared/"`, or a `Folder`.
            max_ops, max_bytes: Pull just one page of about this size. A batch is never split.
            namespaces: Pull only these, with the sources and evidence that they cite.
            token: For a server; by default `STATEFUSE_TOKEN`.
            progress: Called after each page with the ops looked at and the number to look at.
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
        """Pull from `peer` and push to it until the two are level. The options are as for `sync_from`.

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
        """Stay level with named peers, through outages, until the result is closed. Use it in a `with`.

        A change on either side crosses at once. Unless a server streams its ops, a sync also runs
        every `interval` seconds.
        `status().peers` shows each peer's lag and last error.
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
        """Write ops to one compressed file, encrypted if there is a passphrase. Return how many.

        `since` is an earlier bundle of this store and these namespaces, whose ops are left out.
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
        """Take the ops of a bundle. One that was cut short or altered raises and changes nothing."""
        return self._session.syncer.apply_bundle(path, secret_of(None, passphrase), progress)

    @whole_log
    def set_trust(self, path: StorePath | None) -> None:
        """Admit from elsewhere only the ops that a trust file allows, or with None all of them.

        The store remembers the path, and every process reads the file anew when ops arrive.
        """
        self._session.writer.refuse_in_batch("set_trust")
        set_trust(self._session.store, path)

    @whole_log
    def signed_by(self, public_key: str) -> list[Op]:
        """List the ops that a key signed, in log order."""
        return list(map(op_of, signed_by(self._session.writer.log(), public_key)))

    @whole_log
    def undo_signed_by(self, public_key: str, *, reason: str = "", dry_run: bool = False) -> UndoReport:
        """Take back what a key signed: its claims, value retractions, resolutions, labels and rules."""
        self._session.writer.refuse_in_batch("undo_signed_by")
        return undo_signed_by(self._session.writer, public_key, reason, dry_run)

    def erase(
        self,
        *,
        namespace: str | None = None,
        subject: str | None = None,
        claim_ids: Iterable[str] | None = None,
        source: str | None = None,
        reason: str = "",
        dry_run: bool = False,
        idempotency_key: str | None = None,
    ) -> ErasureReport:
        """Remove claims, the ops that quote them and the evidence that only they cite, here and on peers.

        Name a namespace (and perhaps one subject or document of it), or claims, or a source by its id or
        `actor_id`. It cannot be undone, and it reaches only the claims that this replica holds.
        The reason is stored and sent to peers, so keep what is being erased out of it.
        """
        self._session.writer.refuse_in_batch("erase")
        selection = selection_of(namespace, subject, claim_ids, source)
        return erase_as(self._session, selection, reason, dry_run, idempotency_key)

    @whole_log
    def purge(
        self,
        older_than: Duration,
        *,
        namespace: str | None = None,
        reason: str = "retention",
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> ErasureReport:
        """Erase, here and on peers, the claims that have long been expired, replaced or retracted.

        It spares a claim that a decision or a derivation ties to one that stays, so present answers hold.

        Args:
            older_than: For how long: a `timedelta`, seconds, or text such as `30d`.
        """
        before = self._session.clock.now() - duration_micros(older_than, "older_than")
        name = None if namespace is None else clean_name(namespace, "namespace")
        due = past_retention(self._session.view().log, before, name, progress)
        return self.erase(claim_ids=due, reason=reason, dry_run=dry_run)

    @whole_log
    def compact(
        self,
        *,
        before: Time | None = None,
        evidence: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> CompactionReport:
        """Drop the bodies of claims that were replaced or retracted here before a time, by default now.

        Answers, the digest and peers' cursors stay as they were.

        Args:
            evidence: Also free the evidence that had arrived by then and that no remaining claim cites.
                That takes an erasure, which changes the digest and reaches peers. A claim that has
                yet to arrive and cites such evidence loses it, so sync first.
        """
        self._session.writer.refuse_in_batch("compact")
        return compact(
            self._session.writer, to_optional_micros(before, "before"), evidence, dry_run, progress
        )

    @whole_log
    def verify(self, *, progress: Progress | None = None) -> VerificationReport:
        """Check every op's id, the running hash, the indexes, and the checkpoint against a rebuild."""
        return verify(self._session.store, self._session.reader, progress)

    @whole_log
    def backup(
        self,
        path: StorePath,
        *,
        key: bytes | None = None,
        passphrase: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Copy the store to a new `.db` or `.jsonl` file, while writes go on. Return how many ops it has.

        The copy is encrypted with `key` or `passphrase`, or else as this store is.
        """
        return backup(self._session.store, path, secret_of(key, passphrase), progress)


Peer = Memory | OpStore | Remote | Folder | StorePath
