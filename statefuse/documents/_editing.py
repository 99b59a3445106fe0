"""Opening a document, storing its edits, citing it, and taking edits back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from statefuse.documents._loading import heads_of, load, load_version, sound_updates
from statefuse.documents._nesting import MAX_DEPTH, is_shallow
from statefuse.errors import UsageError, ValidationError
from statefuse.log import Snapshot, topics_under
from statefuse.materialize import by_id
from statefuse.ops import Entry, Link, Role, document_of, document_topic, id_time, topic_prefix
from statefuse.ops.kinds import DOCUMENT_UPDATE, EVIDENCE, SOURCE, DocumentBody, EvidenceBody
from statefuse.values import clean_name, clean_optional_text, to_datetime
from statefuse.writes import Draft, Writer, link

if TYPE_CHECKING:
    from pycrdt import Doc


class DocumentInfo(msgspec.Struct, frozen=True):
    """A document. `version` names its content on any replica. `edited_at` is by its author's clock."""

    namespace: str
    name: str
    version: str
    edited_at: datetime


class Editing:
    """One opening of a document. With a position or a version, it is of the past and cannot be edited."""

    def __init__(
        self, writer: Writer, namespace: object, name: object, position: int | None, version: object
    ) -> None:
        self._writer = writer
        self._namespace, self._name = clean_name(namespace, "namespace"), clean_name(name, "name")
        self._is_past = position is not None or version is not None
        self._edits: list[bytes] = []
        draft, topic = writer.reading(), document_topic(self._namespace, self._name)
        log = Snapshot(draft.store, draft.store.head().position if position is None else position)
        if version is not None:
            self.loaded = load_version(draft.log() if position is None else log, topic, version)
        else:
            self.loaded = load(
                log, topic, [e for e in draft.entries if e.topic == topic and position is None]
            )

    @contextmanager
    def recording(self) -> Iterator["Doc[Any]"]:
        """Yield the document, and collect what the block does to it."""
        doc = self.loaded.doc
        # The difference between two states would repeat every deletion that there has ever been.
        subscription = doc.observe(lambda event: self._edits.append(event.update))
        try:
            yield doc
        finally:
            doc.unobserve(subscription)

    def save(self) -> None:
        """Write the edits, if there are any, as one op."""
        from statefuse.documents import _yjs

        if not self._edits:
            return
        if self._is_past:
            raise UsageError(
                "an earlier version of a document cannot be edited; open it as it is now, or branch"
            )
        if not all(map(is_shallow, self._edits)) or not _yjs.is_sound(update := _yjs.merged(self._edits)):
            raise ValidationError("document", f"is nested deeper than {MAX_DEPTH} levels")
        if not _yjs.survives(self.loaded.doc, [*self.loaded.updates, update]):
            raise ValidationError(
                "document", "was edited inside a character; places count bytes, as len(text.encode()) does"
            )
        roots = {
            name: kind
            for name, kind in _yjs.roots_of(self.loaded.doc).items()
            if name not in self.loaded.roots
        }
        self._writer.run(
            _add_update, self._namespace, DocumentBody(self._name, update, roots), self.loaded.heads
        )


def _add_update(
    draft: Draft, namespace: str, body: DocumentBody, heads: list[bytes], more: tuple[Link, ...] = ()
) -> str:
    follows = tuple((Role.REPLACES.value, head) for head in heads)
    return draft.add(DOCUMENT_UPDATE, namespace, body, follows + more)


def documents_in(log: Snapshot, namespace: str | None) -> Iterator[DocumentInfo]:
    """List documents, by namespace and name."""
    prefix = "" if namespace is None else topic_prefix(clean_name(namespace, "namespace"))
    for topic in sorted(topics_under(log.store, prefix, DOCUMENT_UPDATE)):
        if (heads := sorted(map(by_id, log.live([topic])))) and (named := document_of(topic)):
            yield DocumentInfo(*named, _version(heads), to_datetime(id_time(heads[-1])))


def cite(
    draft: Draft, namespace: object, name: object, version: object, content: object, source_id: object
) -> str:
    """Write evidence that points to a version of a document, and is erased with it."""
    parts = clean_name(namespace, "namespace"), clean_name(name, "name")
    log, topic = draft.log(), document_topic(*parts)
    heads = (
        sorted(map(by_id, log.live([topic]))) if version is None else load_version(log, topic, version).heads
    )
    if not heads:
        raise ValidationError("name", f"there is no document {parts[1]!r} in {parts[0]!r}")
    pointer = f"document:{'/'.join(quote(part, safe='') for part in parts)}@{_version(heads)}"
    sources = [] if source_id is None else draft.held([source_id], "source_id", SOURCE)
    links = link(Role.CITES, sources) + tuple((Role.QUOTES.value, head) for head in heads)
    return draft.add(EVIDENCE, None, EvidenceBody(pointer, clean_optional_text(content, "content")), links)


def content_at(log: Snapshot, topic: str) -> dict[str, Any]:
    """Return a document's content as JSON."""
    from statefuse.documents import _yjs

    return _yjs.content_of(load(log, topic).doc)


def take_back(draft: Draft, log: Snapshot, topic: str, is_undone: Callable[[Entry], bool]) -> None:
    """Write the update that undoes some of a document's, unless that would change nothing."""
    from statefuse.documents import _yjs

    entries = sorted(log.ever([topic]), key=by_id)
    roots: dict[str, str] = {}
    sound = sound_updates(entries, roots)
    good = [sound[place] for place in _yjs.replay([update for _, update in sound], {})[1]]
    # In the order of arrival, so that the undoing returns to what this replica had.
    good.sort(key=lambda each: each[0].position)
    undone = _in_effect([entry for entry, _ in good], is_undone)
    update = _yjs.undoing([(update, entry.id in undone) for entry, update in good], roots)
    if update and (named := document_of(topic)):
        # It may copy text, so an erasure that has not seen it must reach it through the first update.
        links = link(Role.REJECTS, undone.values()) + link(Role.QUOTES, entries[:1])
        _add_update(draft, named[0], DocumentBody(named[1], update), heads_of(entries), links)


def _in_effect(entries: list[Entry], is_undone: Callable[[Entry], bool]) -> dict[bytes, Entry]:
    """Return the updates to take back, less those that a rollback which stays has taken back already."""
    found: dict[bytes, Entry] = {}
    cancelled: set[bytes] = set()
    for entry in reversed(entries):
        if entry.id in cancelled:
            continue
        if is_undone(entry):
            found[entry.id] = entry
        else:
            cancelled.update(entry.header.targets(Role.REJECTS))
    return found


def _version(heads: list[bytes]) -> str:
    return ",".join(map(bytes.hex, heads))


def content_of(doc: "Doc[Any]") -> dict[str, Any]:
    """Return a document's roots that are not empty, as JSON."""
    from statefuse.documents import _yjs

    return _yjs.content_of(doc)


def set_text(doc: "Doc[Any]", root: str, change: Callable[[str], str]) -> None:
    """Change a root of plain text, so that other edits still merge. Like all here, it loads pycrdt late."""
    from statefuse.documents import _yjs

    _yjs.set_text(doc, root, change)
