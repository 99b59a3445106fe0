"""Applying, merging and undoing Yjs updates. Importing this loads pycrdt."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import groupby
from typing import Any

from pycrdt import Doc, merge_updates

from statefuse._version import __version__
from statefuse.documents._nesting import is_shallow
from statefuse.documents._patching import TYPES, kind_of, patch, patch_document, tree_of
from statefuse.documents._tree import Node, leaf, merge_documents, pieces, plain
from statefuse.errors import ValidationError

EMPTY = b"\0\0"

_ROOT_KINDS = "text", "map", "array", "xml"


def is_sound(update: bytes) -> bool:
    """Tell whether an update decodes."""
    return is_shallow(update) and _succeeds(lambda: merge_updates(update, EMPTY))


def replay(updates: Sequence[bytes], roots: Mapping[str, str]) -> tuple[Doc[Any], list[int]]:
    """Apply sound updates in order to a new document, less any that fail. Return the places of the rest."""
    good = list(range(len(updates)))
    while True:
        doc: Doc[Any] = Doc()  # With a random client id of 53 bits.
        failed = next((at for at in good if not _succeeds(partial(doc.apply_update, updates[at]))), None)
        if failed is None:
            _declare(doc, roots)
            return doc, good
        good.remove(failed)  # It may have been half applied, so start again.


def merged(updates: Sequence[bytes]) -> bytes:
    """Return one update that does what several do."""
    while len(updates) > 1:  # In small groups, as a merge is quadratic in how many it is given.
        updates = [merge_updates(*updates[at : at + 16], EMPTY) for at in range(0, len(updates), 16)]
    return updates[0] if updates else EMPTY


def roots_of(doc: Doc[Any]) -> dict[str, str]:
    """Return the type of each root that has one."""
    return {name: kind for name, root in doc.items() if (kind := kind_of(root))}


def content_of(doc: Doc[Any]) -> dict[str, Any]:
    """Return the roots that are not empty, as JSON."""
    return dict(plain(tree_of(doc)))


def set_text(doc: Doc[Any], root: str, change: Callable[[str], str]) -> None:
    """Change a root of plain text, editing only the words that differ, so that other edits still merge."""
    if not isinstance(old := content_of(doc).get(root, ""), str):
        raise ValidationError("root", f"{root!r} is not plain text; edit it from Python")
    before, after = (Node("text", items=tuple(pieces(each, leaf({})))) for each in (old, change(old)))
    with doc.transaction():
        patch(doc.get(root, type=TYPES["text"]), before, after)


def undoing(updates: Sequence[tuple[bytes, bool]], roots: Mapping[str, str]) -> bytes | None:
    """Return the update that takes back those that are marked and keeps the rest, if it changes anything."""
    doc, _ = replay([], roots)
    trees: list[Node] = []  # Before and after each run of updates to take back.
    for is_undone, run in groupby(updates, lambda each: each[1]):
        trees += [tree_of(doc)] if is_undone else []
        for update, _ in run:
            doc.apply_update(update)
        trees += [tree_of(doc)] if is_undone else []
    wanted = current = tree_of(doc)
    while trees:
        after, before = trees.pop(), trees.pop()
        wanted = merge_documents(after, before, wanted)
    editing: Doc[Any] = Doc(client_id=_client_for(updates, wanted))
    editing.apply_update(doc.get_update())
    _declare(editing, roots)
    changes: list[bytes] = []
    subscription = editing.observe(lambda event: changes.append(event.update))
    patch_document(editing, current, wanted)
    editing.unobserve(subscription)
    return merged(changes) if changes else None


def _client_for(updates: Sequence[tuple[bytes, bool]], wanted: Node) -> int:
    """Return the client id of an undoing.

    Replicas that make the same one get the same id, so its text returns once and not twice. The id is
    low, so that a write to a map that the undoing has not seen wins over it.
    """
    hashes = sorted(sha256(update).digest() for update, _ in updates)
    return int.from_bytes(sha256(repr((__version__, hashes, wanted)).encode()).digest()[:5], "big") >> 4


def survives(doc: Doc[Any], updates: Sequence[bytes]) -> bool:
    """Tell whether updates bring back what a document holds. Those that split a character do not."""
    again, _ = replay(updates, roots_of(doc))
    return all(str(root) == str(again[name]) for name, root in doc.items() if kind_of(root) == "text") and (
        doc.get_update(again.get_state())[0] == 0  # It starts with the number of clients that have more.
    )


def _declare(doc: Doc[Any], roots: Mapping[str, str]) -> None:
    for name, word in roots.items():
        if word in _ROOT_KINDS:
            doc.get(name, type=TYPES[word])


def _succeeds(call: Callable[[], object]) -> bool:
    try:
        call()
    except BaseException as error:
        # A panic in Rust is not an `Exception`, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        return False
    return True
