"""The methods of Agno's `BaseDb` for user memories."""

from collections.abc import Callable, Iterable
from typing import Any
from uuid import uuid4

from statefuse._collections import grouped
from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.integrations._text_memories import Edit, TextMemories, TextMemory, subject_for_user
from statefuse.integrations.agno._rows import Row, has, in_order, page_of
from statefuse.values import glimpse, to_datetime

with needing("agno"):
    from agno.db.schemas.memory import UserMemory

_OWN_DETAILS = "input", "feedback", "agent_id", "team_id"
_LAST_SECOND = 253_402_214_399  # Agno prints times in the local zone, which needs a day's room in year 9999.


class UserMemories:
    """Each method is that of `BaseDb`. With a `user_id` it reads and changes only that user's subject."""

    _memories: TextMemories

    def upsert_user_memory(self, memory: UserMemory, deserialize: bool | None = True) -> Any:
        """Add or change a memory. Of a disputed one it changes this replica's side."""
        return self._upsert([memory], deserialize, lambda each, old: None if old else each.created_at)[0]

    def upsert_memories(
        self, memories: list[UserMemory], deserialize: bool | None = True, preserve_updated_at: bool = False
    ) -> list[Any]:
        """Add or change memories, all or none."""
        return self._upsert(
            memories, deserialize, lambda each, _: each.updated_at if preserve_updated_at else None
        )

    def get_user_memory(
        self, memory_id: str, deserialize: bool | None = True, user_id: str | None = None
    ) -> Any:
        """Return a memory, if there is one."""
        found = self._named([memory_id], user_id)
        return _given(self._memories.handed(found[0]), deserialize) if found else None

    def get_user_memories(
        self,
        user_id: str | None = None,
        agent_id: str | None = None,
        team_id: str | None = None,
        topics: list[str] | None = None,
        search_content: str | None = None,
        limit: int | None = None,
        page: int | None = None,
        sort_by: str | None = None,
        sort_order: str | None = None,
        deserialize: bool | None = True,
    ) -> Any:
        """List the memories that meet all the conditions."""
        found = {each.id: each for each in self._of(user_id)}
        rows = [
            row
            for row in map(_row_of, found.values())
            if has(row, agent_id=agent_id, team_id=team_id)
            and {topic.lower() for topic in topics or ()} <= {topic.lower() for topic in row["topics"] or ()}
            and (search_content or "").lower() in row["memory"].lower()
        ]
        shown = page_of(in_order(rows, sort_by, sort_order), limit, page)
        given = [_given(self._memories.handed(found[row["memory_id"]]), deserialize) for row in shown]
        return given if deserialize else (given, len(rows))

    def get_all_memory_topics(self, user_id: str | None = None) -> list[str]:
        """List the topics in use."""
        return sorted({topic for each in self._of(user_id) for topic in each.topics})

    def get_user_memory_stats(
        self, limit: int | None = None, page: int | None = None, user_id: str | None = None
    ) -> tuple[list[Row], int]:
        """Count each user's memories, starting with the user whose changed last."""
        owned = (_row_of(each) for each in self._of(user_id) if each.user_id is not None)
        stats = [
            {
                "user_id": user,
                "total_memories": len(rows),
                "last_memory_updated_at": max(row["updated_at"] for row in rows),
            }
            for user, rows in grouped(owned, lambda row: row["user_id"]).items()
        ]
        return page_of(in_order(stats, "last_memory_updated_at", "desc"), limit, page), len(stats)

    def delete_user_memory(self, memory_id: str, user_id: str | None = None) -> None:
        """Retract a memory."""
        self.delete_user_memories([memory_id], user_id)

    def delete_user_memories(self, memory_ids: list[str], user_id: str | None = None) -> None:
        """Retract memories, all or none."""
        self._memories.delete(self._named(memory_ids, user_id))

    def clear_memories(self) -> None:
        """Retract the memories of all users."""
        self._memories.delete(self._of(None))

    def _of(self, user_id: str | None) -> list[TextMemory]:
        return list(filter(_is_visible, self._memories.scan(_within(user_id))))

    def _named(self, memory_ids: Iterable[str], user_id: str | None) -> list[TextMemory]:
        found = map(self._memories.finder(_within(user_id)), memory_ids)
        return [each for each in found if each and _is_visible(each)]

    def _upsert(
        self,
        memories: list[UserMemory],
        deserialize: bool | None,
        updated_at: Callable[[UserMemory, TextMemory | None], int | None],
    ) -> list[Any]:
        if not all(isinstance(each, UserMemory) for each in memories):
            raise ValidationError("memory", "must be a UserMemory")
        finders = {user: self._memories.finder(_within(user)) for user in {m.user_id for m in memories}}
        edits = {}
        for each in memories:
            each.memory_id = str(uuid4()) if each.memory_id is None else each.memory_id
            old = finders[each.user_id](each.memory_id)
            if old and not _is_visible(old):
                raise ValidationError("memory_id", f"{each.memory_id!r} is the id of a private record")
            details = {name: getattr(each, name) for name in (*_OWN_DETAILS, "topics")}
            details["updated_at"] = _iso(updated_at(each, old), "updated_at")
            details["created_at"] = (
                old.time("created_at").isoformat() if old else _iso(each.created_at, "created_at")
            )
            subject = old.held.key.subject if old else subject_for_user(each.user_id)
            private = bool(old and old.private)
            edits[subject, each.memory_id] = Edit(each.memory_id, subject, each.memory, details, private, old)
        self._memories.write(edits.values())
        # These are not `handed`: a write that has succeeded must not raise.
        finders = {subject: self._memories.finder(subject) for subject in {key[0] for key in edits}}
        stored = (finders[subject](memory_id) for subject, memory_id in edits)
        return [_given(each, deserialize) for each in stored if each]


def _within(user_id: str | None) -> str | None:
    return None if user_id is None else subject_for_user(user_id)


def _is_visible(memory: TextMemory) -> bool:
    """Agno has no private memories, so one of CrewAI's shows only if its source is its user."""
    return not memory.private or memory.user_id == memory.detail("source", str) is not None


def _iso(seconds: int | None, field: str) -> str | None:
    if seconds is not None and not 0 <= seconds <= _LAST_SECOND:
        raise ValidationError(field, f"must be seconds since 1970, not {glimpse(seconds)}")
    return None if seconds is None else to_datetime(int(seconds) * 1_000_000).isoformat()


def _row_of(memory: TextMemory) -> Row:
    times = {name: int(memory.time(name).timestamp()) for name in ("created_at", "updated_at")}
    return {
        "memory_id": memory.id,
        "memory": memory.text,
        "user_id": memory.user_id,
        "topics": memory.topics or None,
        **{name: memory.detail(name, str) for name in _OWN_DETAILS},
        **{name: min(max(seconds, 0), _LAST_SECOND) for name, seconds in times.items()},
    }


def _given(memory: TextMemory, deserialize: bool | None) -> Any:
    return UserMemory.from_dict(_row_of(memory)) if deserialize else _row_of(memory)
