"""The rules that every write of a limited caller passes, op by op, whatever surface it came by."""

from statefuse.errors import AccessError
from statefuse.materialize import ConflictStatus
from statefuse.ops import Entry, Role, topic_key
from statefuse.ops.kinds import CLAIM, RETRACTION, SUPERSESSION, kind_of
from statefuse.session._principal import Principal
from statefuse.writes import Draft

_ENDING = Role.REPLACES, Role.RETRACTS


class WriteRules:
    """The `Permissions` of a caller who writes under `identity`."""

    def __init__(self, caller: Principal, identity: str) -> None:
        self._caller, self._identity = caller, identity
        self.require, self.known, self.scoped = caller.require, caller.known, caller.scoped
        self.require_readable = caller.require_readable

    def check(self, draft: Draft, op: Entry) -> None:
        """Refuse an op that is past the caller's rights, or that touches what the policy hides from it."""
        caller, header, kind = self._caller, op.header, kind_of(op.header.kind)
        caller.require(kind.right, header.namespace)
        if kind.namespace == "none" and caller.access:  # So that a limited token can cite what it wrote.
            draft.notes |= caller.access.supplying([op.id])
        roles = (Role.QUOTES,) if header.kind == SUPERSESSION else _ENDING
        ended = [target for role, target in header.links if role in roles]
        judged = header.targets(Role.QUOTES) if kind.right == "resolve" else []
        if header.kind == RETRACTION and op.topic and caller.policy:  # Or a refusal would confirm a guess.
            judged = [span.claim.id for span in draft.fold(op.topic).spans]
        if ended or judged:
            caller.require_readable(ended + judged)
        if ended and not caller.may("resolve"):
            self._require_no_decision(draft, op, ended)

    def _require_no_decision(self, draft: Draft, op: Entry, ended: list[bytes]) -> None:
        """Taking away another's side of a dispute, or bringing back a rejected value, would be resolving."""
        claims = [each for each in draft.log().entries(ended) if each.header.kind == CLAIM and each.topic]
        others = {claim.id for claim in claims if claim.header.replica_id != self._identity}
        for fold in map(draft.fold, {claim.topic or "" for claim in claims}):
            unsettled = (group for group in fold.groups if group.status is not ConflictStatus.RESOLVED)
            if any(span.claim.id in others for group in unsettled for span in group.spans):
                raise AccessError("that is another's side of a dispute, and you may not resolve")
            if op.header.kind == CLAIM and (rejected := fold.rejected):
                namespace, _, predicate = topic_key(fold.topic)
                value = draft.rules(draft.log()).find(namespace, predicate).comparable(op.content().value)
                if any(span.value == value and span.claim.id in rejected for span in fold.spans):
                    raise AccessError("a review rejected that value, and you may not overrule it")
