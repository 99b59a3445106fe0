"""Finding keys and counting names. The index proposes, and the fold and the caller's policy decide."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any

import msgspec

from statefuse._collections import grouped
from statefuse.access import Visibility
from statefuse.materialize import Answer, AnswerStatus, ConflictStatus, KeyFold, labels_of
from statefuse.ops import SEPARATOR, ClaimKey, key_topic, topic_key, topic_prefix
from statefuse.ops.kinds import claim_of
from statefuse.query._index import KEY_ROW, KeyIndex, value_hash
from statefuse.reads import source_names
from statefuse.session import ReadView
from statefuse.values import canonical
from statefuse.writes import Unset

_PAGE = 250
_NEAR_AMONG = 20_000
_IN_A_CONFLICT = frozenset({AnswerStatus.CONFLICTED, AnswerStatus.RESOLVED})

Run = Callable[..., list[Any]]


class NameCount(msgspec.Struct, frozen=True):
    """A namespace, subject or predicate.

    Attributes:
        keys: How many of its keys have an active claim that has not expired.
        conflicts: How many conflicts on those need review. A dispute counts under its first key.
    """

    name: str
    keys: int
    conflicts: int


class Filter(msgspec.Struct, frozen=True):
    """Which answers are wanted. `after` is the topic to start past."""

    namespace: str
    subject: str | None
    predicate: str | None
    value: Any
    statuses: frozenset[AnswerStatus]
    source: str | None
    label: str | None
    since: int | None
    after: str


def find(view: ReadView, index: KeyIndex, wanted: Filter, limit: int | None) -> Iterator[Answer]:
    """Yield the matching answers in key order."""
    view.caller.require("read", wanted.namespace)
    if wanted.source is not None:  # Hidden evidence hides its source.
        view.caller.require_unrestricted("filter by source")
    predicate = wanted.predicate and view.rules.names(wanted.namespace).of("predicate", wanted.predicate)[0]
    ending = SEPARATOR + predicate if predicate else ""
    if wanted.subject is None:
        topics = _indexed(view, index, wanted, predicate)
    else:
        topics = view.keys(wanted.namespace, wanted.subject)
    topics = (topic for topic in topics if topic > wanted.after and topic.endswith(ending))
    size = min(limit or _PAGE, _PAGE)
    while some := list(islice(topics, size)):
        for fold in view.folds(some):
            if _has_match(view, fold, wanted) and (answer := view.answer(fold)).status in wanted.statuses:
                yield answer
        size = min(2 * size, _PAGE)


def _indexed(view: ReadView, index: KeyIndex, wanted: Filter, predicate: str | None) -> Iterator[str]:
    """Yield in order the homes of the keys that can match."""
    namespace, prefix = wanted.namespace, topic_prefix(wanted.namespace)
    terms: dict[str, object] = {"namespace": namespace, "hash": KEY_ROW}
    if predicate:
        terms["predicate"] = predicate
        if wanted.value is not Unset.UNSET:
            terms["hash"] = value_hash(view.rules.find(namespace, predicate).comparable(wanted.value))
    if wanted.statuses <= _IN_A_CONFLICT:
        terms["disputed"] = 1
    order = "subject" if predicate else "subject, predicate"
    past = "subject >= ?" if predicate else "(subject, predicate) > (?, ?)"
    where = " AND ".join(f"{column} = ?" for column in terms)
    sql = f"SELECT subject, predicate FROM {index.table} WHERE {where} AND {past} ORDER BY {order} LIMIT ?"
    after = wanted.after or key_topic(namespace, "", "")

    def page(run: Run, stale: list[str]) -> tuple[list[str], str | None]:
        rows = run(sql, [*terms.values(), *topic_key(after)[1 : 2 if predicate else 3], _PAGE])
        found = [key_topic(namespace, *row) for row in rows]
        last = found[-1] if len(found) == _PAGE else None
        topics = {*found, *(topic for topic in stale if topic.startswith(prefix))}
        within = (topic for topic in topics if after < topic <= (last or topic))
        return sorted(topic for topic in within if view.rules.home(topic) == topic), last

    while True:
        topics, last = index.read(view.position, page)
        yield from topics
        if last is None:
            return
        after = last


def _has_match(view: ReadView, fold: KeyFold, wanted: Filter) -> bool:
    """Tell whether one claim that stands, and that the caller may read, meets all the terms about claims."""
    if wanted.value is Unset.UNSET and (wanted.source, wanted.label, wanted.since) == (None, None, None):
        return True
    claims = [span.claim for span in fold.play(view.time, view.context).standing]
    if wanted.value is not Unset.UNSET:
        comparable = view.rules.find(wanted.namespace, topic_key(fold.topic).predicate).comparable
        value = comparable(wanted.value)
        claims = [claim for claim in claims if comparable(claim.content().value) == value]
    if wanted.since is not None:
        claims = [claim for claim in claims if claim.header.time >= wanted.since]
    if wanted.label is not None:
        labels = labels_of(view.log, claims)
        claims = [claim for claim in claims if wanted.label in labels[claim.id]]
    if view.screen.hides:
        verdicts = view.screen.verdicts(claim.id for claim in claims)
        claims = [claim for claim in claims if not verdicts[claim.id]]
    if wanted.source is not None:
        return canonical(wanted.source) in source_names(view.log, map(claim_of, claims))
    return bool(claims)


def count_names(
    view: ReadView,
    index: KeyIndex,
    part: str,
    namespace: str | None,
    prefix: str,
    after: str,
    limit: int | None,
) -> list[NameCount]:
    """Count keys by one part of their names: in a namespace, or by namespace in all of the caller's."""
    view.caller.require("read", namespace)
    scope = view.caller.namespaces if namespace is None else [namespace]
    where = f"hash = {KEY_ROW} AND valid_until > ? AND {part} > ? AND {part} >= ? AND {part} <= ?"
    terms: list[object] = [view.time, after, prefix, prefix + chr(0x10FFFF)]
    if scope is not None:
        where += f" AND namespace IN ({', '.join('?' * len(scope)) or 'NULL'})"
        terms += scope
    # A policy hides only labelled claims, and goes by today's labels. Those keys are folded.
    hides = view.screen.hides
    rows = f"FROM {index.table} WHERE {where}"

    def is_counted(key: ClaimKey) -> bool:
        name: str = getattr(key, part)
        return name > after and name.startswith(prefix) and (scope is None or key.namespace in scope)

    def count(run: Run, stale: list[str]) -> tuple[Counter[str], Counter[str], set[ClaimKey]]:
        unsure = set(filter(is_counted, map(topic_key, stale)))
        if hides:
            doubtful = f"SELECT namespace, subject, predicate {rows} AND (labelled = 1 OR disputed = 1)"
            unsure.update(map(ClaimKey._make, run(doubtful, terms)))
        most = "" if limit is None else f" LIMIT {limit + len(unsure)}"
        found = run(
            f"SELECT {part}, count(*), sum(conflicts) {rows} GROUP BY {part} ORDER BY {part}{most}", terms
        )
        keys, conflicts = (Counter({row[0]: int(row[at]) for row in found}) for at in (1, 2))
        one = f"SELECT {part}, conflicts FROM {index.table} WHERE (namespace, subject, predicate) = (?, ?, ?)"
        for key in unsure:
            for name, number in run(f"{one} AND hash = {KEY_ROW} AND valid_until > ?", [*key, view.time]):
                keys[name] -= 1
                conflicts[name] -= number
        return keys, conflicts, unsure

    keys, conflicts, unsure = index.read(view.position, count)
    topics = (key_topic(*key) for key in unsure)
    for fold in view.folds(topic for topic in topics if view.rules.home(topic) == topic):
        if _is_known(view, fold):
            keys[name := getattr(topic_key(fold.topic), part)] += 1
            unresolved = (g for g in fold.own_groups if g.status is not ConflictStatus.RESOLVED)
            conflicts[name] += sum(not hides or bool(view.screen.conflict(g.conflict())) for g in unresolved)
    return [NameCount(name, keys[name], conflicts[name]) for name in sorted(+keys)[:limit]]


def _is_known(view: ReadView, fold: KeyFold) -> bool:
    """Tell whether a key has a claim that has not expired, and that the policy does not deny."""
    current = [span.claim.id for span in fold.spans if span.end > view.time]
    return any(verdict is not Visibility.DENY for verdict in view.screen.verdicts(current).values())


def near_keys(view: ReadView, key: ClaimKey) -> list[ClaimKey]:
    """Return up to five keys that a caller who found nothing may have meant, the likeliest first."""

    def known(subject: str) -> list[ClaimKey]:
        found = view.folds(islice(view.keys(key.namespace, subject), _PAGE))
        return [topic_key(fold.topic) for fold in found if _is_known(view, fold)]

    if not (keys := known(key.subject)):
        # Spelling needs no index, so in a large namespace only its first keys are compared.
        subjects = {topic_key(topic).subject for topic in islice(view.keys(key.namespace), _NEAR_AMONG)}
        keys = [each for subject in _closest(key.subject, subjects, 0.6) for each in known(subject)]
    ranked = _closest(key.predicate, {each.predicate for each in keys}, 0)
    others = (each for each in keys if each != key and each.predicate in ranked)
    return sorted(others, key=lambda each: ranked.index(each.predicate))[:5]


def _closest(name: str, among: Iterable[str], cutoff: float) -> list[str]:
    spellings, folded = grouped(sorted(among), str.casefold), name.casefold()
    longer = sorted(each for each in spellings if each.startswith(folded))[:5]
    close = dict.fromkeys([*longer, *get_close_matches(folded, spellings, 5, cutoff)])
    return [each for found in close for each in spellings[found]]
