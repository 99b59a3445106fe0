"""A conversation as a JSON file."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from statefuse.access import MASK, masked
from statefuse.conversations._messages import Message, plain
from statefuse.errors import FormatError
from statefuse.formats import open_text, printable, replacing_text, unique_keys
from statefuse.stores import os_errors
from statefuse.values import clean_value

_VERSION_FIELD, _VERSION = "statefuse_conversation", 1

_NAMES = "password|passphrase|secret|authorization|cookie|(?:api|secret|access|private)[_-]?key|token"
_SECRET = rf"[\w-]{{0,40}}(?:{_NAMES})"
_SECRET_FIELD = re.compile(_SECRET, re.IGNORECASE)
# Frameworks keep a tool's arguments and its answer as the text of a JSON or Python object.
_SECRET_IN_TEXT = re.compile(rf"""(["']{_SECRET}["']\s?:\s?(["']))(?:\\.|(?!\2)[^\\])+""", re.IGNORECASE)
# A file's bytes look like a key now and then, and masking that would break the file.
_BYTES = re.compile(r"(?:data:[^,]{0,200},)?[A-Za-z0-9+/]{2000,}={0,2}")


def write_file(path: Path, messages: list[Message], include_credentials: bool) -> None:
    """Write a file, whole or not at all."""
    listed = list(map(plain, messages))
    content = {_VERSION_FIELD: _VERSION, "messages": listed if include_credentials else _masked(listed)}
    with replacing_text(path) as stream:
        stream.write(json.dumps(content, ensure_ascii=False, indent=2) + "\n")


def _masked(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {masked(field): _masked(each, field) for field, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, name) for each in value]
    if not isinstance(value, str) or _BYTES.fullmatch(value):
        return value
    return (
        MASK if value and _SECRET_FIELD.fullmatch(name) else masked(_SECRET_IN_TEXT.sub(rf"\1{MASK}", value))
    )


def read_file(path: Path) -> list[Message]:
    """Read a file that `write_file` wrote, or a list of OpenTelemetry's messages."""
    file = printable(path)
    with os_errors(file), open_text(path, file, None) as stream:
        text = stream.read()
    try:
        content = json.loads(text, object_pairs_hook=unique_keys)
        if isinstance(content, dict) and type(version := content.get(_VERSION_FIELD)) is int:
            if version > _VERSION:
                raise FormatError(f"{file} is a conversation of format {version}; upgrade statefuse")
            content = content.get("messages")
        messages = msgspec.convert(content, list[Message])
        return [_whole(*each) for each in zip(messages, content, strict=True)]
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise FormatError(f"{file} is not a conversation: {error}") from None


def _whole(message: Message, given: dict[str, Any]) -> Message:
    """Fields that `Message` has no place for are kept, as another framework's would be."""
    if message.framework is None and plain(message) != given:
        message = replace(message, framework="opentelemetry", native=clean_value(given, "message"))
    return replace(message, id=None)
