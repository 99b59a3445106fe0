import os

import pytest

from statefuse import Memory


def values(cli, key="n s p"):
    return cli.json(f"get a.db {key}")["values"]


@pytest.mark.parametrize("store", ["a.db", "a.jsonl"])
def test_init_stores_the_name_that_later_writes_use(cli, store):
    assert cli.json(f"init {store} --replica one")["created"] is True
    assert cli.json(f"add {store} n s p x")["replica_id"] == "one"
    assert cli.json(f"add {store} n s p x --replica guest")["replica_id"] == "guest"
    assert cli.json(f"add {store} n s p x")["replica_id"] == "one"


def test_init_again_keeps_what_the_store_holds(cli):
    cli("add a.db n s p x --replica one")
    assert cli("init a.db --replica two") == "a.db is already a store. It writes as two.\n"
    assert values(cli) == ["x"]
    assert cli.json("add a.db n s p x")["replica_id"] == "two"


@pytest.mark.parametrize(
    "text", ["007", "-5", "-1e3", "-hot", "-", "- item", "true", " a ", "", "会议 🎉", "a=b"]
)
def test_a_value_is_kept_as_typed(cli, text):
    cli("add a.db n s p", text, "--confidence", "1")
    assert values(cli) == [text]


def test_a_value_with_two_dashes_goes_after_the_separator(cli):
    cli("add a.db n s p -- --json")
    assert values(cli) == ["--json"]


def test_a_mistyped_option_is_not_stored_as_a_value(cli):
    assert "--json" in cli.fails(2, "add a.db n s p --jsno")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("text", "value"), [("-5", -5), ("null", None), ('{"a":[1,true]}', {"a": [1, True]})]
)
def test_json_value_reads_json(cli, text, value):
    cli("add a.db n s p --json-value", text)
    assert values(cli) == [value]


def test_every_detail_of_a_claim_is_stored(cli):
    claim = cli.json(
        "add a.db n s p x --confidence 0.5 --kind policy --context region=eu --context floor:=3 "
        "--valid-from 2020-01-01 --valid-until 2021-01-01T09:00+09:00 --label b --label a "
        "--evidence seen --pointer file://x --source clerk"
    )["record"]
    assert (claim["confidence"], claim["kind"], claim["labels"]) == (0.5, "policy", ["a", "b"])
    assert claim["context"] == {"region": "eu", "floor": 3}
    assert claim["validity"] == {"valid_from": "2020-01-01T00:00:00Z", "valid_until": "2021-01-01T00:00:00Z"}
    with Memory.open("a.db") as memory:
        (evidence,) = memory.evidence(claim["claim_id"])
        assert (evidence.pointer, evidence.content) == ("file://x", "seen")
        assert memory.op(evidence.source_id).record.actor_id == "clerk"
    citing = cli.json("add a.db n s q y --cite", evidence.evidence_id[-12:])["record"]
    assert citing["evidence_ids"] == [evidence.evidence_id]


def test_a_retry_writes_neither_claim_nor_evidence_again(cli):
    command = "add a.db n s p x --evidence seen --source clerk --idempotency-key k"
    assert cli.id(command) == cli.id(command)
    assert "idempotency key" in cli.fails(1, command.replace(" x ", " y "))
    assert cli.json("status a.db")["ops"] == 3


def test_a_refused_claim_leaves_no_evidence(cli):
    cli("init a.db")
    assert "--confidence: must be" in cli.fails(2, "add a.db n s p x --evidence seen --confidence 2")
    assert cli.json("status a.db")["ops"] == 0


def test_add_says_when_it_makes_a_conflict(cli):
    assert "conflict" not in cli("add a.db n s p x")
    printed = cli("add a.db n s p y")
    assert f"conflict {cli.json('conflicts a.db')[0]['conflict_id'][-12:]} (open)" in printed


def test_update_replaces_the_value_and_history_keeps_the_old_one(cli):
    old = cli.id("add a.db n s p Porto")
    assert "replacing 1 claim" in cli("update a.db n s p Ghent")
    assert values(cli) == ["Ghent"]
    assert [op["record"]["value"] for op in cli.json("history a.db n s p")] == ["Porto", "Ghent"]
    assert f"replaces {old[-12:]}" in cli("history a.db n s p")


def test_update_of_a_dispute_must_name_what_it_replaces(cli, dispute):
    _, aisle, _ = dispute
    assert "in dispute" in cli.fails(1, "update a.db trip t1 seat middle")
    cli("update a.db trip t1 seat middle --replaces", aisle[-12:])
    assert values(cli, "trip t1 seat") == ["window", "middle"]


def test_retract_takes_the_id_that_add_showed(cli):
    shown = cli("add a.db n s p x").split()[-1].rstrip(".")
    assert cli(f"retract a.db {shown} --reason typo") == f"Retracted {shown}.\n"
    assert values(cli) == []
    assert "reason: typo" in cli("history a.db n s p")


def test_retract_takes_a_key_and_a_value(cli):
    cli("add a.db n s p -5")
    cli("add a.db n s p -5 --json-value")
    assert "took back 1 claim" in cli("retract a.db n s p -5 --json-value")
    assert values(cli) == ["-5"]


def test_declared_rules_change_what_conflicts(cli):
    cli("add a.db n s p 2026-04-10")
    cli("add a.db n s p", "10 April 2026")
    for options, status in ("--compare date", "agreed"), ("--multi-valued", "multiple"), ("", "conflicted"):
        cli(f"declare a.db n p {options}")
        assert cli.json("get a.db n s p")["status"] == status


def test_dash_h_is_help_anywhere_before_two_dashes(cli, tmp_path):
    assert cli("add a.db n s p -h") == cli("add --help")
    assert not (tmp_path / "a.db").exists()
    cli("add a.db n s p --label -h -- -h")
    (claim,) = cli.json("get a.db n s p")["claims"]
    assert (claim["value"], claim["labels"]) == ("-h", ["-h"])


def test_a_json_value_with_a_key_twice_is_refused(cli):
    assert "the key 'a' twice" in cli.fails(2, "add a.db n s p --json-value", '[{"a": 1, "a": 2}]')


def test_update_says_how_many_claims_it_replaced(cli):
    cli("add a.db n s p old")
    cli("add a.db n s p old")
    assert cli("update a.db n s p new").endswith(", replacing 2 claims.\n")
    assert "It replaced nothing: n/s/typo had no claim" in cli("update a.db n s typo new")
