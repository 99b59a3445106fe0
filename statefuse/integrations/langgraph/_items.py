"""The two ways to keep an item: as one claim, or as a claim for each field."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, islice, product
from typing import Any, NamedTuple

from statefuse.formats import claimed_value, labels_of, name_for, subject_of, text_of
from statefuse.integrations._keyed import DISPUTED, Delete, Held, KeyedMemory, Put
from statefuse.ops import ClaimKey
from statefuse.ops.kinds import Claim
from statefuse.values import canonical, clean_value

Labels = tuple[str, ...]
Json = dict[str, Any]

# In a claim's metadata: what its `put` gave, when the item was made, and when it was last put.
INDEX, TTL = "langgraph_index", "langgraph_ttl"
CREATED_AT, UPDATED_AT = "langgraph_created_at", "langgraph_updated_at"

_NO_FIELDS = "%7B%7D"  # The predicate of an empty item. No field is escaped to this.
_MAX_SIDES = 1_000


class StoredItem(NamedTuple):
    """An item, and the keys that hold it."""

    labels: Labels
    key: str
    parts: list[Held]

    @property
    def claims(self) -> list[Claim]:
        """Those of all its parts."""
        return [claim for part in self.parts for claim in part.claims]


def as_dict(value: object) -> Json:
    """An item is a dict, and a claim from elsewhere may be any JSON. `content` is where LangMem looks."""
    return value if isinstance(value, dict) else {"content": value}


class WholeItems:
    """The labels are the subject, and the key is the predicate."""

    def __init__(self, claims: KeyedMemory) -> None:
        self._claims = claims

    def place(self, key: ClaimKey) -> tuple[Labels, str]:
        """Return the item that a key is part of. It has no labels if there is none."""
        return labels_of(key.subject), text_of(key.predicate)

    def read(self, labels: Labels, key: str) -> StoredItem | None:
        """Return an item, with a dispute left as it is."""
        held = self._claims.peek(subject_of(labels), name_for(key, "key"))
        return StoredItem(*self.place(held.key), [held]) if held else None

    def scan(self, wanted: Callable[[Labels], bool], _: Mapping[str, Any]) -> Iterator[StoredItem]:
        """Yield the items with some labels. It may leave out those that cannot match a filter."""
        for held in self._claims.scan(wanted=lambda key: wanted(labels_of(key.subject))):
            yield StoredItem(*self.place(held.key), [held])

    def value(self, item: StoredItem) -> Json:
        """Return an item's value, with what is in dispute marked."""
        return as_dict(item.parts[0].value)

    def sides(self, item: StoredItem) -> Iterator[tuple[Json, Claim]]:
        """Yield each value that an item may have, with a claim of it."""
        return ((as_dict(claim.value), claim) for claim in item.claims)

    def changes(self, labels: Labels, key: str, put: Put | None) -> list[Put | Delete]:
        """Return how to store the value of `put`, whose own key is ignored, or with None to delete."""
        at = subject_of(labels), name_for(key, "key")
        return [Put(*at, claimed_value(put.value), put.metadata, ttl=put.ttl) if put else Delete(*at)]


class FieldItems(WholeItems):
    """The labels, a slash and the key are the subject, and each field is a predicate."""

    def place(self, key: ClaimKey) -> tuple[Labels, str]:
        start, _, end = key.subject.rpartition("/")
        return labels_of(start) if start else (), text_of(end)

    def read(self, labels: Labels, key: str) -> StoredItem | None:
        parts = list(self._claims.scan(_subject(labels, key)))
        return StoredItem(labels, key, parts) if parts else None

    def scan(self, wanted: Callable[[Labels], bool], fields: Mapping[str, Any]) -> Iterator[StoredItem]:
        claims = self._claims
        for name, term in fields.items():
            if isinstance(value := term.get("$eq") if isinstance(term, Mapping) else term, str | int | float):
                answers = claims.memory.find(
                    claims.namespace, predicate=name_for(name, "filter"), value=value
                )
                places = (self.place(answer.key) for answer in answers)
                return filter(None, (self.read(*each) for each in places if wanted(each[0])))
        parts = claims.scan(wanted=lambda key: wanted(self.place(key)[0]))
        return (StoredItem(*place, list(some)) for place, some in groupby(parts, lambda e: self.place(e.key)))

    def value(self, item: StoredItem) -> Json:
        return {name: part.value for name, part in _fields(item).items()}

    def sides(self, item: StoredItem) -> Iterator[tuple[Json, Claim]]:
        fields, last = _fields(item), max(item.claims, key=lambda claim: claim.claim_id)
        choices = (part.claims if part.disputed else part.claims[-1:] for part in fields.values())
        for claims in islice(product(*choices), _MAX_SIDES):
            yield {name: claim.value for name, claim in zip(fields, claims, strict=True)}, last

    def changes(self, labels: Labels, key: str, put: Put | None) -> list[Put | Delete]:
        """Write only the fields that changed. One that comes back with its mark is left in dispute."""
        subject = _subject(labels, key)
        held = {part.key.predicate: part for part in self._claims.scan(subject)}
        if put is None:
            return [Delete(subject, name) for name in held]
        given = {name_for(name, "value"): each for name, each in put.value.items()} or {_NO_FIELDS: True}
        return [Delete(subject, name) for name in held if name not in given] + [
            Put(subject, name, value, put.metadata, ttl=put.ttl)
            for name, value in given.items()
            if name not in held or not _stays(held[name], value, put)
        ]


def _subject(labels: Labels, key: str) -> str:
    return f"{subject_of(labels)}/{name_for(key, 'key').replace('/', '%2F')}"


def _fields(item: StoredItem) -> dict[str, Held]:
    return {text_of(part.key.predicate): part for part in item.parts if part.key.predicate != _NO_FIELDS}


def _stays(part: Held, value: object, put: Put) -> bool:
    if part.disputed:
        return isinstance(value, Mapping) and DISPUTED in value
    last, index = part.claims[-1], (put.metadata or {}).get(INDEX)
    is_as_before = not (put.ttl or last.metadata.get(TTL)) and last.metadata.get(INDEX) == index
    return is_as_before and canonical(last.value) == canonical(clean_value(value, "value"))
