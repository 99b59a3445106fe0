"""Namespace rules: how values compare for the predicates that have no rule of their own."""

from msgspec import field

from statefuse.ops._topics import namespace_rule_topic
from statefuse.ops.kinds._kind import Body, StoredOp, origin
from statefuse.ops.kinds._rule import Comparison, PredicateRule

NAMESPACE_RULE = "namespace_rule"


class NamespaceRuleBody(Body, frozen=True):
    """The default rule of a namespace."""

    multi_valued: bool = field(name="n", default=False)
    compare: Comparison | None = field(name="c", default=None)

    def topic(self, namespace: str) -> str:
        return namespace_rule_topic(namespace)


def read_namespace_rule(op: StoredOp) -> PredicateRule:
    body: NamespaceRuleBody = op.content()
    namespace = op.header.namespace or ""
    return PredicateRule(op.id.hex(), namespace, "", body.multi_valued, body.compare, *origin(op))
