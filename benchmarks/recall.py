"""How well search and packs answer the fact-updates questions, and what they cost at 100,000 claims."""

import argparse
import asyncio
import csv
import json
import re
import sqlite3
import sys
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import mcp

from benchmarks.report import duration, verdict
from benchmarks.timing import medians, seconds
from statefuse import Memory
from statefuse.formats import import_file
from statefuse.language._terms import _COMMON
from statefuse.recall import Recall

Row = dict[str, str]

_CLAIMS = 100_000
_BUDGET = 300
_BARE = "SELECT rowid FROM bare WHERE bare MATCH ? ORDER BY rank LIMIT 5"


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def quality(folder: Path) -> tuple[int, int, int, int, int]:
    """Count the questions, those found in five, the disputed, and packs with all sides and with some."""
    import_file(memory := Memory(), folder / "claims.csv")
    recall, questions, in_five, disputed, whole, one_sided = (
        Recall(memory),
        _rows(folder / "questions.csv"),
        0,
        0,
        0,
        0,
    )
    for row in questions:
        answer = memory.get(row["namespace"], row["subject"], row["predicate"])
        asked = {"query": row["question"], "namespace": row["namespace"]}
        in_five += answer.key in [each.key for each in recall.search(**asked, limit=5)]
        if answer.status == "conflicted":
            text = recall.context(**asked, max_tokens=_BUDGET).text
            cited = [
                line for line in text.splitlines() if any(c.claim_id[-12:] in line for c in answer.claims)
            ]
            shown = sum(
                any(json.dumps(v, ensure_ascii=False) in line for line in cited) for v in answer.values
            )
            disputed += 1
            whole += shown == len(answer.values)
            one_sided += 0 < shown < len(answer.values)
    return len(questions), in_five, disputed, whole, one_sided


def _many(folder: Path) -> list[Row]:
    """Repeat the claims in one namespace, each time with other subjects."""
    rows = _rows(folder / "claims.csv")
    copies = (
        row
        | {
            name: row[name].replace(row["subject"], f"{row['subject']} v{at}")
            for name in ("subject", "evidence")
        }
        for at in count()
        for row in rows
    )
    return list(islice(copies, _CLAIMS))


def cost(folder: Path, scratch: Path) -> list[str]:
    """Time a search beside a bare FTS5 query, and the MCP handshake beside that on an empty store."""
    rows, questions = _many(folder), [row["question"] for row in _rows(folder / "questions.csv")]
    with Memory.open(scratch / "full.db") as memory, closing(sqlite3.connect(scratch / "bare.db")) as bare:
        for start in range(0, len(rows), 10_000):
            with memory.batch():
                for row in rows[start : start + 10_000]:
                    cited = [memory.add_evidence("row", row["evidence"])]
                    memory.add_claim("n", row["subject"], row["predicate"], row["value"], evidence_ids=cited)
        with bare:
            bare.execute("CREATE VIRTUAL TABLE bare USING fts5(subject, evidence)")
            bare.executemany("INSERT INTO bare VALUES (:subject, :evidence)", rows)
        building = seconds((recall := Recall(memory)).reindex)

        def plain(skipped: frozenset[str], question: str) -> None:
            words = (f'"{word}"' for word in re.findall(r"\w+", question) if word.lower() not in skipped)
            assert bare.execute(_BARE, [" OR ".join(words)]).fetchall()

        works = {
            "ours": lambda text: recall.search(text, namespace="n", limit=5)[0],
            "bare": partial(plain, frozenset()),
            "lean": partial(plain, frozenset(_COMMON.split())),
        }
        ours, theirs, lean = medians(works, questions).values()
    Memory.open(scratch / "empty.db").close()
    turns = [[asyncio.run(_handshake(scratch / name)) for name in ("full.db", "empty.db")] for _ in range(7)]
    full, empty = map(median, zip(*turns, strict=True))
    return [
        f"A search: {ours / theirs:.2f}× bare FTS5 ({duration(ours)} / {duration(theirs)})"
        + verdict(ours / theirs, 3),
        f"Against it without stop words: {ours / lean:.2f}× ({duration(lean)}){verdict(ours / lean, 3)}",
        f"The MCP handshake: {full / empty:.2f}× ({duration(full)} / {duration(empty)})"
        + verdict(full / empty, 1.5),
        f"Building the index: {duration(building)}",
    ]


async def _handshake(store: Path) -> float:
    start = perf_counter()
    server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "statefuse", "mcp", str(store)])
    async with mcp.Client(server) as client:
        await client.list_tools()
        return perf_counter() - start


def main() -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds fact-updates/")
    folder = parser.parse_args().folder / "fact-updates"
    questions, in_five, disputed, whole, one_sided = quality(folder)
    print(f"The right key in the top five: {in_five} of {questions}")
    print(f"Packs of {_BUDGET} tokens with every side: {whole} of {disputed}; with only some: {one_sided}")
    with TemporaryDirectory() as scratch:
        print(f"At {_CLAIMS:,} claims:", *cost(folder, Path(scratch)), sep="\n")


if __name__ == "__main__":
    main()
