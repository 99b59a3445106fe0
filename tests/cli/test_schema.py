import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from statefuse import Memory


def validator(cli, record):
    schema = json.loads(cli("schema", record))
    return Draft202012Validator(schema)


def test_the_schema_is_valid_and_has_every_public_record(cli):
    schema = json.loads(cli("schema"))
    Draft202012Validator.check_schema(schema)
    records = "Answer Claim Conflict Derivation Erasure Evidence PredicateRule Resolution Retraction Source"
    assert set(records.split()) <= schema["$defs"].keys()


def test_all_json_output_follows_the_schema(cli, dispute):
    conflict, aisle, _ = dispute
    Path("rows.csv").write_text("subject,predicate,value\ns,p,1\n")
    with Memory.open("a.db") as memory:
        erased = memory.add_claim("trip", "t1", "seat", "roof")
        memory.add_derivation("guess", [aisle], [erased])
        memory.erase(claim_ids=[erased])
    whole = Draft202012Validator(json.loads(cli("schema")))
    for command, record in [
        ("init b.db", "InitReport"),
        ("import b.db rows.csv --namespace n", "ImportReport"),
        ("add b.db n s p [2] --json-value --context a=b --valid-from 2020-01-01 --confidence 1", "OpEntry"),
        ("sync a.db b.db", "SyncReport"),
        (f"resolve a.db {conflict} --select {aisle}", "ResolutionEntry"),
        ("get a.db trip t1 seat", "Answer"),
        ("conflicts a.db --all", "Conflict"),
        (f"conflicts a.db {conflict}", "ConflictDetail"),
        ("update a.db trip t1 seat middle", "OpEntry"),
        ("retract a.db trip t1 seat middle", "OpEntry"),
        ("declare a.db n p --compare number", "OpEntry"),
        ("history a.db trip t1 seat", "OpEntry"),
        ("status a.db", "Status"),
        ("export a.db out.csv", "ExportReport"),
        ("verify a.db", "VerificationReport"),
        ("repair a.db", "RepairReport"),
        ("doctor a.db", "Finding"),
        ("quarantine a.db retry", "QuarantineReport"),
        ("backup a.db copy.db", "BackupReport"),
        ("compact a.db", "CompactionDetail"),
        ("clone a.db clone.db", "SyncReport"),
        ("bundle create a.db a.bundle", "BundleReport"),
        ("bundle apply b.db a.bundle", "SyncReport"),
        ("token a.db issue agent", "IssuedToken"),
        ("token a.db", "TokenInfo"),
        ("keygen", "KeyReport"),
        ("trust a.db", "TrustReport"),
        (f"undo-signed-by a.db ed25519:{'0' * 64} --reason stolen", "UndoReport"),
        ("erase a.db --namespace trip --reason asked --yes", "ErasureReport"),
    ]:
        printed = cli.json(command)
        assert printed
        for each in printed if isinstance(printed, list) else [printed]:
            validator(cli, record).validate(each)
            whole.validate(each)


@pytest.mark.parametrize("change", [{"key": ["trip", "t1", "seat"]}, {"status": "fine"}, {"claims": [{}]}])
def test_the_schema_refuses_what_is_never_printed(cli, dispute, change):
    assert not validator(cli, "Answer").is_valid(cli.json("get a.db trip t1 seat") | change)
