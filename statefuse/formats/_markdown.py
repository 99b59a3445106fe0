"""Reading Markdown notes. Headings name subjects, `Key: value` is a claim, and all other text is a note."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from statefuse._yaml import mapping_in
from statefuse.formats._rows import InputRow, row_of

_NOTE = "note"
_NAME_LENGTH = 60
_FRONT_MATTER = re.compile(r"\s*?---[ \t]*(\n.*?\n)(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.DOTALL)
# A key is at most four words, perhaps in bold, with the colon inside or outside of that.
_PAIR = re.compile(
    r"""(?P<mark>\*\*|__|\*|`|)
        (?P<key>[^\W\d_][\w'’./&-]{0,39} (?:[^\S\n][\w'’./&()-]{1,40}){0,3})
        (?: (?P=mark) [^\S\n]? ::? (?=\s|\Z) | [^\S\n]? : (?P=mark) (?=\s|\Z) | (?P=mark) ： )
        (?P<value>.*)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_LISTS = "bullet_list", "ordered_list"


class _Fact(NamedTuple):
    line: int
    path: tuple[str, ...]
    predicate: str
    value: Any
    is_listed: bool = False


def read_markdown(text: str, name: str, skipped: Counter[str], *, in_folder: bool) -> Iterator[InputRow]:
    """Yield the records of a file. `name` is its subject unless it has a title.

    In a folder, a section's subject starts with the file's, as many files have a section of one name.
    """
    front, body = _split(text)
    found: dict[str, Any] = {}
    nodes = Node(MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").parse(body, found)).children
    skipped["link definitions"] += len(found.get("references", ()))
    headings = [node for node in nodes if node.type == "heading"]
    has_title = [node for node in headings if node.tag == "h1"] == headings[:1] != []
    titles = [front[key][1] for key in ("subject", "name", "title") if key in front]
    titles += [_text(nodes.pop(nodes.index(headings[0])))] if has_title else []
    title = next((_name(each) for each in titles if isinstance(each, str) and each.strip()), _name(name, 200))
    facts = [*_front_facts(front), *_section_facts(nodes, skipped)]
    repeats = Counter((fact.path, fact.predicate) for fact in facts)
    for line, path, predicate, value, is_listed in facts:
        subject = " / ".join((title, *path) if in_folder or not path else path)
        is_one_of_many = is_listed or repeats[path, predicate] > 1
        record = {"subject": subject, "predicate": predicate, "value": value, "multi_valued": is_one_of_many}
        yield row_of(record, line)


def _split(text: str) -> tuple[dict[str, tuple[int, Any]], str]:
    """Return the front matter, and the rest on its own lines. Front matter that is not YAML is text."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    inside = "\n" * text.count("\n", 0, match.start(1)) + match[1]
    front = mapping_in(inside)
    return front, ("\n" * inside.count("\n") if front else inside) + text[match.end() :]


def _front_facts(front: dict[str, tuple[int, Any]]) -> Iterator[_Fact]:
    for key, (line, value) in front.items():
        if isinstance(value, list):
            yield from (_Fact(line, (), key, item, True) for item in value or [None])
        else:
            yield _Fact(line, (), key, value)


def _section_facts(nodes: list[Node], skipped: Counter[str]) -> Iterator[_Fact]:
    above: dict[str, str] = {}  # By level, as h1 to h6.
    section: list[Node] = []
    for node in nodes:
        if node.type != "heading":
            section.append(node)
            continue
        path = tuple(filter(None, above.values()))
        yield from _facts(section, path, _NOTE, skipped)
        if above and not section and node.tag <= max(above):
            skipped["empty sections"] += 1
        above = {level: each for level, each in above.items() if level < node.tag}
        above[node.tag], section = _name(_text(node)), []
    skipped["empty sections"] += bool(above and not section)
    yield from _facts(section, tuple(filter(None, above.values())), _NOTE, skipped)


def _facts(nodes: list[Node], path: tuple[str, ...], under: str, skipped: Counter[str]) -> Iterator[_Fact]:
    """Read some blocks. Plain text is a value of `under`."""
    parent: _Fact | None = None  # The line that introduces the next list.
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        line = node.map[0] + 1 if node.map else 1
        if node.type in ("paragraph", "heading"):
            *facts, last = _paragraph_facts(_text(node), line, path, under)
            has_list = following is not None and following.type in _LISTS
            is_item = node.parent is not None and node.parent.type == "list_item"
            parent = last if has_list and (is_item or not last.value) else None
            yield from facts
            if last.value or not parent:
                yield last
        elif node.type in _LISTS:
            for item in node.children:
                yield from (_below(parent, fact) for fact in _facts(item.children, path, under, skipped))
            parent = None
        elif node.type == "blockquote":
            yield from _facts(node.children, path, under, skipped)
        elif node.type == "table":
            yield from _table_facts(node, path)
        elif node.type == "html_block" and _COMMENT.fullmatch(node.content):
            skipped["comments"] += 1
        elif node.type != "hr":
            yield _Fact(line, path, under, node.content.strip("\n"), True)


def _paragraph_facts(text: str, start: int, path: tuple[str, ...], under: str) -> list[_Fact]:
    parts: list[tuple[int, str | None, list[str]]] = []
    for line, content in enumerate(map(str.strip, text.split("\n")), start):
        # A line that goes on with a wrapped sentence is no pair, even if it has a colon.
        may_start = not parts or parts[-1][1] or not content[:1].islower()
        if pair := may_start and _PAIR.fullmatch(content):
            parts.append((line, _name(pair["key"]), [pair["value"]]))
        elif parts:
            parts[-1][2].append(content)
        else:
            parts.append((line, None, [content]))
    return [_Fact(line, path, key or under, " ".join(lines).strip(), not key) for line, key, lines in parts]


def _below(parent: _Fact | None, fact: _Fact) -> _Fact:
    """Place an item of a list: under `Likes:` text is a value of that, and under `Ada` a pair is hers."""
    if parent is None:
        return fact
    if fact.predicate == _NOTE and fact.path == parent.path:
        return fact if parent.value else fact._replace(predicate=parent.predicate)
    step = _name(parent.value or parent.predicate)
    return fact._replace(path=(*parent.path, step, *fact.path[len(parent.path) :]))


def _table_facts(table: Node, path: tuple[str, ...]) -> Iterator[_Fact]:
    """Two columns are keys and values. With more, each row is a subject, named by its first cell."""
    header, *rows = (row for part in table.children for row in part.children)
    names = [_name(_text(cell)) or _NOTE for cell in header.children]
    for row in rows:
        line, (first, *cells) = row.map[0] + 1 if row.map else 1, map(_text, row.children)
        if not cells:
            yield _Fact(line, path, names[0], first, True)
        elif len(cells) == 1:
            yield _Fact(line, path, _name(first) or _NOTE, cells[0])
        else:
            subject = (*path, _name(first)) if first else path
            yield from (_Fact(line, subject, *pair) for pair in zip(names[1:], cells, strict=False))


def _text(node: Node) -> str:
    return "".join(child.content for child in node.children)


def _name(text: str, length: int = _NAME_LENGTH) -> str:
    printable = "".join(char if char.isprintable() else " " for char in text)
    return " ".join(printable.split()).strip("*_`: ")[:length].rstrip()
