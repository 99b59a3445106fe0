"""The methods of `Memory` that read keys, conflicts and ops."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from statefuse.log import Snapshot
from statefuse.materialize import Answer, Conflict, context_of
from statefuse.ops import Op, Role, clean_topic, op_of, parse_id
from statefuse.ops.kinds import Alias, Claim, Evidence
from statefuse.reads import (
    State,
    Status,
    build_query,
    check_page,
    expand_id,
)
from statefuse.session import Point, SessionHolder, whole_log
from statefuse.values import (
    Time,
    clean_mapping,
    clean_name,
    to_optional_micros,
)


class ReadCalls(SessionHolder):
    """A part of `Memory`, whose docstring explains the arguments that calls share."""

    def aliases(self, namespace: str, *, as_of: Point | None = None) -> list[Alias]:
        """List the aliases in force in a namespace, now or at an earlier point."""
        return self._session.view(as_of, pending=True).aliases(clean_name(namespace, "namespace"))

    def get(
        self,
        namespace: str,
        subject: str,
        predicate: str,
        *,
        valid_at: Time | None = None,
        context: Mapping[str, Any] | None = None,
        as_of: Point | None = None,
    ) -> Answer:
        """Read a key: its value if it has one, and the claims and conflicts behind that.

        A key that is unknown or in conflict is no error. See the answer's `status`.

        Raises:
            CompactedError: Reading `as_of` needs a claim whose content a compaction has dropped.
        """
        return self._session.get(clean_topic(namespace, subject, predicate), valid_at, context, as_of)

    @whole_log
    def materialize(
        self,
        *,
        valid_at: Time | None = None,
        context: Mapping[str, Any] | None = None,
        as_of: Point | None = None,
    ) -> State:
        """Return all of memory as a read-only `State`, which later writes do not change.

        Without `valid_at` it has the claims of all times. It is lazy, so it is cheap on a large store.
        """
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
        """List the conflicts that need review, in key order and then those of detectors.

        Args:
            status: One or several. By default, all but `resolved`.
            conflict_class: `epistemic`, `normative` or `execution`.
            source: The id or the `actor_id` of a source behind one of the candidates.
            since: Only those with a candidate that was recorded at or after this time.
            valid_at: Only those whose claims clash at this time.
            expired: False leaves out those that lie wholly in the past.

        Raises:
            DetectorError: One of this memory's `conflict_detectors` raised.
        """
        times = since, valid_at, None if expired else self._session.clock.now()
        query = build_query(namespace, subject, status, conflict_class, source, predicate, *times)
        check_page(offset, limit)
        with self._session.view(
            as_of, *filter(None, [query.namespace, query.namespace and query.subject])
        ) as view:
            return list(view.conflicts(query, offset, limit))

    def conflict(self, conflict_id: str) -> Conflict:
        """Return one conflict, by its `conflict_id` or a unique start or end of that.

        Raises:
            NotFoundError: There is none. A conflict's id changes with its candidates.
        """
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
        """List the evidence that `claim`, or the claim with that id, cites.

        What is erased or has not arrived is left out. A piece's source is `op(evidence.source_id).record`.

        Raises:
            NotFoundError: This replica does not hold the claim.
        """
        with self._session.view(pending=True) as view:
            return view.evidence(
                parse_id(claim.claim_id if isinstance(claim, Claim) else claim, "claim"), "claim"
            )

    def op(self, op_id: str) -> Op:
        """Return one op, by its `op_id` or a unique start or end of that.

        Raises:
            ValidationError: It matches no op, or several.
        """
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
        """Count the ops, claims and conflicts, and give the digest and how far each peer is behind."""
        with self._session.view(as_of) as view:
            return view.status()
