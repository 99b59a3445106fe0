"""A document's content as plain values that can be compared, and a three-way merge of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby
from math import isfinite
from typing import Any

TEXTS = "text", "xml text"

_TOKEN = re.compile(r"\w+|.", re.DOTALL)


@dataclass(frozen=True)
class Leaf:
    """A value that is not shared. It compares by its `spelling`."""

    spelling: str
    value: Any = field(compare=False)


@dataclass(frozen=True)
class Piece:
    """A word, another character or an embedded value in a text, with its formatting."""

    content: "str | Tree"
    marks: Leaf


@dataclass(frozen=True)
class Node:
    """A shared type. A map has only `fields`, an array and a text only `items`, and XML both."""

    kind: str
    tag: str = ""
    fields: "tuple[tuple[str, Tree], ...]" = ()
    items: "tuple[Tree, ...]" = ()

    def emptied(self) -> "Node":
        """Return a node of the same type with nothing in it."""
        return Node(self.kind, self.tag)


Tree = Leaf | Piece | Node


def pieces(text: str, marks: Leaf) -> list[Piece]:
    """Cut a run of text into the units that are compared."""
    return [Piece(token, marks) for token in _TOKEN.findall(text)]


def runs(items: Sequence[Tree]) -> Iterator[Piece]:
    """Join the pieces of a text that have the same formatting."""
    texts = (each for each in items if isinstance(each, Piece))
    for (is_text, marks), run in groupby(texts, lambda each: (isinstance(each.content, str), each.marks)):
        alike = list(run)
        yield from [Piece("".join(str(each.content) for each in alike), marks)] if is_text else alike


def is_alike(one: Tree | None, other: Tree | None) -> bool:
    """Tell whether one shared type can be edited into another."""
    return isinstance(one, Node) and isinstance(other, Node) and one.emptied() == other.emptied()


def align(old: Sequence[Tree], new: Sequence[Tree]) -> tuple[dict[int, Tree], dict[int, Sequence[Tree]]]:
    """Return, by places in `old`, what each item that stays becomes, and what is inserted before each."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    staying = {at: old[at] for at in [*range(head), *range(len(old) - tail, len(old))]}
    inserted: dict[int, Sequence[Tree]] = {}
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for verb, *bounds in matcher.get_opcodes():
        start, end, first, last = (head + each for each in bounds)
        while start < end and first < last and (verb == "equal" or is_alike(old[start], new[first])):
            staying[start] = new[first]
            start, first = start + 1, first + 1
        if first < last:
            inserted[end] = new[first:last]
    return staying, inserted


def merge(base: Tree | None, ours: Tree | None, theirs: Tree | None) -> Tree | None:
    """Return `base` with both sides' changes, or theirs where both changed a value. None is absence."""
    if theirs == base:
        return ours
    if ours == base or not (isinstance(base, Node) and isinstance(theirs, Node) and is_alike(base, theirs)):
        return theirs
    if not (isinstance(ours, Node) and is_alike(base, ours)):
        return theirs
    maps = [dict(each.fields) for each in (base, ours, theirs)]
    merged = ((key, merge(*(each.get(key) for each in maps))) for key in sorted(maps[1] | maps[2]))
    (our_items, our_new), (their_items, their_new) = (
        align(base.items, side.items) for side in (ours, theirs)
    )
    items: list[Tree | None] = []
    for at, item in enumerate([*base.items, None]):
        if (restored := our_new.get(at, ())) != their_new.get(at, ()):
            items += restored
        items += their_new.get(at, ())
        items.append(merge(item, our_items.get(at), their_items.get(at)))
    fields = tuple((key, value) for key, value in merged if value is not None)
    return Node(base.kind, base.tag, fields, tuple(filter(None, items)))


def merge_documents(base: Node, ours: Node, theirs: Node) -> Node:
    """Merge whole documents, in which a root that is absent is an empty one."""
    sides = [dict(each.fields) for each in (base, ours, theirs)]
    empty = {name: root.emptied() for side in sides for name, root in side.items() if isinstance(root, Node)}
    roots = ((name, merge(*(side.get(name, empty[name]) for side in sides))) for name in sorted(empty))
    return Node("map", fields=tuple((name, root) for name, root in roots if root and root != empty[name]))


def plain(tree: Tree) -> Any:
    """Return content as JSON. Text with formatting or embedded values is a list of its runs."""
    if isinstance(tree, Leaf):
        return _json(tree.value)
    if isinstance(tree, Piece):
        content = tree.content if isinstance(tree.content, str) else plain(tree.content)
        return {"insert": content, "attributes": plain(tree.marks)}
    fields = {key: plain(value) for key, value in tree.fields}
    if tree.kind == "map":
        return fields
    items = list(runs(tree.items)) if tree.kind in TEXTS else tree.items
    texts = [
        e.content for e in items if isinstance(e, Piece) and isinstance(e.content, str) and not e.marks.value
    ]
    content = "".join(texts) if tree.kind in TEXTS and len(texts) == len(items) else list(map(plain, items))
    return {"tag": tree.tag, "attributes": fields, "children": content} if tree.tag or fields else content


def _json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return list(map(_json, value))
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, float):  # Yjs has one kind of number.
        return (
            int(value)
            if value.is_integer() and abs(value) < 2**53
            else value
            if isfinite(value)
            else str(value)
        )
    return value if isinstance(value, str | int | None) else getattr(value, "guid", None)


def leaf(value: Any) -> Leaf:
    """Wrap a value that is not shared."""
    return Leaf(f"{isinstance(value, bytes | bytearray)} {_json(value)!r}", value)
