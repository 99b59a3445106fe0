"""Between CrewAI's records and text memories."""

from datetime import datetime
from typing import Any

from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.integrations._keyed import DISPUTED
from statefuse.integrations._text_memories import Edit, TextMemory, clean_scope, subject_for_scope
from statefuse.values import clean_mapping, to_datetime, to_micros

with needing("crewai"):
    from crewai.memory.types import MemoryRecord

_USUAL_IMPORTANCE = 0.5


def record_of(memory: TextMemory, accessed: datetime | None) -> Any:
    """Return a memory's record. CrewAI's times are in UTC, with no zone."""
    importance = memory.details.get("importance")
    return MemoryRecord(
        id=memory.id,
        content=memory.text,
        scope=memory.scope,
        categories=memory.topics,
        metadata=metadata_of(memory) | (memory.held.mark if memory.held.disputed else {}),
        importance=importance if _is_importance(importance) else _USUAL_IMPORTANCE,
        created_at=memory.time("created_at").replace(tzinfo=None),
        last_accessed=(accessed or memory.time("updated_at")).replace(tzinfo=None),
        source=memory.detail("source", str),
        private=memory.private,
    )


def metadata_of(memory: TextMemory) -> dict[str, Any]:
    """Return a copy of the metadata that CrewAI gave. Only a real dispute may bring the mark."""
    metadata = clean_mapping(memory.detail("metadata", dict), "metadata")
    metadata.pop(DISPUTED, None)
    return metadata


def edit_of(record: Any, old: TextMemory | None) -> Edit:
    """Return the edit that stores a record."""
    if not _is_importance(record.importance):
        raise ValidationError("importance", f"must be from 0 to 1, not {record.importance!r:.40}")
    metadata, scope = clean_mapping(record.metadata, "metadata"), clean_scope(record.scope)
    if metadata.pop(DISPUTED, None):  # It was read in a dispute, and the mark is not the caller's metadata.
        metadata.pop("conflict_ids", None)
        metadata.pop("candidates", None)
    subject = old.held.key.subject if old and old.scope == scope else subject_for_scope(scope)
    details = {
        "scope": scope if scope.count("/") > 2 and not subject.startswith("/") else None,
        "topics": record.categories,
        "metadata": metadata,
        "importance": record.importance,
        "created_at": to_datetime(to_micros(record.created_at, "created_at")).isoformat(),
    }
    # Consolidation builds its update without `source` and `private`, which would publish a private record.
    if old and record.source is None:
        return Edit(record.id, subject, record.content, details, old.private or record.private, old)
    return Edit(record.id, subject, record.content, details | {"source": record.source}, record.private, old)


def _is_importance(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1
