"""Schemas, typed values and `Entities`."""

import json
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

import msgspec
import pydantic
import pytest

from statefuse import ConflictError, Memory, SigningKey, ValidationError
from statefuse.formats import RowError, import_records
from statefuse.ops.kinds import PREDICATE_RULE, PredicateRuleBody
from statefuse.schema import Entities
from statefuse.session import session_of

EMAIL, INTEGER = {"type": "string", "format": "email"}, {"type": "integer"}


def test_a_write_that_breaks_the_schema_is_refused_with_its_path(memory):
    memory.add_claim("crm", "acme", "team", "anything")
    memory.declare_predicate(
        "crm", "team", schema={"type": "array", "items": {"properties": {"mail": EMAIL}}}
    )

    for write in memory.add_claim, memory.update_claim:
        with pytest.raises(ValidationError, match="team takes") as refusal:
            write("crm", "acme", "team", [{"mail": "a@example.com"}, {"mail": "not-an-email"}])
        assert refusal.value.field == "value[1].mail"
    assert memory.status().ops == 2


def test_a_peers_invalid_claim_is_admitted_and_flagged():
    ours, theirs = Memory(), Memory()
    ours.declare_predicate("crm", "email", schema=EMAIL)
    ours.add_claim("crm", "acme", "email", "a@example.com")
    bad = theirs.add_claim("crm", "acme", "email", "not-an-email")
    ours.sync(theirs)

    for replica in ours, theirs:
        answer = replica.get("crm", "acme", "email")
        assert (answer.status, answer.invalid) == ("conflicted", [bad])
        assert replica.find("crm") == [answer]
        with pytest.raises(ValidationError):
            replica.resolve(answer.conflicts[0], value="still-not")


def test_a_schema_holds_at_once_from_another_process_in_a_batch_and_under_an_alias(tmp_path):
    with Memory.open(tmp_path / "a.db") as one, Memory.open(tmp_path / "a.db") as other:
        one.add_claim("n", "s", "p", "text")
        other.declare_predicate("n", "p", schema=INTEGER)
        with pytest.raises(ValidationError):
            one.add_claim("n", "s", "p", "text")
        with one.batch():
            one.add_claim("n", "s", "q", "text")
            one.alias("n", predicate="q", to="p")
            with pytest.raises(ValidationError):
                one.add_claim("n", "s", "q", "text")
        assert len(other.get("n", "s", "q").invalid) == 2


def test_concurrent_schemas_all_hold_and_leave_the_comparing_of_values_alone():
    ours, theirs = Memory(), Memory()
    ours.declare_namespace("n", compare="auto")
    ours.declare_predicate("n", "p", schema={"minLength": 2})
    theirs.declare_predicate("n", "p", schema={"maxLength": 3})
    ours.sync(theirs)
    ours.add_claim("n", "s", "p", "Pro")
    ours.add_claim("n", "s", "p", "pro")

    assert (ours.get("n", "s", "p").status, ours.materialize().disputed_rules) == ("agreed", [])
    point = ours.store.head().position
    ours.declare_predicate("n", "p")
    ours.add_claim("n", "t", "p", "a")
    ours.rollback(point)
    for value in "a", "abcd":
        with pytest.raises(ValidationError):
            ours.add_claim("n", "s", "p", value)
    assert ours.get("n", "s", "p").status == "agreed"


def test_undoing_a_key_brings_back_the_schema_that_it_replaced():
    ours, theirs = Memory(), Memory(signing_key=(key := SigningKey.generate()))
    ours.declare_predicate("n", "p", schema=INTEGER)
    theirs.sync(ours)
    theirs.declare_predicate("n", "p", schema=EMAIL)
    theirs.sync(ours)
    ours.undo_signed_by(key.public_key)
    assert [rule.schema for rule in ours.rules("n")] == [INTEGER]


DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(18)} | {"d18": False}
UNUSABLE = [
    {"$ref": "other.json"},
    {"$ref": "#"},
    {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}},
    {"$ref": "#/$defs/d0", "$defs": DOUBLING},
    {"pattern": "^(?=(a+)+$)b"},
    {"pattern": "(a{1000}){1000}"},
    {"unevaluatedProperties": False},
    {"type": "whole number"},
    {"const": b"bytes"},
    "integer",
]


@pytest.mark.parametrize("schema", UNUSABLE, ids=range(len(UNUSABLE)))
def test_an_unusable_schema_is_refused_here_and_checks_nothing_from_a_peer(schema):
    ours, theirs = Memory(), Memory()
    with pytest.raises(ValidationError, match=r"^schema"):
        ours.declare_predicate("n", "p", schema=schema)
    with session_of(theirs).transaction() as draft:
        draft.add(PREDICATE_RULE, "n", PredicateRuleBody("p", schema=schema))
    ours.sync(theirs)
    ours.add_claim("n", "s", "p", "a" * 50 + "!")

    assert (ours.get("n", "s", "p").invalid, ours.quarantine(), len(ours.rules("n"))) == ([], [], 1)


def test_a_pattern_never_backtracks_and_a_huge_value_is_not_checked():
    memory = Memory()
    memory.declare_predicate("n", "p", schema={"pattern": "^(a+)+$"})
    with pytest.raises(ValidationError, match="does not match"):
        memory.add_claim("n", "s", "p", "a" * 5_000 + "!")
    with pytest.raises(ValidationError, match="can check"):
        memory.add_claim("n", "s", "p", "a" * 300_000)


def test_a_refusal_does_not_gather_millions_of_errors_or_run_a_large_pattern_on_a_long_text():
    memory = Memory()
    memory.declare_predicate("n", "wide", schema={"items": {"anyOf": [{"minimum": 5}] * 1_000}})
    memory.declare_predicate("n", "large", schema={"pattern": "[ab]*a[ab]{3000}c"})
    with pytest.raises(ValidationError, match=r"^value: does not fit; wide takes"):
        memory.add_claim("n", "s", "wide", [1] * 1_000)
    with pytest.raises(ValidationError, match="can check"):
        memory.add_claim("n", "s", "large", "ab" * 10_000)


def test_an_import_checks_every_row_first_and_reads_text_by_the_schema(monkeypatch):
    monkeypatch.setattr("statefuse.formats._loading.MAX_BATCH_OPS", 2)
    memory = Memory()
    memory.declare_predicate("n", "seats", schema=INTEGER)
    rows = [{"subject": each, "predicate": "seats", "value": each} for each in ("1", "2", "many")]
    with pytest.raises(RowError, match=r"3.*seats takes"):
        import_records(memory, rows, namespace="n")
    assert memory.status().ops == 1

    import_records(memory, rows[:2], namespace="n")
    assert [answer.value for answer in memory.find("n")] == [1, 2]


class Plan(Enum):
    FREE = "free"
    PRO = "pro"


class Address(pydantic.BaseModel):
    city: str


class Customer(pydantic.BaseModel):
    plan: Plan
    seats: int = pydantic.Field(ge=1)
    credit: Decimal = Decimal("1.10")
    signed: datetime = datetime(2026, 4, 10)
    address: Address | None = None
    parent: "Customer | None" = None


@dataclass
class Account:
    plan: Plan
    seats: int


class Lean(msgspec.Struct, omit_defaults=True):
    plan: Plan
    seats: int = 1


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        (date(2026, 4, 10), '"2026-04-10"'),
        ([Decimal("1.10"), Plan.PRO], '["1.10", "pro"]'),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        ({"at": Address(city="Oslo")}, '{"at": {"city": "Oslo"}}'),
        (Account(Plan.PRO, 2), '{"plan": "pro", "seats": 2}'),
    ],
)
def test_a_typed_value_is_kept_found_and_retracted_as_json(value, kept):
    memory = Memory()
    memory.add_claim("n", "s", "p", value)
    assert [answer.value for answer in memory.find("n", predicate="p", value=value)] == [json.loads(kept)]
    memory.retract_value("n", "s", "p", value)
    assert memory.find("n") == []


def test_two_replicas_edit_one_pydantic_object_apart():
    here, there = Memory(), Memory()
    ours, theirs = Entities(here, "crm", Customer), Entities(there, "crm", Customer)
    ours.declare()
    ours.put("acme", first := Customer(plan=Plan.FREE, seats=1, address=Address(city="Oslo")))
    here.sync(there)

    assert ours.put("acme", first.model_copy(update={"plan": Plan.PRO})) == ["plan"]
    assert theirs.put("acme", first.model_copy(update={"seats": 40})) == ["seats"]
    here.sync(there)
    merged = first.model_copy(update={"plan": Plan.PRO, "seats": 40})
    assert ours.get("acme") == theirs.get("acme") == merged
    for field, value in ("seats", 0), ("address", {"city": 1}), ("credit", []):
        with pytest.raises(ValidationError):
            there.add_claim("crm", "acme", field, value)

    ours.put("acme", merged.model_copy(update={"seats": 41}))
    theirs.put("acme", merged.model_copy(update={"seats": 42}))
    here.sync(there)
    with pytest.raises(ConflictError, match="crm/acme/seats"):
        ours.get("acme")


@pytest.mark.parametrize("model", [Account, Lean])
def test_dataclasses_and_structs_are_entities_too(model):
    accounts = Entities(memory := Memory(), "crm", model)
    accounts.declare()
    assert accounts.get("acme") is None
    with pytest.raises(ValidationError):
        accounts.put("acme", model(Plan.PRO, "many"))
    assert memory.find("crm") == []
    for seats in 2, 1:
        accounts.put("acme", model(Plan.PRO, seats))
        assert accounts.get("acme") == model(Plan.PRO, seats)
    with pytest.raises(ValidationError, match=r"^model"):
        Entities(memory, "crm", dict)


def test_a_pydantic_set_is_stored_in_one_order_by_every_process(memory):
    class Team(pydantic.BaseModel):
        names: set[str] = pydantic.Field(alias="Names")

    class Firm(pydantic.BaseModel):
        teams: list[Team]

    firms, firm = Entities(memory, "crm", Firm), Firm(teams=[Team(Names=set("qwertyuiop"))])
    firms.put("acme", firm)
    assert memory.get("crm", "acme", "teams").value == [{"Names": sorted("qwertyuiop")}]
    assert firms.get("acme") == firm


@pytest.mark.parametrize(
    "field", [(pydantic.SecretStr, ...), (str, pydantic.Field(serialization_alias="Token"))]
)
def test_a_field_that_would_not_read_back_is_refused(memory, field):
    model = pydantic.create_model("Login", user=(str, ...), token=field)
    with pytest.raises(ValidationError, match=r"^[Tt]oken"):
        Entities(memory, "crm", model).put("acme", model(user="ida", token="abc"))
    assert memory.find("crm") == []
