"""What a projection into Mem0 costs: python -m integrations.mem0.benchmark [--claims N] [--queries N]

Mem0 runs on embedded Qdrant with real embeddings, and the memory is a SQLite file. It exits with 1
if a target is missed.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from integrations.embeddings import serving
from integrations.mem0.recipe import open_mem0
from statefuse import Memory
from statefuse.integrations import Mem0Adapter, ProjectionService, SearchRequest

NAMESPACE = "project"
HITS = 10
FACTS = {
    "owner": ["Amara", "Bo", "Chen", "Dara", "Emil", "Farah"],
    "city": ["Ghent", "Porto", "Oslo", "Lima", "Kyoto", "Accra"],
    "status": ["on schedule", "waiting for review", "blocked by a supplier", "finished"],
    "deadline": ["2026-04-10", "2026-05-01", "2026-09-15", "2027-01-31"],
}
TEAMS = ["billing", "search", "mobile", "warehouse", "payroll", "support", "security"]


def key(number: int) -> tuple[str, str]:
    """Return the subject and the predicate of a claim."""
    project, fact = divmod(number, len(FACTS))
    return f"{TEAMS[project % len(TEAMS)]} project {project}", list(FACTS)[fact]


@contextmanager
def spying(mem0) -> Iterator[list[tuple[str, float]]]:
    """Record each call to a public method of Mem0, with its seconds. The calls are still made."""
    calls = []

    def spy(name: str, method: Callable) -> Callable:
        def call(*arguments, **options):
            start = perf_counter()
            try:
                return method(*arguments, **options)
            finally:
                calls.append((name, perf_counter() - start))

        return call

    with ExitStack() as stack:
        for name, member in vars(type(mem0)).items():
            if callable(member) and not name.startswith("_"):
                stack.enter_context(patch.object(mem0, name, spy(name, getattr(mem0, name))))
        yield calls


def count_calls(memory: Memory, service: ProjectionService, mem0) -> Iterator[bool]:
    """Print the calls of a run after each kind of change, and yield whether each target is met."""
    retracted = memory.get(NAMESPACE, *key(1)).claims[0].claim_id
    changes = {
        "no change": (lambda: None, (0, 0, 0)),
        "an added claim": (lambda: memory.add_claim(NAMESPACE, "launch", "venue", "the library"), (1, 0, 0)),
        "an updated claim": (lambda: memory.update_claim(NAMESPACE, *key(0), "Zainab"), (0, 1, 0)),
        "a retracted claim": (lambda: memory.retract_claim(retracted), (0, 0, 1)),
    }
    for name, (change, expected) in changes.items():
        change()
        with spying(mem0) as calls:
            start = perf_counter()
            report = service.synchronize(NAMESPACE)
            seconds = perf_counter() - start
        assert not report.failed and (report.created, report.updated, report.deleted) == expected, report
        most, methods = 3 * sum(expected), [method for method, _ in calls]
        print(
            f"Calls after {name}: {len(calls)} {methods} in {seconds * 1e3:.1f} ms (target: at most {most})"
        )
        yield len(calls) <= most


def time_searches(service: ProjectionService, mem0, scope: str, queries: list[str]) -> bool:
    """Print the time of both searches, and return whether the target is met."""

    def own(query: str) -> int:
        return len(mem0.search(query, filters={"user_id": scope}, top_k=HITS, threshold=0)["results"])

    def ours(query: str) -> int:
        return len(service.search(SearchRequest(query, NAMESPACE, HITS)).claims)

    own(queries[0]), ours(queries[0])  # Warm both up.
    seconds, outside = {own: [], ours: []}, []
    with spying(mem0) as calls:
        for number, query in enumerate(queries):
            for search in (own, ours) if number % 2 else (ours, own):
                calls.clear()
                start = perf_counter()
                hits = search(query)
                seconds[search].append(took := perf_counter() - start)
                assert hits == HITS, f"{hits} hits for {query!r}"
                if search is ours:
                    outside.append(took - sum(inside for _, inside in calls))
    base = median(seconds[own])
    added = median(a - b for a, b in zip(seconds[ours], seconds[own], strict=True)) / base
    print(f"Search for {HITS} hits, medians of {len(queries)} queries:")
    print(f"  Mem0's own: {base * 1e3:.2f} ms")
    print(f"  The service's: {median(seconds[ours]) * 1e3:.2f} ms")
    print(f"  Of that, outside Mem0: {median(outside) * 1e3:.2f} ms ({median(outside) / base:.1%})")
    print(f"  Added, query by query: {added:.1%} (target: under 10%)")
    return added < 0.1


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=200)
    options = parser.parse_args()
    if options.claims < 2 * HITS or options.queries < 1:
        parser.error(f"it needs at least {2 * HITS} claims and one query")
    random = Random(0)
    with TemporaryDirectory() as folder, serving() as url, Memory.open(Path(folder, "memory.db")) as memory:
        with memory.batch():
            for subject, predicate in map(key, range(options.claims)):
                memory.add_claim(NAMESPACE, subject, predicate, random.choice(FACTS[predicate]))
        adapter = Mem0Adapter(mem0 := open_mem0(Path(folder), url))
        with ProjectionService(memory, adapter) as service:
            start = perf_counter()
            report = service.synchronize(NAMESPACE)
            assert report.created == options.claims, report.failed[:1]
            print(f"Projected {report.created:,} claims in {perf_counter() - start:.1f} s")
            met = list(count_calls(memory, service, mem0))
            asked = (key(random.randrange(options.claims)) for _ in range(options.queries))
            queries = [f"What is the {predicate} of {subject}?" for subject, predicate in asked]
            met.append(time_searches(service, mem0, adapter.scope(NAMESPACE), queries))
        mem0.vector_store.client.close()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
