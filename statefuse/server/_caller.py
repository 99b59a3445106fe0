"""The bearer of a token, at work on its log."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from statefuse._caching import cached_property
from statefuse.memory import Memory
from statefuse.recall import Recall
from statefuse.server._log import ServedLog
from statefuse.server._tokens import access_of
from statefuse.session import Session, session_of
from statefuse.sync import Access
from statefuse.values import clean_name

ROOT = "root"


@dataclass(frozen=True)
class Caller:
    """An authenticated client. `token` is None for the root token, which cannot be revoked."""

    log: ServedLog
    access: Access
    token: str | None = field(repr=False)

    @cached_property
    def memory(self) -> Memory:
        """The log's memory, held to the token's rights and namespaces and to the policy."""
        return self.log.memory_for(self.access, self.name)

    @property
    def session(self) -> Session:
        """The session of `memory`."""
        return session_of(self.memory)

    @property
    def name(self) -> str:
        """What a policy knows the caller by."""
        return ROOT if self.access.token_id == ROOT else self.access.identity

    @property
    def recall(self) -> Recall:
        """The caller's search. It is the server that vouches for a receipt, so a token need not write."""
        rights = self.access.rights | {"write"}
        return self.log.recall(
            replace(self.access, identity=self.log.memory.replica_id, rights=rights), self.name
        )

    def require_unrestricted(self, doing: str) -> None:
        """Refuse what cannot be screened, if the policy hides anything from the caller."""
        self.session.caller.require_unrestricted(doing)

    def is_revoked(self) -> bool:
        """Look the token up again."""
        return self.token is not None and access_of(self.memory.store, self.token) is None

    def namespace(self, right: str, namespace: str) -> str:
        """Return a namespace as it is stored, if the token has a right in it."""
        name = clean_name(namespace, "namespace")
        self.access.require(right, name)
        return name
