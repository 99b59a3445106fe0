"""LlamaIndex on statefuse: a chat store whose keys are conversations, a memory block, and tools."""

import asyncio
from base64 import b64encode
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import AGENT, TRUNCATION, Message, Part
from statefuse.conversations import NAMESPACE as RUNS
from statefuse.errors import ValidationError
from statefuse.formats import text_of
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import NAMESPACE
from statefuse.integrations._tools import MemoryTools, Tool
from statefuse.memory import Memory
from statefuse.runs import Runs

with needing("llama-index"):
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import BaseMemoryBlock
    from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore
    from llama_index.core.tools import FunctionTool, ToolMetadata

__all__ = ["StateFuseChatHistory", "StateFuseChatStore", "StateFuseMemoryBlock", "memory_tools"]

_ACTIVE, _ARCHIVED, _ARCHIVE = "active", "archived", "llama_index_archive"
_ROLES = {"developer": "system", "chatbot": "assistant", "model": "assistant", "function": "tool"}
_BYTES = {"image": "image", "audio": "audio", "video": "video", "document": "data"}


class StateFuseChatHistory(ChatHistory[Any]):
    """A conversation as `ChatMessage`s. A file that a block names by its path is stored by its content."""

    framework = "llama_index"

    def dump(self, item: Any) -> Any:
        native = item.model_dump(mode="json")
        native["additional_kwargs"].pop("images", None)  # They are among the blocks too.
        for block in native["blocks"]:
            if path := block.get("path"):
                field = _BYTES[block["block_type"]]
                block |= {"path": None, field: block[field] or b64encode(Path(path).read_bytes()).decode()}
        return native

    def load(self, native: Any) -> Any:
        blocks = [each for block in native["blocks"] for each in [block, *_nested(block)]]
        if "images" in native["additional_kwargs"] or any(each.get("path") for each in blocks):
            raise ValueError("LlamaIndex would open a path that a peer named")
        return ChatMessage.model_validate(native)

    def to_common(self, item: Any) -> Message:
        role, parts = (
            _ROLES.get(item.role.value, item.role.value),
            list(map(_part, self.dump(item)["blocks"])),
        )
        if role == "tool":
            result = Part.result(item.additional_kwargs.get("tool_call_id"), item.content or "")
            parts = [result, *(each for each in parts if each.type != "text")]
        return Message(role, parts)

    def from_common(self, message: Message) -> list[Any]:
        for each in message.results:
            return [ChatMessage(each.response, role="tool", additional_kwargs={"tool_call_id": each.id})]
        return [ChatMessage(role=message.role, blocks=list(map(_block, message.parts)))]


class _Window(StateFuseChatHistory):
    """A history whose first messages may be archived."""

    def archived(self) -> int:
        """How many of the first messages LlamaIndex has moved out of its window."""
        events = (e for e in reversed(self.conversation.stream.events()) if e.kind in (_ARCHIVE, TRUNCATION))
        count = next((event.data.get("count") for event in events), 0)
        return max(count, 0) if type(count) is int else 0

    def archive(self, count: int) -> None:
        if count != self.archived():
            self.conversation.stream.append(_ARCHIVE, {"count": count})

    def span(self, status: Any) -> slice:
        return {_ACTIVE: slice(count := self.archived(), None), _ARCHIVED: slice(count)}.get(
            status, slice(None)
        )

    def take(self, status: Any, which: slice) -> list[Any]:
        items, archived = self.read(), self.archived()
        gone = range(len(items))[self.span(status)][which]
        self.replace(item for at, item in enumerate(items) if at not in gone)
        self.archive(archived - sum(at < archived for at in gone))
        return [items[at] for at in gone]


def _nested(block: dict[str, Any]) -> list[Any]:
    inner = [block["cited_content"]] if "cited_content" in block else block.get("content")
    return inner if isinstance(inner, list) else []


def _part(block: dict[str, Any]) -> Part:
    match kind := block["block_type"]:
        case "text":
            return Part.text(block["text"])
        case "tool_call":
            return Part.call(block["tool_call_id"], block["tool_name"], block["tool_kwargs"])
        case _ if kind in _BYTES:
            media = f"audio/{block['format']}" if block.get("format") else block.get(f"{kind}_mimetype")
            return Part.attachment(media or kind, url=block["url"], base64=block[_BYTES[kind]])
    return Part("reasoning", block["content"]) if kind == "thinking" else Part(kind)


def _block(part: Part) -> dict[str, Any]:
    if part.type == "text":
        return {"block_type": "text", "text": part.content}
    if part.type == "tool_call":
        return {
            "block_type": "tool_call",
            "tool_call_id": part.id,
            "tool_name": part.name,
            "tool_kwargs": part.arguments,
        }
    kind = part.modality if part.modality in _BYTES else "document"
    source = {"url": part.uri} if part.uri else {_BYTES[kind]: part.content.encode()}
    return {"block_type": kind, f"{kind}_mimetype": part.mime_type, **source}


class StateFuseChatStore(AsyncDBChatStore):
    """A store for `Memory.from_defaults(thread, chat_store=)`. Each method is that of `AsyncDBChatStore`.

    Its keywords are those of `Conversation`. Deleted messages stay in the stream's history.
    """

    def __init__(self, memory: Memory, *, namespace: str = RUNS, **options: Any) -> None:
        super().__init__()
        self._history = lru_cache(128)(partial(_Window, memory, namespace=namespace, **options))
        self._streams = partial(Runs(memory).streams, namespace=namespace, agent=AGENT)

    async def get_messages(
        self, key: str, status: Any = _ACTIVE, limit: int | None = None, offset: int | None = None
    ) -> list[Any]:
        history = self._history(key)
        return await asyncio.to_thread(lambda: history.read()[history.span(status)][offset:][:limit])

    async def count_messages(self, key: str, status: Any = _ACTIVE) -> int:
        return len(await self.get_messages(key, status))

    async def add_message(self, key: str, message: Any, status: Any = _ACTIVE) -> None:
        await self.add_messages(key, [message], status)

    async def add_messages(self, key: str, messages: list[Any], status: Any = _ACTIVE) -> None:
        if status != _ACTIVE:
            raise ValidationError("status", "must be active, as only the oldest messages can be archived")
        await asyncio.to_thread(self._history(key).append, messages)

    async def set_messages(self, key: str, messages: list[Any], status: Any = _ACTIVE) -> None:
        await asyncio.to_thread(self._history(key).replace, messages)
        await asyncio.to_thread(self._history(key).archive, len(messages) if status == _ARCHIVED else 0)

    async def delete_message(self, key: str, idx: int) -> Any:
        return next(iter(await asyncio.to_thread(self._history(key).take, None, slice(idx, idx + 1))), None)

    async def delete_messages(self, key: str, status: Any = None) -> None:
        await asyncio.to_thread(self._history(key).take, status, slice(None))

    async def delete_oldest_messages(self, key: str, n: int) -> list[Any]:
        return await asyncio.to_thread(self._history(key).take, _ACTIVE, slice(n))

    async def archive_oldest_messages(self, key: str, n: int) -> list[Any]:
        history, oldest = self._history(key), await self.get_messages(key, limit=n)
        await asyncio.to_thread(lambda: history.archive(history.archived() + len(oldest)))
        return oldest

    async def get_keys(self) -> list[str]:
        return [text_of(each.thread) for each in await asyncio.to_thread(self._streams)]


class StateFuseMemoryBlock(BaseMemoryBlock):
    """Recalls for the user's last message, into the prompt. It takes `MemoryTools`' arguments."""

    def __init__(self, memory: Memory, *, name: str = "statefuse", **options: Any) -> None:
        super().__init__(name=name, accept_short_term_memory=False)
        self._tools = MemoryTools(memory, **options)

    async def _aget(self, messages: list[Any] | None = None, **_: Any) -> str:
        said = [each.content or "" for each in messages or () if each.role == "user"]
        return await asyncio.to_thread(self._tools.recall, said[-1]) if said else ""

    async def _aput(self, messages: list[Any]) -> None:
        raise ValidationError("messages", "are kept by StateFuseChatStore; for facts, use memory_tools")


class _Metadata(ToolMetadata):
    def __init__(self, tool: Tool) -> None:
        super().__init__(tool.description, tool.name)
        self._parameters = tool.parameters

    def get_parameters_dict(self) -> dict[str, Any]:
        return dict(self._parameters)


def memory_tools(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> list[Any]:
    """Return `recall` and `remember`, for an agent's `tools=`. The arguments are those of `MemoryTools`."""
    tools = MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)
    return [FunctionTool(each.call, _Metadata(each), each.acall) for each in tools]
