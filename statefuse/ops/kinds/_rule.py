"""Predicate rules: whether several values may stand, and which count as equal."""

from datetime import datetime
from typing import Any, Literal, get_args

import msgspec
from msgspec import field

from statefuse.ops._topics import rule_topic
from statefuse.ops.kinds._kind import Body, Stored, origin
from statefuse.values import check_name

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


def read_rule(op: Stored) -> PredicateRule:
    body: PredicateRuleBody = op.content()
    namespace = op.header.namespace or ""
    return PredicateRule(op.id.hex(), namespace, body.predicate, body.multi_valued, body.compare, *origin(op))


def show_rule(rule: PredicateRule) -> list[str]:
    return [f"rule: {rule_text(rule)}"]


def rule_text(rule: PredicateRule) -> str:
    """Say what a predicate rule does."""
    values = "several values" if rule.multi_valued else "one value"
    compared = f"as {rule.compare}" if rule.compare else "strictly"
    return (
        f"{rule.predicate or 'every other predicate'} in {rule.namespace} takes {values}, compared {compared}"
    )
