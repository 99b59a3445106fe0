"""Keys, and the topics under which stores index them."""

import re
from typing import NamedTuple
from unicodedata import normalize

from statefuse.errors import ValidationError
from statefuse.ops._limits import MAX_NAME_BYTES
from statefuse.ops._values import clean_text

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")

# No key part holds a control character, so a topic splits one way only, and sorts as its key does.
SEPARATOR = "\x1f"
_DOCUMENT = "\x1e"
_EXTRACTION = "\x1d"
_STREAM = "\x1c"


class ClaimKey(NamedTuple):
    """What a claim is about."""

    namespace: str
    subject: str
    predicate: str

    def __str__(self) -> str:
        return "/".join(self)


def clean_name(name: object, field: str) -> str:
    """Return a key part, replica id or label in NFC."""
    if type(name) is str and name.isascii() and name.isprintable() and 0 < len(name) <= MAX_NAME_BYTES:
        return name
    text = normalize("NFC", clean_text(name, field))
    if not text:
        raise ValidationError(field, "must not be empty")
    if len(text.encode()) > MAX_NAME_BYTES:
        raise ValidationError(field, f"is longer than {MAX_NAME_BYTES} bytes")
    if control := _CONTROL.search(text):
        raise ValidationError(field, f"has the control character {control[0]!r}")
    return text


def check_name(name: object, field: str) -> None:
    """Refuse a stored name that `clean_name` would refuse or change."""
    if clean_name(name, field) != name:
        raise ValidationError(field, "is not in Unicode NFC")


def clean_topic(namespace: object, subject: object, predicate: object) -> str:
    """Return the topic of a key as a caller gave it."""
    return key_topic(
        clean_name(namespace, "namespace"), clean_name(subject, "subject"), clean_name(predicate, "predicate")
    )


def key_topic(namespace: str, subject: str, predicate: str) -> str:
    """Return the topic of a key's claims and value retractions."""
    return f"{namespace}{SEPARATOR}{subject}{SEPARATOR}{predicate}"


def rule_topic(namespace: str, predicate: str) -> str:
    """Return the topic of a predicate's rules: that of a key with no subject."""
    return key_topic(namespace, "", predicate)


def document_topic(namespace: str, name: str) -> str:
    """Return the topic of a document's updates. Like a rule's it has no subject, so it is no key's."""
    return key_topic(namespace, "", _DOCUMENT + name)


def document_of(topic: str) -> tuple[str, str] | None:
    """Return the namespace and name of the document that a topic is of, if it is of one."""
    namespace, found, name = topic.partition(SEPARATOR * 2 + _DOCUMENT)
    return (namespace, name) if found else None


def extraction_topic(namespace: str, digest: bytes) -> str:
    """Return the topic under which a message is known to have been ingested."""
    return key_topic(namespace, "", _EXTRACTION + digest.hex())


def stream_topic(namespace: str, agent: str, thread: str) -> str:
    """Return the topic of a run stream's events."""
    return key_topic(namespace, "", f"{_STREAM}{agent}{_STREAM}{thread}")


def is_stream(topic: str) -> bool:
    """Tell a run stream's topic from all others."""
    return _STREAM in topic


def stream_of(topic: str) -> tuple[str, str, str]:
    """Return the namespace, agent and thread of a run stream's topic."""
    namespace, agent, thread = topic.split(_STREAM)
    return namespace.removesuffix(SEPARATOR * 2), agent, thread


def is_rule(topic: str) -> bool:
    """Tell a rule's topic from a key's, and from the others that have no subject."""
    return topic.partition(SEPARATOR * 2)[2] >= " "


def topic_prefix(*parts: str) -> str:
    """Return what the topics of a namespace, or of one of its subjects, start with."""
    return "".join(part + SEPARATOR for part in parts)


def topic_key(topic: str) -> ClaimKey:
    """Return the key of a topic. The subject is empty for a rule's topic."""
    return ClaimKey._make(topic.split(SEPARATOR))
