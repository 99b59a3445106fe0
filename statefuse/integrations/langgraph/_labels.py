"""Between LangGraph's namespaces and subjects.

One label is the subject itself, as a user id is to Agno. Several make a path that starts with a slash, as a
scope does to CrewAI. So no user id, whatever it holds, falls under the prefix of another.
"""

from statefuse.integrations._keyed import name_for, text_of

_DOT = "%2E"  # A label cannot hold a dot, and a user id often does.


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
