"""A throw-away Letta server on PostgreSQL, both on loopback, from what `setup` installed."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from integrations.embeddings import DIMENSIONS, MODEL
from integrations.processes import free_port, postgres, process_on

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
        database = stack.enter_context(postgres(INSTALLED / "postgres", folder, "letta"))
        (home := folder / "home").mkdir()
        environment = {
            "HOME": str(home),
            "LETTA_DISABLE_TRACING": "true",
            "LETTA_PG_URI": database.replace("postgresql:", "postgresql+pg8000:"),
            "PATH": os.defpath,
        }
        port = free_port()
        command = [INSTALLED / "letta/bin/python", "-I", HERE / "launch.py", str(port)]
        stack.enter_context(process_on(command, port, home / "output.log", cwd=home, env=environment))
        yield Server(f"http://127.0.0.1:{port}", database, folder)
