"""The methods of `Memory` that write claims, rules and decisions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from statefuse.materialize import Conflict
from statefuse.memory._reading import ReadCalls
from statefuse.ops import Op
from statefuse.ops.kinds import Claim, ClaimKind, Comparison
from statefuse.session import whole_log
from statefuse.stores import (
    commit_ops,
)
from statefuse.values import (
    Duration,
    Time,
    ValidityInterval,
)
from statefuse.writes import (
    Batch,
    ResolveArguments,
    Unset,
    add_claim,
    add_derivation,
    add_evidence,
    add_source,
    alias,
    claim_body,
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


class WriteCalls(ReadCalls):
    """A part of `Memory`, whose docstring explains the arguments that calls share."""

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
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Record who or what evidence comes from. Pass the id that is returned to `add_evidence`.

        Args:
            source_type: What sort of source it is, such as `user_message` or `tool`.
            actor_id, system: The person or agent, and the program. With the type, they name it for review.
            uri, session_id, message_id, timestamp: Where and when it spoke.
        """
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
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Record something that was seen, for claims to cite in their `evidence_ids`.

        Args:
            pointer: Where it can be found, such as a URL.
            content: Its text, for a reviewer to read.
            source_id: Who it is from, as `add_source` returned it.
            labels: Words such as `pii`, by which a policy can hide it.
        """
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
        context: Mapping[str, Any] | None = None,
        validity: ValidityInterval | None = None,
        ttl: Duration | None = None,
        labels: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """State that a key has a value. It stands beside the key's other claims, and may conflict.

        Args:
            value: JSON, or a model, dataclass, date, decimal, UUID or enum, which is kept as JSON.
            confidence: From 0 to 1. It is for reviewers, and never picks a winner.
            evidence_ids: What it rests on, as `add_evidence` returned them.
            kind: `fact`, `belief`, `instruction`, `preference`, `policy` or `goal`.
            context, validity: Where and when the claim applies.
            ttl: Make it valid from now for this long: a `timedelta`, seconds, or text such as `8h`.
            labels: Words such as `pii`, by which a policy can hide it.

        Raises:
            ValidationError: The value breaks the predicate's schema, or a guard refuses the claim.
        """
        body = claim_body(subject, predicate, value, confidence, kind, context, validity, labels, metadata)
        return self._session.writer.run(add_claim, namespace, body, evidence_ids, idempotency_key, ttl)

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
        context: Mapping[str, Any] | None = None,
        validity: ValidityInterval | None = None,
        ttl: Duration | None = None,
        labels: Iterable[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Change a key's value, by adding a claim that replaces the earlier ones that this replica holds.

        It takes over their labels. With a `valid_from` or a `ttl` it replaces those that hold at its start,
        and their values stay the answer before that, and after its end. The other arguments are those of
        `add_claim`.

        Args:
            replaces: The ids of the claims to replace. By default, the key's of the same context and
                validity.

        Raises:
            ConflictError: `replaces` is left out and those claims are in dispute.
        """
        body = claim_body(subject, predicate, value, confidence, kind, context, validity, labels, metadata)
        return self._session.write(
            update_claim, namespace, body, evidence_ids, replaces, idempotency_key, ttl
        )

    def retract_claim(self, claim_id: str, *, reason: str = "", idempotency_key: str | None = None) -> str:
        """Take a claim back for good. It stays in the key's history; `erase` removes content.

        Args:
            claim_id: The claim's id. Given that of a `retract_value`, it withdraws that retraction.

        Raises:
            NotFoundError: This replica holds no op with that id.
        """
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
        """Take back every claim that a key has `value`, whoever made it.

        It also covers claims that are still to arrive from replicas that had not seen this retraction.
        """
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
        """Record that claims follow from others, so that they show as unsupported when an input falls.

        Args:
            rule_id: Your name for the reasoning, such as `add-tax`.
            input_claim_ids: The claims that it started from.
            output_claim_ids: The claims that it led to, all of one namespace.
            explanation: The reasoning in words.

        Raises:
            NotFoundError: This replica does not hold one of the claims.
        """
        arguments = rule_id, input_claim_ids, output_claim_ids, explanation, idempotency_key
        return self._session.write(add_derivation, *arguments)

    def declare_predicate(
        self,
        namespace: str,
        predicate: str,
        *,
        multi_valued: bool = False,
        compare: Comparison | None = None,
        schema: Mapping[str, Any] | None = None,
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
        """Set the rule for all of a namespace's predicates that have none of their own.

        Args:
            multi_valued, compare: As for `declare_predicate`.
        """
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
        """Separate a subject or a predicate from the names that `alias` joined it to.

        Each name gets back what a decision or an update under the other took from it.

        Raises:
            ValidationError: The name has no alias.
        """
        with self._session.transaction() as draft:
            return unalias(draft, namespace, *named_part(subject, predicate), reason, idempotency_key)

    def dispute(
        self, claims: Iterable[Claim | str], *, reason: str = "", idempotency_key: str | None = None
    ) -> str:
        """Make claims clash, whatever their keys. Their answers are `conflicted` until `resolve` decides.

        Args:
            claims: Two or more active claims of one namespace, or their ids.

        Raises:
            ValidationError: A claim is no longer active, or they all say the same of one key.
        """
        return self._session.write(dispute, claims, reason, idempotency_key)

    def resolve(
        self,
        conflict: Conflict | str,
        *,
        select: str | Claim | Sequence[str | Claim] | None = None,
        value: Any = Unset.UNSET,
        outcome: str | None = None,
        context: Mapping[str, Any] | None = None,
        validity: ValidityInterval | None = None,
        reason: str = "",
        actor_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> str:
        """Record a decision on a conflict. Give one of `select`, `value` and `outcome`.

        It covers the conflict as it was read: claims and resolutions that came later are not touched.

        Args:
            conflict: The conflict, or its id to read it now.
            select: The candidate to keep, or a ranked list. It must leave no dispute among them.
            value: A new value to claim and select.
            outcome: `preserve` lets all stand, `abstain` puts it off, and `reopen` undoes its resolutions.
            context, validity: Those of the new value. They are needed only if the candidates' differ.

        Raises:
            NotFoundError: No conflict has that id now. The id changes with the candidates, so read it again.
        """
        choice = ResolveArguments(
            select, value, outcome, context, validity, reason, actor_id, metadata, idempotency_key
        )
        target = target_of(self._session.writer.reading(), conflict, idempotency_key, self.conflict)
        self._session.caller.require("resolve", target.namespace)
        self._session.caller.require_readable(map(bytes.fromhex, target.candidate_ids))
        with self._session.transaction() as draft:
            return resolve(draft, target, choice)

    def batch(self, *, commit: bool = True) -> AbstractContextManager[Batch]:
        """Make the writes in a `with` block commit together, or not at all if it raises.

        It takes this thread's writes and those of tasks started in the block, so do not `yield` from a
        generator inside it. It holds no lock, and may be nested. In the block, writes, `get`, `history` and
        `op` see the writes before them; nothing else does.

        Args:
            commit: False stores nothing. The batch's `ops` can then go to `commit_batch`.

        Raises:
            OpCollisionError: Another writer used one of its idempotency keys meanwhile. Nothing was
                committed, and running it again returns that writer's ids.
        """
        return self._session.writer.batch(commit)

    @whole_log
    def commit_batch(self, ops: Iterable[Op]) -> int:
        """Add ready-made `ops`, such as a `batch(commit=False)`'s, all or none. Return how many were new.

        Raises:
            OpCollisionError: An id is held with other content.
            ValidationError: An op is not valid, or its batch is not whole.
        """
        self._session.writer.refuse_in_batch("commit_batch")
        return self._session.writer.committed(commit_ops(self._session.store, ops, self._session.clock.now()))
