"""An OpenAI-compatible `/v1/embeddings` on loopback, so that recipes and tests need no key.

It serves Xenova/all-MiniLM-L6-v2, which it downloads on first use. Run this file to keep one up.
"""

import json
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384


@cache
def _model() -> tuple[CompiledTokenizer, onnxruntime.InferenceSession]:
    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)


def embed(text: str) -> numpy.ndarray:
    """Return the mean of a text's token vectors, at unit length."""
    tokenizer, session = _model()
    tokens = tokenizer.encode(text, padding=None, truncation=Truncation(max_length=256))
    ids = numpy.array([tokens.ids], dtype=numpy.int64)
    inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": 0 * ids}
    mean = session.run(None, inputs)[0][0].mean(axis=0)
    return mean / numpy.linalg.norm(mean)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/embeddings"):
            self.send_error(404, "only embeddings are served here")
            return
        texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
        packed = request.get("encoding_format") == "base64"
        padded = (numpy.pad(embed(text), (0, self.server.dimensions - DIMENSIONS)) for text in texts)
        vectors = [b64encode(each.tobytes()).decode() if packed else each.tolist() for each in padded]
        data = [{"object": "embedding", "index": at, "embedding": each} for at, each in enumerate(vectors)]
        usage = {"prompt_tokens": 0, "total_tokens": 0}
        body = json.dumps({"object": "list", "model": MODEL, "data": data, "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(port: int = 0, dimensions: int = DIMENSIONS) -> Iterator[str]:
    """Serve from a thread, and yield the base URL. Extra dimensions are zeros, which change no distance."""
    _model()
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.dimensions = dimensions
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


if __name__ == "__main__":
    with serving(*map(int, sys.argv[1:])) as url:
        print(url, flush=True)
        Event().wait()
