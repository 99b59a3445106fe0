"""Data that was stored in format 1 opens for ever, and says what it said.

The files in v1/ come from make_v1.py. If a test here fails, mend the library and not the files.
"""

import shutil
from datetime import datetime, timezone

import pytest

from statefuse import Memory, Op, ValidityInterval
from tests.stored.make_v1 import FOLDER, peer

DIGEST = "5f16405cb890a0bde5facc19847fa4a08f0b6e9e142e2f4010c0ccde52ace344"
APRIL = "00064f19df5610028861db99c3ac8867f6537d9de9b7028916a8d8df"
FILES = ["store.db", "store.jsonl"]


def raw_ops():
    for line in (FOLDER / "ops.txt").read_text().splitlines()[1:]:
        *parts, size, signature = line.split()
        op_id, header, body, signature = (None if p == "-" else bytes.fromhex(p) for p in [*parts, signature])
        yield Op(op_id, header, body, int(size), signature)


@pytest.fixture(params=[*FILES, "ops.txt"])
def memory(request, tmp_path):
    if request.param in FILES:
        memory = Memory.open(shutil.copy(FOLDER / request.param, tmp_path), create=False)
    else:
        (memory := Memory()).commit_batch(raw_ops())
    with memory:
        yield memory


def test_the_ops_and_the_digest_are_the_same(memory):
    status = memory.status()
    assert list(memory.ops()) == list(raw_ops())
    assert (status.digest, status.ops, status.claims) == (DIGEST, 41, 20)
    assert status.ops_by_kind == {
        "source": 1,
        "evidence": 1,
        "claim": 24,
        "retraction": 2,
        "derivation": 2,
        "resolution": 6,
        "predicate_rule": 1,
        "erasure": 1,
        "document_update": 1,
        "run_event": 1,
        "later_kind": 1,
    }
    assert memory.verify().problems == []


def test_the_answers_are_the_same(memory):
    expected = {
        ("launch", "month"): ("resolved", ["April"]),
        ("launch", "owner"): ("multiple", ["Ana", "Bo"]),
        ("dispute", "merged"): ("resolved", [3]),
        ("dispute", "preserved"): ("multiple", [1, 2]),
        ("dispute", "deferred"): ("conflicted", [1, 2]),
        ("dispute", "reopened"): ("conflicted", [1, 2]),
        ("dispute", "open"): ("conflicted", [1, 2]),
        ("office", "city"): ("agreed", ["Ghent"]),
        ("order", "price"): ("unknown", []),
        ("order", "total"): ("agreed", [20]),
        ("seat", "side"): ("agreed", ["aisle"]),
        ("ana", "phone"): ("unknown", []),
    }
    answers = {key: memory.get("n", *key) for key in expected}
    assert {key: (each.status, sorted(each.values)) for key, each in answers.items()} == expected
    assert [key for key, each in answers.items() if each.unsupported] == [("order", "total")]
    assert [claim.replica_id for claim in answers["seat", "side"].claims] == ["a"]


def test_the_conflicts_are_the_same(memory):
    assert [
        (each.key.predicate, each.status, each.conflict_id) for each in memory.materialize().conflicts
    ] == [
        ("deferred", "deferred", "64e1c12c93df8bd6175505724a6d35dd"),
        ("merged", "resolved", "c8bfbad871b97bf143ffba509d67ff16"),
        ("open", "open", "bf347b3d9c9835201ada35400a146338"),
        ("preserved", "resolved", "6f0c1df4c4ef3d0d277236d29463feb7"),
        ("reopened", "reopened", "d4646a3c8bdab66c8b025b34dbbc5f86"),
        ("month", "resolved", "ef03238d4613313fd742074cfad0aabe"),
    ]


def test_every_field_reads_as_it_was_written(memory):
    def assert_says(record, **fields):
        assert {name: getattr(record, name) for name in fields} == fields

    first = {op.kind: op.record for op in reversed(list(memory.ops()))}
    assert_says(
        first["source"],
        source_type="user_message",
        actor_id="ana",
        system="chat",
        uri="chat://7",
        session_id="s-7",
        message_id="m-1",
        timestamp=datetime(2026, 4, 9, 8, tzinfo=timezone.utc),
        metadata={"via": "phone"},
        recorded_at=datetime(2026, 4, 10, 12, tzinfo=timezone.utc),
    )
    assert_says(
        *memory.evidence(APRIL),
        pointer="chat://7/m-1",
        content="We ship in April.",
        source_id=first["source"].source_id,
        labels=["team"],
        metadata={"line": 3},
    )
    assert_says(
        *memory.get("shop", "图书馆", "hours", valid_at="2026-06-01").claims,
        value={"days": [1, 2.5, True, None], "note": "a\0🚀"},
        confidence=0.5,
        kind="policy",
        context={"region": "eu"},
        validity=ValidityInterval("2026-01-01", "2027-01-01"),
        labels=["public"],
        metadata={"page": 2},
    )
    assert_says(first["resolution"], kept=[APRIL], reason="confirmed", actor_id="lead", metadata={"a": 1})
    assert_says(memory.history("n", "order", "total")[-1].record, rule_id="double", explanation="x2")
    assert_says(first["retraction"], reason="typo")
    assert_says(first["predicate_rule"], predicate="owner", multi_valued=True, compare="text")
    assert_says(first["erasure"], reason="asked to")
    assert memory.written("k") == APRIL


@pytest.mark.parametrize("memory", FILES, indirect=True)
def test_the_replica_id_the_cursor_and_the_quarantine_are_kept(memory):
    report = memory.sync_from(peer())
    assert (memory.replica_id, report.applied, report.duplicates) == ("a", 0, 0)
    assert [(each.op_id, each.hold) for each in memory.quarantine()] == [
        ("0006379da05b60000b67548e6b887270b71c166209487acd35682e65", "invalid")
    ]


@pytest.mark.parametrize("memory", FILES, indirect=True)
def test_an_old_file_takes_new_writes(memory):
    memory.update_claim("n", "office", "city", "Graz")
    memory.close()
    with Memory.open(memory.store.location) as reopened:
        assert (reopened.get("n", "office", "city").value, reopened.status().ops) == ("Graz", 42)
