import signal
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from statefuse import Memory
from statefuse.cli._main import run
from statefuse.server import issue_token, revoke_token
from tests.server.kit import KEY, ROOT, client_of, eventually

SERVE = "-m", "statefuse", "serve"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serve_makes_a_token_and_a_signal_ends_it_cleanly_with_a_stream_open(spawn, tmp_path, stop):
    Memory.open(tmp_path / "hub.db").close()
    process = spawn(*SERVE, tmp_path / "hub.db", "--port", 0, token="")
    hub, token = client_of(process), process.stdout.readline().split()[-1]
    assert hub.url.startswith("http://127.0.0.1:")
    hub.write("/v1/claims", token, **KEY, value=1)
    with hub.tail(token) as events:
        process.send_signal(stop)
        assert list(events) == []  # It is ended, and not cut off.
    assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
    assert [each.name for each in tmp_path.iterdir()] == ["hub.db"]


def test_serve_takes_tenants_and_limits_from_its_options(spawn, tmp_path):
    Memory.open(tmp_path / "acme.db").close()
    (tmp_path / "t.toml").write_text('tenants.acme = {store = "acme.db", region = "eu"}')
    options = "--config", tmp_path / "t.toml", "--region", "eu", "--max-json-mib", 1, "--rate", 0.4
    hub = client_of(spawn(*SERVE, "--port", 0, *options))
    hub.write("/v1/claims", f"acme.{ROOT}", **KEY, value=1)
    statuses = [hub.post("/v1/claims", f"acme.{ROOT}", value="x" * 2**20).status_code for _ in range(5)]
    assert statuses[0] == 413 and 429 in statuses


def test_serve_says_in_one_line_why_it_cannot_start(hub, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Memory.open("hub.db").close()
    cases = [
        (["missing.db"], 1, "missing.db"),
        ([], 2, "STORE or --config"),
        (["hub.db", "--config", "t.toml"], 2, "STORE or --config"),
        (["hub.db", "--port", str(hub.port)], 1, "in use"),
        (["hub.db", "--cert", "hub.db"], 2, "PEM"),
        (["hub.db", "--key", "hub.key"], 2, "needs --cert"),
        (["hub.db", "--rate", "0"], 2, "--rate"),
    ]
    for arguments, code, cause in cases:
        assert run(["serve", *arguments]) == code
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1) and cause in err
    assert [each.name for each in tmp_path.iterdir()] == ["hub.db"]


def test_three_agents_converge_while_their_hub_is_killed_and_restarted(spawn, tmp_path, postgres_url):
    with ExitStack() as stack:
        log = stack.enter_context(Memory.open(postgres_url))
        replicas = {name: stack.enter_context(Memory.open(tmp_path / f"{name}.db")) for name in "abc"}
        server = spawn(*SERVE, postgres_url, "--port", 0)
        url, script = client_of(server).url, Path(__file__).with_name("agent.py")
        agents = [
            spawn(script, name, tmp_path / f"{name}.db", url, token=issue_token(log, name).token)
            for name in replicas
        ]

        def write(*turns):
            for agent in agents:
                print(*turns, sep="\n", file=agent.stdin, flush=True)

        write(1, 2, 3, 4)
        eventually(lambda: log.store.head().position)
        server.kill()
        server.wait()
        write(5)
        eventually(lambda: all(any(p.last_error for p in each.status().peers) for each in replicas.values()))
        client_of(spawn(*SERVE, postgres_url, "--port", httpx.URL(url).port))
        write(6)

        everyone = [log, *replicas.values()]
        eventually(lambda: all(each.store.head().position == 360 for each in everyone))
        assert len({each.status().digest for each in everyone}) == 1
        assert [sorted(each.values) for each in log.conflicts()] == [["a", "b", "c"]] * 6
        assert log.verify().ok


def test_two_servers_on_one_log_share_tokens_writes_and_events(spawn, postgres_url):
    with Memory.open(postgres_url) as log:
        one, two = map(client_of, [spawn(*SERVE, postgres_url, "--port", 0) for _ in range(2)])
        issued = issue_token(log, "agent", namespaces=["ours"])
        token, claim = issued.token, KEY | {"value": 1, "idempotency_key": "k"}
        with two.tail(token) as events:
            evidence = [one.write("/v1/evidence", token, pointer="p")]
            written = [each.write("/v1/claims", token, **claim, evidence_ids=evidence) for each in (one, two)]
            assert written[0] == written[1] and next(events)[1]["keys"] == [KEY]
        agent = Memory(replica_id="agent")
        agent.add_claim(**KEY, value=2)
        assert [agent.sync(each.url, token=token).sent for each in (two, one)] == [1, 0]
        with one.tail(token, resume=events.last_id) as resumed:
            assert len(next(resumed)[1]["new_conflicts"]) == 1
            revoke_token(log, issued.token_id)
            assert list(resumed) == []
        assert [each.get("/v1/status", token).status_code for each in (one, two)] == [401, 401]
