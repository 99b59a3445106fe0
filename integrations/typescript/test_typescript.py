import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from statefuse import Memory
from statefuse.server import create_app, issue_token

HERE = Path(__file__).parent
CLIENT = HERE.parents[1] / "clients" / "typescript"
QUIETLY = "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"


def run(folder, *command, given=None, **environment):
    options = {"cwd": folder, "env": os.environ | environment, "input": given, "timeout": 240}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A clean copy of the client, with its tools."""
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Node.js and npm")
    folder = tmp_path_factory.mktemp("client") / "package"
    shutil.copytree(CLIENT, folder, ignore=shutil.ignore_patterns("node_modules", "dist", "*.tgz"))
    run(folder, "npm", "ci", *QUIETLY)
    return folder


@pytest.fixture(scope="module")
def project(package):
    """A user's project, which has installed the packed tarball and compiled this folder's TypeScript."""
    run(package, "npm", "pack")
    (folder := package.with_name("project")).mkdir()
    (folder / "package.json").write_text('{"type": "module"}')
    run(folder, "npm", "install", *QUIETLY, *package.glob("*.tgz"))
    sources = [shutil.copy(each, folder) for each in HERE.glob("*.ts")]
    options = [
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        "--target",
        "es2022",
        "--lib",
        "es2022",
        "--types",
        "node",
    ]
    tools = package / "node_modules"
    run(folder, tools / ".bin" / "tsc", *options, "--typeRoots", tools / "@types", *sources)
    return folder


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """The URL of a server, and its memory."""
    with Memory.open(path := tmp_path_factory.mktemp("hub") / "hub.db") as memory:
        command = [sys.executable, "-m", "statefuse", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server.stdout.readline().split()[-1], memory
            finally:
                server.terminate()


def test_the_client_works_from_its_tarball_against_a_hub(project, hub):
    url, memory = hub
    writer = issue_token(memory, "tests", rights=["read", "write", "resolve"]).token
    reader = issue_token(memory, "reader", rights=["read"]).token
    command = "node", "--test-reporter=tap", "client.test.js"
    report = run(project, *command, HUB_URL=url, STATEFUSE_TOKEN=writer, READ_TOKEN=reader)
    assert re.search(r"^# pass [1-9]", report, re.MULTILINE)


def test_a_typescript_and_a_python_agent_disagree_and_both_see_the_dispute(project, hub):
    url, memory = hub
    ours, theirs = (
        issue_token(memory, name, namespaces=["project"]).token for name in ("python", "typescript")
    )
    agent = Memory(replica_id="python")
    agent.add_claim("project", "launch", "deadline", "2026-04-10")
    agent.sync(url, token=ours)

    seen = run(project, "node", "recipe.js", url, STATEFUSE_TOKEN=theirs).splitlines()

    agent.sync(url, token=ours)
    answer = agent.get("project", "launch", "deadline")
    assert answer.status == "conflicted"
    assert seen == [f"{claim.replica_id} says {claim.value}" for claim in answer.claims]
    assert seen == ["python says 2026-04-10", "typescript says 2026-04-17"]
    assert agent.evidence(answer.claims[1])[0].content == "We slip by a week."


def test_the_generated_types_are_not_stale(package):
    def code_in(folder):  # A route's description may change without breaking anyone.
        return re.sub(
            r"/\*\*.*?\*/", "", (folder / "src" / "schema.ts").read_text("utf-8"), flags=re.DOTALL
        ).split()

    (package / "src" / "schema.ts").unlink()
    run(package, "node", "generate.js", given=json.dumps(create_app(Memory()).openapi()))
    is_fresh = code_in(package) == code_in(CLIENT)
    assert is_fresh, "the API has changed: run `make client-types`"


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (CLIENT / "package-lock.json").read_text()
