"""How many suspects are right, on data with known answers, and what finding them costs.

Run it in the environment of integrations/langmem, which has the local models.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import combinations, count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import UUID

from benchmarks.report import duration, verdict
from benchmarks.timing import in_process, medians, seconds
from statefuse import Memory, review
from statefuse.recall import Recall
from statefuse.session import session_of
from statefuse.suspects import LIKELY
from statefuse.suspects._spelling import WEIGHTS, NameSimilarity
from statefuse.suspects._survey import surveyed

Row = dict[str, str]
Pair = frozenset[str]

_PREDICATES = "plan", "owner", "city", "seats", "renewal_date"
_PLAIN = """
from time import process_time
from statefuse import Memory

with Memory.open("a.db") as memory:
    for call, value in (memory.add_claim, ["Pro"]), (memory.get, []):
        start = process_time()
        for at in range(2000):
            call("crm", f"customer {at}", "plan", *value)
        print((process_time() - start) / 2000)
"""
_judge = cache(review.LocalJudge)


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _random_keys() -> Iterator[str]:
    chance = random.Random(0)
    return (str(UUID(int=chance.getrandbits(128), version=4)) for _ in count())


def _add(memory: Memory, claims: Iterable[tuple[str, str, str, str, object]]) -> list[str]:
    """Write (source, namespace, subject, predicate, value), and return the ids."""
    cited = cache(lambda name: memory.add_evidence(name, source_id=memory.add_source("agent", actor_id=name)))
    with memory.batch():
        return [memory.add_claim(*claim, evidence_ids=[cited(source)]) for source, *claim in claims]


def _flagged(found: Iterable[review.Suspect]) -> set[Pair]:
    likely = (each for each in found if each.kind == "contradiction" and each.score >= LIKELY)
    return {frozenset(claim.claim_id for claim in each.claims) for each in likely}


def _scored(
    found: Collection[object], true: Collection[object], total: int | None = None
) -> tuple[float, str]:
    right, wanted = len(set(found).intersection(true)), total or len(true)
    f1 = 2 * right / (len(found) + wanted)
    return f1, f"precision {right / max(len(found), 1):.2f}, recall {right / wanted:.2f}, F1 {f1:.3f}"


def _cases(rows: list[Row], ids: list[str], shown: set[Pair], flagged: set[Pair], least: int) -> str:
    """Count a flagged pair as false unless it is one of the labelled contradictions."""
    pairs = zip(rows[::2], ids[::2], ids[1::2], strict=True)
    true = {frozenset(pair) for row, *pair in pairs if row["label"] == "contradiction"}
    found, false = len(true & (shown | flagged)), len(flagged - true)
    return f"{found} of {len(true)} found{verdict(least, found)}, {false} false{verdict(false, 2)}"


def agents(data: Path) -> Iterator[str]:
    """The three agents' claims, as keys."""
    rows, memory = _rows(data / "three-agents/cases.csv"), Memory()
    memory.declare_namespace("crm", compare="auto")
    ids = _add(
        memory, ((r["agent"], "crm", r["subject"], r["predicate"], json.loads(r["value_json"])) for r in rows)
    )
    shown = {
        frozenset(p) for c in memory.conflicts() for p in combinations([x.claim_id for x in c.candidates], 2)
    }
    yield "no model: " + _cases(rows, ids, shown, _flagged(review.suspects(memory)), 14)
    yield "local models: " + _cases(rows, ids, shown, _flagged(review.suspects(memory, judge=_judge())), 18)
    agreements = [
        frozenset(ids[at : at + 2]) for at in range(0, len(ids), 2) if rows[at]["label"] == "agreement"
    ]
    disputed = len(shown.intersection(agreements))
    yield f"agreements disputed under auto: {disputed} of {len(agreements)}{verdict(disputed, 2)}"


def remembered(data: Path) -> Iterator[str]:
    """The three agents' claims through MCP's `remember`. A case's first claim is a new fact."""
    import asyncio

    import mcp

    from statefuse.server import create_mcp_server

    rows, hub = _rows(data / "three-agents/cases.csv"), Memory()
    agents = {row["agent"]: Memory(replica_id=row["agent"]) for row in rows}

    async def remember(row: Row) -> dict[str, object]:
        (memory := agents[row["agent"]]).sync(hub)
        async with mcp.Client(create_mcp_server(memory, namespaces=["crm"])) as client:
            key = {name: row[name] for name in ("subject", "predicate")}
            result = await client.call_tool("remember", key | {"value": json.loads(row["value_json"])})
        memory.sync(hub)
        return dict(result.structured_content)

    results = [asyncio.run(remember(row)) for row in rows]
    firsts = results[::2]
    warned = sum(bool(each["similar_keys"]) for each in firsts)
    yield f"new facts with similar_keys: {warned} of {len(firsts)}"
    for label in sorted({row["label"] for row in rows}):
        later = [each for row, each in zip(rows[1::2], results[1::2], strict=True) if row["label"] == label]
        told = sum(bool(each["contradicts"]) or "may contradict" in str(each.get("note")) for each in later)
        yield f"{label}, told of a contradiction: {told} of {len(later)}"


def langmem(data: Path) -> Iterator[str]:
    """The three agents' sentences, all in one LangMem namespace."""
    from langmem import create_manage_memory_tool

    from statefuse.integrations.langgraph import StateFuseStore

    rows, memory = _rows(data / "three-agents/cases.csv"), Memory()
    tool = create_manage_memory_tool(namespace=("memories",), store=StateFuseStore(memory))
    keys = [tool.invoke({"content": row["sentence"]}).split()[-1] for row in rows]
    ids = [memory.get("memories", "memories", key).claims[0].claim_id for key in keys]
    yield "no model: " + _cases(rows, ids, set(), _flagged(review.suspects(memory)), 0)
    yield "local models: " + _cases(rows, ids, set(), _flagged(review.suspects(memory, judge=_judge())), 14)


def _named(data: Path) -> tuple[Memory, list[Row]]:
    rows = _rows(data / "names/names.csv")
    _add(memory := Memory(), ((row["source"], row["namespace"], row["name"], "listed", True) for row in rows))
    return memory, rows


def names(data: Path) -> Iterator[str]:
    """Any two names of one entity are right. Recall is of the pairs of an agent's name and the catalog's."""
    memory, rows = _named(data)
    entity = {(row["namespace"], row["name"]): row["entity"] for row in rows}
    found = [each for each in review.suspects(memory, kind="subject") if each.score >= LIKELY]
    right = {each.suspect_id for each in found if len({entity[each.namespace, n] for n in each.names}) == 1}
    f1, text = _scored(
        [each.suspect_id for each in found], right, sum(row["source"] == "agent" for row in rows)
    )
    sure = [each.suspect_id in right for each in found if each.score >= 0.9]
    yield text + verdict(0.68, f1)
    yield f"right from 0.9: {sum(sure) / len(sure):.1%} of {len(sure)}{verdict(0.9, sum(sure) / len(sure))}"


def weights(data: Path) -> Iterator[str]:
    """Fit the weights of spelling: each agent's name is one of its candidates in the catalog, or none."""
    import numpy

    memory, rows = _named(data)
    catalog = {(row["namespace"], row["name"]): row["entity"] for row in rows if row["source"] == "catalog"}
    asked, table = [row for row in rows if row["source"] == "agent"], []
    for at, row in enumerate(asked):
        with surveyed(session_of(memory), row["namespace"]) as survey:
            subjects, name = survey.subjects, row["name"]
            for other in subjects.near(name):
                entity, evidence = catalog.get((row["namespace"], other)), subjects.evidence(name, other)
                if entity and evidence and name in subjects.near(other):
                    table.append((at, entity == row["entity"], subjects.is_same(name, other), *evidence))
    group, truth, same, *columns = numpy.array(table, float).T
    x, group, kinds = (
        numpy.array(columns).T,
        group.astype(int),
        numpy.array([row["namespace"] for row in asked]),
    )

    def chances(fitted: "numpy.ndarray") -> "numpy.ndarray":
        odds = numpy.exp(x @ fitted + 10 * same)
        return odds / (1 + numpy.bincount(group, odds)[group])

    def fit(used: "numpy.ndarray") -> "numpy.ndarray":
        fitted = numpy.array(WEIGHTS)
        for _ in range(300):  # Newton's method, with a bound on the Hessian.
            p = chances(fitted) * used
            fitted -= numpy.linalg.solve((x.T * p) @ x + numpy.eye(len(fitted)), x.T @ (p - truth * used))
        return fitted

    held_out = sum(chances(fit(kinds[group] != kind)) * (kinds[group] == kind) for kind in set(kinds))
    yield str(NameSimilarity(*fit(numpy.ones(len(x))).round(1).tolist()))
    scored = _scored(numpy.flatnonzero(held_out >= LIKELY), numpy.flatnonzero(truth), len(asked))
    yield f"each kind scored with the weights of the other five: {scored[1]}"


def statements(data: Path) -> Iterator[str]:
    """Each pair under a subject of its own, with random predicates."""
    rows, keys, memory = _rows(data / "statements/pairs.csv"), _random_keys(), Memory()
    sides = ((f"user {at}", row[side]) for at, row in enumerate(rows) for side in ("text_a", "text_b"))
    ids = _add(memory, (("chat", "people", subject, next(keys), text) for subject, text in sides))
    labels = {frozenset(ids[2 * at : 2 * at + 2]): row["label"] for at, row in enumerate(rows)}
    flagged = _flagged(review.suspects(memory, judge=_judge()))
    f1, text = _scored(flagged, [pair for pair, label in labels.items() if label == "contradiction"])
    share = Counter(map(labels.get, flagged))["one_person"] / Counter(labels.values())["one_person"]
    yield f"{text}{verdict(0.7, f1)}; one_person flagged: {share:.1%}{verdict(share, 0.03)}"


def facts(data: Path) -> Iterator[str]:
    """Only the sentences, under one subject. Two contradict if they have one key and different values."""
    everything = _rows(data / "fact-updates/claims.csv")
    for size, judge in ("facts-6k", None), ("facts-6k", _judge()), ("facts-262k", None):
        rows, keys, memory = [row for row in everything if row["namespace"] == size], _random_keys(), Memory()
        ids = _add(memory, (("text", "facts", "world", next(keys), row["evidence"]) for row in rows))
        by_key: dict[tuple[str, str], dict[str, str]] = {}
        for claim_id, row in zip(ids, rows, strict=True):
            by_key.setdefault((row["subject"], row["predicate"]), {})[claim_id] = row["value"]
        true = {
            frozenset(p) for key in by_key.values() for p in combinations(key, 2) if key[p[0]] != key[p[1]]
        }
        text = _scored(_flagged(review.suspects(memory, judge=judge)), true)[1]
        yield f"{len(rows):,} sentences, {'local models' if judge else 'no model'}: {text}"


def lookalikes(data: Path) -> Iterator[str]:
    """These sets have no labels for names, so this lists a sample of the surest for someone to read."""
    for name in "flights", "books", "populations":
        rows, memory = _rows(data / name / "claims.csv"), Memory()
        _add(memory, ((row["source"], name, row["subject"], row["predicate"], row["value"]) for row in rows))
        found = review.suspects(memory)
        sure = [each for each in found if each.score >= 0.9]
        likely = sum(each.score >= LIKELY for each in found)
        yield f"{name}: {likely:,} likely, and from 0.9 {dict(Counter(each.kind for each in sure))}"
        for each in random.Random(0).sample(sure, min(len(sure), 40)):
            yield f"  {each.score} {' | '.join(each.names)}"


def _customers(data: Path) -> Iterator[tuple[str, str, str, str, object]]:
    """Five keys for each name. Names are made of real names' words, and one in fifty is respelled."""
    words = [
        word for row in _rows(data / "names/names.csv") for word in row["name"].split() if word.isalpha()
    ]
    chance = random.Random(0)
    for at in count():
        name = " ".join(chance.choices(words, k=3))
        for source, subject in [("sales", name), ("billing", f"{name.upper()} Ltd")][: 1 + (at % 50 == 0)]:
            yield from (
                (source, "crm", subject, each, f"{each}-{chance.randrange(9)}") for each in _PREDICATES
            )


def _fill(memory: Memory, claims: Iterator[tuple[str, str, str, str, object]], size: int) -> None:
    for start in range(0, size, 10_000):
        _add(memory, (next(claims) for _ in range(min(10_000, size - start))))


def _first_pass(path: Path) -> float:
    with Memory.open(path) as memory:
        return seconds(review.suspects, memory)


def cost(data: Path, size: int) -> Iterator[str]:
    """Time the first pass beside the search index, and the pass after 100 writes at two sizes."""
    with TemporaryDirectory() as folder:
        stores = [Memory.open(Path(folder, f"{name}.db")) for name in ("small", "large")]
        streams, times = [_customers(data), _customers(data)], []
        for memory, claims, keys in zip(stores, streams, (size // 10, size), strict=True):
            _fill(memory, claims, keys)
            review.suspects(memory)
        for memory, claims in [*zip(stores, streams, strict=True)] * 9:  # In turns, so that drift hits both.
            _fill(memory, claims, 100)
            times.append(seconds(review.suspects, memory))
        later = median(times[::2]), median(times[1::2])
        index = seconds(Recall(stores[1]).reindex)
        for memory in stores:
            memory.close()
        first, peak = in_process(_first_pass, Path(folder, "large.db"))
    yield f"first pass over {size:,} keys: {_ratio(first, index, 3)} of the search index"
    yield f"its peak memory: {peak:.0f} MB{verdict(peak, 500)}"
    yield f"after 100 writes, against a tenth of the keys: {_ratio(later[1], later[0], 2)}"


def aliases(data: Path, size: int) -> Iterator[str]:
    """Time `get` of keys not read before, in a store with many aliases and in one with none."""
    with (
        TemporaryDirectory() as folder,
        Memory.open(Path(folder, "a.db")) as a,
        Memory.open(Path(folder, "b.db")) as b,
    ):
        for memory in a, b:
            _fill(memory, (("sales", "crm", f"customer {at}", "plan", at) for at in count()), size)
        with b.batch():
            for at in range(size // 10):
                b.alias("crm", subject=f"client {at}", to=f"customer {at}")
        reads: dict[str, Callable[[int], object]] = {
            name: lambda at, memory=memory: memory.get("crm", f"customer {at}", "plan")
            for name, memory in (("none", a), ("many", b))
        }
        times = medians(reads, range(size // 10))
    yield f"get of an aliased key among {size // 10:,} aliases: {_ratio(times['many'], times['none'], 2)}"


def plain(released: Path) -> Iterator[str]:
    """Time writes and first reads in a store with no aliases, in turns with a checkout of a release."""
    rounds = []
    for root in [Path(__file__).resolve().parents[1], released] * 5:
        with TemporaryDirectory() as folder:
            environment = os.environ | {"PYTHONPATH": str(root.resolve())}
            printed = subprocess.check_output([sys.executable, "-c", _PLAIN], cwd=folder, env=environment)
            rounds.append(list(map(float, printed.split())))
    for at, call in enumerate(["add_claim", "get"]):
        ours, theirs = (min(each[at] for each in rounds[side::2]) for side in (0, 1))
        yield f"{call} against {released}, in CPU time: {_ratio(ours, theirs, 1)}"


def _ratio(ours: float, theirs: float, limit: float) -> str:
    return f"{ours / theirs:.2f}× ({duration(ours)} / {duration(theirs)}){verdict(ours / theirs, limit)}"


def main() -> None:
    """Measure each part."""
    sized = [cost, aliases]
    parts = {
        each.__name__: each
        for each in [agents, remembered, langmem, names, weights, statements, facts, lookalikes, *sized]
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=[*parts])
    parser.add_argument("--keys", type=int, default=100_000)
    parser.add_argument("--released", type=Path, help="a checkout to time add_claim and get against")
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n## {name}\n")
        for line in parts[name](options.data, *[options.keys] * (parts[name] in sized)):
            print(line, flush=True)
    if options.released:
        print("", *plain(options.released), sep="\n")


if __name__ == "__main__":
    main()
