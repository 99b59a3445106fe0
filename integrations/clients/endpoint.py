"""A scripted model on loopback. It speaks as OpenAI, Anthropic and Google do, and keeps its own totals.

It says `ANSWER`, or asks for a tool if it is offered one. The name of the model picks a fault:

    refusing   401, with the key and the request in the message
    flaky      503 at first, and then an answer
    slow       No response until the endpoint is released
    stalling   Half a stream, and the rest when the endpoint is released
    broken     Half a stream, and then the connection is cut
    erring     Half a stream, and then an error in it
    zipped     An answer in gzip
    declining  Anthropic's refusal
    canned     The endpoint's `canned` JSON
"""

import base64
import json
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread

from integrations.clients import dialects


class Endpoint(ThreadingHTTPServer):
    """`totals` are the tokens that it reported, and `requests` are (path, headers, body)."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.totals, self.requests, self.canned = Counter(), [], None
        self.released, self.lock = Event(), Lock()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        in_path = re.search(r"/models?/([^/:]+)", path)
        model = in_path[1] if in_path else request["model"]
        with self.server.lock:
            self.server.requests.append((self.path, dict(self.headers), request))
            number = len(self.server.requests)
        if model == "refusing":
            key = next(filter(None, map(self.headers.get, ("Authorization", "X-Api-Key", "X-Goog-Api-Key"))))
            self._send(401, {"error": {"code": 401, "message": f"{key} may not ask {request}"}})
        elif model == "flaky" and number == 1:
            self._send(503, {"error": {"code": 503, "message": "busy"}})
        elif model == "canned":
            is_stream = request.get("stream") or "stream" in path
            self._stream(self.server.canned, model) if is_stream else self._send(200, self.server.canned)
        else:
            if model == "slow":
                self.server.released.wait(60)
            reply, reported = dialects.reply(path, request, f"{model}-001", number)
            with self.server.lock:
                self.server.totals.update(reported)
            self._stream(reply, model) if isinstance(reply, list) else self._send(200, reply)

    def _send(self, status: int, reply: object) -> None:
        body = json.dumps(reply).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _stream(self, chunks: list, model: str) -> None:
        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self._begin(200, headers | ({"Content-Encoding": "gzip"} if model == "zipped" else {}))
        half, packer = len(chunks) // 2, zlib.compressobj(wbits=31)
        if model == "erring":
            error = {"error": {"code": 500, "type": "overloaded_error", "message": "too much to say"}}
            chunks = [*chunks[:half], error | ({"type": "error"} if "messages" in self.path else {})]
        for at, chunk in enumerate(chunks):
            if at == half and model == "broken":
                self.close_connection = True
                return
            if at == half and model == "stalling":
                self.server.released.wait(60)
            frame = _amazon_frame(chunk) if self.path.endswith("-response-stream") else _sse_frame(chunk)
            if model == "zipped":
                frame = packer.compress(frame)
                frame += packer.flush(zlib.Z_SYNC_FLUSH if at < len(chunks) - 1 else zlib.Z_FINISH)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Retry-After-Ms": "1"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def _sse_frame(chunk: object) -> bytes:
    name = f"event: {chunk['type']}\n" if isinstance(chunk, dict) and "type" in chunk else ""
    return f"{name}data: {chunk if chunk == '[DONE]' else json.dumps(chunk)}\n\n".encode()


def _amazon_frame(chunk: object) -> bytes:
    named = {b":message-type": b"event", b":event-type": b"chunk"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in named.items()
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(chunk).encode()).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


@contextmanager
def serving() -> Iterator[Endpoint]:
    """Serve from a thread."""
    with Endpoint() as endpoint:
        Thread(target=endpoint.serve_forever, args=(0.002,), daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.released.set()
            endpoint.shutdown()
