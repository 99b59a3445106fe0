"""The bearer of a token, at work on its log."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field

import msgspec

from statefuse.materialize._results import Conflict
from statefuse.memory import Memory
from statefuse.ops._codec import hash_idempotency_key, parse_id
from statefuse.ops._keys import clean_name
from statefuse.server._log import Log
from statefuse.server._problems import not_found
from statefuse.server._tokens import access_of
from statefuse.sync._access import Access
from statefuse.trust._grants import covers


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
        both = copy(self.memory)
        both._writer = self.author._writer
        return both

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
        for op_id in named:
            if op_id not in known:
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
