"""A throwaway FalkorDB on loopback, from what `setup` installed, and a Graphiti that needs no key."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import redis
from graphiti_core import Graphiti
from graphiti_core.cross_encoder import OpenAIRerankerClient
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.embedder import OpenAIEmbedder, OpenAIEmbedderConfig
from graphiti_core.llm_client import LLMConfig, OpenAIClient

from integrations.processes import free_port

INSTALLED = Path(__file__).resolve().parents[2] / ".venv-integrations" / "graphiti-servers"
MODULE = INSTALLED / "falkordb" / "falkordb.so"


@contextmanager
def falkordb(folder: Path | str, *options: str) -> Iterator[int]:
    """Run a server with its files in a folder, and yield its port. `options` are Redis's."""
    port = free_port()
    log = Path(folder, "server.log")
    command = [INSTALLED / "redis" / "bin" / "redis-server", "--bind", "127.0.0.1", "--port", str(port)]
    command += ["--dir", folder, "--logfile", log.name, "--save", "", "--loadmodule", MODULE, *options]
    with subprocess.Popen(command) as server:
        try:
            deadline = time.monotonic() + 60
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"FalkorDB did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


def connect(port: int, embeddings_url: str) -> Graphiti:
    """Graphiti insists on an LLM. This one is the embeddings server, which would refuse a call."""
    local = {"api_key": "unused", "base_url": embeddings_url}
    return Graphiti(
        graph_driver=FalkorDriver("127.0.0.1", port),
        embedder=OpenAIEmbedder(OpenAIEmbedderConfig(**local)),
        llm_client=OpenAIClient(LLMConfig(**local)),
        cross_encoder=OpenAIRerankerClient(LLMConfig(**local)),
    )


def _answers(port: int) -> bool:
    with suppress(redis.ConnectionError), redis.Redis("127.0.0.1", port, retry=None) as client:
        return bool(client.ping())
    return False
