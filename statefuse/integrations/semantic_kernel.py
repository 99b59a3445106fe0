"""Semantic Kernel on statefuse: an agent thread that is a conversation, and a plugin for shared memory."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import Message, Part
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import NAMESPACE
from statefuse.integrations._tools import MemoryTools, Tool
from statefuse.memory import Memory

with needing("semantic-kernel"):
    from semantic_kernel import contents
    from semantic_kernel.agents import ChatHistoryAgentThread
    from semantic_kernel.contents.binary_content import BinaryContent
    from semantic_kernel.functions import (
        KernelFunctionFromMethod,
        KernelParameterMetadata,
        KernelPlugin,
        kernel_function,
    )

__all__ = ["StateFuseAgentThread", "memory_plugin"]


class StateFuseAgentThread(ChatHistory[Any], ChatHistoryAgentThread):
    """A thread for a `ChatCompletionAgent`. The arguments are those of `Conversation`; `delete` erases it."""

    framework = "semantic_kernel"

    def __init__(self, memory: Memory, thread: str, **options: Any) -> None:
        super().__init__(memory, thread, **options)
        self._id = thread

    def __len__(self) -> int:
        return len(self.read())

    async def get_messages(self) -> AsyncIterator[Any]:
        """Yield the messages, oldest first."""
        for message in await asyncio.to_thread(self.read):
            yield message

    async def _on_new_message(self, message: Any) -> None:
        item = (
            contents.ChatMessageContent(role="user", content=message) if isinstance(message, str) else message
        )
        if item.metadata.get("thread_id") != self._id:  # So an agent marks what it has already added.
            await asyncio.to_thread(self.append, [item])

    async def _delete(self) -> None:
        await asyncio.to_thread(self.conversation.erase, reason="the thread was deleted")

    def dump(self, item: Any) -> Any:
        return item.model_dump(mode="json", exclude_none=True, fallback=str)

    def load(self, native: Any) -> Any:
        return contents.ChatMessageContent.model_validate(native)

    def to_common(self, item: Any) -> Message:
        role = "system" if item.role.value == "developer" else item.role.value
        return Message(role, list(map(_part, item.items)), item.name)

    def from_common(self, message: Message) -> list[Any]:
        items = list(filter(None, map(_item, message.parts)))
        return [contents.ChatMessageContent(role=message.role, items=items)] if items else []


def _part(item: Any) -> Part:
    match item:
        case contents.TextContent():
            return Part.text(item.text)
        case contents.FunctionCallContent():
            return Part.call(item.id, item.name or item.function_name, item.arguments)
        case contents.FunctionResultContent():
            return Part.result(item.id, str(item.result))
        case BinaryContent() if item.data_uri:
            return Part.attachment(item.mime_type, base64=item.data_string)
        case BinaryContent():
            return Part.attachment(item.content_type, url=item.uri and str(item.uri))
    return Part(str(item.content_type))


def _item(part: Part) -> Any:
    match part.type:
        case "text":
            return contents.TextContent(text=part.content)
        case "tool_call":
            return contents.FunctionCallContent(
                id=part.id, name=part.name, arguments=json.dumps(part.arguments)
            )
        case "tool_call_response":
            return contents.FunctionResultContent(id=part.id, name=part.name, result=part.response)
    source = {"uri": part.uri} if part.uri else {"data_uri": part.url}
    return contents.ImageContent(**source) if part.modality == "image" else None


def memory_plugin(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> Any:
    """Return the plugin `memory`, with `recall` and `remember`. The arguments are those of `MemoryTools`."""
    tools = MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)
    return KernelPlugin(name="memory", functions=list(map(_function, tools)))


def _function(tool: Tool) -> Any:
    async def method(**arguments: Any) -> str:
        return await tool.acall(**arguments)

    parameters = [
        KernelParameterMetadata(name=name, is_required=True, schema_data=schema)
        for name, schema in tool.parameters["properties"].items()
    ]
    return KernelFunctionFromMethod(
        kernel_function(method, tool.name, tool.description), parameters=parameters
    )
