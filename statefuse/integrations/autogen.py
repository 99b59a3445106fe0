"""AutoGen on statefuse: a model context that is a conversation, a `Memory`, and tools for shared memory."""

import asyncio
import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import Message, Part
from statefuse.errors import ValidationError
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import NAMESPACE
from statefuse.integrations._tools import MemoryTools, Tool
from statefuse.memory import Memory
from statefuse.wording import spelled

with needing("autogen"):
    from autogen_core import FunctionCall, Image, models
    from autogen_core import memory as memories
    from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
    from autogen_core.tools import BaseTool
    from pydantic import RootModel

__all__ = ["StateFuseChatContext", "StateFuseMemory", "memory_tools"]


class StateFuseChatContext(ChatHistory[Any], ChatCompletionContext):
    """A context for `AssistantAgent(model_context=)`. The arguments are those of `Conversation`."""

    framework = "autogen"
    recalled = ""  # Not stored, or it would outlive a correction or an erasure of what it quotes.

    async def add_message(self, message: Any) -> None:
        """Add a message."""
        await asyncio.to_thread(self.append, [message])

    async def get_messages(self) -> list[Any]:
        """List the messages, after what a `StateFuseMemory` last recalled."""
        recalled = [models.SystemMessage(content=self.recalled)] if self.recalled else []
        return recalled + await asyncio.to_thread(self.read)

    async def clear(self) -> None:
        """Take off all messages. `conversation.erase()` removes them for good."""
        self.recalled = ""
        await asyncio.to_thread(self.conversation.clear)

    async def save_state(self) -> Mapping[str, Any]:
        """Return the messages, as AutoGen's own contexts do."""
        return {"messages": list(map(self.dump, await asyncio.to_thread(self.read)))}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """Go back to a saved state."""
        await asyncio.to_thread(self.replace, ChatCompletionContextState.model_validate(state).messages)

    def dump(self, item: Any) -> Any:
        return item.model_dump(mode="json")

    def load(self, native: Any) -> Any:
        return ChatCompletionContextState(messages=[native]).messages[0]

    def to_common(self, item: Any) -> Message:
        role = {"SystemMessage": "system", "UserMessage": "user", "AssistantMessage": "assistant"}.get(
            item.type
        )
        parts = list(map(_part, [item.content] if isinstance(item.content, str) else item.content))
        if thought := getattr(item, "thought", None):  # Beside calls, it is what the model said.
            parts.insert(0, Part("reasoning" if isinstance(item.content, str) else "text", thought))
        return Message(role or "tool", parts, getattr(item, "source", None))

    def from_common(self, message: Message) -> list[Any]:
        for each in message.results:
            result = {
                "content": each.response,
                "name": each.name,
                "call_id": each.id,
                "is_error": each.is_error,
            }
            return [models.FunctionExecutionResultMessage(content=[result])]
        source = name if (name := message.name or "").isidentifier() and name.isascii() else message.role
        if calls := [FunctionCall(each.id, json.dumps(each.arguments), each.name) for each in message.calls]:
            return [models.AssistantMessage(content=calls, thought=message.text or None, source=source)]
        if message.role == "assistant":
            return [models.AssistantMessage(content=message.text, source=source)]
        if message.role == "system":
            return [models.SystemMessage(content=message.text)]
        images = [
            Image.from_base64(p.content) for p in message.parts if (p.type, p.modality) == ("blob", "image")
        ]
        content = [*filter(None, [message.text]), *images] if images else message.text
        return [models.UserMessage(content=content, source=source)] if content else []


def _part(content: Any) -> Part:
    if isinstance(content, str):
        return Part.text(content)
    if isinstance(content, Image):
        return Part.attachment("image/png", base64=content.to_base64())
    if isinstance(content, FunctionCall):
        return Part.call(content.id, content.name, content.arguments)
    return Part.result(content.call_id, content.content, content.is_error)


class StateFuseMemory(memories.Memory):
    """Shared memory for `AssistantAgent(memory=[...])`. The arguments are those of `MemoryTools`."""

    def __init__(self, memory: Memory, **options: Any) -> None:
        self._tools = MemoryTools(memory, **options)

    async def update_context(self, model_context: Any) -> Any:
        """Give the model what is remembered about the last thing that a user said."""
        said = [each for each in await model_context.get_messages() if each.type == "UserMessage"]
        content = said[-1].content if said else ""
        texts = [content] if isinstance(content, str) else [each for each in content if isinstance(each, str)]
        found = await self.query(" ".join(texts))
        text = found.results[0].content if found.results else ""
        if isinstance(model_context, StateFuseChatContext):
            model_context.recalled = text
        elif text:
            await model_context.add_message(models.SystemMessage(content=text))
        return memories.UpdateContextResult(memories=found)

    async def query(self, query: Any, cancellation_token: Any = None, **_: Any) -> Any:
        """Return the best matches as one text, with disputes marked."""
        text = await asyncio.to_thread(self._tools.recall, str(getattr(query, "content", query)))
        results = [memories.MemoryContent(content=text, mime_type="text/plain")] if text else []
        return memories.MemoryQueryResult(results=results)

    async def add(self, content: Any, cancellation_token: Any = None) -> None:
        """Remember text or JSON. A `subject` and a `predicate` in its metadata name its key."""
        if not isinstance(value := content.content, str | dict):
            raise ValidationError("content", f"must be text or a dict, not {type(value).__name__}")
        rest, name = {**(content.metadata or {})}, sha256(spelled(value).encode()).hexdigest()[:32]
        key = rest.pop("subject", "/"), rest.pop("predicate", f"memory:{name}")
        await asyncio.to_thread(self._tools.remember, *key, value, metadata=rest)

    async def clear(self) -> None:
        """Retract what this caller remembered. Others' claims stay."""
        await asyncio.to_thread(self._tools.forget)

    async def close(self) -> None:
        """Do nothing: the memory is closed by whoever opened it."""


class _Tool(BaseTool):
    def __init__(self, tool: Tool) -> None:
        super().__init__(RootModel[dict[str, Any]], str, tool.name, tool.description)
        self._tool = tool

    @property
    def schema(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self._tool.parameters}

    async def run(self, args: Any, cancellation_token: Any) -> str:
        return await self._tool.acall(**args.root)


def memory_tools(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> list[Any]:
    """Return `recall` and `remember`, for an agent's `tools=`. It takes `MemoryTools`' arguments."""
    return list(map(_Tool, MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)))
