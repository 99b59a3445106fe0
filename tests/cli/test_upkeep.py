import json
import os
from base64 import b64encode
from pathlib import Path

import pytest

from statefuse import Memory, SQLiteStore

each_store = pytest.mark.parametrize("store", ["a.db", "a.jsonl"])


def damage(store):
    """Write two claims and a backup, then change the second claim's bytes."""
    with Memory.open(store) as memory:
        memory.add_claim("n", "s", "seat", "aisle")
        body = memory.op(memory.add_claim("n", "s", "meal", "vegan")).body
        memory.backup("good.db")
    stored = b64encode if store.endswith(".jsonl") else bytes
    changed = body.replace(b"vegan", b"bacon")
    Path(store).write_bytes(Path(store).read_bytes().replace(stored(body), stored(changed)))


@pytest.fixture
def held(cli):
    """The ids of two ops in the quarantine of a.db, each waiting for the rest of its batch."""
    ids = []
    with Memory.open("a.db") as memory:
        for value in "red", "blue":
            with memory.batch(commit=False) as draft:
                ids.append(memory.add_claim("n", "s", "p", value))
                memory.add_claim("n", "s", "q", value)
            memory.store.append(draft.ops[0])
    return ids


def test_a_sound_store_verifies(cli, dispute):
    assert cli("verify a.db") == "Checked 4 ops and found no problems.\n"
    assert cli.json("verify a.db") == {"ok": True, "ops": 4, "problems": [], "warnings": []}


@pytest.mark.parametrize(("store", "place"), [("a.db", "op 2"), ("a.jsonl", "line 2")])
def test_verify_names_the_damage_even_if_the_store_does_not_open(cli, store, place):
    damage(store)
    code, out, err = cli.run("verify --json", store)
    report = json.loads(out)
    assert (code, err, report["ok"], list(report)) == (1, "", False, ["ok", "ops", "problems", "warnings"])
    assert place in report["problems"][0]
    code, out, _ = cli.run("verify", store)
    assert code == 1 and place in out and "statefuse repair" in out


@each_store
def test_repair_refetches_from_whichever_peer_has_the_op(cli, store):
    damage(store)
    cli("init empty.db")
    printed = cli(f"repair {store} --from empty.db --from good.db")
    assert printed == f"Rebuilt {store} with 2 ops, 1 of them refetched.\n"
    assert cli.json(f"get {store} n s meal")["values"] == ["vegan"]
    assert cli.json("verify", store)["ok"]


@each_store
def test_repair_loses_ops_only_by_force(cli, store):
    damage(store)
    damaged = Path(store).read_bytes()
    assert "nothing was changed" in cli.fails(1, "repair", store)
    assert "no store at missing.db" in cli.fails(1, f"repair {store} --from missing.db")
    assert Path(store).read_bytes() == damaged and not Path("missing.db").exists()
    printed = cli("repair --force", store)
    assert "Not shown to be recovered" in printed and f"{store}.damaged-1" in printed
    report = cli.json("verify", store)
    assert (report["ok"], report["ops"], report["problems"]) == (True, 1, [])
    assert f"{store}.damaged-1" in report["warnings"][0]


def test_doctor_needs_no_store_and_creates_none(cli):
    assert "versions" in cli("doctor")
    code, out, _ = cli.run("doctor a.db --json")
    assert (code, json.loads(out)[-1]["level"], os.listdir()) == (1, "error", [])


def test_a_warning_does_not_fail_doctor(cli, held):
    assert [each["check"] for each in cli.json("doctor a.db") if each["level"] != "ok"] == ["quarantine"]


def test_the_quarantine_is_listed_with_reasons(cli, held):
    listed = cli.json("quarantine a.db")
    assert [each["op_id"] for each in listed] == held
    assert cli("quarantine a.db") == cli("quarantine a.db list")
    assert f"\n{held[0][-12:]}  {listed[0]['hold']}" in cli("quarantine a.db")


def test_a_retry_keeps_what_still_cannot_be_admitted(cli, held):
    assert cli("quarantine a.db retry") == "Admitted 0 ops, leaving 2 in the quarantine.\n"


def test_quarantined_ops_are_dropped_by_short_id_or_all_at_once(cli, held):
    assert cli("quarantine a.db drop", held[0][-12:]) == "Dropped 1 op, leaving 1 in the quarantine.\n"
    assert [each["op_id"] for each in cli.json("quarantine a.db")] == held[1:]
    assert cli.json("quarantine a.db drop --all") == {"admitted": 0, "dropped": 1, "remaining": 0}
    assert cli("quarantine a.db") == "The quarantine is empty.\n"


def test_a_backup_holds_the_same_ops(cli, dispute):
    assert cli("backup a.db b.jsonl") == "Copied 4 ops to b.jsonl.\n"
    assert cli.json("backup a.db b.db") == {"file": "b.db", "ops": 4}
    assert cli.json("status b.jsonl") == cli.json("status b.db") == cli.json("status a.db")


@each_store
def test_compact_shows_the_space_that_it_gives_back(cli, store):
    cli(f"add {store} n s p", "x" * 200_000)
    cli(f"update {store} n s p new")
    size, status = os.path.getsize(store), cli.json("status", store)
    assert "nothing to compact" in cli(f"compact {store} --before 2020-01-01")
    assert cli(f"compact {store} --dry-run") == (
        f"Would drop 200.0 kB from 1 dead claim.\n{store} is {size / 1000:.1f} kB.\n"
    )
    report = cli.json("compact", store)
    assert (report["claims"], report["size_before"]) == (1, size)
    assert report["size_after"] == os.path.getsize(store) < size - 190_000
    assert cli.json("status", store) == status


def test_compact_warns_if_the_space_is_not_back_yet(cli, dispute, monkeypatch):
    cli("retract a.db", dispute[1])
    monkeypatch.setattr(SQLiteStore, "scrub", lambda _: False)
    code, out, err = cli.run("compact a.db")
    assert code == 0 and "1 dead claim" in out and "not given back yet" in err


def test_compact_frees_evidence_only_when_asked(cli):
    cli("add a.db n ana city Porto --evidence moved")
    cli("update a.db n ana city Ghent")
    assert cli.json("compact", "a.db")["evidence"] == 0
    assert "from 1 evidence record." in cli("compact a.db --evidence")
