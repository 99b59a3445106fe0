"""Queries, schemas, guards and expiry over HTTP."""

from statefuse import Memory
from statefuse.guards import max_size
from tests.server.kit import problem


def test_keys_and_names_are_listed_a_page_at_a_time(serve):
    memory = Memory(guards=[max_size(10)])
    memory.declare_predicate("crm", "seats", schema={"type": "integer"})
    hub = serve(memory)
    for subject in "abc":
        hub.write("/v1/claims", namespace="crm", subject=subject, predicate="seats", value=2, ttl="8h")

    def found(**query):
        return [each["key"]["subject"] for each in hub.get("/v1/find", namespace="crm", **query).json()]

    assert found(predicate="seats", value="2", limit=2) == ["a", "b"]
    assert found(value="2", json_value=True, after_subject="b", after_predicate="seats") == ["c"]
    assert found(valid_at="9000-01-01") == []
    assert hub.get("/v1/namespaces").json() == [{"name": "crm", "keys": 3, "conflicts": 0}]
    assert [each["name"] for each in hub.get("/v1/subjects", namespace="crm", after="b").json()] == ["c"]
    assert hub.get("/v1/rules", namespace="crm").json()[0]["schema"] == {"type": "integer"}
    for value in "two", 10**12:
        refusal = hub.post("/v1/claims", namespace="crm", subject="a", predicate="seats", value=value)
        assert problem(refusal)[0] == 400
    assert problem(hub.get("/v1/find", namespace="crm", after_subject="b"))[0] == 400
