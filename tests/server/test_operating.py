"""What an operator needs: metrics, logs, tokens that end, caps and CORS."""

import json
import socket
from contextlib import ExitStack, closing
from datetime import date, datetime, timedelta, timezone
from http.client import HTTPConnection

import httpx
import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from statefuse import Memory, StoreError, ValidationError
from statefuse.cli._main import run
from statefuse.log import TOKENS
from statefuse.server import Limits, Tenant, _app, _tokens, create_app, issue_token, list_tokens, revoke_token
from statefuse.sync import _messages as m
from tests.server.kit import KEY, ROOT, Client, bearer, eventually, problem


def scraped(hub, token=ROOT):
    """Return each sample's value by its name and its labels' values, in the order of the labels' names."""
    families = text_string_to_metric_families(hub.get("/metrics", token).raise_for_status().text)
    return {
        (
            each.name.removeprefix("statefuse_"),
            *filter(None, map(each.labels.get, sorted(each.labels))),
        ): each.value
        for family in families
        for each in family.samples
    }


def test_metrics_count_requests_conflicts_and_lag_and_quote_nothing(hub):
    token, agent = hub.token("ann"), Memory(replica_id="ann")
    agent.add_claim("private", "private", "private", "private")
    agent.sync(hub.url, token=token)
    for value in "private 1", "private 2":
        hub.write("/v1/claims", namespace="private", subject="private", predicate="private", value=value)
    hub.get("/private")
    hub.get("/v1/status", "private")
    scraper = hub.token("prometheus", "metrics")
    expected = {
        ("requests_total", "/v1/claims", "200"): 2,
        ("requests_total", "other", "404"): 1,
        ("requests_total", "/v1/status", "401"): 1,
        ("request_seconds_count", "/v1/claims"): 2,
        ("ops",): 3,
        ("open_conflicts",): 1,
        ("quarantined_ops",): 0,
        ("peer_lag_ops", "ann"): 2,
    }
    assert expected.items() <= scraped(hub, scraper).items()
    assert "private" not in hub.get("/metrics").text
    with hub.tail(token):
        assert {("streams",): 1, ("peer_lag_ops", "ann"): 0}.items() <= scraped(hub).items()
    assert hub.get("/v1/status", scraper).status_code == 403
    assert hub.get("/metrics", token).json()["message"] == "this token may not read metrics"
    assert hub.send("/v1/sync", m.to_frame(m.Holds(bytes(28))), scraper).status_code == 403


def test_a_tenant_sees_only_its_own_metrics_and_root_sees_a_store_that_is_away(serve):
    def away():
        raise StoreError("away")

    acme = Memory()
    hub = serve({"acme": Tenant(acme), "globex": Tenant(Memory()), "gone": Tenant(away)})
    hub.write("/v1/claims", f"globex.{ROOT}", **KEY, value=1)
    own = scraped(hub, issue_token(acme, "prometheus", rights=["metrics"], tenant="acme").token)
    assert own["ops", "acme"] == 0 and all("acme" in labels for labels in own)
    assert {("ops", "globex"): 1, ("store_up", "gone"): 0}.items() <= scraped(hub, f"acme.{ROOT}").items()


def test_json_logs_have_a_line_for_each_request_and_no_subject(spawn, tmp_path):
    with Memory.open(tmp_path / "hub.db") as memory:
        issued = issue_token(memory, "zoë")
    process = spawn("-m", "statefuse", "serve", tmp_path / "hub.db", "--port", 0, "--log-format", "json")
    hub = Client(json.loads(process.stderr.readline())["url"])
    hub.get("/healthz")
    hub.get("/v1/answer", issued.token, **KEY)
    hub.get("/launch", "wrong")
    hub.http.close()
    process.terminate()
    err, out = process.stderr.read(), process.stdout.read()  # `communicate` would miss what is buffered.
    warning, answered, refused = map(json.loads, err.splitlines())
    assert warning["level"] == "warning" and "short" in warning["message"]
    assert (answered["route"], answered["status"], answered["identity"]) == ("/v1/answer", 200, "zoë")
    assert (refused["route"], refused["status"]) == ("other", 401)
    assert not out and "launch" not in err and issued.token not in err
    with Memory.open(tmp_path / "hub.db") as memory:
        assert list_tokens(memory)[0].last_used_at  # It is saved when the server stops.


def test_an_expired_token_is_refused_and_its_stream_ends(hub, monkeypatch):
    issued, lasting = issue_token(hub.memory, "ann", expires="1h"), hub.token()
    with hub.tail(issued.token) as events:
        monkeypatch.setattr(_tokens, "now", lambda: issued.expires_at)
        hub.write("/v1/claims", lasting, **KEY, value=1)
        assert list(events) == []
    assert problem(hub.get("/v1/status", issued.token)) == (401, "unauthorized")


def test_only_a_token_that_the_first_release_would_misjudge_is_stored_in_a_version_that_it_refuses():
    memory = Memory()
    for options, version in ({}, 1), ({"expires": 60}, 2), ({"rights": ["metrics"]}, 2):
        token_id = revoke_token(memory, issue_token(memory, "ann", **options).token_id).token_id
        assert msgspec.msgpack.decode(memory.store.note(TOKENS, token_id.encode()))["version"] == version


def test_expiry_is_a_duration_or_a_time_to_come(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_tokens, "now", lambda: datetime(2030, 1, 1, tzinfo=timezone.utc))
    with Memory.open(path := str(tmp_path / "hub.db")) as memory:
        for expires in "30d", timedelta(days=30), "2030-01-31", date(2030, 1, 31):
            assert str(issue_token(memory, "ann", expires=expires).expires_at) == "2030-01-31 00:00:00+00:00"
        for wrong in "2029-12-31", "soon", "", "30", "2031", 0, -1:
            with pytest.raises(ValidationError, match="expires"):
                issue_token(memory, "ann", expires=wrong)
    assert run(["token", path, "issue", "bob", "--expires", "2w", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["expires_at"] == "2030-01-15T00:00:00Z"
    assert run(["token", path, "list"]) == 0 and "2030-01-15T00:00Z" in capsys.readouterr().out


def test_last_use_costs_a_request_no_commit(serve, monkeypatch):
    monkeypatch.setattr(_app, "_LAST_USE_SECONDS", 3_600)
    hub = serve()
    used, _ = hub.token("ann"), hub.token("bob")
    hub.get("/v1/status", used)
    assert [each.last_used_at for each in list_tokens(hub.memory)] == [None, None]
    hub.stop()
    assert {each.identity for each in list_tokens(hub.memory) if each.last_used_at} == {"ann"}


def test_last_use_is_saved_while_the_server_runs_and_never_goes_back(serve, monkeypatch):
    monkeypatch.setattr(_app, "_LAST_USE_SECONDS", 0.01)
    hub = serve()
    hub.get("/v1/status", hub.token())
    eventually(lambda: list_tokens(hub.memory)[0].last_used_at)
    (info,) = list_tokens(hub.memory)
    _tokens.save_last_uses(hub.memory.store, {info.token_id: info.last_used_at - timedelta(days=1)})
    assert list_tokens(hub.memory) == [info]


def test_a_stream_past_the_cap_is_refused_until_another_closes(serve):
    hub = serve(limits=Limits(max_streams=1))
    with hub.tail():
        refused = hub.get("/v1/events")
        assert (problem(refused), refused.headers["Retry-After"]) == ((503, "busy"), "1")
        assert Memory().sync(hub.url, token=ROOT).sent == 0
    eventually(lambda: hub.http.head("/v1/events", headers=bearer(ROOT)).status_code == 200)


def test_a_connection_past_the_cap_is_refused_but_the_server_is_seen_to_live(serve, monkeypatch):
    monkeypatch.setattr("statefuse.server._running._REFUSAL_SECONDS", 60)
    hub = serve(limits=Limits(max_connections=2))

    def newcomer(path):
        return httpx.get(hub.url + path, headers=bearer(ROOT), trust_env=False, timeout=60)

    with ExitStack() as stack:
        held = stack.enter_context(closing(HTTPConnection("127.0.0.1", hub.port, timeout=60)))
        held.connect()
        stack.enter_context(socket.create_connection(("127.0.0.1", hub.port)))
        eventually(lambda: len(hub.server.server_state.connections) == 2)
        assert problem(newcomer("/v1/status")) == (503, "busy")
        held.request("GET", "/v1/status", headers=bearer(ROOT))
        assert (newcomer("/healthz").status_code, held.getresponse().status) == (200, 200)
    eventually(lambda: newcomer("/v1/status").status_code == 200)


def test_only_named_origins_may_read_replies_and_errors(serve):
    def allowed(hub, origin, method="GET", **headers):
        response = hub.http.request(method, "/v1/status", headers={"Origin": origin, **headers})
        return response.status_code, response.headers.get("Access-Control-Allow-Origin")

    hub, ours = serve(cors_origins=["https://App.example.com:443/"]), "https://app.example.com"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert allowed(hub, ours, "OPTIONS", **asking) == (200, ours)
    assert [allowed(hub, ours, **bearer(ROOT)), allowed(hub, ours)] == [(200, ours), (401, ours)]
    assert allowed(hub, "https://other.example.com", "OPTIONS", **asking) == (400, None)
    assert allowed(serve(), ours, **bearer(ROOT)) == (200, None)
    for wrong in ["*"], ["null"], ["app.example.com"], [f"{ours}/page"], ours:
        with pytest.raises(ValidationError, match="cors_origins"):
            create_app(Memory(), cors_origins=wrong)
