"""The methods of `Memory` that look after the store: its quarantine, trust, erasure and health."""

from collections.abc import Iterable

from statefuse.log import set_trust
from statefuse.ops import Op, op_of
from statefuse.reads import (
    QuarantinedOp,
    quarantined,
)
from statefuse.session import SessionHolder, whole_log
from statefuse.stores import (
    StorePath,
    settle,
)
from statefuse.trust import secret_of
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
    clean_name,
    duration_micros,
    to_optional_micros,
)


class UpkeepCalls(SessionHolder):
    """A part of `Memory`, whose docstring explains the arguments that calls share."""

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
