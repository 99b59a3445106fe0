"""Reading pycrdt's shared types into trees, and editing them until they match one. Importing this loads it.

Its undo manager is not used, as it loses values when the edits came from several clients.
"""

from collections.abc import Sequence
from typing import Any

from pycrdt import Array, Doc, Map, Text, XmlElement, XmlFragment, XmlText

from statefuse.documents._nesting import MAX_DEPTH
from statefuse.documents._tree import TEXTS, Leaf, Node, Piece, Tree, align, is_alike, leaf, pieces, runs

TYPES: dict[str, Any] = {
    "text": Text,
    "map": Map,
    "array": Array,
    "xml": XmlFragment,
    "xml element": XmlElement,
    "xml text": XmlText,
}
_KINDS = {kind: name for name, kind in TYPES.items()}


def kind_of(value: object) -> str | None:
    """Name a shared type."""
    return _KINDS.get(type(value))


def tree_of(doc: Doc[Any]) -> Node:
    """Return a document as a map of its roots that are not empty."""
    roots = ((name, _read(root, 0)) for name, root in sorted(doc.items()))
    return Node("map", fields=tuple((n, t) for n, t in roots if isinstance(t, Node) and t != t.emptied()))


def patch_document(doc: Doc[Any], old: Node, new: Node) -> None:
    """Edit a document from one content to another, leaving in place all that stays."""
    had, has = dict(old.fields), dict(new.fields)
    with doc.transaction():
        for name, root in doc.items():
            if (kind := kind_of(root)) and (before := had.get(name, Node(kind))) != has.get(name, Node(kind)):
                patch(root, before, has.get(name, Node(kind)))


def _read(value: Any, depth: int) -> Tree:
    if (kind := kind_of(value)) is None or depth > MAX_DEPTH:
        return leaf(value)
    fields = value.items() if kind == "map" else value.attributes if kind.startswith("xml ") else ()
    items: list[Tree] = []
    if kind in TEXTS:
        for part, marks in value.diff():
            style = leaf(marks or {})
            items += pieces(part, style) if isinstance(part, str) else [Piece(_read(part, depth + 1), style)]
    elif kind != "map":
        items += (_read(each, depth + 1) for each in _sequence(value))
    named = tuple((key, _read(each, depth + 1)) for key, each in sorted(fields, key=lambda pair: pair[0]))
    return Node(kind, value.tag if kind == "xml element" else "", named, tuple(items))


def _sequence(shared: Any) -> Any:
    return shared.children if isinstance(shared, XmlFragment | XmlElement) else shared


def patch(shared: Any, old: Tree, new: Tree) -> None:
    """Edit one shared type from one content to another."""
    if old == new or not (isinstance(old, Node) and isinstance(new, Node)):
        return
    had, has = dict(old.fields), dict(new.fields)
    for key in sorted(had | has):
        fields = shared if new.kind == "map" else shared.attributes
        if key not in has:
            del fields[key]
        elif is_alike(had.get(key), has[key]):
            patch(fields[key], had[key], has[key])
        elif had.get(key) != has[key]:
            fields[key] = _blank(has[key])
            _fill(fields[key], has[key])
    staying, inserted = align(old.items, new.items)
    if new.kind in TEXTS:
        _patch_text(shared, old.items, staying, inserted)
        return
    sequence = _sequence(shared)
    for at in range(len(old.items), -1, -1):  # From the end, so that places stay as they were.
        if at in staying and staying[at] != old.items[at]:
            patch(sequence[at], old.items[at], staying[at])
        elif at not in staying and at < len(old.items):
            del sequence[at]
        for place, item in enumerate(inserted.get(at, ()), at):
            sequence.insert(place, _blank(item))
            _fill(sequence[place], item)


def _patch_text(
    text: Any, old: Sequence[Tree], staying: dict[int, Tree], inserted: dict[int, Sequence[Tree]]
) -> None:
    at = 0
    gone: list[Tree] = []
    for place, item in enumerate([*old, None]):
        if item is not None and place not in staying and place not in inserted:
            gone.append(item)
            continue
        at = _replace(text, at, list(runs(gone)), list(runs(inserted.get(place, ()))))
        gone = []
        if item is not None and place not in staying:
            gone.append(item)
        elif isinstance(item, Piece):
            at += _size(item.content)


def _replace(text: Any, at: int, old: list[Piece], new: list[Piece]) -> int:
    """Put some runs in the place of others, and return where they end."""
    end = at + sum(_size(each.content) for each in new)
    if len(old) == len(new) == 1 and old[0].marks == new[0].marks:
        was, now = old[0].content, new[0].content
        if isinstance(was, str) and isinstance(now, str):  # Leave the letters of a word that stay.
            head = _shared(was, now)
            tail = _shared(was[head:][::-1], now[head:][::-1])
            at += _size(was[:head])
            old, new = ([Piece(each[head : len(each) - tail], old[0].marks)] for each in (was, now))
    if size := sum(_size(each.content) for each in old):
        del text[at : at + size]
    for piece in new:
        if not isinstance(piece.content, str):
            text.insert_embed(at, blank := _blank(piece.content), piece.marks.value)
            _fill(blank, piece.content)
        elif piece.content:
            text.insert(at, piece.content, piece.marks.value)
        at += _size(piece.content)
    return end


def _shared(one: str, other: str) -> int:
    shortest = min(len(one), len(other))
    return next((at for at in range(shortest) if one[at] != other[at]), shortest)


def _size(content: object) -> int:
    return len(content.encode()) if isinstance(content, str) else 1  # pycrdt counts bytes of UTF-8.


def _blank(tree: Tree) -> Any:
    if isinstance(tree, Node):
        return TYPES[tree.kind](*filter(None, [tree.tag]))
    return _insertable(tree.value) if isinstance(tree, Leaf) else None


def _insertable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _insertable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_insertable, value))
    if isinstance(value, Doc):
        return Doc(guid=value.guid)
    return bytes(value) if isinstance(value, bytearray) else None if kind_of(value) else value


def _fill(shared: Any, tree: Tree) -> None:
    if isinstance(tree, Node):
        patch(shared, tree.emptied(), tree)
