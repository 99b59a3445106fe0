"""Detectors for `conflict_detectors=`: conflicts between keys that each look fine alone.

They count the claims that stand or are in dispute, and not rejected ones.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from decimal import Decimal

from statefuse._collections import grouped
from statefuse.log import topics_under
from statefuse.materialize import PARSERS, Conflict, Span, make_conflict
from statefuse.ops import SEPARATOR, topic_prefix
from statefuse.ops.kinds import claim_of
from statefuse.reads import Detector, State, view_of
from statefuse.values import canonical, clean_name
from statefuse.wording import clipped, first_few, spelled

_NAMED = 8


def double_booking(namespace: str, predicate: str) -> Detector:
    """Return a detector of subjects that share a predicate's value at once, as two meetings in one `room`."""
    names = _names(namespace=namespace, predicate=predicate)

    def double_booked(state: State) -> Iterator[Conflict]:
        for spans in _by_target(_standing(state, *names)).values():
            for crowd in _crowds(spans, lambda _: Decimal(1), Decimal(1)):
                reason = f"{_listed(crowd)} have the same {predicate} at once"
                yield _conflict(crowd, "double_booking", reason)

    return double_booked


def capacity(
    namespace: str, predicate: str, *, limit: str = "capacity", amount: str | None = None
) -> Detector:
    """Return a detector, for `conflict_detectors`, of resources that have more at once than they can take.

    Args:
        predicate: Its value is the resource that a subject is assigned to, such as a `vehicle`.
        limit: The resource's own predicate for how much it takes. Of several values, the least counts.
        amount: The predicate for how much a subject needs; without one, 1. Of several, the greatest counts.
    """
    names = _names(namespace=namespace, predicate=predicate)
    _names(limit=limit, amount=amount or "none")

    def over_capacity(state: State) -> Iterator[Conflict]:
        limits = _numbers(state, namespace, limit, min)
        amounts = {} if amount is None else _numbers(state, namespace, amount, max)

        def need(subject: str) -> Decimal:
            return max(amounts[subject][0], Decimal(0)) if subject in amounts else Decimal(1)

        for resource, spans in _by_target(_standing(state, *names)).items():
            if isinstance(resource, str) and resource in limits:
                most, stated = limits[resource]
                for crowd in _crowds(spans, need, most):
                    needs = [amounts[each][1] for each in set(map(_subject, crowd)) if each in amounts]
                    reason = f"{_listed(crowd)} need more of {resource} than its {limit} of {most}"
                    yield _conflict([*crowd, stated, *needs], "capacity", reason)

    return over_capacity


def dependency_cycles(namespace: str, predicate: str = "depends_on") -> Detector:
    """Return a detector of subjects that depend on each other, at any remove.

    Args:
        predicate: Its value names another subject, or is a list of them.
    """
    names = _names(namespace=namespace, predicate=predicate)

    def cyclic(state: State) -> Iterator[Conflict]:
        for tangle in _cycles(_standing(state, *names)):  # Whatever the time and the context.
            found = {
                frozenset(cycle)
                for place in _places(tangle)
                for start in {span.start for span in place}
                for cycle in _cycles([span for span in place if span.start <= start < span.end])
            }
            for cycle in (each for each in found if not any(each < other for other in found)):
                links, alone = list(cycle), len(set(map(_subject, cycle))) == 1
                problem = f"names itself in {predicate}" if alone else f"form a cycle of {predicate}"
                yield _conflict(links, "dependency_cycle", f"{_listed(links)} {problem}")

    return cyclic


def _names(**given: object) -> list[str]:
    return [clean_name(name, field) for field, name in given.items()]


def _standing(state: State, namespace: str, predicate: str) -> list[Span]:
    view, ending = view_of(state), SEPARATOR + clean_name(predicate, "predicate")
    topics = topics_under(view.log.store, topic_prefix(clean_name(namespace, "namespace")))
    folds = view.folds(topic for topic in topics if topic.endswith(ending) and SEPARATOR * 2 not in topic)
    plays = (
        (fold, {span.claim.id for span in fold.play(view.time, view.context).standing}) for fold in folds
    )
    return [span for fold, standing in plays for span in fold.spans if span.claim.id in standing]


def _subject(span: Span) -> str:
    return str(span.claim.content().subject)


def _targets(span: Span) -> list[Hashable]:
    value = span.claim.content().value
    named = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(canonical(each) for each in named if each not in (None, "")))


def _by_target(spans: Sequence[Span]) -> dict[Hashable, list[Span]]:
    pairs = grouped(((target, span) for span in spans for target in _targets(span)), lambda pair: pair[0])
    return {target: [span for _, span in each] for target, each in pairs.items()}


def _numbers(
    state: State, namespace: str, predicate: str, pick: Callable[..., tuple[Decimal, Span]]
) -> Mapping[str, tuple[Decimal, Span]]:
    parsed = (
        (PARSERS["number"](span.claim.content().value), span)
        for span in _standing(state, namespace, predicate)
    )
    by_subject = grouped(
        ((n, span) for n, span in parsed if isinstance(n, Decimal)), lambda pair: _subject(pair[1])
    )
    return {subject: pick(pairs, key=lambda pair: pair[0]) for subject, pairs in by_subject.items()}


def _places(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Yield, for each context that a claim names, the claims that apply throughout it."""
    by_context = grouped(spans, lambda span: span.context)
    for place in by_context:
        if not any(place < other for other in by_context):
            yield [span for context, each in by_context.items() if context <= place for span in each]


def _crowds(spans: Sequence[Span], need: Callable[[str], Decimal], most: Decimal) -> Iterator[list[Span]]:
    """Yield the claims of each stretch of time in which their subjects need more than `most`."""
    for place in _places(spans):
        events = sorted(
            ((at, step, n) for n, s in enumerate(place) for at, step in ((s.start, 1), (s.end, -1)))
        )
        present: dict[int, None] = {}
        subjects: Counter[str] = Counter()
        crowd: dict[int, None] = {}
        total = Decimal(0)
        for _, step, number in events:  # At one instant, what ends goes before what starts.
            subjects[subject := _subject(place[number])] += step
            total += step * need(subject) if subjects[subject] == (step > 0) else 0
            if step < 0:
                del present[number]
            else:
                present[number] = None
            if total > most and present:
                crowd |= {number: None} if crowd else present
            elif crowd:
                yield [place[each] for each in crowd]
                crowd = {}


def _cycles(spans: Sequence[Span]) -> Iterator[list[Span]]:
    import networkx

    edges = [(_subject(span), target, span) for span in spans for target in _targets(span)]
    graph: networkx.DiGraph[Hashable] = networkx.DiGraph([edge[:2] for edge in edges])
    component = {
        node: n for n, nodes in enumerate(networkx.strongly_connected_components(graph)) for node in nodes
    }
    inside = (edge for edge in edges if component[edge[0]] == component[edge[1]])
    for cycle in grouped(inside, lambda edge: component[edge[0]]).values():
        yield list(dict.fromkeys(span for *_, span in cycle))


def _listed(spans: Sequence[Span]) -> str:
    return first_few([spelled(clipped(each, 80)) for each in sorted(set(map(_subject, spans)))], _NAMED)


def _conflict(spans: Sequence[Span], subclass: str, reason: str) -> Conflict:
    return make_conflict([claim_of(span.claim) for span in spans], subclass=subclass, reason=reason)
