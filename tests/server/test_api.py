import json

import jsonschema
import pytest

from statefuse import Memory, PredicateRegistry, SigningKey
from statefuse.cli._main import run
from tests.server.kit import KEY, problem


def test_a_claim_is_written_with_its_evidence_under_the_tokens_identity(hub):
    token = hub.token("agent-a")
    source = hub.write("/v1/sources", token, source_type="user_message", actor_id="ann")
    evidence = hub.write("/v1/evidence", token, pointer="m://1", content="We ship in May.", source_id=source)
    claim = hub.write("/v1/claims", token, **KEY, value={"month": 5}, confidence=1, evidence_ids=[evidence])

    answer = hub.get("/v1/answer", **KEY).json()
    assert (answer["key"], answer["status"], answer["values"]) == (KEY, "agreed", [{"month": 5}])
    assert [(each["claim_id"], each["replica_id"]) for each in answer["claims"]] == [(claim, "agent-a")]
    support = hub.get("/v1/evidence", claim_id=claim).json()
    assert [each["content"] for each in support["evidence"]] == ["We ship in May."]
    assert [each["actor_id"] for each in support["sources"]] == ["ann"]
    assert Memory(hub.memory.store).replica_id == "hub"


def test_an_update_from_a_date_keeps_the_labels_and_the_old_value_before_it(hub):
    hub.write("/v1/claims", **KEY, value="Porto", labels=["pii"])
    hub.write("/v1/claims/update", **KEY, value="Ghent", validity={"valid_from": "2020-06-01"})
    assert hub.get("/v1/answer", **KEY, valid_at="2020-01-01").json()["values"] == ["Porto"]
    assert [(claim.value, claim.labels) for claim in hub.memory.get(**KEY).claims] == [("Ghent", ["pii"])]


def test_updates_and_retractions_show_in_the_history(hub):
    hub.write("/v1/claims", **KEY, value=1)
    second = hub.write("/v1/claims/update", **KEY, value=2)
    assert hub.memory.get(**KEY).value == 2
    hub.write("/v1/claims/retract", claim_id=second, reason="typo")
    hub.write("/v1/claims", **KEY, value=None)
    hub.write("/v1/values/retract", **KEY, value=None)
    assert hub.get("/v1/answer", **KEY).json()["status"] == "unknown"
    kinds = [each["kind"] for each in hub.get("/v1/history", **KEY).json()]
    assert kinds == ["claim", "claim", "retraction", "claim", "retraction"]


def test_an_answer_is_read_at_a_time_and_in_a_context(hub):
    hub.write("/v1/claims", **KEY, value="old", validity={"valid_until": "2020-01-01"})
    for place in "eu", "us":
        hub.write(
            "/v1/claims", **KEY, value=place, context={"in": place}, validity={"valid_from": "2020-01-01"}
        )
    assert hub.get("/v1/answer", **KEY, valid_at="2019-06-01").json()["values"] == ["old"]
    assert hub.get("/v1/answer", **KEY, context='{"in": "us"}').json()["values"] == ["us"]


@pytest.mark.parametrize("subject", ["a/../b?c#d&e=f+g%20", " 日本 😀 ", "null", "12", "true"])
def test_key_parts_may_hold_any_text(hub, subject):
    key = KEY | {"subject": subject}
    hub.memory.add_claim(**KEY, value=0), hub.memory.add_claim(**KEY, value=1)
    hub.write("/v1/claims", **key, value=1), hub.write("/v1/claims", **key, value=2)
    assert hub.get("/v1/answer", **key).json()["values"] == [1, 2]
    assert [each["key"] for each in hub.get("/v1/conflicts", subject=subject).json()] == [key]


@pytest.mark.parametrize("namespaces", [None, ["ours", "spare"]])
def test_conflicts_are_filtered_and_paged(hub, namespaces):
    token = hub.token(namespaces=namespaces)
    for namespace, subject in ("ours", "a"), ("ours", "b"), ("ours", "c"), ("spare", "d"), ("spare", "e"):
        for value in 1, 2:
            hub.memory.add_claim(namespace, subject, "p", value, kind="goal" if subject == "e" else "fact")
    hub.memory.resolve(hub.memory.conflicts()[0], outcome="preserve")

    def subjects(**query):
        return "".join(each["key"]["subject"] for each in hub.get("/v1/conflicts", token, **query).json())

    assert [subjects(), subjects(limit=2, offset=1), subjects(namespace="spare")] == ["bcde", "cd", "de"]
    assert [subjects(status="resolved"), subjects(status=["open", "resolved"])] == ["a", "abcde"]
    assert subjects(conflict_class="normative") == "e"


def test_a_resolution_names_the_token_and_a_merge_needs_write_too(hub):
    hub.memory.add_claim(**KEY, value=1), hub.memory.add_claim(**KEY, value=2)
    merge = {"conflict_id": hub.memory.conflicts()[0].conflict_id, "value": None, "idempotency_key": "k"}
    assert problem(hub.post("/v1/claims/update", **KEY, value=3)) == (409, "in_dispute")
    assert problem(hub.post("/v1/resolve", hub.token("lead", "resolve"), **merge)) == (403, "forbidden")
    token = hub.token("lead", "resolve", "write")
    assert problem(hub.post("/v1/resolve", token, **merge, actor_id="boss")) == (400, "invalid")

    first = hub.write("/v1/resolve", token, **merge)
    assert hub.write("/v1/resolve", token, **merge) == first  # Though the conflict's id has changed.
    record = hub.memory.op(first).record
    assert (record.actor_id, record.replica_id, hub.memory.get(**KEY).values) == ("lead", "lead", [None])


def test_a_conflict_that_gained_a_candidate_must_be_read_again(hub):
    claim, _ = hub.memory.add_claim(**KEY, value=1), hub.memory.add_claim(**KEY, value=2)
    read = hub.memory.conflicts()[0].conflict_id
    hub.memory.add_claim(**KEY, value=3)
    assert problem(hub.post("/v1/resolve", conflict_id=read, select=claim)) == (404, "not_found")


def test_idempotency_keys_belong_to_an_identity_and_a_namespace(hub):
    claim, ann = KEY | {"value": 1, "idempotency_key": "k"}, hub.token("ann")
    first = hub.write("/v1/claims", ann, **claim)
    assert hub.write("/v1/claims", hub.token("ann"), **claim) == first
    assert problem(hub.post("/v1/claims", ann, **claim | {"value": 2})) == (409, "key_reused")
    hub.write("/v1/claims", hub.token("bob"), **claim | {"value": 2})
    hub.write("/v1/claims", ann, **claim | {"namespace": "spare"})
    for name in "ours", "spare":
        hub.write("/v1/evidence", hub.token("ann", namespaces=[name]), pointer=name, idempotency_key="e")
    assert hub.memory.status().ops == 5


def test_an_erasure_can_be_counted_first(hub):
    hub.memory.add_claim(**KEY, value=1)
    assert hub.post("/v1/erase", namespace="ours", dry_run=True).json()["claims"] == 1
    assert problem(hub.send("/v1/erase?dry_run=true", '{"namespace": "ours"}')) == (400, "invalid")
    assert hub.memory.get(**KEY).values == [1]
    assert hub.post("/v1/erase", namespace="ours", subject="launch").json()["claims"] == 1
    assert hub.memory.get(**KEY).values == []


def test_writes_are_signed_and_follow_the_applications_rules(serve):
    registry, key = PredicateRegistry(), SigningKey.generate()
    registry.register("date", multi_valued=True)
    hub = serve(Memory(predicate_registry=registry), signing_key=key)
    hub.write("/v1/claims", **KEY, value=1), hub.write("/v1/claims", **KEY, value=2)
    assert hub.get("/v1/answer", **KEY).json()["status"] == "multiple"
    hub.write("/v1/claims/update", **KEY, value=3)
    assert len(hub.memory.signed_by(key.public_key)) == 3


def test_replies_match_the_command_line_and_the_openapi_document(serve, tmp_path, capsys):
    with Memory.open(path := str(tmp_path / "hub.db")) as memory:
        hub = serve(memory)
        evidence = memory.add_evidence("p", "text", source_id=memory.add_source("tool"))
        claim = hub.write(
            "/v1/claims", **KEY, value=1, evidence_ids=[evidence], validity={"valid_from": "2020-01-01"}
        )
        memory.add_claim(**KEY, value=2)
        memory.resolve(memory.conflicts()[0], outcome="abstain")
        document = hub.get("/openapi.json").json()

        def checked(route, *token, **query):
            reply = hub.get(route, *token, **query).json()
            content = document["paths"][route]["get"]["responses"]["200"]["content"]
            schema = content["application/json"]["schema"] | {"components": document["components"]}
            jsonschema.validate(reply, schema)
            assert not jsonschema.Draft202012Validator(schema).is_valid({"status": 1})
            return reply

        def printed(name, *arguments):
            assert run([name, path, *arguments, "--json"]) == 0
            return json.loads(capsys.readouterr().out)

        assert checked("/v1/answer", **KEY) == printed("get", *KEY.values())
        assert checked("/v1/history", **KEY) == printed("history", *KEY.values())
        assert checked("/v1/conflicts") == printed("conflicts")
        assert checked("/v1/status").items() <= printed("status").items()
        checked("/v1/status", hub.token(namespaces=["ours"]))
        checked("/v1/evidence", claim_id=claim)
    assert document["components"]["schemas"]["NewClaim"]["required"] == [*KEY, "value"]


def test_bad_requests_are_refused_and_write_nothing(hub):
    start = b'{"namespace": "n", "subject": "s", "predicate": "p"'
    endings = [
        b"",
        b"}",
        b', "value": NaN}',
        b', "value": 1e999}',
        b', "value": "\\ud800"}',
        b', "value": "\xff"}',
    ]
    endings += [
        b', "value": %s}' % each for each in (b"9" * 30, b"9" * 5000, b"[" * 70 + b"]" * 70, b"[" * 10**5)
    ]
    extras = b'"replica_id": "x"', b'"confidence": 2', b'"evidence_ids": ["x"]', b'"idempotency_key": ""'
    endings += [b', "value": 1, %s}' % each for each in (*extras, b'"validity": {"valid_from": "soon"}')]
    for ending in endings:
        assert problem(hub.send("/v1/claims", start + ending)) == (400, "invalid"), ending[:60]
    for query in (
        {"subject": ""},
        {"subject": "a\nb"},
        {"subject": ["a", "b"]},
        {"context": "[]"},
        {"at": "1"},
    ):
        assert problem(hub.get("/v1/answer", **KEY | query)) == (400, "invalid"), query
    for query in {"limit": 0}, {"offset": -1}, {"offset": 10**30}, {"status": "odd"}:
        assert problem(hub.get("/v1/conflicts", **query)) == (400, "invalid"), query
    assert problem(hub.send("/v1/sync", b"not a frame")) == (400, "bad_frame")
    assert problem(hub.send("/v1/sync", b"\x92\x63\x00....")) == (400, "bad_frame")
    assert problem(hub.get("/v1/claims")) == (405, "wrong_method")
    assert hub.memory.status().ops == 0


def test_an_unexpected_error_reveals_nothing(hub, monkeypatch, caplog):
    monkeypatch.setattr(hub.memory, "status", lambda **_: open("/no/such/secret"))  # noqa: SIM115
    response = hub.get("/v1/status")
    assert problem(response) == (500, "internal")
    assert "secret" not in response.text and "/no/such/secret" in caplog.text
