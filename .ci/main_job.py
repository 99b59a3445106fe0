"""The main job, with the installed command: split real data over three stores, sync them, and compare.

Usage: main_job.py DATA_FOLDER. It writes its stores into the current folder.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

from statefuse import Memory

STORES = ["a.db", "b.jsonl", "c.db"]


def statefuse(*arguments):
    print("$ statefuse", *arguments, flush=True)
    done = subprocess.run(["statefuse", *map(str, arguments), "--json"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def expect(what, found, wanted):
    print(f"  {what}: {found}")
    if found != wanted:
        sys.exit(f"{what} should be {wanted}")


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def disputes(store):
    return {(json.dumps(each["key"]), frozenset(each["values"])) for each in statefuse("conflicts", store)}


def flights(folder):
    rows = rows_of(folder / "claims.csv")
    sources = sorted({row["source"] for row in rows})
    for index, store in enumerate(STORES):
        with open(f"part-{index}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row for row in rows if row["source"] in sources[index::3])
        statefuse("import", store, f"part-{index}.csv", "--namespace", "flights", "--replica", store[0])
    for index, store in enumerate(STORES):
        statefuse("sync", store, STORES[(index + 1) % 3])
    statuses = [statefuse("status", store) for store in STORES]
    expect("claims", [status["claims"] for status in statuses], [7192] * 3)
    expect("conflicts", [status["conflicts"] for status in statuses], [355] * 3)
    expect("distinct digests", len({status["digest"] for status in statuses}), 1)

    columns = "--subject-column", "flight", "--source-column", "src", "--skip-column", "tuple_id"
    statefuse("import", "wide.db", folder / "wide.csv", "--namespace", "flights", *columns)
    expect("the wide table gives the same conflicts", disputes("wide.db") == disputes(STORES[0]), True)


def fact_updates(folder):
    statefuse("import", "facts.db", folder / "claims.csv")
    expect("conflicts", statefuse("status", "facts.db")["conflicts"], 9925)
    with Memory.open("facts.db") as memory:
        keys = [
            (row["namespace"], row["subject"], row["predicate"]) for row in rows_of(folder / "questions.csv")
        ]
        expect("conflicted answers", sum(memory.get(*key).status == "conflicted" for key in keys), 282)


def without_data():
    for store, value in zip(STORES, ["aisle", "window", "aisle"], strict=True):
        statefuse("add", store, "trip", "flight", "seat", value)
    for store in STORES[1:]:
        statefuse("sync", STORES[0], store)
    expect("conflicts", len(disputes(STORES[0])), 1)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    if data.is_dir():
        flights(data / "flights")
        fact_updates(data / "fact-updates")
    else:
        print(f"There is no {data}; set STATEFUSE_DATA to run the job on the public data sets.")
        without_data()
