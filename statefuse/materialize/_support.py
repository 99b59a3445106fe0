"""Finding derived claims whose grounds are gone."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from statefuse.materialize._groups import identities
from statefuse.materialize._key import KeyFold
from statefuse.materialize._log import Log
from statefuse.materialize._spans import Span
from statefuse.ops import Role
from statefuse.ops.kinds import CLAIM

Inputs = frozenset[bytes]


def unsupported_claims(log: Log, fold: Callable[[str], KeyFold], *keys: KeyFold) -> set[bytes]:
    """Return the keys' claims whose every derivation rests, at any depth, on a fallen claim."""
    derived = {
        span.claim.id: found for key in keys for span in key.spans if (found := _derivations(key, [span]))
    }
    graph: dict[bytes, list[Inputs]] = {}
    fallen: set[bytes] = set()
    frontier = _all_inputs(derived.values())
    while frontier:
        for claim_id in frontier:
            grounds = _grounds(log, fold, claim_id)
            if grounds is None:
                fallen.add(claim_id)
            graph[claim_id] = grounds or []
        frontier = _all_inputs(graph[claim_id] for claim_id in frontier) - graph.keys()
    unsound = _unsound(graph, fallen)
    return {claim_id for claim_id, found in derived.items() if all(inputs & unsound for inputs in found)}


def _all_inputs(derivations: Iterable[list[Inputs]]) -> set[bytes]:
    return set().union(*(inputs for found in derivations for inputs in found))


def _derivations(key: KeyFold, spans: Collection[Span]) -> list[Inputs]:
    outputs = {each for span in spans for each in identities(span.claim)}
    return [
        frozenset(derivation.header.targets(Role.CITES))
        for derivation in key.derivations
        if not outputs.isdisjoint(derivation.header.targets(Role.KEEPS))
    ]


def _grounds(log: Log, fold: Callable[[str], KeyFold], claim_id: bytes) -> list[Inputs] | None:
    """Return the derivations of an input, or None if it is inactive or rejected."""
    held = log.entries([claim_id])
    if not held or held[0].header.kind != CLAIM:
        return []  # It has not arrived, or lies outside the namespaces followed: nothing says it fell.
    restorers = [
        entry
        for entry in log.linking([claim_id], [CLAIM])
        if (Role.RESTORES, claim_id) in entry.header.links
        and entry.header.namespace == held[0].header.namespace
    ]
    found: list[Inputs] | None = None
    for entry in held + restorers:
        if entry.topic is not None and entry.live:
            key = fold(entry.topic)
            spans = [span for span in key.spans if span.claim.id == entry.id]
            if spans and entry.id not in key.rejected:
                found = (found or []) + _derivations(key, spans)
    return found


def _unsound(graph: dict[bytes, list[Inputs]], fallen: set[bytes]) -> set[bytes]:
    """Return the claims that lead to a fallen one and have no derivation from sound ones alone."""
    users: defaultdict[bytes, list[tuple[bytes, Inputs]]] = defaultdict(list)
    for claim_id, derivations in graph.items():
        for inputs in derivations:
            for each in inputs:
                users[each].append((claim_id, inputs))

    suspect, queue = set(fallen), list(fallen)
    while queue:
        reached = {user for user, _ in users[queue.pop()]} - suspect
        suspect |= reached
        queue += reached

    # Clearing from the bottom up means that a cycle cannot vouch for itself.
    checks = [(claim_id, inputs) for claim_id in suspect for inputs in graph[claim_id]]
    while checks:
        claim_id, inputs = checks.pop()
        if claim_id in suspect and suspect.isdisjoint(inputs):
            suspect.remove(claim_id)
            checks += users[claim_id]
    return suspect
