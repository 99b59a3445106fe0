"""Reading a policy's YAML. It works on the nodes, which know their lines, and in which `no` is still text."""

from collections.abc import Collection
from typing import Any, NamedTuple

from statefuse.errors import ValidationError
from statefuse.ops._keys import clean_name

Node = Any  # The stubs of PyYAML lack what its nodes have.

FORMAT = 1
_MAX_CHARACTERS = 100_000


class Rule(NamedTuple):
    """One rule. `callers` is None for everyone."""

    labels: list[str]
    action: str
    callers: list[str] | None
    exempt: list[str]


def parse_policy(text: str) -> tuple[str, list[Rule]]:
    """Return the mode and the rules."""
    root = _compose(text)
    if root.id == "mapping":
        for key, version in root.value:
            if key.value == "version" and version.value != str(FORMAT):
                raise _at(version, f"only version {FORMAT} is known; upgrade statefuse to read a later one")
    fields = _fields(root, ["version", "mode", "rules"], required=["rules"])
    mode = _one_of(fields["mode"], ["enforce", "log_only"]) if "mode" in fields else "enforce"
    if fields["rules"].id != "sequence":
        raise _at(fields["rules"], "rules must be a list, with a dash before each")
    return mode, list(map(_rule, fields["rules"].value))


def _compose(text: str) -> Node:
    import yaml

    if len(text) > _MAX_CHARACTERS:
        raise ValidationError("policy", f"is longer than {_MAX_CHARACTERS:,} characters")
    try:
        root: Node | None = yaml.compose(text.removeprefix("\ufeff"), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        # An unclosed bracket or quote is noticed later than where it is.
        start, found = (mark.line + 1 if mark else 1 for mark in (error.context_mark, error.problem_mark))
        within = f", {error.context} from line {start}" if error.context_mark and start != found else ""
        raise ValidationError("policy", f"line {found}: {error.problem}{within}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ValidationError("policy", f"line {line}: has a control character") from None
    except RecursionError:
        raise ValidationError("policy", "is nested too deeply") from None
    if root is None:
        raise ValidationError("policy", "line 1: is empty; for no rules, write rules: []")
    return root


def _rule(node: Node) -> Rule:
    fields = _fields(node, ["labels", "action", "callers", "except"], required=["labels", "action"])
    return Rule(
        _names(fields["labels"], "labels"),
        _one_of(fields["action"], ["deny", "redact"]),
        _names(fields["callers"], "callers") if "callers" in fields else None,
        _names(fields["except"], "except") if "except" in fields else [],
    )


def _fields(node: Node, known: Collection[str], required: Collection[str]) -> dict[str, Node]:
    if node.id != "mapping":
        raise _at(node, f"expected settings, such as {min(required)}: ...")
    fields = {}
    for key, value in node.value:
        if (name := _one_of(key, known)) in fields:
            raise _at(key, f"{name} is given twice")
        fields[name] = value
    for name in required:
        if name not in fields:
            raise _at(node, f"{name} is missing")
    return fields


def _one_of(node: Node, words: Collection[str]) -> str:
    word: str = node.value.strip().lower() if node.id == "scalar" else ""
    if word not in words:
        raise _at(node, f"expected one of {', '.join(words)}" + (word and f", not {node.value!r:.40}"))
    return word


def _names(node: Node, field: str) -> list[str]:
    """Read a name or a list. What would match nobody, though it seems to match many, is refused."""
    names = []
    for item in (node.value or [node]) if node.id == "sequence" else [node]:
        if item.id != "scalar":
            raise _at(item, f"{field} must be a name, or a list of one or more")
        if "*" in item.value:
            raise _at(item, f"{field} takes no wildcard; a rule without callers is for everyone")
        if "," in item.value and not item.style:
            raise _at(item, f"put several {field} in brackets, as in [a, b]")
        if set("‘’“”") & {item.value[:1], item.value[-1:]}:
            raise _at(item, "has curly quotes; use straight ones, or none")
        try:
            names.append(clean_name(item.value.strip(), field))
        except ValidationError as error:
            raise _at(item, str(error)) from None
    return names


def _at(node: Node, problem: str) -> ValidationError:
    return ValidationError("policy", f"line {node.start_mark.line + 1}: {problem}")
