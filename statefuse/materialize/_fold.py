"""Folding keys: from the live ops on them to their active claims and conflicts."""

from collections.abc import Collection, Sequence

from statefuse._collections import grouped
from statefuse.materialize._disputes import across_keys, conditions, disputed_topics, whole_disputes
from statefuse.materialize._groups import by_id, find_groups, identities, seniority
from statefuse.materialize._key import KeyFold
from statefuse.materialize._log import Log
from statefuse.materialize._rules import STRICT, Rule, Rules
from statefuse.materialize._spans import BEGINNING, END, Span, context_of
from statefuse.ops import Entry, Role, topic_key
from statefuse.ops.kinds import (
    ALIAS,
    CLAIM,
    DERIVATION,
    DISPUTE,
    RESOLUTION,
    RETRACTION,
    SUPERSESSION,
)
from statefuse.values import canonical


def fold_keys(log: Log, rules: Rules, topics: Collection[str]) -> list[KeyFold]:
    """Fold each of `topics`, in the order given, with as few reads as for one.

    All the spellings of a key give the same fold, whose `topic` is the key's home.
    """
    homes = [rules.home(topic) for topic in topics]
    folds = nearest = _fold_apart(log, rules, homes)
    if disputed := [home for home, fold in folds.items() if fold.disputes]:
        for _ in range(2):
            named = disputed_topics(log, [op for fold in nearest.values() for op in fold.disputes])
            nearest = _fold_apart(log, rules, {rules.home(topic) for topic in named} - folds.keys())
            folds = folds | nearest
        folds |= across_keys(folds, disputed)
    return [folds[home] for home in homes]


def lone_fold(rules: Rules, topic: str, op: Entry) -> KeyFold | None:
    """Fold a key from its only live op, to which nothing links, if that is all there is to it."""
    is_all = op.header.kind == CLAIM and not op.header.links and len(rules.spellings(topic)) == 1
    return KeyFold(topic, [span_of(op)], [], [], False) if is_all else None


def active_by_key(log: Log, rules: Rules, homes: Collection[str]) -> dict[str, list[Entry]]:
    """Return the active claims of some keys, under all their names."""
    home_of = {topic: home for home in homes for topic in rules.spellings(home)}
    live: dict[str, list[Entry]] = {home: [] for home in homes}
    for entry in log.live(home_of) if home_of else ():
        live[home_of[entry.topic or ""]].append(entry)
    active = {}
    for home, ops in live.items():
        claims = active[home] = active_claims(ops)
        if len(claims) < len(ops):
            holding = (op for op in ops if op.header.kind == SUPERSESSION and _joined(log, rules, op))
            ended = {target for op in holding for target in op.header.targets(Role.QUOTES)}
            active[home] = [claim for claim in claims if ended.isdisjoint(identities(claim))]
    return active


def _joined(log: Log, rules: Rules, op: Entry) -> bool:
    """Tell whether the names of every alias that an op was written under are still one."""
    ids, namespace = set(conditions(op)), op.header.namespace or ""
    said = [
        each.content()
        for each in log.entries(ids)
        if each.header.kind == ALIAS and each.body and each.header.namespace == namespace
    ]
    names = rules.names(namespace)
    return 0 < len(ids) == len(said) and all(each.to in names.of(each.part, each.name) for each in said)


def _fold_apart(log: Log, rules: Rules, homes: Collection[str]) -> dict[str, KeyFold]:
    """Fold keys as if there were no disputes across them."""
    active = active_by_key(log, rules, homes)
    targets = {claim_id for claims in active.values() for claim in claims for claim_id in identities(claim)}
    linking: dict[bytes, list[Entry]] = {}
    for entry in log.live_linking(targets, (RESOLUTION, DERIVATION, DISPUTE)) if targets else ():
        for target in {target for _, target in entry.header.links} & targets:
            linking.setdefault(target, []).append(entry)
    return {home: _fold(log, rules, home, claims, linking) for home, claims in active.items()}


def active_claims(live: Sequence[Entry]) -> list[Entry]:
    """Return the claims among a key's live ops that no value retraction covers, oldest first."""
    claims = [entry for entry in live if entry.header.kind == CLAIM]
    if len(claims) > 1:
        claims.sort(key=seniority)
    if len(claims) == len(live):
        return claims
    retractions = (entry for entry in live if entry.header.kind == RETRACTION)
    by_value = grouped(retractions, lambda entry: canonical(entry.content().value))

    def covered(claim: Entry) -> bool:
        seen = set(claim.header.targets(Role.SAW))
        return any(each.id not in seen for each in by_value.get(canonical(claim.content().value), ()))

    return [claim for claim in claims if not covered(claim)]


def is_detected(resolution: Entry) -> bool:
    """Tell whether a resolution is about a detector's conflict, and so rejects no claim."""
    return any(role == Role.SAW for role, _ in resolution.header.links)


def _fold(
    log: Log, rules: Rules, topic: str, claims: list[Entry], linking: dict[bytes, list[Entry]]
) -> KeyFold:
    if len(claims) < 2 and not linking:  # Most keys.
        return KeyFold(topic, list(map(span_of, claims)), [], [], False)
    namespace, _, predicate = topic_key(topic)
    related = {
        entry.id: entry
        for claim in (claims if linking else ())
        for claim_id in identities(claim)
        for entry in linking.get(claim_id, ())
        if entry.header.namespace == namespace
    }
    ordered = sorted(related.values(), key=by_id)
    resolutions = [each for each in ordered if each.header.kind == RESOLUTION and not is_detected(each)]
    derivations = [each for each in ordered if each.header.kind == DERIVATION]
    disputes = [each for each in ordered if each.header.kind == DISPUTE and each.header.format > 1]
    if conditional := [each for each in resolutions if conditions(each)]:
        holding = [each for each in conditional if _joined(log, rules, each)]
        void = {each.id for each in conditional} - {each.id for each in holding}
        # Those of disputes are among the void, as they were not written under aliases.
        disputes += (each for each in conditional if each.id in void)
        void.update(target for each in holding for target in each.header.targets(Role.SUPERSEDES))
        resolutions = [each for each in resolutions if each.id not in void]
    if disputes:
        disputes = [
            op for op in whole_disputes(log, disputes) if op.live and op.header.namespace == namespace
        ]
    if len(claims) < 2 and not resolutions and not disputes:
        return KeyFold(topic, [span_of(claim) for claim in claims], [], derivations, False)
    rule = rules.find(namespace, predicate)
    spans = [span_of(claim, rule) for claim in claims]
    groups = find_groups(topic, spans, resolutions, rule.multi_valued)
    return KeyFold(topic, spans, groups, derivations, rule.multi_valued, resolutions, disputes)


def span_of(claim: Entry, rule: Rule = STRICT) -> Span:
    """Return where a claim applies, with its value as `rule` compares it."""
    body = claim.content()
    start = BEGINNING if body.valid_from is None else body.valid_from
    end = END if body.valid_until is None else body.valid_until
    return Span(claim, rule.comparable(body.value), context_of(body.context), start, end)
