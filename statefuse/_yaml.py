"""Reading settings in YAML, as nodes: they know their lines, and in them `no` is still text."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from statefuse.errors import ValidationError

Node = Any  # The stubs of PyYAML lack what its nodes have.

_MAX_CHARACTERS = 100_000


@contextmanager
def document(text: str, field: str, version: int, empty: str) -> Iterator[Node]:
    """Yield the root. Errors, the block's too, are for `field`. `empty` is what to write for nothing."""
    try:
        if (root := _compose(text)) is None:
            raise ValidationError(field, f"line 1: is empty; {empty}")
        for key, found in root.value if root.id == "mapping" else ():
            if key.value == "version" and found.value != str(version):
                raise at(found, f"only version {version} is known; upgrade statefuse to read a later one")
        yield root
    except ValidationError as error:
        raise ValidationError(field, error.problem) from None


def mapping_in(text: str) -> dict[str, tuple[int, Any]]:
    """Return the line and value of each key, with all scalars as text. Text that is no mapping has none."""
    import yaml

    with suppress(ValidationError, yaml.YAMLError, RecursionError):
        if (root := _compose(text)) and root.id == "mapping":
            found = yaml.constructor.BaseConstructor().construct_document(root)
            if len(found) == len(root.value):  # A key that comes twice would lose a value.
                return {key.value: (key.start_mark.line + 1, found[key.value]) for key, _ in root.value}
    return {}


def _compose(text: str) -> Node | None:
    import yaml

    if len(text) > _MAX_CHARACTERS:
        raise ValidationError("yaml", f"is longer than {_MAX_CHARACTERS:,} characters")
    try:
        return yaml.compose(text.removeprefix("\ufeff"), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        # An unclosed bracket or quote is noticed later than where it is.
        start, found = (mark.line + 1 if mark else 1 for mark in (error.context_mark, error.problem_mark))
        within = f", {error.context} from line {start}" if error.context_mark and start != found else ""
        raise ValidationError("yaml", f"line {found}: {error.problem}{within}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ValidationError("yaml", f"line {line}: has a control character") from None
    except RecursionError:
        raise ValidationError("yaml", "is nested too deeply") from None


def fields_of(node: Node, known: Collection[str], required: Collection[str]) -> dict[str, Node]:
    """Return the settings of a mapping, by name."""
    if node.id != "mapping":
        raise at(node, f"expected settings, such as {min(required or known)}: ...")
    fields = {}
    for key, value in node.value:
        if (name := one_of(key, known)) in fields:
            raise at(key, f"{name} is given twice")
        fields[name] = value
    for name in required:
        if name not in fields:
            raise at(node, f"{name} is missing")
    return fields


def one_of(node: Node, words: Collection[str]) -> str:
    """Return which of some words a node is."""
    word: str = node.value.strip().lower() if node.id == "scalar" else ""
    if word not in words:
        raise at(node, f"expected one of {', '.join(words)}" + (word and f", not {node.value!r:.40}"))
    return word


def at(node: Node, problem: str) -> ValidationError:
    """Return an error that names the line of a node."""
    return ValidationError("yaml", f"line {node.start_mark.line + 1}: {problem}")
