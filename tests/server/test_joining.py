from tests.server.kit import problem

KEY = {"namespace": "crm", "subject": "ACME Corp", "predicate": "plan"}
NAME = {"namespace": "crm", "subject": "Acme Corporation"}


def claims_on(hub):
    sales, billing = hub.token("sales"), hub.token("billing")
    return [
        hub.write("/v1/claims", sales, **KEY, value="Enterprise"),
        hub.write("/v1/claims", billing, **KEY | NAME, value="Pro"),
    ]


def status(hub):
    return hub.get("/v1/answer", **KEY).json()["status"]


def test_suspects_are_listed_confirmed_undone_and_dismissed(hub):
    claims_on(hub)
    names, values = hub.get("/v1/suspects", namespace="crm").json()
    assert (names["kind"], values["claims"][0]["key"]) == ("subject", KEY)
    assert hub.get("/v1/suspects", offset=1, limit=1).json() == [values]
    chosen = {"namespace": "crm", "suspect_ids": [names["suspect_id"]]}
    run_id = hub.post("/v1/suspects/confirm", **chosen).json()["run_id"]
    assert status(hub) == "conflicted"
    assert problem(hub.post("/v1/suspects/confirm", **chosen))[0] == 404
    assert len(hub.post("/v1/suspects/undo", run_id=run_id).json()["op_ids"]) == 1
    assert status(hub) == "agreed"
    hub.post("/v1/suspects/dismiss", **chosen)
    assert hub.get("/v1/suspects").json() == []


def test_names_are_joined_and_parted_and_claims_disputed(hub):
    claims = claims_on(hub)
    hub.write("/v1/aliases", **NAME, to="ACME Corp")
    assert [each["name"] for each in hub.get("/v1/aliases", namespace="crm").json()] == ["Acme Corporation"]
    assert status(hub) == "conflicted"
    hub.write("/v1/unalias", **NAME)
    hub.write("/v1/namespaces/declare", namespace="crm", compare="auto")
    hub.write("/v1/claims", **KEY, value="enterprise")
    assert status(hub) == "agreed"
    hub.write("/v1/disputes", claims=claims, reason="one plan")
    assert status(hub) == "conflicted"
