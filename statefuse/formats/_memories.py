"""The JSON that other memory systems write: Mem0, the MCP memory server and Letta.

A reader takes one top-level object, and yields a record for each memory in it. It counts in `skipped`
what it leaves out, and raises `ValueError` for an object of another shape.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, TypeVar

import msgspec

from statefuse.values import parse_iso

T = TypeVar("T")
Record = dict[str, Any]

_OWNERS = "user_id", "agent_id", "app_id", "run_id"
# Mem0 works these out from the text or from a query.
_DERIVED = "hash", "score"


class _Entity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str | None = None
    observations: list[Any] | None = None


class _Relation(msgspec.Struct, rename={"start": "from", "relation_type": "relationType"}):
    start: str
    to: str
    relation_type: str


class _Block(msgspec.Struct):
    label: str | None = None
    value: str | None = None
    id: str | None = None
    description: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class _Agent(msgspec.Struct):
    name: str
    system: str | None = None
    block_ids: list[str] | None = None
    core_memory: list[_Block] | None = None  # Before blocks could be shared.


def shape_of(item: Record) -> str | None:
    """Return the system that wrote an object, if it is one of these."""
    if "core_memory" in item or {"agents", "blocks"} <= item.keys():
        return "letta"
    is_line = item.get("type") in ("entity", "relation") and not item.keys().isdisjoint(["name", "from"])
    if is_line or {"entities", "relations"} <= item.keys():
        return "mcp"
    memories = (each for each in _mem0_list(item) or [item] if isinstance(each, dict) and "memory" in each)
    return "mem0" if any(not each.keys().isdisjoint(["id", *_OWNERS]) for each in memories) else None


def read_mem0(item: Record, skipped: Counter[str]) -> Iterator[Record]:
    """Read one memory, or the answer of `get_all`. A memory's owner is its subject."""
    memories = _mem0_list(item)
    for memory in [item] if memories is None else _typed(memories, list[Record]):
        if "memory" not in memory:
            raise ValueError("a memory has no field `memory`")
        details = {key: each for key, each in memory.items() if each is not None and key not in _DERIVED}
        record = {
            "subject": next((details[owner] for owner in _OWNERS if details.get(owner)), "mem0"),
            "predicate": "memory",
            "value": details.pop("memory", None),
            "multi_valued": True,
            "id": details.get("id"),
            "metadata": details,
        }
        last_day = parse_iso(str(details.get("expiration_date")))
        if last_day and last_day.year < 9999:
            record["valid_until"] = (last_day + timedelta(days=1)).date().isoformat()
        yield record
    if memories is not None:
        _count_lists(item, ("results", "memories"), skipped)


def _mem0_list(item: Record) -> list[Any] | None:
    return next((item[key] for key in ("results", "memories") if isinstance(item.get(key), list)), None)


def read_mcp(item: Record, skipped: Counter[str]) -> Iterator[Record]:
    """Read a line of the server's file, or the answer of its `read_graph`."""
    if "entities" in item:
        entities, relations = item["entities"], item.get("relations") or []
        _count_lists(item, ("entities", "relations"), skipped)
    else:
        entities, relations = ([item] if item.get("type") == each else [] for each in ("entity", "relation"))
        if not entities and not relations:
            raise ValueError("it is neither an entity nor a relation")
    for entity, fields in zip(_typed(entities, list[_Entity]), entities, strict=True):
        about = {"subject": entity.name, "metadata": _rest(fields, _Entity)}
        yield about | {"predicate": "type", "value": entity.entity_type}
        for text in entity.observations or ():
            yield about | {"predicate": "observation", "value": text, "multi_valued": True}
    for relation, fields in zip(_typed(relations, list[_Relation]), relations, strict=True):
        link = {"subject": relation.start, "predicate": relation.relation_type, "value": relation.to}
        yield link | {"multi_valued": True, "metadata": _rest(fields, _Relation)}


def _rest(fields: Record, shape: type[msgspec.Struct]) -> Record:
    """Return the fields that forks of the server add, such as times."""
    return {key: each for key, each in fields.items() if key not in ("type", *shape.__struct_encode_fields__)}


def read_letta(item: Record, skipped: Counter[str]) -> Iterator[Record]:
    """Read an agent file. An agent is a subject, and its system prompt and each block a predicate."""
    agents = item.get("agents", [item])
    blocks = {block.id: block for block in _typed(item.get("blocks") or [], list[_Block])}
    unattached, names = dict(blocks), Counter[str]()
    for agent, fields in zip(_typed(agents, list[_Agent]), agents, strict=True):
        names[agent.name] += 1
        name = agent.name if names[agent.name] == 1 else f"{agent.name} ({names[agent.name]})"
        prompt = {"predicate": "system prompt", "value": agent.system, "kind": "instruction"}
        yield {"subject": name, "id": f"{name}/system", **prompt}
        for block_id in agent.block_ids or ():
            if block_id not in blocks:
                raise ValueError(f"the agent {agent.name!r} has the block {block_id!r}, which is missing")
            unattached.pop(block_id, None)
        for block in agent.core_memory or map(blocks.__getitem__, agent.block_ids or ()):
            yield _block_record(name, block)
        skipped["messages"] += len(_typed(fields.get("messages") or [], list[Any]))
    yield from (_block_record("letta", block) for block in unattached.values())
    if "agents" in item:
        _count_lists(item, ("agents", "blocks"), skipped)
    else:
        skipped["tools"] += len(_typed(item.get("tools") or [], list[Any]))


def _block_record(agent: str, block: _Block) -> Record:
    details = {
        "description": block.description,
        "created_at": block.created_at,
        "updated_at": block.updated_at,
    }
    return {
        "subject": agent,
        "predicate": block.label or "block",
        "value": block.value,
        "id": f"{agent}/{block.label or 'block'}",  # The file's own ids are numbered anew in each export.
        "metadata": {key: each for key, each in details.items() if each},
    }


def _count_lists(item: Record, used: tuple[str, ...], skipped: Counter[str]) -> None:
    skipped.update(
        {key: len(each) for key, each in item.items() if key not in used and isinstance(each, list)}
    )


def _typed(content: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


READERS: dict[str, Callable[[Record, Counter[str]], Iterator[Record]]] = {
    "mem0": read_mem0,
    "mcp": read_mcp,
    "letta": read_letta,
}
