"""A throw-away Letta server on PostgreSQL, both on loopback, from what `setup` installed."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from integrations.embeddings import DIMENSIONS, MODEL

HERE = Path(__file__).resolve().parent
INSTALLED = HERE.parents[1] / ".venv-integrations/letta-servers"


class Server(NamedTuple):
    """A running server. `folder` holds `data`, which is PostgreSQL's, and `home`, which is Letta's."""

    url: str
    database: str
    folder: Path

    def sql(self, *statements: str) -> str:
        """Run statements in Letta's database, and return what they print."""
        commands = [f"--command={each}" for each in statements]
        psql = [INSTALLED / "postgres/bin/psql", "-XAtq", "--set=ON_ERROR_STOP=1", *commands, self.database]
        return subprocess.check_output(psql, text=True).strip()


def embedding_config(embeddings_url: str) -> dict[str, Any]:
    """Describe the local embedding model to Letta."""
    return {
        "embedding_endpoint_type": "openai",
        "embedding_endpoint": embeddings_url,
        "embedding_model": MODEL,
        "embedding_dim": DIMENSIONS,
    }


@contextmanager
def running() -> Iterator[Server]:
    """Start both servers. Afterwards, stop them and delete their files."""
    with TemporaryDirectory(prefix="statefuse-letta-") as name, ExitStack() as stack:
        folder = Path(name)
        database = stack.enter_context(_postgres(folder))
        (home := folder / "home").mkdir()
        environment = {
            "HOME": str(home),
            "LETTA_DISABLE_TRACING": "true",
            "LETTA_PG_URI": database.replace("postgresql:", "postgresql+pg8000:"),
            "PATH": os.defpath,
        }
        port = _free_port()
        command = [INSTALLED / "letta/bin/python", "-I", HERE / "launch.py", str(port)]
        stack.enter_context(_process(command, port, home / "output.log", cwd=home, env=environment))
        yield Server(f"http://127.0.0.1:{port}", database, folder)


@contextmanager
def _postgres(folder: Path) -> Iterator[str]:
    programs, options = INSTALLED / "postgres", {"cwd": folder, "env": {"PATH": os.defpath}}
    if os.geteuid() == 0:
        # PostgreSQL refuses root, and another user may be unable to read the checkout. A plain copy
        # would not do, as the programs hold their own path.
        programs = folder / "postgres"
        clone = ["--clone", INSTALLED / "postgres", "--prefix", programs]
        subprocess.check_output(["micromamba", "create", "--quiet", "--yes", *clone])
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    (folder / "password").write_text(password := secrets.token_hex(16))
    (folder / "password").chmod(0o644)
    settings = "--username=letta --pwfile=password --auth=password --encoding=UTF8 --locale=C --no-sync"
    subprocess.check_output([programs / "bin/initdb", "data", *settings.split()], **options)
    port = _free_port()
    command = [programs / "bin/postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
    with _process(command, port, folder / "postgres.log", **options):
        yield f"postgresql://letta:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def _process(command: list[Any], port: int, log: Path, **options: Any) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 240
        while not _listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4_000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
