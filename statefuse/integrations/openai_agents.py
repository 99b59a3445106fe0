"""The OpenAI Agents SDK on statefuse: a session that is a conversation, and tools for shared memory."""

import asyncio
import json
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import Message, Part
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import NAMESPACE
from statefuse.integrations._tools import MemoryTools, Tool
from statefuse.memory import Memory

with needing("openai-agents"):
    from agents import FunctionTool

__all__ = ["StateFuseSession", "memory_tools"]

Item = dict[str, Any]


class StateFuseSession(ChatHistory[Item]):
    """A `Session` for `Runner.run(..., session=)`. The arguments are those of `Conversation`."""

    framework = "openai_agents"
    session_settings: Any = None

    def __init__(self, memory: Memory, thread: str, **options: Any) -> None:
        super().__init__(memory, thread, **options)
        self.session_id = thread

    async def get_items(self, limit: int | None = None) -> list[Item]:
        """List the items, or the last `limit` of them."""
        items = await asyncio.to_thread(self.read)
        limit = getattr(self.session_settings, "limit", None) if limit is None else limit
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[Item]) -> None:
        """Add items, all or none."""
        await asyncio.to_thread(self.append, items)

    async def pop_item(self) -> Item | None:
        """Take off the last item and return it. It stays in the stream's history."""
        popped: list[Item] = []

        def without_last(items: list[Item]) -> list[Item]:
            popped.extend(items[-1:])
            return items[:-1]

        if await self.get_items(1):
            await asyncio.to_thread(self.edit, without_last)
        return popped[0] if popped else None

    async def clear_session(self) -> None:
        """Take off all items. `conversation.erase()` removes them for good."""
        await asyncio.to_thread(self.conversation.clear)

    def dump(self, item: Item) -> Any:
        return item

    def load(self, native: Any) -> Item:
        return {**native}

    def to_common(self, item: Item) -> Message:
        match item:
            case {"type": "function_call"}:
                return Message("assistant", [Part.call(item["call_id"], item["name"], item["arguments"])])
            case {"type": "function_call_output", "output": str() | list() as output}:
                said = Message("tool", _parts(output))
                others = [part for part in said.parts if part.type != "text"]
                return Message("tool", [Part.result(item["call_id"], said.text), *others])
            case {"role": role}:
                return Message("system" if role == "developer" else role, _parts(item.get("content") or []))
        return Message("assistant", [Part(item.get("type") or "item_reference")])

    def from_common(self, message: Message) -> list[Item]:
        for each in message.results:
            return [{"type": "function_call_output", "call_id": each.id, "output": each.response}]
        content = list(filter(None, map(_content, message.parts))) if message.attachments else message.text
        calls = [
            {
                "type": "function_call",
                "call_id": each.id,
                "name": each.name,
                "arguments": json.dumps(each.arguments),
            }
            for each in message.calls
        ]
        return [{"role": message.role, "content": content}, *calls] if content else [*calls]


def _parts(content: str | list[Item]) -> list[Part]:
    return [Part.text(content)] if isinstance(content, str) else list(map(_part, content))


def _part(content: Item) -> Part:
    match content:
        case {"text": str(text)} | {"refusal": str(text)}:
            return Part.text(text)
        case {"type": "input_image"}:
            return Part.attachment("image", url=content.get("image_url"))
        case {"type": "input_file"}:
            return Part.attachment(None, url=content.get("file_data") or content.get("file_url"))
        case {"input_audio": {"data": data, "format": ending}}:
            return Part.attachment(f"audio/{ending}", base64=data)
    return Part(content["type"])


def _content(part: Part) -> Item | None:
    if part.type == "text":
        return {"type": "input_text", "text": part.content}
    if part.modality == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    file = {"file_url": part.uri} if part.uri else {"file_data": part.url, "filename": "attachment"}
    return {"type": "input_file", **file} if part.modality == "document" else None


def memory_tools(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> list[Any]:
    """Return `recall` and `remember`, for `Agent(tools=)`. The arguments are those of `MemoryTools`."""

    def wrapped(tool: Tool) -> Any:
        async def invoke(_: object, arguments: str) -> str:
            return await asyncio.to_thread(tool.run, arguments)

        return FunctionTool(tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False)

    return list(map(wrapped, MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)))
