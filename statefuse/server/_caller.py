"""The bearer of a token, at work on its log."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from statefuse.access import Screen, Visibility
from statefuse.errors import AccessError
from statefuse.materialize import Conflict
from statefuse.memory import Memory
from statefuse.ops import hash_idempotency_key, parse_id
from statefuse.recall import Recall
from statefuse.server._log import Log
from statefuse.server._problems import not_found, report
from statefuse.server._tokens import access_of
from statefuse.sync import Access
from statefuse.trust import covers
from statefuse.values import clean_name

ROOT = "root"


@dataclass(frozen=True)
class Caller:
    """An authenticated client. `token` is None for the root token, which cannot be revoked."""

    log: Log
    access: Access
    token: str | None = field(repr=False)

    @property
    def memory(self) -> Memory:
        """The memory to read from."""
        return self.log.memory

    @property
    def author(self) -> Memory:
        """The memory that writes under the token's identity."""
        return self.log.author(self.access.identity)

    @property
    def reviewer(self) -> Memory:
        """The memory that reads through the shared index, and writes under the token's identity."""
        return self.log.reviewer(self.access.identity)

    @property
    def name(self) -> str:
        """What a policy knows the caller by."""
        return ROOT if self.access.token_id == ROOT else self.access.identity

    @property
    def recall(self) -> Recall:
        """The search that is the caller's."""
        return self.log.recall(self.name, self.access.namespaces, self.memory.replica_id)

    def screen(self) -> Screen:
        """Return the policy, as it applies to one read."""
        return Screen(self.memory.store, self.log.recalling.policy, self.name)

    def require_unrestricted(self, doing: str) -> None:
        """Refuse what cannot be screened, if the policy hides anything from the caller."""
        policy = self.log.recalling.policy
        if policy and policy._restricts(self.name):
            raise AccessError(f"this token may not {doing}, as the policy restricts what {self.name} reads")
        if policy and policy._verdicts(self.name):
            report(f"the policy would not let {self.name} {doing}")

    def require_readable(self, claim_ids: Iterable[str]) -> None:
        """Refuse to replace, retract or judge claims that the caller may not read."""
        with self.screen() as screen:
            if any(screen.verdicts(map(bytes.fromhex, claim_ids)).values()):
                raise AccessError(f"this would affect a claim that the policy hides from {self.name}")

    def is_revoked(self) -> bool:
        """Look the token up again."""
        return self.token is not None and access_of(self.memory.store, self.token) is None

    def namespace(self, right: str, namespace: str) -> str:
        """Return a namespace as it is stored, if the token has a right in it."""
        name = clean_name(namespace, "namespace")
        self.access.require(right, name)
        return name

    def check_known(self, ids: Iterable[str] | None, field: str) -> None:
        """Refuse ids that are absent or not the token's to see, alike."""
        named = [parse_id(each, field) for each in ids or ()]
        known = self.access.known(self.memory.store, named) if named else set()
        verdicts = self.screen().verdicts(known)
        for op_id in named:
            if verdicts.get(op_id, Visibility.DENY) is Visibility.DENY:
                raise not_found(field, f"op {op_id.hex()}")

    def sees(self, conflict: Conflict) -> bool:
        """Tell whether a conflict lies wholly in the token's namespaces. A detector's may not."""
        return all(covers(self.access.namespaces, claim.key.namespace) for claim in conflict.candidates)

    def scoped(self, key: str | None, namespace: str | None = None) -> str | None:
        """Make an idempotency key the identity's own, in a namespace or else in those of the token."""
        if key is None:
            return None
        scope = sorted(self.access.namespaces or ()) if namespace is None else namespace
        hash_idempotency_key(key)  # An empty one would pass once it is wrapped.
        return msgspec.json.encode([key, self.access.identity, scope]).decode()
