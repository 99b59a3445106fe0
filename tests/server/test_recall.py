"""Search, packs, extraction and policy over HTTP."""

import pytest

from statefuse import AccessError, Memory, SigningKey
from statefuse.policy import Policy
from tests.policy.kit import POLICY, RULES, labelled, leaks
from tests.server.kit import ROOT, problem


def test_a_message_is_ingested_found_packed_and_replayed(serve):
    hub = serve(signing_key=SigningKey.generate())
    writer, reader = hub.token("scribe", "write"), hub.token("bot", "read", namespaces=["n"])
    for city in "Porto", "Ghent":
        assert (
            hub.post("/v1/ingest", writer, text=f"I live in {city}.", namespace="n").json()["conflicts"] == []
        )
    (answer,) = hub.get("/v1/search", reader, query="city?", namespace="n").json()
    assert (answer["status"], answer["claims"][0]["replica_id"]) == ("conflicted", "scribe")
    assert hub.get("/v1/search", reader, query="city", namespace="n", as_of=4).json()[0]["values"] == [
        "Porto"
    ]

    pack = hub.post("/v1/context", reader, query="city?", namespace="n", max_tokens=200).json()
    receipt = pack["receipt"]
    hub.post("/v1/context", query="other", namespace="m")
    assert (receipt["caller"], receipt["replica_id"]) == ("bot", "hub") and receipt["signature"]
    assert hub.get("/v1/receipts", reader).json() == [receipt]
    assert hub.get("/v1/replay", reader, receipt_id=receipt["receipt_id"]).json() == {"text": pack["text"]}
    hub.memory.erase(namespace="n", subject="user")
    assert problem(hub.get("/v1/replay", receipt_id=receipt["receipt_id"])) == (410, "not_replayable")


def test_a_limited_token_is_not_told_what_became_of_another_namespaces_claim(hub):
    base, derived = hub.memory.add_claim("theirs", "s", "p", 1), hub.memory.add_claim("ours", "s", "p", 2)
    hub.memory.add_derivation("r", [base], [derived])
    hub.memory.retract_claim(base)
    for token, expected in (ROOT, [derived]), (hub.token(namespaces=["ours"]), []):
        assert hub.get("/v1/search", token, query="s", namespace="ours").json()[0]["unsupported"] == expected


@pytest.fixture
def guarded(serve):
    memory, ids = labelled()
    hub = serve(memory, policy=POLICY)
    return hub, hub.token("bot"), ids


def test_no_read_shows_what_the_policy_hides(guarded):
    hub, bot, ids = guarded
    hub.post("/v1/context", query="hunter2", namespace="n")
    keys = [
        dict(zip(("namespace", "subject", "predicate"), k, strict=True))
        for k in hub.memory.materialize().active_claims_by_key
    ]

    def everything(token):
        replies = [hub.get(path, token, **key) for path in ("/v1/answer", "/v1/history") for key in keys]
        replies += [hub.get("/v1/evidence", token, claim_id=each) for each in ids.values()]
        replies += [hub.get(path, token) for path in ("/v1/conflicts", "/v1/status", "/v1/receipts")]
        replies += [hub.get("/v1/search", token, query="code phone", namespace="n")]
        replies += [hub.post("/v1/context", token, query="code phone", namespace="n")]
        replies += [hub.post("/v1/ingest", token, text="The code of door is 9.", namespace="n")]
        assert {each.status_code for each in replies} <= {200, 404}
        return [each.text for each in replies]

    assert leaks(everything(bot)) == ["vaultname"]  # It named that key itself.
    assert len(leaks(everything(ROOT))) == 4
    assert hub.get("/v1/answer", bot, **keys[-1]).json()["status"] == "unknown"
    assert hub.get("/v1/conflicts", bot).json()[0]["values"] == ["1234", "[redacted]", "9"]


def test_a_restricted_token_cannot_go_around_the_policy(guarded):
    hub, bot, _ = guarded
    for call in (replica := Memory()).sync, replica.sync_from:
        with pytest.raises(AccessError, match="policy restricts"):
            call(hub.url, token=bot)
    for path in "/v1/events", "/console/api/inbox":
        assert problem(hub.get(path, bot)) == (403, "forbidden")
    assert problem(hub.get("/v1/conflicts", bot, source="informant")) == (403, "forbidden")
    assert replica.status().ops == 0 and replica.sync_from(hub.url, token=ROOT).applied


def test_a_restricted_token_cannot_overrule_what_it_may_not_read(guarded):
    hub, bot, ids = guarded
    key, before = {"namespace": "n", "subject": "desk", "predicate": "phone", "value": 1}, hub.memory.status()
    replies = [
        hub.post("/v1/claims/update", bot, **key),
        hub.post("/v1/values/retract", bot, **key),
        hub.post("/v1/claims/retract", bot, claim_id=ids["redacted"]),
        hub.post("/v1/resolve", bot, conflict_id=hub.memory.conflicts()[0].conflict_id, select=ids["open"]),
        hub.post("/v1/claims/retract", bot, claim_id=ids["denied"]),
    ]
    assert [each.status_code for each in replies] == [403] * 4 + [404] and hub.memory.status() == before


def test_in_log_only_mode_a_sync_goes_through_and_is_logged(serve, caplog):
    hub = serve(labelled()[0], policy=Policy(RULES + "mode: log_only"))
    assert Memory().sync_from(hub.url, token=hub.token("trial")).applied
    assert "the policy would not let trial sync" in caplog.text
