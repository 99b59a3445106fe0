"""Predicate rules: whether several values may stand, and which count as equal."""

from datetime import datetime
from typing import Any, Literal, get_args

import msgspec
from msgspec import field

from statefuse.errors import ValidationError
from statefuse.ops._topics import rule_topic
from statefuse.ops.kinds._kind import Body, StoredOp, origin
from statefuse.values import check_name, clean_mapping
from statefuse.wording import brief, spelled

PREDICATE_RULE = "predicate_rule"
_FirstComparison = Literal["text", "number", "date", "time", "datetime", "word_set"]
Comparison = Literal[_FirstComparison, "auto", "boolean", "email", "phone", "money"]
COMPARISONS: tuple[Comparison, ...] = get_args(Comparison)


class PredicateRuleBody(Body, frozen=True):
    """How the values of a predicate compare."""

    predicate: str = field(name="p")
    multi_valued: bool = field(name="n", default=False)
    compare: Comparison | None = field(name="c", default=None)

    # A rollback's way to say that there is no rule. Any type, as format 1 ignored the field.
    absent: Any = field(name="z", default=None)
    # A JSON Schema. Format 1 ignores this too, and no value depends on it.
    schema: Any = field(name="j", default=None)

    def json_schema(self) -> dict[str, Any] | None:
        """Return the schema, unless a peer sent something that is no JSON object."""
        try:
            return None if self.schema is None else clean_mapping(self.schema, "schema")
        except ValidationError:
            return None

    def format(self) -> int:
        return 1 if self.compare in (None, *get_args(_FirstComparison)) else 2

    def check(self) -> None:
        check_name(self.predicate, "predicate")

    def topic(self, namespace: str) -> str:
        return rule_topic(namespace, self.predicate)


class PredicateRule(msgspec.Struct, frozen=True):
    """How the values of a predicate compare in a namespace. `predicate` is empty for the namespace's rule."""

    rule_id: str
    namespace: str
    predicate: str
    multi_valued: bool
    compare: Comparison | None
    replica_id: str
    recorded_at: datetime
    schema: dict[str, Any] | None = None

    def __hash__(self) -> int:
        return hash(self.rule_id)


def read_rule(op: StoredOp) -> PredicateRule:
    body: PredicateRuleBody = op.content()
    namespace = op.header.namespace or ""
    said = body.predicate, body.multi_valued, body.compare
    return PredicateRule(op.id.hex(), namespace, *said, *origin(op), body.json_schema())


def show_rule(rule: PredicateRule) -> list[str]:
    return [f"rule: {rule_text(rule)}"]


def rule_text(rule: PredicateRule) -> str:
    """Say what a predicate rule does."""
    values = "several values" if rule.multi_valued else "one value"
    if rule.schema is not None:
        fitting = f" of the schema {brief(spelled(rule.schema))}"
        if not rule.multi_valued and not rule.compare:
            return f"{rule.predicate} in {rule.namespace} takes values{fitting}"
        values += fitting
    compared = f"as {rule.compare}" if rule.compare else "strictly"
    return (
        f"{rule.predicate or 'every other predicate'} in {rule.namespace} takes {values}, compared {compared}"
    )
