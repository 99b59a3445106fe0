"""Putting a document together from its updates.

They are always applied in the order of their ids, so even forged ones come out alike on every replica.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import Snapshot, load_derived, save_derived, stored_topic
from statefuse.materialize import by_id
from statefuse.ops import Entry, Role, digest, parse_id
from statefuse.ops.kinds import DOCUMENT_UPDATE

if TYPE_CHECKING:
    from pycrdt import Doc

_SAVE_EVERY = 32


class Loaded(NamedTuple):
    """A document, the ids of the latest updates in it, the types of its roots, and all its updates."""

    doc: "Doc[Any]"
    heads: list[bytes]
    roots: dict[str, str]
    updates: list[bytes]


class _Merged(msgspec.Struct):
    """All updates up to a position, as one. `last` is the greatest of their ids."""

    update: bytes = b"\0\0"
    heads: list[bytes] = []
    roots: dict[str, str] = {}
    last: bytes = b""


def load(log: Snapshot, topic: str, drafted: Sequence[Entry] = ()) -> Loaded:
    """Return a document as it is at the log's position. It reads only the updates since the last save."""
    from statefuse.documents import _yjs

    store = log.store
    slot = f"document 1 {digest(stored_topic(store, topic).encode()).hex()}"
    generation = store.head().generation
    after, start = load_derived(store, slot, _Merged) or (0, _Merged())
    is_newest = after <= log.position
    # An update that came after a position cannot have been replaced by then.
    new = (
        log.decode(row for row in store.on_topics([topic], after) if row.position > after)
        if is_newest
        else []
    )
    if not is_newest or any(entry.id < start.last for entry in new):
        start, new = _Merged(), log.ever([topic])
    loaded = _built(start, [*sorted(new, key=by_id), *drafted])
    if is_newest and len(new) >= _SAVE_EVERY and not drafted:
        whole = _Merged(_yjs.merged(loaded.updates), loaded.heads, loaded.roots, max(map(by_id, new)))
        save_derived(store, slot, log.position, generation, whole)
    return loaded


def load_version(log: Snapshot, topic: str, version: object) -> Loaded:
    """Return a document with just the updates that a version names, and all that they follow."""
    if not isinstance(version, str):
        raise ValidationError("version", "must be the version of a document, or the pointer of a citation")
    frontier = [parse_id(each, "version") for each in version.rpartition("@")[2].split(",")]
    held = {entry.id: entry for entry in log.ever([topic])}
    if missing := [each for each in frontier if each not in held]:
        raise ValidationError(
            "version", f"the update {missing[0].hex()} is erased, not here yet, or another's"
        )
    found: dict[bytes, Entry] = {}
    while frontier:
        if (entry := held.pop(frontier.pop(), None)) is not None:
            found[entry.id] = entry
            frontier += entry.header.targets(Role.REPLACES)
    return _built(_Merged(), sorted(found.values(), key=by_id))


def sound_updates(entries: Iterable[Entry], roots: dict[str, str]) -> list[tuple[Entry, bytes]]:
    """Return the updates that decode, and add to `roots` the types that it lacks."""
    from statefuse.documents import _yjs

    bodies = ((entry, entry.content()) for entry in entries if entry.header.kind == DOCUMENT_UPDATE)
    sound = [(entry, body) for entry, body in bodies if _yjs.is_sound(body.update)]
    for _, body in sound:
        roots |= body.roots | roots
    return [(entry, body.update) for entry, body in sound]


def heads_of(entries: Sequence[Entry], earlier: Iterable[bytes] = ()) -> list[bytes]:
    """Return the updates that no other follows."""
    followed = {target for entry in entries for target in entry.header.targets(Role.REPLACES)}
    return sorted({*earlier, *map(by_id, entries)} - followed)


def _built(start: _Merged, entries: Sequence[Entry]) -> Loaded:
    from statefuse.documents import _yjs

    roots = dict(start.roots)
    updates = [start.update, *(update for _, update in sound_updates(entries, roots))]
    doc, good = _yjs.replay(updates, roots)
    return Loaded(doc, heads_of(entries, start.heads), roots, [updates[place] for place in good])
