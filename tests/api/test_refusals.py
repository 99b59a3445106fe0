"""Bad arguments are refused on every store, with the field named and nothing written."""

from datetime import datetime

import pytest

from statefuse import Memory, PredicateRegistry, ValidationError, ValidityInterval, make_conflict
from tests.api.kit import KEY, NAMED_KEY, nested, refused

NAN, SURROGATE, UNHELD = float("nan"), "a\ud800", "ab" * 28
LOOP = []
LOOP.append(LOOP)

NOT_JSON = [
    *(NAN, float("inf"), float("-inf"), SURROGATE, 2**64, -(2**63) - 1),
    *({1: "a"}, {None: "a"}, {SURROGATE: 1}, [{"deep": [NAN]}], nested(65), LOOP),
    *(b"bytes", {1, 2}, 1j, object()),
]
NOT_NAMES = ["", "a\nb", "a\0", "\x1f", "\x7f", "\x85", SURROGATE, "a" * 801, "é" * 401, 7, None, b"a"]
NOT_TIMES = ["", "soon", "04/10/2026", "2026-02-30", "2026-04-10T25:00", "2026-04-10T10:00+24:00", 1.5, True]


def test_values_that_are_not_json_are_refused(memory):
    memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()
    for bad in NOT_JSON:
        for write in memory.add_claim, memory.update_claim, memory.retract_value:
            with refused(memory, "value"):
                write(*KEY, bad)
        with refused(memory, "value"):
            memory.resolve(conflict, value=bad)


def test_contexts_and_metadata_must_be_json_objects(memory):
    for bad in ["eu", ["eu"], 0, {1: "a"}, *({"item": each} for each in NOT_JSON)]:
        for field, call in [
            ("context", lambda **given: memory.add_claim(*KEY, 1, **given)),
            ("context", lambda **given: memory.get(*KEY, **given)),
            ("context", memory.materialize),
            ("metadata", lambda **given: memory.add_claim(*KEY, 1, **given)),
            ("metadata", lambda **given: memory.add_source("tool", **given)),
            ("metadata", lambda **given: memory.add_evidence("file://a", **given)),
        ]:
            with refused(memory, field):
                call(**{field: bad})


@pytest.mark.parametrize("field", NAMED_KEY)
def test_bad_key_parts_are_refused(memory, field):
    for bad in NOT_NAMES:
        key = NAMED_KEY | {field: bad}
        for write in memory.add_claim, memory.update_claim, memory.retract_value:
            with refused(memory, field):
                write(**key, value=1)
        for read in memory.get, memory.history, memory.materialize().get:
            with refused(memory, field):
                read(**key)
        if field != "subject":
            with refused(memory, field):
                memory.declare_predicate(key["namespace"], key["predicate"])


def test_bad_options_of_a_claim_are_refused(memory):
    options = {
        "confidence": [-0.001, 1.001, 2, NAN, float("inf"), "0.5", True, 10**400],
        "kind": ["rumour", None, ["fact"]],
        "validity": [("2020-01-01", None), "2020-01-01"],
        "labels": ["secret", [""], [1], [SURROGATE], 5],
        "idempotency_key": ["", 7, SURROGATE],
    }
    for field, values in options.items():
        for bad in values:
            for write in memory.add_claim, memory.update_claim:
                with refused(memory, field):
                    write(*KEY, 1, **{field: bad})


def test_unreadable_times_are_refused(memory):
    for bad in [*NOT_TIMES, "0001-01-01T00:00+01:00"]:
        for field, call in [
            ("valid_from", ValidityInterval),
            ("valid_until", ValidityInterval),
            ("valid_at", memory.materialize),
            ("valid_at", lambda **given: memory.get(*KEY, **given)),
            ("timestamp", lambda **given: memory.add_source("tool", **given)),
        ]:
            with refused(memory, field):
                call(**{field: bad})


@pytest.mark.parametrize("until", ["2026-04-10T09:00+09:00", "2026-04-09"])
def test_an_interval_that_holds_no_instant_is_refused(until):
    with pytest.raises(ValidationError, match=r"^valid_until"):
        ValidityInterval("2026-04-10", until)


def test_free_text_must_be_text_that_utf8_can_hold(memory):
    claim = memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()
    calls = [
        (memory.add_source, {"source_type": "tool"}, "source_type actor_id system uri session_id message_id"),
        (memory.add_evidence, {"pointer": "file://a"}, "pointer content"),
        (memory.retract_claim, {"claim_id": claim}, "reason"),
        (memory.retract_value, NAMED_KEY | {"value": "red"}, "reason"),
        (memory.resolve, {"conflict": conflict, "value": "blue"}, "reason actor_id"),
        (
            memory.add_derivation,
            {"rule_id": "sum", "input_claim_ids": [claim], "output_claim_ids": [claim]},
            "rule_id explanation",
        ),
    ]
    for call, good, fields in calls:
        for field in fields.split():
            for bad in SURROGATE, 7, b"bytes":
                with refused(memory, field):
                    call(**good | {field: bad})


def test_ids_must_be_held_of_the_right_kind_and_in_a_list(memory):
    source = memory.add_source("tool")
    evidence = memory.add_evidence("file://a")
    claim = memory.add_claim(*KEY, "red")
    lists = [
        ("evidence_ids", evidence, lambda ids: memory.add_claim(*KEY, 1, evidence_ids=ids)),
        ("replaces", claim, lambda ids: memory.update_claim(*KEY, 1, replaces=ids)),
        ("input_claim_ids", claim, lambda ids: memory.add_derivation("sum", ids, [claim])),
        ("output_claim_ids", claim, lambda ids: memory.add_derivation("sum", [claim], ids)),
    ]
    for field, good, call in lists:
        for bad in good, "", 7, [UNHELD], [good, UNHELD], [source], ["red"], [None], [[good]]:
            with refused(memory, field):
                call(bad)
    for bad in UNHELD, evidence, "red", 7, [claim]:
        with refused(memory, "claim_id"):
            memory.retract_claim(bad)
        with refused(memory, "source_id"):
            memory.add_evidence("file://b", source_id=bad)


@pytest.mark.parametrize("other", [("home", "door", "colour"), ("shop", "door", "size")])
def test_an_update_cannot_replace_a_claim_on_another_key(memory, other):
    claim = memory.add_claim(*other, 1)
    with refused(memory, "replaces"):
        memory.update_claim(*KEY, 2, replaces=[claim])


def test_bad_decisions_are_refused(memory):
    outsider = memory.add_claim("shop", "door", "size", 1)
    red = memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()
    for field, decision in [
        *(("select", {"select": bad}) for bad in (outsider, UNHELD, "red", [], [red, outsider], 7)),
        *(("outcome", {"outcome": bad}) for bad in (None, "select", "merge", "ignore", 7)),
        ("outcome", {"select": red, "value": "blue"}),
        ("outcome", {"select": red, "outcome": "preserve"}),
        ("context", {"select": red, "context": {"region": "eu"}}),
        ("validity", {"value": "blue", "validity": "2026-04-10"}),
        ("metadata", {"value": "blue", "metadata": {"score": NAN}}),
    ]:
        with refused(memory, field):
            memory.resolve(conflict, **decision)
    for bad in None, [conflict], "0" * 32, "red":
        with refused(memory, "conflict"):
            memory.resolve(bad, outcome="preserve")


def test_a_conflict_from_a_replica_with_other_claims_is_refused(memory):
    peer = Memory()
    peer.add_claim(*KEY, "red")
    peer.add_claim(*KEY, "green")
    with refused(memory, "conflict"):
        memory.resolve(peer.conflicts()[0], outcome="preserve")


def test_bad_rules_are_refused(memory):
    for field, bad in ("compare", "fuzzy"), ("compare", str.lower), ("multi_valued", "yes"):
        with refused(memory, field):
            memory.declare_predicate("shop", "colour", **{field: bad})
        with refused(memory, field):
            PredicateRegistry().register("colour", **{field: bad})
    with refused(memory, "normalize"):
        PredicateRegistry().register("colour", compare="text", normalize=str.lower)


def test_bad_filters_are_refused(memory):
    filters = {
        "status": ["closed", ["open", "closed"], 7],
        "conflict_class": ["moral", ["epistemic"]],
        "limit": [-1, 1.5, "5", True],
        "offset": [-1, None],
        "namespace": [""],
        "source": [7],
    }
    for field, values in filters.items():
        for bad in values:
            with refused(memory, field):
                memory.conflicts(**{field: bad})


@pytest.mark.parametrize(
    ("field", "bad"),
    [
        ("store", "a.db"),
        ("replica_id", ""),
        ("replica_id", "a\nb"),
        ("predicate_registry", {}),
        ("conflict_detectors", make_conflict),
        ("conflict_detectors", ["budget"]),
        ("materialization_config_token", 1),
        ("clock", datetime(2026, 4, 10)),
    ],
)
def test_bad_options_of_a_memory_are_refused(field, bad):
    with pytest.raises(ValidationError, match=f"^{field}: "):
        Memory(**{field: bad})


@pytest.mark.parametrize("now", [1_700_000_000.0, None, datetime(1969, 1, 1), datetime.max])
def test_a_clock_that_gives_no_usable_time_is_refused(now):
    memory = Memory(clock=lambda: now)
    with refused(memory, "clock"):
        memory.add_claim(*KEY, 1)
