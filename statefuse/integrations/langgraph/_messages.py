"""`StateFuseMessages`: a conversation as the messages of a graph."""

from typing import Any

from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)

from statefuse.conversations import Message, Part
from statefuse.integrations._chat_history import ChatHistory

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "function": "tool"}


class StateFuseMessages(ChatHistory[Any]):
    """A conversation as LangChain's messages. The arguments are those of `Conversation`.

    Give `read()` to a graph as its `messages`, and `replace` them with those that it returns. Each has a
    lasting id, so a graph with a checkpointer takes in only those that it lacks.
    """

    framework = "langgraph"

    def dump(self, item: Any) -> Any:
        return message_to_dict(item) | {"data": item.model_dump(mode="json")}

    def load(self, native: Any) -> Any:
        return messages_from_dict([native])[0]

    def to_common(self, item: Any) -> Message:
        role, parts = (
            getattr(item, "role", _ROLES.get(item.type, item.type)),
            list(map(_part, item.content_blocks)),
        )
        if role == "tool":
            is_error = getattr(item, "status", None) == "error"
            result = Part.result(getattr(item, "tool_call_id", None), str(item.text), is_error)
            parts = [result, *(each for each in parts if each.type != "text")]
        return Message(role, parts, item.name)

    def from_common(self, message: Message) -> list[Any]:
        for each in message.results:
            status = "error" if each.is_error else "success"
            return [
                ToolMessage(each.response, tool_call_id=each.id, name=each.name, status=status, id=message.id)
            ]
        if message.role == "assistant":
            calls = [{"id": each.id, "name": each.name, "args": each.arguments} for each in message.calls]
            return [AIMessage(message.text, tool_calls=calls, id=message.id)]
        content = list(map(_block, message.parts)) if message.attachments else message.text
        return [(SystemMessage if message.role == "system" else HumanMessage)(content, id=message.id)]


def _part(block: dict[str, Any]) -> Part:
    match kind := block["type"]:
        case "text":
            return Part.text(block["text"])
        case "tool_call":
            return Part.call(block.get("id"), block["name"], block["args"])
        case "image" | "audio" | "video" | "file":
            return Part.attachment(
                block.get("mime_type") or kind, url=block.get("url"), base64=block.get("base64")
            )
    return Part(kind, block.get("reasoning"))


def _block(part: Part) -> dict[str, Any]:
    if part.type == "text":
        return {"type": "text", "text": part.content}
    source = {"url": part.uri} if part.uri else {"base64": part.content, "mime_type": part.mime_type}
    return {"type": part.modality if part.modality in ("image", "audio", "video") else "file", **source}
