import gzip
import json
import os
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from statefuse import Memory, TooLargeError, ValidationError
from statefuse.server import Limits, _bodies
from statefuse.server._limits import Buckets
from tests.server.kit import KEY, ROOT, eventually, problem

SMALL = Limits(max_frame_bytes=20_000, max_json_bytes=10_000)


def status_line(hub, path, headers, body=b"", token=ROOT):
    """Start a request whose body never ends, and return the status that it gets anyway."""
    with socket.create_connection(("127.0.0.1", hub.port), timeout=60) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {token}\r\n{headers}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return int(connection.recv(4096).split()[1])


def test_a_request_is_refused_before_its_body_is_read(serve):
    hub = serve(limits=SMALL)
    assert status_line(hub, "/v1/sync", "Content-Length: 20001") == 413
    assert status_line(hub, "/v1/claims", "Content-Length: 10001\r\nExpect: 100-continue") == 413
    assert status_line(hub, "/v1/sync", "Content-Length: 10", token="wrong") == 401
    assert status_line(hub, "/v1/claims", "Content-Length: 10", token=hub.token("agent", "read")) == 403
    chunks = (b"1000\r\n" + bytes(4096) + b"\r\n") * 5
    assert status_line(hub, "/v1/sync", "Transfer-Encoding: chunked", chunks) == 413


def test_a_body_that_stalls_is_given_up(hub, monkeypatch):
    monkeypatch.setattr(_bodies, "STALL_SECONDS", 0.05)
    assert status_line(hub, "/v1/claims", "Content-Length: 10", b"{") == 408


def test_a_request_that_a_shutdown_cuts_off_is_told_to_try_again(hub):
    hub.server.config.timeout_graceful_shutdown = 0.01
    with ThreadPoolExecutor() as pool:
        status = pool.submit(status_line, hub, "/v1/sync", "Content-Length: 10", b"x")
        eventually(lambda: hub.server.server_state.tasks)
        hub.stop()
    assert status.result() == 503


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_held_to_the_limit(serve, encoding, compress):
    hub, body = serve(limits=SMALL), json.dumps(KEY | {"value": 1}).encode().ljust(10_000)

    def sent(content, path="/v1/claims"):
        return hub.send(path, content, Content_Encoding=encoding)

    assert sent(compress(body)).status_code == hub.send("/v1/claims", body).status_code == 200
    assert problem(sent(compress(body + b" "))) == (413, "too_large")
    assert problem(sent(compress(bytes(10**7)), "/v1/sync")) == (413, "too_large")
    for damaged in compress(body)[:-1], compress(body) + b"x", body, b"":
        assert problem(sent(damaged)) == (400, "invalid")
    assert problem(hub.send("/v1/claims", body, Content_Encoding="br")) == (415, "bad_encoding")


def test_the_defaults_carry_a_value_near_the_largest(hub):
    hub.write("/v1/claims", **KEY, value="x" * (16 * 2**20 - 1024))
    assert Memory().sync(hub.url, token=ROOT).applied == 1


def test_the_client_is_told_of_a_frame_past_the_limit(serve):
    hub, agent = serve(limits=SMALL), Memory()
    agent.add_claim(**KEY, value=os.urandom(2**21).hex())
    with pytest.raises(TooLargeError, match="20,000 bytes"):
        agent.sync(hub.url, token=ROOT)


def test_each_token_has_a_rate_of_its_own(serve):
    hub = serve(limits=Limits(rate=0.001))
    assert hub.get("/v1/status").status_code == 200
    assert problem(refused := hub.get("/v1/status")) == (429, "rate_limited")
    assert 900 < int(refused.headers["Retry-After"]) <= 1000
    assert hub.get("/v1/status", hub.token()).status_code == hub.get("/healthz").status_code == 200


def test_guessing_stops_without_locking_out_tokens_in_use(serve):
    hub = serve(limits=Limits(failure_rate=0.001))
    in_use = hub.token()
    assert hub.get("/v1/status", in_use).status_code == 200
    assert [hub.get("/v1/status", guess).status_code for guess in ("a", "b", ROOT)] == [401, 429, 429]
    assert hub.get("/v1/status", in_use).status_code == 200


def test_a_bucket_refills_at_its_rate_up_to_five_seconds():
    now = 0
    buckets = Buckets(2, lambda: now)

    def drained():
        count = 0
        while not buckets.delay("client"):
            buckets.spend("client")
            count += 1
        return count

    assert (drained(), buckets.delay("client")) == (10, 0.5)
    now = 2
    assert drained() == 4
    now = 100
    assert drained() == 10


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf"), "5"])
def test_a_limit_must_be_a_positive_number(rate):
    with pytest.raises(ValidationError, match="rate"):
        Limits(rate=rate)


def test_connections_do_not_delay_small_replies(hub):
    hub.get("/healthz")
    (connection,) = hub.server.server_state.connections
    assert connection.transport.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
