"""Reading a policy's YAML."""

from typing import NamedTuple

from statefuse._yaml import Node, at, document, fields_of, one_of
from statefuse.errors import ValidationError
from statefuse.values import clean_name

FORMAT = 1


class PolicyRule(NamedTuple):
    """One rule. `callers` is None for everyone."""

    labels: list[str]
    action: str
    callers: list[str] | None
    exempt: list[str]


def parse_policy(text: str) -> tuple[str, list[PolicyRule]]:
    """Return the mode and the rules."""
    with document(text, "policy", FORMAT, "for no rules, write rules: []") as root:
        fields = fields_of(root, ["version", "mode", "rules"], required=["rules"])
        mode = one_of(fields["mode"], ["enforce", "log_only"]) if "mode" in fields else "enforce"
        if fields["rules"].id != "sequence":
            raise at(fields["rules"], "rules must be a list, with a dash before each")
        return mode, list(map(_rule, fields["rules"].value))


def _rule(node: Node) -> PolicyRule:
    fields = fields_of(node, ["labels", "action", "callers", "except"], required=["labels", "action"])
    return PolicyRule(
        _names(fields["labels"], "labels"),
        one_of(fields["action"], ["deny", "redact"]),
        _names(fields["callers"], "callers") if "callers" in fields else None,
        _names(fields["except"], "except") if "except" in fields else [],
    )


def _names(node: Node, field: str) -> list[str]:
    """Read a name or a list. What would match nobody, though it seems to match many, is refused."""
    names = []
    for item in (node.value or [node]) if node.id == "sequence" else [node]:
        if item.id != "scalar":
            raise at(item, f"{field} must be a name, or a list of one or more")
        if "*" in item.value:
            raise at(item, f"{field} takes no wildcard; a rule without callers is for everyone")
        if "," in item.value and not item.style:
            raise at(item, f"put several {field} in brackets, as in [a, b]")
        if set("‘’“”") & {item.value[:1], item.value[-1:]}:
            raise at(item, "has curly quotes; use straight ones, or none")
        try:
            names.append(clean_name(item.value.strip(), field))
        except ValidationError as error:
            raise at(item, str(error)) from None
    return names
