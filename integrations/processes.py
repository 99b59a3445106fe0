"""Throw-away servers on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def postgres(installed: Path, folder: Path, user: str) -> Iterator[str]:
    """Run the PostgreSQL of a conda environment, with its files in a folder. Yield its URL."""
    programs, options = installed, {"cwd": folder, "env": {"PATH": os.defpath}}
    if os.geteuid() == 0:
        # PostgreSQL refuses root, and another user may be unable to read the checkout. A plain copy
        # would not do, as the programs hold their own path.
        programs = folder / "postgres"
        clone = ["--clone", installed, "--prefix", programs]
        subprocess.check_output(["micromamba", "create", "--quiet", "--yes", *clone])
        shutil.chown(folder, "nobody")
        options["user"] = "nobody"
    (folder / "password").write_text(password := secrets.token_hex(16))
    (folder / "password").chmod(0o644)
    settings = f"--username={user} --pwfile=password --auth=password --encoding=UTF8 --locale=C --no-sync"
    subprocess.check_output([programs / "bin/initdb", "data", *settings.split()], **options)
    port = free_port()
    command = [programs / "bin/postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
    with process_on(command, port, folder / "postgres.log", **options):
        yield f"postgresql://{user}:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def process_on(
    command: list[Any], port: int, log: Path, stop: int = signal.SIGINT, **options: Any
) -> Iterator[None]:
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
        process.send_signal(stop)
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
