"""A llama.cpp server on loopback, from what `setup` installed."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

from integrations.processes import free_port

INSTALLED = Path(__file__).resolve().parents[2] / ".venv-integrations" / "llm-servers"
MODEL = "llamacpp:smollm2-135m"
_OPTIONS = "--host 127.0.0.1 -c 4096 -t 1 -np 1 --offline --no-webui --temp 0 --repeat-penalty 1.3"


@contextmanager
def llama() -> Iterator[str]:
    """Run the server, and yield its base URL."""
    port = str(free_port())
    command = [INSTALLED / "llama" / "bin" / "llama-server", "--model", INSTALLED / "model.gguf"]
    command += ["--port", port, *_OPTIONS.split()]
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"llama.cpp did not start:\n{log.read()}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _answers(port: str) -> bool:
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False
