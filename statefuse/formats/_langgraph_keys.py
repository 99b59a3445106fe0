"""Between LangGraph's items and claims, alike for an import and for the adapter.

One label is the subject itself, as a user id is to Agno. Several make a path that starts with a slash, as a
scope does to CrewAI. So no user id, whatever it holds, falls under the prefix of another.
"""

import re
from collections.abc import Mapping
from typing import Any
from unicodedata import is_normalized
from urllib.parse import quote, unquote

from statefuse.values import clean_name, clean_text

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f]|%(?=[0-9A-Fa-f]{2}|$)")
_UNSAFE_OR_WIDE = re.compile(f"{_UNSAFE.pattern}|[^\x00-\x7f]")
_DOT = "%2E"  # A label cannot hold a dot, and a user id often does.


def name_for(text: object, field: str) -> str:
    """Return a framework's key as a key part. What a key part cannot hold, or would change, is escaped."""
    plain = clean_text(text, field)
    unsafe = _UNSAFE if is_normalized("NFC", plain) else _UNSAFE_OR_WIDE
    return clean_name(unsafe.sub(lambda found: quote(found[0], safe=""), plain) or "%", field)


def text_of(name: str) -> str:
    """Return the text that `name` was escaped from."""
    return "" if name == "%" else unquote(name)


def claimed_value(value: Mapping[str, Any]) -> Any:
    """Return an item's value. One that is just a `content` is that text, as other frameworks hold it."""
    return (
        value["content"]
        if list(value) == ["content"] and not isinstance(value["content"], Mapping)
        else value
    )


def subject_of(labels: tuple[str, ...]) -> str:
    """Return the subject of a namespace."""
    names = [name_for(label.replace(_DOT, "."), "namespace") for label in labels]
    if len(names) == 1:
        return f"%2F{names[0][1:]}" if _is_path(names[0]) else names[0]
    return "/" + "/".join(name.replace("/", "%2F") for name in names)


def labels_of(subject: str) -> tuple[str, ...]:
    """Return the namespace of a subject, which is empty if no namespace leads to it."""
    names = subject.split("/")[1:] if _is_path(subject) else [subject]
    labels = tuple(text_of(name).replace(".", _DOT) for name in names)
    return labels if "%" not in subject or (all(labels) and subject_of(labels) == subject) else ()


def _is_path(subject: str) -> bool:
    start, *parts = subject.split("/")
    return not start and len(parts) > 1 and all(parts)
