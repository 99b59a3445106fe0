"""`StateFuseDb`: the parts of Agno's `BaseDb`, put together."""

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.integrations._keyed import MARK, NAMESPACE, RAISE
from statefuse.integrations._text_memories import TextMemories
from statefuse.integrations.agno._conversations import Conversations
from statefuse.integrations.agno._memories import UserMemories
from statefuse.integrations.agno._not_carried import NotCarried
from statefuse.integrations.agno._runs import SessionRuns
from statefuse.integrations.agno._sessions import Sessions
from statefuse.memory import Memory
from statefuse.review import Resolver
from statefuse.session import restricted

with needing("agno"):
    from agno.db.base import BaseDb


class StateFuseDb(UserMemories, Sessions, SessionRuns, NotCarried, BaseDb):
    """An Agno database whose user memories are claims, and whose sessions are run streams.

    Reading a session that has forked raises `ConflictError`, until the fork is resolved.

    Args:
        on_conflict: What a read of a disputed memory does: `mark` it, `raise`, or ask a resolver.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica. A denied
            memory is absent, a redacted one reads as `[redacted]`, and changing either raises `AccessError`.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = NAMESPACE,
        on_conflict: str | Resolver = MARK,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        super().__init__()
        self._memories = TextMemories(restricted(memory, policy, caller), namespace, on_conflict)
        self._conversations = Conversations(memory, namespace)
        self._lists_forks = on_conflict != RAISE

    def __deepcopy__(self, _: object) -> "StateFuseDb":
        return self  # A copy of an agent uses the same log.

    def table_exists(self, table_name: str) -> bool:
        """Tell whether what Agno keeps in a table is carried."""
        return table_name in (self.session_table_name, self.runs_table_name, self.memory_table_name)

    def get_latest_schema_version(self, table_name: str) -> str:
        """Return the version of Agno's tables that the rows follow, so that it migrates nothing."""
        return "3.0.0"

    def upsert_schema_version(self, table_name: str, version: str) -> None:
        """Do nothing: each op states its own layout."""
