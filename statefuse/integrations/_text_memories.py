"""The layout of a text memory, which the adapters for Agno and CrewAI share.

The value is the text, and the key says whose it is and whether it is private. So a claim that has no
metadata, such as the merge that settles a dispute, reaches no one new. integrations/agno/README.md has the
layout in full.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from statefuse.errors import ConflictError, FormatError, ValidationError
from statefuse.formats import name_for
from statefuse.integrations._keyed import Delete, Held, KeyedMemory, Put, report_not_carried, text_of
from statefuse.log import topics_under
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, key_topic, topic_key, topic_prefix
from statefuse.ops.kinds import CLAIM, Claim, claim_of
from statefuse.policy import labels
from statefuse.review import Resolver
from statefuse.session import session_of
from statefuse.values import canonical, clean_mapping, clean_text, to_datetime, to_micros

logger = logging.getLogger("statefuse")

LAYOUT = 1

_VERSION = "text_memory"
_SHARED, _PRIVATE, _BY_KEY = "memory:", "private:", "claim:"
_USERS = "/users/"
_CANNOT_CLASH = dict.fromkeys(["topics", "input", "created_at", "updated_at"])


def clean_scope(scope: object) -> str:
    """Return a scope with one slash before each of its parts."""
    return "/" + "/".join(filter(None, clean_text(scope, "scope").split("/")))


def subject_for_user(user_id: str | None) -> str:
    """Return the subject of a user's memories. Only a scope's starts with a slash."""
    name = "/" if user_id is None else name_for(user_id, "user_id")
    return f"%2F{name[1:]}" if user_id and name.startswith("/") else name


def subject_for_scope(scope: str) -> str:
    """Return the subject of a clean scope. All that lies under `/users/NAME` is that user's."""
    if scope.startswith(_USERS):
        return subject_for_user(text_of(scope.split("/")[2]))
    return name_for(scope, "scope")


def _id_of(key: ClaimKey) -> str:
    for prefix in _SHARED, _PRIVATE:
        if key.predicate.startswith(prefix):
            return text_of(key.predicate.removeprefix(prefix))
    return _id_by_key(key)


def _id_by_key(key: ClaimKey) -> str:
    return f"{_BY_KEY}{quote(key.subject, safe='')}:{quote(key.predicate, safe='')}"


def _lead_of(key: ClaimKey) -> str:
    """An ordinary claim's value says little without its key."""
    return "" if key.predicate.startswith((_SHARED, _PRIVATE)) else f"{key.subject} {key.predicate}: "


class TextMemory(msgspec.Struct, frozen=True):
    """A memory as it was read. Its `details` may be a peer's, so they are read with `detail`."""

    id: str
    held: Held
    details: dict[str, Any]

    @property
    def text(self) -> str:
        """What it says, or in a dispute a line with every candidate."""
        return _lead_of(self.held.key) + self.held.text

    @property
    def sides(self) -> list[str]:
        """The text of each candidate."""
        key = self.held.key
        return [_lead_of(key) + Held(key, [claim]).text for claim in self.held.claims]

    @property
    def user_id(self) -> str | None:
        """Whose it is."""
        return None if (subject := self.held.key.subject).startswith("/") else text_of(subject)

    @property
    def scope(self) -> str:
        """Its place in the tree of scopes."""
        subject = self.held.key.subject
        if subject.startswith("/"):
            return clean_scope(text_of(subject))
        home, given = _USERS + subject.replace("/", "%2F"), clean_scope(self.detail("scope", str) or "")
        return given if given.startswith(f"{home}/") else home

    @property
    def private(self) -> bool:
        """Whether only its `source` is to see it."""
        return self.held.key.predicate.startswith(_PRIVATE)

    @property
    def topics(self) -> list[str]:
        """Its topics, or categories."""
        return _topics_in(self.details)

    def detail(self, name: str, kind: Any) -> Any:
        """Return a detail, or None if it is not of the type expected."""
        return value if isinstance(value := self.details.get(name), kind) else None

    def time(self, name: str) -> datetime:
        """Return `created_at` or `updated_at`. By default it is when the claim was written."""
        try:
            return to_datetime(to_micros(self.details.get(name), name))
        except ValidationError:
            return self.held.claims[-1].recorded_at


class Edit(msgspec.Struct, frozen=True):
    """Adding a memory, or changing the one that it `replaces`, which keeps the details that are not given."""

    id: str
    subject: str
    text: str
    details: Mapping[str, Any]
    private: bool = False
    replaces: TextMemory | None = None


class TextMemories:
    """The text memories of a namespace. Reads leave a dispute as it is, until `handed`."""

    def __init__(self, memory: Memory, namespace: str, on_conflict: str | Resolver) -> None:
        self._claims = KeyedMemory(memory, namespace, on_conflict)

    def scan(self, subject: str | None = None) -> list[TextMemory]:
        """List the memories of a subject or of all, oldest first. Those of a newer layout are left out."""
        found = []
        for held in self._claims.scan(subject):
            try:
                found.append(self._memory_of(held))
            except FormatError as error:
                logger.warning("left out: %s", error)
        # Replicas can put one id under two subjects. A framework would drop one of them as a duplicate.
        uses = Counter(each.id for each in found)
        found = [
            msgspec.structs.replace(each, id=_id_by_key(each.held.key)) if uses[each.id] > 1 else each
            for each in found
        ]
        return sorted(found, key=lambda each: (each.time("created_at"), each.time("updated_at")))

    def finder(self, subject: str | None = None) -> Callable[[object], TextMemory | None]:
        """Return a function from an id to its memory. It lists the keys once, and reads only those asked."""
        keys: dict[str, list[ClaimKey]] = {}
        prefix = topic_prefix(self._claims.namespace, *filter(None, [subject]))
        batch = session_of(self._claims.memory).writer.reading().entries
        drafted = (each.topic for each in batch if each.topic and each.topic.startswith(prefix))
        for key in map(topic_key, sorted({*topics_under(self._claims.memory.store, prefix), *drafted})):
            for name in {_id_of(key), _id_by_key(key)} if key.subject else ():
                keys.setdefault(name, []).append(key)

        def find(memory_id: object) -> TextMemory | None:
            named = keys.get(clean_text(memory_id, "id"), [])
            found = [held for key in named if (held := self._claims.peek(key.subject, key.predicate))]
            if len(found) > 1:
                ids = ", ".join(_id_by_key(held.key) for held in found)
                raise ConflictError(f"several memories have the id {memory_id!r}; name one of {ids}")
            return msgspec.structs.replace(self._memory_of(found[0]), id=str(memory_id)) if found else None

        return find

    def handed(self, memory: TextMemory) -> TextMemory:
        """Apply `on_conflict`."""
        held = self._claims.handed(memory.held)
        return memory if held is memory.held else TextMemory(memory.id, held, self._details(held))

    def write(self, edits: Iterable[Edit]) -> None:
        """Make edits, all or none."""
        self._claims.write(change for edit in edits for change in self._changes(edit))

    def delete(self, memories: Iterable[TextMemory]) -> None:
        """Retract memories, all or none."""
        self._claims.write(Delete(*each.held.key[1:]) for each in memories)

    def _changes(self, edit: Edit) -> list[Put | Delete]:
        text, old = clean_text(edit.text, "text"), edit.replaces
        given = clean_mapping(edit.details, "memory")
        merged = {**(old.details if old else {}), "updated_at": None, **given, _VERSION: LAYOUT}
        details = {name: value for name, value in merged.items() if value not in (None, [], {})}
        if not old or (old.held.key.subject, old.private) != (edit.subject, edit.private):
            if old and old.held.disputed:
                raise ConflictError(f"{old.held.key} is in dispute; resolve it before moving it")
            if old and any(labels(self._claims.memory, claim.claim_id) for claim in old.held.claims):
                raise ValidationError("scope", f"{old.held.key} has labels, which a move would drop")
            memory_id = name_for(_id_of(old.held.key) if old else edit.id, "id")
            put = Put(edit.subject, (_PRIVATE if edit.private else _SHARED) + memory_id, text, details)
            return [Delete(*old.held.key[1:]), put] if old else [put]
        if text == old.text and not old.held.disputed:
            # A write that changes nothing but the time would still clash with a peer's real change.
            if canonical(details | {"updated_at": None}) == canonical(old.details | {"updated_at": None}):
                return []
            return [Put(*old.held.key[1:], old.held.value, details)]
        return [
            Put(*old.held.key[1:], _as_value(text.removeprefix(_lead_of(old.held.key)), old.held), details)
        ]

    def _memory_of(self, held: Held) -> TextMemory:
        return TextMemory(_id_of(held.key), held, self._details(held))

    def _details(self, held: Held) -> dict[str, Any]:
        if laid_out := _laid_out(held.claims):
            if not held.disputed and len({canonical(each | _CANNOT_CLASH) for each in laid_out}) > 1:
                report_not_carried(f"the rival details of {held.key}, and reads those written last")
            topics = list(dict.fromkeys(topic for each in laid_out for topic in _topics_in(each)))
            return laid_out[-1] | ({"topics": topics} if topics else {})
        # A merge, or an edit by hand, keeps the details of what it took the place of.
        with session_of(self._claims.memory).view(pending=True) as view:
            past = view.log.ever([key_topic(*held.key)])
            claims = view.screen.claims([claim_of(entry) for entry in past if entry.header.kind == CLAIM])
        laid_out = _laid_out(sorted(claims, key=lambda each: (each.recorded_at, each.claim_id)))
        return laid_out[-1] | {"updated_at": None} if laid_out else {}


def _as_value(text: str, old: Held) -> Any:
    """A value that was no text was shown as JSON, so an edit of it is read as JSON."""
    if any(isinstance(claim.value, str) for claim in old.claims):
        return text
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        report_not_carried(f"the type of {old.key}: its new text is not JSON, so it is now a text")
        return text


def _laid_out(claims: Iterable[Claim]) -> list[dict[str, Any]]:
    found = [claim for claim in claims if type(claim.metadata.get(_VERSION)) is int]
    for claim in found:
        if (version := claim.metadata[_VERSION]) > LAYOUT:
            raise FormatError(f"{claim.key} is a text memory of layout {version}; upgrade statefuse")
    return [claim.metadata for claim in found]


def _topics_in(details: Mapping[str, Any]) -> list[str]:
    topics = details.get("topics")
    return [each for each in topics if isinstance(each, str)] if isinstance(topics, list) else []
