"""`StateFuseStorage`: CrewAI's `StorageBackend` over text memories."""

from asyncio import to_thread
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.integrations._keyed import MARK, NAMESPACE
from statefuse.integrations._text_memories import TextMemories, TextMemory, clean_scope
from statefuse.integrations.crewai._records import edit_of, metadata_of, record_of
from statefuse.integrations.crewai._vectors import Vectors
from statefuse.language import Embedder
from statefuse.memory import Memory
from statefuse.review import Resolver
from statefuse.session import restricted
from statefuse.values import to_datetime, to_micros

with needing("crewai"):
    from crewai.memory.types import MemoryRecord, ScopeInfo


class StateFuseStorage:
    """A storage for `crewai.Memory` whose records are claims. It is safe to use from several threads.

    Args:
        embedder: The function, or CrewAI's provider settings, that `crewai.Memory` is given too.
        on_conflict: What a read of a disputed record does: `mark` it, `raise`, or ask a resolver.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica. A denied
            record is absent, a redacted one reads as `[redacted]`, and changing either raises `AccessError`.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        embedder: Embedder | dict[str, Any],
        namespace: str = NAMESPACE,
        on_conflict: str | Resolver = MARK,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._memories = TextMemories(restricted(memory, policy, caller), namespace, on_conflict)
        self._vectors = Vectors(embedder)
        self._accessed: dict[str, datetime] = {}

    def __deepcopy__(self, _: object) -> "StateFuseStorage":
        return self  # A copy of a crew or a flow uses the same log.

    def save(self, records: list[MemoryRecord]) -> None:
        """Store records, all or none. One whose id is held takes its place."""
        find, latest = self._memories.finder(), {record.id: record for record in records}
        self._memories.write(edit_of(record, find(record.id)) for record in latest.values())

    def update(self, record: MemoryRecord) -> None:
        """Change a record. Of a disputed one it changes this replica's side."""
        self.save([record])

    def get_record(self, record_id: str) -> MemoryRecord | None:
        """Return a record, if there is one."""
        return (found := self._memories.finder()(record_id)) and self._record(found)

    def touch_records(self, record_ids: list[str]) -> None:
        """Note that records were recalled. Only this process knows, so that reads add nothing to the log."""
        self._accessed.update(dict.fromkeys(record_ids, datetime.now(timezone.utc)))

    def search(
        self,
        query_embedding: list[float],
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        metadata_filter: dict[str, Any] | None = None,
        limit: int = 10,
        min_score: float = 0.0,
    ) -> list[tuple[MemoryRecord, float]]:
        """Return the nearest records with their scores. A disputed one is as near as its nearest side."""
        live = self._memories.scan()
        matching = _matching(live, scope_prefix, categories, metadata_filter)
        scores = self._vectors.scores(query_embedding, _texts(matching), _texts(live))
        scored = [(each, max(scores.get(side, 0.0) for side in each.sides)) for each in matching]
        best = sorted((hit for hit in scored if hit[1] >= min_score), key=lambda hit: -hit[1])
        return [(self._record(each), score) for each, score in best[: max(limit, 0)]]

    def delete(
        self,
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        record_ids: list[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: dict[str, Any] | None = None,
    ) -> int:
        """Retract the records that meet all the conditions, and count them. An empty list matches none."""
        if record_ids is None:
            named = self._memories.scan()
        else:
            named = list(filter(None, map(self._memories.finder(), set(record_ids))))
        doomed = [] if categories == [] else _matching(named, scope_prefix, categories, metadata_filter)
        if older_than is not None:
            cutoff = to_datetime(to_micros(older_than, "older_than"))
            doomed = [each for each in doomed if each.time("created_at") < cutoff]
        self._memories.delete(doomed)
        return len(doomed)

    def reset(self, scope_prefix: str | None = None) -> None:
        """Retract the records of a scope, or all."""
        self.delete(scope_prefix)

    def list_records(
        self, scope_prefix: str | None = None, limit: int = 200, offset: int = 0
    ) -> list[MemoryRecord]:
        """List records, newest first."""
        page = self._under(scope_prefix)[::-1][offset : offset + limit] if limit > 0 <= offset else []
        return list(map(self._record, page))

    def get_scope_info(self, scope: str) -> ScopeInfo:
        """Describe a scope, with all that lies under it."""
        found = self._under(scope)
        times = [each.time("created_at").replace(tzinfo=None) for each in found]
        return ScopeInfo(
            path=clean_scope(scope),
            record_count=len(found),
            categories=sorted({topic for each in found for topic in each.topics}),
            oldest_record=min(times, default=None),
            newest_record=max(times, default=None),
            child_scopes=_children(found, scope),
        )

    def list_scopes(self, parent: str = "/") -> list[str]:
        """List the scopes directly under one."""
        return _children(self._under(parent), parent)

    def list_categories(self, scope_prefix: str | None = None) -> dict[str, int]:
        """Count the records of each category."""
        return dict(Counter(topic for each in self._under(scope_prefix) for topic in each.topics))

    def count(self, scope_prefix: str | None = None) -> int:
        """Count the records in and under a scope."""
        return len(self._under(scope_prefix))

    async def asave(self, records: list[MemoryRecord]) -> None:
        """`save`, in a thread."""
        await to_thread(self.save, records)

    async def asearch(self, *arguments: Any, **options: Any) -> list[tuple[MemoryRecord, float]]:
        """`search`, in a thread."""
        return await to_thread(self.search, *arguments, **options)

    async def adelete(self, *arguments: Any, **options: Any) -> int:
        """`delete`, in a thread."""
        return await to_thread(self.delete, *arguments, **options)

    def _under(self, scope: str | None) -> list[TextMemory]:
        return _matching(self._memories.scan(), scope, None, None)

    def _record(self, memory: TextMemory) -> MemoryRecord:
        return record_of(self._memories.handed(memory), self._accessed.get(memory.id))


def _inside(scope: str | None) -> str:
    return clean_scope(scope or "").rstrip("/") + "/"


def _matching(
    memories: Iterable[TextMemory],
    scope: str | None,
    categories: list[str] | None,
    metadata: dict[str, Any] | None,
) -> list[TextMemory]:
    inside = _inside(scope)
    return [
        each
        for each in memories
        if f"{each.scope}/".startswith(inside)
        and (not categories or any(category in each.topics for category in categories))
        and all(metadata_of(each).get(name) == value for name, value in (metadata or {}).items())
    ]


def _children(memories: Iterable[TextMemory], scope: str) -> list[str]:
    inside = _inside(scope)
    names = {each.scope[len(inside) :].partition("/")[0] for each in memories}
    return sorted(inside + name for name in names if name)


def _texts(memories: Iterable[TextMemory]) -> set[str]:
    return {side for each in memories for side in each.sides}
