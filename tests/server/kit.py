"""Servers on loopback, in a thread or in a process, and clients for them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from threading import Thread

import httpx

from statefuse.server import create_app, issue_token
from statefuse.server._running import HttpServer as Server
from statefuse.sync._messages import from_frame, to_frame

ROOT = "the-root-token"
ALL = "read", "write", "resolve", "erase"
KEY = {"namespace": "ours", "subject": "launch", "predicate": "date"}


def bearer(token):
    return {} if token is None else {"Authorization": f"Bearer {token}"}


def eventually(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)


def counting(requests):
    """Return a `wrap` that notes the path of each request."""

    def wrap(app):
        async def proxy(scope, receive, send):
            if scope["type"] == "http":
                requests.append(scope["path"])
            await app(scope, receive, send)

        return proxy

    return wrap


def problem(response):
    """Return an error's status and code, having checked its shape."""
    assert response.headers["content-type"] == "application/json"
    body = response.json()
    assert set(body) == {"code", "message", "remedy"} and all(body.values()), body
    return response.status_code, body["code"]


class Client:
    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)

    def get(self, path, token=ROOT, /, **query):
        return self.http.get(path, params=query, headers=bearer(token))

    def post(self, path, token=ROOT, /, **body):
        return self.http.post(path, json=body, headers=bearer(token))

    def send(self, path, content, token=ROOT, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.http.post(path, content=content, headers=bearer(token) | named)

    def write(self, path, token=ROOT, /, **body):
        response = self.post(path, token, **body)
        assert response.status_code == 200, response.text
        return response.json()["op_id"]

    def ask(self, message, token=ROOT):
        response = self.send("/v1/sync", to_frame(message), token)
        assert response.status_code == 200, response.text
        return from_frame(response.content)

    @contextmanager
    def tail(self, token=ROOT, resume=None, **query):
        headers = bearer(token) | ({} if resume is None else {"Last-Event-ID": resume})
        with self.http.stream("GET", "/v1/events", params=query, headers=headers) as response:
            assert (response.status_code, response.headers["content-type"]) == (200, "text/event-stream")
            yield Events(response)


class Events:
    """Reads a stream as a browser does. Iterating yields (name, data), and skips heartbeats."""

    def __init__(self, response):
        self.lines = response.iter_lines()
        self.last_id = None

    def block(self):
        fields = {}
        while line := next(self.lines):
            name, _, value = line.partition(":")
            fields[name] = value.strip()
        self.last_id = fields.get("id", self.last_id)
        return fields

    def __iter__(self):
        return self

    def __next__(self):
        deadline = time.monotonic() + 60
        while "data" not in (fields := self.block()):
            assert time.monotonic() < deadline, "no event came"
        return fields["event"], json.loads(fields["data"])


class Running(Client):
    """Uvicorn in a thread. `wrap` puts an ASGI application of the test's in front."""

    def __init__(self, memory, *, port=0, cert=None, key=None, wrap=None, **options):
        self.memory = memory
        self.app = create_app(memory, **{"token": ROOT} | options)
        self.server = Server(self.app, "127.0.0.1", port, cert, key)
        if wrap:
            self.server.config.app = wrap(self.app)
        self.thread = Thread(target=self.server.run, daemon=True)
        self.thread.start()
        super().__init__(self.server.url)
        self.port = httpx.URL(self.url).port

    def token(self, identity="agent", *rights, **options):
        return issue_token(self.memory, identity, rights=rights or ALL, **options).token

    def stop(self):
        self.http.close()
        self.server.should_exit = True
        self.thread.join(60)
        assert not self.thread.is_alive()


def command(*arguments, token=ROOT, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=environment | {"STATEFUSE_TOKEN": token},
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        **options,
    )


def client_of(process):
    line = process.stdout.readline()
    assert line.startswith("Serving at "), process.stderr.read()
    return Client(line.split()[-1])
