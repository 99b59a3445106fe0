"""What only a real process shows: exit codes, pipes, signals, encodings and terminals."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest

from statefuse import Memory, __version__

STATEFUSE = [sys.executable, "-m", "statefuse"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, signals and terminals")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Memory.open("a.db") as memory:
        memory.add_claim("n", "s", "p", "会议 é 🎉")


def run(command, stdout=PIPE, **variables):
    arguments = [*STATEFUSE, *command.split()]
    return subprocess.run(arguments, stdout=stdout, stderr=PIPE, env=os.environ | variables, timeout=60)


def test_version_loads_no_slow_library():
    done = run("--version", PYTHONPROFILEIMPORTTIME="1")
    assert (done.returncode, done.stdout.decode().strip()) == (0, f"statefuse {__version__}")
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "typer" in loaded and not loaded & {"rich", "sqlalchemy", "networkx", "pycrdt"}


def test_a_failure_is_the_exit_code_of_the_process():
    done = run("status missing.db")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, b"", 1)


def test_a_stdout_that_is_not_utf8_loses_nothing():
    table = run("get a.db n s p", PYTHONIOENCODING="cp1252").stdout.decode("cp1252")
    assert table.count(r'"\u4f1a\u8bae é \U0001f389"') == 2
    as_json = run("get a.db n s p --json", PYTHONIOENCODING="cp1252").stdout.decode("ascii")
    assert json.loads(as_json)["values"] == ["会议 é 🎉"]
    assert "会议 é 🎉" in run("export a.db", PYTHONIOENCODING="ascii").stdout.decode("utf-8")


@posix_only
@pytest.mark.parametrize("command", ["get a.db n s p", "export a.db", "--help"])
def test_a_closed_pipe_ends_the_command_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        done = run(command, stdout=pipe)
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only
def test_ctrl_c_is_one_line(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import signal, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # A background job ignores it.
        "def detector(state):\n    print('started', flush=True)\n"
        # A signal that lands just before a sleep, or on another thread, does not cut it short.
        "    for _ in range(6000):\n        time.sleep(0.02)\n"
    )
    command = [*STATEFUSE, "status", "a.db", "--app", "slow:detector"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert err.startswith("statefuse: interrupted") and err.count("\n") == 1


@posix_only
def test_progress_goes_to_a_terminal_on_stderr_and_not_into_the_output():
    Memory.open("b.db").close()
    screen, terminal = os.openpty()
    command, drawn = [*STATEFUSE, "sync", "b.db", "a.db", "--json"], b""
    with subprocess.Popen(
        command, stdout=PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 4096):
                drawn += chunk
        assert json.load(process.stdout)["applied"] == 1
    os.close(screen)
    assert b"Syncing" in drawn and b"100%" in drawn
