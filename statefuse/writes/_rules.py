"""Declaring how values compare."""

from statefuse.materialize import by_id, check_rule
from statefuse.ops import Role
from statefuse.ops.kinds import (
    NAMESPACE_RULE,
    PREDICATE_RULE,
    Comparison,
    NamespaceRuleBody,
    PredicateRuleBody,
)
from statefuse.values import clean_name
from statefuse.writes._draft import Draft, link


def declare_predicate(
    draft: Draft,
    namespace: object,
    predicate: object,
    multi_valued: bool,
    compare: Comparison | None,
    key: object,
) -> str:
    """Write a predicate rule in place of those that are here, unless it is the one in force."""
    check_rule(multi_valued, compare)
    body = PredicateRuleBody(clean_name(predicate, "predicate"), multi_valued, compare)
    return _declare(draft, PREDICATE_RULE, clean_name(namespace, "namespace"), body, key)


def declare_namespace(
    draft: Draft, namespace: object, multi_valued: bool, compare: Comparison | None, key: object
) -> str:
    """Write the rule for a namespace's predicates that have none."""
    check_rule(multi_valued, compare)
    body = NamespaceRuleBody(multi_valued, compare)
    return _declare(draft, NAMESPACE_RULE, clean_name(namespace, "namespace"), body, key)


def _declare(
    draft: Draft, kind: str, namespace: str, body: PredicateRuleBody | NamespaceRuleBody, key: object
) -> str:
    key_hash, first = draft.retry(key, kind, namespace, body, {})
    log = draft.log()
    earlier = sorted(log.live(draft.rules(log).spellings(body.topic(namespace))), key=by_id)
    if key is None and earlier and all(entry.content() == body for entry in earlier):
        return earlier[0].id.hex()
    return first or draft.add(kind, namespace, body, link(Role.REPLACES, earlier), key_hash)
