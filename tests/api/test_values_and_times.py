"""What comes back is what went in, and nothing that a caller holds can change it."""

from collections import OrderedDict
from datetime import date, datetime, timedelta, timezone
from enum import Enum, IntEnum

import pytest

from statefuse import Memory, ValidityInterval, make_conflict
from tests.api.kit import KEY, copy_of

UTC = timezone.utc


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (1, 1.0),
        (0, -0.0),
        (2**63, float(2**63)),
        ("caf\u00e9", "cafe\u0301"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ({"\u00e9": [1, "\u00e9"]}, {"e\u0301": (1.0, "e\u0301")}),
        (None, None),
    ],
)
def test_equal_values_agree(one, other):
    memory = Memory()
    memory.add_claim(*KEY, one)
    memory.add_claim(*KEY, other)

    assert (memory.get(*KEY).status, repr(memory.get(*KEY).value)) == ("agreed", repr(one))


def test_values_that_only_look_alike_all_differ():
    values = [True, 1, "1", False, 0, None, "", [], {}, [True], [1], [[1]], {"a": True}, {"a": 1}, [["a", 1]]]
    values += [[1, 2], [2, 1], 2**53 + 1, float(2**53), "a", "A", "a ", "ﬁ", "fi"]
    memory = Memory()
    for value in values:
        memory.add_claim(*KEY, value)

    assert repr(memory.get(*KEY).values) == repr(values)


def test_a_value_comes_back_as_plain_json(memory):
    class Colour(str, Enum):
        RED = "red"

    class Level(IntEnum):
        HIGH = 3

    plain = [1.0, 1, True, None, 5e-324, "a\0b\r\n\u2028😀", "e\u0301"]
    memory.add_claim(*KEY, [*plain, (Colour.RED, Level.HIGH), OrderedDict(b=1, a=2)])

    for replica in memory, copy_of(memory):
        assert repr(replica.get(*KEY).value) == repr([*plain, ["red", 3], {"b": 1, "a": 2}])


def test_key_parts_are_stored_in_nfc_and_match_whole_and_exactly(memory):
    names = ["lab_1", "lab-1", "lab_10", "lab%", "*", "a.b c", "LAB_1", "lab_1 ", "lab/1", "caf\u00e9"]
    for name in names:
        memory.add_claim(name, name, name, name)

    assert [memory.get(name, name, name).value for name in names] == names
    decomposed = ["cafe\u0301"] * 3
    memory.add_claim(*decomposed, "tea")
    assert [conflict.key for conflict in memory.conflicts(namespace=decomposed[0])] == [("caf\u00e9",) * 3]


@pytest.mark.parametrize(
    "midnight",
    [
        *("2026-04-10", "20260410", "2026-04-10T00:00", "2026-04-10 00:00:00Z", "2026-04-10T00:00:00.000Z"),
        *("2026-04-10T09:00+09:00", "2026-04-09T19:00:00-0500", "2026-04-10T05:30+05:30"),
        date(2026, 4, 10),
        datetime(2026, 4, 10),
        datetime(2026, 4, 10, 2, tzinfo=timezone(timedelta(hours=2))),
    ],
)
def test_every_spelling_of_a_time_is_one_instant_in_utc(midnight):
    memory, expected = Memory(), datetime(2026, 4, 10, tzinfo=UTC)
    memory.add_claim(*KEY, "red", validity=ValidityInterval(midnight, "2026-04-10T00:00:00.000001"))

    assert memory.get(*KEY, valid_at=midnight).claims[0].validity.valid_from == expected
    assert memory.op(memory.add_source("tool", timestamp=midnight)).record.timestamp == expected


def test_the_first_and_last_instants_can_be_stored(memory):
    validity = ValidityInterval(datetime.min, datetime.max)
    memory.add_claim(*KEY, "red", validity=validity)

    assert copy_of(memory).get(*KEY, valid_at=date.min).claims[0].validity == validity


def test_a_claim_keeps_every_field(memory):
    source = memory.add_source("user_message", actor_id="ann", message_id="m-1")
    evidence = memory.add_evidence("message://m-1", "It is red.", source_id=source)
    fields = {
        "confidence": 0.8,
        "evidence_ids": [evidence],
        "kind": "belief",
        "context": {"region": "eu"},
        "validity": ValidityInterval("2020-01-01"),
        "labels": ["paint"],
        "metadata": {"model": "small"},
    }
    claim_id = memory.add_claim(*KEY, "red", **fields)

    peer = copy_of(memory)
    (claim,) = peer.get(*KEY).claims
    assert {name: getattr(claim, name) for name in fields} == fields
    assert (claim.claim_id, claim.key, claim.replica_id) == (claim_id, KEY, memory.replica_id)
    assert [(each.content, each.source_id) for each in peer.evidence(claim)] == [("It is red.", source)]
    assert peer.op(source).record.actor_id == "ann"


def test_changing_an_object_after_passing_it_changes_nothing(memory):
    value, context, metadata, labels = {"sizes": [1]}, {"region": ["eu"]}, {"tags": []}, ["paint"]
    with memory.batch():
        memory.add_claim(*KEY, value, context=context, metadata=metadata, labels=labels)
        for items in value["sizes"], context["region"], metadata["tags"], labels:
            items.append("changed")

    (claim,) = memory.get(*KEY).claims
    assert (claim.value, claim.context) == ({"sizes": [1]}, {"region": ["eu"]})
    assert (claim.metadata, claim.labels) == ({"tags": []}, ["paint"])


def test_changing_the_context_of_a_state_afterwards_changes_nothing(memory):
    memory.add_claim(*KEY, "red", context={"region": "eu"})
    context = {"region": "eu"}
    state = memory.materialize(context=context)
    context["region"] = "us"

    assert state.get(*KEY).value == "red"


def spoil(item):
    """Empty every list and dict that can be reached from `item`."""
    fields = [getattr(item, name) for name in getattr(item, "__struct_fields__", ())]
    for child in item.values() if isinstance(item, dict) else item if isinstance(item, list) else fields:
        spoil(child)
    if isinstance(item, list | dict):
        item.clear()


def test_changing_what_was_read_changes_nothing(memory):
    evidence = memory.add_evidence("file://a", metadata={"pages": [1]})
    for value in [1], [2]:
        claim = memory.add_claim(*KEY, {"sizes": value}, context={"in": ["eu"]}, evidence_ids=[evidence])
    memory.resolve(memory.conflicts()[0], outcome="abstain", metadata={"until": ["May"]})
    state = memory.materialize()

    def read_all():
        return [
            *(memory.get(*KEY), memory.conflicts(), memory.status(), memory.evidence(claim)),
            *(state.get(*KEY), list(state.conflicts), state.active_claims_by_key[KEY]),
            [op.record for op in memory.history(*KEY)],
        ]

    expected = repr(read_all())
    for _ in range(2):
        spoil(read_all())
        assert repr(read_all()) == expected


def test_changing_a_detected_conflict_does_not_change_the_state():
    def everything(state):
        yield make_conflict(state.active_claims_by_key[KEY])

    memory = Memory(conflict_detectors=[everything])
    memory.add_claim(*KEY, [1])
    state = memory.materialize()
    spoil(state.conflicts[0])

    assert state.conflicts[0].values == [[1]]
