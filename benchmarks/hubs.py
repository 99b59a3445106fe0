"""Hubs in processes of their own: ours, the first release's, and pycrdt-websocket with its SQLite store."""

import asyncio
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from statefuse import Memory

RELEASED = "ff7975d"
CHECKOUT = Path(__file__).parents[1]


class Hub(NamedTuple):
    """A running hub."""

    url: str
    process: psutil.Process

    def cpu(self) -> float:
        """Return the seconds of CPU that it has used."""
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> float:
        """Return the memory that it holds."""
        return self.process.memory_info().rss / 1e6


def released_code(folder: Path) -> Path:
    """Take the first release out of git, and return the folder to import it from."""
    (code := folder / RELEASED).mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASED, "statefuse"], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=code, check=True)
    return code


def python(code: Path, *arguments: object, **options: object) -> subprocess.Popen[str]:
    """Start a process that imports statefuse from a folder."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": str(code)}
    return subprocess.Popen(command, cwd=code, env=environment, stdout=subprocess.PIPE, text=True, **options)


@contextmanager
def _running(code: Path, *arguments: object) -> Iterator[Hub]:
    with python(code, *arguments, stderr=subprocess.STDOUT) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"\w+://[\d.:]+\d", line)))
            yield Hub(url, psutil.Process(server.pid))
        finally:
            server.terminate()


@contextmanager
def serving(store: Path, code: Path = CHECKOUT) -> Iterator[Hub]:
    """Run `statefuse serve`."""
    if code == CHECKOUT:
        Memory.open(store).close()
    else:  # It may not read a store that this code made.
        python(
            code, "-c", "import statefuse, sys; statefuse.Memory.open(sys.argv[1]).close()", store
        ).communicate()
    with _running(code, "-m", "statefuse", "serve", store, "--port", "0") as hub:
        yield hub


@contextmanager
def serving_pycrdt(store: Path) -> Iterator[Hub]:
    """Run pycrdt-websocket under the same uvicorn, with one room."""
    with _running(CHECKOUT, "-m", "benchmarks.hubs", store) as hub:
        yield hub


async def _serve_pycrdt(path: str) -> None:
    import uvicorn
    from pycrdt.store import SQLiteYStore
    from pycrdt.websocket import ASGIServer, WebsocketServer, YRoom

    class Store(SQLiteYStore):
        db_path = path

    async with WebsocketServer(auto_clean_rooms=False) as rooms:
        rooms.rooms["/"] = YRoom(ystore=Store("/"))
        listener = socket.socket(proto=socket.IPPROTO_TCP)  # Named, so that asyncio sets TCP_NODELAY.
        listener.bind(("127.0.0.1", 0))
        listener.listen(1024)
        print(f"ws://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        await uvicorn.Server(uvicorn.Config(ASGIServer(rooms), log_level="critical")).serve([listener])


if __name__ == "__main__":
    asyncio.run(_serve_pycrdt(sys.argv[1]))
