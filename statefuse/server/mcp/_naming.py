"""What a tool's arguments name, within what the caller was given."""

import re
from contextlib import suppress

from statefuse.errors import NotFoundError, ValidationError
from statefuse.ops import ClaimKey, record_of
from statefuse.ops.kinds import Claim, KeyPart
from statefuse.reads import expand_id
from statefuse.server._caller import Caller
from statefuse.server.mcp._shapes import Key
from statefuse.suspects import held_spelling
from statefuse.trust import covers
from statefuse.values import clean_name

DEFAULT_NAMESPACE = "default"

_WORD = re.compile(r"[\w.-]{1,40}")
_TYPES = "string", "integer", "number", "boolean", "array", "object"
_MOST_DECLARED = 30


def namespace_of(caller: Caller, given: str | None) -> str:
    """Return the namespace that a call is about. An argument only chooses among the caller's own."""
    allowed = caller.access.namespaces
    if given is None and allowed is None:
        return DEFAULT_NAMESPACE
    if given is None and allowed is not None and len(allowed) == 1:
        return min(allowed)
    if given is None or not covers(allowed, name := clean_name(given, "namespace")):
        raise ValidationError("namespace", f"must be one of: {', '.join(sorted(allowed or ()))}")
    return name


def declared_predicates(caller: Caller) -> str:
    """Name the predicates to prefer. A peer may have declared them, so only single words are shown."""
    allowed, text = caller.access.namespaces, ""
    for namespace in sorted(allowed or [DEFAULT_NAMESPACE])[:5] if "read" in caller.access.rights else ():
        named = {
            rule.predicate: f" ({kind})" if (kind := (rule.schema or {}).get("type")) in _TYPES else ""
            for rule in caller.memory.rules(namespace)
            if _WORD.fullmatch(rule.predicate)
        }
        if listed := ", ".join([name + kind for name, kind in named.items()][:_MOST_DECLARED]):
            text += f" In {namespace}, prefer the declared ones: {listed}."
    return text


def key_of(caller: Caller, given: Key) -> ClaimKey:
    """Return the key that a call is about, spelled as memory has it."""
    names = clean_name(given.subject, "subject"), clean_name(given.predicate, "predicate")
    return held_spelling(caller.memory, ClaimKey(namespace_of(caller, given.namespace), *names))


def held_name(caller: Caller, namespace: str, part: KeyPart, given: str, field: str) -> str:
    """Return a subject or a predicate, spelled as memory has it."""
    name = clean_name(given, field)
    key = held_spelling(caller.memory, ClaimKey(namespace, name, name))
    return key.subject if part == "subject" else key.predicate


def claim_named(caller: Caller, text: str, field: str = "claim_id") -> Claim:
    """Return the claim with an id, or with the end of one. Its content is not screened."""
    with suppress(ValidationError):
        entry = caller.session.view().entry(expand_id(caller.memory.store, text), field)
        if isinstance(claim := record_of(entry), Claim):
            return claim
    raise NotFoundError(field, f"there is no claim {text:.60}; use an id that get or recall gave")
