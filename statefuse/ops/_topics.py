"""Keys, and the topics under which stores index them."""

from typing import NamedTuple

from statefuse.values import clean_name

# No key part holds a control character, so a topic splits one way only, and sorts as its key does.
SEPARATOR = "\x1f"
_DOCUMENT = "\x1e"
_EXTRACTION = "\x1d"
_STREAM = "\x1c"
_ALIAS = "\x1b"
_NAMESPACE_RULE = "\x1a"


class ClaimKey(NamedTuple):
    """What a claim is about."""

    namespace: str
    subject: str
    predicate: str

    def __str__(self) -> str:
        return "/".join(self)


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


def namespace_rule_topic(namespace: str) -> str:
    """Return the topic of a namespace's default rules."""
    return key_topic(namespace, "", _NAMESPACE_RULE)


def alias_topic(namespace: str, part: str, *names: str) -> str:
    """Return the topic of all that is said of a pair of names, in either order."""
    return key_topic(namespace, "", _ALIAS.join(["", part, *sorted(names)]))


def aliased_by(topic: str) -> list[tuple[str, str]]:
    """Return the two names in the topic of an alias, each as (part, name). Other topics have none."""
    part, *names = topic.partition(_ALIAS)[2].split(_ALIAS)
    return [(part, name) for name in names]


def is_key(topic: str) -> bool:
    """Tell a key's topic from those that have no subject."""
    return SEPARATOR * 2 not in topic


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


def topic_text(topic: str) -> str:
    """Return what a topic is of, for people: a key, a document, a run stream, or else its namespace."""
    key = topic_key(topic)
    parts = stream_of(topic) if is_stream(topic) else document_of(topic) or (key if key.subject else key[:1])
    return "/".join(parts)


def topic_prefix(*parts: str) -> str:
    """Return what the topics of a namespace, or of one of its subjects, start with."""
    return "".join(part + SEPARATOR for part in parts)


def topic_key(topic: str) -> ClaimKey:
    """Return the key of a topic. The subject is empty for a rule's topic."""
    return ClaimKey._make(topic.split(SEPARATOR))
