"""Fixtures for the servers that some tests need. Import them in a folder's conftest.py."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest

from statefuse.stores import _postgres
from statefuse.stores._postgres_url import parse_url


def absent(reason):
    """Skip the test, or in CI fail it."""
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def postgres_server():
    """Return the URL of the test server."""
    reason = "needs a PostgreSQL server: export STATEFUSE_TEST_POSTGRES=$(.ci/postgres start)"
    return os.environ.get("STATEFUSE_TEST_POSTGRES") or absent(reason)


def scrub_patiently(monkeypatch):
    """A scrub waits for every older write on the server, and other tests write to it too."""
    monkeypatch.setattr(_postgres, "_SCRUB_WAIT_SECONDS", 60)


def unpack_first_release(folder, *more):
    """Take the first release's package, and `more` of its files, out of git."""
    command = ["git", "archive", "ff7975d", "statefuse", *more]
    if (archive := subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)).returncode:
        pytest.skip("needs commit ff7975d, which a shallow clone lacks")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)


def with_query(url, query):
    return f"{url}{'&' if '?' in url else '?'}{query}"


@pytest.fixture
def postgres_url(monkeypatch):
    """The URL of a log that does not exist yet, in a schema of its own.

    Text can be added to the end for more logs. All their schemas are dropped after the test.
    """
    server, schema = postgres_server(), f"test_{uuid4().hex[:12]}"
    scrub_patiently(monkeypatch)
    yield with_query(server, f"schema={schema}")

    import psycopg

    with psycopg.connect(server, autocommit=True, options="-c lock_timeout=60s") as connection:
        made = "SELECT quote_ident(nspname) FROM pg_namespace WHERE starts_with(nspname, %s)"
        for (name,) in connection.execute(made, [schema]).fetchall():
            connection.execute(f"DROP SCHEMA {name} CASCADE")


_PGBOUNCER = """
[databases]
single = {server} pool_size=1
several = {server} pool_size=8
[pgbouncer]
pool_mode = transaction
server_round_robin = 1
auth_type = any
unix_socket_dir = {folder}
listen_port = 6432
"""


@pytest.fixture(scope="session")
def pgbouncer():
    """The URL of a PgBouncer in transaction mode. Add `&dbname=` and a pool: `single` or `several`."""
    parameters = parse_url(postgres_server()).parameters
    names = parameters.keys() & {"host", "port", "dbname", "user", "password"}
    server = " ".join(f"{name}='{parameters[name]}'" for name in names)
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer") or absent("needs pgbouncer")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory(dir="/tmp") as folder:  # The path of a socket must be short.
        (settings := Path(folder, "pgbouncer.ini")).write_text(
            _PGBOUNCER.format(server=server, folder=folder)
        )
        if user:
            for path in folder, settings:
                shutil.chown(path, user)
        with subprocess.Popen([program, "--quiet", settings], user=user) as process:
            try:
                deadline = time.monotonic() + 60
                while not _accepts(f"{folder}/.s.PGSQL.6432"):
                    assert process.poll() is None and time.monotonic() < deadline, "PgBouncer did not start"
                    time.sleep(0.02)
                yield f"postgresql://?host={folder}&port=6432"
            finally:
                process.kill()


def _accepts(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0
