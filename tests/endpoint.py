"""A chat endpoint on loopback that injects the faults which a real model will not make on cue."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest


def completion(content, finish_reason="stop"):
    message = {
        "role": "assistant",
        "content": content if isinstance(content, str | None) else json.dumps(content),
    }
    return 200, json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"headers": self.headers})
        status, body = self.server.reply
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    """Set its `reply` to (status, body). It has a `url`, and keeps the `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}/v1", []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
