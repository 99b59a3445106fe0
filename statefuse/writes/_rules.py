"""Declaring how values compare, and which are allowed."""

from msgspec.structs import replace

from statefuse.materialize import by_id, check_rule
from statefuse.ops import Role
from statefuse.ops.kinds import (
    NAMESPACE_RULE,
    PREDICATE_RULE,
    Comparison,
    NamespaceRuleBody,
    PredicateRuleBody,
)
from statefuse.values import Schema, clean_name, clean_value
from statefuse.writes._draft import Draft, link, same_content


def declare_predicate(
    draft: Draft,
    namespace: object,
    predicate: object,
    multi_valued: bool,
    compare: Comparison | None,
    key: object,
    schema: object = None,
) -> str:
    """Write a predicate rule in place of those that are here, unless it is the one in force."""
    check_rule(multi_valued, compare)
    body = PredicateRuleBody(clean_name(predicate, "predicate"), multi_valued, compare)
    if schema is not None:
        Schema(schema).compile()
        # A schema alone leaves the comparing of values to the namespace's rule.
        absent = None if multi_valued or compare else True
        body = replace(body, absent=absent, schema=clean_value(schema, "schema"))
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
    if key is None and earlier and all(same_content(entry.content(), body) for entry in earlier):
        return earlier[0].id.hex()
    return first or draft.add(kind, namespace, body, link(Role.REPLACES, earlier), key_hash)
