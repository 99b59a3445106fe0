"""What one caller may know of, and do."""

import logging
from collections.abc import Collection, Iterable
from functools import lru_cache

import msgspec

from statefuse.access import Policy, Screen, Visibility
from statefuse.errors import AccessError
from statefuse.log import Backend
from statefuse.materialize import Conflict
from statefuse.sync import Access
from statefuse.trust import covers

logger = logging.getLogger("statefuse")


class Principal:
    """A token's rights and a policy, together. With neither, it is the replica's owner.

    Attributes:
        name: What the policy knows it by.
        namespaces: Where it may act, or None for everywhere.
    """

    def __init__(
        self,
        store: Backend,
        access: Access | None = None,
        policy: Policy | None = None,
        name: str | None = None,
    ) -> None:
        self._store = store
        self.access, self.policy, self.name = access, policy, name
        self.namespaces = access.namespaces if access else None
        self.is_owner = access is None and policy is None

    def on(self, store: Backend) -> "Principal":
        """Return the same caller on a branch."""
        return Principal(store, self.access, self.policy, self.name)

    def may(self, right: str) -> bool:
        """Tell whether the caller has a right, in the namespaces that it has."""
        return self.access is None or right in self.access.rights

    def require(self, right: str, namespace: str | None = None) -> None:
        """Raise `AccessError` unless the caller has a right, in a namespace or anywhere."""
        if self.access:
            self.access.require(right, namespace)

    def screen(self) -> Screen:
        """Return the policy, as it applies to one read."""
        return Screen(self._store, self.policy, self.name or "")

    def require_unrestricted(self, doing: str) -> None:
        """Refuse what cannot be screened, if the policy hides anything from the caller."""
        if (screen := self.screen()).hides:
            who = "this token" if self.access else "this caller"
            raise AccessError(f"{who} may not {doing}, as the policy restricts what {self.name} reads")
        if screen.applies:
            _warn_once(self.policy, f"the policy would not let {self.name} {doing}")

    def require_whole_log(self, doing: str) -> None:
        """Refuse what shows the log as it is stored, unless the caller may read all of it."""
        self.require("read")
        if self.namespaces is not None:
            raise AccessError(f"a token that is limited to some namespaces may not {doing}")
        self.require_unrestricted(doing)

    def require_readable(self, ids: Iterable[bytes]) -> None:
        """Refuse to replace, retract or judge claims that the caller may not read."""
        with self.screen() as screen:
            if any(screen.verdicts(ids).values()):
                raise AccessError(f"this would affect a claim that the policy hides from {self.name}")

    def known(self, ids: Collection[bytes]) -> set[bytes]:
        """Return those of some ops that are held, and that the caller may know of."""
        held = self.access.known(self._store, ids) if self.access else self._store.positions(ids)
        return {
            op_id for op_id, verdict in self.screen().verdicts(held).items() if verdict is not Visibility.DENY
        }

    def scoped(self, key: str, namespace: str | None) -> str:
        """Make an idempotency key a token's own, in a namespace or else in those of the token."""
        if self.access is None:
            return key
        scope = sorted(self.namespaces or ()) if namespace is None else namespace
        return msgspec.json.encode([key, self.access.identity, scope]).decode()

    def sees(self, conflict: Conflict) -> bool:
        """Tell whether a conflict lies wholly in the caller's namespaces. A detector's may not."""
        return all(covers(self.namespaces, claim.key.namespace) for claim in conflict.candidates)


@lru_cache(maxsize=1_000)
def _warn_once(_: Policy | None, message: str) -> None:
    logger.warning("%s", message)
