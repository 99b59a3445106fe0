"""An OpenAI-compatible chat endpoint on loopback that answers from a script, so that no key is needed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from uuid import uuid4

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 7,
    "total_tokens": 107,
    "prompt_tokens_details": {"cached_tokens": 20},
}


def call(tool: str, **arguments: object) -> dict:
    """Return the reply that calls a tool."""
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": uuid4().hex, "type": "function", "function": function}]}


def using(*calls: dict):
    """Return a script that makes each call when its tool is on offer, and otherwise says "Done."."""
    waiting = list(calls)

    def script(request: dict) -> dict | str:
        offered = [tool["function"]["name"] for tool in request.get("tools", ())]
        due = [each for each in waiting if each["tool_calls"][0]["function"]["name"] in offered]
        return waiting.pop(waiting.index(due[0])) if due else "Done."

    return script


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.script(request)
        is_chat, is_streamed = self.path.endswith("/completions"), request.get("stream")
        body = json.dumps(_completion(request, reply) if is_chat else reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if is_streamed else body).encode())

    def log_message(self, *_: object) -> None:
        pass


def _completion(request: dict, reply: dict | str) -> dict:
    message = {"role": "assistant"} | ({"content": reply} if isinstance(reply, str) else reply)
    choice = {"index": 0, "delta" if request.get("stream") else "message": message, "finish_reason": "stop"}
    return {"id": uuid4().hex, "model": request["model"], "choices": [choice], "usage": USAGE}


@contextmanager
def scripted_model() -> Iterator[ThreadingHTTPServer]:
    """Yield a server with a `url` and its `requests`. Its `script` turns a request into text or a `call`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests, server.script = f"http://127.0.0.1:{server.server_port}/v1", [], using()
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
