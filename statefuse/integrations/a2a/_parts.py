"""Finding the bundles in what an A2A peer sent."""

from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO

from statefuse._extras import needing
from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.sync import OPENING, Bundle

with needing("a2a"):
    from a2a.types import (
        Artifact,
        Message,
        Part,
        SendMessageResponse,
        StreamResponse,
        Task,
        TaskArtifactUpdateEvent,
        TaskState,
        TaskStatus,
        TaskStatusUpdateEvent,
    )

MEDIA_TYPE = "application/vnd.statefuse.bundle"

Sent = (
    Artifact
    | Message
    | Task
    | TaskArtifactUpdateEvent
    | TaskStatusUpdateEvent
    | SendMessageResponse
    | StreamResponse
)


def bundles_in(received: object, field: str) -> list[Bundle]:
    """Return the bundles in one thing that A2A delivers, or in the events of a stream. Chunks are joined."""
    holders = _Holders(field)
    is_many = isinstance(received, Iterable) and not isinstance(received, str | bytes | Mapping)
    for each in received if is_many else [received]:  # type: ignore[attr-defined]
        holders.add(each)
    bundles = [bundle for name, parts in holders.found for bundle in _joined(name, parts)]
    if holders.failure and not bundles:
        raise FormatError(f"what was received holds no statefuse bundle, as the task {holders.failure}")
    return bundles


class _Holders:
    """Artifacts and messages, each with its name and parts, as they stand after some events."""

    def __init__(self, field: str) -> None:
        self.found: list[tuple[str, list[Part]]] = []
        self.failure = ""
        self._field = field
        self._of_tasks: dict[tuple[str, str], list[Part]] = {}

    def add(self, sent: object) -> None:
        if isinstance(sent, StreamResponse | SendMessageResponse):
            for _, payload in sent.ListFields():
                self.add(payload)
        elif isinstance(sent, Task):
            # Not its history, which holds what the caller sent.
            for artifact in sent.artifacts:
                self._update(sent.id, artifact, append=False)
            self._note(sent.status)
        elif isinstance(sent, TaskArtifactUpdateEvent):
            self._update(sent.task_id, sent.artifact, append=sent.append)
        elif isinstance(sent, TaskStatusUpdateEvent):
            self._note(sent.status)
        elif isinstance(sent, Artifact):
            self.found.append((_name("artifact", sent.artifact_id), list(sent.parts)))
        elif isinstance(sent, Message):
            self.found.append((_name("message", sent.message_id), list(sent.parts)))
        else:
            wanted = "an A2A Artifact, Message, Task or response, or a list of a stream's responses"
            raise ValidationError(self._field, f"must be {wanted}, not {type(sent).__name__}")

    def _note(self, status: TaskStatus) -> None:
        self.add(status.message)
        if status.state in (TaskState.TASK_STATE_FAILED, TaskState.TASK_STATE_REJECTED):
            self.failure = f"failed: {' '.join(part.text for part in status.message.parts)!r:.300}"

    def _update(self, task_id: str, artifact: Artifact, *, append: bool) -> None:
        key, name = (task_id, artifact.artifact_id), _name("artifact", artifact.artifact_id)
        if key not in self._of_tasks:
            if append and any(map(_is_ours, artifact.parts)):
                raise CorruptionError(f"{name} lacks its first chunk; pass all of the stream's responses")
            self.found.append((name, self._of_tasks.setdefault(key, [])))
        elif not append:
            self._of_tasks[key].clear()
        self._of_tasks[key].extend(artifact.parts)


def _joined(name: str, parts: list[Part]) -> Iterator[Bundle]:
    bundles: list[list[bytes]] = []
    for part in filter(_is_ours, parts):
        if (form := part.WhichOneof("content")) != "raw":
            why = "which is never fetched" if form == "url" else "which cannot hold one"
            raise FormatError(f"{name} gives a bundle as a {form or 'blank'} part, {why}; send raw bytes")
        if (chunk := part.raw).startswith(OPENING) or not bundles:
            bundles.append([])
        bundles[-1].append(chunk)
    return (Bundle(BytesIO(b"".join(chunks)), name, name) for chunks in bundles)


def _is_ours(part: Part) -> bool:
    media_type: str = part.media_type
    return media_type.partition(";")[0].strip().lower() == MEDIA_TYPE


def _name(kind: str, peers_id: str) -> str:
    return f"A2A {kind} {peers_id[:40]!r}"
