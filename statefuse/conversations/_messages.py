"""Messages and their parts, in the shape of OpenTelemetry's GenAI messages."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.values import clean_mapping, clean_value

_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")
_MODALITIES = "image", "audio", "video"
# The field without which a part of a type says nothing.
_NEEDS = {"text": "content", "blob": "content", "uri": "uri", "tool_call": "name"}


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """A piece of a message. The class methods make the common types.

    Attributes:
        type: `text`, `tool_call`, `tool_call_response`, `blob` or `uri`. Any other, such as `reasoning`, is
            kept, and is not given to another framework.
        content: The text, or a blob's bytes in base64.
        id: Joins a tool's call and its response.
        name: The tool's.
    """

    type: str
    content: Any = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    response: Any = None
    is_error: bool = False
    modality: str | None = None
    mime_type: str | None = None
    uri: str | None = None

    def __post_init__(self) -> None:
        if (field := _NEEDS.get(self.type)) and not isinstance(getattr(self, field), str):
            raise ValidationError(field, f"must be text in a part of type {self.type}")

    @classmethod
    def text(cls, content: str) -> "Part":
        """Return a part whose `content` is text."""
        return cls("text", content)

    @classmethod
    def call(cls, id: str | None, name: str, arguments: Any) -> "Part":
        """Return a model's call of the tool `name`, under an `id`. `arguments` may be JSON text."""
        with suppress(ValueError, TypeError, RecursionError):
            arguments = clean_value(json.loads(arguments or "{}"), "arguments")
        return cls("tool_call", id=id, name=name, arguments=arguments)

    @classmethod
    def result(cls, id: str | None, response: Any, is_error: bool | None = False) -> "Part":
        """Return a tool's `response` to the call with this `id`. `is_error` says that the tool failed."""
        return cls("tool_call_response", id=id, response=response, is_error=bool(is_error))

    @classmethod
    def attachment(cls, kind: str | None, *, url: str | None = None, base64: str | None = None) -> "Part":
        """Return a file, by `url` or as bytes in `base64`. `kind` is its media type, or such as `image`."""
        if url and not base64 and (found := _DATA_URL.match(url)):
            kind, base64 = found[1] or kind, url[found.end() :]
        start, slash, _ = (kind or "").partition("/")
        modality, mime_type = start if start in _MODALITIES else "document", kind if slash else None
        if base64:
            return cls("blob", base64, modality=modality, mime_type=mime_type)
        return cls("uri" if url else "file", modality=modality, mime_type=mime_type, uri=url)

    @property
    def url(self) -> str:
        """An attachment's URL. That of a blob holds its bytes."""
        return self.uri or f"data:{self.mime_type or 'application/octet-stream'};base64,{self.content}"


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """One message of a conversation.

    Attributes:
        role: `system`, `user`, `assistant` or `tool`.
        name: Which participant it is from.
        framework, native: Which framework wrote it, and that framework's own form of it, as JSON.
        id: That of its event, once it is stored.
    """

    role: str
    parts: list[Part]
    name: str | None = None
    framework: str | None = None
    native: Any = None
    id: str | None = None

    @property
    def text(self) -> str:
        """Its texts, a line each."""
        return "\n".join(part.content for part in self._of("text") if part.content)

    @property
    def calls(self) -> list[Part]:
        """Its calls of tools."""
        return self._of("tool_call")

    @property
    def results(self) -> list[Part]:
        """The answers of tools."""
        return self._of("tool_call_response")

    @property
    def attachments(self) -> list[Part]:
        """Its blobs and URIs."""
        return self._of("blob", "uri")

    def _of(self, *types: str) -> list[Part]:
        return [part for part in self.parts if part.type in types]


def plain(message: Message) -> dict[str, Any]:
    """Return a message as JSON, without its id."""
    if not isinstance(message, Message):
        raise ValidationError("messages", f"must each be a Message, not {type(message).__name__}")
    fields = _given(message) | {"id": None}
    if isinstance(message.parts, list | tuple):
        fields["parts"] = [_given(each) if isinstance(each, Part) else each for each in message.parts]
    data = clean_mapping({name: value for name, value in fields.items() if value is not None}, "message")
    try:
        msgspec.convert(data, Message)
    except msgspec.ValidationError as error:
        raise ValidationError("message", str(error)) from None
    return data


def _given(record: Message | Part) -> dict[str, Any]:
    fields = msgspec.structs.asdict(record).items()
    return {name: value for name, value in fields if value is not None and (name != "is_error" or value)}
