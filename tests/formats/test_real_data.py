"""The known figures of public data sets, which are not part of the repository."""

import csv
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from statefuse import Memory
from statefuse.formats import import_file

DATA = Path(os.environ.get("STATEFUSE_DATA") or Path(__file__).parents[3] / "shared" / "data")


def data(name):
    if not (DATA / name).is_file():
        pytest.skip(f"{DATA / name} is absent; set STATEFUSE_DATA to the folder of real data")
    return DATA / name


def rows(name):
    with data(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def disputes(memory):
    return {each.key: Counter(claim.value for claim in each.candidates) for each in memory.conflicts()}


def test_flights_give_the_same_conflicts_long_and_wide(memory):
    assert import_file(memory, data("flights/claims.csv"), namespace="f").claims == 7192
    options = {"subject_column": "flight", "source_column": "src", "skip_columns": ["tuple_id"]}
    assert import_file(wide := Memory(), data("flights/wide.csv"), namespace="f", **options).claims == 7192
    assert len(disputes(memory)) == 355
    assert disputes(wide) == disputes(memory)


def test_flights_compared_as_times_have_fewer_conflicts(memory, claims):
    import_file(memory, data("flights/claims.csv"), namespace="f")
    for predicate in {claim.key.predicate for claim in claims()}:
        memory.declare_predicate("f", predicate, compare="time")
    assert len(memory.conflicts()) == 291
    # The known figure leaves out the values that hold no clock time.
    for claim in claims():
        if not re.search(r"\d:\d\d", claim.value):
            memory.retract_claim(claim.claim_id)
    assert len(memory.conflicts()) == 276


def test_fact_updates_keep_every_contradiction_in_order(memory):
    assert import_file(memory, data("fact-updates/claims.csv")).claims == 25_677
    assert len(memory.conflicts()) == 9925
    questions = rows("fact-updates/questions.csv")
    answers = [(memory.get(row["namespace"], row["subject"], row["predicate"]), row) for row in questions]
    conflicted = [(answer, row) for answer, row in answers if answer.status == "conflicted"]
    assert (len(conflicted), len(questions)) == (282, 400)
    assert sum(answer.claims[-1].value in json.loads(row["answers"]) for answer, row in conflicted) == 275
