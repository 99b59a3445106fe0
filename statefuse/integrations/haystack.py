"""Haystack on statefuse: a document store of claims, a chat history, and tools for shared memory."""

from itertools import takewhile
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import Message, Part
from statefuse.errors import FormatError, UsageError, ValidationError
from statefuse.formats import name_for
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import MARK, NAMESPACE, Delete, Held, KeyedMemory, Put, text_of
from statefuse.integrations._tools import MemoryTools
from statefuse.memory import Memory
from statefuse.review import Resolver

with needing("haystack"):
    from haystack.dataclasses import ChatMessage, Document, FileContent, ImageContent, ToolCall
    from haystack.document_stores.errors import DuplicateDocumentError
    from haystack.document_stores.types import DuplicatePolicy
    from haystack.tools import Tool
    from haystack.utils.filters import document_matches_filter

__all__ = ["StateFuseChatHistory", "StateFuseDocumentStore", "memory_tools"]

_LAYOUT_FIELD, _LAYOUT = "haystack_document", 1


class StateFuseDocumentStore:
    """A `DocumentStore`. A document's id is a predicate of `subject`, and what it holds is the value.

    The other arguments are those of `KeyedMemory`. A disputed document's content shows every candidate.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = NAMESPACE,
        subject: str = "/documents",
        on_conflict: str | Resolver = MARK,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._claims = KeyedMemory(memory, namespace, on_conflict, policy=policy, caller=caller)
        self._subject = subject

    def to_dict(self) -> dict[str, Any]:
        """Refuse: an open memory, with its keys and its policy, cannot be put in a pipeline's file."""
        raise UsageError("a StateFuseDocumentStore cannot be serialized; build the pipeline in code")

    def count_documents(self) -> int:
        """Count the documents."""
        return sum(1 for _ in self._claims.scan(self._subject))

    def filter_documents(self, filters: dict[str, Any] | None = None) -> list[Any]:
        """List the documents that match, in the order written. A disputed one matches by any candidate."""
        return [
            _document(self._claims.handed(held))
            for held in sorted(self._claims.scan(self._subject), key=lambda held: held.claims[-1].claim_id)
            if not filters
            or any(
                document_matches_filter(filters, _document(Held(held.key, [each]))) for each in held.claims
            )
        ]

    def write_documents(self, documents: list[Any], policy: Any = DuplicatePolicy.NONE) -> int:
        """Store documents, all or none, and return how many. By default one that is there raises."""
        if not isinstance(documents, list) or not all(isinstance(each, Document) for each in documents):
            raise ValidationError("documents", "must be a list of Haystack's Document")
        puts: dict[str, Put] = {}
        for document in documents:
            name = name_for(document.id, "id")
            if policy != DuplicatePolicy.OVERWRITE and (
                name in puts or self._claims.peek(self._subject, name)
            ):
                if policy == DuplicatePolicy.SKIP:
                    continue
                raise DuplicateDocumentError(f"ID '{document.id}' already exists.")
            fields = document.to_dict(flatten=False)
            value = {
                field: fields.pop(field)
                for field in ("content", "meta", "blob")
                if fields[field] not in (None, {})
            }
            rest = {field: fields[field] for field in ("embedding", "sparse_embedding", "score")}
            said = value["content"] if list(value) == ["content"] else value
            puts[name] = Put(self._subject, name, said, rest | {_LAYOUT_FIELD: _LAYOUT})
        return len(self._claims.write(puts.values()))

    def delete_documents(self, document_ids: list[str]) -> None:
        """Retract documents. Their history stays."""
        self._claims.write(Delete(self._subject, name_for(each, "id")) for each in document_ids)


def _document(held: Held) -> Any:
    plain, details = {"id": text_of(held.key.predicate), "content": held.text}, held.claims[-1].metadata
    if type(layout := details.get(_LAYOUT_FIELD)) is int and layout > _LAYOUT:
        raise FormatError(f"{held.key} is a document of layout {layout}; upgrade statefuse")
    if held.disputed:
        return Document(**plain, meta=held.mark)
    is_ours = isinstance(held.value, dict) and held.value.keys() <= {"content", "meta", "blob"}
    rest = {field: details.get(field) for field in ("embedding", "sparse_embedding", "score")}
    try:
        return Document.from_dict(plain | rest | ({"content": None, **held.value} if is_ours else {}))
    except (ValueError, TypeError, KeyError, AttributeError):  # Some other writer's claim.
        return Document(**plain)


class StateFuseChatHistory(ChatHistory[Any]):
    """A conversation as `ChatMessage`s. The arguments are those of `Conversation`."""

    framework = "haystack"

    def run(self, agent: Any, message: Any, **options: Any) -> dict[str, Any]:
        """Run an `Agent` on the conversation and a user's message, store the turn, and return its result."""
        self.append([ChatMessage.from_user(message) if isinstance(message, str) else message])
        result: dict[str, Any] = agent.run(messages=self.read(), **options)
        self.append(list(takewhile(lambda each: not each.is_from("user"), result["messages"][::-1]))[::-1])
        return result

    def dump(self, item: Any) -> Any:
        return item.to_dict()

    def load(self, native: Any) -> Any:
        return ChatMessage.from_dict(native)

    def to_common(self, item: Any) -> Message:
        return Message(
            item.role.value, [p for each in item.to_dict()["content"] for p in _parts(each)], item.name
        )

    def from_common(self, message: Message) -> list[Any]:
        for each in message.results:
            return [ChatMessage.from_tool(each.response, ToolCall(each.name, {}, each.id), each.is_error)]
        if message.role == "assistant":
            calls = [ToolCall(each.name, each.arguments, each.id) for each in message.calls]
            return [ChatMessage.from_assistant(message.text or None, tool_calls=calls)]
        if message.role == "system":
            return [ChatMessage.from_system(message.text)]
        parts = [
            (ImageContent if each.modality == "image" else FileContent)(each.content, each.mime_type)
            if each.type == "blob"
            else each.content
            for each in message.parts
            if each.type != "uri"
        ]
        return [ChatMessage.from_user(content_parts=parts)] if parts else []


def _parts(content: dict[str, Any]) -> list[Part]:
    match content:
        case {"text": text}:
            return [Part.text(text)]
        case {"tool_call": call}:
            return [Part.call(call["id"], call["tool_name"], call["arguments"])]
        case {"tool_call_result": {"result": result, "origin": call, "error": is_error}}:
            inner = [p for each in result for p in _parts(each)] if isinstance(result, list) else []
            said = Message("tool", inner)
            return [Part.result(call["id"], said.text if inner else result, is_error), *said.attachments]
        case {"image": {"base64_image": data} as file} | {"file": {"base64_data": data} as file}:
            return [Part.attachment(file["mime_type"] or next(iter(content)), base64=data)]
    return [Part(kind) for kind in content]


def memory_tools(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> list[Any]:
    """Return `recall` and `remember`, for `Agent(tools=)`. The arguments are those of `MemoryTools`."""
    tools = MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)
    return [Tool(each.name, each.description, each.parameters, each.call) for each in tools]
