"""Batches, inline evidence, rules, derivations, the past, suggestions and reviewers in the JSON API."""

import pytest

from statefuse.ops.kinds._resolution import decision_lines
from statefuse.server import _writing
from tests.server.kit import KEY, problem

SEEN = {"pointer": "mail/1", "content": "It is in May.", "source": {"source_type": "mail", "actor_id": "ann"}}
WRITES = [
    {"call": "add_source", "source_type": "tool"},
    {"call": "add_claim", **KEY, "value": "$0", "evidence": [{"pointer": "p", "source_id": "$0"}]},
    {"call": "add_claim", **KEY, "predicate": "quarter", "value": 2},
    {"call": "add_derivation", "rule_id": "r", "input_claim_ids": ["$1"], "output_claim_ids": ["$2"]},
    {"call": "declare_predicate", "namespace": "ours", "predicate": "tags", "multi_valued": True},
]


def test_a_batch_is_one_commit_whose_writes_name_each_other(hub):
    token = hub.token("agent", "write", namespaces=["ours"])
    ids = hub.post("/v1/batch", token, writes=WRITES).json()["op_ids"]
    kinds = ["source", "claim", "claim", "derivation", "predicate_rule"]
    assert [hub.memory.op(each).kind for each in ids] == kinds
    assert {op.replica_id for op in hub.memory.ops()} == {"agent"}
    assert hub.memory.get(**KEY).value == "$0"  # A value is never a reference.
    assert [each.source_id for each in hub.memory.evidence(ids[1])] == ids[:1]
    assert hub.get("/v1/status", as_of=5).json()["ops"] == 0
    hub.write("/v1/claims/retract", claim_id=ids[1])
    assert hub.memory.get("ours", "launch", "quarter").unsupported == [ids[2]]


@pytest.mark.parametrize(
    ("last", "status", "cause"),
    [
        ({"call": "add_claim", **KEY, "value": 1, "confidence": 2}, 400, "writes[5].confidence"),
        ({"call": "retract_claim", "claim_id": "$5"}, 400, "writes[5].claim_id: $5 is not an earlier"),
        ({"call": "retract_claim", "claim_id": "0" * 56}, 404, "writes[5].claim_id"),
        ({"call": "add_claim", **KEY, "namespace": "theirs", "value": 1}, 403, "writes[5]: "),
        ({"call": "erase", "namespace": "ours"}, 400, "writes[5].call"),
    ],
)
def test_a_batch_with_a_bad_write_names_it_and_writes_nothing(hub, last, status, cause):
    response = hub.post("/v1/batch", hub.token(namespaces=["ours"]), writes=[*WRITES, last])
    assert problem(response)[0] == status and cause in response.json()["message"]
    assert hub.memory.status().ops == 0


def test_a_batch_cannot_resolve_without_the_right(hub):
    claim, _ = (hub.memory.add_claim(**KEY, value=value) for value in (1, 2))
    writes = [{"call": "resolve", "conflict_id": hub.memory.conflicts()[0].conflict_id, "select": claim}]
    assert hub.post("/v1/batch", hub.token("a", "read", "write"), writes=writes).status_code == 403
    assert hub.post("/v1/batch", hub.token(), writes=writes).status_code == 200
    assert hub.memory.get(**KEY).value == 1


def test_a_batch_sent_again_writes_nothing_and_its_key_fits_no_other(hub):
    first, again = (hub.post("/v1/batch", writes=WRITES, idempotency_key="k").json() for _ in range(2))
    assert first == again and len(first["op_ids"]) == 5
    for other in (
        [*WRITES, WRITES[0]],
        [*WRITES[:2], WRITES[2] | {"value": 3}],
        [WRITES[0] | {"source_type": "mail"}],
    ):
        assert problem(hub.post("/v1/batch", writes=other, idempotency_key="k")) == (409, "key_reused")
    assert hub.memory.status().ops == 6


def test_a_retry_that_overtakes_its_first_try_gets_the_same_ids(hub, monkeypatch):
    declare, overtaking = _writing.declare_predicate, []

    def slow(caller, request):
        monkeypatch.undo()
        overtaking.append(hub.post("/v1/batch", writes=WRITES, idempotency_key="k").json())
        return declare(caller, request)

    monkeypatch.setattr(_writing, "declare_predicate", slow)
    assert [hub.post("/v1/batch", writes=WRITES, idempotency_key="k").json()] == overtaking
    assert hub.memory.status().ops == 6


@pytest.mark.parametrize("route", ["/v1/claims", "/v1/claims/update"])
def test_a_claim_brings_its_evidence_and_source_all_or_none_and_once(hub, route):
    token = hub.token(namespaces=["ours", "spare"])
    assert hub.post(route, token, **KEY, value=1, confidence=2, evidence=[SEEN]).status_code == 400
    assert hub.memory.status().ops == 0
    request = KEY | {"value": "May", "evidence": [SEEN], "idempotency_key": "k"}
    (claim,) = {hub.write(route, token, **request) for _ in range(2)}
    support = hub.get("/v1/evidence", token, claim_id=claim).json()
    assert (support["evidence"][0]["content"], support["sources"][0]["actor_id"]) == ("It is in May.", "ann")
    assert hub.memory.status().ops == 3
    other = request | {"evidence": [{"pointer": "mail/2"}]}
    assert problem(hub.post(route, token, **other)) == (409, "key_reused")
    hub.write(route, token, **other | {"namespace": "spare"})


def test_a_rule_sets_how_values_stand_together_and_which_are_allowed(hub):
    for value in "a", "b":
        hub.write("/v1/claims", **KEY, value=value)
    hub.write("/v1/rules", namespace="ours", predicate="date", multi_valued=True)
    assert hub.memory.get(**KEY).status == "multiple"
    hub.write("/v1/rules", namespace="ours", predicate="date", compare="auto", schema={"type": "string"})
    assert hub.memory.get(**KEY).status == "conflicted"
    assert hub.post("/v1/claims", **KEY, value=1).status_code == 400


def test_reads_go_back_to_a_position_or_a_tag(hub):
    hub.memory.add_claim(**KEY, value=1)
    hub.memory.tag("calm")
    hub.memory.add_claim(**KEY, value=2)
    for token in hub.token(), hub.token(namespaces=["ours"]):
        for as_of, count in (1, 1), ("calm", 1), (2, 2):
            assert len(hub.get("/v1/answer", token, **KEY, as_of=as_of).json()["values"]) == count
            assert len(hub.get("/v1/history", token, **KEY, as_of=as_of).json()) == count
            assert len(hub.get("/v1/conflicts", token, as_of=as_of).json()) == count - 1
            assert hub.get("/v1/status", token, as_of=as_of).json()["claims"] == count
    assert problem(hub.get("/v1/answer", **KEY, as_of="no such tag")) == (400, "invalid")


def test_a_suggestion_is_accepted_under_the_token_and_the_reviewers_name(hub):
    for subject, confidences in ("a", (0.5, 0.5)), ("b", (0.2, 0.9)):
        for value, confidence in enumerate(confidences):
            hub.memory.add_claim("ours", subject, "p", value, confidence=confidence)
    token = hub.token("desk", namespaces=["ours"])
    assert problem(hub.get("/v1/suggestions", token)) == (403, "forbidden")
    tied, picked = hub.get("/v1/suggestions", token, namespace="ours", resolver="confidence").json()
    assert tied["claim_id"] is None and tied["reason"] and hub.memory.status().ops == 4
    assert hub.get("/v1/suggestions", resolver="confidence", offset=1).json() == [picked]
    decision = {"conflict_id": picked["conflict"]["conflict_id"], "select": picked["claim_id"]}
    made = hub.memory.op(hub.write("/v1/resolve", token, **decision, reviewer="Ann")).record
    assert (made.replica_id, made.actor_id, made.metadata) == ("desk", "desk", {"reviewer": "Ann"})
    assert "desk" in decision_lines(made)[0] and "Ann" in decision_lines(made)[0]
    assert hub.memory.get("ours", "b", "p").value == 1
