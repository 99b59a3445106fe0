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
    duration_micros,
    optional_name,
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
        """Admit from peers and files only the ops that a trust file allows. Others go to the quarantine.

        Args:
            path: The trust file, or None to admit all. The store remembers it, and every process reads the
                file anew when ops arrive.

        Raises:
            ValidationError: The file cannot be read, or is malformed.
        """
        self._session.writer.refuse_in_batch("set_trust")
        set_trust(self._session.store, path)

    @whole_log
    def signed_by(self, public_key: str) -> list[Op]:
        """List the ops that `public_key` signed, in log order. See `SigningKey.public_key`."""
        return list(map(op_of, signed_by(self._session.writer.log(), public_key)))

    @whole_log
    def undo_signed_by(self, public_key: str, *, reason: str = "", dry_run: bool = False) -> UndoReport:
        """Take back all that `public_key` signed, as after its private key was stolen.

        That is its claims, retractions of values, resolutions, aliases, disputes, labels and rules. Revoke
        the key in the trust file first.
        """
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
        """Remove content for good, here and on peers as they sync. Give a namespace, claims or a source.

        The ops that quote the claims and the evidence that only they cite go too. It cannot be undone, and it
        reaches only the claims that this replica holds.

        Args:
            namespace, subject: All that is in a namespace, or only one subject or document of it.
            claim_ids: These claims.
            source: A source's id or `actor_id`: it, its evidence, and the claims that cite that.
            reason: It is stored and sent to peers, so keep what is being erased out of it.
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
        name = optional_name(namespace, "namespace")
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
        """Save space, by dropping from this store the content of replaced and retracted claims.

        Answers, the digest and peers' cursors stay as they were.

        Args:
            before: Only the claims that were replaced or retracted here before this time, by default now.
            evidence: Also free the evidence that had arrived by then and that no remaining claim cites. That
                takes an erasure, which changes the digest and reaches peers. A claim that has yet to arrive
                and cites such evidence loses it, so sync first.
        """
        self._session.writer.refuse_in_batch("compact")
        return compact(
            self._session.writer, to_optional_micros(before, "before"), evidence, dry_run, progress
        )

    @whole_log
    def verify(self, *, progress: Progress | None = None) -> VerificationReport:
        """Look for damage: check every op's id, the running hash and the indexes. Problems are reported."""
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
        """Copy the store to a new file, while writes go on. Return how many ops the copy has.

        Args:
            path: A `.db` or `.jsonl` file.
            key, passphrase: Encrypt the copy with one of these. By default it is encrypted as this store is.

        Raises:
            ValidationError: The file exists.
            CorruptionError: An op of this store is damaged.
        """
        return backup(self._session.store, path, secret_of(key, passphrase), progress)
